"""The step that refits the model on other rows or terms, and judges whether the answer survives."""
