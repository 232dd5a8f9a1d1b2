"""Matches the names in a spec to the columns of a table, and builds the model formula from its terms."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from reportgen.spec.derived import bind_derived
from reportgen.spec.families import named_family
from reportgen.spec.grammar import Header, TermError, column_term, parse_terms, product
from reportgen.spec.models import Rule, Spec
from reportgen.spec.origin import Key, SpecProblem
from reportgen.terms import Formula, Part, Term

MAX_DESIGN_COLUMNS = 2000

R = TypeVar("R", bound=Rule)

_ROLES = ("weights", "cluster", "time", "exposure")  # the top-level keys that each name one column
_RULE_ON_RESPONSE = (
    "a rule may not test the response: those rows are real observations, and dropping them biases every estimate. "
    "Transform the response, gather more data, or let refit_without_influential show their effect."
)
_HOLDOUT_ON_RESPONSE = (
    "a holdout may not be chosen by the response, which would bias both the model and its score. Use another column."
)


def bind(
    spec: Spec, header: Sequence[str], other_rows: Mapping[int, Sequence[str]] | None = None
) -> tuple[Spec, Formula]:
    """Return the spec with each column name spelt as in the file, and its formula, or raise a SpecError.

    `other_rows` holds the file's rows near the header, by number. A name found there gets advice on `header_row`.
    """
    binder = _Binder(spec, header, other_rows)
    if binder.problems:
        raise spec.origin.errors(binder.problems)
    return binder.spec, binder.formula


def binding_problems(spec: Spec, header: Sequence[str]) -> list[SpecProblem]:
    """Return the problems for which `bind` would raise, such as misspelt column names."""
    return _Binder(spec, header).problems


class _Binder:
    """Matches a spec's names to columns, and collects every problem so that the user sees them all at once."""

    def __init__(
        self, spec: Spec, columns: Sequence[str], other_rows: Mapping[int, Sequence[str]] | None = None
    ) -> None:
        self.derived = bind_derived(spec.derive, columns, other_rows)
        self.header = Header([*columns, *self.derived.expressions], other_rows)
        self.problems: list[SpecProblem] = [*self.derived.problems]
        response = self._response(spec.response)
        self.spec = spec = self._respelt(spec, response)
        terms = self._predictors(spec, response)
        keep = [term for index, text in enumerate(spec.keep) for term in self._among(terms, ("keep", index), text)]
        focus = self._among(terms, ("focus",), spec.focus) if spec.focus else []
        if len(focus) > 1:
            self.problems.append((("focus",), f"the focus is one term. Choose one, such as '{focus[-1].name}'."))
        self._check_transformed_response(response)
        self.formula = self._with_nested(
            Formula(response, tuple(terms.values()), tuple(keep), focus[0] if focus else None)
        )
        self._check_splines(("predictors",), terms.values())
        self._check_knots(self.formula.with_nested_terms().spline_columns)
        self._check_population(response, focus[0].columns if focus else ())
        for name in set(spec.by).intersection(focus[0].columns if focus else ()):
            message = f"'{name}' is the focus, so it does not vary within one of its own levels. Name another column."
            self.problems.append((("by",), message))

    def _check_population(self, response: Part, focus: Collection[str]) -> None:
        """Record a problem if `for_each` or `data.only` picks rows by the response, or `for_each` splits the focus."""
        columns: dict[Key, str | None] = {("data", "only", name): name for name in self.spec.data.only}
        for key, name in (columns | {("for_each",): self.spec.for_each}).items():
            if self.derived.gives_away(name, response.column):
                self.problems.append((key, "choosing rows by the response biases every estimate. Use another column."))
        if (name := self.spec.for_each) in focus:
            message = f"'{name}' is the focus, so it does not vary within a group. Name another column."
            self.problems.append((("for_each",), message))

    def _with_nested(self, formula: Formula) -> Formula:
        """Return the formula with the whole of each model under `nested_models`, whose entries list only what they add.

        A model has the focus, its lower-order terms, and the terms of its own and all earlier entries. A term that is
        also a predictor is spelt as the predictor is.
        """
        spelt, focus, models = {frozenset(term.parts): term for term in formula.terms}, formula.focus, []
        first = [term for term in formula.terms if focus and (term == focus or focus.contains(term))]
        so_far: dict[Term, Key] = dict.fromkeys(first, ("focus",))
        for name, texts in self.spec.nested_models.items():
            for index, text in enumerate(texts):
                for term in self._terms(key := ("nested_models", name, index), text):
                    so_far.setdefault(spelt.setdefault(frozenset(term.parts), term), key)
            models.append((name, tuple(so_far)))
        for _, terms in models:
            if not self.problems:  # each model would repeat those of the one before
                listed = [(so_far[term], term) for term in terms]
                self._check_terms(listed, formula.response, "in this model or an earlier one")
                self._check_splines(("nested_models",), terms)
        return replace(formula, nested=tuple(models))

    def _check_splines(self, key: Key, terms: Collection[Term]) -> None:
        bases = {part.base for term in terms for part in term.parts}
        for name in sorted(name for name, transform in bases if transform == "spline" and (name, None) in bases):
            message = f"spline({name}) already holds a straight line in '{name}'. Use only the spline, in products too."
            self.problems.append((key, message))

    def _check_knots(self, splines: Collection[str]) -> None:
        for name, options in self.spec.columns.items():
            if options.knots and name not in splines:
                message = f"only a spline has knots. List spline({name}) under `predictors`, or remove this."
                self.problems.append((("columns", name, "knots"), message))

    def _column(self, key: Key, text: str | None) -> str | None:
        """Return the column that a name means. If there is none, record the problem and return the name as typed."""
        try:
            return None if text is None else self.header.find(text)
        except TermError as error:
            self.problems.append((key, str(error)))
            return text

    def _terms(self, key: Key, text: str) -> list[Term]:
        try:
            return parse_terms(text, self.header)
        except TermError as error:
            self.problems.append((key, str(error)))
            return []

    def _response(self, text: str) -> Part:
        parts = [part for term in self._terms(("response",), text) for part in term.parts]
        if len(parts) > 1 or any(part.power > 1 or part.is_spline for part in parts):
            self.problems.append((("response",), "the response is one column: y, log(y) or sqrt(y)."))
        return parts[0] if parts else Part(text, text)

    def _respelt(self, spec: Spec, response: Part) -> Spec:
        """Return a copy of the spec in which the options and roles name their columns as the file does."""
        rules = [self._rule(("data", "exclude", index), rule, response) for index, rule in enumerate(spec.data.exclude)]
        row_id = self._role(("data", "id"), spec.data.id, response)
        roles = {key: self._role((key,), getattr(spec, key), response) for key in _ROLES}
        folds = self._role(("resampling", "fold_column"), spec.resampling.fold_column, response)
        design = {key: self._role(("survey", key), text, response) for key, text in spec.survey or ()}
        for index, text in enumerate(spec.ignore):
            if not self.header.matches(text):
                self._column(("ignore", index), text)
        update: dict[str, Any] = {
            "data": spec.data.model_copy(update={"id": row_id, "exclude": rules, "only": self._only(spec)}),
            "for_each": self._column(("for_each",), spec.for_each),
            "resampling": spec.resampling.model_copy(update={"fold_column": folds}),
            "survey": spec.survey and spec.survey.model_copy(update=design),
            "derive": self.derived.expressions,
            "absorb": self._roles("absorb", spec.absorb, response),
            "by": self._roles("by", spec.by, response),
            "holdout": spec.holdout and self._rule(("holdout",), spec.holdout, response),
            "columns": self._options(spec, response),
            "ignore": [name for text in spec.ignore for name in self.header.matches(text)],
        }
        return spec.model_copy(update=update | roles)

    def _only(self, spec: Spec) -> dict[str | None, list[str]]:
        """Return the spec's filter on rows, `data.only`, with each column named as the file names it.

        If the spec lists one column twice, as `region` and `Region`, only the values in both entries are kept.
        """
        only: dict[str | None, list[str]] = {}
        for text, values in spec.data.only.items():
            column = self._column(("data", "only", text), text)
            only[column] = [value for value in values if value in only.get(column, values)]
        return only

    def _role(self, key: Key, text: str | None, response: Part) -> str | None:
        """Return the column named for a role such as `weights` or `cluster`, which must not leak the response."""
        column = self._column(key, text)
        if self.derived.gives_away(column, response.column):
            relation = "is" if column == response.column else "gives away"
            self.problems.append((key, f"'{column}' {relation} the response. Use another column here."))
        return column

    def _roles(self, key: str, texts: Sequence[str], response: Part) -> list[str | None]:
        return list(dict.fromkeys(self._role((key, index), text, response) for index, text in enumerate(texts)))

    def _check_transformed_response(self, response: Part) -> None:
        family = named_family(self.spec) or ("binomial" if self.spec.event is not None else None)
        if response.transform and (family not in (None, "gaussian") or self.spec.event is not None):
            why = f"{'a count' if family == 'poisson' else 'a yes/no response'} is modelled as it stands"
            way_out = f"Use '{response.column}' without {response.transform}, or least squares with family: gaussian."
            self.problems.append((("response",), f"{why}. {way_out}"))

    def _rule(self, entry: Key, rule: R, response: Part) -> R:
        key = (*entry, "column")
        column = self._column(key, rule.column)
        if self.derived.gives_away(column, response.column):
            self.problems.append((key, _HOLDOUT_ON_RESPONSE if entry == ("holdout",) else _RULE_ON_RESPONSE))
        return rule.model_copy(update={"column": column})

    def _options(self, spec: Spec, response: Part) -> dict[str | None, Any]:
        options: dict[str | None, Any] = {}
        for text, given in spec.columns.items():
            column = self._column(("columns", text), text)
            if column in options:
                self.problems.append((("columns", text), f"'{column}' has options twice. Merge the two entries."))
            if column == response.column and given.center:
                message = "centring the response only moves the intercept, and hides its scale. Remove this."
                self.problems.append((("columns", text, "center"), message))
            options[column] = given
        return options

    def _predictors(self, spec: Spec, response: Part) -> dict[frozenset[Part], Term]:
        """Return the candidate terms, keyed by their sets of parts, since `a:b` and `b:a` are one term."""
        before = len(self.problems)
        listed: dict[frozenset[Part], tuple[Key, Term]] = {}
        for key, term in self._listed(spec, response):
            listed.setdefault(frozenset(term.parts), (key, term))
            if len(listed) >= MAX_DESIGN_COLUMNS:
                message = f"a model may have at most {MAX_DESIGN_COLUMNS:,} design columns. List fewer terms."
                self.problems.append((("predictors",), message))
                return {}
        if not listed and len(self.problems) == before:
            self.problems.append((("predictors",), "no column is left to be a predictor. Check `ignore` and the file."))
        self._check_terms(list(listed.values()), response, "among the predictors")
        return {parts: term for parts, (_, term) in listed.items()}

    def _check_terms(self, listed: Sequence[tuple[Key, Term]], response: Part, where: str) -> None:
        """Record a problem for each term that leaks the response, is absorbed, or lacks a lower-order term."""
        present = {frozenset(term.parts) for _, term in listed}
        in_products = {name for _, term in listed if len(term.columns) > 1 for name in term.columns}
        for key, term in listed:
            if any(self.derived.gives_away(column, response.column) for column in term.columns):
                self.problems.append((key, f"'{term.name}' uses the response. Remove it from the predictors."))
            if self.spec.absorb and self.derived.reach(term.columns, response.column):
                why = "is a lag of the response, which absorbed effects would bias (Nickell's bias)"
                self.problems.append((key, f"'{term.name}' {why}. Remove it, or remove `absorb`."))
            if term.columns[0] in self.spec.absorb and term.columns[0] not in in_products:
                self.problems.append((key, f"'{term.name}' is absorbed, so it cannot be a predictor too. Remove one."))
            if absent := [part.name for part in self._contained(term) if frozenset(part.parts) not in present]:
                names = " and ".join(map(repr, absent))
                self.problems.append((key, f"'{term.name}' needs {names} {where}. Add what it contains."))

    def _listed(self, spec: Spec, response: Part) -> Iterator[tuple[Key, Term]]:
        """Yield each predictor term with its key in the spec, expanding `predictors: all`."""
        if spec.predictors != "all":
            for index, text in enumerate(spec.predictors):
                yield from ((("predictors", index), term) for term in self._terms(("predictors", index), text))
            return
        taken = {response.column, spec.data.id, spec.weights, spec.cluster, spec.resampling.fold_column, *spec.ignore}
        taken |= {spec.time, spec.exposure, *spec.absorb, spec.for_each, *spec.data.one_value}
        taken |= {name for name, values in spec.data.only.items() if len(values) == 1}
        behind_response = self.derived.current_sources(response.column)
        taken |= {name for _, name in spec.survey or ()}
        for name in self.header.counts:
            if name not in taken and not self.derived.current_sources(name) & behind_response:
                self._column(("predictors",), name)
                yield ("predictors",), column_term(name)

    def _contained(self, term: Term) -> Iterator[Term]:
        """Yield the terms one order below a term, such as `a` and `b` for `a:b`, or `x^2` for `x^3`."""
        for lowered in term.parts:
            parts = [replace(part, power=part.power - (part is lowered)) for part in term.parts]
            if parts := [part for part in parts if part.power]:
                yield product(parts, self.header)

    def _among(self, terms: dict[frozenset[Part], Term], key: Key, text: str) -> list[Term]:
        """Return the predictors in `terms` that `text`, an entry of the spec's `keep` or `focus`, names.

        `x` also names `spline(x)`. A name that is no predictor is recorded as a problem at `key`.
        """
        splines = {term.columns: term for term in terms.values() if term.parts[0].is_spline and not term.is_compound}
        wanted = [
            splines.get(term.columns, term) if term == column_term(term.columns[0]) else term
            for term in self._terms(key, text)
        ]
        for term in wanted:
            if frozenset(term.parts) not in terms:
                self.problems.append((key, f"'{term.name}' is not among the predictors. Add it there."))
        return [terms.get(frozenset(term.parts), term) for term in wanted]
