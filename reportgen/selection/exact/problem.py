"""The inputs and result of a best-subset search, and the operations on a node of its tree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints, Mask
from reportgen.numerics.jit import kernel

# A node of the tree says of each term whether it is in, out or still free. An array of nodes has one a row.
Node = NDArray[np.int8]
FREE, IN, OUT = 0, 1, 2


@dataclass(frozen=True)
class ModelSet:
    """The models that may be chosen, over p design columns and T terms."""

    owner: Ints  # (p,) each column's term, or -1 for the intercept in column 0; a term's columns are adjacent
    needs: Mask  # (T, T) needs[a, b]: term a may be in a model only with term b; transitively closed
    pool: Mask  # (T,) the terms that may be used at all
    forced: Mask  # (T,) the terms that are always in; closed under `needs`, and inside `pool`
    max_rank: int  # no model has a higher rank, intercept included, except `forced` alone


@dataclass(frozen=True)
class Found:
    """The result of a search: the best subsets of terms, their scores, and whether the best is proven."""

    subsets: Mask  # (r, T) best first
    scores: Floats  # (r,)
    work: int  # the same on every run and for any number of threads
    complete: bool  # if not, the budget did not suffice, and `subsets` are only the best seen


class Problem(NamedTuple):
    """A search as compiled code sees it: minimise n * log(max(loss, floor)) + penalty[rank].

    Matrices are stored as (fold, column, row), with the response as the last column.
    """

    whole: Floats  # one fold of all rows: it gives a model's rank, and an RSS that is never above its loss
    folds: Floats  # the loss is the sum of squared errors over these
    fitted_rows: int  # a fold's coefficients come from the rows before this one,
    first_scored_row: int  # and its errors from this row on
    owner: Ints
    needs: Mask
    forced: Mask
    max_rank: int
    n: float
    penalty: Floats
    floor: float
    margin: float


def root_node(space: ModelSet) -> Node:
    """Return the root of the branch-and-bound tree, which marks each term as IN, OUT or FREE (undecided).

    Forced terms are in. Terms that are outside the pool of candidates, or need one that is, are out.
    """
    usable = space.pool & ~(space.needs & ~space.pool).any(axis=1)
    return np.where(space.forced, IN, np.where(usable, FREE, OUT)).astype(np.int8)


@kernel
def include(needs: Mask, parent: Node, term: int, child: Node) -> None:
    """Write to `child` a copy of `parent` in which `term`, and every term that it needs, is in."""
    for other in range(len(parent)):
        child[other] = IN if needs[term, other] else parent[other]
    child[term] = IN


@kernel
def exclude(needs: Mask, node: Node, term: int) -> None:
    """Mark `term`, and every term that needs it, as out of `node`."""
    for other in range(len(node)):
        if needs[other, term]:
            node[other] = OUT
    node[term] = OUT


@kernel
def copy_node(source: Node, target: Node) -> None:
    for term in range(len(source)):
        target[term] = source[term]


@kernel
def count_in(node: Node) -> int:
    """Return the number of terms that are in the node's model."""
    count = 0
    for status in node:
        count += status == IN
    return count


@kernel
def list_columns(owner: Ints, node: Node, columns: Ints, with_free: bool) -> int:
    """Write the node's design columns to `columns`, with the free terms' if `with_free`. Return their number."""
    count = 0
    for column in range(len(owner)):
        status = IN if column == 0 else node[owner[column]]
        if status == IN or (with_free and status == FREE):
            columns[count] = column
            count += 1
    return count
