"""Conditional-mean imputation, for prediction.

A missing value takes its best linear prediction from the row's other predictors. The response is not used, since a new
row has none.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Values, is_missing_value, slices
from reportgen.results.predictor import ImputationModel, ImputedColumn
from reportgen.transforms import transformed, untransformed

_EM_STEPS = 15
_RIDGE = 1e-6  # added to the correlation matrix's diagonal, so that it has an inverse despite aliased columns
_BATCH_CELLS = 2_000_000  # bounds the memory of a batch's conditional covariances


def learn_imputation_model(columns: Sequence[ImputedColumn], values: Values) -> ImputationModel:
    """Estimate the means and covariance of the predictors' features by EM, under a multivariate normal model."""
    features = _features(columns, values)
    known = np.maximum(1, (~np.isnan(features)).sum(axis=0))
    means = np.nansum(features, axis=0) / known
    covariance = np.diag(np.nansum((features - means) ** 2, axis=0) / known)
    for _ in range(_EM_STEPS):
        filled, unexplained = features.copy(), np.zeros_like(covariance)
        for rows, lacking, expected, uncertain in _conditionals(features, means, covariance):
            filled[rows[:, None], lacking] = expected
            np.add.at(unexplained, (lacking[:, :, None], lacking[:, None, :]), uncertain)
        means = filled.mean(axis=0)
        covariance = ((filled - means).T @ (filled - means) + unexplained) / len(filled)
    return ImputationModel(tuple(columns), tuple(means.tolist()), tuple(map(tuple, covariance.tolist())))


def _features(columns: Sequence[ImputedColumn], values: Values) -> Floats:
    """Return the predictors as a matrix of numbers and level indicators, with NaN where missing or undefined."""
    blocks = []
    for column in columns:
        own = values[column.name][:, None]
        with np.errstate(all="ignore"):
            block = own == np.array(column.levels[1:]) if column.levels else transformed(own, column.scale)
        blocks.append(np.where(is_missing_value(own) | ~np.isfinite(block), np.nan, block))
    return np.hstack(blocks)


def _conditionals(features: Floats, means: Floats, covariance: Floats) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Yield the conditional distribution of the missing features, for batches of r rows that each lack m features.

    A batch has the row indices (r,), the missing features' indices (r, m), their conditional means (r, m) and their
    covariances (r, m, m). With precision P, the missing part m given the known part k has covariance inv(P_mm) and mean
    -inv(P_mm) P_mk z_k.
    """
    sds = np.sqrt(covariance.diagonal())
    sds = np.where(sds > 0, sds, 1)
    precision = np.linalg.inv(covariance / np.outer(sds, sds) + _RIDGE * np.eye(len(sds)))
    missing = np.isnan(features)
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        for rows in slices(np.flatnonzero(counts == count), count, cells=_BATCH_CELLS // count):
            lacking = np.nonzero(missing[rows])[1].reshape(-1, count)
            z = np.where(missing[rows], 0, (features[rows] - means) / sds)
            pull = np.take_along_axis(z @ precision, lacking, 1)
            inverse, own = np.linalg.inv(precision[lacking[:, :, None], lacking[:, None, :]]), sds[lacking]
            expected = means[lacking] - own * (inverse @ pull[:, :, None])[:, :, 0]
            yield rows, lacking, expected, inverse * own[:, :, None] * own[:, None, :]


@dataclass(frozen=True)
class ImputedRows:
    """Some rows with their missing values imputed by conditional means, and the uncertainty that this leaves."""

    model: ImputationModel
    given: Values

    @cached_property
    def _given_features(self) -> Floats:
        return _features(self.model.columns, self.given)

    def _conditionals(self) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        return _conditionals(self._given_features, np.array(self.model.means), np.array(self.model.covariance))

    @cached_property
    def _expected(self) -> list[Floats]:
        """Each predictor as a matrix of its numbers or level indicators, with conditional means for missing values."""
        filled = self._given_features.copy()
        for rows, lacking, expected, _ in self._conditionals():
            filled[rows[:, None], lacking] = expected
        widths = [len(column.levels) - 1 if column.levels else 1 for column in self.model.columns]
        return np.hsplit(filled, np.cumsum(widths)[:-1])

    @cached_property
    def values(self) -> dict[str, NDArray[Any]]:
        """The completed columns. A missing categorical value takes its likeliest level."""
        values = dict(self.given)
        for column, own in zip(self.model.columns, self._expected, strict=True):
            if column.levels:
                best = np.array(column.levels)[np.column_stack([1 - own.sum(axis=1), own]).argmax(axis=1)]
            else:
                best = untransformed(own[:, 0], column.scale)
            given = self.given[column.name]
            values[column.name] = np.where(is_missing_value(given), best, given).astype(given.dtype)
        return values

    def variance(self, linear_predictor: Callable[[Values], Floats]) -> Floats:
        """Return the variance that imputed values add to each row's linear predictor, by the delta method."""
        slopes = np.zeros_like(self._given_features)
        sds, start = np.sqrt(np.diagonal(self.model.covariance)), 0
        for column, own in zip(self.model.columns, self._expected, strict=True):
            at, width = np.flatnonzero(is_missing_value(self.given[column.name])), own.shape[1]
            if column.levels:
                step, tried = 1.0, [np.full(len(at), level) for level in column.levels]
            else:
                step = 2 * sds[start] or 1.0
                tried = [untransformed(own[at, 0] + side * step / 2, column.scale) for side in (-1, 1)]
            rows = {name: each[at] for name, each in self.values.items()}
            first, *others = (linear_predictor(rows | {column.name: each}) for each in tried)
            slopes[at, start : start + width] = (np.reshape(others, (width, len(at))) - first).T / step
            start += width
        variance = np.zeros(len(slopes))
        for indices, lacking, _, uncertain in self._conditionals():
            own = slopes[indices[:, None], lacking]
            variance[indices] = np.einsum("ri,rij,rj->r", own, uncertain, own)
        return variance
