"""The view of the section on model selection and its stability."""

from typing import Any

from reportgen.render.numbers import UNDEFINED, Numeral, fixed, like, p_value, percent, signed
from reportgen.render.views.base import Macro, Record, SectionView, TableRows
from reportgen.results.thresholds import ABOUT_AS_GOOD

_STEPWISE = ("backward", "forward", "stepwise")
_MODELS_LISTED = 5
_NOTABLE_SHARE = 0.02  # of the resamples


class SelectionView(SectionView):
    @property
    def _selection(self) -> Any:
        return self.r["selection"]

    @property
    def takes_steps(self) -> bool:
        return self._selection["strategy"] in _STEPWISE

    @property
    def has_wide_terms(self) -> bool:
        """Whether any column is categorical, or any term has more than one coefficient."""
        return self.r["size"]["parameters"] > len(self.r["layout"]["terms"]) + 1 or self.has_factors

    @property
    def has_hierarchy(self) -> bool:
        """Whether any term is an interaction or a power, and so needs its lower-order terms."""
        return any(len(pieces) > 1 or pieces[0]["power"] > 1 for pieces in self.r["layout"]["terms"].values())

    def score(self, value: float | None) -> Numeral:
        """Format a value of the selection criterion, with enough digits to tell models apart."""
        if self._selection["measure"] == "cv_mse":
            return like(value, self._selection["value"] / 1000)
        return like(value, 0.001 if self._selection["measure"] == "adj_r2" else 1)

    def step_rows(self, describe: Macro) -> TableRows:
        """Return a table row for the start and each step of the search: its p-value, model size and score."""
        selection = self._selection
        rows = [[self.words["cells"]["start"], "", fixed(selection["start_k"]), self.score(selection["start"])]]
        for number, step in enumerate(selection["steps"], 1):
            rows.append([describe(number, step), p_value(step["p_value"]), fixed(step["k"]), self.score(step["value"])])
        return rows

    def left_out_rows(self, why: Macro) -> TableRows:
        """Return a table row for each unselected term: why, and the change in score and p-value if it were added."""
        terms = sorted(self._selection["left_out"], key=lambda each: (each["p_value"] is None, each["p_value"] or 0))
        return [
            [self.names.term(each["term"]), why(each), signed(self.score(each["change"])), p_value(each["p_value"])]
            for each in terms
        ]

    def would_help(self, term: Record) -> bool:
        """Return whether adding this unselected term would improve the model by the selection criterion."""
        if term["change"] is None:
            return False
        if self._selection["criterion"] == "p_value":
            return term["p_value"] is not None and bool(term["p_value"] < self.spec["thresholds"]["p_enter"])
        return bool(term["change"] > 0 if self._selection["measure"] == "adj_r2" else term["change"] < 0)

    @property
    def best_rival_gain(self) -> float:
        """How much better the best rival model is than the chosen one, on the scale of AIC. Negative if worse."""
        return float(-self._selection["rivals"][0]["difference"]) if self._selection["rivals"] else 0.0

    @property
    def has_better_rival(self) -> bool:
        return self.best_rival_gain > ABOUT_AS_GOOD

    def rival_rows(self) -> TableRows:
        """Return a table row for each rival model: the terms that it adds and drops, its score, and the difference."""
        return [
            [*self._changes(rival), self.score(rival["value"]), signed(fixed(rival["difference"], 1))]
            for rival in self._selection["rivals"]
        ]

    def resampled_model_rows(self) -> TableRows:
        """Return table rows for the models that resamples chose most, or none if there is one or none is common."""
        stability = self.r["stability"]
        if stability["distinct_models"] < 2 or stability["models"][0]["share"] < _NOTABLE_SHARE:
            return []
        itself = [self.words["cells"]["selected_itself"], UNDEFINED]
        return [
            [*(self._changes(model) if model["adds"] or model["drops"] else itself), percent(model["share"], 1)]
            for model in stability["models"][:_MODELS_LISTED]
        ]

    def _changes(self, model: Record) -> list[str]:
        """Return two table cells: the terms that a model adds to the selected one, and those that it drops."""
        return [self.parts.terms(model[key], 4) or UNDEFINED for key in ("adds", "drops")]
