"""Which rows are used: exclusions, missing values, the account of rows, and the checks of quality."""
