"""Bootstrap resamples of whole groups."""

import numpy as np

from reportgen.resampling.quick_reducer import with_quick_reducer
from reportgen.resampling.samples import Sample


class Bootstrap:
    def __init__(self, whole: Sample, seed: int) -> None:
        self.whole, self.seed = with_quick_reducer(whole), seed
        self.present = np.flatnonzero(whole.counts)

    def draw(self, numbers: range) -> list[Sample]:
        """Each resample has its own stream, so the first hundred are the same however many follow."""
        counts = np.zeros((len(numbers), len(self.whole.counts)), dtype=np.int64)
        for row, number in zip(counts, numbers, strict=True):
            drawn = np.random.default_rng([self.seed, number]).choice(self.present, len(self.present))
            row += np.bincount(drawn, minlength=len(row))
        return self.whole.subsamples(counts)
