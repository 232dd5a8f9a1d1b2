"""Error on new data and honest prediction intervals, with the whole selection repeated inside each fold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.linear.covariance import t_multiplier
from reportgen.linear.factor import Solution, rounding_floor, solve, squared_error, total_weight
from reportgen.results.selection import Errors, Validation
from reportgen.selection.effort import affordable_folds, repeat_limit
from reportgen.selection.search import Choice
from reportgen.selection.selector import Selector
from reportgen.stages.fit import Fit, Fits
from reportgen.stages.study import RowSet, Study
from reportgen.transforms import untransformed

# By fold: the model that was chosen without that fold's rows.
FoldChoices = Mapping[int, Choice]


@dataclass(frozen=True)
class HeldOut:
    rmse: float
    rmse_in_units: float
    # For the excerpt's rows, on the modelled scale:
    predicted: Floats
    observed: Floats
    scale: Floats  # what the intervals' multiplier multiplies
    folds: Ints


@dataclass(frozen=True)
class CrossValidation:
    """Any model's out-of-fold error, on the same folds."""

    study: Study
    fold_count: int

    @classmethod
    def plan(cls, study: Study, choice: Choice) -> "CrossValidation | None":
        folds = study.grouping.folds
        count = folds if study.grouping.folds_given else affordable_folds(folds, choice.work)
        return cls(study, count) if folds > 1 else None

    def select(self, selector: Selector, work_limit: float) -> FoldChoices:
        folds = self.study.rows.whole.refolded(self.fold_count).folds()
        choices = selector.choose_in_threads([fold.train for fold in folds], work_limit, "Validating")
        return {fold.label: choice for fold, choice in zip(folds, choices, strict=True)}

    def fixed(self, choice: Choice) -> FoldChoices:
        return dict.fromkeys(range(self.fold_count), choice)

    def held_out(self, choices: FoldChoices, rows: RowSet) -> HeldOut:
        """Fitted on these rows but scored on the study's own: leaving out hard rows would flatter any check."""
        design, excerpt = self.study.design, self.study.excerpt
        whole, values = self.study.rows.whole.refolded(self.fold_count), excerpt.values
        trains = {fold.label: fold.train for fold in rows.whole.refolded(self.fold_count).folds()}
        matrix, weights = design.matrix(values), design.root_weights(values) ** 2
        labels = whole.fold_labels[excerpt.groups]
        predicted, scale, total = np.zeros(len(labels)), 1 / np.sqrt(weights), 0.0
        for fold in whole.folds():
            choice, inside = choices[fold.label % self.fold_count], labels == fold.label
            x, train = matrix[inside, :-1], trains.get(fold.label, rows.whole)
            if choice.penalty is None:
                solution = solve(train.factor, design.columns_of(choice.terms))
                coefficients = solution.spread(len(design.owner))
                scale[inside] = prediction_errors(solution, train.n, x, weights[inside])
            else:
                coefficients = self.study.selector.coefficients(train.factor, choice)
            predicted[inside] = x @ coefficients
            total += float(squared_error(fold.test, coefficients))
        if total <= rounding_floor(whole.factor[:, -1]):
            return HeldOut(0.0, 0.0, matrix[:, -1], matrix[:, -1], scale, labels)
        rmse = in_units = math.sqrt(total / total_weight(whole.factor))
        if transform := design.response.transform:
            errors = untransformed(predicted, transform) - values[design.response.column]
            with np.errstate(over="ignore"):
                in_units = math.sqrt(np.average(errors**2, weights=weights))
        return HeldOut(rmse, in_units, predicted, matrix[:, -1], scale, labels)


@dataclass(frozen=True)
class Validated:
    summary: Validation
    folds: CrossValidation
    final: FoldChoices
    points: tuple[Floats, Floats]  # predicted and observed, in the response's units


def prediction_errors(solution: Solution, n: int, x: Floats, weights: Floats) -> Floats:
    """The textbook standard error of each new row's prediction."""
    variance = solution.rss / ((n - solution.rank) or np.nan)
    leverages = ((x[:, solution.columns] @ solution.inverse_root) ** 2).sum(axis=1)
    return np.asarray(np.sqrt(variance * (1 / weights + leverages)))


def validate(study: Study, fits: Fits) -> Validated | None:
    if (folds := CrossValidation.plan(study, fits.selected.choice)) is None:
        return None
    selected = folds.select(study.selector, repeat_limit(fits.selected.choice))
    nothing = Choice(np.zeros_like(fits.final.terms))
    models = {"selected": selected, "mean": folds.fixed(nothing)}
    if fits.full:
        models["full"] = folds.fixed(fits.full.choice)
    held = {name: folds.held_out(choices, study.rows) for name, choices in models.items()}
    final = held["final"] = held[fits.final_name]
    names = ("final", "selected", "full", "mean")
    modelled = Errors(*(held[name].rmse if name in held else np.nan for name in names))
    in_units = Errors(*(held[name].rmse_in_units if name in held else np.nan for name in names))

    level, t = study.spec.confidence, textbook_multiplier(study, fits.final)
    judged = final.scale > 0
    ratios, labels = np.abs(final.observed - final.predicted)[judged] / final.scale[judged], final.folds[judged]

    def multiplier(ratios: Floats) -> float:
        if fits.final is fits.full or not len(ratios):  # no selection, so the textbook interval holds
            return t
        return float(np.fmax(t, np.sort(ratios)[min(math.ceil(level * (len(ratios) + 1) - 1e-9), len(ratios)) - 1]))

    covered = sum((ratios[labels == fold] <= multiplier(ratios[labels != fold])).sum() for fold in np.unique(labels))
    transform = study.design.response.transform
    points = untransformed(final.predicted, transform), untransformed(final.observed, transform)
    misses = np.minimum(np.abs(points[0] - points[1]), 1e100)
    squares = np.sort((misses * study.design.root_weights(study.excerpt.values)) ** 2)
    summary = Validation(
        rmse=final.rmse,
        coverage=covered / (len(ratios) or np.nan),
        folds=folds.fold_count,
        folds_requested=study.grouping.folds,
        modelled=modelled,
        in_units=in_units,
        error_reduction=1 - in_units.final / in_units.mean,
        median_error=float(np.median(misses)),
        worst_share=float(squares[-math.ceil(len(squares) / 100) :].sum() / (squares.sum() or np.nan)),
        multiplier=multiplier(ratios),
        t_multiplier=t,
        interval_width=_median_width(study, fits.final, multiplier(ratios)),
        rows_judged=len(ratios),
        unfinished=sum(not choice.complete for choice in selected.values()),
    )
    return Validated(summary, folds, models[fits.final_name], points)


def textbook_multiplier(study: Study, final: Fit) -> float:
    if final.penalised or final.least_squares is None:
        return np.nan
    return t_multiplier(final.n - final.least_squares.rank, study.spec.confidence)


def _median_width(study: Study, final: Fit, multiplier: float) -> float:
    design, values = study.design, study.excerpt.values
    x, weights = design.matrix(values, response=False), design.root_weights(values) ** 2
    solution = None if final.penalised else final.least_squares
    margins = multiplier * (prediction_errors(solution, final.n, x, weights) if solution else 1 / np.sqrt(weights))
    low, high = (untransformed(x @ final.coefficients + sign * margins, design.response.transform) for sign in (-1, 1))
    return float(np.median(high - low))
