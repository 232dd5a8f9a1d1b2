"""Conditional-mean imputation for prediction, learned afresh in each training fold so that test rows do not leak."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.data.dataset import ChangedPasses
from reportgen.data.rows import Rows, is_missing_value
from reportgen.design.matrix import Design
from reportgen.imputation.imputed_values import Imputation
from reportgen.imputation.variables import variables_of
from reportgen.prediction.missing_values import ImputedRows, learn_imputation_model
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import Split, Splitter, splits_of
from reportgen.results.predictor import ImputationModel, ImputedColumn


@dataclass(frozen=True, eq=False)
class FoldImputer:
    """The source of conditional-mean imputations of the data: one from all the rows, and one for each split."""

    rows: Rows  # all the used rows, with their missing values not imputed
    model: ImputationModel  # learned from them all
    _by_split: dict[int, Imputation] = field(default_factory=dict)

    @classmethod
    def of(cls, design: Design, rows: Rows) -> "FoldImputer":
        """Learn the imputation model from all the rows, for the predictors that the design uses."""
        columns = [
            ImputedColumn(each.name, each.scale, () if each.levels is None else tuple(sorted(each.levels.tolist())))
            for each in variables_of(design, rows.values)
        ]
        return cls(rows, learn_imputation_model(columns, rows.values))

    @cached_property
    def imputation(self) -> Imputation:
        """The imputation by the model that was learned from all the rows."""
        return self._imputation_by(self.model)

    def _imputation_by(self, model: ImputationModel) -> Imputation:
        filled = ImputedRows(model, self.rows.values).values
        missing = {name: is_missing_value(column) for name, column in self.rows.values.items()}
        return Imputation({name: (self.rows.indices[at], filled[name][at]) for name, at in missing.items() if at.any()})

    def imputation_of(self, split: Split) -> Imputation:
        """Return imputed values for all the rows, by a model learned from one fold's training rows alone."""
        if split.label not in self._by_split:
            inside = split.train.counts[split.train.population.grouping.labels(self.rows)] > 0
            train = self.rows.take(np.flatnonzero(inside))
            self._by_split[split.label] = self._imputation_by(learn_imputation_model(self.model.columns, train.values))
        return self._by_split[split.label]

    def held_out_imputation(self, splits: list[Split]) -> Imputation:
        """Return imputed values for all the rows, each learned from the training rows of the fold that tests it."""
        cells = {name: (indices, values.copy()) for name, (indices, values) in self.imputation.cells.items()}
        groups = splits[0].test.population.grouping.labels(self.rows)
        for split in splits:
            for name, (indices, values) in self.imputation_of(split).cells.items():
                tested = split.test.counts[groups[indices]] > 0
                cells[name][1][tested] = values[tested]
        return Imputation(cells)


@dataclass(frozen=True)
class ImputingSplitter:
    """A splitter that wraps another, and imputes each split from that split's training rows."""

    splitter: Splitter
    fold_imputer: FoldImputer
    reduce: Callable[[Population], Sample] = field(compare=False)

    def split(self, sample: Sample) -> list[Split]:
        return [self._refilled(split) for split in splits_of(sample, self.splitter)]

    def _refilled(self, split: Split) -> Split:
        population = split.train.population
        passes = ChangedPasses(population.passes, self.fold_imputer.imputation_of(split))
        whole = self.reduce(replace(population, passes=passes))
        return Split(split.label, *whole.subsamples(np.array([split.train.counts, split.test.counts])))


def impute_other_rows(model: ImputationModel, rows: Rows) -> Rows:
    """Impute the missing values of rows that the model was not learned from, such as a holdout."""
    return replace(rows, values=ImputedRows(model, rows.values).values)
