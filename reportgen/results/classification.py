"""The calibration and discrimination of predicted probabilities, on rows that the model was not fitted to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CalibrationBin:
    """One point of a calibration plot: a group of rows with similar predicted risks."""

    n: int
    predicted: float  # the mean risk
    observed: float  # the share of events


@dataclass(frozen=True)
class CutOff:
    """The counts of the rows whose predicted risk is at least `risk`."""

    risk: float
    caught: int  # true positives
    false_alarms: int  # false positives


@dataclass(frozen=True)
class Probabilities:
    """The calibration plot, ROC curve and cut-offs of out-of-sample predictions of a binary response."""

    events: int
    others: int  # the number of rows without the event
    calibration: tuple[CalibrationBin, ...]
    roc: tuple[tuple[float, float], ...]  # (false positive rate, true positive rate) at each cut-off
    cut_offs: tuple[CutOff, ...]
