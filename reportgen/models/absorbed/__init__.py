"""Fixed effects that are fitted and not listed.

By the Frisch-Waugh-Lovell theorem, least squares on columns less their fitted effects has the slopes and residuals of
the model with all the indicators. `totals` is the pass, `projection` the algebra, `effects` what is done to each block
of rows, `leaving_out` the update for a few rows less, and `estimator` what the stages see.
"""
