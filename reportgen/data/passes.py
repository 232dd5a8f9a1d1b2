"""Runs passes over the used rows. Blocks stay as they were parsed, and a view of each says what a pass sees of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Ints, Mask
from reportgen.data.blocks import Block
from reportgen.data.engines import Engine, Handle
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.keys import Recode
from reportgen.data.rows import Rows
from reportgen.data.scales import Scale
from reportgen.progress import track

T = TypeVar("T")


@dataclass(frozen=True)
class BlockView:
    """A selection of one block's rows, with maps from the block's local category codes to the whole table's."""

    rows_before: int  # the number of rows read in earlier blocks
    used_before: int  # the number of those that are used
    used_bits: bytes | None  # from `pack_mask`
    recodes: dict[str | KeyColumn, Recode]

    def indices(self) -> Ints | None:
        """Return the indices of the used rows within the block, or None if every row is used."""
        return (
            None if self.used_bits is None else np.flatnonzero(np.unpackbits(np.frombuffer(self.used_bits, np.uint8)))
        )


@dataclass(frozen=True)
class Roles:
    """The model's columns and its grouping columns (cluster, fold, time...), and how to convert their parsed values."""

    columns: tuple[str, ...]
    coded: tuple[str, ...]  # those of them that were read as levels
    scales: Mapping[str, Scale]
    keys: Mapping[str, KeyColumn]  # the column that has each role
    time: KeyColumn | None = None  # for `Rows.times`


@dataclass(frozen=True)
class BlockPasses:
    """The implementation of `Passes` that applies a function to each block of rows stored in an engine."""

    engine: Engine
    views: Sequence[tuple[Handle, BlockView]]
    roles: Roles
    check_unchanged: Callable[[], None]  # of the data file

    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        return self.over_blocks(partial(_visit_rows, visit, self.roles), task)

    def over_blocks(self, visit: Callable[[BlockView, Block], T], task: str) -> Iterator[T]:
        """Call `visit(view, block)` on each block of rows, and yield the results in the file's order.

        The block has all its rows, and the view says which the model uses. `task` names the loop in lines of progress.
        """
        jobs = ((partial(visit, view), handle) for handle, view in self.views)
        yield from track(self.engine.map(jobs), task, len(self.views))
        if self.engine.parses_again:
            self.check_unchanged()


def pack_mask(mask: Mask) -> bytes | None:
    """Pack a mask of rows into bits. Return None if every row is chosen, so that passes need not copy the block."""
    return None if mask.all() else np.packbits(mask).tobytes()


def _visit_rows(visit: Callable[[Rows], T], roles: Roles, view: BlockView, block: Block) -> T:
    return visit(rows_of(roles, view, block))


def rows_of(roles: Roles, view: BlockView, block: Block) -> Rows:
    """Return the rows of a block that `view` selects, ready for fitting.

    Categories get the whole table's codes, dates become years, and a binary response becomes 0 and 1.
    """
    indices = view.indices()

    def used(column: NDArray[Any]) -> NDArray[Any]:
        return column if indices is None else column.take(indices)

    def recoded(column: str | KeyColumn, codes: NDArray[np.int32]) -> Ints:
        recode = np.concatenate([view.recodes[column], [-1, -1]], dtype=np.int64)  # a missing value is -1 or -2
        return recode.take(used(codes))

    def values(name: str) -> NDArray[Any]:
        parsed = recoded(name, block.levels[name].codes) if name in roles.coded else used(block.numbers[name])
        return roles.scales[name](parsed) if name in roles.scales else parsed

    def ids(chosen: Ints) -> list[str]:
        chosen = np.asarray(chosen, np.int64)
        return block.name_rows(view.rows_before, chosen if indices is None else indices[chosen])

    carried = {name: used(column) for name, column in block.carried.items()}
    return Rows(
        indices=view.used_before + np.arange(block.count if indices is None else len(indices)),
        values={name: values(name) for name in roles.columns} | carried,
        keys={role: recoded(column, block.keys[column].codes) for role, column in roles.keys.items()},
        ids=ids,
        times=used(block.numbers[roles.time.name]) if roles.time else None,
    )
