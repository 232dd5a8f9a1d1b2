"""Gather the facts that the rule of disclosure decides by: leverages, dominant values and small groups."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.dataset import Passes
from reportgen.data.rows import Rows, Values, is_missing_value
from reportgen.models.fit import Fit, WorkingModel
from reportgen.results.data import ColumnSummary
from reportgen.results.diagnostics import FlaggedRow
from reportgen.results.privacy import DOMINANT_SHARE, REVEALING_LEVERAGE, ExposedRow, KeyPath, RowFacts
from reportgen.stages.comparisons.level_errors import tested_rows
from reportgen.stages.context import Context
from reportgen.stages.validate.out_of_fold import FoldPredictors
from reportgen.stages.validate.validation import Validated

# Under `absorb`, a row with less leverage than this on the published slopes is fitted by its unit's private effect.
_OWN_LEVERAGE = 0.01


@dataclass(frozen=True)
class _Cells:
    """The cells of a contingency table of some columns. A numeric column has two classes, zero and non-zero."""

    columns: tuple[ColumnSummary, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(column.groups) or 2 for column in self.columns)

    def codes(self, values: Values) -> Ints:
        each = [values[column.name] if column.levels else values[column.name] != 0 for column in self.columns]
        return np.asarray(np.ravel_multi_index([np.asarray(codes, np.int64) for codes in each], self.shape))

    def sizes(self, values: Values) -> Ints:
        return np.bincount(self.codes(values), minlength=math.prod(self.shape))

    def levels(self, code: int) -> dict[str, str | None]:
        indices = zip(self.columns, np.unravel_index(code, self.shape), strict=True)
        return {column.name: column.levels[at] if column.levels else None for column, at in indices}


def gather_row_facts(
    context: Context,
    fits: Mapping[KeyPath, Fit],
    final: Fit,
    validated: Validated | None,
    most_leveraged: tuple[FlaggedRow, ...],
) -> RowFacts:
    """Return the facts about single rows and small groups that disclosure needs. `fits` are keyed by results path."""
    found = {fit: _high_leverages(fit) for fit in dict.fromkeys(fits.values())}
    # A fit on more rows than the used ones numbers them in its own way.
    indices = [index for fit, rows in found.items() if fit.n <= context.n for index in rows]
    missing = _gaps(context)
    columns = context.data.sampling.unweighted if context.data.sampling else context.data.columns
    extremes = {name: _extreme(column, context.n - missing[name]) for name, column in columns.items()}
    dominant = {name: value for name, (value, share) in extremes.items() if share > DOMINANT_SHARE}
    small = _small_cells(context)
    exposed: list[ExposedRow] = []
    if indices or dominant or small:
        visit = partial(_exposed_rows, indices, dominant, small)
        exposed = [row for block in context.data.map(visit, "Finding rows") for row in block]
    return RowFacts(
        leverages={path: max(found[fit].values(), default=0.0) for path, fit in fits.items()},
        shares={name: share for name, (_, share) in extremes.items()},
        small_groups=tuple(cells.levels(code) for cells, mask in small for code in np.flatnonzero(mask).tolist()),
        exposed=tuple(exposed),
        most_leveraged=most_leveraged,
        sigma=math.sqrt(final.unpenalised.working.dispersion) if final.unpenalised else math.nan,
        residual_size=_residual_size(context, final),
        crossed=_crossed(context, validated) if len(context.spec.by) > 1 else {},
    )


def _high_leverages(fit: Fit) -> dict[int, float]:
    """Return the leverages above REVEALING_LEVERAGE, by row index. A penalised fit is taken without its penalty."""
    if fit.unpenalised is None or not fit.unpenalised.working.may_have_leverage_one(fit.sample.groups):
        return {}
    model, sample = fit.unpenalised.working, fit.sample
    blocks = sample.population.map(partial(_leverages_in_block, model, bool(sample.absorbed)), "Diagnosing")
    return {index: leverage for block in blocks for index, leverage in block.items()}


def _leverages_in_block(model: WorkingModel, absorbed: bool, rows: Rows) -> dict[int, float]:
    found: dict[int, float] = {}
    for part in rows.in_slices(model.solution.rank):
        working = model.scoring_rows(part)
        leverage = working.leverage
        if absorbed:  # the first column of Q is the intercept's, which the fixed effects replace
            suspects = np.flatnonzero(leverage - working.q[:, 0] ** 2 > _OWN_LEVERAGE)
            if len(suspects):
                leverage[suspects] = model.rows(part.take(suspects)).leverage
        high = leverage > REVEALING_LEVERAGE
        found |= zip(part.indices[high].tolist(), leverage[high].tolist(), strict=True)
    return found


def _gaps(context: Context) -> Counter[str]:
    """Return the number of imputed values in each column. A column's summaries are those of its observed values."""
    data = context.data
    names = [name for name, column in data.columns.items() if column.missing]
    if data.spec.data.incomplete_rows != "impute" or not names:
        return Counter()
    return sum(data.unimputed(partial(_gaps_in_block, names), "Finding rows"), Counter[str]())


def _gaps_in_block(names: list[str], rows: Rows) -> Counter[str]:
    return Counter({name: int(is_missing_value(rows.values[name]).sum()) for name in names})


def _extreme(column: ColumnSummary, n: int) -> tuple[float, float]:
    """Return a numeric column's value that is furthest from its mean, and that value's share of the sum of squares.

    A column of 0 and 1 has none: its mean is a count, and its rarer value makes a group like any level.
    """
    if column.groups or not column.sd or column.mean is None or column.minimum is None or column.maximum is None:
        return math.nan, 0.0
    value = column.maximum if column.maximum - column.mean > column.mean - column.minimum else column.minimum
    return value, ((value - column.mean) / column.sd) ** 2 / (n - 1)


def _small_cells(context: Context) -> list[tuple[_Cells, Mask]]:
    """Return each cross-classification that has groups of under `min_group` rows, with a mask of those groups.

    The groups are a column's levels, the combinations of levels in a product, and a numeric column's non-zero rows.
    """
    formula, columns, least = context.formula.with_nested_terms(), context.data.columns, context.spec.report.min_group
    ways: list[tuple[str, ...]] = [(name,) for name in formula.predictor_columns]
    ways += [tuple(name for name in term.columns if columns[name].groups) for term in formula.terms]
    every = [_Cells(tuple(columns[name] for name in names)) for names in dict.fromkeys(ways) if names]

    def are_few(cells: _Cells, sizes: Ints) -> Mask:
        few = sizes < least
        few[0] &= bool(cells.columns[0].groups)  # a numeric column's zeros have no coefficient of their own
        return few

    # A group that has enough rows in the subsample has enough in the data.
    suspects = [cells for cells in every if are_few(cells, cells.sizes(context.subsample.values)).any()]
    blocks = list(context.data.map(partial(_cell_sizes, suspects), "Finding rows")) if suspects else []
    totals = [np.sum(sizes, axis=0) for sizes in zip(*blocks, strict=True)]
    masks = [are_few(cells, sizes) & (sizes > 0) for cells, sizes in zip(suspects, totals, strict=True)]
    return [(cells, mask) for cells, mask in zip(suspects, masks, strict=True) if mask.any()]


def _cell_sizes(every: list[_Cells], rows: Rows) -> list[Ints]:
    return [cells.sizes(rows.values) for cells in every]


def _exposed_rows(
    indices: list[int], dominant: dict[str, float], small: list[tuple[_Cells, Mask]], rows: Rows
) -> list[ExposedRow]:
    """Return the rows of a block that the report must not name, since its statistics would reveal their values.

    Such a row has a column's `dominant` (extreme) value, is in one of the `small` groups, or has high leverage, in
    which case its index is in `indices`.
    """

    def ids(mask: Mask) -> list[str]:
        assert rows.ids
        return rows.ids(np.flatnonzero(mask)) if mask.any() else []

    found = []
    for name, value in dominant.items():
        found += [ExposedRow(id_, "dominant", (name,)) for id_ in ids(rows.values[name] == value)]
    for cells, mask in small:
        names = tuple(column.name for column in cells.columns)
        found += [ExposedRow(id_, "small_group", names) for id_ in ids(mask[cells.codes(rows.values)])]
    listed = {row.id for row in found}
    return found + [ExposedRow(id_, "leverage") for id_ in ids(np.isin(rows.indices, indices)) if id_ not in listed]


def _residual_size(context: Context, final: Fit) -> float:
    """Return the standard deviation of a weighted fit's unweighted residuals, or 0 without weights."""
    if not (context.spec.weight_column and final.unpenalised):
        return 0.0
    working = final.unpenalised.working.scoring_rows(context.subsample)
    return float(np.std(working.residuals / working.root_weights))


def _crossed(context: Context, validated: Validated | None) -> dict[str, list[Counter[tuple[str | None, ...]]]]:
    """Return the cross-tabulations of the subgroup (`by`) columns, from which disclosure control finds small cells.

    The key "by" has a table of row counts for each treatment arm, and "holdout_by" has the holdout's.
    """
    data, roles = context.data, [f"by:{name}" for name in context.spec.by]
    labels = [[*data.key_labels[role].names, None] for role in roles]  # an unknown level's code is -1

    def tables(
        passes: Passes, arms: _Cells | None, folds: FoldPredictors | None
    ) -> list[Counter[tuple[str | None, ...]]]:
        by_arm: dict[int, Counter[tuple[str | None, ...]]] = {}
        for cells, sizes in passes(partial(_crossed_in_block, roles, arms, folds), "Finding rows"):
            for (arm, *codes), size in zip(cells.tolist(), sizes.tolist(), strict=True):
                levels = tuple(names[code] for names, code in zip(labels, codes, strict=True))
                by_arm.setdefault(arm, Counter())[levels] += size
        return list(by_arm.values())

    focus = context.formula.focus
    grouped = tuple(data.columns[name] for name in (focus.columns if focus else ()) if data.columns[name].groups)
    folds = validated.predictors if validated and not focus else None
    return {
        "by": tables(data.map, _Cells(grouped) if grouped else None, folds),
        "holdout_by": tables(data.holdout.map, None, None) if data.holdout else [],
    }


def _crossed_in_block(
    roles: list[str], arms: _Cells | None, folds: FoldPredictors | None, rows: Rows
) -> tuple[Ints, Ints]:
    rows = tested_rows(folds, rows) if folds else rows
    arm = arms.codes(rows.values) if arms else np.zeros(rows.count, np.int64)
    cells, sizes = np.unique(np.column_stack([arm, *(rows.keys[role] for role in roles)]), axis=0, return_counts=True)
    return cells, sizes
