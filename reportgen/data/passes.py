"""Passes over the used rows. Blocks stay as they were parsed, and a view of each says what a pass sees of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Ints
from reportgen.data.blocks import Block
from reportgen.data.engines import Engine, Handle
from reportgen.data.rows import Rows
from reportgen.progress import track

T = TypeVar("T")


@dataclass(frozen=True)
class BlockView:
    rows_before: int
    used_before: int
    used_bits: bytes | None
    recodes: dict[str, NDArray[np.int32]]  # from the block's own codes to the table's

    def places(self, block: Block) -> Ints | None:
        """Those of the used rows, unless that is all of them."""
        if self.used_bits is None:
            return None
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.used_bits, np.uint8), count=block.count))


@dataclass(frozen=True)
class Roles:
    columns: tuple[str, ...]
    factors: tuple[str, ...]
    keys: Mapping[str, str]  # the column that has each role


@dataclass(frozen=True)
class BlockPasses:
    engine: Engine
    views: Sequence[tuple[Handle, BlockView]]
    roles: Roles
    check_unchanged: Callable[[], None]  # of the data file

    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        return self.over_blocks(partial(_visit_rows, visit, self.roles), task)

    def over_blocks(self, visit: Callable[[BlockView, Block], T], task: str) -> Iterator[T]:
        jobs = ((partial(visit, view), handle) for handle, view in self.views)
        yield from track(self.engine.map(jobs), task, len(self.views))
        if self.engine.parses_again:
            self.check_unchanged()


def _visit_rows(visit: Callable[[Rows], T], roles: Roles, view: BlockView, block: Block) -> T:
    places = view.places(block)
    used = slice(None) if places is None else places

    def codes(name: str) -> Ints:
        return view.recodes[name].astype(np.int64)[block.levels[name].codes[used]]

    def ids(chosen: Ints) -> list[str]:
        chosen = np.asarray(chosen, np.int64)
        return block.name_rows(view.rows_before, chosen if places is None else places[chosen])

    rows = Rows(
        places=view.used_before + np.arange(block.count if places is None else len(places)),
        values={name: codes(name) if name in roles.factors else block.numbers[name][used] for name in roles.columns},
        keys={role: codes(name) for role, name in roles.keys.items()},
        ids=ids,
    )
    return visit(rows)
