"""CR2 for very many clusters. A cluster of little leverage needs no adjustment, so its CR1 score stands in.

Under `SLIGHT`, the adjustment would change an error by under 0.3%, and such clusters alone give over 200 degrees of
freedom. So a first pass finds each cluster's score and leverage, and a second is needed only if some cluster has more.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance
from reportgen.models.covariance.cr1 import ClusterCovariance, cr1_root
from reportgen.models.covariance.cr2 import CR2, Unadjusted
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.numerics.keyed import KeyedSums

SLIGHT = 0.005  # the sum of the leverages of a cluster's rows
# Up to this many slight clusters cost so little that they are adjusted too, which gives clubSandwich's last digits.
MOST_ADJUSTED = 5000


@dataclass(frozen=True)
class ByLeverage:
    """The first pass of CR2 on very many clusters, which finds those that have enough leverage to need adjusting."""

    cr2: CR2

    def share(self, working: WorkingRows, rows: Rows) -> KeyedSums:
        """Return each cluster's sums of scores and of leverages in this block of rows.

        A weighted fit gets a second sum, of leverage times weight, which CR2's degrees of freedom need.
        """
        leverages = [working.leverage, working.leverage * working.root_weights**2][: 1 + self.cr2.weighted]
        return KeyedSums.of(rows.keys["cluster"], np.column_stack([working.q * working.residuals[:, None], *leverages]))

    def finish(self, total: KeyedSums, model: WorkingModel, n: int) -> Covariance | CR2:
        """Return the CR1 covariance if all clusters have negligible leverage, or else CR2 for a second pass."""
        rank, count = model.solution.rank, len(total.keys)
        scores, leverages = total.sums[:, :rank], total.sums[:, rank:]
        slight = (leverages * rank <= SLIGHT * leverages.sum(axis=0)).all(axis=1)
        if slight.sum() <= MOST_ADJUSTED:
            return self.cr2
        if slight.all():
            return ClusterCovariance("cr1", model, cr1_root(scores, count, model, n), count - 1, np.empty((rank, 0)))
        others = Unadjusted(total.keys[~slight], cr1_root(scores[slight], count, model, n), count)
        return CR2(self.cr2.weighted, self.cr2.effects, others)
