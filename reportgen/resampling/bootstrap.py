"""Bootstrap resamples of whole groups.

A QR for each resample would cost more than its search. So the groups' stack is split once into Q R. In the basis of Q
a resample's cross-product is near the identity, however ill-conditioned the design, and Cholesky is then safe.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints
from reportgen.numerics.least_squares import ALIASED, norms
from reportgen.resampling.groups import GROUP_BYTES
from reportgen.resampling.samples import Sample, repeated


class Bootstrap:
    def __init__(self, whole: Sample, seed: int) -> None:
        self.whole, self.seed = replace(whole, quick_reducer=self._reduce), seed
        self.q, self.r = np.linalg.qr(whole.groups.stack)
        self.absent = ALIASED * norms(self.r)
        self.present = np.flatnonzero(whole.counts)
        self.products = self._group_products()
        self.work_each = (len(self.q) * (self.products is None) + 4 * len(self.r)) * len(self.r) ** 2 / 30

    def draw(self, numbers: range) -> list[Sample]:
        """Each resample has its own stream, so the first hundred are the same however many follow."""
        counts = np.zeros((len(numbers), len(self.whole.counts)), dtype=np.int64)
        for row, number in zip(counts, numbers, strict=True):
            drawn = np.random.default_rng([self.seed, number]).choice(self.present, len(self.present))
            row += np.bincount(drawn, minlength=len(row))
        return self.whole.subsamples(counts)

    def _group_products(self) -> Floats | None:
        """Each group's Q'Q as a row, where they fit in memory."""
        count, side = len(self.whole.counts), len(self.r)
        if 8 * count * side**2 > GROUP_BYTES:
            return None
        labels = self.whole.groups.labels
        ends = np.cumsum(np.bincount(labels, minlength=count))
        parts = np.split(self.q[np.argsort(labels, kind="stable")], ends[:-1])
        return np.array([(part.T @ part).ravel() for part in parts])

    def _reduce(self, counts: Ints) -> list[Floats]:
        side = len(self.r)
        if self.products is not None:
            products = list((counts.astype(np.float64) @ self.products).reshape(-1, side, side))
        else:
            drawn = (repeated(self.q, each[self.whole.groups.labels]) for each in counts)
            products = [rows.T @ rows for rows in drawn]
        return [self._r_factor(product) for product in products]

    def _r_factor(self, product: Floats) -> Floats:
        upper, pivots, rank, _ = lapack.dpstrf(product, tol=1e-11)
        r_factor: Floats = np.triu(upper[:rank]) @ self.r[pivots - 1]
        r_factor[:, norms(r_factor) <= self.absent] = 0  # a level that this resample lacks
        return r_factor
