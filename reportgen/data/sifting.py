"""Fixing one block's rows: exclusions, then missing values, then zero weights."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.arrow import is_among
from reportgen.data.blocks import Block
from reportgen.data.cells import MISSING_AS_NA, is_missing
from reportgen.data.exclusions import apply_rule
from reportgen.data.plan import Plan, group_columns, model_columns, options
from reportgen.data.profiles import Moments, Profile, Run
from reportgen.data.tally import Fault, Tally
from reportgen.data.wording import SHOWN, quote
from reportgen.spec.models import Spec
from reportgen.terms import Formula, Transform
from reportgen.transforms import outside_domain, transformed

LARGEST = 1e150  # a sum of squares of larger numbers overflows


@dataclass(frozen=True)
class Sieve:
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
class Sifted:
    used: int
    used_bits: bytes | None  # packed; None where every row is used
    names: dict[str, list[str]]  # the block's own levels
    tally: Tally


def sift(sieve: Sieve, singletons: Ints, rows_before: int, block: Block) -> Sifted:
    tally = Tally()
    by_id, by_rule = _exclude(sieve, block, rows_before, tally)
    included = ~(by_id | by_rule)
    weights = sieve.spec.weights
    has_weight = np.ones(block.count, bool) if weights is None else block.numbers[weights] != 0
    complete = _count_missing(sieve, block, included, has_weight, tally)
    usable = complete & has_weight
    used = included & usable
    alone = singletons[(singletons >= rows_before) & (singletons < rows_before + block.count)] - rows_before
    used[alone] = False
    tally.singletons = len(alone)
    tally.incomplete = int((included & ~complete).sum())
    tally.weightless = int((included & complete & ~usable).sum())
    for problem, faulty in _faults(sieve, block):
        usable = usable & ~faulty
        if count := int((used & faulty).sum()):
            tally.faults[problem] = Fault(count, block.name_flagged(rows_before, used & faulty, SHOWN))
    tally.put_back = [_row(sieve, block, int(place)) for place in np.flatnonzero(by_id & ~by_rule & usable)]
    tally.runs = {name: Run.of(block.numbers[name]) for name in sieve.numeric}
    if used[-1]:
        labels = (block.levels[name].names[block.levels[name].codes[-1]] for name in sieve.factors)
        tally.last_row = (*block.name_rows(rows_before, np.array([block.count - 1])), *labels)
    if used.any() and not tally.faults:
        _describe(sieve, block, slice(None) if used.all() else used, tally)
    names = {name: block.levels[name].names for name in sieve.coded}
    return Sifted(int(used.sum()), None if used.all() else np.packbits(used).tobytes(), names, tally)


def _exclude(sieve: Sieve, block: Block, rows_before: int, tally: Tally) -> tuple[Mask, Mask]:
    by_id, by_rule = np.zeros((2, block.count), bool)
    for number, rule in enumerate(sieve.spec.data.exclude):
        hit, found = apply_rule(rule, block, rows_before, sieve.plan.decimal)
        tally.excluded[number] = int((hit & ~by_id & ~by_rule).sum())
        tally.found |= {(number, item) for item in found}
        (by_rule if rule.ids is None else by_id)[hit] = True
    return by_id, by_rule


def _count_missing(sieve: Sieve, block: Block, included: Mask, has_weight: Mask, tally: Tally) -> Mask:
    """Returns the complete rows."""
    missing = {name: np.isnan(block.numbers[name]) for name in sieve.numeric}
    missing |= {name: block.levels[name].codes < 0 for name in sieve.coded}
    as_na = {name: block.levels[name].codes == MISSING_AS_NA for name in sieve.coded}
    if (column := sieve.plan.id) is not None:
        missing[column.name] = missing.get(column.name, False) | is_missing(block.ids, column)
        as_na[column.name] = missing[column.name] & is_among(block.ids, ["NA"])
    tally.missing = Counter({name: int(np.count_nonzero(mask & included)) for name, mask in missing.items()})
    complete: Mask = ~np.logical_or.reduce(list(missing.values()))

    lost = np.flatnonzero(included & has_weight & ~complete)
    gaps = sum(mask[lost] for mask in missing.values())
    one_gap, only_na = lost[gaps == 1], lost[gaps == sum(mask[lost] for mask in as_na.values())]
    tally.only_missing = Counter({name: int(mask[one_gap].sum()) for name, mask in missing.items()})
    tally.as_na = Counter({name: int(mask[only_na].sum()) for name, mask in as_na.items()})
    return complete


def _faults(sieve: Sieve, block: Block) -> Iterator[tuple[tuple[str, str], Mask]]:
    """Values that no model can take: what is wrong and the way out, with the rows."""
    for name in sieve.numeric:
        way_out = f"Correct the file, or list the value under `columns.{name}.missing`"
        problem = f"Column {quote(name)} is infinite, or too large to compute with,"
        yield (problem, way_out), np.abs(block.numbers[name]) > LARGEST
    for name, transform in sieve.bases:
        if transform is not None:
            values, log = block.numbers[name], transform == "log"
            problem = f"{transform}({name}) is undefined: column {quote(name)} is {'zero or ' * log}negative"
            way_out = f"Use the column without {transform}, or list a code for no value under `columns.{name}.missing`"
            yield (problem, way_out), outside_domain(values, transform)
    if (weights := sieve.spec.weights) is not None:
        way_out = "Correct the file, or name another column under `weights`"
        yield (f"The weight {quote(weights)} is negative", way_out), block.numbers[weights] < 0


def _row(sieve: Sieve, block: Block, place: int) -> tuple[dict[str, float], dict[str, str]]:
    numbers = {name: float(block.numbers[name][place]) for name in sieve.numeric}
    return numbers, {name: block.levels[name].names[block.levels[name].codes[place]] for name in sieve.coded}


def _describe(sieve: Sieve, block: Block, used: Mask | slice, tally: Tally) -> None:
    tally.profiles = {name: Profile.of(block.numbers[name][used]) for name in sieve.numeric}
    for name, transform in sieve.bases:
        if options(sieve.spec, name).center:
            tally.centres[name, transform] = Moments.of(transformed(block.numbers[name][used], transform))
    for name in sieve.coded:
        column = block.levels[name]
        counts = np.bincount(column.codes[used], minlength=len(column.names)).tolist()
        tally.levels[name] = Counter({level: n for level, n in zip(column.names, counts, strict=True) if n})
    tally.spellings = {(name, text) for name in sieve.factors for text in block.levels[name].spellings}
    cluster, fold = sieve.spec.cluster, sieve.spec.resampling.fold_column
    if cluster is not None and fold is not None:
        clusters, folds = block.levels[cluster], block.levels[fold]
        pairs = np.unique(np.column_stack([clusters.codes[used], folds.codes[used]]), axis=0)
        tally.cluster_folds = {(clusters.names[one], folds.names[other]) for one, other in pairs.tolist()}
