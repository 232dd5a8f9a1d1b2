"""Parses model terms: a column, log(x), sqrt(x), spline(x), x^2, a:b and a*b. Nothing is evaluated."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from reportgen.spec.origin import suggest
from reportgen.terms import Part, Term, Transform

MAX_POWER = 20
MAX_PARTS = 6
JOINER = " – "  # between the cells of a header of several rows

_GRAMMAR = (
    "A term is a column, log(x), sqrt(x), spline(x), x^2, a:b or a*b, and each is its own entry in the list. "
    "For anything else, make a column under `derive`."
)
_TRANSFORMS: dict[str, Transform] = {"log": "log", "sqrt": "sqrt", "spline": "spline"}


class TermError(ValueError):
    """A term or column name that cannot be understood. The caller adds the spec's key to the message."""


class Header:
    """Looks up a table's column names as people type them, ignoring case, spacing and Unicode form."""

    def __init__(self, names: Sequence[str], other_rows: Mapping[int, Sequence[str]] | None = None) -> None:
        """Index the names. `other_rows` holds the rows near the header, by number, where `hint` seeks a name."""
        self.counts = Counter(names)
        self.other_rows = other_rows or {}
        self._by_part: dict[str, list[str]] = defaultdict(list)
        self._similar: dict[str, list[str]] = defaultdict(list)
        for name in self.counts:
            self._similar[_loosely(name)].append(name)
            if len(parts := name.split(JOINER)) > 1:
                for spelling in {*map(_loosely, (*parts, " ".join(parts), " - ".join(parts)))}:
                    self._by_part[spelling].append(name)

    def matches(self, text: str) -> list[str]:
        """Return the columns that a name may mean. A name joined from several header rows matches each part too."""
        if text in self.counts:
            return [text]
        return self._similar.get(loose := _loosely(text)) or self._by_part.get(loose, [])

    def hint(self, text: str) -> str:
        """Return advice on a name that no column has: the row of the file that has it, or the nearest name."""
        for number, cells in self.other_rows.items():
            if _loosely(text) in map(_loosely, cells):
                taken = [row for row in range(1, max(self.other_rows)) if row not in self.other_rows]
                both = sorted([number, *taken])
                return f"Row {number} of the file has it. Set `data.header_row` to {number}, or to {both} to join rows."
        return suggest(text, self.counts, "columns")

    def find(self, text: str) -> str:
        """Return the one column that a name means, or raise a TermError if there is none or more than one."""
        found = self.matches(text)
        if not found:
            raise TermError(f"the data have no column '{text}'. {self.hint(text)}")
        if len(found) > 1:
            raise TermError(f"'{text}' could be {' or '.join(map(repr, found))}. Spell it as the file does.")
        if (count := self.counts[found[0]]) > 1:
            way_out = "Rename them in the file, or with `predictors: all` list the name under `ignore`."
            raise TermError(f"the data have {count} columns called '{found[0]}' (duplicate headers). {way_out}")
        return found[0]


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def parse_terms(text: str, header: Header) -> list[Term]:
    """Parse one entry of a list of terms. Most give one term, and `a*b` gives `a`, `b` and `a:b`, in that order."""
    if header.matches(text):
        return [column_term(header.find(text))]
    if "**" in text or text.count("`") % 2:
        raise TermError(f"cannot read '{text}'. {_GRAMMAR} Backticks come in pairs.")
    factors = [[_part(piece, header) for piece in _split(factor, ":")] for factor in _split(text, "*")]
    bases = [part.base for factor in factors for part in factor]
    if len(set(bases)) < len(bases):
        raise TermError(f"'{text}' multiplies a column by itself. Write that as a power, such as x^2.")
    if len(bases) > MAX_PARTS:
        raise TermError(f"'{text}' multiplies more than {MAX_PARTS} columns. Use fewer.")
    return [
        product([part for factor in chosen for part in factor], header)
        for size in range(1, len(factors) + 1)
        for chosen in combinations(factors, size)
    ]


def column_term(column: str) -> Term:
    """Return the term for a plain column. One called Intercept gets backticks, to differ from the constant."""
    name = "`Intercept`" if column == "Intercept" else column
    return Term((Part(name, column),))


def product(parts: Sequence[Part], header: Header) -> Term:
    """Return the model term that is the product of these factors, such as `a:log(b)`.

    Its name has backticks only where it would be ambiguous.
    """
    if len(parts) == 1 and parts[0].transform is None and parts[0].power == 1:
        return column_term(parts[0].column)
    term = Term(tuple(_named(part, quote=bool(re.search(r"[:*^]", part.column))) for part in parts))
    return Term(tuple(_named(part, quote=True) for part in parts)) if term.name in header.counts else term


def _named(part: Part, quote: bool) -> Part:
    name = f"`{part.column}`" if quote else part.column
    name = f"{part.transform}({name})" if part.transform else name
    return Part(f"{name}^{part.power}" if part.power > 1 else name, part.column, part.transform, part.power)


def _split(text: str, operator: str) -> list[str]:
    """Split the text at each operator that is outside backticks."""
    pieces = [""]
    for index, stretch in enumerate(text.split("`")):
        first, *others = [f"`{stretch}`"] if index % 2 else stretch.split(operator)
        pieces[-1] += first
        pieces += others
    return [piece.strip() for piece in pieces]


def _part(text: str, header: Header) -> Part:
    """Parse one factor of a term, such as `x`, `log(x)` or `log(x)^2`."""
    power, transform = 1, None
    if not header.matches(text) and (raised := re.fullmatch(r"(.+)\^([^`^)]*)", text)):
        text, exponent = raised[1].strip(), raised[2].strip()
        if exponent not in map(str, range(1, MAX_POWER + 1)):
            raise TermError(f"a power is a whole number from 2 to {MAX_POWER}, not '{exponent}'. {_GRAMMAR}")
        power = int(exponent)
    call = None if header.matches(text) else re.fullmatch(r"(\w+) *\((.*)\)", text)
    if call and call[1].lower() in _TRANSFORMS:
        text, transform = call[2].strip(), _TRANSFORMS[call[1].lower()]
    if transform == "spline" and power > 1:
        raise TermError(f"a spline has no powers. For more bends, raise `columns.{text}.knots`.")
    if quoted := re.fullmatch(r"`([^`]*)`", text):
        text = quoted[1]
    elif not header.matches(text) and (not text or re.search(r"[()+~/^,]", text)):
        raise TermError(f"'{text}' is neither a column nor a term. {header.hint(text)} {_GRAMMAR}")
    return Part(text, header.find(text), transform, power)
