"""Parses cells into numbers, dates and levels, as people write them."""
