"""The safeguard `gaps`: that a value is missing may itself predict the response, which imputing it would hide."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows, is_missing_value
from reportgen.results.safeguards import SafeguardTrial
from reportgen.safeguards.base import Proposal, Safeguard, term_name, unused_name, with_terms
from reportgen.safeguards.trial import Trial
from reportgen.spec.models import PENALISED
from reportgen.terms import Part

_FEWEST_MISSING = 10


def _propose(model: Trial) -> Iterator[Proposal]:
    data, spec = model.context.data, model.spec
    lacking = [name for name in data.formula.predictor_columns if data.columns[name].missing >= _FEWEST_MISSING]
    if not (spec.imputes_new_rows and lacking):
        return
    counts = np.sum(list(data.unimputed(partial(_count_missing, lacking), "Counting missing values")), axis=0)
    fewest, written = (
        max(_FEWEST_MISSING, spec.report.min_group),
        [text.replace("`", "") for text in spec.derive.values()],
    )
    columns = [
        name
        for name, count in zip(lacking, counts, strict=True)
        if count >= fewest and f"missing({name})" not in written
    ]
    if not columns:
        return
    flags = {unused_name(model, f"{name}_missing"): name for name in columns}
    terms = [term_name(model, Part(flag, flag)) for flag in flags]
    patch = with_terms(model, terms, keep=spec.strategy not in PENALISED) | {
        "derive": {flag: f"missing(`{name}`)" for flag, name in flags.items()},
        "columns": {flag: {"label": f"missing {data.columns[name].label}"} for flag, name in flags.items()},
    }
    yield Proposal(patch, SafeguardTrial("not_needed", tuple(columns)))


def _count_missing(names: list[str], rows: Rows) -> Ints:
    return np.array([is_missing_value(rows.values[name]).sum() for name in names])


def _matters(before: Trial, after: Trial) -> bool:
    return after.p_value(after.added_to(before.data)) < 0.01


GAPS = Safeguard("gaps", _propose, _matters, adds_terms=True)
