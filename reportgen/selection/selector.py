"""The whole selection that a spec asks for, which can be repeated on any sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.models.least_squares import LeastSquares
from reportgen.models.searching import SelectingEstimator
from reportgen.resampling.samples import Sample
from reportgen.resampling.threads import map_in_threads
from reportgen.selection.best_subset import BestSubset
from reportgen.selection.criteria import CRITERIA
from reportgen.selection.greedy import Greedy
from reportgen.selection.penalty import PenaltySearch
from reportgen.selection.search import Choice, Purpose, Scope, Search
from reportgen.spec.models import Spec, StrategyName
from reportgen.terms import Formula


class Everything:
    """The search of `strategy: none`, which keeps every term."""

    def batch_size(self, sample: Sample) -> int:
        return 100

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        return [Choice(scope.pool) for _ in samples]


def _greedy(spec: Spec, adds: bool, drops: bool) -> Greedy:
    cuts = spec.thresholds
    return Greedy(adds, drops, CRITERIA[spec.criterion], cuts.p_enter, cuts.p_remove, spec.drop_all_at_once)


SEARCHES: dict[StrategyName, Callable[[Spec], Search]] = {
    "backward": partial(_greedy, adds=False, drops=True),
    "forward": partial(_greedy, adds=True, drops=False),
    "stepwise": partial(_greedy, adds=True, drops=True),
    "best_subset": lambda spec: BestSubset(CRITERIA[spec.criterion]),
    "lasso": lambda spec: PenaltySearch("lasso", spec.penalty),
    "ridge": lambda spec: PenaltySearch("ridge", spec.penalty),
    "none": lambda spec: Everything(),
}


@dataclass(frozen=True)
class Selector:
    """The whole variable selection that a spec asks for, which can be repeated on any fold or resample.

    Under double selection it also searches for the terms that predict the focus (the predictor of interest).
    """

    search: Search
    scope: Scope
    # Double selection: the same search also looks for what predicts each column of the focus.
    focus_scopes: tuple[Scope, ...]

    @classmethod
    def of(cls, spec: Spec, formula: Formula, estimator: SelectingEstimator) -> "Selector":
        design = estimator.design
        focus = design.mask([formula.focus] if formula.focus else [])
        forced = design.with_contained(design.mask(formula.keep) | focus)
        # What is derived from the focus predicts it, but confounds nothing.
        others = ~(design.with_containing(focus) | design.derived_from(*design.data_columns(focus)))
        targets = design.columns_of(focus)[1:].tolist()
        focus_scopes = [Scope(LeastSquares(design, target), others, forced & others) for target in targets]
        return cls(SEARCHES[spec.strategy](spec), Scope(estimator, np.ones_like(focus), forced), tuple(focus_scopes))

    def choose(self, samples: Sequence[Sample], purpose: Purpose) -> list[Choice]:
        """Return the terms that are selected on each sample, including those that double selection adds."""
        choices = self.search.choose(samples, self.scope, purpose)
        for scope in self.focus_scopes:
            if all(choice.for_focus is not None and choice.terms.all() for choice in choices):
                break  # a focus of many levels soon brings in every term
            choices = list(map(_joined, choices, self.search.choose(samples, scope, purpose)))
        return choices

    def choose_in_threads(self, samples: Sequence[Sample], purpose: Purpose, task: str) -> list[Choice]:
        size = self.search.batch_size(samples[0])
        batches = [samples[start : start + size] for start in range(0, len(samples), size)]
        done = map_in_threads(partial(self.choose, purpose=purpose), batches, task)
        return [choice for batch in done for choice in batch]


def _joined(first: Choice, second: Choice) -> Choice:
    """Return the union of two selections of terms. Those that only `second` has are marked as predicting the focus."""
    added = second.terms & ~first.terms
    return replace(
        first,
        terms=first.terms | added,
        for_focus=added if first.for_focus is None else added | first.for_focus,
        complete=first.complete and second.complete,
    )
