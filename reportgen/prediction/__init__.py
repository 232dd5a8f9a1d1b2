"""Rows to predictions, intervals and measures of error, alike for folds, a holdout, the fitted rows and new ones."""
