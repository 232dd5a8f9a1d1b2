"""Builds the design matrix: the numeric columns that a model's terms stand for."""
