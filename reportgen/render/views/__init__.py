"""A view for each part of the report. It builds the tables and chooses the cases, and its template words them."""
