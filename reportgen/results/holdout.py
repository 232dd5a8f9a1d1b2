"""How the final model did on rows that took no part in the analysis."""

from dataclasses import dataclass
from math import nan

from reportgen.results.classification import Probabilities


@dataclass(frozen=True)
class Holdout:
    """In the response's units."""

    n: int
    unscorable: int  # further rows, with a missing value or a level that no fitted row has
    beyond_horizon: int  # rows further ahead than forward validation tested
    coverage: float
    rmse: float
    bias: float  # prediction minus actual
    rmse_share: float  # of the mean response
    bias_share: float
    effective_rows: int  # (Σe²)² / Σe⁴: a third of n for normal errors, and fewer where a few misses dominate
    median_ratio: float = nan  # of prediction to actual. These three are for a log response
    cod: float = nan
    prd: float = nan
    deviance: float = nan  # the mean, for counts
    brier: float = nan  # this and the rest are for a yes or no
    auc: float = nan
    calibration_slope: float = nan
    probabilities: Probabilities | None = None
    withheld: bool = False  # it has under `min_group` rows, so only its counts are given
