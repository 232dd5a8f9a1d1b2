"""How predicted probabilities fared on rows that the model had not seen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CalibrationBin:
    n: int
    predicted: float  # the mean risk
    observed: float  # the share of events


@dataclass(frozen=True)
class CutOff:
    """The rows whose predicted risk is at least this."""

    risk: float
    caught: int  # events
    false_alarms: int


@dataclass(frozen=True)
class Probabilities:
    events: int
    others: int
    calibration: tuple[CalibrationBin, ...]
    roc: tuple[tuple[float, float], ...]  # the shares of the others and of the events that a cut-off flags
    cut_offs: tuple[CutOff, ...]
