"""The spec's keys, defaults and descriptions. The JSON Schema and docs/spec.md come from here."""

# ruff: noqa: RUF012 (Pydantic copies a default for each instance)

import codecs
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reportgen.goals import GOALS
from reportgen.spec.fields import (
    AnyCase,
    FilePath,
    Limit,
    Markers,
    Number,
    OneOrMore,
    Positive,
    Section,
    Share,
    Text,
    Texts,
    as_choice,
    date_format,
    row_numbers,
)
from reportgen.spec.origin import Origin
from reportgen.spec.report import Report

GoalName = Literal["prediction", "explanation", "effect"]
StrategyName = Literal["backward", "forward", "stepwise", "best_subset", "lasso", "ridge", "none"]
CriterionName = Literal["aic", "aicc", "bic", "adj_r2", "p_value", "cv_mse"]
FamilyName = Literal["gaussian", "binomial", "poisson"]
SafeguardName = Literal["staggered", "repeats", "trends", "curves", "gaps"]
MeasureName = Literal["difference", "ratio", "odds_ratio", "standardised"]
ErrorsName = Literal["classical", "hc3", "cr1", "cr2", "newey_west", "survey"]

PENALISED = ("lasso", "ridge")

_Squeezed = BeforeValidator(lambda value: "".join(value.lower().split()) if isinstance(value, str) else value)


_RowNumber = Annotated[int, Field(ge=1)]
_Sha256 = Annotated[Text, _Squeezed, Field(pattern="^[0-9a-f]{64}$")]


def _as_step(text: str) -> str:
    length = r"(?=[\d.]*[1-9])\d+(\.\d+)?(e[-+]\d+)?( (second|minute|hour|day|week|month|quarter|year)s?)?"
    if not re.fullmatch(rf"{length}|(?=.)(Mon ?)?(Tue ?)?(Wed ?)?(Thu ?)?(Fri ?)?(Sat ?)?(Sun)?", text):
        raise ValueError("write a number with its unit, such as `1 month`, or working days, such as `Mon Tue Wed`.")
    return text


_Step = Annotated[Text, AfterValidator(_as_step)]


class Rule(Section):
    ids: Texts | None = None
    """The rows to leave out, by id."""
    column: Text | None = None
    """The column that a rule tests. It may be any column but the response."""
    above: Limit | None = None
    """Leave out rows with a larger value, or a later date."""
    below: Limit | None = None
    """Leave out rows with a smaller value, or an earlier date."""
    in_: Texts | None = Field(None, alias="in")
    """Leave out rows with one of these values."""
    not_in: Texts | None = None
    """Leave out rows with any other value."""


class Exclusion(Rule):
    reason: Annotated[Text, Field(pattern=r"\S")]
    """Why these rows are left out, which the report prints. A sensitivity check puts back any left out by id."""


class Holdout(Rule):
    path: FilePath | None = None
    """In place of a rule, a second file with the same columns, relative to the spec."""
    sha256: _Sha256 | None = None
    """The holdout file's SHA-256 hash. If it is given, a file with any other hash is refused."""


class Forecast(Section):
    path: FilePath | None = None
    """A file with the coming periods and their predictors, relative to the spec."""
    periods: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """In place of a file, how many periods to forecast, where every predictor follows from the date and from lags."""
    sha256: _Sha256 | None = None
    """The forecast file's SHA-256 hash. If it is given, a file with any other hash is refused."""


class Data(Section):
    path: FilePath | None = None
    """The data file, relative to the spec. Required, unless Python passes a DataFrame."""
    id: Text | None = None
    """The column that names rows in the report. Without it, rows are numbered from 1."""
    missing: Markers = ["NA"]
    """The values that mark a missing cell. An empty cell is always missing."""
    sha256: _Sha256 | None = None
    """The data file's SHA-256 hash. If it is given, a file with any other hash is refused."""
    only: dict[Text, Annotated[Texts, Field(min_length=1)]] = {}
    """Use only the rows with these values, as in `{region: [North, East]}`. The report says nothing of the others."""
    one_value: Texts = []
    """An output folder's spec lists here the columns that lost a role, such as `cluster`, for having one value."""
    exclude: list[Exclusion] = []
    """Rows to leave out before any fit."""
    singletons: Annotated[Literal["drop", "keep"], AnyCase] = "drop"
    """`drop` sets aside a row that alone determines a coefficient. `keep` fits it, and roughly discloses its values."""
    incomplete_rows: Annotated[Literal["drop", "impute"], AnyCase] = "drop"
    """`drop` leaves out a row that lacks a predictor. `impute` imputes the missing values, and uses the row."""
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells, or `tab`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    thousands: Literal[",", ".", " ", "'", ""] | None = None
    """The mark between thousands."""
    encoding: Text | None = None
    """The text encoding, such as `utf-8` or `windows-1252`."""
    encoding_guessed: bool | None = None
    """An output folder's spec sets this where `encoding` was a guess, which the report then says."""
    header_row: Annotated[_RowNumber | list[_RowNumber] | None, BeforeValidator(row_numbers)] = None
    """The line or sheet row that holds the column names, from 1. A list such as `[1, 2]` joins those rows."""
    skip_rows: Annotated[list[_RowNumber], OneOrMore] | None = None
    """The rows under the header that are not data. If this is given, even as `[]`, all other rows count as data."""
    last_row: _RowNumber | None = None
    """The last line or sheet row of the data. With it, no other row is taken for a note or total."""
    sheet: Text | None = None
    """The sheet of a workbook."""

    @field_validator("separator", mode="before")
    @classmethod
    def _tab_by_name(cls, value: Any) -> Any:
        return "\t" if as_choice(value) in ("tab", "\\t") else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(codecs.lookup(name).name)
        except (LookupError, ValueError):
            raise ValueError(f"'{name}' is not a text encoding. Try utf-8, utf-16 or windows-1252.") from None
        return name


class Column(Section):
    label: Text | None = None
    """What the report calls this column."""
    unit: Text | None = None
    """The column's unit of measurement."""
    type: Annotated[Literal["numeric", "categorical", "date"], AnyCase] | None = None
    """The column's type, where its cells leave doubt."""
    format: Annotated[Text, AfterValidator(date_format)] | None = None
    """How the column's dates are written, such as `%d/%m/%Y`, where the cells leave doubt."""
    years_from: Annotated[int, Field(ge=1, le=9900)] | None = None
    """Two-digit years fall in the hundred years from this one. By default they take the shortest span before 2050."""
    utc_offset: Annotated[Number, Field(gt=-100, lt=100)] | None = None
    """The zone in which the report shows times that have one, in hours from UTC. By default it is the first time's."""
    step: _Step | None = None
    """For the column of `time`, the length of a period, such as `1 month`, `15 minutes` or `Mon Tue Wed Thu Fri`."""
    by_unit: bool = False
    """An output folder's spec sets this for the column of `time` where its lags were taken within each unit."""
    recode: dict[Text, Annotated[Text, Field(pattern=r"\S")]] = {}
    """New names for levels, as `{old: new}`, or numbers under `type: numeric`. Levels that get one name are merged."""
    levels: Texts = []
    """The order of the column's levels. The first is the reference, and any that are not listed follow."""
    flags: Annotated[list[Annotated[Text, Field(pattern=r"\S")]], OneOrMore] = []
    """Marks beside a number, such as the `+` of `250,000+`. The number is kept, and the report counts each mark."""
    knots: Annotated[int, Field(ge=3, le=7)] | Annotated[list[Limit], Field(min_length=3, max_length=20)] | None = None
    """The knots of `spline(x)`: a count from 3 to 7, placed at quantiles, or a list of values. The default is 4."""
    reference: Text | None = None
    """The level that the others are compared with. By default it is the first."""
    center: bool = False
    """Subtract the mean, after a log or root and before powers and products."""
    missing: Markers = []
    """More markers of a missing cell, for this column alone."""
    valid: Markers = []
    """Values that are real, though they look like codes for a missing one, as 999 does."""

    @property
    def stated_type(self) -> str | None:
        """The column's `type`, or else the type that its other options imply, or None if the data decide."""
        return self.type or ("categorical" if self.recode or self.levels else "numeric" if self.flags else None)


class Survey(Section):
    weights: Text
    """The column of sampling weights: how many in the population each row stands for. Their scale does not matter."""
    strata: Text | None = None
    """The column of strata. The sampling units, which `cluster` names, are nested in them."""


class Thresholds(Section):
    p_enter: Share = 0.10
    """With `criterion: p_value`, a term enters the model if its p-value is below this."""
    p_remove: Share = 0.10
    """With `criterion: p_value`, a term leaves the model if its p-value is above this."""
    leverage: Annotated[Literal["2(p+1)/n", "2p/n"] | Annotated[Positive, Field(le=1)], _Squeezed] = "2(p+1)/n"
    """A row has high leverage if its hat value is above this."""
    std_residual: Positive = 2.0
    """A row is an outlier if the absolute value of its standardised residual is above this."""
    cooks_distance: Positive = 1.0
    """A row is influential if its Cook's distance is above this."""
    vif: Annotated[Number, Field(ge=1)] = 10.0
    """A term is collinear if its variance inflation factor is above this."""
    correlation: Annotated[Positive, Field(le=1)] = 0.9
    """A pair of columns is flagged if the absolute value of its correlation is above this."""


class Resampling(Section):
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """The random seed, which fixes the folds, resamples, subsamples and imputations."""
    folds: Annotated[int, Field(ge=0, le=100)] = 10
    """The number of cross-validation folds. 0 turns validation off."""
    bootstrap: Annotated[int, Field(ge=0, le=100_000)] = 500
    """The number of bootstrap resamples that measure the selection's stability. 0 turns that off."""
    fold_column: Text | None = None
    """A column that gives each row's fold, in place of `folds`."""


def _is_true(value: Any) -> bool:
    """Return whether a value means true, in any spelling that a boolean key accepts."""
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        return False


class Spec(Section):
    """A reportgen spec."""

    version: Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)] = 1
    """The version of the spec format."""
    extends: FilePath | None = None
    """Another spec file to start from. This one's keys override it. Each file's paths are relative to that file."""
    title: Text | None = None
    """The report's title."""
    question: Text | None = None
    """The question that the report answers."""
    data: Data
    """The file, and which of its rows to use."""
    derive: Annotated[dict[Annotated[Text, Field(pattern=r"\S")], Text], Field(max_length=200)] = {}
    """New columns, as `name: expression`. Each may use the file's columns, and those above it."""
    columns: dict[Text, Annotated[Column, BeforeValidator(lambda value: value or {})]] = {}
    """Options for single columns, by name."""
    goal: Annotated[GoalName, AnyCase]
    """What the model is for: to predict new rows, to describe what goes with the response, or one term's effect."""
    response: Text
    """The column to model: `y`, `log(y)` or `sqrt(y)`."""
    family: Annotated[FamilyName, AnyCase] | None = None
    """The kind of response. By default it is `poisson` with `exposure`, `binomial` with `event` or for 0/1,
    true/false or yes/no, and otherwise `gaussian`."""
    event: Text | None = None
    """For a response with two values, the one whose probability is modelled. By default 1, true or yes."""
    exposure: Text | None = None
    """For a count, the column that it is a rate of, such as years at risk. Its log is an offset."""
    predictors: Literal["all"] | Annotated[Texts, Field(min_length=1)]
    """The candidate terms, or `all`."""
    ignore: Texts = []
    """Columns that `predictors: all` leaves out."""
    focus: Text | None = None
    """The term whose effect is wanted. Required by `goal: effect`."""
    measure: Annotated[MeasureName, AnyCase] = "difference"
    """The scale of the focus's effect. `ratio` is that of the adjusted means, and `standardised` is Cohen's d."""
    keep: Texts = []
    """Terms that selection may not drop."""
    final: Annotated[Literal["full", "selected"], AnyCase] = "selected"
    """The model that the report answers with. The default is `full` for `goal: explanation` and `strategy: none`."""
    weights: Text | None = None
    """A column of inverse-variance weights. For sampling weights, use `survey`."""
    survey: Survey | None = None
    """The design of a sample survey. Every estimate and average is then weighted, and `strategy` is `none`."""
    cluster: Text | None = None
    """A column whose shared values mark rows that are not independent. Under `survey`, the sampling units."""
    absorb: Texts = []
    """Columns whose levels each get a fixed effect, which is fitted and not listed."""
    time: Text | None = None
    """A date or a number that orders the rows."""
    serial_correlation: Annotated[Literal["auto"] | bool, _Squeezed] = "auto"
    """Whether neighbouring rows are treated as dependent. With `auto`, the residuals decide."""
    holdout: Holdout | None = None
    """Rows that take no part in the analysis, and on which the final model is scored once."""
    forecast: Forecast | None = None
    """The coming periods of `time` to forecast, under `goal: prediction`."""
    by: Texts = []
    """Columns that define subgroups. The report gives the effect, or the prediction error, within each level."""
    nested_models: dict[Text, Annotated[Texts, BeforeValidator(lambda value: [] if value is None else value)]] = {}
    """Named models to set side by side. Each adds its terms, which need not be predictors, to those before it."""
    randomised: bool = False
    """The focus was assigned at random. The effect is then worded as caused, and `strategy` is `none` by default."""
    strategy: Annotated[StrategyName, AnyCase] = "backward"
    """The method that selects the terms."""
    criterion: Annotated[CriterionName, AnyCase] = "aic"
    """The criterion by which the search compares models."""
    drop_all_at_once: bool = False
    """For backward selection by p-value: each round drops every term over the threshold."""
    penalty: Annotated[Literal["min", "1se"] | Positive, _Squeezed] = "min"
    """For lasso and ridge: the best cross-validated penalty, the largest within one standard error, or a number."""
    thresholds: Thresholds = Field(default_factory=Thresholds)
    """The thresholds for selecting terms, and for flagging rows and columns."""
    refit_without_influential: bool = True
    """Refit and select again without the influential rows."""
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    """The confidence level of every interval."""
    standard_errors: Annotated[ErrorsName, AnyCase] | None = None
    """How standard errors are computed. By default that follows from the family, and from how the rows depend."""
    lags: Annotated[int, Field(ge=0, le=1000)] | None = None
    """For `newey_west`, how many periods apart errors may be correlated."""
    safeguards: Literal["auto"] | Annotated[list[Annotated[SafeguardName, AnyCase]], OneOrMore] = "auto"
    """Checks for common mistakes. `auto` tries all and applies any that matter, a list applies those, `[]` none."""
    resampling: Resampling = Field(default_factory=Resampling)
    """The settings of cross-validation and the bootstrap."""
    analyses: Annotated[dict[Annotated[Text, Field(pattern=r"\S")], dict[Text, Any]], Field(max_length=30)] = {}
    """Further analyses for the same report, as `name: patch`. A patch holds the keys that differ from this spec's."""
    for_each: Text | None = None
    """A column, each of whose values gets a whole report of its own."""
    group: Text | None = None
    """An output folder's spec sets this to its value of the `for_each` column, which follows the title."""
    report: Report = Field(default_factory=Report)
    """What the documents look like."""

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _inherits_measure: bool = PrivateAttr(False)

    @property
    def imputes_new_rows(self) -> bool:
        """Whether missing predictors are imputed in new rows too, which holds only for `goal: prediction`.

        Under the other goals the imputations draw on the response, which a new row lacks.
        """
        return self.data.incomplete_rows == "impute" and self.goal == "prediction"

    @property
    def inherits_measure(self) -> bool:
        """Whether `measure` was written for another response or family, which a patch has since changed."""
        return self._inherits_measure

    @property
    def weight_column(self) -> str | None:
        """The column that weights the rows, by inverse variances or by a survey's sampling weights."""
        return self.survey.weights if self.survey else self.weights

    def tries(self, safeguard: str) -> bool:
        """Return whether a run tries this safeguard, under `auto` or because the spec lists it."""
        return self.safeguards == "auto" or safeguard in self.safeguards

    @property
    def second_files(self) -> dict[str, Holdout | Forecast]:
        """The sections that name a file beside the data, by their keys."""
        sections = {"holdout": self.holdout, "forecast": self.forecast}
        return {key: section for key, section in sections.items() if section and section.path is not None}

    @property
    def origin(self) -> Origin:
        return self._origin

    def with_keys(self, section: str, **keys: Any) -> "Spec":
        """Return a copy of the spec with some keys of one section replaced, without validating them."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=keys)})

    @field_validator("predictors", "safeguards", mode="before")
    @classmethod
    def _special_word_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        word = "all" if info.field_name == "predictors" else "auto"
        return word if isinstance(value, str) and as_choice(value) == word else value

    @model_validator(mode="wrap")
    @classmethod
    def _defaults_by_goal(cls, given: Any, validate: Callable[[Any], "Spec"]) -> "Spec":
        """Validate a spec with the defaults of `strategy` and `final`, which depend on its other keys."""
        if not isinstance(given, Mapping):
            return validate(given)
        defaults = {name for name in ("strategy", "final") if given.get(name) is None}
        if "strategy" in defaults and (given.get("survey") or _is_true(given.get("randomised"))):
            given = {**given, "strategy": "none"}
        goal, strategy = as_choice(given.get("goal")), as_choice(given.get("strategy"))
        by_goal = GOALS.get(goal if isinstance(goal, str) else "", GOALS["prediction"])
        final = "full" if strategy == "none" else by_goal.final
        spec = validate({**given, "final": final} if "final" in defaults else given)
        spec.model_fields_set.difference_update(defaults)  # so that a patched spec chooses them afresh
        return spec
