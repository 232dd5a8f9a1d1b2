"""Any model's out-of-fold error, on the same splits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows, slices
from reportgen.design.matrix import Design
from reportgen.models.fit import LinearPredictor
from reportgen.resampling.budget import affordable_folds
from reportgen.resampling.groups import Grouping
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import KFold, Split, Splitter, splits_of
from reportgen.selection.search import Choice
from reportgen.selection.selector import Selector
from reportgen.stages.context import Context
from reportgen.transforms import untransformed

# By a split's label: the model that was chosen without its test rows.
FoldChoices = Mapping[int, Choice]


@dataclass(frozen=True)
class FoldPredictors:
    """Predicts each row by the model that was fitted without it."""

    design: Design
    grouping: Grouping
    labels: Ints  # by group
    predictors: Mapping[int, LinearPredictor]

    def predict(self, rows: Rows) -> tuple[Ints, Floats, Floats]:
        """Each row's split, its prediction, and that prediction's standard error."""
        labels, found = self.labels[self.grouping.labels(rows)], np.empty((2, rows.count))
        for label, predictor in self.predictors.items():
            for at in slices(np.flatnonzero(labels == label), len(predictor.columns)):
                found[:, at] = predictor.predict(self.design, rows.take(at).values)
        return labels, found[0], found[1]


@dataclass(frozen=True)
class HeldOut:
    rmse: float
    rmse_in_units: float
    predictors: FoldPredictors


@dataclass(frozen=True)
class CrossValidation:
    context: Context
    splitter: Splitter

    @classmethod
    def plan(cls, context: Context, work_each: float) -> "CrossValidation | None":
        folds = context.grouping.folds
        count = folds if context.grouping.folds_given else affordable_folds(folds, work_each)
        return cls(context, KFold(count)) if folds > 1 else None

    @property
    def splits(self) -> list[Split]:
        return splits_of(self.context.sample, self.splitter)

    def select(self, selector: Selector, work_limit: float) -> FoldChoices:
        choices = selector.choose_in_threads([split.train for split in self.splits], work_limit, "Validating")
        return {split.label: choice for split, choice in zip(self.splits, choices, strict=True)}

    def fixed(self, choice: Choice) -> FoldChoices:
        return {split.label: choice for split in self.splits}

    def held_out(self, choices: FoldChoices, sample: Sample) -> HeldOut:
        """Fitted on this sample but scored on the context's own: leaving out hard rows would flatter any check."""
        context, estimator = self.context, self.context.estimator
        trains = {split.label: split.train for split in splits_of(sample, self.splitter)}
        by_label, loss = {}, 0.0
        for split in self.splits:
            choice, train = choices[split.label], trains.get(split.label, sample)
            by_label[split.label] = predictor = estimator.predictor(choice.terms, choice.penalty, train, context.sample)
            coefficients = np.bincount(predictor.columns, predictor.coefficients, context.design.width)
            loss += float(estimator.loss(coefficients.astype(np.float64), split.test))
        predictors = FoldPredictors(context.design, context.grouping, self.splitter.labels(context.sample), by_label)
        in_units = loss
        if loss and context.design.response.transform:
            in_units = sum(context.data.map(partial(_squares_in_units, predictors), "Validating"))
        weight = context.sample.total_weight
        return HeldOut(math.sqrt(loss / weight), math.sqrt(in_units / weight), predictors)


def _squares_in_units(predictors: FoldPredictors, rows: Rows) -> float:
    design, (_, predicted, _) = predictors.design, predictors.predict(rows)
    errors = untransformed(predicted, design.response.transform) - rows.values[design.response.column]
    with np.errstate(over="ignore"):
        return float(((errors * design.root_weights(rows.values)) ** 2).sum())
