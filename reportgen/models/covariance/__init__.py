"""Standard errors: one file for each method, and one pass over the rows for any number of fits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance, Inference, Sandwich, classical, t_multiplier
from reportgen.models.covariance.cluster import CR1
from reportgen.models.covariance.hc3 import HC3
from reportgen.models.fit import UnpenalisedFit, WorkingModel

__all__ = ["Covariance", "Inference", "Request", "covariance_of_rows", "covariances", "t_multiplier"]

# None needs no pass.
METHODS: dict[str, Sandwich[Any] | None] = {"classical": None, "hc3": HC3(), "cluster": CR1()}

Request = tuple[UnpenalisedFit, str]  # a fit, and the name of a method


@dataclass(frozen=True)
class _Task:
    model: WorkingModel
    method: Sandwich[Any]
    omitted: Ints

    def share(self, rows: Rows) -> Any:
        def of(part: Rows) -> Any:
            working = self.model.rows(part)
            if self.model.solution.rss == 0:  # the residuals are only rounding
                working = replace(working, residuals=np.zeros(part.count))
            return self.method.share(working, part)

        return reduce(add, map(of, rows.without(self.omitted).in_slices(self.model.solution.rank)))


def covariances(requests: Iterable[Request]) -> dict[Request, Covariance]:
    """The fits must be on one table, though each may leave out or add some rows."""
    found, tasks = {}, {}
    for request in dict.fromkeys(requests):
        fit, name = request
        if method := METHODS[name]:
            tasks[request] = _Task(fit.working, method, fit.sample.population.omitted)
        else:
            found[request] = classical(fit.working)
    if not tasks:
        return found
    passes = next(iter(tasks))[0].sample.population.passes
    blocks = passes(partial(_shares, list(tasks.values())), "Robust errors")
    totals = reduce(lambda so_far, block: list(map(add, so_far, block)), blocks)
    for (request, task), total in zip(tasks.items(), totals, strict=True):
        fit = request[0]
        if added := fit.sample.population.added:
            total += task.share(added)
        found[request] = task.method.finish(total, fit.working, fit.n)
    return found


def covariance_of_rows(model: WorkingModel, name: str, rows: Rows) -> Covariance:
    """For a model that was fitted on just these rows."""
    if (method := METHODS[name]) is None:
        return classical(model)
    return method.finish(_Task(model, method, rows.places[:0]).share(rows), model, rows.count)


def _shares(tasks: list[_Task], rows: Rows) -> list[Any]:
    return [task.share(rows) for task in tasks]
