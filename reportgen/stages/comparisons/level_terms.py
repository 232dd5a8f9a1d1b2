"""The terms that `by` adds under `goal: effect`: its column, and that column's products with the focus."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.data.dataset import ChangedPasses, Dataset
from reportgen.data.rows import Rows
from reportgen.results.data import ColumnSummary
from reportgen.stages.comparisons.further import with_terms
from reportgen.stages.context import Context
from reportgen.terms import Part, Term


def with_every_term(context: Context) -> Context:
    """Return a context whose design also has the terms of the nested models and the subgroup interactions.

    Imputation must be compatible with every model that is fitted later.
    """
    data, terms = context.data, [*context.design.terms, *(term for _, own in context.formula.nested for term in own)]
    for name in context.spec.by if context.formula.focus else ():
        data, column = as_categorical(data, name)
        terms = with_products(context, terms, column.name)
    return with_terms(context, data, terms)


def as_categorical(data: Dataset, name: str) -> tuple[Dataset, ColumnSummary]:
    """Return the data with the subgroup column `name` available as a categorical column, and its summary.

    A column that is not a categorical predictor is stored only as a key of the rows, so it is added as "by:NAME".
    """
    if name in data.columns and data.columns[name].levels:
        return data, data.columns[name]
    role = f"by:{name}"
    levels, counts = tuple(data.key_labels[role].names), tuple(data.key_sizes[role].tolist())
    commonest = levels[int(np.argmax(counts))]
    column = ColumnSummary(role, name, None, "categorical", 0, levels=levels, counts=counts, reference=commonest)
    passes = ChangedPasses(data.map, partial(_with_key_as_column, role))
    return replace(data, columns={**data.columns, role: column}, map=passes), column


def _with_key_as_column(role: str, rows: Rows) -> Rows:
    return replace(rows, values={**rows.values, role: rows.keys[role]})


def with_products(context: Context, held: list[Term], by: str) -> list[Term]:
    """Return the model's terms `held`, plus the subgroup column `by` and its interactions with the focus.

    For the focus `dose` and `by: sex`, it adds `sex` and `dose:sex`. Every term in the focus's columns alone, such as a
    lower-order term or another curve, is multiplied too.
    """
    focus = context.formula.focus
    assert focus
    followers, columns = context.design.followers, set(focus.columns)
    curves = [
        name for name in followers.following(*columns) if followers.inputs(name) <= columns | {*followers.expressions}
    ]
    own = [term for term in held if set(term.columns) <= columns.union(curves)]
    present = {frozenset(term.parts) for term in held}
    added = [Term((*parts, Part(by, by))) for parts in [(), *(term.parts for term in own)]]
    spelt = {frozenset(term.parts): term for term in context.design.terms}
    return [*held, *(spelt.get(key, term) for term in added if (key := frozenset(term.parts)) not in present)]
