"""The fit without a few rows, from that with them and no pass: leaving a row out is giving it an indicator of its own.

With E those indicators, M the projection off the effects and W the columns less their effects, the cross-product W'W
falls by W'E (E'ME)⁻ E'W.
"""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.absorbed.effects import Effects
from reportgen.models.absorbed.projection import Projection
from reportgen.numerics.least_squares import ALIASED, norms, qr_r

# Subtracting loses no digit while the rows hold at most this share of any direction.
_LARGEST_SHARE = 0.5
# An eigenvalue of E'ME under the first is zero, as where a unit loses all its rows. Up to the second it is too inexact.
_ZERO, _CLEARLY_POSITIVE = 1e-12, 1e-2


def leave_out(rows: Rows, effects: Effects, projection: Projection, r_factor: Floats) -> tuple[Effects, Floats] | None:
    """The new effects, without leverages or indicators, and R factor. None where that would lose digits."""
    design, levels = effects.design, effects.factors.levels(rows)
    root_weights, weights = design.root_weights(rows.values), effects.weights.copy()
    of_indicators = np.zeros((len(weights), rows.count))
    for each in levels:
        of_indicators[each, np.arange(rows.count)] = root_weights
        np.subtract.at(weights, each, root_weights**2)
    weights[weights <= _ZERO * effects.weights] = 0
    projection.solve_in_place(of_indicators, np.ones(rows.count))
    sizes, axes = np.linalg.eigh(np.eye(rows.count) - root_weights[:, None] * sum(of_indicators[at] for at in levels))
    kept = sizes > _ZERO
    if (sizes[kept] < _CLEARLY_POSITIVE).any():
        return None
    inverse_root, at_means = axes[:, kept] / np.sqrt(sizes[kept]), np.outer(root_weights, effects.means)
    lost = inverse_root.T @ (effects.matrix(rows) - at_means)

    deviations, total_weight = design.weighted_matrix(rows) - at_means, weights[: effects.factors.units].sum()
    shift = -root_weights @ deviations / total_weight
    between = effects.between_squares + (lost**2).sum(axis=0)[-1] - norms(deviations)[-1] ** 2
    between -= total_weight * shift[-1] ** 2
    within = _downdated(r_factor[1:], lost, norms(r_factor))
    if within is None or between < (1 - _LARGEST_SHARE) * effects.between_squares:
        return None

    values = of_indicators @ (-inverse_root @ lost)
    values += effects.values
    values[: effects.factors.units] -= shift
    means, rank = effects.means + shift, effects.rank - int((~kept).sum())
    left = replace(effects, values=values, means=means, between_squares=float(between), weights=weights, rank=rank)
    return replace(left, leverages=None, indicators=None), qr_r(np.vstack([np.sqrt(total_weight) * means, within]))


def _downdated(factor: Floats, lost: Floats, lengths: Floats) -> Floats | None:
    """With the cross-product of `factor` less that of `lost`. Its rows are only mixed, so aliased columns stay so."""
    scale = np.where(lengths > 0, lengths, 1)
    loads = np.linalg.lstsq((factor / scale).T, (lost / scale).T, rcond=ALIASED / 100)[0]
    shares, axes = np.linalg.eigh(loads @ loads.T)
    return None if shares.max() > _LARGEST_SHARE else np.sqrt(1 - shares)[:, None] * (axes.T @ factor)
