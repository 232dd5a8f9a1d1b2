"""Predictions, their intervals and measures of their error, for folds, a holdout, the fitted rows and new rows."""
