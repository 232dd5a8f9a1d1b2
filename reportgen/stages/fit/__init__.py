"""The first step: settle the rows and how they depend on each other, and fit the full and the selected model."""
