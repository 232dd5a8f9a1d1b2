"""The view of the nested models, side by side."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from reportgen.render.names import Names
from reportgen.render.numbers import fixed, like
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.comparisons import ComparisonsView, smallest


class NestedModelsView(ComparisonsView):
    most_coefficients = 30

    @cached_property
    def nested_names(self) -> Names:
        """The labels of the nested models' terms, which the main model may not have."""
        return Names({**self.r, "layout": self.r["nested_layout"]}, self.words, self.spec["columns"])

    @property
    def has_a_spline(self) -> bool:
        """Whether any nested model adjusts for a spline."""
        terms, focus = self.r["nested_layout"]["terms"], self.r["layout"]["focus"]
        used = {term for model in self.r["nested_models"].values() for term in model["terms"] if term != focus}
        return any(piece["transform"] == "spline" for term in used for piece in terms[term])

    def effect_rows(self) -> TableRows:
        """Return a table row for each nested model and comparison: the terms added, and the focus's effect."""
        models = self.r["nested_models"].items()
        return self._effect_rows([([name, self._adds(name)], model["effects"]) for name, model in models])

    def _adds(self, name: str) -> str:
        """Return the labels of the terms that the named model adds to the one before it."""
        models = self.r["nested_models"]
        earlier = list(models)[: list(models).index(name)]
        before = models[earlier[-1]]["terms"] if earlier else [self.r["layout"]["focus"]]
        added = self.nested_names.terms(term for term in models[name]["terms"] if term not in before)
        return ", ".join(added) or str(self.words["cells"]["nothing"])

    @cached_property
    def coefficients(self) -> list[str]:
        """The names of all the models' coefficients: the focus's, the others in order of entry, then the intercept."""
        models, pieces = self.r["nested_models"].values(), self.r["nested_layout"]["coefficients"]
        names = dict.fromkeys(name for model in models for name in (*model["coefficients"], *model["withheld"]))
        return sorted(self.nested_names.focus_first(names), key=lambda name: not pieces[name])

    def coefficient_rows(self, names: Sequence[str], measures: Record) -> TableRows:
        """Return a regression table with a column for each named model: "estimate (SE)" rows, then fit statistics."""
        models = [self.r["nested_models"][name] for name in names]
        shown = self.coefficients[: self.most_coefficients]
        found = (model["coefficients"].get(name) for name in shown for model in models)
        finest = smallest(each["std_error"] for each in found if each)
        rows = [[self.nested_names.term(name), *self._across_models(name, models, finest)] for name in shown]
        rows.append([measures["n"], *(fixed(model["n"]) for model in models)])
        for key, decimals in {"r2": 3, "within_r2": 3, "aic": 1}.items():
            if any(model[key] is not None for model in models):
                # As text, since these columns are not lined up on a decimal point.
                rows.append([measures[key], *(str(fixed(model[key], decimals)) for model in models)])
        return rows

    def _across_models(self, name: str, models: list[Record], finest: float | None) -> Iterator[str]:
        """Yield the named coefficient as "estimate (SE)" for each model, to the digits that `finest` warrants."""
        for model in models:
            if each := model["coefficients"].get(name):
                yield f"{like(each['estimate'], finest)} ({like(each['std_error'], finest)})"
            else:
                yield self.withheld if name in model["withheld"] else ""
