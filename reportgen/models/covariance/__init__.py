"""Standard errors. Each method has a module, and one pass over the rows serves any number of fits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance, Inference, Sandwich, classical, t_multiplier
from reportgen.models.covariance.cluster_leverage import MOST_ADJUSTED, ByLeverage
from reportgen.models.covariance.cr1 import CR1
from reportgen.models.covariance.cr2 import CR2
from reportgen.models.covariance.hc3 import HC3
from reportgen.models.covariance.jackknife import JackknifeCovariance
from reportgen.models.covariance.newey_west import NeweyWest
from reportgen.models.covariance.rubin import RubinCovariance
from reportgen.models.covariance.survey import StratifiedClusters, StratifiedRows
from reportgen.models.fit import UnpenalisedFit, WorkingModel, WorkingRows
from reportgen.models.pooled import PooledFit
from reportgen.models.staggered.estimator import StaggeredSample
from reportgen.resampling.samples import Sample

__all__ = ["Covariance", "Errors", "FitAndErrors", "Inference", "covariance_of_rows", "covariances", "t_multiplier"]

# A fit whose sums by cluster are larger has a pass of its own, so that only one such is held at a time.
_MOST_SHARED_CELLS = 2_000_000


@dataclass(frozen=True)
class Errors:
    """A method of standard errors, by its name in a spec."""

    name: str
    lags: int = 0
    units: tuple[int, ...] = ()  # of a survey: the number of sampling units in each stratum
    is_clustered: bool = False  # of a survey: whether those units are clusters, and not single rows

    def sandwich(self, model: WorkingModel, clusters: int = 0) -> Sandwich[Any] | None:
        """Return the sandwich estimator for these errors on this model, or None for classical errors."""
        cr2 = CR2(weighted=bool(model.design.weights), effects=model.effect_columns)
        methods: dict[str, Sandwich[Any] | None] = {
            "classical": None,
            "hc3": HC3(),
            "cr1": CR1(model.may_rest_on_one_cluster, model.effect_columns),
            "cr2": ByLeverage(cr2) if clusters > MOST_ADJUSTED else cr2,
            "newey_west": NeweyWest(self.lags),
            "survey": (StratifiedClusters if self.is_clustered else StratifiedRows)(self.units),
        }
        return methods[self.name]


FitAndErrors = tuple[UnpenalisedFit, Errors]

_BY_SAMPLE: WeakKeyDictionary[Sample, dict[tuple[bytes, Errors], Covariance]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Task:
    """One sandwich estimator to be summed over the rows for one model, leaving out the omitted row indices."""

    model: WorkingModel
    method: Sandwich[Any]
    omitted: Ints

    def share(self, rows: Rows) -> Any:
        parts = rows.without(self.omitted).in_slices(self.model.solution.rank)
        working = self.model.scoring_rows if isinstance(self.method, CR1 | CR2 | ByLeverage) else self.model.rows
        return reduce(add, (_share(self.method, self.model, working(part), part) for part in parts))


def covariances(requests: Iterable[FitAndErrors]) -> dict[FitAndErrors, Covariance]:
    """Return the covariance for each pair of a fit and a kind of errors. Imputed fits are pooled by Rubin's rules."""
    parts = {(fit, errors): fit.parts if isinstance(fit, PooledFit) else (fit,) for fit, errors in requests}
    found = _of_single_fits((part, errors) for (_, errors), each in parts.items() for part in each)
    return {
        (fit, errors): RubinCovariance.of(fit, [found[part, errors] for part in each])
        if isinstance(fit, PooledFit)
        else found[fit, errors]
        for (fit, errors), each in parts.items()
    }


def _of_single_fits(requests: Iterable[FitAndErrors]) -> dict[FitAndErrors, Covariance]:
    """Return the covariances of fits that are not pooled, in one pass for each table that they are on.

    Each is computed only once for the same terms on the same sample, however many fits or stages ask for it.
    """
    keys = {(fit, errors): (fit.terms.tobytes(), errors) for fit, errors in requests}
    new = {(fit.sample, key): (fit, errors) for (fit, errors), key in keys.items() if key not in _known(fit)}
    found: dict[FitAndErrors, Covariance] = {}
    by_pass: dict[object, dict[FitAndErrors, _Task]] = {}
    for fit, errors in new.values():
        population = fit.sample.population
        if isinstance(fit.sample, StaggeredSample):  # no sandwich suits that estimator
            found[fit, errors] = JackknifeCovariance.of(fit.working, fit.sample)
        elif method := errors.sandwich(fit.working, population.grouping.units):
            rows_held = {"cr1": 1, "cr2": len(fit.columns)}.get(errors.name, 0) * population.grouping.units
            alone = min(rows_held, fit.n) * len(fit.columns) > _MOST_SHARED_CELLS
            tasks = by_pass.setdefault((fit, errors) if alone else id(population.passes), {})
            tasks[fit, errors] = _Task(fit.working, method, population.omitted)
        else:
            found[fit, errors] = classical(fit.working)
    for tasks in by_pass.values():
        found |= _in_one_pass(tasks)
    for (fit, errors), covariance in found.items():
        _known(fit)[keys[fit, errors]] = covariance
    return {(fit, errors): _known(fit)[key] for (fit, errors), key in keys.items()}


def _known(fit: UnpenalisedFit) -> dict[tuple[bytes, Errors], Covariance]:
    """Return the covariances that have been computed on this fit's sample, by their terms and kind of errors."""
    return _BY_SAMPLE.setdefault(fit.sample, {})


def covariance_of_rows(model: WorkingModel, errors: Errors, rows: Rows, working: WorkingRows) -> Covariance:
    """Return the covariance of a model that was fitted on just these rows, which are in memory."""
    if (method := errors.sandwich(model)) is None:
        return classical(model)
    found = method.finish(_share(method, model, working, rows), model, rows.count)
    assert isinstance(found, Covariance)  # without a count of clusters, no method takes two passes
    return _with_floor(found)


def _in_one_pass(tasks: dict[FitAndErrors, _Task]) -> dict[FitAndErrors, Covariance]:
    """Return the covariances of fits on one table, from a shared pass and any second pass that a method asks for."""
    passes = next(iter(tasks))[0].sample.population.passes
    blocks = passes(partial(_shares, list(tasks.values())), "Robust errors")
    totals = reduce(lambda so_far, block: list(map(add, so_far, block)), blocks)
    found: dict[FitAndErrors, Covariance] = {}
    for (fit, errors), task in tasks.items():
        total = totals.pop(0)  # and so freed in turn
        if added := fit.sample.population.added:
            total += task.share(added)
        finished = task.method.finish(total, fit.working, fit.n)
        if isinstance(finished, Covariance):
            found[fit, errors] = _with_floor(finished)
        else:
            found |= _in_one_pass({(fit, errors): replace(task, method=finished)})
    return found


def _with_floor(covariance: Covariance) -> Covariance:
    """Return the covariance, raised to at least the classical one where the fit is separated."""
    return covariance.at_least_classical() if covariance.model.residuals_understate_variance else covariance


def _shares(tasks: list[_Task], rows: Rows) -> list[Any]:
    return [task.share(rows) for task in tasks]


def _share(method: Sandwich[Any], model: WorkingModel, working: WorkingRows, rows: Rows) -> Any:
    if model.solution.rss == 0:  # the residuals are only rounding
        working = replace(working, residuals=np.zeros(rows.count))
    return method.share(working, rows)
