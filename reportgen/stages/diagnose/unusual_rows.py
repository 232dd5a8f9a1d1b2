"""A pass over the rows for the final model's leverage, residuals and Cook's distances."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.models.autocorrelation import Stretch, stretch_of
from reportgen.models.fit import Fit, WorkingModel
from reportgen.models.influence import LEVERAGE_ONE, Influence, influence
from reportgen.numerics.ties import largest
from reportgen.results.data import ColumnSummary
from reportgen.results.diagnostics import Diagnostics, FlaggedRow, Measure, UnusualValue
from reportgen.results.privacy import RowId
from reportgen.stages.context import Context

# Up to this many rows all are listed. Past it, the most extreme by each measure are.
ALL_LISTED = 100_000
EXTREMES = 1000
_ROWS_SHOWN = 12
_FAR = 2.0  # standard deviations from a predictor's mean
_RARE = 0.05  # a level's share of the rows


@dataclass(frozen=True)
class Cuts:
    """The thresholds above which a row has high leverage, is an outlier, or is influential."""

    leverage: float
    std_residual: float
    cooks_distance: float
    flagged_beyond: float  # an outlier must pass this too, to count among the flagged rows

    def flags(self, rows: Influence) -> dict[Measure, Mask]:
        return {
            "influential": rows.cooks_distance > self.cooks_distance,
            "outliers": np.abs(rows.std_residual) > self.std_residual,
            "high_leverage": _is_above(rows.leverage, self.leverage),
            "lone": rows.leverage > LEVERAGE_ONE,
        }

    def notable(self, rows: Influence) -> dict[Measure, Mask]:
        """Return, by measure, a mask of the rows unusual enough to list in the report.

        It differs from `flags` in that an outlier's standardised residual must exceed `flagged_beyond`.
        """
        return self.flags(rows) | {"outliers": np.abs(rows.std_residual) > self.flagged_beyond}


@dataclass(frozen=True)
class InfluenceSummary:
    """The influence measures of all the rows, or of the most extreme, with totals. Blocks' summaries are joined."""

    indices: Ints  # of the listed rows
    ids: list[str]
    measures: Influence
    counts: Counter[str]  # of all the rows, by flag
    influential: Ints  # the indices of all such rows, listed or not, so that the refit leaves out every one
    reach: float  # the largest leverage, per unit of weight
    gradient: Floats  # Q'e, which is zero at the solution
    squares: float  # e'e
    stretch: Stretch  # the sums over neighbouring residuals that give the Durbin-Watson statistic

    def joined(self, other: "InfluenceSummary", limit: int | None) -> "InfluenceSummary":
        measures, ids = Influence.join([self.measures, other.measures]), self.ids + other.ids
        listed = _extremes(measures, limit)
        return InfluenceSummary(
            np.concatenate([self.indices, other.indices])[listed],
            [ids[row] for row in listed],
            measures.take(listed),
            self.counts + other.counts,
            np.concatenate([self.influential, other.influential]),
            max(self.reach, other.reach),
            self.gradient + other.gradient,
            self.squares + other.squares,
            add(self.stretch, other.stretch),
        )

    def most_influential(self, count: int) -> Ints:
        """Return the indices of up to `count` rows with the largest Cook's distances."""
        rows = largest(self.measures.cooks_distance, count)
        return self.indices[rows[self.measures.cooks_distance[rows] > 0]]


def diagnose(context: Context, final: Fit) -> tuple[InfluenceSummary, Diagnostics] | tuple[None, None]:
    """Return the final model's influence measures, and their summary for the results, from one pass."""
    if (fit := final.unpenalised) is None:
        return None, None
    n, given = context.n, context.spec.thresholds
    by_rule: dict[str | float, float] = {"2(p+1)/n": 2 * fit.rank / n, "2p/n": 2 * (fit.rank - 1) / n}
    # With no predictor 2p/n is zero, yet no row is unusual in its predictors.
    leverage = (by_rule[given.leverage] or 2 / n) if isinstance(given.leverage, str) else given.leverage
    cuts = Cuts(
        leverage, given.std_residual, given.cooks_distance, max(given.std_residual, fit.working.least_surprise(n))
    )
    limit = None if n <= ALL_LISTED else max(EXTREMES, len(fit.columns))
    blocks = context.data.map(partial(_summarise, fit.working, cuts, limit), "Diagnosing")
    summary = next(blocks)
    for block in blocks:
        summary = summary.joined(block, limit)

    flags = cuts.flags(summary.measures)
    ids = {name: tuple(RowId(summary.ids[row]) for row in np.flatnonzero(mask)) for name, mask in flags.items()}
    return summary, Diagnostics(
        high_leverage=ids["high_leverage"],
        outliers=ids["outliers"],
        influential=ids["influential"],
        lone=ids["lone"],
        counts={name: summary.counts[name] for name in flags},
        complete=limit is None,
        leverage_cut=leverage,
        expected_outliers=fit.working.expected_outliers(cuts.std_residual, context.subsample, n),
        flagged_beyond=cuts.flagged_beyond,
        largest_cooks_distance=float(np.fmax.reduce(summary.measures.cooks_distance)),
        flagged_count=summary.counts["any"],
        flagged=_flagged_rows(context, final, summary, cuts.notable(summary.measures), summary.measures.cooks_distance),
    )


def most_leveraged_rows(
    context: Context, final: Fit, summary: InfluenceSummary | None, found: Diagnostics | None
) -> tuple[FlaggedRow, ...]:
    """Return the rows of highest leverage, which are all that the report may name if the response is binary."""
    if not (summary and found and context.data.columns[context.design.response.column].zero_one):
        return ()
    leverage, cut = summary.measures.leverage, found.leverage_cut
    return _flagged_rows(context, final, summary, {"high_leverage": _is_above(leverage, cut)}, leverage)


def _is_above(leverage: Floats, cut: float) -> Mask:
    # In a balanced design a leverage can equal the cut, and rounding must not decide.
    return leverage > cut * (1 + 1e-12)


def _summarise(model: WorkingModel, cuts: Cuts, limit: int | None, rows: Rows) -> InfluenceSummary:
    parts, pieces, gradient, reach = [], [], np.zeros(model.solution.rank), 0.0
    for working in map(model.rows, rows.in_slices(model.solution.rank)):
        parts.append(influence(working, model))
        pieces.append(working.residuals * working.in_fit)
        gradient += pieces[-1] @ working.q
        reach = max(reach, float((working.leverage / working.root_weights**2).max()))
    measures, residuals = Influence.join(parts), np.concatenate(pieces)
    flags, listed = cuts.flags(measures), _extremes(measures, limit)
    counts = Counter[str]({name: int(mask.sum()) for name, mask in flags.items()})
    counts["any"] = int(np.any(list(cuts.notable(measures).values()), axis=0).sum())
    assert rows.ids
    return InfluenceSummary(
        indices=rows.indices[listed],
        ids=rows.ids(listed),
        measures=measures.take(listed),
        counts=counts,
        influential=rows.indices[flags["influential"]],
        reach=reach,
        gradient=gradient,
        squares=float(residuals @ residuals),
        stretch=stretch_of(residuals, rows),
    )


def _extremes(measures: Influence, limit: int | None) -> Ints:
    """Return the indices of the `limit` largest rows by each of leverage, residual and Cook's distance, or of all."""
    if limit is None:
        return np.arange(len(measures.leverage))
    sizes = (measures.leverage, np.abs(measures.std_residual), measures.cooks_distance)
    return np.unique(np.concatenate([largest(size, limit) for size in sizes]))


def _flagged_rows(
    context: Context, final: Fit, summary: InfluenceSummary, flags: dict[Measure, Mask], order: Floats
) -> tuple[FlaggedRow, ...]:
    """Describe the unusual rows to list in the report: of those in any mask of `flags`, the largest by `order`.

    `order` has a value for each of the summary's rows, such as its Cook's distance.
    """
    measures = summary.measures
    flagged = np.flatnonzero(np.any(list(flags.values()), axis=0))
    shown = flagged[largest(order[flagged], _ROWS_SHOWN)]
    values = context.sample.population.fetch(summary.indices[np.sort(shown)]).values
    predictors = [context.data.columns[name] for name in context.design.data_columns(final.terms)]
    printed = [context.data.columns[context.design.response.column], *predictors]

    def describe(row: int, at: int) -> FlaggedRow:
        oddities = sorted((_oddity(column, values[column.name][at]) for column in predictors), key=lambda o: -o[0])
        cells = {column.name: values[column.name][at].item() for column in printed}
        data = {
            column.name: column.levels[cells[column.name]] if column.levels else cells[column.name]
            for column in printed
        }
        return FlaggedRow(
            RowId(summary.ids[row]),
            float(measures.leverage[row]),
            float(measures.std_residual[row]),
            float(measures.cooks_distance[row]),
            tuple(name for name, mask in flags.items() if mask[row]),
            tuple(oddity for size, oddity in oddities[:3] if size > _FAR),
            data if context.spec.report.row_values else None,
        )

    return tuple(map(describe, shown, np.argsort(np.argsort(shown))))


def _oddity(column: ColumnSummary, value: float) -> tuple[float, UnusualValue]:
    """Return how many standard deviations a value lies from its column's mean, and whether it is high, low or rare.

    A level counts as its indicator would.
    """
    if column.type == "categorical":
        share = column.counts[int(value)] / sum(column.counts)
        return float(np.sqrt(1 / share - 1)) if share < _RARE else 0.0, UnusualValue(column.name, "rare")
    distance = (value - (column.mean or 0)) / (column.sd or np.inf)
    return abs(distance), UnusualValue(column.name, "high" if distance > 0 else "low")
