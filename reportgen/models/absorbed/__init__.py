"""Absorbed fixed effects, which are fitted but get no rows in the table of coefficients.

By the Frisch-Waugh-Lovell theorem, least squares on columns less their fitted effects has the slopes and residuals of
the model with all the indicators. `totals` sums the rows by level, `projection` solves for the effects, `effects`
subtracts them from each block of rows, `indicators` serves clustered errors, and `estimator` is what the stages use.
"""
