"""The view of the model's error on new data."""

from collections.abc import Callable
from typing import Any

from reportgen.render.numbers import digits, exact, fixed, percent
from reportgen.render.tables.likelihood import cut_offs
from reportgen.render.views.base import Record, SectionView, TableRows

# Each unit's length in days, and the shortest span that is told in it.
_TIME_UNITS = (
    ("year", 365.25, 729),
    ("month", 365.25 / 12, 89),
    ("day", 1, 1),
    ("hour", 1 / 24, 1 / 12),
    ("minute", 1 / 1440, 0),
)
_NAMED_UNITS = ("year", "quarter", "month", "week", "day", "hour")  # which a numeric column may be called


class ValidationView(SectionView):
    @property
    def horizon(self) -> tuple[str, str]:
        """How far ahead validation tested, as a printed number and its unit of time, which is empty if unknown."""
        horizon = self.r["validation"]["horizon"]
        if not horizon["dates"]:
            named = (self.spec["columns"].get(horizon["column"], {}).get("unit") or horizon["column"]).lower()
            return exact(horizon["span"]), next((unit for unit in _NAMED_UNITS if named in (unit, f"{unit}s")), "")
        span = horizon["span"]
        unit, days = next((unit, days) for unit, days, least in _TIME_UNITS if span >= least)
        return exact(round(span / days, 1 if unit == "year" else 0)), unit

    @property
    def _duplicate(self) -> str | None:
        """The name of the model ("full" or "selected") that is the same as the final one, and so gets no row."""
        return {"full": "selected", "selected": "full"}[self.r["final"]] if self.models_are_one else None

    def error_rows(self, labels: Record) -> TableRows:
        """Return a table row for each model: its validated RMSE in the response's units, and on any modelled scale."""
        validation = self.r["validation"]
        transformed = self.r["layout"]["response"]["transform"]
        return [
            [label, digits(validation["in_units"][model]), digits(validation["modelled"][model]) if transformed else ""]
            for model, label in labels.items()
            if validation["modelled"][model] is not None and model != self._duplicate
        ]

    def deviance_rows(self, labels: Record) -> TableRows:
        """Return a table row for each model: its validated mean deviance and RMSE."""
        validation = self.r["validation"]
        return [
            [label, digits(validation["deviance"][model]), digits(validation["in_units"][model])]
            for model, label in labels.items()
            if validation["deviance"][model] is not None and model != self._duplicate
        ]

    def cut_off_rows(self) -> TableRows:
        """Return a table row for each risk cut-off: the rows flagged, events caught and missed, and false alarms."""
        formats: dict[str, Callable[[Any], str]] = {
            "risk": lambda risk: percent(risk, int(risk < 0.01)),
            "flagged": fixed,
            "caught": fixed,
            "sensitivity": percent,
            "missed": fixed,
            "false_alarms": fixed,
            "false_alarm_rate": percent,
            "precision": percent,
        }
        return [[show(cut[key]) for key, show in formats.items()] for cut in cut_offs(self.r["validation"])]
