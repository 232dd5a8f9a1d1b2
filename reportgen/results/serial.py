"""The test of whether neighbouring rows depend on each other."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SerialCorrelation:
    """The lag-one autocorrelation of the full model's residuals, in the order of `time` or else of the file."""

    lag_one: float
    p_value: float
    dependent: bool  # whether it is large and significant, and no artefact of how the file is sorted
    runs: int | None  # the number of blocks of neighbouring rows, where those count as clusters
