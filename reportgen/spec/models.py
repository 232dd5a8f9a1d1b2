"""The spec's keys and defaults."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Goal = Literal["prediction", "explanation", "effect"]
StrategyName = Literal["backward", "forward", "stepwise", "best_subset", "lasso", "ridge", "none"]
CriterionName = Literal["aic", "aicc", "bic", "adj_r2", "p_value", "cv_mse"]
Format = Literal["html", "pdf", "docx"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Exclusion(Section):
    reason: str
    ids: list[str] | None = None
    column: str | None = None
    above: float | None = None
    below: float | None = None
    in_: list[str] | None = Field(None, alias="in")
    not_in: list[str] | None = None


class Data(Section):
    path: str | None = None
    id: str | None = None
    missing: list[str] = ["NA"]
    sha256: str | None = None
    exclude: list[Exclusion] = []
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None


class Column(Section):
    label: str | None = None
    unit: str | None = None
    type: Literal["numeric", "categorical"] | None = None
    reference: str | None = None
    center: bool = False
    missing: list[str] = []


class Thresholds(Section):
    p_enter: float = 0.10
    p_remove: float = 0.10
    leverage: Literal["2(p+1)/n", "2p/n"] | float = "2(p+1)/n"
    std_residual: float = 2
    cooks_distance: float = 1
    vif: float = 10
    correlation: float = 0.9


class Resampling(Section):
    seed: int = 1
    folds: int = 10
    bootstrap: int = 500
    fold_column: str | None = None


class Report(Section):
    formats: list[Format] = ["html", "pdf"]
    row_values: bool = False
    authors: list[str] = []
    client: str | None = None
    date: str | None = None
    logo: str | None = None
    paper: Literal["a4", "letter"] = "a4"
    notes: str | None = None
    templates: str | None = None


class Spec(Section):
    version: Literal[1] = 1
    title: str | None = None
    question: str | None = None
    data: Data
    columns: dict[str, Column] = {}
    goal: Goal
    response: str
    predictors: Literal["all"] | list[str]
    ignore: list[str] = []
    focus: str | None = None
    keep: list[str] = []
    final: Literal["full", "selected"] = "selected"  # the default depends on the goal
    weights: str | None = None
    cluster: str | None = None
    strategy: StrategyName = "backward"
    criterion: CriterionName = "aic"
    drop_all_at_once: bool = False
    penalty: Literal["min", "1se"] | float = "min"
    thresholds: Thresholds = Thresholds()
    refit_without_influential: bool = True
    confidence: float = 0.95
    standard_errors: Literal["classical", "hc3"] = "classical"  # the default depends on the goal
    resampling: Resampling = Resampling()
    report: Report = Report()
