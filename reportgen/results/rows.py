"""What has a value for each row. None of it enters results.json, and figures show it only on a coarse grid."""

from dataclasses import dataclass
from typing import Any

from reportgen.arrays import Floats, Ints
from reportgen.results.privacy import ExposedRow


@dataclass(frozen=True)
class Observations:
    ids: list[str]
    measures: dict[str, Floats]


@dataclass(frozen=True)
class ResidualPanel:
    """Standardised Pearson residuals against one predictor, in groups of rows so that no row can be read off."""

    column: str
    positions: Floats
    levels: tuple[str, ...]
    means: Floats
    spreads: Floats


@dataclass(frozen=True)
class BinnedResiduals:
    """Averages over groups of rows with like fitted values, in the response's units."""

    fitted: Floats
    residuals: Floats
    std_errors: Floats


@dataclass(frozen=True)
class Residuals:
    """Of the subsample's rows, but for `extreme`, which has the leverage and residual of the most extreme of all."""

    rank: int  # of the model
    fitted: Floats
    standardised: Floats
    leverage: Floats
    extreme: tuple[Floats, Floats]
    largest_cooks: Floats
    panels: tuple[ResidualPanel, ...]
    quartiles: dict[str, Floats]  # of each numeric predictor
    binned: BinnedResiduals | None = None  # for the likelihood families, whose single residuals fall on a few curves


@dataclass(frozen=True)
class LevelEffects:
    """Of one absorbed column."""

    column: str
    levels: Any  # an Arrow array of text, since there may be millions
    rows: Ints
    effects: Floats  # as differences from the average, on the modelled scale


@dataclass(frozen=True)
class RowData:
    observations: Observations | None
    residuals: Residuals | None
    out_of_fold: tuple[Floats, Floats] | None  # predicted and observed, in the response's units
    holdout: tuple[Floats, Floats] | None  # likewise
    correlations: tuple[tuple[str, ...], Floats]
    in_order: ResidualPanel | None = None
    level_effects: tuple[LevelEffects, ...] = ()
    unnamed: tuple[ExposedRow, ...] = ()  # the rows that the handed-over files may not name
