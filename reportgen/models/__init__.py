"""Estimators, their fits, covariances and influence: arrays in, arrays out."""
