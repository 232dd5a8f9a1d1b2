"""Terms to numeric columns."""
