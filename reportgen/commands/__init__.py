"""One module for each command. Its `main` takes the parsed options and returns the exit code."""
