"""Results to figures, tables and documents. The wording is in the templates."""
