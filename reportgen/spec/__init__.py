"""The spec: its models, its YAML, and its names matched to a table's columns."""
