"""Bootstrap resamples of whole groups."""

import numpy as np

from reportgen.resampling.quick_reducer import with_quick_reducer
from reportgen.resampling.samples import Sample


class Bootstrap:
    """The source of a sample's bootstrap resamples, each of which draws its groups with replacement."""

    def __init__(self, whole: Sample, seed: int) -> None:
        self.whole, self.seed = with_quick_reducer(whole), seed
        self.present = np.flatnonzero(whole.counts)

    def draw(self, numbers: range) -> list[Sample]:
        """Return the resamples with these numbers. Each has its own random stream, so none depends on how many are
        drawn.
        """
        counts = np.zeros((len(numbers), len(self.whole.counts)), dtype=np.int64)
        for row, number in zip(counts, numbers, strict=True):
            drawn = np.random.default_rng([self.seed, number]).choice(self.present, len(self.present))
            row += np.bincount(drawn, minlength=len(row))
        return self.whole.subsamples(counts)
