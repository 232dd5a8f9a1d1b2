"""The inputs from which the report's documents are rendered."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reportgen.render.assets import Assets
from reportgen.spec.models import Spec


@dataclass(frozen=True)
class Content:
    """Everything that goes into a report: the results, the spec, the user's assets and the drawn figures."""

    results: dict[str, Any]  # as in results.json, so that a report can print no number that the file lacks
    spec: Spec
    spec_text: str
    inputs: dict[str, Any]
    run_id: str
    assets: Assets
    figures: Mapping[str, bytes]  # SVG, by name
    pictures: Mapping[str, bytes]  # the figures as PNG, for Word
    skipped: tuple[str, ...] = ()  # formats that the spec lists but that are not to be rendered
    analyses: Mapping[str, "Content"] = field(default_factory=dict)  # the further analyses, by name
    changes: Mapping[str, Any] = field(default_factory=dict)  # of a further analysis: its patch, as in the spec
    group: str | None = None  # the value of the `for_each` column that this report is about

    @property
    def by_prefix(self) -> dict[str, "Content"]:
        """The content of each analysis by the prefix of its HTML ids: "" for this one, then "analysis1-" and so on."""
        return {"": self} | {f"analysis{number}-": each for number, each in enumerate(self.analyses.values(), 1)}

    def figure_size(self, name: str) -> tuple[float, float]:
        """Return the named figure's width and height, in points."""
        width, height = re.findall(rb'(?:width|height)="([\d.]+)pt"', self.figures[name])[:2]
        return float(width), float(height)
