"""The steps of an analysis. Each returns data and never text."""
