"""The last step: the rules that decide which findings qualify the answer."""
