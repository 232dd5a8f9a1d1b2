"""Applies and inverts a column's log or square root. The spline transform leaves the values unchanged here."""

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.terms import Transform


def transformed(values: Floats, transform: Transform | None) -> Floats:
    return np.log(values) if transform == "log" else np.sqrt(values) if transform == "sqrt" else values


def untransformed(values: Floats, transform: Transform | None) -> Floats:
    if transform is None:
        return values
    with np.errstate(over="ignore"):
        return np.exp(values) if transform == "log" else np.maximum(values, 0) ** 2


def outside_domain(values: Floats, transform: Transform) -> Mask:
    """Return a mask of the values whose log or square root is undefined."""
    return values <= 0 if transform == "log" else (values < 0) & (transform == "sqrt")
