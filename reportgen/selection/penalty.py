"""Lasso and ridge as a strategy: the choice of their penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, cast

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.estimator import Estimator
from reportgen.models.fit import Penalty, PenaltyKind
from reportgen.models.penalised import Standardised
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import Split, search_folds
from reportgen.resampling.threads import map_in_threads
from reportgen.results.selection import PenaltyPath
from reportgen.selection.criteria import CRITERIA
from reportgen.selection.scoreboard import batch_size
from reportgen.selection.search import Choice, Purpose, Scope

GRID_POINTS = 100
_PATHS_SHOWN = 30
_FOLDS_FOR_A_THREAD = 5

ErrorCurve = tuple[Floats, Floats]  # each penalty's cross-validated error, and the standard error of that


@dataclass(frozen=True)
class PenaltySearch:
    """The lasso or ridge as a search, whose penalty is given or is chosen by cross-validation."""

    kind: PenaltyKind
    rule: Literal["min", "1se"] | float

    def batch_size(self, sample: Sample) -> int:
        return batch_size(sample, CRITERIA["cv_mse"])

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        if isinstance(self.rule, str):
            grids = np.array([self._grid(sample, scope) for sample in samples])
            sizes = list(map(self._by_rule, grids, self._error_curves(samples, scope, grids)))
        else:
            sizes = [self.rule] * len(samples)
        penalties, pools = [Penalty(self.kind, size) for size in sizes], np.tile(scope.pool, (len(samples), 1))
        fits = scope.estimator.predictors(pools, penalties, samples, samples[0])
        return [
            Choice(scope.design.terms_of(fit.columns), penalty=penalty)
            for fit, penalty in zip(fits, penalties, strict=True)
        ]

    def _by_rule(self, grid: Floats, curve: ErrorCurve) -> float:
        """Return the penalty of least error or, by the "1se" rule, the largest within a standard error of that."""
        errors, std_errors = curve
        best = errors.argmin()
        return float(grid[np.argmax(errors <= errors[best] + (std_errors[best] if self.rule == "1se" else 0))])

    def path(self, sample: Sample, scope: Scope, chosen: Penalty) -> PenaltyPath:
        """Return the standardised slopes and the cross-validated error at each penalty, for the report's figures."""
        grid = np.unique(np.append(self._grid(sample, scope), chosen.size))[::-1].copy()
        scale = Standardised(sample.r_factor, scope.columns)
        (path,) = scope.estimator.penalty_paths(self.kind, grid[None], scope.columns, [sample])
        slopes = path[:, scale.columns] * scale.spreads
        at_choice = np.abs(slopes[np.argmax(grid == chosen.size)])
        shown = np.lexsort((-np.abs(slopes).sum(axis=0), -at_choice))[:_PATHS_SHOWN]
        has_folds = sample.population.grouping.folds > 1
        errors, std_errors = self._error_curves([sample], scope, grid[None])[0] if has_folds else ((), ())
        paths = {scope.design.names[scale.columns[index]]: tuple(slopes[:, index]) for index in shown}
        return PenaltyPath(tuple(grid), tuple(errors), tuple(std_errors), paths)

    def _grid(self, sample: Sample, scope: Scope) -> Floats:
        """Return a geometric grid of penalties, from one that leaves next to nothing down to one that hardly binds."""
        wide = sample.n <= len(scope.columns)
        if self.kind == "ridge":
            return np.geomspace(1e4, 1e-3 if wide else 1e-5, GRID_POINTS)
        largest = scope.estimator.largest_penalty(scope.columns, sample) or 1.0
        return np.asarray(largest * np.geomspace(1, 1e-2 if wide else 1e-4, GRID_POINTS))

    def _error_curves(self, samples: Sequence[Sample], scope: Scope, grids: Floats) -> list[ErrorCurve]:
        """Return each sample's error curve on its row of penalties. The curves are cached for the robustness check."""
        keys = [(self.kind, id(scope.estimator), scope.pool.tobytes(), grid.tobytes()) for grid in grids]
        new = [at for at, sample in enumerate(samples) if keys[at] not in sample.curves]
        folds = [(at, fold) for at in new for fold in search_folds(samples[at])]

        def errors_of(some: list[tuple[int, Split]]) -> list[Floats]:
            sizes, trains = grids[[at for at, _ in some]], [fold.train for _, fold in some]
            paths = scope.estimator.penalty_paths(self.kind, sizes, scope.columns, trains)
            tests = (fold.test for _, fold in some)
            return [
                scope.estimator.loss(path, test) / test.total_weight for path, test in zip(paths, tests, strict=True)
            ]

        size = _FOLDS_FOR_A_THREAD if samples[0].is_whole else max(1, len(folds))  # a fold already has a thread
        pieces = [folds[first : first + size] for first in range(0, len(folds), size)]
        errors = chain.from_iterable(map_in_threads(errors_of, pieces, "Choosing the penalty") if pieces else ())
        for at in new:
            own = list(islice(errors, len(search_folds(samples[at]))))
            curve = np.mean(own, axis=0), np.std(own, axis=0) / np.sqrt(max(1, len(own) - 1))
            samples[at].curves[keys[at]] = scope.estimator, curve  # the estimator is held so that its id stays its own
        return [
            cast(tuple[Estimator, ErrorCurve], each.curves[key])[1] for each, key in zip(samples, keys, strict=True)
        ]
