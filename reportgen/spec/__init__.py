"""Reads a spec from YAML, validates it, and matches its names to the columns of the data."""
