"""What the protocols share: plans, folds, measures, and the tables that come of them."""
