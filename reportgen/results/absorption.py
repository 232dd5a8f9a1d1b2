"""Describes the absorbed fixed effects. Their estimates belong to single units, and so are only in `RowData`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AbsorbedColumn:
    """A column under `absorb`, with the number of its levels."""

    name: str
    label: str
    levels: int


@dataclass(frozen=True)
class Absorption:
    """The fixed effects that the models absorb."""

    columns: tuple[AbsorbedColumn, ...]
    parameters: int  # the rank of all their indicators, which take the intercept's place
    swallowed: tuple[str, ...]  # the design columns that are collinear with the fixed effects
    exact_leverage: bool  # false where the leverages are only lower bounds
