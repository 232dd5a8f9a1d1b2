"""The `staggered` safeguard: where units adopt a policy at different times, two-way fixed effects are biased.

They compare late adopters with early ones, whose effect may still be growing. This module finds such a policy, and
gives the dataset a `rollout`, for which the stages are handed the imputation estimator (models/staggered).
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import text_array
from reportgen.data.dataset import Dataset
from reportgen.data.parsing.dates import FORMATS, read_day
from reportgen.data.parsing.numbers import read_numbers
from reportgen.data.policy import Cells, Policy, Rollout
from reportgen.data.rows import Rows
from reportgen.results.data import Removal
from reportgen.results.event_study import Adoption

_NAMED_AS_TIME = re.compile(r"(?i)year|quarter|month|week|period|wave|(?<![a-z])(t|yr|day|date|time|round)(?![a-z])")


def find_rollout(data: Dataset) -> Rollout | None:
    """Return the policy that the units of a panel adopt, or None if there is none or the spec leaves this check out."""
    if not data.spec.tries("staggered"):
        return None
    cells = next((each for each in _candidates(data) if each.only_switches_on and each.compared.any()), None)
    return Rollout(cells.policy, _describe(data, cells)) if cells else None


def with_rollout(data: Dataset, rollout: Rollout | None) -> Dataset:
    """Return the data with the rollout that was found in them, if any.

    Where units start at different times, the treated rows without a comparison are set aside too.
    """
    if rollout is None:
        return data
    if not rollout.is_staggered:
        return _keeping(data, rollout, 0)
    _refuse_other_terms_of_the_policy(data, rollout.policy)
    return _compared(data, rollout, 0)


def _candidates(data: Dataset) -> Iterator[Cells]:
    """Yield the cells under each reading of the two absorbed columns and the focus's levels, the likeliest first."""
    spec, focus = data.spec, data.formula.focus
    if len(spec.absorb) != 2 or not focus or focus.is_compound:
        return
    column = data.columns[focus.columns[0]]
    if len(column.groups) != 2 or focus.parts[0].transform:
        return

    def likeness_to_time(names: tuple[str, ...]) -> tuple[bool, bool, bool, int]:
        name = names[1]
        is_numeric = not np.isnan(read_numbers(data.key_labels[f"absorb:{name}"].texts, ".")).any()
        return name == spec.time, bool(_NAMED_AS_TIME.search(name)), is_numeric, spec.absorb.index(name)

    readings = sorted(permutations(spec.absorb), key=likeness_to_time, reverse=True)
    # Units that happen to be listed in the order of their starts must not pass for periods.
    for unit, period in readings[: 1 if any(likeness_to_time(readings[0])[:2]) else 2]:
        off = column.levels.index(column.reference) if column.reference else 0
        for on in (1 - off, off) if column.levels else (1,):
            yield _cells(data, Policy(column.name, on, f"absorb:{unit}", f"absorb:{period}", np.empty(0, np.int64)))


def _cells(data: Dataset, policy: Policy) -> Cells:
    return Cells.of(replace(policy, times=_times(data, policy.period.partition(":")[2])), data.map)


def _as_numbers(names: list[str], date_format: str | None) -> Floats:
    """Return a number for each period's name, by which the periods sort in time.

    It is the name itself if all are numbers, its day if all are dates, and otherwise its rank, with "wave 9" before
    "wave 10".
    """
    if not np.isnan(numbers := read_numbers(text_array(names), ".")).any():
        return numbers
    for pattern in [date_format] if date_format else [*FORMATS, "%b", "%B"]:
        if not any(np.isnan(read_day(name, pattern)) for name in names):
            return np.array([read_day(name, pattern) for name in names])
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()) for name in names]
    return np.argsort(np.argsort(padded, kind="stable")).astype(float)


def _times(data: Dataset, name: str) -> Ints:
    """Return how many periods each value of a column comes after the first, by its code.

    Numbers on a grid, such as years with a few absent, count by the grid. Any other values count in their order.
    """
    date_format = data.spec.columns[name].format if name in data.spec.columns else None
    numbers, ranks = np.unique(_as_numbers(data.key_labels[f"absorb:{name}"].names, date_format), return_inverse=True)
    steps = (numbers - numbers[0]) / np.diff(numbers).min(initial=np.inf)
    is_on_grid = steps[-1] < 1.5 * len(steps) and np.allclose(steps, steps.round())
    return np.asarray(steps.round()[ranks] if is_on_grid else ranks, np.int64)


def _describe(data: Dataset, cells: Cells) -> Adoption:
    policy = cells.policy
    names = data.key_labels[policy.period].names
    at_time = dict(zip(policy.times.tolist(), names, strict=True))
    units, periods = np.unique(cells.units[cells.untreated > 0]), np.unique(cells.periods[cells.untreated > 0])
    starts = cells.starts[units][np.isfinite(cells.starts[units])].astype(np.int64)
    levels = data.columns[policy.column].levels
    return Adoption(
        unit=policy.unit.partition(":")[2],
        period=policy.period.partition(":")[2],
        level=levels[int(policy.on)] if levels else None,
        units=len(cells.starts),
        adopters=len(starts),
        starts=len(np.unique(starts)),
        first_start=at_time[starts.min()],
        last_start=at_time[starts.max()],
        always_treated=len(cells.starts) - len(units),
        periods_all_treated=len(names) - len(periods),
        first_period=at_time[policy.times[periods].min()],
        last_period=at_time[policy.times[periods].max()],
        untreated_rows=int(cells.untreated.sum()),
    )


def _refuse_other_terms_of_the_policy(data: Dataset, policy: Policy) -> None:
    """Raise for a term that the policy changes, since the untreated rows cannot say what it does."""
    formula, changed = data.formula, {policy.column, *data.followers.following(policy.column)}
    for term in formula.with_nested_terms().terms:
        if term != formula.focus and changed & set(term.columns):
            raise data.spec.origin.error(
                ("predictors",) if term in formula.terms else ("nested_models",),
                f"units adopt '{policy.column}' at different times, so its effect is estimated from the rows without "
                f"it, which cannot fit '{term.name}'. Remove that term: the event study shows how the effect changes "
                "with time, and `by` gives it for each group. Or set `safeguards: []` for two-way fixed effects.",
            )


def _compared(data: Dataset, rollout: Rollout, count: int) -> Dataset:
    """Return the data without the treated rows that have no comparison, `count` of which are gone already."""
    cells = _cells(data, rollout.policy)
    unseen = _levels_never_untreated(data, cells.policy)
    indices = np.concatenate(list(data.map(partial(_uncompared_rows, cells, unseen), "Finding rows")))
    if len(indices) == cells.treated.sum():
        problem = f"no row with '{cells.policy.column}' is left that can be compared with rows without it."
        raise data.spec.origin.error(("focus",), problem)
    if len(indices):
        return _compared(data.without_singletons(indices), rollout, count + len(indices))
    return _keeping(data, replace(rollout, policy=cells.policy), count)


def _levels_never_untreated(data: Dataset, policy: Policy) -> dict[str, Mask]:
    """Return, for each categorical adjusting column that has any, a mask of the levels that no untreated row has."""
    adjusting = (data.columns[name] for name in data.formula.predictor_columns if name != policy.column)
    sizes = {column.name: len(column.levels) for column in adjusting if column.levels}
    blocks = list(data.map(partial(_untreated_by_level, policy, sizes), "Finding rows")) if sizes else []
    unseen = {name: np.sum([block[name] for block in blocks], axis=0) == 0 for name in sizes}
    return {name: levels for name, levels in unseen.items() if levels.any()}


def _untreated_by_level(policy: Policy, sizes: dict[str, int], rows: Rows) -> dict[str, Ints]:
    values = policy.untreated_rows(rows).values
    return {name: np.bincount(values[name][values[name] >= 0], minlength=size) for name, size in sizes.items()}


def _uncompared_rows(cells: Cells, unseen: dict[str, Mask], rows: Rows) -> Ints:
    """Return the indices of the treated rows whose outcome without the policy the untreated rows cannot predict."""
    lacks_comparison = ~cells.compared[cells.find(rows)]
    for name, levels in unseen.items():
        lacks_comparison |= levels[rows.values[name]] & (rows.values[name] >= 0)
    return rows.indices[lacks_comparison & cells.policy.treated(rows)]


def _keeping(data: Dataset, rollout: Rollout, count: int) -> Dataset:
    """Return the data with the rollout, which then outlasts the removal of singletons and later patches.

    The `count` rows without a comparison were removed as singletons are, and here get their own line in the account.
    """

    def without_singletons(indices: Ints) -> Dataset:
        fewer = data.without_singletons(indices)
        if rollout.is_staggered:
            return _compared(fewer, rollout, count)
        return _keeping(fewer, replace(rollout, policy=_cells(fewer, rollout.policy).policy), count)

    def patched(patch: Mapping[str, Any]) -> Dataset:
        other = data.patched(patch)
        return with_rollout(other, find_rollout(other))

    removed = [
        *(replace(each, count=each.count - count * (each.kind == "singleton")) for each in data.rows.removed),
        Removal("treated, with nothing untreated to compare with", count, "no_comparison"),
    ]
    rows = replace(data.rows, removed=tuple(each for each in removed if each.count)) if count else data.rows
    return replace(data, rows=rows, rollout=rollout, without_singletons=without_singletons, patched=patched)
