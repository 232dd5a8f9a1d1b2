"""Set aside the rows that alone determine a coefficient: they tell nothing of the rest, and it would disclose them."""

from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows
from reportgen.errors import SpecError
from reportgen.linear.design import Design
from reportgen.linear.factor import Solution, solve
from reportgen.linear.groups import Groups
from reportgen.linear.influence import LONE, whiten
from reportgen.stages.fit import refuse_aliased_focus
from reportgen.stages.study import Study, reduce_rows, slices, take

MOST_SET_ASIDE = 0.1  # of the rows
_KEEP = "To fit them, and accept that the report's folder then discloses their values, set `data.singletons: keep`."


def study_without_singletons(data: Dataset) -> Study:
    first = study = reduce_rows(data)
    while data.spec.data.singletons == "drop" and len(places := _find(study)):
        count = first.n - study.n + len(places)
        if count > MOST_SET_ASIDE * first.n:
            raise data.spec.origin.error(
                ("data", "singletons"),
                f"{count:,} of the {first.n:,} rows each alone determine a coefficient, as a level's only row does, "
                f"and that is too many to set aside. Merge rare levels, or list fewer terms. {_KEEP}",
            )
        study = reduce_rows(study.data.without_singletons(places))
    if study is not first and _has_focus(first) and not _has_focus(study):
        raise data.spec.origin.error(
            ("data", "singletons"),
            f"the effect of '{data.spec.focus}' rests on single rows, which no other row can check. {_KEEP}",
        )
    return study


def _has_focus(study: Study) -> bool:
    scope = study.selector.scope
    try:
        refuse_aliased_focus(study, scope.forced if scope.is_wide(study.n) else scope.pool)
    except SpecError:
        return False
    return True


def _find(study: Study) -> Ints:
    design, whole = study.design, study.rows.whole
    if study.selector.scope.is_wide(study.n):
        once = {name: np.array(design.columns[name].counts) == 1 for name in study.data.formula.predictor_columns}
        visit = partial(_only_rows, {name: levels for name, levels in once.items() if levels.any()})
    else:
        solution = solve(whole.factor, np.arange(len(design.owner)))
        if not _may_hold_one(whole.groups, solution):
            return np.empty(0, np.int64)
        visit = partial(_of_leverage_one, design, solution)
    return np.concatenate(list(study.data.map(visit, "Finding singletons")))


def _may_hold_one(groups: Groups, solution: Solution) -> bool:
    """A row of leverage 1 gives its group's rows of Q a singular value of 1, which saves most data a pass."""
    q = groups.stack[:, solution.columns] @ solution.inverse_root
    suspects = np.flatnonzero(np.bincount(groups.labels, (q**2).sum(axis=1)) > LONE)
    return any(np.linalg.norm(q[groups.labels == group], 2) ** 2 > LONE for group in suspects)


def _only_rows(once: dict[str, np.ndarray], rows: Rows) -> Ints:
    alone = np.zeros(rows.count, bool)
    for name, levels in once.items():
        alone |= levels[rows.values[name]]
    return rows.start + np.flatnonzero(alone)


def _of_leverage_one(design: Design, solution: Solution, rows: Rows) -> Ints:
    leverages = [
        whiten(design.weighted_matrix(take(rows.values, at), solution.columns), solution)[1]
        for at in slices(np.arange(rows.count), solution.rank)
    ]
    return rows.start + np.flatnonzero(np.concatenate(leverages) > LONE)
