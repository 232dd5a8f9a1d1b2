"""The labels that readers see in place of the names of columns and terms, in sentences, tables and figures."""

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
_IRREGULAR_PLURALS = {"person": "people", "child": "children", "man": "men", "woman": "women"}
_ONE_OR_TWO_WORDS = re.compile(r"[^\W\d_]{3,}([ -][^\W\d_]+)?")
_NAMES_NO_GROUP = {"yes", "true", "false", "none", "not", "non", "with", "without", "before", "after", "pre", "post"}
_NAMES_NO_THING = {"code", "name", "number", "key", "index", "num", "ref", "uuid"}
_POWERS = {1: "", 2: "²", 3: "³"}


def printable(text: str) -> str:
    """Replace control characters with U+FFFD, the replacement character."""
    return _CONTROL.sub("\ufffd", text)


def isolated(text: str) -> str:
    """Put a left-to-right mark after each run of Arabic or Hebrew, so that numbers after it are not reordered."""
    return _RIGHT_TO_LEFT_RUN.sub("\\g<0>\u200e", text)


def nouns(spec: Mapping[str, Any]) -> dict[str, str]:
    """Return the report's words for one case and for several (`report.rows_are`), as variables for templates."""
    one, many = spec["report"]["rows_are"] or ("row", "rows")
    return {"case": one, "cases": many, "Case": one[:1].upper() + one[1:], "Cases": many[:1].upper() + many[1:]}


class Names:
    """The display labels of columns, terms, values and comparisons. Templates have an instance as `names`."""

    def __init__(
        self, results: Mapping[str, Any], words: Mapping[str, Any], options: Mapping[str, Any] | None = None
    ) -> None:
        """`options` is the spec's `columns` section, which supplies labels for the columns that are in no model."""
        self._columns, self._layout, self._words = results["columns"], results.get("layout"), words
        absorbed = results["absorption"]["columns"] if results.get("absorption") else []
        self._others = {name: each["label"] for name, each in (options or {}).items() if each["label"]}
        firsts = (re.split(r"\W", label)[0] for label in self._others.values())
        self._opening_words = {word for word in firsts if word.islower()}
        self._others |= {column["name"]: column["label"] for column in absorbed}

    def column(self, name: str) -> str:
        """Return a column's label, or its name if it has none."""
        return str(self._columns[name]["label"] if name in self._columns else self._others.get(name, name))

    def columns(self, names: Iterable[str]) -> list[str]:
        return list(map(self.column, names))

    def capitalised(self, text: str) -> str:
        """Capitalise a sentence or a cell that opens with one of the author's labels, such as "hourly pay".

        A column's own name, a level, and a label such as "pH" keep their case.
        """
        first = re.match(r"\s*(?:<b>)?([^\W\d_]+)\b", text)
        if not first or first[1] not in self._opening_words:
            return text
        return text[: first.start(1)] + first[1].capitalize() + text[first.end(1) :]

    def is_plural(self, phrase: str) -> bool:
        """Guess whether a label is plural: "Traffic deaths" is, and "Body mass" and "Number of visits" are not."""
        noun = _AFTER_THE_NOUN.split(phrase)[0].strip()
        return bool(_PLURAL.search(noun)) or noun.lower().rpartition(" ")[2] in _IRREGULAR_PLURALS.values()

    def plural(self, name: str) -> str | None:
        """Return the plural of a column's label, as "states", or None for a label such as "site_id" or "Zip code"."""
        label = self.column(name)
        start, space, noun = label.rpartition(" ")
        is_unsure = noun.lower() in _NAMES_NO_THING or noun.lower().endswith(("id", "um", "is"))  # as "stratum" is
        if is_unsure or not _ONE_OR_TWO_WORDS.fullmatch(label):
            return None
        if self.is_plural(label):
            return label
        regular = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if re.search(r"(s|x|ch|sh)$", noun) else "s")
        return start + space + _IRREGULAR_PLURALS.get(noun.lower(), regular)

    def levels_are_words(self, name: str) -> bool:
        """Return whether a column's levels name their groups alone, as "Female" does and "B", "2" or "yes" do not."""
        levels = self._columns[name]["levels"] if name in self._columns else ()
        return bool(levels) and all(
            _ONE_OR_TWO_WORDS.fullmatch(level) and level.lower() not in _NAMES_NO_GROUP for level in levels
        )

    def presence(self, name: str, level: str) -> str | None:
        """Return the word "with" or "without" for a level of a 0/1, yes/no or true/false column, or else None."""
        column = self._columns[name]
        levels = {each.lower() for each in column["levels"]}
        if not (column["zero_one"] or levels in ({"no", "yes"}, {"false", "true"})):
            return None
        return str(self._words["cells"]["with" if level.lower() in ("1", "yes", "true") else "without"])

    def level(self, name: str, level: str) -> str:
        """Return a level as readers see it: "no" or "yes" in a 0/1 column, and otherwise as it is."""
        is_zero_one = name in self._columns and self._columns[name]["zero_one"] and level in ("0", "1")
        return str(self._words["cells"]["yes" if level == "1" else "no"]) if is_zero_one else level

    def levels(self, name: str, levels: Iterable[str]) -> list[str]:
        return [self.level(name, level) for level in levels]

    def unit(self, name: str) -> str | None:
        """Return a column's unit, or None. A date column is modelled in years."""
        column = self._columns[name]
        return "years" if column.get("years_since") else column["unit"] or None

    def date(self, name: str, years: float) -> str:
        """Convert a date column's modelled value, in years since its first date, to an ISO date."""
        first = date.fromisoformat(self._columns[name]["years_since"])
        return (
            first + timedelta(days=max((date.min - first).days, min(365.25 * years + 1e-6, (date.max - first).days)))
        ).isoformat()

    def value(self, name: str, number: float | None) -> str:
        """Format a value of a numeric, 0/1 or date column for readers, without its unit."""
        column = self._columns[name]
        if column.get("years_since") and number is not None:
            return self.date(name, number)
        if column.get("zero_one"):
            return str(self._words["cells"]["with" if number else "without"])
        return self.number(name, number)

    def number(self, name: str, number: float | None, count: int = 4) -> Numeral:
        """Format a column's value to at most `count` significant digits: 2,000, or 2000 in a column of years."""
        text = exact(number, count)
        return self.in_its_style(name, fixed(int(text)) if text.isdigit() else text)

    def in_its_style(self, name: str, number: Numeral) -> Numeral:
        """Return a printed number without its thousands separator, if its column may hold calendar years."""
        column = self._columns[name]
        return (
            number.reworded(number.replace(",", "")) if may_be_years(column["minimum"], column["maximum"]) else number
        )

    def knots(self, name: str) -> list[str]:
        """Return the knots of a column's spline, formatted as values of that column."""
        return [self.value(name, knot) for knot in self._columns[name]["knots"]]

    def with_unit(self, name: str) -> str:
        """Return a column's label with any unit in brackets, as in "Weight (kg)"."""
        if first := self._columns[name].get("years_since"):
            return f"{self.column(name)} (years since {first})"
        return f"{self.column(name)} ({unit})" if (unit := self.unit(name)) else self.column(name)

    def term(self, name: str) -> str:
        """Return the label of a term or a coefficient, as in "Age × Sex: Male"."""
        assert self._layout
        pieces = self._layout["terms"].get(name) or self._layout["coefficients"].get(name)
        return " × ".join(map(self.piece, pieces)) if pieces else name

    def terms(self, names: Iterable[str]) -> list[str]:
        return list(map(self.term, names))

    def focus_first(self, names: Iterable[str]) -> list[str]:
        """Sort terms, coefficients or columns: the focus, then those that share a column with it, then the rest."""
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
        """Return the label of one factor of a term, with its transform, power and level, as in "log(Income)²"."""
        label = self.column(piece["column"])
        if piece["transform"] == "spline":
            return self._curve(piece["column"], piece["level"])
        label = f"{piece['transform']}({label})" if piece["transform"] else label
        label += self.power(piece["power"])
        return label if piece["level"] is None else f"{label}: {piece['level']}"

    def _curve(self, name: str, member: str | None) -> str:
        """Return the label of a column's spline, or of one of its coefficients if `member` is such as "knot 2"."""
        curve = str(self._words["cells"]["curve"]).replace("{}", self.column(name))
        return curve if member is None else f"{curve}: {self.knots(name)[int(member.split()[-1]) - 1]}"

    def power(self, exponent: int) -> str:
        return _POWERS.get(exponent, f"^{exponent}")

    def compared(self, comparison: Mapping[str, Any]) -> str:
        """Return the short label of the contrast behind a reported effect, as in "Region: North"."""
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
        """Return the label of a sensitivity check, from words.txt."""
        name, subject = check["name"], check["subject"] or ""
        if name in ("neighbour", "safeguard") and subject in self._words["checks"]:  # it has a label of its own
            name = subject
        return str(self._words["checks"][name]).replace("{}", self.term(subject))
