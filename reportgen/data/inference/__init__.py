"""Infers which columns are read, as what types, and with which decimal mark."""
