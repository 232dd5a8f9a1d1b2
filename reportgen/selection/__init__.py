"""Criteria, the searches that use them, and resampling."""
