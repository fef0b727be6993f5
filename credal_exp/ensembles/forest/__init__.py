"""The paper's random forest, compiled."""
