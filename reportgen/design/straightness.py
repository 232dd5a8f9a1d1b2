"""The hypothesis that a spline is a straight line."""

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.bases import NaturalSpline
from reportgen.design.matrix import Design


def straightness_hypothesis(design: Design, terms: Mask) -> Floats:
    """Combinations of the coefficients that are all zero where the splines among these terms are straight."""
    found = [np.zeros((0, design.width))]
    for place in np.flatnonzero(terms & ~design.compound).tolist():
        if isinstance(basis := design.bases[design.terms[place].parts[0].base], NaturalSpline):
            found.append(np.zeros((len(basis.bends), design.width)))
            found[-1][:, design.owner == place] = basis.bends
    return np.vstack(found)
