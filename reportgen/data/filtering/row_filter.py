"""Fixing one block's rows: exclusions, then missing values, then zero weights."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.arrow import is_among
from reportgen.data.blocks import Block
from reportgen.data.filtering.block_statistics import BlockStatistics, Fault
from reportgen.data.filtering.exclusions import apply_rule
from reportgen.data.filtering.profiles import Moments, Profile, Run
from reportgen.data.inference.plan import Plan, group_columns, model_columns, options
from reportgen.data.parsing.cells import MISSING_AS_NA, is_missing
from reportgen.data.wording import SHOWN, quote
from reportgen.spec.models import Spec
from reportgen.terms import Formula, Transform
from reportgen.transforms import outside_domain, transformed

LARGEST = 1e150  # a sum of squares of larger numbers overflows


@dataclass(frozen=True)
class RowFilter:
    spec: Spec
    formula: Formula
    plan: Plan
    factors: tuple[str, ...]  # the categorical predictors
    declared: frozenset[str]  # those of them that the spec or the file calls categorical

    @property
    def numeric(self) -> list[str]:
        return [name for name in model_columns(self.spec, self.formula) if name not in self.factors]

    @property
    def coded(self) -> list[str]:
        return list(dict.fromkeys((*self.factors, *group_columns(self.spec))))

    @property
    def bases(self) -> list[tuple[str, Transform | None]]:
        parts = (self.formula.response, *(part for term in self.formula.terms for part in term.parts))
        return list(dict.fromkeys(part.base for part in parts))


@dataclass(frozen=True)
class FilteredBlock:
    used: int
    used_bits: bytes | None  # packed; None where every row is used
    names: dict[str, list[str]]  # the block's own levels
    stats: BlockStatistics


def filter_rows(row_filter: RowFilter, singletons: Ints, rows_before: int, block: Block) -> FilteredBlock:
    stats = BlockStatistics()
    by_id, by_rule = _exclude(row_filter, block, rows_before, stats)
    included = ~(by_id | by_rule)
    weights = row_filter.spec.weights
    has_weight = np.ones(block.count, bool) if weights is None else block.numbers[weights] != 0
    complete = _count_missing(row_filter, block, included, has_weight, stats)
    usable = complete & has_weight
    used = included & usable
    alone = singletons[(singletons >= rows_before) & (singletons < rows_before + block.count)] - rows_before
    used[alone] = False
    stats.singletons = len(alone)
    stats.incomplete = int((included & ~complete).sum())
    stats.weightless = int((included & complete & ~usable).sum())
    for problem, faulty in _faults(row_filter, block):
        usable = usable & ~faulty
        if count := int((used & faulty).sum()):
            stats.faults[problem] = Fault(count, block.name_flagged(rows_before, used & faulty, SHOWN))
    stats.put_back = [_row(row_filter, block, int(place)) for place in np.flatnonzero(by_id & ~by_rule & usable)]
    stats.runs = {name: Run.of(block.numbers[name]) for name in row_filter.numeric}
    if used[-1]:
        labels = (block.levels[name].names[block.levels[name].codes[-1]] for name in row_filter.factors)
        stats.last_row = (*block.name_rows(rows_before, np.array([block.count - 1])), *labels)
    if used.any() and not stats.faults:
        _describe(row_filter, block, slice(None) if used.all() else used, stats)
    names = {name: block.levels[name].names for name in row_filter.coded}
    return FilteredBlock(int(used.sum()), None if used.all() else np.packbits(used).tobytes(), names, stats)


def _exclude(row_filter: RowFilter, block: Block, rows_before: int, stats: BlockStatistics) -> tuple[Mask, Mask]:
    by_id, by_rule = np.zeros((2, block.count), bool)
    for number, rule in enumerate(row_filter.spec.data.exclude):
        hit, found = apply_rule(rule, block, rows_before, row_filter.plan.decimal)
        stats.excluded[number] = int((hit & ~by_id & ~by_rule).sum())
        stats.found |= {(number, item) for item in found}
        (by_rule if rule.ids is None else by_id)[hit] = True
    return by_id, by_rule


def _count_missing(
    row_filter: RowFilter, block: Block, included: Mask, has_weight: Mask, stats: BlockStatistics
) -> Mask:
    """Returns the complete rows."""
    missing = {name: np.isnan(block.numbers[name]) for name in row_filter.numeric}
    missing |= {name: block.levels[name].codes < 0 for name in row_filter.coded}
    as_na = {name: block.levels[name].codes == MISSING_AS_NA for name in row_filter.coded}
    if (column := row_filter.plan.id) is not None:
        missing[column.name] = missing.get(column.name, False) | is_missing(block.ids, column)
        as_na[column.name] = missing[column.name] & is_among(block.ids, ["NA"])
    stats.missing = Counter({name: int(np.count_nonzero(mask & included)) for name, mask in missing.items()})
    complete: Mask = ~np.logical_or.reduce(list(missing.values()))

    lost = np.flatnonzero(included & has_weight & ~complete)
    gaps = sum(mask[lost] for mask in missing.values())
    one_gap, only_na = lost[gaps == 1], lost[gaps == sum(mask[lost] for mask in as_na.values())]
    stats.only_missing = Counter({name: int(mask[one_gap].sum()) for name, mask in missing.items()})
    stats.as_na = Counter({name: int(mask[only_na].sum()) for name, mask in as_na.items()})
    return complete


def _faults(row_filter: RowFilter, block: Block) -> Iterator[tuple[tuple[str, str], Mask]]:
    """Values that no model can take: what is wrong and the way out, with the rows."""
    for name in row_filter.numeric:
        way_out = f"Correct the file, or list the value under `columns.{name}.missing`"
        problem = f"Column {quote(name)} is infinite, or too large to compute with,"
        yield (problem, way_out), np.abs(block.numbers[name]) > LARGEST
    for name, transform in row_filter.bases:
        if transform is not None:
            values, log = block.numbers[name], transform == "log"
            problem = f"{transform}({name}) is undefined: column {quote(name)} is {'zero or ' * log}negative"
            way_out = f"Use the column without {transform}, or list a code for no value under `columns.{name}.missing`"
            yield (problem, way_out), outside_domain(values, transform)
    if (weights := row_filter.spec.weights) is not None:
        way_out = "Correct the file, or name another column under `weights`"
        yield (f"The weight {quote(weights)} is negative", way_out), block.numbers[weights] < 0


def _row(row_filter: RowFilter, block: Block, place: int) -> tuple[dict[str, float], dict[str, str]]:
    numbers = {name: float(block.numbers[name][place]) for name in row_filter.numeric}
    return numbers, {name: block.levels[name].names[block.levels[name].codes[place]] for name in row_filter.coded}


def _describe(row_filter: RowFilter, block: Block, used: Mask | slice, stats: BlockStatistics) -> None:
    stats.profiles = {name: Profile.of(block.numbers[name][used]) for name in row_filter.numeric}
    for name, transform in row_filter.bases:
        if options(row_filter.spec, name).center:
            stats.centres[name, transform] = Moments.of(transformed(block.numbers[name][used], transform))
    for name in row_filter.coded:
        column = block.levels[name]
        counts = np.bincount(column.codes[used], minlength=len(column.names)).tolist()
        stats.levels[name] = Counter({level: n for level, n in zip(column.names, counts, strict=True) if n})
    stats.spellings = {(name, text) for name in row_filter.factors for text in block.levels[name].spellings}
    cluster, fold = row_filter.spec.cluster, row_filter.spec.resampling.fold_column
    if cluster is not None and fold is not None:
        clusters, folds = block.levels[cluster], block.levels[fold]
        pairs = np.unique(np.column_stack([clusters.codes[used], folds.codes[used]]), axis=0)
        stats.cluster_folds = {(clusters.names[one], folds.names[other]) for one, other in pairs.tolist()}
