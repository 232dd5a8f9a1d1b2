"""Runs the command line for `python -m reportgen`."""

from reportgen.cli import main_and_exit

if __name__ == "__main__":
    main_and_exit()
