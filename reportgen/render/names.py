"""Labels in place of column names, for tables and figures alike."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from reportgen.render.numbers import Numeral, exact, fixed, may_be_years

# Control characters are not allowed in XML, and a terminal would obey them.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_RUN = re.compile(f"{_RIGHT_TO_LEFT}(?:[ _…]{{0,3}}{_RIGHT_TO_LEFT})*")
# The noun that a phrase is about comes before any preposition, bracket or comma.
_AFTER_THE_NOUN = re.compile(r" (?:of|per|in|for|at|on|by|to|from|with|before|after) |[(,]")
_PLURAL = re.compile(r"[a-z]{2}(?<!ic)(?<![siu])s$")
_POWERS = {1: "", 2: "²", 3: "³"}


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def isolated(text: str) -> str:
    """A left-to-right mark after Arabic or Hebrew keeps the numbers and signs that follow from being reordered."""
    return _RIGHT_TO_LEFT_RUN.sub("\\g<0>\u200e", text)


class Names:
    def __init__(
        self, results: Mapping[str, Any], words: Mapping[str, Any], options: Mapping[str, Any] | None = None
    ) -> None:
        """`options` are the spec's, by column. They label the columns that are in no model."""
        self._columns, self._layout, self._words = results["columns"], results.get("layout"), words
        absorbed = results["absorption"]["columns"] if results.get("absorption") else []
        self._others = {name: each["label"] for name, each in (options or {}).items() if each["label"]}
        self._others |= {column["name"]: column["label"] for column in absorbed}

    def column(self, name: str) -> str:
        return str(self._columns[name]["label"] if name in self._columns else self._others.get(name, name))

    def columns(self, names: Iterable[str]) -> list[str]:
        return list(map(self.column, names))

    def is_plural(self, phrase: str) -> bool:
        """By its spelling: "Traffic deaths" is, and "Body mass" and "Number of visits" are not."""
        return bool(_PLURAL.search(_AFTER_THE_NOUN.split(phrase)[0].strip()))

    def unit(self, name: str) -> str | None:
        column = self._columns[name]
        return "years" if column.get("years_since") else column["unit"] or None

    def date(self, name: str, years: float) -> str:
        """A value of a column of dates."""
        first = date.fromisoformat(self._columns[name]["years_since"])
        return (
            first + timedelta(days=max((date.min - first).days, min(365.25 * years + 1e-6, (date.max - first).days)))
        ).isoformat()

    def value(self, name: str, number: float | None) -> str:
        """A value of a numeric column, without its unit."""
        column = self._columns[name]
        if column.get("years_since") and number is not None:
            return self.date(name, number)
        if column.get("zero_one"):
            return str(self._words["cells"]["with" if number else "without"])
        text = exact(number, 4)
        return self.in_its_style(name, fixed(int(text)) if text.isdigit() else text)

    def in_its_style(self, name: str, number: Numeral) -> Numeral:
        """Without a comma, where the column may hold years."""
        column = self._columns[name]
        return (
            number.reworded(number.replace(",", "")) if may_be_years(column["minimum"], column["maximum"]) else number
        )

    def knots(self, name: str) -> list[str]:
        return [self.value(name, knot) for knot in self._columns[name]["knots"]]

    def with_unit(self, name: str) -> str:
        if first := self._columns[name].get("years_since"):
            return f"{self.column(name)} (years since {first})"
        return f"{self.column(name)} ({unit})" if (unit := self.unit(name)) else self.column(name)

    def term(self, name: str) -> str:
        """A term's or a coefficient's name."""
        assert self._layout
        pieces = self._layout["terms"].get(name) or self._layout["coefficients"].get(name)
        return " × ".join(map(self.piece, pieces)) if pieces else name

    def terms(self, names: Iterable[str]) -> list[str]:
        return list(map(self.term, names))

    def focus_first(self, names: Iterable[str]) -> list[str]:
        """Terms, coefficients or columns: the focus's own, then those that share a column with it, then the rest."""
        layout = self._layout
        if not layout or not layout["focus"]:
            return list(names)

        def parts(name: str) -> set[tuple[str, str | None, int]]:
            pieces = layout["terms"].get(name) or layout["coefficients"].get(name)
            return {(each["column"], each["transform"], each["power"]) for each in pieces or ()} or {(name, None, 1)}

        focus = parts(layout["focus"])
        columns = {column for column, _, _ in focus}
        return sorted(names, key=lambda name: (parts(name) != focus, columns.isdisjoint(p[0] for p in parts(name))))

    def piece(self, piece: Mapping[str, Any]) -> str:
        label = self.column(piece["column"])
        if piece["transform"] == "spline":
            return self._curve(piece["column"], piece["level"])
        label = f"{piece['transform']}({label})" if piece["transform"] else label
        label += self.power(piece["power"])
        return label if piece["level"] is None else f"{label}: {piece['level']}"

    def _curve(self, name: str, member: str | None) -> str:
        """A spline, or its coefficient for a knot, such as "knot 2"."""
        curve = str(self._words["cells"]["curve"]).replace("{}", self.column(name))
        return curve if member is None else f"{curve}: {self.knots(name)[int(member.split()[-1]) - 1]}"

    def power(self, exponent: int) -> str:
        return _POWERS.get(exponent, f"^{exponent}")

    def compared(self, comparison: Mapping[str, Any]) -> str:
        """The short name of one of the answer's comparisons."""
        if comparison["kind"] == "coefficient":
            return self.term(comparison["name"])
        label = self.column(comparison["name"])
        if comparison["kind"] == "range":
            start, end = (self.value(comparison["name"], comparison[key]) for key in ("start", "end"))
            return str(self._words["cells"]["range"]).format(label, start, end)
        return f"{label}: {comparison['end']}" if comparison["kind"] == "level" else label

    def comparisons(self, comparisons: Iterable[Mapping[str, Any]]) -> list[str]:
        return list(map(self.compared, comparisons))

    def check(self, check: Mapping[str, Any]) -> str:
        name, subject = check["name"], check["subject"] or ""
        if name == "neighbour" and subject in self._words["checks"]:  # a rule for the penalty
            name = subject
        return str(self._words["checks"][name]).replace("{}", self.term(subject))
