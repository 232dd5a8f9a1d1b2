"""Lasso and ridge as a strategy: the choice of their penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from reportgen.selection.search import Choice, Purpose, Scope

GRID_POINTS = 100
_PATHS_SHOWN = 30


@dataclass(frozen=True)
class PenaltySearch:
    """The lasso or ridge as a search, whose penalty is given or is chosen by cross-validation."""

    kind: PenaltyKind
    rule: Literal["min", "1se"] | float

    def batch_size(self, sample: Sample) -> int:
        return 5

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        return [self._choose(sample, scope) for sample in samples]

    def _choose(self, sample: Sample, scope: Scope) -> Choice:
        size = self.rule
        if isinstance(size, str):
            grid = self._grid(sample, scope)
            errors, std_errors = self._error_curve(sample, scope, grid)
            best = errors.argmin()
            allowed = errors[best] + (std_errors[best] if size == "1se" else 0)
            size = float(grid[np.argmax(errors <= allowed)])
        penalty = Penalty(self.kind, size)
        used = scope.estimator.predictor(scope.pool, penalty, sample, sample).columns
        return Choice(scope.design.terms_of(used), penalty=penalty)

    def path(self, sample: Sample, scope: Scope, chosen: Penalty) -> PenaltyPath:
        """Return the standardised slopes and the cross-validated error at each penalty, for the report's figures."""
        grid = np.unique(np.append(self._grid(sample, scope), chosen.size))[::-1].copy()
        scale = Standardised(sample.r_factor, scope.columns)
        slopes = scope.estimator.penalty_path(self.kind, grid, scope.columns, sample)[:, scale.columns] * scale.spreads
        at_choice = np.abs(slopes[np.argmax(grid == chosen.size)])
        shown = np.lexsort((-np.abs(slopes).sum(axis=0), -at_choice))[:_PATHS_SHOWN]
        has_folds = sample.population.grouping.folds > 1
        errors, std_errors = self._error_curve(sample, scope, grid) if has_folds else ((), ())
        paths = {scope.design.names[scale.columns[index]]: tuple(slopes[:, index]) for index in shown}
        return PenaltyPath(tuple(grid), tuple(errors), tuple(std_errors), paths)

    def _grid(self, sample: Sample, scope: Scope) -> Floats:
        """Return a geometric grid of penalties, from one that leaves next to nothing down to one that hardly binds."""
        wide = sample.n <= len(scope.columns)
        if self.kind == "ridge":
            return np.geomspace(1e4, 1e-3 if wide else 1e-5, GRID_POINTS)
        largest = scope.estimator.largest_penalty(scope.columns, sample) or 1.0
        return np.asarray(largest * np.geomspace(1, 1e-2 if wide else 1e-4, GRID_POINTS))

    def _error_curve(self, sample: Sample, scope: Scope, grid: Floats) -> tuple[Floats, Floats]:
        """Return each penalty's cross-validated error and its standard error, cached for the robustness check."""
        key = (self.kind, id(scope.estimator), scope.pool.tobytes(), grid.tobytes())
        if key not in sample.curves:  # the estimator is held with it, so that its id stays its own
            sample.curves[key] = scope.estimator, self._cross_validated(sample, scope, grid)
        return cast(tuple[Estimator, tuple[Floats, Floats]], sample.curves[key])[1]

    def _cross_validated(self, sample: Sample, scope: Scope, grid: Floats) -> tuple[Floats, Floats]:
        def errors_of(fold: Split) -> Floats:
            path = scope.estimator.penalty_path(self.kind, grid, scope.columns, fold.train)
            return scope.estimator.loss(path, fold.test) / fold.test.total_weight

        folds = search_folds(sample)
        if sample.is_whole:  # a fold or a resample already has a thread
            errors = map_in_threads(errors_of, folds, "Choosing the penalty")
        else:
            errors = list(map(errors_of, folds))
        return np.mean(errors, axis=0), np.std(errors, axis=0) / np.sqrt(max(1, len(errors) - 1))
