"""scikit-learn estimators that join an ensemble to the credal mathematics."""
