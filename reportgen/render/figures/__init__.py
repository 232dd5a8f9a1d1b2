"""The report's figures. Each panel is a file of its own, so that panels can stack on a phone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import reportgen.render.figures.backend  # noqa: F401 (before anything imports matplotlib)
from reportgen.render.assets import Assets
from reportgen.render.environment import words
from reportgen.render.figures import (
    answer,
    collinearity,
    curves,
    forecast,
    forest,
    predictions,
    probabilities,
    residuals,
    selection,
    unusual,
)
from reportgen.render.figures.canvas import Panel, Subject
from reportgen.render.figures.painting import paint_panels
from reportgen.render.names import Names, nouns
from reportgen.render.wordings import wordings
from reportgen.results.analysis import Analysis, plain
from reportgen.results.rows import RowData
from reportgen.spec.models import Spec

DRAWINGS: tuple[Callable[[Subject], Iterator[Panel]], ...] = (
    answer.headline,
    forecast.forecast,
    predictions.holdout,
    probabilities.calibration_and_roc,
    curves.curves,
    forest.by_level,
    selection.steps,
    selection.penalty_path,
    selection.stability,
    residuals.overall,
    residuals.by_predictor,
    residuals.in_order,
    unusual.influence,
    unusual.whereabouts,
    collinearity.correlations,
)


def draw_figures(analysis: Analysis, rows: RowData, spec: Spec, assets: Assets, kind: str) -> dict[str, bytes]:
    """Draw each figure that applies to these results as `kind`, "svg" or "png", and return them by panel name."""
    family = wordings({"layout": vars(analysis.layout)}, spec)
    phrases = words(assets, family, nouns(spec.model_dump()))
    names = Names(
        plain({"columns": analysis.columns, "layout": analysis.layout}), phrases, spec.model_dump()["columns"]
    )
    subject = Subject(
        analysis, rows, spec, names, phrases["methods"] | phrases["axes"], 100 if "probability" in family else 1
    )
    panels = (_capitalised(panel, names) for drawing in DRAWINGS for panel in drawing(subject))
    return paint_panels(panels, kind, assets.house)


def _capitalised(panel: Panel, names: Names) -> Panel:
    """Capitalise each of a panel's texts that opens with a label in lower case."""
    for index, mark in enumerate(panel.marks):
        if mark.kind == "text":
            panel.marks[index] = replace(mark, style={**mark.style, "text": names.capitalised(mark.style["text"])})
    return panel
