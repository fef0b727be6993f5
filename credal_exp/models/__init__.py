"""The estimators, and the models in them, which join an ensemble to the credal mathematics."""
