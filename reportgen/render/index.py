"""Renders index.html and index.csv, which set the answers of a `for_each` run side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reportgen.render.assets import Assets
from reportgen.render.context import render_template
from reportgen.render.csv_text import csv_rows
from reportgen.render.html import render_page
from reportgen.render.names import nouns
from reportgen.spec.models import Spec


@dataclass(frozen=True)
class IndexRow:
    """One group's row in the index page of a `for_each` run: its main result, or the reason why it has no report."""

    value: str  # as under `data.only`
    label: str
    folder: str | None = None
    documents: tuple[str, ...] = ()  # the formats that were written
    numbers: Mapping[str, Any] = field(default_factory=dict)  # as an entry of `analyses` in results.json
    sentences: tuple[str, ...] = ()  # the answer, in page one's words
    warnings: int = 0  # the findings that are more than notes
    reason: str | None = None
    error: str | None = None  # the analyst's message, where the run is to fail. It is not published


def answer_sentences(results: Mapping[str, Any], spec: Spec, assets: Assets) -> tuple[str, ...]:
    """Return the sentences of the report's main conclusion, worded as on its summary page, as plain text."""
    return tuple(filter(None, map(str.strip, render_template("answer.txt", results, spec, assets).splitlines())))


def index_table(rows: Sequence[IndexRow]) -> tuple[list[str], list[list[Any]]]:
    """Return the header and rows of index.csv."""
    numbers = list(dict.fromkeys(["n", *(key for row in rows for key in row.numbers)]))
    cells = [
        [row.value, row.folder, *map(row.numbers.get, numbers), " ".join(row.sentences), row.reason] for row in rows
    ]
    return ["group", "folder", *numbers, "answer", "reason"], cells


def index_files(rows: Sequence[IndexRow], column: str, spec: Spec, assets: Assets) -> dict[str, bytes]:
    """Return index.html and index.csv, which list the report for each value of the `for_each` column."""
    header, cells = index_table(rows)
    options = spec.columns.get(column)
    page = render_page(
        "index.html",
        assets,
        groups=[vars(row) | {"error": None} for row in rows],
        column=(options and options.label) or column,
        title=spec.title,
        question=spec.question,
        accent=spec.report.style.accent,
        **nouns(spec.model_dump()),
    )
    return {"index.html": page.encode(), "index.csv": csv_rows([header, *cells])}
