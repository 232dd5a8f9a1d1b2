"""Builds the linear hypothesis that a spline is a straight line."""

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.bases import NaturalSpline
from reportgen.design.matrix import Design


def straightness_hypothesis(design: Design, terms: Mask) -> Floats:
    """Return the matrix L for which L @ coefficients = 0 says that every spline among these terms is straight."""
    found = [np.zeros((0, design.width))]
    for index in np.flatnonzero(terms & ~design.compound).tolist():
        if isinstance(basis := design.bases[design.terms[index].parts[0].base], NaturalSpline):
            found.append(np.zeros((len(basis.bends), design.width)))
            found[-1][:, design.owner == index] = basis.bends
    return np.vstack(found)
