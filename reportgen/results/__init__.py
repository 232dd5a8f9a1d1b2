"""Frozen types for what a run finds. Their fields are the keys of results.json."""
