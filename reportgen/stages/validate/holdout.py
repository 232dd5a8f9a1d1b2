"""Scoring of the final model on the holdout: the rows that took no part in selection or fitting."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.prediction.measures import Compared, results_of
from reportgen.prediction.rows import RowPredictor
from reportgen.results.holdout import HoldoutScore
from reportgen.results.predictor import Horizon
from reportgen.stages.context import SUBSAMPLE_ROWS, Context


@dataclass(frozen=True)
class ScoredHoldout:
    """The holdout's measures of error, and the points for its figure."""

    summary: HoldoutScore
    points: tuple[Floats, Floats]  # predicted and observed, of all the rows or of evenly spaced ones


@dataclass(frozen=True)
class _ScoredBlock:
    """One block of holdout rows, with their predictions and the counts that the summary adds up."""

    compared: Compared
    shown: Floats  # the predicted and observed values of the rows that are plotted
    counts: Ints  # of the rows that have an interval, that lie inside it, and that are beyond the tested horizon


def score_holdout(context: Context, predictor: RowPredictor, horizon: Horizon | None) -> ScoredHoldout | None:
    """Return the final model's errors and its intervals' coverage on the holdout, or None where the spec has none."""
    if (holdout := context.data.holdout) is None:
        return None
    score = partial(_score, predictor, horizon, math.ceil(holdout.count / SUBSAMPLE_ROWS))
    measures, shown, counts = predictor.family.holdout_measures(holdout.count), [], np.zeros(3, np.int64)
    for block in holdout.map(score, "Scoring the holdout"):
        for each in measures:
            each.add(block.compared)
        shown.append(block.shown)
        counts += block.counts
    with_interval, inside, beyond_horizon = counts.tolist()
    coverage = inside / (with_interval or np.nan)
    summary = HoldoutScore(holdout.count, holdout.unscorable, beyond_horizon, coverage, **results_of(measures))
    predicted, observed = np.concatenate(shown, axis=1)
    return ScoredHoldout(summary, (predicted, observed))


def _score(predictor: RowPredictor, horizon: Horizon | None, every: int, rows: Rows) -> _ScoredBlock:
    predicted = predictor.predict(rows.values)
    compared, (has_interval, inside) = predicted.compared, predicted.covered
    beyond = rows.times > horizon.until if horizon and rows.times is not None else False
    shown = np.array([compared.prediction, compared.actual])[:, rows.indices % every == 0]
    return _ScoredBlock(compared, shown, np.array([np.sum(each) for each in (has_interval, inside, beyond)]))
