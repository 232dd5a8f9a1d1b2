"""A subsample's absorbed effects, taken out by another method than the fit's, for the cross-check and the tests."""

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
    raw: Floats  # the weighted [X y], with the effects still in it
    indicators: sparse.csr_array  # weighted, and each of length 1. There are none where nothing is absorbed
    rank: int  # of those, beyond the intercept
    leverage: Floats  # that they add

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
        """Weighted columns less their effects, by LSMR (Fong and Saunders). Each keeps its overall mean."""
        if not self.rank:
            return columns
        from scipy.sparse.linalg import lsmr

        root_weights = self.raw[:, 0]
        solve = partial(lsmr, self.indicators, atol=1e-15, btol=1e-15, conlim=0, maxiter=20 * self.indicators.shape[1])
        centred = columns - np.outer(root_weights, root_weights @ columns / (root_weights @ root_weights))
        effects = [solve(each)[0] for each in centred.T]
        return np.asarray(columns - self.indicators @ np.array(effects).reshape(-1, self.indicators.shape[1]).T)
