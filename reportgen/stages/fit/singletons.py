"""Removal of singletons, the rows of leverage 1: each tells nothing of the rest, and a coefficient would reveal it."""

from functools import partial

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows
from reportgen.errors import SpecError
from reportgen.stages.absorb import without_singleton_units
from reportgen.stages.context import Context, reduce_rows
from reportgen.stages.fit.models import refuse_aliased_focus
from reportgen.terms import Formula

MOST_SET_ASIDE = 0.1  # of the rows
_KEEP = (
    "To fit them, and accept that the report's folder then roughly discloses their values, set `data.singletons: keep`."
)


def reduce_without_singletons(data: Dataset, formula: Formula) -> Context:
    """Drop rows of leverage 1 (singletons) until none remains, and return the context of the other rows.

    Raise if that loses over a tenth of the rows, or leaves the predictor of interest with no estimate.
    """
    first = context = reduce_rows(without_singleton_units(data), formula)
    while data.spec.data.singletons == "drop" and len(indices := _find_singletons(context)):
        count = first.n - context.n + len(indices)
        if count > MOST_SET_ASIDE * first.n:
            raise data.spec.origin.error(
                ("data", "singletons"),
                f"{count:,} of the {first.n:,} rows each alone determine a coefficient, as a level's only row does, "
                f"and that is too many to set aside. Merge rare levels, or list fewer terms. {_KEEP}",
            )
        context = reduce_rows(context.data.without_singletons(indices), formula)
    # In a staggered panel such rows are untreated, and the later refusal of an aliased focus names the terms at fault.
    has_lost_focus = context is not first and _can_estimate_focus(first) and not _can_estimate_focus(context)
    if has_lost_focus and not data.is_staggered:
        raise data.spec.origin.error(
            ("data", "singletons"),
            f"the effect of '{data.spec.focus}' rests on single rows, which no other row can check. {_KEEP}",
        )
    return context


def _can_estimate_focus(context: Context) -> bool:
    """Return false if the predictor of interest is aliased in these rows, and true if not or if there is none."""
    scope = context.selector.scope
    try:
        refuse_aliased_focus(context, scope.forced if scope.is_wide(context.n) else scope.pool)
    except SpecError:
        return False
    return True


def _find_singletons(context: Context) -> Ints:
    """Return the indices of the rows of leverage 1 or, with no full model, of the rows that are alone in a level."""
    if not context.selector.scope.is_wide(context.n):
        return context.estimator.singleton_rows(context.sample)
    once = {name: np.array(context.design.columns[name].counts) == 1 for name in context.formula.predictor_columns}
    visit = partial(_only_rows, {name: levels for name, levels in once.items() if levels.any()})
    return np.concatenate(list(context.data.map(visit, "Finding singletons")))


def _only_rows(once: dict[str, Mask], rows: Rows) -> Ints:
    alone = np.zeros(rows.count, bool)
    for name, levels in once.items():
        alone |= levels[rows.values[name].astype(np.int64)]
    return rows.indices[alone]
