"""The calibrated pool: forests, kernel machines and linear models, weighted by held-out rows."""
