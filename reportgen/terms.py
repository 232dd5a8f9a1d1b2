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
        """The column and its transform, without the power. This is what gets centred before the power is applied."""
        return self.column, self.transform

    @property
    def is_spline(self) -> bool:
        return self.transform == "spline"


@dataclass(frozen=True)
class Term:
    """A model term: a product of parts, whose design columns enter and leave a model together."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.column for part in self.parts))

    @property
    def is_compound(self) -> bool:
        """Whether the term is a power or an interaction."""
        return len(self.parts) > 1 or self.parts[0].power > 1

    def contains(self, other: "Term") -> bool:
        """Return whether `other` is a lower-order term of this one: `a:b` contains `a`, and `x^3` contains `x^2`."""
        mine = {part.base: part.power for part in self.parts}
        theirs = {part.base: part.power for part in other.parts}
        return mine != theirs and all(power <= mine.get(base, 0) for base, power in theirs.items())


def contained_first(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """Return the terms in their listed order, except that each comes after its lower-order terms."""
    ordered: dict[Term, None] = {}
    for term in terms:
        if term.is_compound:
            contained = [other for other in terms if term.contains(other)]
            ordered |= dict.fromkeys(sorted(contained, key=lambda other: sum(part.power for part in other.parts)))
        ordered[term] = None
    return tuple(ordered)


@dataclass(frozen=True)
class Formula:
    """A spec's response and terms, in the table's own column names. `keep` and `focus` are among `terms`."""

    response: Part
    terms: tuple[Term, ...]
    keep: tuple[Term, ...] = ()
    focus: Term | None = None
    nested: tuple[tuple[str, tuple[Term, ...]], ...] = ()  # each nested model's name, and all its terms

    def with_nested_terms(self) -> "Formula":
        """Return the formula plus the terms of the spec's `nested_models`, so that all models use the same rows."""
        further = self.nested[-1][1] if self.nested else ()
        return replace(self, terms=tuple(dict.fromkeys([*self.terms, *further])))

    @property
    def focus_column(self) -> str | None:
        """The focus's column, if the focus is one untransformed column, and otherwise None."""
        if self.focus is None or self.focus.is_compound or self.focus.parts[0].transform:
            return None
        return self.focus.columns[0]

    @property
    def spline_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.column for term in self.terms for part in term.parts if part.is_spline))

    @cached_property
    def predictor_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for term in self.terms for column in term.columns))
