"""Leverage, residuals and Cook's distance for a block of rows, with no refit. They follow R's `lm`."""

from dataclasses import dataclass, fields

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.linear.factor import Solution

# Above this leverage a row alone determines a coefficient, and has no residual to standardise.
LONE = 1 - 1e-10


@dataclass(frozen=True)
class Influence:
    """One value for each row. NaN marks what is undefined."""

    fitted: Floats
    se_fit: Floats
    residual: Floats
    leverage: Floats
    sigma: Floats
    cooks_distance: Floats
    std_residual: Floats

    def take(self, rows: Ints | Mask) -> "Influence":
        return Influence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: list["Influence"]) -> "Influence":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def whiten(weighted: Floats, solution: Solution) -> tuple[Floats, Floats, Floats]:
    """From rows of the weighted [X y] on the solution's columns: their rows of Q, leverages and residuals."""
    q = weighted[:, :-1] @ solution.inverse_root
    residuals = weighted[:, -1] - weighted[:, :-1] @ solution.coefficients
    return q, np.minimum(np.einsum("ij,ij->i", q, q), 1), residuals


def influence(weighted: Floats, solution: Solution, n: int) -> Influence:
    _, leverage, residuals = whiten(weighted, solution)
    root_weights, df = weighted[:, 0], n - solution.rank
    lone = leverage > LONE
    leverage[lone], residuals[lone] = 1, 0
    room = np.where(lone, np.nan, 1 - leverage)
    sigma = np.sqrt(solution.rss / df)
    standardised = residuals / ((sigma or np.nan) * np.sqrt(room))
    rss_without = np.maximum(solution.rss - np.nan_to_num(residuals**2 / room), 0)
    return Influence(
        fitted=(weighted[:, -1] - residuals) / root_weights,
        se_fit=sigma * np.sqrt(leverage) / root_weights,
        residual=residuals / root_weights,
        leverage=leverage,
        sigma=np.sqrt(rss_without / ((df - 1) or np.nan)),
        cooks_distance=standardised**2 * leverage / (solution.rank * room),
        std_residual=standardised,
    )
