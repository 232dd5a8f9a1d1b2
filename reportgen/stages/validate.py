"""Error on new data and honest prediction intervals, with the whole selection repeated inside each fold."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.linear.covariance import t_multiplier
from reportgen.linear.design import Design
from reportgen.linear.factor import Solution, rounding_floor, solve, squared_error, total_weight
from reportgen.linear.groups import Grouping
from reportgen.linear.quantiles import Distribution
from reportgen.results.selection import Errors, Validation
from reportgen.selection.effort import affordable_folds, repeat_limit
from reportgen.selection.search import Choice
from reportgen.selection.selector import Selector
from reportgen.stages.fit import Fit, Fits
from reportgen.stages.study import RowSet, Study, group_labels, slices, take, within
from reportgen.transforms import untransformed

# By fold: the model that was chosen without that fold's rows.
FoldChoices = Mapping[int, Choice]


@dataclass(frozen=True)
class FoldModel:
    columns: Ints
    coefficients: Floats  # on those
    inverse_root: Floats | None  # x @ inverse_root has the leverage as its squared length; None where penalised
    sigma: float

    def predict(self, design: Design, rows: Mapping[str, np.ndarray]) -> tuple[Floats, Floats]:
        """The predictions, and their textbook standard errors."""
        x, variance = design.matrix(rows, self.columns, response=False), design.root_weights(rows) ** -2
        if self.inverse_root is None:
            return x @ self.coefficients, np.sqrt(variance)
        q = x @ self.inverse_root
        return x @ self.coefficients, self.sigma * np.sqrt(variance + np.einsum("ij,ij->i", q, q))


def _least_squares_model(solution: Solution, n: int, all_rows: Floats) -> FoldModel:
    columns, completion = solution.completion(all_rows)
    sigma = math.sqrt(solution.rss / ((n - solution.rank) or np.nan))
    return FoldModel(columns, completion @ solution.coefficients, completion @ solution.inverse_root, sigma)


def _penalised_model(coefficients: Floats) -> FoldModel:
    columns = np.union1d([0], np.flatnonzero(coefficients))
    return FoldModel(columns, coefficients[columns], None, np.nan)


@dataclass(frozen=True)
class HeldOut:
    rmse: float
    rmse_in_units: float
    models: dict[int, FoldModel]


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

    @property
    def fold_of(self) -> Ints:
        return self.study.rows.whole.refolded(self.fold_count).fold_labels

    def held_out(self, choices: FoldChoices, rows: RowSet) -> HeldOut:
        """Fitted on these rows but scored on the study's own: leaving out hard rows would flatter any check."""
        study, design, whole = self.study, self.study.design, self.study.rows.whole.refolded(self.fold_count)
        trains = {fold.label: fold.train for fold in rows.whole.refolded(self.fold_count).folds()}
        models, total = {}, 0.0
        for fold in whole.folds():
            choice, train = choices[fold.label % self.fold_count], trains.get(fold.label, rows.whole)
            if choice.penalty is None:
                solution = solve(train.factor, design.columns_of(choice.terms))
                model = _least_squares_model(solution, train.n, whole.factor)
            else:
                model = _penalised_model(study.selector.coefficients(train.factor, choice))
            models[fold.label] = model
            total += float(squared_error(fold.test[:, np.append(model.columns, -1)], model.coefficients))
        if total <= rounding_floor(whole.factor[:, -1]):
            return HeldOut(0.0, 0.0, models)
        if design.response.transform:
            visit = partial(_squares_in_units, design, study.grouping, self.fold_of, models)
            in_units = sum(study.data.map(visit, "Validating"))
        else:
            in_units = total
        weight = total_weight(whole.factor)
        return HeldOut(math.sqrt(total / weight), math.sqrt(in_units / weight), models)


def _out_of_fold(design: Design, folds: Ints, models: Mapping[int, FoldModel], rows: Rows) -> Floats:
    """Two rows: each prediction, and its standard error."""
    found = np.empty((2, rows.count))
    for label, model in models.items():
        for at in slices(np.flatnonzero(folds == label), len(model.columns)):
            found[:, at] = model.predict(design, take(rows.values, at))
    return found


def _squares_in_units(
    design: Design, grouping: Grouping, fold_of: Ints, models: Mapping[int, FoldModel], rows: Rows
) -> float:
    predicted, _ = _out_of_fold(design, fold_of[group_labels(grouping, rows)], models, rows)
    errors = untransformed(predicted, design.response.transform) - rows.values[design.response.column]
    with np.errstate(over="ignore"):
        return float(((errors * design.root_weights(rows.values)) ** 2).sum())


@dataclass(frozen=True)
class Validated:
    summary: Validation
    folds: CrossValidation
    final: FoldChoices
    points: tuple[Floats, Floats]  # the excerpt's, predicted and observed, in the response's units


def _judge(
    design: Design, grouping: Grouping, fold_of: Ints, models: Mapping[int, FoldModel], shown: Ints, rows: Rows
) -> tuple[Floats, Ints, Floats, Floats, Floats]:
    """The errors over their scales, with their folds; their sizes and weighted squares in units; the points to plot."""
    folds = fold_of[group_labels(grouping, rows)]
    predicted, scale = _out_of_fold(design, folds, models, rows)
    observed, judged = design.matrix(rows.values, np.empty(0, np.int64))[:, 0], scale > 0
    in_units = untransformed(predicted, design.response.transform)
    misses = np.minimum(np.abs(in_units - rows.values[design.response.column]), 1e100)
    ratios = np.abs(observed - predicted)[judged] / scale[judged]
    squares = (misses * design.root_weights(rows.values)) ** 2
    return ratios, folds[judged], misses, squares, in_units[within(rows, shown)]


def _widths(design: Design, model: FoldModel, multiplier: float, rows: Rows) -> Floats:
    parts = [model.predict(design, take(rows.values, at)) for at in slices(np.arange(rows.count), len(model.columns))]
    fitted, scale = np.concatenate(parts, axis=1)
    low, high = (untransformed(fitted + sign * multiplier * scale, design.response.transform) for sign in (-1, 1))
    return high - low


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

    ratios, misses, squares = (Distribution(study.n) for _ in range(3))
    by_fold, points = {label: Distribution(study.n) for label in final.models}, []
    visit = partial(_judge, study.design, study.grouping, folds.fold_of, final.models, study.excerpt.places)
    for block_ratios, labels, block_misses, block_squares, shown in study.data.map(visit, "Validating"):
        exact = final.rmse == 0  # the errors are only rounding
        ratios.add(block_ratios * (not exact))
        misses.add(block_misses * (not exact))
        squares.add(block_squares * (not exact))
        points.append(shown)
        for label, own in by_fold.items():
            own.add(block_ratios[labels == label] * (not exact))

    t = textbook_multiplier(study, fits.final)

    def multiplier(left_out: Sequence[Distribution] = ()) -> float:
        count = ratios.count - sum(each.count for each in left_out)
        if fits.final is fits.full or not count:  # no selection, so the textbook interval holds
            return t
        rank, values = min(math.ceil(study.spec.confidence * (count + 1) - 1e-9), count), ratios.table[0]
        place = bisect_left(values, rank, key=lambda v: ratios.count_up_to(v) - sum(d.count_up_to(v) for d in left_out))
        return float(np.fmax(t, values[place]))

    covered = sum(own.count_up_to(multiplier([own])) for own in by_fold.values())
    summary = Validation(
        rmse=final.rmse,
        coverage=covered / (ratios.count or np.nan),
        folds=folds.fold_count,
        folds_requested=study.grouping.folds,
        modelled=modelled,
        in_units=in_units,
        error_reduction=1 - in_units.final / in_units.mean,
        median_error=misses.quantile(0.5),
        worst_share=squares.sum_of_largest(math.ceil(study.n / 100)) / (squares.sum_of_largest(study.n) or np.nan),
        multiplier=multiplier(),
        t_multiplier=t,
        interval_width=_median_width(study, fits.final, multiplier()),
        rows_judged=ratios.count,
        unfinished=sum(not choice.complete for choice in selected.values()),
    )
    observed = study.excerpt.values[study.design.response.column]
    return Validated(summary, folds, models[fits.final_name], (np.concatenate(points), observed))


def textbook_multiplier(study: Study, final: Fit) -> float:
    if final.penalised or final.least_squares is None:
        return np.nan
    return t_multiplier(final.n - final.least_squares.rank, study.spec.confidence)


def _median_width(study: Study, final: Fit, multiplier: float) -> float:
    if final.penalised or final.least_squares is None:
        model = _penalised_model(final.coefficients)
    else:
        model = _least_squares_model(final.least_squares, final.n, study.rows.whole.factor)
    widths = Distribution(study.n)
    for block in study.data.map(partial(_widths, study.design, model, multiplier), "Validating"):
        widths.add(block)
    return widths.quantile(0.5)
