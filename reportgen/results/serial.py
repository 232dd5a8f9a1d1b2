"""Whether neighbouring rows depend on each other."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SerialCorrelation:
    """Of the full model's residuals, in the order of `time` or else of the file."""

    lag_one: float
    p_value: float
    dependent: bool  # it is large and significant, and no artefact of how the file is sorted
    runs: int | None  # of neighbouring rows, where they count as clusters
