"""The step that measures error on new data, calibrates prediction intervals, and resamples the selection."""
