"""Predictors as the imputation models see them: which values are missing, and how each is coded as features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Values, is_missing_value
from reportgen.design.bases import Numeric
from reportgen.design.matrix import Design
from reportgen.terms import Transform
from reportgen.transforms import transformed, untransformed

Column = NDArray[Any]


@dataclass(frozen=True)
class Variable:
    """One predictor column, with the indices of its missing values and its coding in the imputation models."""

    name: str
    missing: Ints
    levels: Column | None  # a categorical or two-valued column's values, the commonest first
    scale: Transform | None  # the scale it is imputed on, so that a draw has the log or root that a term needs
    straight: bool  # whether each row's linear predictor is a straight line in it, on that scale

    @classmethod
    def of(cls, design: Design, name: str, column: Column) -> "Variable":
        """Describe a data column, from its values and the terms of the design that use it."""
        missing = is_missing_value(column)
        distinct, counts = np.unique(column[~missing], return_counts=True)
        has_levels = design.columns[name].levels or len(distinct) <= 2
        by_term = [[part for part in term.parts if part.column == name] for term in design.terms]
        parts = [part for own in by_term for part in own]
        transforms = {part.transform for part in parts}
        scale: Transform | None = "log" if "log" in transforms else "sqrt" if "sqrt" in transforms else None
        straight = (
            transforms in ({None}, {"log"})
            and max(map(len, by_term)) == 1
            and all(part.power == 1 and isinstance(design.bases[part.base], Numeric) for part in parts)
        )
        levels = distinct[np.argsort(-counts, kind="stable")] if has_levels else None
        return cls(name, np.flatnonzero(missing), levels, scale, straight)

    @property
    def width(self) -> int:
        """The number of columns that code this predictor: 1 if it is numeric, or one fewer than its levels."""
        return 1 if self.levels is None else len(self.levels) - 1

    def features(self, column: Column) -> Floats:
        """Return the values as a matrix: one column on the modelled scale, or indicators of the rarer levels."""
        if self.levels is None:
            return transformed(column, self.scale)[:, None]
        return np.asarray(column[:, None] == self.levels[1:], dtype=np.float64)

    def values(self, on_scale: Floats) -> Floats:
        """Convert numbers on the modelled scale back to the column's own units."""
        return untransformed(on_scale, self.scale)

    def cluster_means(self, column: Column, clusters: Ints) -> Floats:
        """Return each row's mean of this centred predictor over its cluster's other observed rows, or 0 if none."""
        seen = ~is_missing_value(column)
        features = np.zeros((len(column), self.width))
        features[seen] = self.features(column[seen])
        features[seen] -= features[seen].mean(axis=0)
        sums = np.zeros((clusters.max() + 1, self.width))
        np.add.at(sums, clusters, features)
        others = np.bincount(clusters, seen)[clusters] - seen
        return np.asarray((sums[clusters] - features) / np.maximum(others, 1)[:, None])


def variables_of(design: Design, values: Values) -> list[Variable]:
    """Return a `Variable` for each data column that the design's terms use."""
    names = design.data_columns(np.ones(len(design.terms), bool))
    return [Variable.of(design, name, values[name]) for name in names]
