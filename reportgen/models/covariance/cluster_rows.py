"""The rows that CR2 holds in memory, by cluster. No cluster takes more rows than the matrix has columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import ModelError

MOST_HELD_CELLS = 100_000_000  # 800 MB, of which CR2 needs several copies


@dataclass(frozen=True)
class ClusterRows:
    """A matrix's rows by cluster. A cluster with more rows than columns is kept only as its cross-product."""

    products: dict[int, Floats]
    clusters: Ints  # of `rows`, in order
    rows: Floats

    @classmethod
    def of(cls, clusters: Ints, rows: Floats, products: dict[int, Floats]) -> "ClusterRows":
        order = np.argsort(clusters, kind="stable")
        clusters, rows = clusters[order], rows[order]
        present, starts, heights = np.unique(clusters, return_index=True, return_counts=True)
        tall = (heights > rows.shape[1]) | np.isin(present, list(products))
        for cluster, start, height in zip(present[tall].tolist(), starts[tall], heights[tall], strict=True):
            own = rows[start : start + height]
            products[cluster] = products.get(cluster, 0) + own.T @ own
        kept = np.repeat(~tall, heights)
        if (kept.sum() + len(products) * rows.shape[1]) * rows.shape[1] > MOST_HELD_CELLS:
            raise ModelError(
                "CR2 errors need too much memory for this many clusters and columns. List fewer terms or, if no "
                "estimate rests on only a few clusters, set `standard_errors: cr1`."
            )
        return cls(products, clusters[kept], rows[kept])

    def __add__(self, later: "ClusterRows") -> "ClusterRows":
        sums = {cluster: self.products.get(cluster, 0) + product for cluster, product in later.products.items()}
        clusters, rows = np.concatenate([self.clusters, later.clusters]), np.concatenate([self.rows, later.rows])
        return ClusterRows.of(clusters, rows, self.products | sums)

    def batches(self) -> Iterator[Floats]:
        """Yield the clusters of each height as an array of shape (cluster, row, column).

        A cluster that is kept as a cross-product is given rows that have that cross-product.
        """
        _, starts, heights = np.unique(self.clusters, return_index=True, return_counts=True)
        for height in np.unique(heights):
            yield self.rows[starts[heights == height][:, None] + np.arange(height)]
        if self.products:
            products = np.array([self.products[cluster] for cluster in sorted(self.products)])
            lengths = np.sqrt(np.einsum("gii->i", products))
            scales = np.where(lengths > 0, lengths, 1)  # so that no column's units cost the others digits
            values, axes = np.linalg.eigh(products / np.outer(scales, scales))
            yield np.sqrt(np.maximum(values, 0))[:, :, None] * axes.mT * lengths
