"""Imports matplotlib whatever MPLBACKEND says.

Jupyter sets that variable for its child processes, and matplotlib fails on import where the backend that it names is
not installed. The figures use only matplotlib's choice of ticks and its PNG canvas, and so need no backend. The calling
program's own plots may, so a valid one is still applied.
"""

import os
import sys
from contextlib import suppress

if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", None)):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
