"""Terms: the columns, logs, roots, splines, powers and products that a model is made of."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

Transform = Literal["log", "sqrt", "spline"]
Base = tuple[str, Transform | None]  # a column, with its log, root or spline


@dataclass(frozen=True)
class Part:
    """One column inside a term: `x`, `log(x)` or `log(x)^2`."""

    name: str = field(compare=False)
    column: str
    transform: Transform | None = None
    power: int = 1

    @property
    def base(self) -> Base:
        """What is centred, and then raised to the power."""
        return self.column, self.transform

    @property
    def is_spline(self) -> bool:
        return self.transform == "spline"


@dataclass(frozen=True)
class Term:
    """A product of parts, which enters and leaves a model whole."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.column for part in self.parts))

    @property
    def is_compound(self) -> bool:
        """Whether it is a power or a product."""
        return len(self.parts) > 1 or self.parts[0].power > 1

    def contains(self, other: "Term") -> bool:
        """Whether this term needs the other in the model: `a:b` contains `a`, and `x^3` contains `x^2`."""
        mine = {part.base: part.power for part in self.parts}
        theirs = {part.base: part.power for part in other.parts}
        return mine != theirs and all(power <= mine.get(base, 0) for base, power in theirs.items())


def contained_first(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """In the listed order, but with each term after those that it contains."""
    ordered: dict[Term, None] = {}
    for term in terms:
        if term.is_compound:
            contained = [other for other in terms if term.contains(other)]
            ordered |= dict.fromkeys(sorted(contained, key=lambda other: sum(part.power for part in other.parts)))
        ordered[term] = None
    return tuple(ordered)


@dataclass(frozen=True)
class Formula:
    """A spec's terms, in the table's own column names. `keep` and `focus` are among `terms`."""

    response: Part
    terms: tuple[Term, ...]
    keep: tuple[Term, ...] = ()
    focus: Term | None = None
    nested: tuple[tuple[str, tuple[Term, ...]], ...] = ()  # each nested model's name, and all its terms

    def with_nested_terms(self) -> "Formula":
        """All that is read from the table, so that every model has the same rows."""
        further = self.nested[-1][1] if self.nested else ()
        return replace(self, terms=tuple(dict.fromkeys([*self.terms, *further])))

    @property
    def focus_column(self) -> str | None:
        """Where the focus is one column as it stands."""
        if self.focus is None or self.focus.is_compound or self.focus.parts[0].transform:
            return None
        return self.focus.columns[0]

    @property
    def spline_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.column for term in self.terms for part in term.parts if part.is_spline))

    @cached_property
    def predictor_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for term in self.terms for column in term.columns))
