"""The linear predictor of rows, under one model or under the model of each row's own cross-validation fold."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Values, spans
from reportgen.design.matrix import Design, row_count


@dataclass(frozen=True)
class Linear:
    """Each row's linear predictor and its standard error, on the modelled scale. The predictor includes any offset."""

    fitted: Floats
    std_error: Floats  # sigma sqrt(1 / weight + leverage), for a new row; sqrt(1 / weight) if penalised


@dataclass(frozen=True)
class Equations:
    """The coefficients of several models on the same design columns, so that one design matrix serves them all."""

    design: Design
    columns: Ints
    coefficients: Floats  # a row for each model
    sigmas: Floats  # for each model; 1 where it is penalised
    r_inverses: tuple[Floats, ...] = ()  # x @ r_inverse has the leverage as its squared length. Without them it is 0

    def evaluate(self, values: Values, models: Ints | None = None) -> Linear:
        """Return each row's linear predictor. `models` has the index of each row's model, 0 by default."""
        count = row_count(values)
        models = np.zeros(count, np.int64) if models is None else models
        fitted, leverage = np.empty(count), np.zeros(count)
        for part in spans(count, len(self.columns)) if count else ():
            x = self.design.matrix({name: each[part] for name, each in values.items()}, self.columns, response=False)
            fitted[part] = (self.coefficients @ x.T)[models[part], np.arange(len(x))]
            for model, r_inverse in enumerate(self.r_inverses):
                own = np.flatnonzero(models[part] == model)
                q = (x if len(own) == len(x) else x[own]) @ r_inverse
                leverage[part.start + own] = np.einsum("ij,ij->i", q, q)
        fitted += self.design.offset(values)
        return Linear(fitted, self.sigmas[models] * np.sqrt(self.design.root_precisions(values) ** -2 + leverage))
