"""The safeguard `repeats`: rows of one patient, site or state are alike, so they tell less than independent rows."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints
from reportgen.data.filtering.quality import FEWEST_UNITS, is_named_as_unit, names_units
from reportgen.data.inference.dates import are_dates
from reportgen.data.inference.types import CellKinds
from reportgen.data.rows import Rows
from reportgen.models.autocorrelation import residuals_of
from reportgen.models.fit import WorkingModel
from reportgen.numerics.keyed import KeyedSums
from reportgen.results.safeguards import SafeguardTrial
from reportgen.safeguards.base import Proposal, Safeguard
from reportgen.safeguards.trial import Trial
from reportgen.spec.derived import bind_derived

_GROWS = 1.15


def _propose(model: Trial) -> Iterator[Proposal]:
    """Yield a patch that clusters on each column of units, the coarsest first."""
    data, spec, formula = model.context.data, model.spec, model.context.formula
    if spec.survey:  # its design says how the rows depend on each other
        return
    derived = bind_derived(spec.derive, model.file.names)
    asked_about = (formula.response.column, *(formula.focus.columns if formula.focus else ()))
    barred = {source for name in asked_about for source in derived.sources(name)}
    unused = model.file.kinds(data)
    counts = {name: _count_units(model, name, kinds) for name, kinds in unused.items() if name not in barred}
    for name in sorted(filter(counts.get, counts), key=counts.__getitem__):
        errors = "cr1" if spec.cluster and spec.standard_errors == "cr1" else None
        patch = {"cluster": name, "serial_correlation": None, "standard_errors": errors, "lags": None}
        yield Proposal(patch, SafeguardTrial("not_needed", (name,)))


def _count_units(model: Trial, name: str, kinds: CellKinds) -> int:
    """Return the number of units that an unused column names, or 0 if it is no column to cluster on."""
    data, spec = model.context.data, model.spec
    in_panel = bool(spec.absorb and spec.focus)
    is_text = kinds.is_categorical and not are_dates(kinds, with_day=False)
    are_labels = is_text or (kinds.numbers and kinds.are_whole)
    # Reading a column costs a pass over the file, so its name and cells must give some hope.
    if not (are_labels and (in_panel or is_named_as_unit(name) or kinds.words.distinct >= FEWEST_UNITS)):
        return 0
    codes = model.file.codes(data, name)
    units = len(np.unique(known := codes[codes >= 0]))
    if spec.cluster and not _is_coarser(model, codes, units, "cluster"):
        return 0  # only a coarser level keeps the spec's own clusters whole
    if names_units(name, units, len(known)):
        return units
    return units if in_panel and units >= FEWEST_UNITS and _is_level_of_focus(model, codes, units) else 0


def _is_coarser(model: Trial, codes: Ints, units: int, role: str) -> bool:
    """Return whether the `units` values of a column each hold whole levels of a key, and are fewer than those."""
    return units < model.context.data.key_counts[role] and _is_fixed_within(codes, _key(model, role))


def _is_level_of_focus(model: Trial, codes: Ints, units: int) -> bool:
    """Return whether a column groups a panel's units, and in each period the focus is the same across each group."""
    focus, passes = model.context.formula.focus, model.context.data.map
    if not (focus and _is_coarser(model, codes, units, _absorbed_roles(model)[0])):
        return False
    cells = _cells(codes, _key(model, _period(model)))
    columns = (np.concatenate(list(passes(partial(_values, name), "Finding units"))) for name in focus.columns)
    return all(_is_fixed_within(values, cells) for values in columns)


def _absorbed_roles(model: Trial) -> list[str]:
    """Return the roles of the absorbed keys, starting with the units: the spec's cluster, or that of most levels."""
    names, counts = model.spec.absorb, model.context.data.key_counts
    order = sorted(names, key=lambda name: (name != model.listed.spec.cluster, -counts[f"absorb:{name}"]))
    return [f"absorb:{name}" for name in order]


def _period(model: Trial) -> str | None:
    """Return the role of the key that tells a panel's periods apart, or None where the data are no panel."""
    if not model.spec.absorb:
        return None
    return next(iter(_absorbed_roles(model)[1:]), "time" if model.spec.time else None)


def _cells(units: Ints, periods: Ints) -> Ints:
    """Return one code for each pair of a unit and a period."""
    return (units.astype(np.int64) << 32) + periods


def _key(model: Trial, role: str | None) -> Ints:
    return np.concatenate(list(model.context.data.map(partial(_codes, role), "Finding units")))


def _codes(role: str | None, rows: Rows) -> Ints:
    return rows.keys[role] if role else np.zeros(rows.count, np.int64)


def _values(name: str, rows: Rows) -> Floats:
    return rows.values[name]


def _is_fixed_within(values: Floats | Ints, groups: Ints) -> bool:
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return bool((values == values[first][group_of]).all())


def _matters(before: Trial, after: Trial) -> bool:
    if not _p_value_of_likeness(after) < 0.01:
        return False
    if before.context.goal.answer == "error":
        return bool(before.held_out and after.held_out and after.held_out.rmse > _GROWS * before.held_out.rmse)
    pairs = zip(before.page_one, after.estimates(before.comparisons), strict=True)
    # An interval that clustering takes away altogether has grown too.
    return any(
        new and old.std_error > 0 and not new.ci_high - new.ci_low <= _GROWS * (old.ci_high - old.ci_low)
        for old, new in pairs
    )


def _p_value_of_likeness(model: Trial) -> float:
    """Return the p-value of a one-way analysis of variance of the residuals, by cluster.

    Absorbed units make each cluster's residuals sum to zero, so a panel's are grouped by cluster and period.
    """
    visit = partial(_sums_by_cell, model.unpenalised.working, _period(model))
    sizes, sums, squares = reduce(add, model.context.data.map(visit, "Comparing units")).sums.T
    between, cells, rows = (sums**2 / sizes).sum(), len(sizes), sizes.sum()
    if rows == cells or not between > 0:
        return np.nan
    within = max(squares.sum() - between, 1e-12 * between)
    return float(special.fdtrc(cells - 1, rows - cells, between / (cells - 1) / (within / (rows - cells))))


def _sums_by_cell(working: WorkingModel, period: str | None, rows: Rows) -> KeyedSums:
    residuals = residuals_of(working, rows)
    cells = _cells(rows.keys["cluster"], _codes(period, rows))
    return KeyedSums.of(cells, np.column_stack([np.ones(rows.count), residuals, residuals**2]))


REPEATS = Safeguard("repeats", _propose, _matters)
