"""The top-level record of results.json, and its conversion to JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from reportgen.results.absorption import Absorption
from reportgen.results.answer import Answer, Check
from reportgen.results.comparisons import (
    AdjustedMean,
    Anova,
    Arm,
    LevelEffect,
    LevelError,
    LevelTest,
    NestedModel,
    Pair,
)
from reportgen.results.data import ColumnSummary, Reading, RowAccount
from reportgen.results.diagnostics import Assumptions, Collinearity, Diagnostics, Refit
from reportgen.results.event_study import EventStudy
from reportgen.results.findings import Finding
from reportgen.results.forecast import Forecast
from reportgen.results.holdout import HoldoutScore
from reportgen.results.missing_values import MissingValues
from reportgen.results.models import Layout, Model, Models
from reportgen.results.privacy import Privacy
from reportgen.results.safeguards import SafeguardTrial
from reportgen.results.selection import Selection, Stability, Validation
from reportgen.results.serial import SerialCorrelation
from reportgen.results.survey import SurveyDesign

FORMAT = 3  # the version of the output folder's format. audit/migrations.py reads the earlier ones


@dataclass(frozen=True)
class Size:
    """The size of the analysis, apart from the counts of rows, which are in `RowAccount`."""

    parameters: int  # of the full model, with the intercept and without aliased columns
    rows_per_parameter: float  # the rows, less the absorbed parameters, over `parameters`
    clusters: int | None  # their number, or None where the rows are not clustered
    excerpt: int  # the number of rows in the subsample that plots and assumption tests use


@dataclass(frozen=True)
class Analysis:
    """The content of results.json."""

    format: int
    goal: str
    reading: Reading
    rows: RowAccount
    size: Size
    columns: dict[str, ColumnSummary]
    layout: Layout
    final: str  # the model that the answer comes from: "full" or "selected"
    models: Models
    selection: Selection
    diagnostics: Diagnostics | None  # None where least squares on the final terms does not exist
    refit: Refit | None
    collinearity: Collinearity
    validation: Validation | None
    stability: Stability | None
    answer: Answer
    checks: tuple[Check, ...]
    absorption: Absorption | None = None
    survey: SurveyDesign | None = None
    event_study: EventStudy | None = None  # for a policy in a panel
    gaps: MissingValues | None = None  # the missing values, or None where there are none
    holdout: HoldoutScore | None = None
    forecast: Forecast | None = None
    serial_correlation: SerialCorrelation | None = None  # None with clusters, or where there are no residuals
    anova: Anova | None = None
    arms: dict[str, Arm] = field(default_factory=dict)  # by level of the focus, the reference first
    adjusted_means: dict[str, AdjustedMean] = field(default_factory=dict)
    pairs: dict[str, Pair] = field(default_factory=dict)
    by: Mapping[str, Mapping[str, LevelEffect | LevelError]] = field(default_factory=dict)  # by column, then by level
    by_tests: dict[str, LevelTest | None] = field(default_factory=dict)  # by column: whether its levels' effects differ
    holdout_by: Mapping[str, Mapping[str, LevelError]] = field(default_factory=dict)  # as `by`, on the holdout
    nested_models: dict[str, NestedModel] = field(default_factory=dict)
    nested_layout: Layout | None = None  # what the names in the nested models stand for
    safeguards: tuple[str, ...] = ()  # the names of those that were applied
    safeguard_trials: dict[str, SafeguardTrial] = field(default_factory=dict)  # by name, for all that apply
    safeguard_patch: dict[str, Any] = field(default_factory=dict)  # turns the stored spec into the reported one's
    assumptions: Assumptions | None = None
    findings: tuple[Finding, ...] = ()
    privacy: Privacy = field(default_factory=Privacy)

    @property
    def final_model(self) -> Model:
        """The model that the answer comes from."""
        return (self.models.full if self.final == "full" else None) or self.models.selected


def plain(value: Any) -> Any:
    """Convert results to strict JSON values: dicts, lists, text and numbers, with None for NaN and infinity."""
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None  # adding 0.0 turns -0.0 into 0.0
    if isinstance(value, str):
        return str(value)  # and no subclass, such as RowId
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    return value.item() if isinstance(value, np.generic) else value


def to_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()
