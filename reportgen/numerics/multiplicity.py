"""Corrections of p-values for the number of tests that were made."""

import numpy as np

from reportgen.arrays import Floats


def holm(p_values: Floats, untested: int = 0) -> Floats:
    """Return Holm's adjusted p-values, as R's `p.adjust` does, which leaves out those that are undefined.

    `untested` counts further hypotheses of the same family, whose p-values are taken to be 1.
    """
    count = int(np.isfinite(p_values).sum())
    order, adjusted = np.argsort(p_values)[:count], np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * (np.arange(count, 0, -1) + untested)))
    return adjusted


def holm_over_groups(p_values: Floats, groups: list[str], untested: int = 0) -> Floats:
    """Return p-values adjusted by Holm's method over groups of tests, and by Bonferroni's within each group.

    A group is, for example, the comparisons of one predictor's levels. Its own p-value is the smallest of theirs.
    """
    names, group = np.unique(np.array(groups, str), return_inverse=True)
    within = p_values * np.bincount(group, np.isfinite(p_values), len(names))[group]
    smallest = np.full(len(names), np.nan)
    np.fmin.at(smallest, group, within)
    # A group's other tests are held to the level at which the group itself was tested.
    tests_left = np.isfinite(smallest).sum() + untested - np.argsort(np.argsort(smallest, kind="stable"))
    return np.asarray(np.minimum(1, np.maximum(holm(smallest, untested)[group], within * tests_left[group])))
