"""Implements `reportgen init`, which writes a first spec for a data file."""
