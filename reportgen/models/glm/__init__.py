"""Generalised linear models: binomial and Poisson responses, by iteratively reweighted least squares."""
