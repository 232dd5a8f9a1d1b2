"""The step that looks for unusual rows, tests the assumptions, and cross-checks the fit against statsmodels."""
