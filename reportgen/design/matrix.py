"""The design, which maps terms to the columns of the design matrix in the same way for the fit and for new rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from math import comb, prod

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.deriving.followers import Followers
from reportgen.data.rows import Rows, Values
from reportgen.design.bases import Member, TermBasis, basis_of
from reportgen.results.data import ColumnSummary
from reportgen.terms import Base, Part, Term
from reportgen.transforms import transformed

INTERCEPT = "Intercept"

Recipe = tuple[tuple[Part, Member], ...]  # what one design column is the product of
Setting = Mapping[str, float]  # a value for each of some data columns; for a categorical one, its level's code


def row_count(values: Values) -> int:
    return len(next(iter(values.values())))


@dataclass(frozen=True)
class Design:
    """The columns of the design matrix for all the candidate terms, and the means to compute them from data.

    Column 0 is the intercept, and each term's columns follow in the listed order. A model is a boolean mask over terms.
    """

    response: Part
    terms: tuple[Term, ...]
    columns: Mapping[str, ColumnSummary]
    centres: Mapping[Base, float]
    weights: str | None
    origins: Mapping[Base, float] = field(default_factory=dict)  # shifts for accuracy, not shown in the report
    exposure: str | None = None  # its log is an offset
    family: str = "gaussian"
    followers: Followers = field(default_factory=Followers)
    sampling: tuple[str, float] | None = None  # a survey's column of weights, and their mean
    of_amounts: bool = False  # a Poisson model of fractional values, whose variance does not follow from their mean

    @cached_property
    def bases(self) -> dict[Base, TermBasis]:
        shifts = {**self.origins, **self.centres}
        parts = (part for term in self.terms for part in term.parts)
        return {
            part.base: basis_of(self.columns[part.column], part.transform, shifts.get(part.base, 0)) for part in parts
        }

    @cached_property
    def widths(self) -> Ints:
        """The number of design columns of each term."""
        widths = [prod(len(self.bases[part.base].members) for part in term.parts) for term in self.terms]
        return np.array(widths, dtype=np.int64)

    @cached_property
    def owner(self) -> Ints:
        """The index of the term that each design column belongs to, with -1 for the intercept."""
        return np.concatenate([[-1], np.repeat(np.arange(len(self.terms)), self.widths)])

    @property
    def width(self) -> int:
        return len(self.owner)

    @cached_property
    def recipes(self) -> tuple[Recipe, ...]:
        """The factors that are multiplied to make each design column. The intercept has none."""
        return ((), *(recipe for term in self.terms for recipe in self._recipes_of(term)))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each design column's coefficient, such as `Intercept` or `Expend:Region[West]`."""
        names = {INTERCEPT: None}
        for recipe in self.recipes[1:]:
            labels = [(part.name, self.bases[part.base].label(member)) for part, member in recipe]
            name = ":".join(name if label is None else f"{name}[{label}]" for name, label in labels)
            # A column may really be called `Region[West]`, beside a categorical Region.
            names[f"`{name}`" if name in names else name] = None
        return tuple(names)

    @cached_property
    def needs(self) -> Mask:
        """The hierarchy of terms, as a matrix: needs[a, b] is true if term a may be in a model only with term b."""
        needs = np.zeros((len(self.terms), len(self.terms)), dtype=bool)
        for index, term in enumerate(self.terms):
            if term.is_compound:
                needs[index] = [term.contains(other) for other in self.terms]
        return needs

    @property
    def compound(self) -> Mask:
        """The mask of the terms that are powers or interactions."""
        return np.asarray(self.needs.any(axis=1))

    @cached_property
    def has_compound(self) -> bool:
        return bool(self.needs.any())

    def mask(self, terms: Iterable[Term]) -> Mask:
        wanted = set(terms)
        return np.array([term in wanted for term in self.terms], dtype=bool)

    def using(self, *columns: str) -> Mask:
        """Return the mask of the terms that use any of these data columns."""
        return np.array([any(column in columns for column in term.columns) for term in self.terms], dtype=bool)

    def derived_from(self, *columns: str) -> Mask:
        """Return the terms that use a column which `derive` makes from any of these."""
        return self.using(*self.followers.following(*columns))

    def changed_by(self, *columns: str) -> Mask:
        """Return the terms whose values change when these columns are set: their own, and those derived from them."""
        return self.using(*columns) | self.derived_from(*columns)

    def part_of(self, focus: Term) -> Mask:
        """Return the terms that carry the effect of `focus`, the predictor of interest, and so are not held fixed.

        For `dose` they include `dose^2`, `dose:sex` and any column derived from `dose`.
        """
        return self.changed_by(*focus.columns) if len(focus.parts) == 1 else self.with_containing(self.mask([focus]))

    def with_contained(self, terms: Mask) -> Mask:
        """Return the mask of these terms and their lower-order terms."""
        return terms | self.needs[terms].any(axis=0)

    def with_containing(self, terms: Mask) -> Mask:
        """Return the mask of these terms and the powers and interactions that contain them."""
        return terms | self.needs[:, terms].any(axis=1)

    def terms_in(self, terms: Mask) -> list[Term]:
        return [self.terms[index] for index in np.flatnonzero(terms)]

    def term_names(self, terms: Mask) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms_in(terms))

    def data_columns(self, terms: Mask) -> list[str]:
        """Return the names of the data columns that these terms use, each once."""
        return list(dict.fromkeys(name for term in self.terms_in(terms) for name in term.columns))

    def columns_of(self, terms: Mask) -> Ints:
        """Return the indices of the design columns of these terms, starting with the intercept's."""
        return np.flatnonzero(np.append(terms, True)[self.owner])

    def terms_of(self, columns: Ints) -> Mask:
        """Return the mask of the terms that own any of these design columns."""
        return np.isin(np.arange(len(self.terms)), self.owner[columns])

    def matrix(self, values: Values, columns: Ints | None = None, *, response: bool = True) -> Floats:
        """Return the unweighted matrix [X y], with only the given columns of X, and without y unless `response`."""
        wanted = range(self.width) if columns is None else columns.tolist()
        matrix = np.empty((row_count(values), len(wanted) + response), order="F")
        piece = self._pieces(values)
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite, by name
            for index, column in enumerate(wanted):
                pieces = [piece(part, member) for part, member in self.recipes[column]]
                matrix[:, index] = reduce(np.multiply, pieces) if pieces else 1.0
        if response:
            matrix[:, -1] = self.observed(values)
        return matrix

    def observed(self, values: Values) -> Floats:
        """Return the response on the modelled scale, after any log or square root."""
        return transformed(values[self.response.column], self.response.transform)

    def offset(self, values: Values) -> Floats:
        return np.log(values[self.exposure]) if self.exposure else np.zeros(row_count(values))

    def sampling_weights(self, values: Values) -> Floats:
        """Return each row's weight in an average: its sampling weight over their mean, or 1 outside a survey."""
        return values[self.sampling[0]] / self.sampling[1] if self.sampling else np.ones(row_count(values))

    def root_precisions(self, values: Values) -> Floats:
        """Return the square root of each row's inverse-variance weight."""
        return np.sqrt(values[self.weights]) if self.weights else np.ones(row_count(values))

    def root_weights(self, values: Values) -> Floats:
        """Return the square root of each row's weight in the fit, whichever kind that is."""
        return np.sqrt(self.sampling_weights(values)) if self.sampling else self.root_precisions(values)

    def weighted_matrix(self, rows: Rows, columns: Ints | None = None) -> Floats:
        """Return [X y] with each row multiplied by the square root of its weight."""
        matrix = self.matrix(rows.values, columns)
        if self.weights or self.sampling:
            matrix *= self.root_weights(rows.values)[:, None]
        return matrix

    def factored(self, setting: Setting, columns: Ints) -> tuple[Floats, Ints]:
        """Return what these design columns become when some data columns are set to one value in every row.

        The result is (multiples, rests): columns[i] becomes multiples[i] times the design column rests[i]. With a = 2,
        `a:b` becomes 2 times `b`, and `a` becomes 2 times the intercept.
        """
        key = (*setting.items(), columns.tobytes())  # every level is compared with the same reference
        if key not in self._factorings:
            self._factorings[key] = self._factor(setting, columns)
        multiples, rests = self._factorings[key]
        return multiples.copy(), rests.copy()

    @cached_property
    def _factorings(self) -> dict[object, tuple[Floats, Ints]]:
        return {}

    def _factor(self, setting: Setting, columns: Ints) -> tuple[Floats, Ints]:
        piece = self._pieces({name: np.array([value]) for name, value in setting.items()})
        multiples, rests = np.ones(len(columns)), np.zeros(len(columns), np.int64)
        for index, column in enumerate(columns.tolist()):
            recipe = self.recipes[column]
            multiples[index] = prod(piece(part, member)[0] for part, member in recipe if part.column in setting)
            rest = ((part.base, part.power, member) for part, member in recipe if part.column not in setting)
            rests[index] = self._column_of[frozenset(rest)]
        return multiples, rests

    @cached_property
    def listed_columns(self) -> Floats:
        """The matrix T for which X @ T is the design matrix as the spec lists it, without the shifts to origins."""
        return self._shifted(1)

    @cached_property
    def listed_coefficients(self) -> Floats:
        """The inverse of `listed_columns`, which turns fitted coefficients into those of the unshifted terms."""
        return self._shifted(-1)

    def _shifted(self, sign: int) -> Floats:
        """Return the binomial expansion of each design column's (x + sign * origin)^power, as a matrix's column."""
        shifted = np.zeros((self.width, self.width))
        for column, recipe in enumerate(self.recipes):
            powers = [range(part.power + 1) if part.base in self.origins else [part.power] for part, _ in recipe]
            for lowered in product(*powers):
                pieces = list(zip(recipe, lowered, strict=True))
                key = frozenset((part.base, power, member) for (part, member), power in pieces if power)
                shifted[self._column_of[key], column] = prod(
                    comb(part.power, power) * (sign * self.origins.get(part.base, 0.0)) ** (part.power - power)
                    for (part, _), power in pieces
                )
        return shifted

    @cached_property
    def _column_of(self) -> dict[frozenset[tuple[Base, int, Member]], int]:
        keys = (frozenset((part.base, part.power, member) for part, member in recipe) for recipe in self.recipes)
        return {key: column for column, key in enumerate(keys)}

    def _recipes_of(self, term: Term) -> Iterator[Recipe]:
        """Yield the factors of each design column of a term. The first part varies fastest, as in R."""
        for members in product(*(self.bases[part.base].members for part in reversed(term.parts))):
            yield tuple(zip(term.parts, reversed(members), strict=True))

    def _pieces(self, values: Values) -> Callable[[Part, Member], Floats]:
        """Return a function that computes one factor of a design column. Each data column is expanded only once."""
        expansions: dict[Base, Callable[[Member], Floats]] = {}

        def piece(part: Part, member: Member) -> Floats:
            if part.base not in expansions:
                expansions[part.base] = self.bases[part.base].expand(values[part.column])
            column = expansions[part.base](member)
            return column if part.power == 1 else column**part.power

        return piece
