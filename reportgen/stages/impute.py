"""Missing values: the imputations of `incomplete_rows: impute`, and the check of imputing against dropping rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.data.dataset import ChangedPasses, Dataset, all_rows
from reportgen.data.rows import Rows, is_missing_value
from reportgen.design.matrix import Design
from reportgen.imputation.chain import IMPUTATIONS, impute
from reportgen.imputation.fold_imputer import FoldImputer, impute_other_rows
from reportgen.imputation.imputed_values import Imputation
from reportgen.imputation.obstacles import Obstacle, tied_columns, too_large, too_little_known
from reportgen.models.fit import Fit
from reportgen.models.pooled import pool
from reportgen.results.missing_values import MissingValues, Pattern
from reportgen.results.thresholds import MANY_GAPS
from reportgen.spec.rules import why_not_imputed
from reportgen.stages.comparisons.level_terms import with_every_term
from reportgen.stages.context import Context, reduce_rows
from reportgen.stages.refit.variants import Variant, on_other_rows, sample_of
from reportgen.stages.select import select

_MOST_PATTERNS = 10
# Estimated seconds: of an imputation that the spec asks for, and of one that only serves a check.
_LONGEST_IMPUTATION, _LONGEST_CHECK = 60, 3


@dataclass(frozen=True)
class Imputed:
    """The counts of imputed rows, of imputed datasets searched for terms, and of those that chose the same terms."""

    rows: int = 0
    agreeing: int | None = None
    searched: int | None = None


@dataclass(frozen=True)
class MissingValueCheck:
    """The check that handles missing values the other way (imputed or dropped), or the reason why there is none."""

    variants: tuple[Variant, ...] = ()
    unchecked: str | None = None


def impute_missing_values(context: Context) -> tuple[Context, Imputed]:
    """Return the context with missing values imputed, if the spec asks for that, and an account of the imputation.

    The new context's estimator pools every reported fit. Searches and diagnostics see its first imputation.
    """
    if (task := rows_to_impute(context)) is None:
        return context, Imputed()
    design, rows = task
    if context.goal.answer == "error":
        return _imputed_for_prediction(context, FoldImputer.of(design, rows)), Imputed(_incomplete(rows))
    imputations = impute(design, rows, context.spec.resampling.seed)
    imputed = Imputed(_incomplete(rows))
    if context.spec.strategy == "none":
        return _with_imputations(context, imputations), imputed
    chosen = np.array([select(_with_imputations(context, imputations, each)).terms for each in range(len(imputations))])
    differences = (chosen[:, None] != chosen).sum(axis=2)
    first = int(differences.sum(axis=1).argmin())  # the one whose selection is nearest to the majority's
    imputed = replace(imputed, agreeing=int((differences[first] == 0).sum()), searched=len(chosen))
    return _with_imputations(context, imputations, first), imputed


def rows_to_impute(context: Context) -> tuple[Design, Rows] | None:
    """Return the imputation model's design and all the rows, or None if there is nothing to impute."""
    data = context.data
    for_new_rows = context.goal.answer == "error"  # which may lack values though these rows lack none
    if data.spec.data.incomplete_rows != "impute" or not (for_new_rows or _lacking_a_predictor(data)):
        return None
    widest = with_every_term(context)
    found = _fetch(widest.data, widest.design, _LONGEST_IMPUTATION)
    if isinstance(found, Obstacle):
        raise data.spec.origin.error(("data", "incomplete_rows"), found.message)
    return (widest.design, found) if for_new_rows or _incomplete(found) else None


def _lacking_a_predictor(data: Dataset) -> bool:
    return any(data.columns[name].missing for name in data.formula.predictor_columns)


def _incomplete(rows: Rows) -> int:
    return int(np.any([is_missing_value(column) for column in rows.values.values()], axis=0).sum())


def _fetch(data: Dataset, design: Design, most_seconds: float) -> Rows | Obstacle:
    """Return all the rows in memory, with their missing values, or the reason why they cannot be imputed."""
    if obstacle := tied_columns(data) or too_large(data, design, most_seconds):
        return obstacle
    with_keys, with_missing = all_rows(data.map, "Imputing"), all_rows(data.unimputed, "Imputing")
    rows = replace(with_keys, values={**with_keys.values, **with_missing.values})
    return too_little_known(rows, design) or rows


def _with_imputations(context: Context, imputations: tuple[Imputation, ...], first: int = 0) -> Context:
    """Return the context of the multiply imputed data. Variable selection will use imputation number `first`."""
    imputations = imputations[first:] + imputations[:first]
    data = replace(context.data, map=ChangedPasses(context.data.map, imputations[0]), imputations=imputations)
    return reduce_rows(data, context.formula)


def _imputed_for_prediction(context: Context, fold_imputer: FoldImputer) -> Context:
    """Return the context with each missing value, in the holdout too, imputed once and without the response.

    Random draws would only add to the error of a prediction.
    """
    data, holdout = context.data, context.data.holdout
    if holdout:
        holdout = replace(holdout, map=ChangedPasses(holdout.map, partial(impute_other_rows, fold_imputer.model)))
    data = replace(data, map=ChangedPasses(data.map, fold_imputer.imputation), holdout=holdout)
    return replace(reduce_rows(data, context.formula), fold_imputer=fold_imputer)


def check_missing_values(context: Context, final: Fit, imputed: Imputed) -> MissingValueCheck:
    """Refit the final terms on the complete rows if values were imputed, or with imputation if rows were dropped."""
    if context.goal.answer != "effects" or not _lacking_a_predictor(context.data):
        return MissingValueCheck()
    if context.spec.data.incomplete_rows == "impute":
        return _on_complete_rows(context, final) if imputed.rows > MANY_GAPS * context.n else MissingValueCheck()
    return _with_values_imputed(context, final)


def _on_complete_rows(context: Context, final: Fit) -> MissingValueCheck:
    complete = on_other_rows(context, context.design.terms, with_missing=False)
    fit = complete and context.estimator.fit(final.terms, sample_of(context, complete))
    return MissingValueCheck((Variant("complete_rows", fit),)) if fit else MissingValueCheck()


def _with_values_imputed(context: Context, final: Fit) -> MissingValueCheck:
    data = context.data
    if data.rows.count_removed("missing") <= MANY_GAPS * context.n:
        return MissingValueCheck()
    if not any(data.columns[name].missing for name in context.design.data_columns(final.terms)):
        return MissingValueCheck()  # the check on all rows that have the final model's columns says all there is
    wider = on_other_rows(context, context.design.terms, with_missing=True)
    if not wider or wider.rows.used - context.n <= MANY_GAPS * wider.rows.used:
        return MissingValueCheck()
    if unsuited := why_not_imputed(context.spec):
        return MissingValueCheck(unchecked=unsuited[0])
    rows = _fetch(wider, context.design, _LONGEST_CHECK)
    if isinstance(rows, Obstacle):
        return MissingValueCheck(unchecked=rows.code)
    filled = (ChangedPasses(wider.map, each) for each in impute(context.design, rows, data.spec.resampling.seed))
    fit = pool([context.estimator.fit(final.terms, sample_of(context, replace(wider, map=each))) for each in filled])
    return MissingValueCheck((Variant("imputed", fit),)) if fit else MissingValueCheck(unchecked="too_few_rows")


def describe_missing_values(
    context: Context, imputed: Imputed, missing_value_check: MissingValueCheck
) -> MissingValues | None:
    """Return the counts and commonest patterns of missing values, or None where no row is incomplete."""
    data = context.data
    if not (incomplete := data.rows.count_removed("missing") + imputed.rows):
        return None
    named = (each for each in data.missing_patterns.items() if each[0])  # () pools the rarest
    commonest = sorted(named, key=lambda each: (-each[1], each[0]))[:_MOST_PATTERNS]
    # What a handful of rows lack could single them out.
    patterns = [Pattern(*each) for each in commonest if each[1] >= data.spec.report.min_group]
    incomplete = max(incomplete, data.missing_patterns.total())
    if rest := incomplete - sum(each.count for each in patterns):
        patterns.append(Pattern((), rest))
    was_imputed = context.data.imputations or any(variant.name == "imputed" for variant in missing_value_check.variants)
    return MissingValues(
        rows=data.rows.read - data.rows.count_removed("rule", "ids", "holdout"),
        incomplete=incomplete,
        patterns=tuple(patterns),
        imputed=imputed.rows,
        imputations=IMPUTATIONS if was_imputed else 0,
        agreeing=imputed.agreeing,
        searched=imputed.searched,
        unchecked=missing_value_check.unchecked,
    )
