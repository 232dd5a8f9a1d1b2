"""Measures of how well probabilities and counts are predicted, accumulated block by block in bounded memory."""

from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.families import FAMILIES
from reportgen.numerics.distribution import Distribution
from reportgen.prediction.measures import Compared
from reportgen.results.classification import CalibrationBin, CutOff, Probabilities

_BINOMIAL, _POISSON = FAMILIES["binomial"], FAMILIES["poisson"]
_BINS, _FEWEST_IN_BIN = 10, 20
_ROC_POINTS, _FEWEST_BETWEEN_POINTS = 50, 5
_CUT_OFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_CUT_OFFS = 9
_EDGE = 1e-15


class MeanDeviance:
    """An accumulator of the mean Poisson deviance of predicted counts."""

    def __init__(self) -> None:
        self.total, self.count = 0.0, 0

    def add(self, rows: Compared) -> None:
        self.total += float(_POISSON.deviances(rows.actual, np.log(rows.prediction)).sum())
        self.count += len(rows.actual)

    def result(self) -> dict[str, Any]:
        return {"deviance": self.total / self.count}


class ProbabilityMeasures:
    """An accumulator of the Brier score, AUC, calibration, ROC curve and cut-offs of predicted probabilities."""

    def __init__(self, rows: int, *, with_slope: bool = True) -> None:
        self.with_slope = with_slope  # a prediction of exactly 0 or 1 has no log-odds to regress on
        self.events, self.others = Distribution(rows), Distribution(rows)
        self.squares = 0.0

    def add(self, rows: Compared) -> None:
        # Equal predictions must tie on any machine.
        log_odds = _BINOMIAL.link(np.clip(rows.prediction, _EDGE, 1 - _EDGE)).round(9)
        self.events.add(log_odds[rows.actual == 1])
        self.others.add(log_odds[rows.actual == 0])
        self.squares += float(rows.errors @ rows.errors)

    def result(self) -> dict[str, Any]:
        log_odds = np.union1d(self.events.table[0], self.others.table[0])
        events, others = (_counts_at(log_odds, each) for each in (self.events, self.others))
        risks = _BINOMIAL.mean(log_odds)
        return {
            "brier": self.squares / (self.events.count + self.others.count),
            "auc": _auc(events, others),
            "calibration_slope": _calibration_slope(log_odds, events, others) if self.with_slope else np.nan,
            "probabilities": Probabilities(
                events=self.events.count,
                others=self.others.count,
                calibration=_calibration(risks, events, others),
                roc=_roc(events, others),
                cut_offs=_cut_offs(risks, events, others),
            ),
        }


def _counts_at(values: Floats, distribution: Distribution) -> Floats:
    """Return how many of the distribution's rows have each of the sorted `values`."""
    own, cumulative = distribution.table
    return np.bincount(np.searchsorted(values, own), np.diff(cumulative, prepend=0), len(values)).astype(np.float64)


def _auc(events: Floats, others: Floats) -> float:
    """Return the Mann-Whitney AUC, from the counts of events and non-events at each ascending risk. Ties count half."""
    return float(events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum() or np.nan))


def _calibration_slope(log_odds: Floats, events: Floats, others: Floats) -> float:
    """Return Cox's calibration slope: the logistic slope of the outcome on the predicted log-odds, NaN if separated."""
    if not 0 < _auc(events, others) < 1 or np.ptp(log_odds) < 1e-6:
        return np.nan
    x, rows = np.column_stack([np.ones(len(log_odds)), log_odds]), events + others
    coefficients = np.array([float(_BINOMIAL.link(events.sum() / rows.sum())), 0.0])
    for _ in range(100):
        eta = x @ coefficients
        information = (x.T * (rows * _BINOMIAL.variance(eta))) @ x
        step = np.linalg.lstsq(information, (events - rows * _BINOMIAL.mean(eta)) @ x, rcond=None)[0]
        longest = float(np.abs(x @ step).max())
        coefficients += step / max(1, longest / 5)
        if longest < 1e-10:
            return float(coefficients[1])
    return np.nan


def bin_starts(rows: Floats, most: int, fewest: int) -> np.ndarray:
    """Group ordered values into at most `most` bins of about equal size, and return the index at which each starts.

    `rows` counts the rows at each value. A bin has at least `fewest` rows, so that it reveals no single row.
    """
    total, before = rows.sum(), np.cumsum(rows) - rows
    count, starts = max(1, min(most, int(total // fewest))), [0]
    for start in np.unique(np.searchsorted(before, np.arange(1, count) * total / count)).tolist():
        if start < len(rows) and min(before[start] - before[starts[-1]], total - before[start]) >= fewest:
            starts.append(start)
    return np.array(starts)


def _calibration(risks: Floats, events: Floats, others: Floats) -> tuple[CalibrationBin, ...]:
    """Return the calibration table: the rows, mean predicted risk and observed event rate in each bin of risk."""
    rows = events + others
    starts = bin_starts(rows, _BINS, _FEWEST_IN_BIN)
    counts, expected, observed = (np.add.reduceat(each, starts) for each in (rows, rows * risks, events))
    return tuple(map(CalibrationBin, counts.astype(int).tolist(), expected / counts, observed / counts))


def _roc(events: Floats, others: Floats) -> tuple[tuple[float, float], ...]:
    """Return the ROC curve as (false positive rate, true positive rate) points, with several rows between points."""
    starts = bin_starts(events + others, _ROC_POINTS, _FEWEST_BETWEEN_POINTS)
    false, true = (np.cumsum(np.add.reduceat(each, starts)[::-1]) / (each.sum() or np.nan) for each in (others, events))
    return ((0.0, 0.0), *zip(false.tolist(), true.tolist(), strict=True))


def _cut_offs(risks: Floats, events: Floats, others: Floats) -> tuple[CutOff, ...]:
    """Return the events caught and the false alarms at round thresholds of risk.

    Each threshold flags several rows fewer than the one before. Of too many, those nearest the event rate are kept.
    """
    found: list[CutOff] = []
    total = int(events.sum() + others.sum())
    for risk in _CUT_OFFS:
        cut = CutOff(risk, int(events[risks >= risk].sum()), int(others[risks >= risk].sum()))
        flagged, before = cut.caught + cut.false_alarms, found[-1].caught + found[-1].false_alarms if found else total
        if min(flagged, before - flagged) >= _FEWEST_BETWEEN_POINTS and flagged <= 0.95 * total:
            found.append(cut)
    overall = _BINOMIAL.link(np.clip(events.sum() / total, _EDGE, 1 - _EDGE))
    nearest = sorted(found, key=lambda cut: round(float(abs(_BINOMIAL.link(np.array(cut.risk)) - overall)), 9))
    return tuple(cut for cut in found if cut in nearest[:_MOST_CUT_OFFS])
