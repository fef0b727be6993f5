"""Measures of predictions, their standard errors and tests, and their tables."""
