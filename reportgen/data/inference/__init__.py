"""Type inference: which columns are read, as what, and with which decimal mark."""
