"""What was absorbed. The effects themselves belong to single units, and are in `RowData`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AbsorbedColumn:
    name: str
    label: str
    levels: int


@dataclass(frozen=True)
class Absorption:
    columns: tuple[AbsorbedColumn, ...]
    parameters: int  # the rank of all their indicators, which take the intercept's place
    swallowed: tuple[str, ...]  # the design's columns that the effects leave nothing of
    exact_leverage: bool  # otherwise leverages are lower bounds
