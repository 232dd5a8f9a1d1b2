"""A pass over the rows for the final model's leverage, residuals and Cook's distances."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.linear.design import Design
from reportgen.linear.factor import Solution
from reportgen.linear.influence import LONE, Influence, influence
from reportgen.results.data import ColumnSummary
from reportgen.results.diagnostics import Diagnostics, FlaggedRow, Measure, Oddity
from reportgen.stages.fit import Fit
from reportgen.stages.study import Study, fetch, slices, take

# Up to this many rows all are listed. Past it, the most extreme by each measure are.
ALL_LISTED = 100_000
EXTREMES = 1000
_ROWS_SHOWN = 12
_FAR = 2.0  # standard deviations from a predictor's mean
_RARE = 0.05  # a level's share of the rows


@dataclass(frozen=True)
class Cuts:
    leverage: float
    std_residual: float
    cooks_distance: float

    def flags(self, rows: Influence) -> dict[Measure, Mask]:
        return {
            "influential": rows.cooks_distance > self.cooks_distance,
            "outliers": np.abs(rows.std_residual) > self.std_residual,
            # In a balanced design a leverage can equal the cut, and rounding must not decide.
            "high_leverage": rows.leverage > self.leverage * (1 + 1e-12),
            "lone": rows.leverage > LONE,
        }


@dataclass(frozen=True)
class Survey:
    """A bounded summary of some rows. Those of blocks join into that of the file."""

    places: Ints  # of the listed rows
    ids: list[str]
    measures: Influence
    counts: Counter[str]  # of all the rows, by flag
    influential: Ints  # all their places, however many, so that the refit follows the rule
    reach: float  # the largest leverage, per unit of weight
    products: Floats  # [X e]'We, over all the rows

    def joined(self, other: "Survey", limit: int | None) -> "Survey":
        measures, ids = Influence.join([self.measures, other.measures]), self.ids + other.ids
        listed = _extremes(measures, limit)
        return Survey(
            np.concatenate([self.places, other.places])[listed],
            [ids[row] for row in listed],
            measures.take(listed),
            self.counts + other.counts,
            np.concatenate([self.influential, other.influential]),
            max(self.reach, other.reach),
            self.products + other.products,
        )

    def most_influential(self, count: int) -> Ints:
        rows = _largest(self.measures.cooks_distance, count)
        return self.places[rows[self.measures.cooks_distance[rows] > 0]]


def diagnose(study: Study, final: Fit) -> tuple[Survey, Diagnostics] | tuple[None, None]:
    if (solution := final.least_squares) is None:
        return None, None
    n, given = study.n, study.spec.thresholds
    by_rule: dict[str | float, float] = {"2(p+1)/n": 2 * solution.rank / n, "2p/n": 2 * (solution.rank - 1) / n}
    # With no predictor 2p/n is zero, yet no row is unusual in its predictors.
    leverage = (by_rule[given.leverage] or 2 / n) if isinstance(given.leverage, str) else given.leverage
    cuts = Cuts(leverage, given.std_residual, given.cooks_distance)
    limit = None if n <= ALL_LISTED else max(EXTREMES, solution.rank)
    blocks = study.data.map(partial(_survey, study.design, solution, n, cuts, limit), "Diagnosing")
    survey = next(blocks)
    for block in blocks:
        survey = survey.joined(block, limit)

    flags = cuts.flags(survey.measures)
    ids = {name: tuple(survey.ids[row] for row in np.flatnonzero(mask)) for name, mask in flags.items()}
    return survey, Diagnostics(
        high_leverage=ids["high_leverage"],
        outliers=ids["outliers"],
        influential=ids["influential"],
        lone=ids["lone"],
        counts={name: survey.counts[name] for name in flags},
        complete=limit is None,
        leverage_cut=leverage,
        expected_outliers=float(2 * n * special.ndtr(-cuts.std_residual)),
        largest_cooks_distance=float(np.fmax.reduce(survey.measures.cooks_distance)),
        flagged_count=survey.counts["any"],
        flagged=_flagged_rows(study, final, survey, flags),
    )


def _survey(design: Design, solution: Solution, n: int, cuts: Cuts, limit: int | None, rows: Rows) -> Survey:
    parts, products = [], np.zeros(solution.rank + 1)
    for at in slices(np.arange(rows.count), solution.rank):
        weighted = design.weighted_matrix(take(rows.values, at), solution.columns)
        parts.append(influence(weighted, solution, n))
        residuals = weighted[:, -1] - weighted[:, :-1] @ solution.coefficients
        products += np.append(residuals @ weighted[:, :-1], residuals @ residuals)
    measures = Influence.join(parts)
    flags, listed = cuts.flags(measures), _extremes(measures, limit)
    counts = Counter[str]({name: int(mask.sum()) for name, mask in flags.items()})
    counts["any"] = int(np.any(list(flags.values()), axis=0).sum())
    reach = (measures.leverage / design.root_weights(rows.values) ** 2).max(initial=0)
    influential = rows.start + np.flatnonzero(flags["influential"])
    return Survey(
        rows.start + listed, rows.ids(listed), measures.take(listed), counts, influential, float(reach), products
    )


def _extremes(measures: Influence, limit: int | None) -> Ints:
    if limit is None:
        return np.arange(len(measures.leverage))
    sizes = (measures.leverage, np.abs(measures.std_residual), measures.cooks_distance)
    return np.unique(np.concatenate([_largest(size, limit) for size in sizes]))


def _largest(values: Floats, count: int) -> Ints:
    """The largest first. Values that differ only by rounding tie, and the earlier row wins on any machine."""
    keys = -np.nan_to_num(values, nan=-1.0).astype(np.float32)
    close = np.flatnonzero(keys <= np.partition(keys, count)[count]) if count < len(keys) else np.arange(len(keys))
    return close[np.argsort(keys[close], kind="stable")[:count]]


def _flagged_rows(study: Study, final: Fit, survey: Survey, flags: dict[Measure, Mask]) -> tuple[FlaggedRow, ...]:
    measures = survey.measures
    flagged = np.flatnonzero(np.any(list(flags.values()), axis=0))
    shown = flagged[_largest(measures.cooks_distance[flagged], _ROWS_SHOWN)]
    values = fetch(study, survey.places[np.sort(shown)]).values
    predictors = [study.data.columns[name] for name in study.design.data_columns(final.terms)]
    printed = [study.data.columns[study.design.response.column], *predictors]

    def describe(row: int, at: int) -> FlaggedRow:
        oddities = sorted((_oddity(column, values[column.name][at]) for column in predictors), key=lambda o: -o[0])
        cells = {column.name: values[column.name][at].item() for column in printed}
        data = {
            column.name: column.levels[cells[column.name]] if column.levels else cells[column.name]
            for column in printed
        }
        return FlaggedRow(
            survey.ids[row],
            float(measures.leverage[row]),
            float(measures.std_residual[row]),
            float(measures.cooks_distance[row]),
            tuple(name for name, mask in flags.items() if mask[row]),
            tuple(oddity for size, oddity in oddities[:3] if size > _FAR),
            data if study.spec.report.row_values else None,
        )

    return tuple(map(describe, shown, np.argsort(np.argsort(shown))))


def _oddity(column: ColumnSummary, value: float) -> tuple[float, Oddity]:
    """How many standard deviations out a value is. A level counts as its indicator would."""
    if column.type == "categorical":
        share = column.counts[int(value)] / sum(column.counts)
        return float(np.sqrt(1 / share - 1)) if share < _RARE else 0.0, Oddity(column.name, "rare")
    distance = (value - (column.mean or 0)) / (column.sd or np.inf)
    return abs(distance), Oddity(column.name, "high" if distance > 0 else "low")
