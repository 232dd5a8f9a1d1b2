"""Prediction errors by subgroup (the spec's `by`): RMSE, bias, interval coverage and, in the holdout, a ratio study."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.prediction.measures import Compared, RatioStudy
from reportgen.prediction.rows import Predicted, RowPredictor
from reportgen.results.comparisons import LevelError
from reportgen.stages.context import Context
from reportgen.stages.validate.out_of_fold import FoldPredictors
from reportgen.stages.validate.validation import Validated

ByLevel = dict[str, dict[str, LevelError]]
Sums = dict[str, Floats]  # for each `by` column, an array with a row of sums for each level


def errors_by_level(context: Context, validated: Validated | None) -> ByLevel:
    """Return the cross-validated RMSE, bias and interval coverage in each level of each `by` column."""
    if not (validated and context.spec.by):
        return {}
    folds = validated.predictors
    folds = replace(folds, models=replace(folds.models, multiplier=validated.summary.multiplier))
    return _summarise(context, context.data.map(partial(_out_of_fold, folds, _sizes(context)), "Validating"))


def holdout_by_level(context: Context, predictor: RowPredictor) -> ByLevel:
    """Return the holdout's errors by column and level, with each level's ratio study if the response is a log."""
    if not ((holdout := context.data.holdout) and context.spec.by):
        return {}
    studies = defaultdict[tuple[str, str], RatioStudy](partial(RatioStudy, holdout.count))
    score = partial(_held_out, predictor, _sizes(context), context.data.formula.response.transform == "log")
    blocks = []
    for sums, compared in holdout.map(score, "Scoring the holdout"):
        blocks.append(sums)
        for (name, code), rows in compared.items():
            studies[name, context.data.key_labels[f"by:{name}"].names[code]].add(rows)
    found = _summarise(context, blocks)
    for (name, level), study in studies.items():
        found[name][level] = replace(found[name][level], **study.result())
    return found


def _sizes(context: Context) -> dict[str, int]:
    return {name: context.data.key_counts[f"by:{name}"] for name in context.spec.by}


def tested_rows(folds: FoldPredictors, rows: Rows) -> Rows:
    """Return the rows that are in some cross-validation test fold. Validation forward in time omits the earliest."""
    return rows.take(np.flatnonzero(folds.split_of[folds.grouping.labels(rows)] >= 0))


def _out_of_fold(folds: FoldPredictors, sizes: Mapping[str, int], rows: Rows) -> Sums:
    return _sums(folds.predict(rows)[1], sizes, tested_rows(folds, rows))


def _held_out(
    predictor: RowPredictor, sizes: Mapping[str, int], is_log: bool, rows: Rows
) -> tuple[Sums, dict[tuple[str, int], Compared]]:
    """Return a block of holdout rows' sums of prediction errors by subgroup, and the data for their ratio studies.

    Those are the actual and predicted values by (column, level code), and are empty unless the response is a log.
    """
    predicted, by_level = predictor.predict(rows.values), {}
    compared = predicted.compared
    for name in sizes if is_log else ():
        codes = rows.keys[f"by:{name}"]
        for code in np.unique(codes[codes >= 0]).tolist():
            own = codes == code
            by_level[name, code] = Compared(compared.actual[own], compared.prediction[own], compared.weights[own])
    return _sums(predicted, sizes, rows), by_level


def _sums(predicted: Predicted, sizes: Mapping[str, int], rows: Rows) -> Sums:
    """Return, by level, the sums of rows, weights, weighted errors and squared errors, intervals, and rows covered."""
    compared, (has_interval, inside) = predicted.compared, predicted.covered
    weights, errors = compared.weights, compared.errors
    summed = np.ones(rows.count), weights, weights * errors, weights * errors**2, has_interval, inside
    # A holdout row whose level no used row has is coded -1, and is left out.
    return {
        name: np.column_stack([np.bincount(rows.keys[f"by:{name}"] + 1, each, size + 1)[1:] for each in summed])
        for name, size in sizes.items()
    }


def _summarise(context: Context, blocks: Iterable[Sums]) -> ByLevel:
    """Add up the blocks' sums, and return the errors of each level that has any rows."""
    totals: Sums = {}
    for block in blocks:
        totals = {name: totals.get(name, 0) + sums for name, sums in block.items()}
    return {
        name: {
            level: _level_error(*sums)
            for level, sums in zip(context.data.key_labels[f"by:{name}"].names, table.tolist(), strict=True)
            if sums[0]
        }
        for name, table in totals.items()
    }


def _level_error(n: float, weight: float, errors: float, squares: float, judged: float, inside: float) -> LevelError:
    return LevelError(int(n), (squares / weight) ** 0.5, errors / weight, inside / (judged or np.nan))
