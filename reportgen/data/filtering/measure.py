"""Checks that the spec's `measure` suits the response, which only the data can show."""

from reportgen.results.data import ColumnSummary
from reportgen.spec.models import Spec
from reportgen.terms import Part


def with_suitable_measure(spec: Spec, response: Part, column: ColumnSummary) -> Spec:
    """Return the spec, whose family is known, or raise. A measure that was meant for another response is dropped."""
    if (problem := _why_unsuitable(spec, response, column)) is None:
        return spec
    if spec.inherits_measure:
        return spec.model_copy(update={"measure": "difference"})
    raise spec.origin.error(("measure",), problem)


def _why_unsuitable(spec: Spec, response: Part, column: ColumnSummary) -> str | None:
    if spec.measure == "odds_ratio" and spec.family != "binomial":
        return f"an odds ratio needs a logistic model of a yes or no, and the family is {spec.family}. Try ratio."
    if spec.measure == "standardised" and (spec.family != "gaussian" or column.zero_one):
        return "the standard deviation of a yes or no, or of a count, follows from its mean. Use ratio or difference."
    if spec.measure == "ratio" and response.transform != "log":
        if spec.absorb:
            return "under `absorb`, only a log response has a ratio. Use its log, or `measure: difference`."
        if (column.minimum or 0) < 0:
            return f"'{column.name}' has negative values, so its means have no ratio. Use difference or standardised."
    return None
