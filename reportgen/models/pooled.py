"""A model that is fitted on each of several imputations and pooled. covariance/rubin.py pools its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.matrix import Setting
from reportgen.design.origins import Listed
from reportgen.design.scenarios import Change
from reportgen.models.fit import Fit, UnpenalisedFit


@dataclass(frozen=True, eq=False)
class PooledFit(UnpenalisedFit):
    """A fit whose estimates are the means over the imputations. Its sample and diagnostics are those of the first."""

    parts: tuple[UnpenalisedFit, ...]

    @cached_property
    def listed(self) -> Listed:
        first = self.parts[0].listed
        mean = np.mean([part.listed.solution.spread(self.design.width) for part in self.parts], axis=0)
        return replace(first, solution=replace(first.solution, coefficients=mean[self.columns]))

    def estimable(self, weights: Floats) -> Mask:
        return np.asarray(np.all([part.estimable(weights) for part in self.parts], axis=0))

    def importance(self, terms: Mask) -> float:
        return self.parts[0].importance(terms)

    @property
    def own_measures(self) -> dict[str, float | bool]:
        return self.parts[0].own_measures

    def differences(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        return _means([part.differences(changes) for part in self.parts])

    def baselines(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        return _means([part.baselines(changes) for part in self.parts])

    def averages(self, settings: Sequence[Setting], mean_rows: Floats) -> tuple[Floats, Floats]:
        return _means([part.averages(settings, mean_rows) for part in self.parts])

    def as_means(self, averages: Floats) -> tuple[Floats, Floats]:
        return self.parts[0].as_means(averages)

    def in_units(self, averages: Floats) -> Floats:
        return self.parts[0].in_units(averages)

    def for_readers(self, differences: Floats) -> Floats:
        return self.parts[0].for_readers(differences)


def _means(pairs: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Return the mean over the imputations of some estimates, and that of their gradients."""
    values, gradients = zip(*pairs, strict=True)
    return np.mean(values, axis=0), np.mean(gradients, axis=0)


def pool(fits: Sequence[Fit | None]) -> PooledFit | None:
    """Return the fit that pools these fits of one model, or None unless every imputation has an unpenalised fit."""
    parts = tuple(fit for fit in fits if isinstance(fit, UnpenalisedFit))
    if len(parts) < len(fits):
        return None
    first = parts[0]
    return PooledFit(
        design=first.design,
        terms=first.terms,
        sample=first.sample,
        coefficients=np.mean([part.coefficients for part in parts], axis=0),
        deviance=float(np.mean([part.deviance for part in parts])),
        null_deviance=first.null_deviance,
        penalty=None,
        working=first.working,
        parts=parts,
    )
