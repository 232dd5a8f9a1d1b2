"""Writes an output folder safely with its manifest, verifies a stored folder, and compares two folders."""
