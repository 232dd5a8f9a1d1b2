"""The first pass: the rows reduced to factors, and the state that every later stage reads."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows, Values
from reportgen.errors import ModelError
from reportgen.linear.design import Design, row_count
from reportgen.linear.groups import Grouping, Groups
from reportgen.linear.origin import choose_origins
from reportgen.selection.samples import Sample
from reportgen.selection.selector import Selector
from reportgen.spec.binding import MAX_DESIGN_COLUMNS
from reportgen.spec.models import PENALISED, Spec
from reportgen.terms import contained_first

# Plots and assumption tests use all rows up to this many, and past it a seeded sample.
EXCERPT_ROWS = 10_000
# Sums of squares of numbers outside this range would overflow or vanish.
_MAGNITUDES = (1e-60, 1e60)


@dataclass(frozen=True)
class Excerpt:
    """Some rows, in the file's order, with their values."""

    places: Ints  # among the used rows
    values: Values
    groups: Ints
    clusters: Ints | None

    @classmethod
    def join(cls, parts: list["Excerpt"]) -> "Excerpt":
        clusters = [part.clusters for part in parts if part.clusters is not None]
        return cls(
            np.concatenate([part.places for part in parts]),
            {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values},
            np.concatenate([part.groups for part in parts]),
            np.concatenate(clusters) if clusters else None,
        )


@dataclass(frozen=True, eq=False)
class RowSet:
    """The used rows, or for a check those less a few or plus a few."""

    whole: Sample
    omitted: Ints
    added: tuple[Values, Ints | None] | None = None  # their values and clusters


@dataclass(frozen=True)
class Study:
    data: Dataset
    design: Design
    grouping: Grouping
    selector: Selector
    rows: RowSet
    excerpt: Excerpt

    @property
    def spec(self) -> Spec:
        return self.data.spec

    @property
    def n(self) -> int:
        return self.data.rows.used


def take(values: Values, rows: Ints) -> Values:
    """Consecutive rows, which most passes ask for, are not copied."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return {name: column[rows[0] : rows[-1] + 1] for name, column in values.items()}
    return {name: column.take(rows) for name, column in values.items()}


def within(rows: Rows, places: Ints) -> Ints:
    """Of these sorted places among the used rows, those in this block, counted from its start."""
    first, last = np.searchsorted(places, [rows.start, rows.start + rows.count])
    return places[first:last] - rows.start


def _design(data: Dataset) -> Design:
    terms = contained_first(data.formula.terms)
    fixed = set(data.centres)
    if data.spec.strategy in PENALISED:  # a penalty on powers and products depends on their origin
        fixed |= {part.base for term in terms for part in term.parts if len(term.parts) > 1 or part.power > 1}
    origins = choose_origins([part for term in terms for part in term.parts if part.base not in fixed], data.columns)
    return Design(data.formula.response, terms, data.columns, data.centres, data.spec.weights, origins)


def reduce_rows(data: Dataset) -> Study:
    spec, n = data.spec, data.rows.used
    design = _design(data)
    _refuse_too_wide(spec, design)
    folds, seed = data.fold_count or spec.resampling.folds, spec.resampling.seed
    grouping = Grouping.plan(n, len(design.owner) + 1, data.cluster_count or n, folds, bool(data.fold_count), seed)
    places = np.sort(np.random.default_rng(seed).choice(n, min(n, EXCERPT_ROWS), replace=False))

    excerpts: list[Excerpt] = []

    def keep_excerpt(result: tuple[Groups, Excerpt]) -> Groups:
        excerpts.append(result[1])
        return result[0]

    groups = Groups.combine(map(keep_excerpt, data.map(partial(_reduce, design, grouping, places), "Fitting")))
    _refuse_extreme_sizes(design, groups)
    rows = RowSet(Sample.whole(groups, grouping.folds), omitted=places[:0])
    return Study(data, design, grouping, Selector.of(spec, data.formula, design), rows, Excerpt.join(excerpts))


def without_rows(study: Study, places: Ints) -> RowSet:
    """Taking rows out of a factor loses digits, so the groups that held them are reduced afresh."""
    places, rows = np.sort(places), study.rows
    touched = np.unique(fetch(study, places, with_values=False).groups)
    fresh = study.data.map(partial(_reduce_groups, study.design, study.grouping, touched, places), "Refitting")
    groups = Groups.combine([rows.whole.groups.without(touched), Groups.combine(fresh)])
    return RowSet(Sample.whole(groups, study.grouping.folds), places)


def with_rows_put_back(study: Study, values: Values) -> RowSet:
    rows, count = study.rows, row_count(values)
    clusters = None if study.data.put_back_clusters is None else np.array(study.data.put_back_clusters)
    present = np.flatnonzero(rows.whole.counts)
    labels = present[(np.arange(count) if clusters is None else clusters) % len(present)]
    if clusters is not None and not study.grouping.folds_given:
        known = clusters < study.grouping.units
        labels[known] = study.grouping.assign(clusters[known], None)
    extra = Groups.of_rows(study.design.weighted_matrix(values), labels, study.grouping.count)
    whole = Sample.whole(Groups.combine([rows.whole.groups, extra]), study.grouping.folds)
    return RowSet(whole, rows.omitted, (values, clusters))


def fetch(study: Study, places: Ints, *, with_values: bool = True) -> Excerpt:
    """These rows, which must be sorted."""
    return Excerpt.join(list(study.data.map(partial(_pick, study.grouping, places, with_values), "Finding rows")))


def _labels(grouping: Grouping, rows: Rows, at: Ints) -> Ints:
    units = rows.start + at if rows.clusters is None else rows.clusters[at].astype(np.int64)
    return grouping.assign(units, None if rows.folds is None else rows.folds[at])


def group_labels(grouping: Grouping, rows: Rows) -> Ints:
    return _labels(grouping, rows, np.arange(rows.count))


def _pick(grouping: Grouping, places: Ints, with_values: bool, rows: Rows) -> Excerpt:
    at = within(rows, places)
    clusters = None if rows.clusters is None else rows.clusters[at]
    return Excerpt(rows.start + at, take(rows.values, at) if with_values else {}, _labels(grouping, rows, at), clusters)


def _reduce(design: Design, grouping: Grouping, places: Ints, rows: Rows) -> tuple[Groups, Excerpt]:
    labels = group_labels(grouping, rows)
    return _in_slices(design, grouping, rows, np.arange(rows.count), labels), _pick(grouping, places, True, rows)


def _reduce_groups(design: Design, grouping: Grouping, wanted: Ints, omitted: Ints, rows: Rows) -> Groups:
    labels = group_labels(grouping, rows)
    used = np.isin(labels, wanted)
    used[within(rows, omitted)] = False
    return _in_slices(design, grouping, rows, np.flatnonzero(used), labels)


def _in_slices(design: Design, grouping: Grouping, rows: Rows, at: Ints, labels: Ints) -> Groups:
    """Group by group and a slice at a time, since factors can make the design far wider than the block."""
    if grouping.slots < grouping.units:
        at = at[np.argsort(labels[at], kind="stable")]
    return Groups.combine(
        Groups.of_rows(design.weighted_matrix(take(rows.values, part)), labels[part], grouping.count)
        for part in slices(at, len(design.owner), cells=3_000_000)  # each slice gathers from all over the block
    )


def slices(at: Ints, width: int, cells: int = 500_000) -> list[Ints]:
    """Pieces whose design matrix has about this many cells. There is always one, though it may be empty."""
    return np.array_split(at, 1 + len(at) // max(4 * width, cells // width))


def _refuse_too_wide(spec: Spec, design: Design) -> None:
    width = 1 + int(design.widths.sum())
    if width > MAX_DESIGN_COLUMNS:
        widest = int(design.widths.argmax())
        raise spec.origin.error(
            ("predictors",),
            f"these terms make {width:,} design columns, and the limit is {MAX_DESIGN_COLUMNS:,}. The widest is "
            f"'{design.terms[widest].name}', with {design.widths[widest]:,}. Merge rare levels, or list fewer terms.",
        )


def _refuse_extreme_sizes(design: Design, groups: Groups) -> None:
    low, high = _MAGNITUDES
    for name, size in zip((*design.names, design.response.name), np.abs(groups.stack).max(axis=0), strict=True):
        if size != 0 and not low < size < high:
            raise ModelError(
                f"The values of '{name}' are too {'small' if size < 1 else 'large'} to compute with: their size, with "
                f"any weights, must be between {low:g} and {high:g}. Change its units, or use a lower power."
            )
