"""Samples of the rows: groups, folds, bootstrap resamples, and how many of them the budget of work allows."""
