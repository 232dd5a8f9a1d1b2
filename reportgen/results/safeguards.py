"""The record of each safeguard that applied to an analysis: what it would change, and what came of its trial."""

from dataclasses import dataclass
from typing import Literal

from reportgen.results.answer import Effect


@dataclass(frozen=True)
class SafeguardTrial:
    """The outcome of one safeguard. Its estimate is among the checks or, if it was applied, is the answer."""

    # "matters": it would have been applied, but the analyst fixed the terms, or it is only ever a check.
    outcome: Literal["applied", "matters", "not_needed", "not_tried"]
    columns: tuple[str, ...] = ()  # those that it clusters on, bends, lags or flags
    time: str | None = None  # for `trends`: the column that orders the series
    has_season: bool = False
    period: str | None = None  # for `trends`: what one period is called, such as "month"
    period_before: Effect | None = None  # for `trends`: the effect of the focus's lag, where that is clear
    reason: str | None = None  # why it was not tried
