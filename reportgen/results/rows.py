"""The results that have a value for each row. None enters results.json, and figures show them on a coarse grid."""

from dataclasses import dataclass
from typing import Any

from reportgen.arrays import Floats, Ints
from reportgen.results.forecast import PastSeries
from reportgen.results.privacy import ExposedRow


@dataclass(frozen=True)
class Observations:
    """The rows of private/observations.csv: their ids, and an array for each further column."""

    ids: list[str]
    measures: dict[str, Floats]


@dataclass(frozen=True)
class ResidualPanel:
    """Standardised Pearson residuals against one predictor, summarised in groups so that no row can be read off."""

    column: str
    positions: Floats  # each group's mean of the predictor, or its index among `levels`
    levels: tuple[str, ...]
    means: Floats
    spreads: Floats  # the standard deviation of each group's residuals


@dataclass(frozen=True)
class BinnedResiduals:
    """Mean residuals in groups of rows with similar fitted values, in the response's units."""

    fitted: Floats
    residuals: Floats
    std_errors: Floats


@dataclass(frozen=True)
class Residuals:
    """The data of the residual and influence plots. The arrays cover the subsample's rows, unless noted."""

    rank: int  # of the model
    fitted: Floats
    standardised: Floats
    leverage: Floats
    extreme: tuple[Floats, Floats]  # the leverages and residuals of the most extreme of all the rows
    largest_cooks: Floats  # the largest Cook's distances, in falling order
    panels: tuple[ResidualPanel, ...]
    quartiles: dict[str, Floats]  # of each numeric predictor
    binned: BinnedResiduals | None = None  # for the likelihood families, whose single residuals fall on a few curves


@dataclass(frozen=True)
class LevelEffects:
    """The estimated fixed effect of each level of one absorbed column."""

    column: str
    levels: Any  # an Arrow array of text, since there may be millions
    rows: Ints  # the number of rows at each level
    effects: Floats  # as differences from the average, on the modelled scale


@dataclass(frozen=True)
class RowData:
    """The arrays that results.json leaves out: those for the figures, the private/ folder and the correlation table."""

    observations: Observations | None
    residuals: Residuals | None
    out_of_fold: tuple[Floats, Floats] | None  # predicted and observed, in the response's units
    holdout: tuple[Floats, Floats] | None  # the same pair for the holdout
    correlations: tuple[tuple[str, ...], Floats]  # the columns' names, and their correlation matrix
    in_order: ResidualPanel | None = None  # the residuals in the order of `time`, or else of the file
    past: PastSeries | None = None  # the series that a forecast continues
    level_effects: tuple[LevelEffects, ...] = ()
    unnamed: tuple[ExposedRow, ...] = ()  # the rows that the handed-over files may not name
