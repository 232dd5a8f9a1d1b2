"""Leverage, residuals and Cook's distance for a block of rows, with no refit. They follow R's `lm` and `glm`."""

from dataclasses import dataclass, fields

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.fit import WorkingModel, WorkingRows

# Above this leverage a row alone determines a coefficient, and has no residual to standardise.
LEVERAGE_ONE = 1 - 1e-10


@dataclass(frozen=True)
class Influence:
    """The influence measures of some rows, as an array for each measure. NaN marks what is undefined."""

    fitted: Floats
    se_fit: Floats
    residual: Floats
    leverage: Floats
    sigma: Floats  # the residual standard deviation without the row
    cooks_distance: Floats
    std_residual: Floats

    def take(self, rows: Ints | Mask) -> "Influence":
        return Influence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: list["Influence"]) -> "Influence":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def influence(rows: WorkingRows, model: WorkingModel) -> Influence:
    """Return the rows' leverages, standardised residuals and Cook's distances under this model."""
    singletons = rows.leverage > LEVERAGE_ONE
    leverage, residuals = np.where(singletons, 1, rows.leverage), np.where(singletons, 0, rows.residuals)
    room, sigma = np.where(singletons, np.nan, 1 - leverage), np.sqrt(model.dispersion)
    spread = (sigma or np.nan) * np.sqrt(room)
    # A sampling weight says nothing of a row's variance, so it is taken out of the residual again.
    own = residuals * np.sqrt(rows.slope) / rows.root_weights if model.design.sampling else residuals
    standardised = (own if rows.deviance_residuals is None else rows.deviance_residuals) / spread
    rss_without = np.maximum(model.solution.rss - np.nan_to_num(residuals**2 / room), 0)
    estimated = np.isfinite(model.df_for_intervals)  # otherwise the family fixes the dispersion
    return Influence(
        fitted=rows.fitted,
        se_fit=rows.slope * sigma * np.sqrt(leverage) / rows.root_weights,
        residual=rows.slope * residuals / rows.root_weights,
        leverage=leverage,
        sigma=np.sqrt(rss_without / ((model.df_for_intervals - 1) or np.nan)) if estimated else np.nan * room,
        cooks_distance=(residuals / spread) ** 2 * leverage / (model.parameters * room),
        std_residual=standardised,
    )
