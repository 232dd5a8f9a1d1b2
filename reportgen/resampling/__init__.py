"""Samples of the rows: groups, folds, bootstrap resamples, and the plan of how many are drawn."""
