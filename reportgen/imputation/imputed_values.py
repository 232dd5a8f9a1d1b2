"""One imputation of the data: a value for each missing cell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows
from reportgen.imputation.variables import Column


@dataclass(frozen=True)
class Imputation:
    """One imputation, as a function that completes a block of rows."""

    cells: Mapping[str, tuple[Ints, Column]]  # by column: the sorted row indices of missing cells, and their values

    def __call__(self, rows: Rows) -> Rows:
        """Return the rows with the imputed values written in, over any values from an earlier imputation."""
        values = dict(rows.values)
        for name, (indices, drawn) in self.cells.items():
            at = np.searchsorted(indices[:-1], rows.indices)
            values[name] = np.where(indices[at] == rows.indices, drawn[at], values[name])
        return replace(rows, values=values)
