"""Views: one class for each part of the report, which builds its tables and picks the cases for its template."""
