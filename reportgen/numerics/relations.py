"""Exact linear relations among columns. This stands apart so that `predict` need not import SciPy."""

import numpy as np

from reportgen.arrays import Floats, Mask


def breaks_relations(dependent: Floats, independent: Floats, relations: Floats) -> Mask:
    """Return whether each row's `dependent` values differ from `independent @ relations` by more than rounding."""
    rounding = 1e-7 * (np.abs(dependent) + np.abs(independent) @ np.abs(relations))
    return np.asarray((np.abs(dependent - independent @ relations) > rounding).any(axis=1))
