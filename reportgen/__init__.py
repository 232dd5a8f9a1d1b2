"""reportgen turns a short YAML spec into a linear-regression report."""
