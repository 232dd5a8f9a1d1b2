"""Filters one block's rows: exclusions first, then the holdout, then missing values, then zero weights."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import is_among
from reportgen.data.blocks import Block, Parsed
from reportgen.data.filtering.arms import count_lost
from reportgen.data.filtering.block_statistics import BlockStatistics, Fault
from reportgen.data.filtering.exclusions import apply_rule
from reportgen.data.filtering.missing_patterns import find_patterns
from reportgen.data.filtering.profiles import Moments, Profile, Run
from reportgen.data.inference.plan import Plan, declared_categorical, is_factor
from reportgen.data.inference.roles import KeyColumn, key_columns, model_columns, options, row_rules
from reportgen.data.keys import KeyCounts
from reportgen.data.parsing.cells import MISSING_AS_NA, is_missing
from reportgen.data.passes import pack_mask
from reportgen.data.readers.table import Table
from reportgen.data.wording import SHOWN, quote
from reportgen.spec.families import named_family
from reportgen.spec.models import Spec
from reportgen.terms import Formula, Transform
from reportgen.transforms import outside_domain, transformed

LARGEST = 1e150  # a sum of squares of larger numbers overflows


@dataclass(frozen=True)
class RowFilter:
    """The settings that decide which rows are used, and which columns are numeric or categorical."""

    spec: Spec
    formula: Formula
    plan: Plan
    factors: tuple[str, ...]  # the categorical predictors
    declared: frozenset[str]  # those of them that the spec or the file calls categorical
    has_worded_response: bool
    keeps_missing: bool = False  # whether a row that lacks only predictors is used, for them to be imputed
    nested_only: tuple[str, ...] = ()  # columns that only nested models use

    @classmethod
    def of(cls, table: Table, spec: Spec, listed: Formula, plan: Plan) -> "RowFilter":
        """Return the filter for the `listed` terms and those of the nested models, with the types that `plan` gives."""
        formula = listed.with_nested_terms()
        factors = tuple(name for name in formula.predictor_columns if is_factor(table, spec, plan, name))
        return cls(
            spec,
            formula,
            plan,
            factors,
            declared=frozenset(name for name in factors if _is_taken_as_spelled(table, spec, name)),
            has_worded_response=is_factor(table, spec, plan, formula.response.column),
            keeps_missing=spec.data.incomplete_rows == "impute",
            nested_only=tuple(name for name in formula.predictor_columns if name not in listed.predictor_columns),
        )

    @property
    def imputable(self) -> tuple[str, ...]:
        """The columns that a used row may lack, since they are imputed. Keys, the id and weights never are."""
        spec, keys = self.spec, (column.name for column in key_columns(self.spec).values())
        fixed = {self.formula.response.column, spec.weights, spec.exposure, spec.data.id, *keys, *self.nested_only}
        return tuple(name for name in self.formula.predictor_columns if self.keeps_missing and name not in fixed)

    @property
    def numeric(self) -> list[str]:
        """The model's columns that were read as numbers or dates."""
        coded = set(self.coded)
        return [name for name in model_columns(self.spec, self.formula) if name not in coded]

    @property
    def coded(self) -> list[str]:
        """The model's columns that were read as levels: the factors, and a response that holds text."""
        return [*self.factors, *[self.formula.response.column] * self.has_worded_response]

    @property
    def date_predictors(self) -> list[str]:
        return [name for name in self.numeric if name in self.plan.formats]

    @property
    def bases(self) -> list[tuple[str, Transform | None]]:
        """The distinct (column, transform) pairs in the response and the terms."""
        parts = (self.formula.response, *(part for term in self.formula.terms for part in term.parts))
        return list(dict.fromkeys(part.base for part in parts))


def _is_taken_as_spelled(table: Table, spec: Spec, name: str) -> bool:
    """Return whether a column is declared categorical, so that its levels are not checked for likely mistakes.

    `recode` alone makes a column categorical, but the levels that it leaves are still checked.
    """
    declared = options(spec, name)
    return declared_categorical(table, spec, name) and bool(declared.type or declared.levels or not declared.recode)


@dataclass(frozen=True)
class FilteredBlock:
    """The result of filtering one block: its used rows, its levels and keys, and its statistics."""

    used_bits: bytes | None  # from `pack_mask`
    names: dict[str, list[str]]  # the block's own levels
    keys: dict[KeyColumn, KeyCounts]
    stats: BlockStatistics


def filter_rows(row_filter: RowFilter, singletons: Ints, rows_before: int, block: Block) -> FilteredBlock:
    """Apply exclusions, the holdout, missing values and zero weights to a block, and summarise the rows left.

    `singletons` are indices, among all the rows read, of rows of leverage 1, which are dropped too.
    """
    stats = BlockStatistics()
    by_id, by_rule, held = _apply_rules(row_filter, block, rows_before, stats)
    included = ~(by_id | by_rule | held)
    has_weight = _has_weight(row_filter, block)
    complete = _count_missing(row_filter, block, included, has_weight, stats)
    usable = complete & has_weight
    used = included & usable
    own_singletons = singletons[(singletons >= rows_before) & (singletons < rows_before + block.count)] - rows_before
    used[own_singletons] = False
    stats.used, stats.singletons = int(used.sum()), len(own_singletons)
    stats.incomplete = int((included & ~complete).sum())
    stats.weightless = int((included & complete & ~usable).sum())
    lost = {"excluded": by_id | by_rule, "holdout": held, "missing": ~complete & ~used, "set_aside": ~used}
    stats.lost_by_arm = count_lost(row_filter.formula, block, row_filter.factors, lost)
    for problem, faulty in _faults(row_filter, block):
        usable = usable & ~faulty
        if count := int((used & faulty).sum()):
            stats.faults[problem] = Fault(count, block.name_flagged(rows_before, used & faulty, SHOWN))
    if (to_put_back := by_id & ~by_rule & ~held & usable).any():
        stats.put_back = [block.take(np.flatnonzero(to_put_back))]
    stats.runs = {name: Run.of(block.numbers[name]) for name in row_filter.numeric}
    stats.spellings = {(name, text) for name in row_filter.coded for text in block.levels[name].spellings}
    if used.any() and not stats.faults:
        _describe(row_filter, block, used, stats)
    keys = {column: KeyCounts.of(cells, used) for column, cells in block.keys.items()}
    names = {name: block.levels[name].names for name in row_filter.coded}
    stats.key_values = {(key.name, value) for key, counts in keys.items() for value in counts.values[:2].to_pylist()}
    return FilteredBlock(pack_mask(used), names, keys, stats)


def gather_statistics(row_filter: RowFilter, parsed: Parsed) -> BlockStatistics:
    """Filter every block of a table, and return the sum of their statistics. Nothing is checked."""
    stats = BlockStatistics()
    for block in parsed.map(partial(filter_rows, row_filter, np.empty(0, np.int64))):
        stats.add(block.stats)
    return stats


def held_out_rows(row_filter: RowFilter, block: Block, rows_before: int) -> tuple[Mask, Mask]:
    """Return two masks of a block's rows: those in the holdout, and those whose values a model can take.

    If the spec has no holdout rule, as with a separate holdout file, every row that is not excluded is held out.
    """
    stats = BlockStatistics()
    by_id, by_rule, held = _apply_rules(row_filter, block, rows_before, stats)
    if ("holdout",) not in row_rules(row_filter.spec):
        held[:] = True
    has_weight = _has_weight(row_filter, block)
    usable = _count_missing(row_filter, block, held, has_weight, stats) & has_weight
    for _, faulty in _faults(row_filter, block):
        usable &= ~faulty
    return held & ~by_id & ~by_rule, usable


def excluded_rows(row_filter: RowFilter, block: Block, rows_before: int) -> Mask:
    """Return a mask of the rows that `data.exclude` leaves out."""
    by_id, by_rule, _ = _apply_rules(row_filter, block, rows_before, BlockStatistics())
    return by_id | by_rule


def _has_weight(row_filter: RowFilter, block: Block) -> Mask:
    weights = row_filter.spec.weight_column
    return np.ones(block.count, bool) if weights is None else block.numbers[weights] != 0


def _apply_rules(
    row_filter: RowFilter, block: Block, rows_before: int, stats: BlockStatistics
) -> tuple[Mask, Mask, Mask]:
    """Return masks of the rows excluded by id, excluded by a rule, and held out, and count them in `stats`."""
    by_id, by_rule, held = np.zeros((3, block.count), bool)
    for number, (key, rule) in enumerate(row_rules(row_filter.spec).items()):
        hit, found = apply_rule(rule, block, rows_before, row_filter.plan)
        stats.excluded[number] = int((hit & ~by_id & ~by_rule).sum())
        stats.found |= {(number, item) for item in found}
        (held if key == ("holdout",) else by_rule if rule.ids is None else by_id)[hit] = True
    return by_id, by_rule, held


def _count_missing(
    row_filter: RowFilter, block: Block, included: Mask, has_weight: Mask, stats: BlockStatistics
) -> Mask:
    """Count missing values in `stats`, and return a mask of the rows that lack nothing but what can be imputed."""
    missing = {name: np.isnan(block.numbers[name]) for name in row_filter.numeric}
    missing |= {name: block.levels[name].codes < 0 for name in row_filter.coded}
    as_na = {name: block.levels[name].codes == MISSING_AS_NA for name in row_filter.coded}
    for key, cells in block.keys.items():
        missing[key.name] = missing.get(key.name, False) | (cells.codes < 0)
        as_na[key.name] = cells.codes == MISSING_AS_NA
    if (column := row_filter.plan.id) is not None:
        missing[column.name] = missing.get(column.name, False) | is_missing(block.ids, column)
        as_na[column.name] = missing[column.name] & is_among(block.ids, ["NA"])
    stats.missing = Counter({name: int(np.count_nonzero(mask & included)) for name, mask in missing.items()})
    stats.patterns = find_patterns(missing, included & np.logical_or.reduce(list(missing.values())))
    imputable = row_filter.imputable
    complete: Mask = ~np.logical_or.reduce([mask for name, mask in missing.items() if name not in imputable])

    lost = np.flatnonzero(included & has_weight & ~complete)
    missing_counts = sum(mask[lost] for mask in missing.values())
    lack_one, only_na = lost[missing_counts == 1], lost[missing_counts == sum(mask[lost] for mask in as_na.values())]
    stats.only_missing = Counter({name: int(mask[lack_one].sum()) for name, mask in missing.items()})
    stats.as_na = Counter({name: int(mask[only_na].sum()) for name, mask in as_na.items()})
    return complete


def _faults(row_filter: RowFilter, block: Block) -> Iterator[tuple[tuple[str, str], Mask]]:
    """Yield ((problem, advice), mask of rows) for each kind of value that no model can take."""
    for name in row_filter.numeric:
        way_out = f"List the value under `columns.{name}.missing`"
        problem = f"Column {quote(name)} is infinite, or too large to compute with,"
        if name in row_filter.spec.derive:
            problem = f"The derived column {quote(name)} is undefined (a division by zero, say, or the log of zero)"
            way_out = "Give such rows a value with `if`, or list a code for no value under its source's `missing`"
        yield (problem, way_out), np.abs(block.numbers[name]) > LARGEST
    for name, transform in row_filter.bases:
        if transform in ("log", "sqrt"):
            values, log = block.numbers[name], transform == "log"
            problem = f"{transform}({name}) is undefined: column {quote(name)} is {'zero or ' * log}negative"
            way_out = f"Use the column without {transform}, or list a code for no value under `columns.{name}.missing`"
            yield (problem, way_out), outside_domain(values, transform)
    if (weights := row_filter.spec.weight_column) is not None:
        way_out = f"Name another column under `weights`, or list the value under `columns.{weights}.missing`"
        yield (f"The weight {quote(weights)} is negative", way_out), block.numbers[weights] < 0
    yield from _count_faults(row_filter, block)


def _count_faults(row_filter: RowFilter, block: Block) -> Iterator[tuple[tuple[str, str], Mask]]:
    """Yield the faults of a Poisson model: negative or fractional counts, and exposures that are not positive."""
    if named_family(row_filter.spec) != "poisson":
        return
    name = row_filter.formula.response.column
    counts, problem = block.numbers[name], f"The response {quote(name)} must be a count, but it is"
    way_out = f"List a code for no value under `columns.{name}.missing`, or use `family: gaussian`"
    yield (f"{problem} negative", way_out), counts < 0
    way_out = "For a rate, model the count itself and name its `exposure`; for an amount, name its `family`"
    if not row_filter.spec.family:  # a family that is named also models the mean of an amount
        yield (f"{problem} fractional", way_out), counts > np.floor(counts)
    if (exposure := row_filter.spec.exposure) is not None:
        way_out = f"Leave such rows out with a rule, or list the value under `columns.{exposure}.missing`"
        yield (f"The exposure {quote(exposure)} is zero or negative", way_out), block.numbers[exposure] <= 0


def _describe(row_filter: RowFilter, block: Block, used: Mask, stats: BlockStatistics) -> None:
    """Add the used rows' numeric profiles, centres and counts of levels to `stats`."""
    rows = slice(None) if used.all() else used  # a slice copies nothing

    def observed(name: str) -> Floats:
        values = block.numbers[name][rows]
        return values[~np.isnan(values)] if row_filter.keeps_missing else values

    stats.profiles = {name: Profile.of(values) for name in row_filter.numeric if len(values := observed(name))}
    for name in row_filter.plan.watched:
        if (finite := np.abs(values := observed(name)) <= LARGEST).any():
            stats.profiles[name] = Profile.of(values[finite])
    for name, transform in row_filter.bases:
        if options(row_filter.spec, name).center and transform != "spline" and name in stats.profiles:
            stats.centres[name, transform] = Moments.of(transformed(observed(name), transform))
    for name in row_filter.coded:
        column = block.levels[name]
        codes = column.codes[rows]
        counts = np.bincount(codes[codes >= 0], minlength=len(column.names)).tolist()
        stats.levels[name] = Counter({level: n for level, n in zip(column.names, counts, strict=True) if n})
