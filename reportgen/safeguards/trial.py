"""Defines `Trial`: one model that is fitted once, so that a safeguard can compare it with another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.dataset import ChangedPasses, Dataset
from reportgen.errors import ModelError
from reportgen.models.covariance import Covariance, Errors, covariances
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.pipeline import Fitted, with_disclosed_ranges
from reportgen.results.answer import Comparison, Estimate
from reportgen.safeguards.copies import with_copies_together
from reportgen.safeguards.unused import FileColumns
from reportgen.selection.search import Choice
from reportgen.spec.models import Spec
from reportgen.spec.patches import merged
from reportgen.stages.answer.contrasts import Averages, Contrast, between, contrasts
from reportgen.stages.answer.effects import state_answer
from reportgen.stages.answer.estimates import estimates
from reportgen.stages.context import Context, reduce_rows
from reportgen.stages.fit.joint_tests import p_value_of, wald_test
from reportgen.stages.fit.models import refuse_aliased_focus
from reportgen.stages.fit.serial_correlation import allow_for_serial_correlation
from reportgen.stages.fit.singletons import reduce_without_singletons
from reportgen.stages.impute import impute_missing_values
from reportgen.stages.validate.out_of_fold import CrossValidation, HeldOut

_MOST_LOST = 0.2  # the share of the rows that a patch may cost


class NotTriedError(ModelError):
    """A safeguard cannot be tried, for a reason that a report may print."""


@dataclass(frozen=True)
class Trial:
    """A model with its fit: the listed one, or that one with the patches of some safeguards."""

    data: Dataset  # as it was loaded
    context: Context
    fit: Fit
    file: FileColumns
    listed: Dataset  # the data of the model as listed

    @classmethod
    def of(cls, data: Dataset, fitted: Fitted, file: FileColumns, listed: Dataset) -> "Trial":
        return cls(data, fitted.context, fitted.fits.final, file, listed)

    @property
    def spec(self) -> Spec:
        return self.context.spec

    def patched(self, patch: Mapping[str, Any]) -> "Trial":
        """Return the trial of a patch: this model's final terms and those that the patch adds, with no new search.

        Raise a `ReportgenError` where the data cannot support it.
        """
        data = with_copies_together(self.data.patched(merged(self.decided, patch, ("analyses", ""))))
        context = reduce_without_singletons(data, data.formula)
        if data.spec.serial_correlation is not False:  # otherwise its test, which costs a fit, decides nothing
            context = allow_for_serial_correlation(context)[0]
        if context.n < (1 - _MOST_LOST) * self.context.n:
            raise NotTriedError(f"It would leave only {context.n:,} of the {self.context.n:,} rows.")
        imputations = self.context.data.imputations
        if imputations and context.n == self.context.n and data.columns.keys() == self.data.columns.keys():
            filled = replace(context.data, map=ChangedPasses(context.data.map, imputations[0]), imputations=imputations)
            context = reduce_rows(filled, context.formula)  # the same cells are missing, and imputing is slow
        else:
            context = impute_missing_values(context)[0]
        design = context.design
        dropped = set(self.context.design.terms_in(~self.fit.terms))
        terms = design.with_contained(design.mask([term for term in design.terms if term not in dropped]))
        refuse_aliased_focus(context, terms)
        if (fit := context.estimator.fit(terms, context.sample)) is None:
            raise NotTriedError(f"Its terms need more than {context.n:,} rows.")
        return replace(self, data=data, context=context, fit=fit)

    @property
    def decided(self) -> dict[str, Any]:
        """The keys that the data decided for this model. A stored spec has them, and must give the same trials."""
        spec = self.context.resolved_spec
        knots = {name: {"knots": spec.columns[name].knots} for name in self.context.formula.spline_columns}
        keys = ("cluster", "standard_errors", "lags", "serial_correlation")
        return {"columns": knots} | {key: getattr(spec, key) for key in keys}

    def has_the_fit_of(self, other: "Trial") -> bool:
        """Return whether the two models fit as many rows equally well, with the same kind of standard errors."""
        is_alike = (self.fit.n, self.context.errors.name) == (other.fit.n, other.context.errors.name)
        return is_alike and math.isclose(self.fit.deviance, other.fit.deviance, rel_tol=1e-9)

    def on_rows_of(self, other: "Trial") -> "Trial":
        """Return this model fitted again without the rows that the other one lacks."""
        if other.context.n == self.context.n:
            return self
        lost = np.flatnonzero(~np.isin(self.context.data.used_in_file(), other.context.data.used_in_file()))
        fit = self.context.estimator.fit(self.fit.terms, self.context.without_rows(lost), self.fit.penalty)
        return replace(self, fit=fit or self.fit)

    @property
    def unpenalised(self) -> UnpenalisedFit:
        if self.fit.unpenalised is None:
            raise NotTriedError(f"The model's terms need more than {self.context.n:,} rows.")
        return self.fit.unpenalised

    @cached_property
    def covariance(self) -> Covariance:
        request = self.unpenalised, self.context.errors
        return covariances([request])[request]

    @cached_property
    def averages(self) -> Averages:
        return Averages(with_disclosed_ranges(self.context))

    @cached_property
    def _own_contrasts(self) -> list[Contrast]:
        return contrasts(self.averages, self.unpenalised)

    @cached_property
    def _leading(self) -> dict[Comparison, Estimate]:
        if self.context.formula.focus:
            comparisons = [each.comparison for each in self._own_contrasts]
            return {each: value for each, value in zip(comparisons, self.estimates(comparisons), strict=True) if value}
        found = {(self.unpenalised, self.context.errors): self.covariance}
        effects = state_answer(self.averages.context, self.unpenalised, found).answer.effects
        return {each.comparison: each.value for each in effects if each.leading}

    @property
    def comparisons(self) -> list[Comparison]:
        """The comparisons of page one: the focus's, or else those of the leading predictors."""
        return list(self._leading)

    @property
    def page_one(self) -> list[Estimate]:
        """The estimate of each of `comparisons`."""
        return list(self._leading.values())

    def contrast(self, wanted: Comparison) -> Contrast | None:
        """Return this model's contrast for a comparison that another model may have chosen, if it has the column."""
        for each in self._own_contrasts:
            if _identity(each.comparison) == _identity(wanted):
                return each
        column = self.context.design.columns.get(wanted.name)
        if column is None or column.mean is None or wanted.kind in ("level", "coefficient"):
            return None
        ends = {"step": (column.mean, column.mean + wanted.step), "ratio": (column.mean, 1.1 * column.mean)}
        start, end = ends.get(wanted.kind) or (float(wanted.start or 0), float(wanted.end or 0))
        return between(self.averages, self.unpenalised, start, end, wanted)

    def estimates(self, comparisons: Sequence[Comparison]) -> list[Estimate | None]:
        """Return this model's estimate of each comparison, or None where it has none."""
        found = [self.contrast(each) for each in comparisons]
        values = iter(estimates(self.context, [each for each in found if each], self.unpenalised, self.covariance))
        return [next(values) if each else None for each in found]

    def added_to(self, other: Dataset) -> Mask:
        """Return the mask of this model's terms that the other data's formula does not list."""
        design = self.context.design
        return design.mask([term for term in design.terms if term not in other.formula.terms])

    def p_value(self, terms: Mask) -> float:
        """Return the p-value of these terms together. It is the classical one where the clusters are too few."""
        fit, hypothesis = self.unpenalised, self.unpenalised.hypothesis(terms)
        if not len(hypothesis):
            return np.nan
        request = fit, Errors("classical")
        test = wald_test(fit, self.covariance, hypothesis)
        return p_value_of(test or wald_test(fit, covariances([request])[request], hypothesis))

    @cached_property
    def held_out(self) -> HeldOut | None:
        """The out-of-fold error, as the report's own validation measures it, or None if that is turned off."""
        context = self.context
        if (folds := CrossValidation.plan(context)) is None:
            return None
        selector = context.selector
        is_full = context.spec.final == "full" and not selector.scope.is_wide(context.n)
        choices = folds.fixed(Choice(selector.scope.pool)) if is_full else folds.select(selector, "validate")
        return folds.held_out(choices, context.sample)


def _identity(comparison: Comparison) -> tuple[object, ...]:
    step = comparison.step if comparison.kind == "step" else None
    return comparison.kind, comparison.name, comparison.start, comparison.end, step
