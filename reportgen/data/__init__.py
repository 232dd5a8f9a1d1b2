"""Reads files and DataFrames into typed blocks of rows, and accounts for the rows that are removed."""
