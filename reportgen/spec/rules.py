"""Rules between keys: which keys apply to a goal and strategy, and which choices conflict."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from reportgen.goals import GOALS
from reportgen.spec.families import family_conflicts
from reportgen.spec.models import PENALISED, Holdout, Rule, Spec
from reportgen.spec.origin import SpecProblem

_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")


def inapplicable_keys(spec: Spec) -> dict[tuple[str, ...], str]:
    """Return the keys that have no effect in this spec, each with the setting under which it would apply."""
    by_p_value = spec.criterion == "p_value"
    penalised = spec.strategy in PENALISED
    applies = {
        ("focus",): (GOALS[spec.goal].has_focus, "goal: effect"),
        ("randomised",): (GOALS[spec.goal].has_focus, "goal: effect"),
        ("measure",): (GOALS[spec.goal].has_focus, "goal: effect"),
        ("ignore",): (spec.predictors == "all", "predictors: all"),
        ("penalty",): (penalised, "strategy: lasso or ridge"),
        ("keep",): (not penalised, "a strategy other than lasso and ridge"),
        ("criterion",): (not penalised and spec.strategy != "none", "backward, forward, stepwise or best_subset"),
        ("drop_all_at_once",): (
            by_p_value and spec.strategy == "backward",
            "strategy: backward and criterion: p_value",
        ),
        ("lags",): (spec.standard_errors == "newey_west", "standard_errors: newey_west"),
        ("thresholds", "p_enter"): (by_p_value, "criterion: p_value"),
        ("thresholds", "p_remove"): (by_p_value, "criterion: p_value"),
    }
    return {key: needed for key, (fits, needed) in applies.items() if not fits}


def conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each combination of keys that is contradictory or unsupported."""
    yield from _given_but_inapplicable(spec)
    if GOALS[spec.goal].has_focus and spec.focus is None:
        yield ("goal",), "effect needs a focus. Add `focus:` with the term whose effect you want."
    if spec.strategy in PENALISED and GOALS[spec.goal].answer != "error":
        why = "shrinks coefficients towards zero, so they are biased and have no valid intervals"
        yield ("strategy",), f"{spec.strategy} {why}. Use it with goal: prediction, or use backward for {spec.goal}."
    if spec.strategy == "best_subset" and spec.criterion == "p_value":
        yield ("criterion",), "p_value compares only nested models, so best_subset cannot use it. Try bic or aic."
    cuts = spec.thresholds
    if (spec.strategy, spec.criterion) == ("stepwise", "p_value") and cuts.p_enter > cuts.p_remove:
        message = f"{cuts.p_enter:g} exceeds p_remove ({cuts.p_remove:g}), so a term could enter and leave for ever."
        yield ("thresholds", "p_enter"), f"{message} Set p_enter to {cuts.p_remove:g} or less."
    yield from _fold_conflicts(spec)
    yield from family_conflicts(spec)
    yield from _forecast_conflicts(spec)
    yield from _survey_conflicts(spec)
    yield from _dependence_conflicts(spec)
    yield from _rule_conflicts(spec)
    if spec.data.incomplete_rows == "impute" and (unsuited := why_not_imputed(spec)):
        yield ("data", "incomplete_rows"), unsuited[1]
    yield from _column_conflicts(spec)


def why_not_imputed(spec: Spec) -> tuple[str, str] | None:
    """Return why this spec cannot impute missing values, as a code for the report and a message, or else None."""
    if spec.absorb:
        why = "imputed values would ignore the absorbed effects, and so bias the estimates"
        return "absorbed", f"{why}. Move `absorb` to `predictors`, or use `drop`."
    if spec.survey:
        return "survey", "imputed values would ignore the survey's weights and strata. Use `drop`."
    if spec.standard_errors == "newey_west" and GOALS[spec.goal].answer == "effects":
        why = "imputed values would ignore their neighbours, and so make Newey-West errors too small"
        return "newey_west", f"{why}. Set `serial_correlation: true` in place of `standard_errors`, or use `drop`."
    return None


def _dependence_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield the conflicts among the keys on dependent rows: clusters, serial correlation and absorbed effects."""
    if spec.standard_errors in ("cr1", "cr2") and not (spec.cluster or spec.absorb or spec.serial_correlation is True):
        way_out = "Name their column under `cluster`, set `serial_correlation: true` for rows in order, or use hc3."
        yield ("standard_errors",), f"{spec.standard_errors} needs clusters. {way_out}"
    if spec.serial_correlation is True and spec.cluster:
        yield ("serial_correlation",), "`cluster` already says which rows depend on each other. Remove one of the two."
    if not spec.absorb:
        return
    why = "absorbed effects say nothing of a new unit"
    if GOALS[spec.goal].answer == "error":
        yield ("absorb",), f"{why}, so they cannot predict. List the columns under `predictors`, or change the goal."
    elif spec.holdout:
        yield ("holdout",), f"{why}, so a holdout cannot be scored. Remove it, or move `absorb` to `predictors`."


def _forecast_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key that a forecast needs and lacks, or cannot have."""
    if (forecast := spec.forecast) is None:
        return
    if (forecast.path is None) == (forecast.periods is None) or (forecast.sha256 and not forecast.path):
        yield ("forecast",), "give either the `path` of a file with the coming periods, or a count of `periods`."
    if spec.goal != "prediction":
        yield ("forecast",), "a forecast needs `goal: prediction`. Change the goal, or remove this."
    if spec.time is None:
        yield ("forecast",), "a forecast needs the rows' order. Name their date or period under `time`."
    if not spec.resampling.folds or spec.resampling.fold_column:
        why = "a forecast's intervals come from tests on later periods."
        yield ("forecast",), f"{why} Leave `resampling.folds` above 0, and remove any `fold_column`."


def _survey_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key whose results would not allow for the survey's design."""
    if not spec.survey:
        if spec.standard_errors == "survey":
            yield ("standard_errors",), "these errors need a design. Add `survey` with its weights, or remove this key."
        return
    in_the_sample = "would describe the sample, and not the population"
    refused = [
        (GOALS[spec.goal].answer == "error", ("goal",), f"an error of prediction {in_the_sample}. Use another goal"),
        (spec.holdout, ("holdout",), f"a holdout's score {in_the_sample}. Remove it"),
        (spec.resampling.fold_column, ("resampling", "fold_column"), "nothing is cross-validated. Remove this key"),
        (spec.weights, ("weights",), "rows cannot have inverse-variance weights too. Remove this key"),
        (spec.strategy != "none", ("strategy",), "a search's criteria would ignore the design. Use none"),
        (spec.absorb, ("absorb",), "effects cannot be absorbed. List the columns under `predictors`"),
        (spec.standard_errors not in (None, "survey"), ("standard_errors",), "the design sets them. Remove this key"),
        (spec.serial_correlation is True, ("serial_correlation",), "the design says how rows depend. Remove this key"),
    ]
    yield from ((key, f"under `survey`, {why}, or do without `survey`.") for is_given, key, why in refused if is_given)
    if spec.cluster and spec.cluster == spec.survey.strata:
        yield ("cluster",), "each stratum would be one sampling unit. Name the units within the strata, or remove this."


def _column_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each option under `columns` that does not suit its column's type."""
    for name, column in spec.columns.items():
        kind = column.stated_type
        if column.recode and kind == "date":
            yield ("columns", name, "recode"), "this renames levels, but the column's type is date. Remove one."
        if kind == "numeric" and (words := [new for new in column.recode.values() if not _NUMBER.fullmatch(new)]):
            problem = f"the column's type is numeric, but '{words[0]}' is not a number."
            yield ("columns", name, "recode"), f"{problem} Give each level a number such as 2.5, or remove `type`."
        if column.levels and kind != "categorical":
            yield ("columns", name, "levels"), f"only a categorical column has levels, and this is {kind}. Remove one."
        if len(set(column.levels)) < len(column.levels):
            yield ("columns", name, "levels"), "a level is listed twice. List each once."
        if column.flags and kind != "numeric":
            yield ("columns", name, "flags"), f"only numbers have flags, and this column is {kind}. Set type: numeric."
        if any(character.isdigit() for flag in column.flags for character in flag):
            yield ("columns", name, "flags"), "a flag has no digits. List only the mark that stands beside the number."
        if column.format and column.type == "numeric":
            yield ("columns", name, "format"), "only dates have a format. Remove this, or use type: date."


def _rule_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    for index, rule in enumerate(spec.data.exclude):
        if flaw := _malformed(rule):
            yield ("data", "exclude", index), flaw
    if spec.holdout and (flaw := _malformed_holdout(spec.holdout)):
        yield ("holdout",), flaw


def _malformed_holdout(holdout: Holdout) -> str | None:
    """Return what is wrong with the form of `holdout`, which is a file or a rule, or None if it is well formed."""
    given = holdout.model_dump(exclude_none=True).keys()
    if holdout.path is not None:
        return "give either a `path` or a rule, not both." if given - {"path", "sha256"} else None
    if not given or holdout.sha256:
        return "give a second file's `path`, or a rule such as {column: Year, above: 2009}."
    return _malformed(holdout)


def _given_but_inapplicable(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key that the user set although it has no effect in this spec."""
    for key, needed in inapplicable_keys(spec).items():
        section: Any = reduce(getattr, key[:-1], spec)
        if key[-1] not in section.model_fields_set:
            continue
        # A default copied from the reference misleads nobody, unless it names a method that will not run.
        names_a_method = key == ("penalty",) or (key == ("criterion",) and spec.strategy in PENALISED)
        if names_a_method or getattr(section, key[-1]) != type(section).model_fields[key[-1]].default:
            yield key, f"this key applies only with {needed}. Remove it, or change that."


def _fold_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    key, folds = ("resampling", "folds"), spec.resampling.folds
    if folds == 1:
        yield key, "one fold leaves no rows to fit on. Use 2 or more, or 0 to turn validation off."
    elif folds == 0 and spec.criterion == "cv_mse":
        yield key, "criterion: cv_mse needs folds. Use 2 or more, or another criterion."
    elif folds == 0 and spec.strategy in PENALISED and isinstance(spec.penalty, str):
        yield key, "choosing the penalty needs folds. Use 2 or more, or give `penalty` a number."
    elif folds == 0 and spec.resampling.fold_column:
        yield key, "0 turns validation off, but fold_column gives folds. Remove one of them."


def _malformed(rule: Rule) -> str | None:
    """Return what is wrong with the form of an exclusion or holdout rule, or None if it is well formed."""
    by_range = rule.above is not None or rule.below is not None
    tests = by_range + (rule.in_ is not None) + (rule.not_in is not None)
    if rule.ids is not None:
        return "give either `ids` or a `column` with its test. Use two entries." if rule.column or tests else None
    if rule.column is None or not tests:
        return "say which rows to leave out: `ids`, or a `column` with above, below, in or not_in."
    if tests > 1:
        return "a rule has one test: above and below, or in, or not_in. Use two entries."
    return None if rule.above is None or rule.below is None else _crossed_limits(rule.above, rule.below)


def _crossed_limits(above: Any, below: Any) -> str | None:
    if type(above) is not type(below):
        return "one limit is a date and the other a number. Give two of a kind."
    if above < below:
        return "every value is above the one limit or below the other, so no row would remain. Swap them."
    return None
