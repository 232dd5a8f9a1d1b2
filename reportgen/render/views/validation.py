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

    def error_rows(self, labels: Record, *fields: str) -> TableRows:
        """Return a table row for each model in `labels`, with these fields of the validation, such as "in_units".

        Where the full and the selected model are the same, only the final one gets a row.
        """
        errors = [self.r["validation"][field] for field in fields]
        duplicates = {"full", "selected"} - {self.r["final"]} if self.models_are_one else ()
        return [
            [label, *(digits(each[model]) for each in errors)]
            for model, label in labels.items()
            if errors[0][model] is not None and model not in duplicates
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
