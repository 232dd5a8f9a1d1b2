"""The within transformation of the subsample, by a method independent of the fit's, for the cross-check and tests."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.absorbed.estimator import AbsorbedModel
from reportgen.models.fit import WorkingModel


@dataclass(frozen=True)
class Within:
    """The subsample's rows with the indicators of their fixed effects, from which columns can be demeaned."""

    raw: Floats  # the weighted [X y], with the effects still in it
    indicators: sparse.csr_array  # weighted, and each of length 1. There are none where nothing is absorbed
    rank: int  # of the indicators, beyond the intercept
    leverage: Floats  # what the indicators add to each row's leverage

    @classmethod
    def of(cls, model: WorkingModel, rows: Rows) -> "Within":
        if not isinstance(model, AbsorbedModel):
            return cls(model.matrix(rows), sparse.csr_array((rows.count, 0)), 0, np.zeros(rows.count))
        raw, blocks = model.design.weighted_matrix(rows, model.solution.columns), []
        for role in model.effects.factors.roles:
            levels = np.unique(rows.keys[role], return_inverse=True)[1]
            values = raw[:, 0] / np.sqrt(np.bincount(levels, raw[:, 0] ** 2))[levels]
            blocks.append(sparse.csr_array((values, (np.arange(rows.count), levels))))
        leverage = raw[:, 0] ** 2 * model.effects.leverage(rows)
        return cls(raw, sparse.hstack(blocks, format="csr"), model.effects.rank, leverage)

    def demeaned(self, columns: Floats) -> Floats:
        """Return weighted columns less their fixed effects, by LSMR (Fong and Saunders). Each keeps its mean."""
        if not self.rank:
            return columns
        from scipy.sparse.linalg import lsmr

        root_weights = self.raw[:, 0]
        solve = partial(lsmr, self.indicators, atol=1e-15, btol=1e-15, conlim=0, maxiter=20 * self.indicators.shape[1])
        centred = columns - np.outer(root_weights, root_weights @ columns / (root_weights @ root_weights))
        effects = [solve(each)[0] for each in centred.T]
        return np.asarray(columns - self.indicators @ np.array(effects).reshape(-1, self.indicators.shape[1]).T)
