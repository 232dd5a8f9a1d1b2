"""The output folder and its record: writing it safely, verifying it, comparing two."""
