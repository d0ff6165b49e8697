"""Cross-validation of an estimator: its folds, their evidence, and the count of clusters."""
