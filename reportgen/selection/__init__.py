"""Criteria, and the searches that use them."""
