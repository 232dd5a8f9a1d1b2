"""One imputation: a value for each gap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows
from reportgen.imputation.variables import Column


@dataclass(frozen=True)
class Filling:
    cells: Mapping[str, tuple[Ints, Column]]  # by column: the gaps' sorted places, and their values

    def __call__(self, rows: Rows) -> Rows:
        """It writes over whatever stands in the gaps, so it can follow another filling."""
        values = dict(rows.values)
        for name, (places, drawn) in self.cells.items():
            at = np.searchsorted(places[:-1], rows.places)
            values[name] = np.where(places[at] == rows.places, drawn[at], values[name])
        return replace(rows, values=values)
