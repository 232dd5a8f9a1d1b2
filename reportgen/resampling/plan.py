"""How often the selection is repeated: the number of folds and of bootstrap resamples.

Both follow from the size of the problem, by fixed formulas. They do not depend on the machine or on how quick the code
is, so results repeat. The formulas estimate seconds of one core, and need be right only within a factor of a few.
"""

from dataclasses import dataclass
from typing import Literal

# How a bootstrap resample is searched: on a least-squares problem that the groups' R factors give, on one that takes
# a few passes over the rows to find, or on the exact likelihood.
ResampleMethod = Literal["factor", "quadratic", "exact"]

FEWEST_FOLDS = 3
FEWEST_RESAMPLES = 20
_DEFAULT_RESAMPLES = 500
_SECONDS_FOR_FOLDS, _SECONDS_FOR_RESAMPLES, _SECONDS_FOR_RIVALS = 60, 30, 0.5


@dataclass(frozen=True)
class SearchSize:
    """The size and kind of a search, from which its time is estimated."""

    rows: int
    columns: int
    terms: int
    strategy: str
    by_likelihood: bool  # a logistic or Poisson model, each of whose fits takes passes over the rows
    inner_folds: int  # those of a search by cross-validation, and otherwise 0
    resample_method: ResampleMethod

    def seconds(self, method: ResampleMethod = "exact") -> float:
        """Estimate the time of one search: by default an exact one, as that of all the rows or of a fold is."""
        cube = 1e-9 * self.columns**2 * min(self.rows, self.columns)
        on_factor = {
            "none": cube,
            "lasso": 2e-4 + 2e-7 * self.columns**2 + 1e-4 * cube * self.columns,
            "ridge": 2e-4 + 2 * cube,
            "best_subset": min(1.5, 1e-4 * 2 ** min(self.terms / 4, 20)) + cube,
        }.get(self.strategy, 2e-4 + cube * min(1, 0.3 + self.terms / self.columns))
        per_step = max(5, 1.5 * self.terms) if self.inner_folds else 5  # cross-validation can rule out no candidate
        exact_passes = {"none": 5, "lasso": 30, "ridge": 30}.get(self.strategy, per_step * self.terms)
        passes = {"factor": 0, "quadratic": 4, "exact": exact_passes}[method] if self.by_likelihood else 0
        one_pass = 1e-4 + 1e-9 * self.rows * (60 + 3 * self.columns + self.columns**2 / 16)
        return (1 + self.inner_folds) * (on_factor + passes * one_pass)


@dataclass(frozen=True)
class ResamplingPlan:
    """The numbers of folds, bootstrap resamples and neighbouring models that a run searches."""

    folds: int
    resamples: int  # 0 where too few would remain to give shares
    neighbours: int  # the models next to the chosen one, whose own neighbours are searched for rivals


def plan_resampling(problem: SearchSize, folds: int, resamples: int) -> ResamplingPlan:
    """Return how many of the requested folds and bootstrap resamples to run, in about 60 and 30 seconds respectively.

    The share of the default 500 resamples that fits is applied to any request, so asking for more gives more.
    """
    a_fold = 3 * problem.seconds()  # the checks search each fold again by another criterion, and refit it
    share = min(1, _SECONDS_FOR_RESAMPLES / (_DEFAULT_RESAMPLES * problem.seconds(problem.resample_method)))
    drawn = int(resamples * share)
    return ResamplingPlan(
        folds=min(folds, max(FEWEST_FOLDS, int(_SECONDS_FOR_FOLDS / a_fold))),
        resamples=drawn if drawn >= min(resamples, FEWEST_RESAMPLES) else 0,
        neighbours=int(_SECONDS_FOR_RIVALS / problem.seconds()),
    )
