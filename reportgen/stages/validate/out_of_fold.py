"""Cross-validation: the out-of-fold error of any model, always on the same splits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.keys import KeyLabels
from reportgen.data.rows import Rows
from reportgen.families import FAMILIES
from reportgen.imputation.fold_imputer import ImputingSplitter
from reportgen.imputation.imputed_values import Imputation
from reportgen.models.fit import LinearPredictor
from reportgen.numerics.distribution import EXACT_VALUES
from reportgen.prediction.equations import Equations
from reportgen.prediction.families import family_of
from reportgen.prediction.rows import Predicted, RowPredictor
from reportgen.resampling.forward import Forward, stretch_starts
from reportgen.resampling.groups import Grouping
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import KFold, Split, Splitter, splits_of
from reportgen.results.predictor import Horizon
from reportgen.selection.search import Choice, Purpose
from reportgen.selection.selector import Selector
from reportgen.stages.context import Context

_FEWEST_STRETCHES = 5  # of which three are tested

# By a split's label: the model that was chosen without its test rows.
FoldChoices = Mapping[int, Choice]


def row_predictor(context: Context, models: Sequence[LinearPredictor], *, every_row: bool = True) -> RowPredictor:
    """Return one predictor that holds all these models, such as one for each fold.

    If it is to predict `every_row` of over 200,000, leverage is left out of its standard errors: it is nearly always
    negligible, and is most of a pass's cost.
    """
    columns: Ints = np.unique(np.concatenate([model.columns for model in models]))

    def on_all_columns(model: LinearPredictor, own: Floats) -> Floats:
        spread = np.zeros((len(columns), *own.shape[1:]))
        spread[np.searchsorted(columns, model.columns)] = own
        return spread

    with_leverage = [] if every_row and context.n > EXACT_VALUES else models
    equations = Equations(
        context.design,
        columns,
        coefficients=np.array([on_all_columns(model, model.coefficients) for model in models]),
        sigmas=np.array([1.0 if model.r_inverse is None else model.sigma for model in models]),
        r_inverses=tuple(on_all_columns(each, each.r_inverse) for each in with_leverage if each.r_inverse is not None),
    )
    return RowPredictor(equations, family_of(context.design))


@dataclass(frozen=True)
class FoldPredictors:
    """The folds' models together, which predict each row by the model that was fitted without it."""

    models: RowPredictor  # one for each split
    grouping: Grouping
    split_of: Ints  # by group: the index of the split that tests it, or -1 if none does
    refill: Imputation | None = None  # each row's missing values, as imputed by a model fitted without it

    def predict(self, rows: Rows) -> tuple[Ints, Predicted]:
        """Return, for the rows that some split tests, the index of each one's split and its prediction."""
        rows = self.refill(rows) if self.refill else rows
        splits = self.split_of[self.grouping.labels(rows)]
        tested = np.flatnonzero(splits >= 0)
        return splits[tested], self.models.predict(rows.take(tested).values, splits[tested])


@dataclass(frozen=True)
class HeldOut:
    """A model's out-of-fold errors, and the folds' models that made them."""

    rmse: float
    rmse_in_units: float
    deviance: float  # the mean
    predictors: FoldPredictors


@dataclass(frozen=True)
class CrossValidation:
    """The splits of one analysis, K-fold or forward in time, on which any model can be selected and scored."""

    context: Context
    splitter: Splitter
    requested: int  # folds, before the plan cut them
    horizon: Horizon | None = None  # where it trains on the past

    @classmethod
    def plan(cls, context: Context, periods_ahead: int = 1) -> "CrossValidation | None":
        """Return the splits that the spec and the size allow, or None where nothing can be validated.

        Under `time`, the tested stretches are made `periods_ahead` long, as far as the data allow.
        """
        if context.sample.absorbed:  # the effects say nothing of a new unit
            return None
        folds = context.grouping.folds
        if folds < 2:
            return None
        if context.grouping.folds_given:
            return cls(context, KFold(folds), folds)
        if context.spec.time and context.data.key_counts["time"] > 1:
            return cls._forward(context, context.spec.time, periods_ahead)
        return cls(context, KFold(context.plan.folds), folds)

    @classmethod
    def _forward(cls, context: Context, time: str, periods_ahead: int) -> "CrossValidation":
        data = context.data
        stretches = min(context.spec.resampling.folds, max(_FEWEST_STRETCHES, data.key_counts["time"] // periods_ahead))
        starts = stretch_starts(data.key_sizes["time"], stretches, context.design.width)
        latest = starts[-context.plan.folds :]
        horizon = _horizon_of(time, data.key_labels["time"], latest)
        return cls(context, Forward(latest, context.estimator.reduce), len(starts), horizon)

    @property
    def splits(self) -> list[Split]:
        return self._splits_of(self.context.sample)

    def _splits_of(self, sample: Sample) -> list[Split]:
        fold_imputer, reduce_rows = self.context.fold_imputer, self.context.estimator.reduce
        return splits_of(
            sample, ImputingSplitter(self.splitter, fold_imputer, reduce_rows) if fold_imputer else self.splitter
        )

    def select(self, selector: Selector, purpose: Purpose) -> FoldChoices:
        """Return the model that the selector chooses on each split's training rows."""
        choices = selector.choose_in_threads([split.train for split in self.splits], purpose, "Validating")
        return {split.label: choice for split, choice in zip(self.splits, choices, strict=True)}

    def fixed(self, choice: Choice) -> FoldChoices:
        """Return the same choice of terms for every split."""
        return {split.label: choice for split in self.splits}

    def held_out(self, choices: FoldChoices, sample: Sample) -> HeldOut:
        """Return the cross-validated errors of the terms chosen for each fold, with the models trained on `sample`.

        They are always scored on the main analysis's rows: a sensitivity check that left hard rows out of its scoring
        too would be flattered.
        """
        trains = {split.label: split.train for split in self._splits_of(sample)}
        chosen = [choices[split.label] for split in self.splits]
        models = self.context.estimator.predictors(
            np.array([choice.terms for choice in chosen]),
            [choice.penalty for choice in chosen],
            [trains.get(split.label, sample) for split in self.splits],
            self.context.sample,
        )
        predictors = self._predictors(models)
        losses = self._losses(models, predictors)
        modelled, in_units, deviance = (losses / sum(split.test.total_weight for split in self.splits)).tolist()
        return HeldOut(math.sqrt(modelled), math.sqrt(in_units), deviance, predictors)

    def _losses(self, models: list[LinearPredictor], predictors: FoldPredictors) -> Floats:
        """Return three out-of-fold totals: squared error on the modelled scale, in the response's units, and deviance.

        For least squares, the test samples' R factors spare a pass over the data where they can.
        """
        context = self.context
        if context.design.family not in FAMILIES:
            loss = sum(
                float(context.estimator.loss(model.spread(context.design.width), split.test))
                for model, split in zip(models, self.splits, strict=True)
            )
            if not loss or predictors.models.family.loss_is_deviance:  # of a perfect fit, a pass would sum the rounding
                return np.full(3, loss)
        return np.asarray(np.sum(list(context.data.map(partial(_block_losses, predictors), "Validating")), axis=0))

    def _predictors(self, models: list[LinearPredictor]) -> FoldPredictors:
        grouping = self.splits[0].test.population.grouping
        split_of = np.full(grouping.count, -1)
        for index, split in enumerate(self.splits):
            split_of[split.test.counts > 0] = index
        refill = self.context.fold_imputer.held_out_imputation(self.splits) if self.context.fold_imputer else None
        return FoldPredictors(row_predictor(self.context, models), grouping, split_of, refill)


def _horizon_of(column: str, labels: KeyLabels, starts: tuple[int, ...]) -> Horizon:
    """Return how far ahead forward validation tested. `starts` holds the rank of each fold's first time."""
    times = labels.times
    periods, last_fitted = len(times) - starts[-1], np.array(starts) - 1
    span = float((times[last_fitted + periods] - times[last_fitted]).max())
    slack = float(np.median(np.diff(times))) / 2  # months and years differ in length
    # With three digits, the span does not give away the last row's own time where times are irregular.
    return Horizon(column, labels.are_dates, periods, float(f"{span:.3g}"), float(times[-1]) + span + slack)


def _block_losses(predictors: FoldPredictors, rows: Rows) -> Floats:
    predicted = predictors.predict(rows)[1]
    return predictors.models.family.losses(predicted.linear, predicted.values)
