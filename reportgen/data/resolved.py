"""Writes into a spec all that was inferred from its data, so that a run can be repeated and new rows read alike."""

from reportgen.data.dataset import Dataset
from reportgen.data.filtering.response import Response
from reportgen.data.inference.plan import Plan
from reportgen.data.inference.roles import options
from reportgen.results.data import READING_KEYS, ColumnSummary
from reportgen.spec.models import Column, Spec
from reportgen.terms import Part


def resolved_spec(data: Dataset, plan: Plan, response: Response, sources: dict[str, Column]) -> Spec:
    """Return a dataset's spec with its file's layout, its knots, orders of levels and date formats, and its family.

    `sources` has the inferred options of the columns that `derive` uses.
    """
    spec, columns = data.spec, data.spec.columns | sources
    for name, summary in data.columns.items():
        if summary.knots:
            columns[name] = columns.get(name, Column()).model_copy(update={"knots": list(summary.knots)})
    levels = {name: list(summary.levels) for name, summary in data.columns.items()}
    levels |= {name: data.key_labels[f"by:{name}"].names for name in spec.by}
    for column in (*plan.levels, *plan.keys):  # a file's own order is recorded, so that a CSV of its cells verifies
        given = columns.get(column.name, Column())
        if column.order and levels.get(column.name) and not given.levels:
            columns[column.name] = given.model_copy(update={"levels": list(levels[column.name])})
    for name, format in plan.formats.items():
        dated = format.recorded_in(columns.get(name, Column()))
        columns[name] = dated.model_copy(update={"type": options(spec, name).type or "date"})
    as_read = {key: getattr(data.reading, key) for key in READING_KEYS}
    spec = spec.with_keys("data", **as_read, encoding_guessed=data.reading.encoding_guessed or None)
    spec = spec.model_copy(update={"columns": columns, "family": response.family, "event": response.event})
    return _with_suitable_measure(spec, data.formula.response, data.columns[data.formula.response.column])


def _with_suitable_measure(spec: Spec, response: Part, column: ColumnSummary) -> Spec:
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
