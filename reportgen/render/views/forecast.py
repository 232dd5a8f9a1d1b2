"""The view of a forecast, and of the naive rules that it is compared with."""

from datetime import datetime

from reportgen.render.numbers import digits, exact, like
from reportgen.render.views.base import Record, SectionView, TableRows

_FORMATS = {"year": "%Y", "month": "%b %Y", "day": "%a %Y-%m-%d", "working day": "%a %Y-%m-%d"}


def period_label(time: str | float, period: str) -> str:
    """Return a period's name, such as "2009 Q4", "Dec 2014" or "Thu 2014-12-25", from its time in results.json."""
    if not isinstance(time, str):
        return exact(time).replace(",", "")
    moment = datetime.fromisoformat(time)
    if period == "quarter":
        return f"{moment.year} Q{(moment.month + 2) // 3}"
    if period in _FORMATS:
        return moment.strftime(_FORMATS[period])
    return time if period == "week" or len(time) > 10 or period == "period" else f"{time} 00:00"


class ForecastView(SectionView):
    @property
    def naive(self) -> Record | None:
        """The errors of the naive rules, or None where they were not scored."""
        return (self.r["validation"] or {}).get("naive")

    @property
    def headline(self) -> list[Record]:
        """The forecasts that page one gives, one for each period: the totals of several units, or the one series."""
        return list(self.r["forecast"]["totals"] or self.r["forecast"]["rows"])

    @property
    def ends(self) -> list[Record]:
        """The first and the last forecast in `headline` that could be made, or the only one."""
        known = [row for row in self.headline if row["prediction"] is not None]
        return known[:1] + known[1:][-1:]

    @property
    def extremes(self) -> dict[str, Record]:
        """The "lowest" and the "highest" forecast, by those keys, except where the first or last period has it too."""
        known = [row for row in self.headline if row["prediction"] is not None]
        ranked = sorted(known, key=lambda row: row["prediction"])
        at_ends = {self.printed(row)[0] for row in self.ends}
        found = {"lowest": ranked[0], "highest": ranked[-1]} if ranked else {}
        return {name: row for name, row in found.items() if self.printed(row)[0] not in at_ends}

    @property
    def without_forecast(self) -> list[Record]:
        """The periods that get no forecast, because an earlier value that the model needs is missing."""
        return [row for row in self.r["forecast"]["rows"] if row["prediction"] is None]

    def label(self, row: Record) -> str:
        return period_label(row["time"], self.r["forecast"]["period"])

    def printed(self, row: Record) -> list[str]:
        """Return a row's forecast and the ends of its interval, with the digits that the narrowest interval needs."""
        peers = self.r["forecast"]["rows"] if row["unit"] else self.headline
        widths = [each["pi_high"] - each["pi_low"] for each in peers[:100] if each["pi_low"] is not None]
        width = min(filter(None, widths), default=None)
        numbers = (row[key] for key in ("prediction", "pi_low", "pi_high"))
        return [like(number, width, 2) if width and number is not None else digits(number) for number in numbers]

    def header(self, level: str) -> list[str]:
        """Return the headings of `rows`. A table leaves out the column of units where it is empty."""
        unit = self.names.column(self.spec["cluster"]) if self.spec["cluster"] else ""
        return [self.names.column(self.spec["time"]), unit, "Forecast", f"{level} interval: from", "to"]

    def rows(self, rows: list[Record]) -> TableRows:
        """Return a table row for each of these forecasts: its period, its unit if any, and its three numbers."""
        return [[self.label(row), row["unit"] or "", *self.printed(row)] for row in rows]
