"""The design: a frozen map from terms to numeric columns, the same for the fit and for new rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from math import comb, prod

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Values
from reportgen.results.data import ColumnSummary
from reportgen.terms import Base, Part, Term
from reportgen.transforms import transformed

INTERCEPT = "Intercept"


def row_count(values: Values) -> int:
    return len(next(iter(values.values())))


@dataclass(frozen=True)
class Design:
    """Column 0 is the intercept, and each term's columns follow in the listed order."""

    response: Part
    terms: tuple[Term, ...]
    columns: Mapping[str, ColumnSummary]
    centres: Mapping[Base, float]
    weights: str | None
    origins: Mapping[Base, float] = field(default_factory=dict)  # subtracted too, but unseen in the report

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
        bases: dict[Base, Floats] = {}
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

    @cached_property
    def _column_of(self) -> dict[frozenset[tuple[Base, int, int | None]], int]:
        keys = (frozenset((part.base, part.power, code) for part, code in recipe) for recipe in self.recipes)
        return {key: column for column, key in enumerate(keys)}

    def factored(self, setting: Mapping[str, float], columns: Ints) -> tuple[Floats, Ints]:
        """If every row had this setting, each of these columns would be a multiple of a smaller one. Returns both."""
        values = {name: np.array([value]) for name, value in setting.items()}
        multiples, rests, bases = np.ones(len(columns)), np.zeros(len(columns), np.int64), dict[Base, Floats]()
        for place, column in enumerate(columns.tolist()):
            rest = []
            for part, code in self.recipes[column]:
                if part.column not in setting:
                    rest.append((part.base, part.power, code))
                elif code is None:
                    multiples[place] *= self._piece(values, part, code, bases)[0]
                elif code != setting[part.column]:
                    multiples[place] = 0
            rests[place] = self._column_of[frozenset(rest)] if rest else 0
        return multiples, rests

    @cached_property
    def listed_columns(self) -> Floats:
        """X @ listed_columns is the design without its origins."""
        return self._shifted(1)

    @cached_property
    def listed_coefficients(self) -> Floats:
        """Its inverse, which gives the coefficients of the design without its origins."""
        return self._shifted(-1)

    def _shifted(self, sign: int) -> Floats:
        """The binomial expansion of each column's (x + origin)^power."""
        shifted = np.zeros((len(self.owner), len(self.owner)))
        for column, recipe in enumerate(self.recipes):
            powers = [range(part.power + 1) if part.base in self.origins else [part.power] for part, _ in recipe]
            for lowered in product(*powers):
                pieces = list(zip(recipe, lowered, strict=True))
                key = frozenset((part.base, power, code) for (part, code), power in pieces if power)
                shifted[self._column_of[key], column] = prod(
                    comb(part.power, power) * (sign * self.origins.get(part.base, 0.0)) ** (part.power - power)
                    for (part, _), power in pieces
                )
        return shifted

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

    def _piece(self, values: Values, part: Part, code: int | None, bases: dict[Base, Floats]) -> Floats:
        if code is not None:
            return np.asarray(values[part.column] == code, dtype=np.float64)
        if part.base not in bases:
            base = transformed(values[part.column], part.transform)
            shift = self.centres.get(part.base) or self.origins.get(part.base)
            bases[part.base] = base - shift if shift else base
        return bases[part.base] if part.power == 1 else bases[part.base] ** part.power
