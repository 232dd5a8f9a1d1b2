"""Chained equations that are compatible with the analysis (SMC-FCS: Bartlett, Seaman, White and Carpenter, 2015).

A missing value is drawn in proportion to p(value | other predictors) p(response | all predictors). The second factor is
the analysis's full model, so powers, splines and products are computed from each draw, and keep their shape.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import FAMILIES
from reportgen.imputation.imputed_values import Imputation
from reportgen.imputation.normalising import TransformSampler
from reportgen.imputation.regressions import GramMatrix, PosteriorMode, standardised
from reportgen.imputation.response_models import RESPONSE_MODELS, Normal
from reportgen.imputation.variables import Column, Variable, variables_of
from reportgen.progress import track

IMPUTATIONS = 20
_BURN_IN = 4  # in intervals between imputations
# Where its distribution has no closed form, a value moves on grids of this many points. Their spacings, in standard
# deviations, run from coarse to fine, since the response may say little of the value or nearly settle it.
_POINTS = 9
_SPACINGS = (0.9, 0.15, 0.02)
_LOGIT = FAMILIES["binomial"]


def sweeps_between(share_missing: float) -> int:
    """Return how many sweeps of the chain bring the autocorrelation between imputations below 0.05, from 2 to 25.

    Autocorrelation decays at the rate of missing information, which is taken as the root of the share missing.
    """
    return min(25, max(2, math.ceil(math.log(0.05) / math.log(math.sqrt(share_missing)))))


def seconds_to_impute(rows: int, width: int, family: str, lacking: Sequence[tuple[int, int]]) -> float:
    """Estimate the seconds that one core needs for the imputations, by a fixed formula of the sizes.

    `lacking` has each incomplete column's number of missing values, and of levels (0 if it is numeric).
    """
    newton = 1e5 + rows * (100 + width * (6 + 0.25 * width))
    sweep = (family != "gaussian") * newton + 0.1 * width**3
    a_draw = 900 if family == "gaussian" else 1800  # only a Gaussian response has a closed form
    for missing, levels in lacking:
        its_model = (levels - 1) * newton if levels else 3e5 + 0.1 * width**3 + rows * (50 + width)
        sweep += its_model + missing * (a_draw + 15 * width + 10 * levels**2)
    sweeps = (_BURN_IN + IMPUTATIONS) * sweeps_between(max((missing for missing, _ in lacking), default=1) / (rows + 1))
    return 1e-9 * (sweeps * sweep + IMPUTATIONS * 4 * newton)


def impute(design: Design, rows: Rows, seed: int) -> tuple[Imputation, ...]:
    """Return `IMPUTATIONS` imputations of the missing predictors: evenly spaced states of one chain, after burn-in."""
    chain = Chain(design, rows, np.random.default_rng([seed, IMPUTATIONS]))
    between = sweeps_between(max(len(each.missing) for each in chain.incomplete) / rows.count)
    imputations = []
    for interval in track(range(_BURN_IN + IMPUTATIONS), "Imputing", _BURN_IN + IMPUTATIONS):
        for sweep in range(between):
            chain.sweep(reshape=interval < _BURN_IN or sweep == 0)
        cells = {
            each.name: (rows.indices[each.missing], chain.values[each.name][each.missing]) for each in chain.incomplete
        }
        imputations.append(Imputation(cells))
    return tuple(imputations[_BURN_IN:])


class Chain:
    """A Gibbs sampler over the missing values. It holds the completed data and the models that impute them."""

    def __init__(self, design: Design, rows: Rows, random: Generator) -> None:
        self.random = random
        variables = variables_of(design, rows.values)
        self.incomplete = [each for each in variables if len(each.missing)]
        self.values = {name: column.copy() for name, column in rows.values.items()}
        for each in self.incomplete:
            column = self.values[each.name]
            column[each.missing] = random.choice(np.delete(column, each.missing), len(each.missing))

        # Without cluster means as predictors, imputed rows would look independent, and standard errors be too small.
        shared = [np.empty((rows.count, 0))]
        if (clusters := rows.keys.get("cluster")) is not None:
            shared += [each.cluster_means(rows.values[each.name], clusters) for each in self.incomplete]
        self.response = RESPONSE_MODELS[design.family](design, self.values, np.hstack(shared))

        sizes = [np.log(self.values[name])[:, None] for name in (design.weights, design.exposure) if name]
        own = [each.features(self.values[each.name]) for each in variables]
        features, self._means, self._sds = standardised(np.hstack([np.ones((rows.count, 1)), *own, *sizes, *shared]))
        self.features = GramMatrix(features)
        ends = 1 + np.cumsum([each.width for each in variables])
        self._own = {each.name: np.arange(end - each.width, end) for each, end in zip(variables, ends, strict=True)}
        self._logits: dict[tuple[str, int], PosteriorMode] = {}
        self._transforms = {
            each.name: TransformSampler(np.delete(features[:, self._own[each.name][0]], each.missing))
            for each in self.incomplete
            if each.levels is None
        }
        terms = {each.name: design.using(each.name) for each in self.incomplete}
        self._columns = {name: design.columns_of(own)[1:] for name, own in terms.items()}
        self._partners = {name: design.data_columns(own) for name, own in terms.items()}

    def sweep(self, *, reshape: bool) -> None:
        """Redraw the response model and then every missing value. With `reshape`, also redraw each transformation."""
        self.response.draw(self.random)
        for variable in self.incomplete:
            name, missing, own = variable.name, variable.missing, self._own[variable.name]
            others = np.delete(np.arange(len(self._means)), own)
            if variable.levels is None:
                drawn = self._draw_numbers(variable, others, reshape)
            else:
                drawn = self._draw_levels(variable, variable.levels, others)
            self.values[name][missing] = drawn
            self.features.set(missing, own, (variable.features(drawn) - self._means[own]) / self._sds[own])
            self.response.set(missing, self._columns[name], self._cells(variable, drawn[None]))

    def _cells(self, variable: Variable, candidates: Column) -> Floats:
        """Return the design columns that use this variable, with its missing values set to each row of `candidates`.

        The results for the candidates are stacked, and standardised as in the response model.
        """
        name, count = variable.name, len(candidates)
        values = {each: np.tile(self.values[each][variable.missing], count) for each in self._partners[name]}
        return self.response.cells(values | {name: candidates.ravel()}, self._columns[name])

    def _part(self, variable: Variable, candidates: Column) -> Floats:
        """Return this variable's contribution to the linear predictor, at each candidate value."""
        slopes = self.response.coefficients[self._columns[variable.name]]
        return np.asarray(self._cells(variable, candidates) @ slopes).reshape(candidates.shape)

    def _rest(self, variable: Variable) -> Floats:
        """Return the other variables' contribution to the linear predictor, in the rows that lack this variable."""
        return self.response.without(variable.missing, self._columns[variable.name])

    def _choose(self, candidates: Column, log_weights: Floats) -> Column:
        """Sample one candidate for each missing value (a column), with probability proportional to its weight."""
        log_weights = np.fmax(log_weights, -np.inf)  # in place of NaN
        totals = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
        chosen = (totals < totals[-1] * self.random.random(totals.shape[1])).sum(axis=0)
        return np.asarray(candidates[chosen, np.arange(len(chosen))])

    def _draw_numbers(self, variable: Variable, others: Ints, reshape: bool) -> Floats:
        """Draw a numeric variable's missing values, given the other predictors and the response."""
        own, missing, response = int(self._own[variable.name][0]), variable.missing, self.response
        column, sampler = self.features.matrix[:, own], self._transforms[variable.name]
        if reshape:
            sampler.draw(self.features, others, np.ascontiguousarray(column), self.random)
        transform, rest = sampler.now, self._rest(variable)
        target = own if transform.width is None else transform.to_normal(column)
        coefficients, sigma = self.features.draw(others, target, self.random)
        mean = self.features.matrix[missing] @ coefficients

        def value(z: Floats) -> Floats:
            """Return the value that lies z standard deviations from its mean given the other predictors."""
            return variable.values(self._means[own] + self._sds[own] * transform.from_normal(mean + sigma * z))

        if variable.straight and transform.width is None and isinstance(response, Normal):  # the posterior is normal
            at_mean, above = self._part(variable, value(np.array([[0.0], [1.0]])))
            slope, precision = above - at_mean, response.precision(missing)
            variance = 1 / (1 + precision * slope**2)
            centre = variance * precision * slope * (response.y[missing] - rest - at_mean)
            return value(centre + np.sqrt(variance) * self.random.standard_normal(len(missing)))

        now = (transform.to_normal(column[missing]) - mean) / sigma
        for spacing in _SPACINGS:  # a Gibbs step, since the present value is equally likely to be any of the points
            steps = np.arange(_POINTS)[:, None] - self.random.integers(_POINTS, size=len(missing))
            points = now + steps * spacing * self.random.uniform(0.7, 1.3, len(missing))
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                eta = rest + self._part(variable, value(points))
                now = self._choose(points, response.log_likelihood(missing, eta) - points**2 / 2)
        return value(now)

    def _draw_levels(self, variable: Variable, levels: Column, others: Ints) -> Column:
        """Draw a categorical variable's missing values, given the other predictors and the response.

        The prior is a continuation-ratio model: a logistic regression of each level against all the commoner ones.
        """
        missing, column, x = variable.missing, self.values[variable.name], self.features.matrix[:, others]
        log_prior, left, x_missing = np.zeros((len(levels), len(missing))), np.arange(len(x)), x[missing]
        for index in range(len(levels) - 1, 0, -1):
            y = column[left] == levels[index]
            posterior = self._logits.setdefault(
                (variable.name, index), PosteriorMode(len(others), float(_LOGIT.link(y.mean())))
            )
            precision = 0.1 + 4 * len(others) / min(y.sum(), (~y).sum())  # a rare level supports few slopes
            eta = x_missing @ posterior.draw(x[left], partial(_logit_scoring, y), precision, self.random)
            log_prior[index] -= np.logaddexp(0, -eta)
            log_prior[:index] -= np.logaddexp(0, eta)
            left = left[~y]
        candidates = np.repeat(levels[:, None], len(missing), axis=1)
        parts = np.concatenate([self._part(variable, each[None]) for each in candidates])
        return self._choose(candidates, log_prior + self.response.log_likelihood(missing, self._rest(variable) + parts))


def _logit_scoring(y: Column, eta: Floats) -> tuple[Floats, Floats]:
    """Return each row's score and working weight in a logistic regression, at the linear predictor `eta`."""
    mean = _LOGIT.mean(eta)
    return y - mean, mean * (1 - mean)
