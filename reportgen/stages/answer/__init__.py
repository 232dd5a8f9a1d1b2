"""The step that states the final model's answer in the data's own units: its comparisons and curves."""
