"""The design: a frozen map from terms to numeric columns, the same for the fit and for new rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Values
from reportgen.results.data import ColumnSummary
from reportgen.terms import Part, Term, Transform
from reportgen.transforms import transformed

INTERCEPT = "Intercept"


def breaks_relations(dependent: Floats, independent: Floats, relations: Floats) -> Mask:
    """Whether each row's aliased columns differ, by more than rounding, from their sums of the other columns."""
    rounding = 1e-7 * (np.abs(dependent) + np.abs(independent) @ np.abs(relations))
    return np.asarray((np.abs(dependent - independent @ relations) > rounding).any(axis=1))


def row_count(values: Values) -> int:
    return len(next(iter(values.values())))


@dataclass(frozen=True)
class Design:
    """Column 0 is the intercept, and each term's columns follow in the listed order."""

    response: Part
    terms: tuple[Term, ...]
    columns: Mapping[str, ColumnSummary]
    centres: Mapping[tuple[str, Transform | None], float]
    weights: str | None

    @cached_property
    def widths(self) -> Ints:
        return np.array([prod(len(self._pieces(part)) for part in term.parts) for term in self.terms], dtype=np.int64)

    @cached_property
    def owner(self) -> Ints:
        """The term of each column, and -1 for the intercept."""
        return np.concatenate([[-1], np.repeat(np.arange(len(self.terms)), self.widths)])

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = {INTERCEPT: None}
        for term in self.terms:
            for pieces in self._combinations(term):
                name = ":".join(self._piece_name(part, code) for part, code in pieces)
                # A column may really be called `Region[West]`, beside a factor Region.
                names[f"`{name}`" if name in names else name] = None
        return tuple(names)

    @cached_property
    def needs(self) -> Mask:
        """needs[a, b]: term a may be in a model only with term b."""
        needs = np.zeros((len(self.terms), len(self.terms)), dtype=bool)
        for place, term in enumerate(self.terms):
            if len(term.parts) > 1 or term.parts[0].power > 1:
                needs[place] = [term.contains(other) for other in self.terms]
        return needs

    def mask(self, terms: Iterable[Term]) -> Mask:
        wanted = set(terms)
        return np.array([term in wanted for term in self.terms], dtype=bool)

    def with_contained(self, terms: Mask) -> Mask:
        return terms | self.needs[terms].any(axis=0)

    def with_containing(self, terms: Mask) -> Mask:
        return terms | self.needs[:, terms].any(axis=1)

    def term_names(self, terms: Mask) -> tuple[str, ...]:
        return tuple(self.terms[place].name for place in np.flatnonzero(terms))

    def data_columns(self, terms: Mask) -> list[str]:
        """The table's columns that these terms are made of, each once."""
        return list(dict.fromkeys(name for place in np.flatnonzero(terms) for name in self.terms[place].columns))

    def columns_of(self, terms: Mask) -> Ints:
        return np.flatnonzero(np.append(terms, True)[self.owner])

    def terms_of(self, columns: Ints) -> Mask:
        return np.isin(np.arange(len(self.terms)), self.owner[columns])

    def matrix(self, values: Values, columns: Ints | None = None, *, response: bool = True) -> Floats:
        """[X y], unweighted, with only these columns of X."""
        wanted = range(len(self.owner)) if columns is None else columns.tolist()
        matrix = np.empty((row_count(values), len(wanted) + response), order="F")
        bases: dict[tuple[str, Transform | None], Floats] = {}
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite, by name
            for place, column in enumerate(wanted):
                factors = [self._piece(values, part, code, bases) for part, code in self.recipes[column]]
                matrix[:, place] = reduce(np.multiply, factors) if factors else 1.0
        if response:
            matrix[:, -1] = transformed(values[self.response.column], self.response.transform)
        return matrix

    def root_weights(self, values: Values) -> Floats:
        return np.sqrt(values[self.weights]) if self.weights else np.ones(row_count(values))

    def weighted_matrix(self, values: Values, columns: Ints | None = None) -> Floats:
        matrix = self.matrix(values, columns)
        if self.weights:
            matrix *= self.root_weights(values)[:, None]
        return matrix

    @cached_property
    def recipes(self) -> tuple[tuple[tuple[Part, int | None], ...], ...]:
        """For each column, the parts that it multiplies, each with its level's code if it is categorical."""
        return ((), *(pieces for term in self.terms for pieces in self._combinations(term)))

    def _combinations(self, term: Term) -> Iterator[tuple[tuple[Part, int | None], ...]]:
        """The first part varies fastest, as in R."""
        for codes in product(*map(self._pieces, reversed(term.parts))):
            yield tuple(zip(term.parts, reversed(codes), strict=True))

    def _pieces(self, part: Part) -> list[int | None]:
        column = self.columns[part.column]
        if column.type == "numeric":
            return [None]
        others: list[int | None] = [code for code, level in enumerate(column.levels) if level != column.reference]
        return others or [0]  # a factor with one level is a constant, and is then reported as aliased

    def _piece_name(self, part: Part, code: int | None) -> str:
        return part.name if code is None else f"{part.name}[{self.columns[part.column].levels[code]}]"

    def _piece(
        self, values: Values, part: Part, code: int | None, bases: dict[tuple[str, Transform | None], Floats]
    ) -> Floats:
        if code is not None:
            return np.asarray(values[part.column] == code, dtype=np.float64)
        if part.base not in bases:
            base = transformed(values[part.column], part.transform)
            bases[part.base] = base - self.centres[part.base] if part.base in self.centres else base
        return bases[part.base] if part.power == 1 else bases[part.base] ** part.power
