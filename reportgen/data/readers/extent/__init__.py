"""Finds where a table starts and ends: its header, and the rows under it that are not data."""
