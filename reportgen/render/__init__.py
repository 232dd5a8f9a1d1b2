"""The rendering of results as figures, tables and documents. The report's sentences are in templates/."""
