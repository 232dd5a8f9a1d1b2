"""The final model's performance on the holdout, whose rows took no part in the analysis."""

from dataclasses import dataclass
from math import nan

from reportgen.results.classification import Probabilities


@dataclass(frozen=True)
class HoldoutScore:
    """The final model's prediction errors on the holdout rows, in the response's units."""

    n: int
    unscorable: int  # further rows, with a missing value or a level that no fitted row has
    beyond_horizon: int  # rows further ahead than forward validation tested
    coverage: float = nan  # the share of the rows that fall inside their prediction intervals
    rmse: float = nan
    bias: float = nan  # prediction minus actual
    rmse_share: float = nan  # this and the next are `rmse` and `bias` over the mean response
    bias_share: float = nan
    effective_rows: int = 0  # (Σe²)² / Σe⁴: a third of n for normal errors, and fewer where a few misses dominate
    median_ratio: float = nan  # of prediction to actual. These three are for a log response
    cod: float = nan  # the coefficient of dispersion of those ratios, in percent
    prd: float = nan  # the price-related differential: the mean ratio over the ratio of the totals
    deviance: float = nan  # the mean deviance, for counts
    brier: float = nan  # this and the rest are for a yes or no
    auc: float = nan
    calibration_slope: float = nan
    probabilities: Probabilities | None = None
    withheld: bool = False  # it has under `min_group` rows, so only its counts are given
