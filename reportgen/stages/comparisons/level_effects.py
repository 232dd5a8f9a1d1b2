"""Subgroup effects (`by` under `goal: effect`), from the final model with the `by` column's interactions added."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows, Values
from reportgen.design.matrix import Design
from reportgen.design.scenarios import Change, RowTest
from reportgen.models.covariance import Covariance
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.multiplicity import holm
from reportgen.results.answer import Comparison, Estimate
from reportgen.results.comparisons import LevelEffect, LevelTest
from reportgen.results.data import ColumnSummary
from reportgen.results.models import FTest
from reportgen.stages.answer.contrasts import Averages, change_of_coefficient
from reportgen.stages.answer.estimates import as_estimates, can_estimate
from reportgen.stages.answer.measures import log_ratios
from reportgen.stages.comparisons.arms import arms_of
from reportgen.stages.comparisons.further import covariances_of, restated, with_terms
from reportgen.stages.comparisons.level_terms import as_categorical, with_products
from reportgen.stages.context import Context
from reportgen.terms import Part

_REPEATED = ("estimate", "std_error", "ci_low", "ci_high", "p_value")


def effects_by_level(
    context: Context, final: Fit, compared: Sequence[Comparison]
) -> tuple[dict[str, dict[str, LevelEffect]], dict[str, LevelTest | None]]:
    """Return the subgroup effects by `by` column and level, and each column's test that its levels' effects differ.

    The tests have Holm's correction over the columns.
    """
    found = {name: _effects_within(context, final, compared, name) for name in context.spec.by if compared}
    adjusted = holm(np.array([test.p_value if test else np.nan for _, test in found.values()])).tolist()
    tests = {
        name: LevelTest(**vars(test), holm_p_value=p_value) if test else None
        for (name, (_, test)), p_value in zip(found.items(), adjusted, strict=True)
    }
    return {name: levels for name, (levels, _) in found.items()}, tests


def _effects_within(
    context: Context, final: Fit, compared: Sequence[Comparison], name: str
) -> tuple[dict[str, LevelEffect], FTest | None]:
    """Return the effect within each level of one `by` column, and the test that those effects differ."""
    data, column = as_categorical(context.data, name)
    terms = with_products(context, context.design.terms_in(final.terms), column.name)
    wider = with_terms(context, data, terms)
    fit = wider.estimator.fit(wider.design.mask(terms), wider.sample)
    if not isinstance(fit, UnpenalisedFit):
        problem = f"an effect for each level of '{name}' needs more parameters than {context.n:,} rows can estimate."
        raise context.spec.origin.error(("by",), f"{problem} Merge its levels, or name another column.")
    (covariance,) = covariances_of([fit], context.errors)
    means, cells = _level_totals(wider, column)
    changes = [
        _within(wider, fit, comparison, column.name, code, means[code])
        for code in range(len(column.levels))
        for comparison in compared
    ]
    effects, test = _estimate(wider, fit, covariance, changes, len(compared))
    arms, levels = arms_of(context), {}
    for level, counts, own in zip(column.levels, cells, effects, strict=True):
        by_arm = {arm: int(counts[code]) for arm, code in arms.codes.items()} if arms else {}
        levels[level] = LevelEffect(int(counts.sum()), by_arm, int(counts[counts > 0].min()), effects=own)
        if first := own[0]:
            levels[level] = replace(levels[level], **{name: getattr(first, name) for name in _REPEATED})
    return levels, test


def _level_totals(context: Context, by: ColumnSummary) -> tuple[Floats, Ints]:
    """Return two arrays with a row for each level of `by`: the design's column means, and the counts by arm."""
    focus = context.formula.focus
    assert focus
    sizes = {name: count for name in focus.columns if (count := len(context.design.columns[name].groups))}
    totals = np.asarray(sum(context.data.map(partial(_block_totals, context.design, by, sizes), "Averaging")))
    sums, cells = np.hsplit(totals, [context.design.width])
    return sums / sums[:, :1], cells.astype(np.int64)


def _block_totals(design: Design, by: ColumnSummary, sizes: dict[str, int], rows: Rows) -> Floats:
    """Return a block's row for each level of `by`: the design's column sums, and then the counts of rows by arm."""
    count, shape = len(by.levels), (len(by.levels), *sizes.values())
    sums = np.zeros((count, design.width))
    for part in rows.in_slices(design.width):
        x = design.matrix(part.values, response=False) * design.sampling_weights(part.values)[:, None]
        sums += np.column_stack([np.bincount(part.values[by.name], column, count) for column in x.T])
    cells = np.ravel_multi_index([np.asarray(rows.values[name], np.int64) for name in (by.name, *sizes)], shape)
    return np.hstack([sums, np.bincount(cells, minlength=int(np.prod(shape))).reshape(count, -1)])


def _within(
    context: Context, fit: UnpenalisedFit, comparison: Comparison, by: str, code: int, means: Floats
) -> Change | None:
    """Return a comparison's before and after scenarios in the subgroup where column `by` has the level `code`.

    `means` are the design's column means in that subgroup. The result is None where the subgroup cannot estimate the
    comparison, as when it lacks a treatment arm.
    """
    if comparison.kind == "coefficient":
        change = change_of_coefficient(context, _coefficient_at(context.design, comparison.name, by, code))
    else:
        averages = Averages(context, partial(_is_at_level, by, code, None), means)
        change = restated(averages, fit, replace(comparison, averaged=False)).change
    if not can_estimate(fit, change.weights[None])[0]:
        return None
    return replace(change, possible=partial(_is_at_level, by, code, change.possible))


def _coefficient_at(design: Design, name: str, by: str, code: int) -> Floats:
    """Return the weights that add a coefficient to that of its product with one level of `by`."""
    own = set(design.recipes[design.names.index(name)])
    wanted = (own, own | {(Part(by, by), code)})
    return np.asarray(design.listed_coefficients[[set(recipe) in wanted for recipe in design.recipes]].sum(axis=0))


def _is_at_level(by: str, code: int, also: RowTest | None, values: Values) -> Mask:
    """Return which rows have the level `code` in the column `by`, and pass the test `also` if there is one."""
    return np.asarray((values[by] == code) & (also(values) if also else True))


def _estimate(
    context: Context, fit: UnpenalisedFit, covariance: Covariance, changes: list[Change | None], each: int
) -> tuple[list[tuple[Estimate | None, ...]], FTest | None]:
    """Return each subgroup's estimated effects, and Wald's test that they differ between the subgroups.

    `changes` has `each` comparisons for the first subgroup, and then as many for the next.
    """
    found: list[Estimate | None] = [None] * len(changes)
    indices, test = np.flatnonzero([change is not None for change in changes]), None
    if len(indices):
        possible = [change for change in changes if change]
        (values, gradients), ratios = fit.differences(possible), log_ratios(context, fit, possible)
        estimated = as_estimates(context, fit, covariance, values, gradients, ratios=ratios)
        for index, value in zip(indices, estimated, strict=True):
            found[index] = value
        # Equal ratios are unequal differences, so the levels are compared on the scale that their table has.
        test = _test_differences(covariance, *(ratios or (values, gradients)), indices % each)
    return [tuple(found[start : start + each]) for start in range(0, len(found), each)], test


def _test_differences(covariance: Covariance, values: Floats, gradients: Floats, comparison: Ints) -> FTest | None:
    """Return Wald's test that each comparison is the same in all the levels where it has a standard error."""
    usable = ~covariance.undefined(gradients)
    runs = [np.flatnonzero(usable & (comparison == each)) for each in np.unique(comparison)]
    before, after = np.concatenate([run[:-1] for run in runs]), np.concatenate([run[1:] for run in runs])
    if not len(before):
        return None
    return covariance.f_test(values[after] - values[before], gradients[after] - gradients[before])
