"""Files and DataFrames to typed blocks of rows, with the account of removed rows."""
