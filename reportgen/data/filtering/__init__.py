"""Decides which rows are used, accounts for the others, and checks the data's quality."""
