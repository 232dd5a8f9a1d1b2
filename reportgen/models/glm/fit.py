"""A fitted generalised linear model, and the weighted least-squares problem of its last IRLS step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design, Setting
from reportgen.design.scenarios import Change, set_to
from reportgen.families import Family
from reportgen.models.fit import NEARLY_ONE, UnpenalisedFit, WorkingModel, WorkingRows, working_rows
from reportgen.models.glm.batch import Batch
from reportgen.models.glm.cases import Cases, HeldCases
from reportgen.models.glm.irls import ROUGH
from reportgen.models.glm.likelihood import Likelihood
from reportgen.models.glm.residuals import chance_beyond, surprising_residual
from reportgen.models.glm.surface import Surface, quadratic_of
from reportgen.models.marginal import MeanRequest, standardised_means
from reportgen.numerics.least_squares import qr_r, solve
from reportgen.resampling.groups import Groups

# Importance refits the model without each term. Where the terms times the cubed rank pass the first of these, as from
# about 200 columns, a term whose Wald statistic is under the second, as a share of the null deviance, keeps that.
_MANY_REFITS, _SLIGHT_IMPORTANCE = 2e9, 0.001
_LARGEST_LINK = 300.0


def working_matrix(design: Design, family: Family, columns: Ints, coefficients: Floats, rows: Rows) -> Floats:
    """Return IRLS's weighted [X z] about these coefficients, where z is the working response."""
    matrix = design.matrix(rows.values, columns)
    linear = matrix[:, :-1] @ coefficients
    eta = linear + design.offset(rows.values)
    variances = family.variance(eta)
    matrix[:, -1] = linear + (matrix[:, -1] - family.mean(eta)) / variances
    return np.asarray(matrix * np.sqrt(variances * design.sampling_weights(rows.values))[:, None])


@dataclass(frozen=True)
class GlmModel(WorkingModel):
    """The weighted least-squares problem of a GLM's last IRLS step."""

    family: Family
    separated: bool  # the coefficients are then Firth's
    overdispersion: float  # Pearson's dispersion where counts are overdispersed, and otherwise 1

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def classical_scale(self) -> float:
        """The factor on the classical covariance: Pearson's dispersion if overdispersed, as in `quasipoisson`, or 1."""
        return self.overdispersion

    @property
    def residuals_understate_variance(self) -> bool:
        """Whether the fit is separated. The separating rows then have residuals near zero, however little they tell."""
        return self.separated

    @property
    def df_for_intervals(self) -> float:
        return np.inf

    def may_have_leverage_one(self, groups: Groups) -> bool:
        """Return whether a row's leverage could be near 1. A logistic working weight is at most a quarter."""
        return self.family.name != "binomial" or groups.any_holds(4 * NEARLY_ONE, self.solution)

    def matrix(self, rows: Rows) -> Floats:
        solution = self.solution
        return working_matrix(self.design, self.family, solution.columns, solution.coefficients, rows)

    def rows(self, rows: Rows) -> WorkingRows:
        working, y = working_rows(self.matrix(rows), self.solution), self.design.observed(rows.values)
        eta = working.fitted + self.design.offset(rows.values)
        mean, deviances = self.family.mean(eta), np.maximum(self.family.deviances(y, eta), 0)
        return replace(
            working,
            fitted=mean,
            slope=working.root_weights**2 / self.design.sampling_weights(rows.values),
            deviance_residuals=np.sign(y - mean) * np.sqrt(deviances),
        )

    def expected_outliers(self, cut: float, excerpt: Rows, n: int) -> float:
        return n * float(chance_beyond(self.family, self.rows(excerpt).fitted, cut).mean())

    def least_surprise(self, n: int) -> float:
        return surprising_residual(n)

    def refitted(self, rows: Rows) -> "GlmModel":
        columns, start = self.solution.columns, self.solution.coefficients
        cases = Cases.of(self.design, rows, columns)
        basis = solve(qr_r(np.column_stack([cases.x, cases.y])), np.arange(len(columns)))
        mean = np.array([(cases.y.sum() + 0.5) / (np.exp(cases.offset).sum() + 1)])  # a subsample may have no event
        null = np.append(self.family.link(mean), np.zeros(len(columns) - 1))
        surface = Surface(Batch.of_one(self.family, HeldCases.of(cases, basis), basis.rank), basis, null)
        found = surface.estimate(start)
        solution = replace(found.solution, columns=columns[basis.columns], aliased=columns[basis.aliased])
        return replace(self, solution=solution, df_residual=rows.count - basis.rank, separated=found.separated)

    def cases(self, rows: Rows) -> Cases:
        """Return the rows as data whose plain likelihood this fit maximises: if separated, Firth's adjusted data."""
        cases = Cases.of(self.design, rows, self.solution.columns)
        if not self.separated:
            return cases
        y, times = self.family.firth_data(cases.y, self.rows(rows).leverage / cases.times)
        return replace(cases, y=y, times=times * cases.times)


@dataclass(frozen=True, eq=False)
class GlmFit(UnpenalisedFit):
    """An unpenalised logistic or Poisson fit, whose effects are averaged over the rows (marginal standardisation)."""

    working: GlmModel
    likelihood: Likelihood

    @property
    def own_measures(self) -> dict[str, float | bool]:
        model, dispersion = self.working, self.working.solution.rss / self.df_residual
        return {"separated": model.separated, "dispersion": dispersion, "overdispersed": model.overdispersion > 1}

    def differences(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        requests = [(scenario, change.possible) for change in changes for scenario in (change.before, change.after)]
        means, gradients = self._means(requests)
        return means[1::2] - means[::2], gradients[1::2] - gradients[::2]

    def baselines(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        return self._means([(change.before, change.possible) for change in changes])

    def averages(self, settings: Sequence[Setting], mean_rows: Floats) -> tuple[Floats, Floats]:
        """Return each setting's mean response and its gradient on the link's scale, which keeps intervals in range."""
        family = self.likelihood.family
        means, gradients = self._means([(set_to(self.design, setting), None) for setting in settings])
        with np.errstate(divide="ignore"):  # a mean may round to 0 or 1
            linked = np.clip(family.link(means), -_LARGEST_LINK, _LARGEST_LINK)
        return linked, gradients / family.variance(linked)[:, None]

    def as_means(self, averages: Floats) -> tuple[Floats, Floats]:
        return self.likelihood.family.mean(averages), self.likelihood.family.variance(averages)

    def in_units(self, averages: Floats) -> Floats:
        return self.likelihood.family.mean(averages)

    def for_readers(self, differences: Floats) -> Floats:
        return self.likelihood.family.shown_per_unit * differences

    def _means(self, requests: Sequence[MeanRequest]) -> tuple[Floats, Floats]:
        """Return the mean predicted response under each counterfactual scenario, and its gradient in the coefficients.

        The mean is over the main analysis's rows, whichever rows this fit is on, so that a sensitivity check answers
        the same question.
        """
        likelihood = self.likelihood
        return standardised_means(
            self.design, likelihood.family, self.coefficients, likelihood.whole.population, requests
        )

    def importance(self, terms: Mask) -> float:
        """Return the share of the null deviance that the model would no longer explain without these terms."""
        dropped = terms & self.terms
        if dropped.tobytes() not in self._importances:
            self._importances.update(self._refitted_without([dropped]))
        return self._importances[dropped.tobytes()]

    @cached_property
    def _importances(self) -> dict[bytes, float]:
        """The importances by the mask of the terms dropped, at first of each term with those that contain it."""
        each = np.eye(len(self.terms), dtype=bool)[self.terms]
        return self._refitted_without([self.design.with_containing(term) & self.terms for term in each])

    def _refitted_without(self, dropped: list[Mask]) -> dict[bytes, float]:
        """Return the importance of each set of terms, by its mask's bytes. The refits share their passes."""
        found = {}
        if self.terms.sum() * self.rank**3 > _MANY_REFITS and not self.working.separated:
            by_wald = {terms.tobytes(): UnpenalisedFit.importance(self, terms) for terms in dropped}
            found = {key: share for key, share in by_wald.items() if share < _SLIGHT_IMPORTANCE}
        if refitted := [terms for terms in dropped if terms.tobytes() not in found]:
            nearby, models = quadratic_of(self.working.solution, self.design.width), self.terms & ~np.array(refitted)
            sample_of = np.zeros(len(models), np.int64)
            deviances = self.likelihood.maximise_each([self.sample], sample_of, models, nearby[None], ROUGH)[1]
            for terms, deviance in zip(refitted, deviances.tolist(), strict=True):
                found[terms.tobytes()] = max(0.0, deviance - self.deviance) / self.null_deviance
        return found
