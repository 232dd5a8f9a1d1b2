"""Cells to values: numbers, dates and levels, as people write them."""
