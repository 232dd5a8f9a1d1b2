"""The depth-first walk of the tree.

Each step splits a node on one term: in, with all that it needs, or out, with all that need it. A model is proposed
when its last term goes in.

A node is first opened by orthogonal factorisation, which is slow and always safe. If its free columns are well
conditioned, so are those of every node below it, and the subtree is walked by cheap updates (see `sweep`). If not, it
is bounded by its largest model alone and split on the term to blame: once that term is decided, it does no more harm.
"""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import entry_point, kernel
from reportgen.selection.exact.basis import Basis, dot, fit, new_basis
from reportgen.selection.exact.board import Board
from reportgen.selection.exact.bounds import choose, is_promising
from reportgen.selection.exact.problem import (
    FREE,
    IN,
    Node,
    Problem,
    copy_node,
    count_in,
    exclude,
    include,
    list_columns,
)
from reportgen.selection.exact.scoring import Scorer, new_scorer, propose, rank_of
from reportgen.selection.exact.sweep import copy_triangle, eliminate, load, normalise, swap

# Bounds ignore only a column that is pure rounding. One that is merely aliased may be free again in a smaller model.
_NEGLIGIBLE = 1e-13
_LARGEST_ERROR = 1e-5  # beyond this, bounds widened by the error would be too loose to be worth having
_CELLS = 1 << 23  # the most numbers in each stack of matrices; a deeper descent is reopened from level 0


class Walk(NamedTuple):
    """One thread's working memory for the depth-first branch-and-bound search for the best subset.

    Arrays marked * have an entry for each level of the descent. Putting a term in enters the next level.
    """

    scorer: Scorer
    span: Basis  # of the node last opened: the columns that are in, then the free ones
    path: Ints  # the columns that are in, in the order they came
    nodes: Node  # *
    forward: Floats  # *
    backward: Floats  # *
    terms: Ints  # * the term at each index of the two matrices
    sizes: Ints  # * of the two matrices
    ranks: Ints  # * of the columns that are in
    path_lengths: Ints  # *
    costs: Floats  # scratch
    work: Ints  # (1,)


def explore(problem: Problem, board: Board, nodes: Node, quota: int) -> tuple[Node, int]:
    """Run branch and bound below these nodes, last first, for `quota` operations.

    Return the nodes still to explore, and the operations spent.
    """
    width, terms = len(problem.owner) + 1, len(problem.forced)
    levels = max(2, min(terms + 1, _CELLS // width**2))
    work = np.zeros(1, np.int64)
    walk = Walk(
        scorer=new_scorer(problem, work),
        span=new_basis(problem.whole, problem.whole.shape[2], 0, _NEGLIGIBLE, work),
        path=np.empty(width, np.int64),
        nodes=np.empty((levels, terms), np.int8),
        forward=np.empty((levels, width, width)),
        backward=np.empty((levels, width, width)),
        terms=np.empty((levels, width), np.int64),
        sizes=np.empty(levels, np.int64),
        ranks=np.empty(levels, np.int64),
        path_lengths=np.empty(levels, np.int64),
        costs=np.empty(width),
        work=work,
    )
    # Each node added to the stack has more terms in than the one beneath it.
    stack = np.concatenate([nodes, np.empty((terms + 1, terms), np.int8)])
    height = _explore(problem, board, walk, stack, len(nodes), quota)
    return stack[:height], int(work[0])


@entry_point
def _explore(problem: Problem, board: Board, walk: Walk, stack: Node, height: int, quota: int) -> int:
    """Run the compiled loop of `explore` on a stack of `height` open nodes, and return the stack's final height."""
    while height > 0 and walk.work[0] < quota:
        height -= 1
        node = stack[height]
        error, culprit = _open(problem, board, walk, node)
        if culprit < 0:
            continue
        if error <= _LARGEST_ERROR:
            for level in range(_descend(problem, board, walk, error, quota)):
                copy_node(walk.nodes[level], stack[height])
                height += 1
        else:
            include(problem.needs, node, culprit, stack[height + 1])
            exclude(problem.needs, node, culprit)
            height += 2
    return height


@kernel
def _open(problem: Problem, board: Board, walk: Walk, node: Node) -> tuple[float, int]:
    """Start on a branch-and-bound node: score its smallest model, and compute by QR the matrices that bound its RSS.

    Return the relative error of those matrices, and the term most to blame for it, or -1 if the node is finished.
    """
    rank = propose(problem, walk.scorer, board, node)
    limit = board.limits[rank + 1] if rank + 1 < len(board.limits) else -1.0
    if limit < 0 or count_in(node) >= board.most_terms[0]:
        return 0.0, -1
    span, path = walk.span, walk.path
    first = count = list_columns(problem.owner, node, path, with_free=False)
    for column in range(1, len(problem.owner)):
        if node[problem.owner[column]] == FREE:
            path[count] = column
            count += 1
    rss = fit(span, path, count)
    if count == first or rss > limit:
        return 0.0, -1

    # Leave out the columns that the terms already in make redundant.
    size, dependent = 1, -1
    for position in range(first, count):
        column, free_part = path[position], span.triangle[position, first : position + 1]
        original = problem.whole[0, column]
        if dot(free_part, free_part, len(free_part)) > _NEGLIGIBLE**2 * dot(original, original, len(original)):
            path[first + size - 1], walk.terms[0, size] = column, problem.owner[column]
            size += 1
            if dependent < 0 and free_part[-1] == 0:
                dependent = problem.owner[column]
    if size == 1 or dependent >= 0:
        return np.inf, dependent
    fit(span, path, first + size - 1)
    error, index = load(span, first, size, rss, walk.forward[0], walk.backward[0])
    # The bounds count on each free column adding one to the rank, which is defined in listed order.
    if error <= _LARGEST_ERROR and rank_of(problem, walk.scorer, node, with_free=True) != rank + size - 1:
        error = np.inf
    copy_node(node, walk.nodes[0])
    walk.sizes[0], walk.ranks[0], walk.path_lengths[0] = size, rank, first
    return error, walk.terms[0, index]


@kernel
def _descend(problem: Problem, board: Board, walk: Walk, error: float, quota: int) -> int:
    """Run branch and bound below the node that `_open` prepared, by cheap updates of its bounding matrices.

    Return how many levels of the tree are unfinished when the `quota` of operations, or the room for levels, runs out.
    """
    walk.work[0] += normalise(walk.backward[0], walk.sizes[0], scratch=walk.backward[1])
    slack = error * walk.forward[0, 0, 0]
    work, costs, limits = walk.work, walk.costs, board.limits
    level = 0
    while level >= 0 and level + 1 < len(walk.nodes):
        node, size, rank = walk.nodes[level], walk.sizes[level], walk.ranks[level]
        forward, backward, terms = walk.forward[level], walk.backward[level], walk.terms[level]
        if not is_promising(forward, backward, size, limits[rank:], error, slack, costs, work):
            level -= 1
            continue
        term = terms[choose(forward, costs, size)]

        # With the term: the next level.
        child, child_forward = walk.nodes[level + 1], walk.forward[level + 1]
        include(problem.needs, node, term, child)
        kept = _set_aside(forward, backward, terms, size, child)
        child_rank = rank + size - kept
        work[0] += eliminate(forward, child_forward, size, kept)
        length = walk.path_lengths[level + 1] = _extend_path(problem, walk.path, walk.path_lengths[level], node, child)
        if child_forward[0, 0] - slack <= limits[child_rank] and _may_qualify(walk, length, limits[child_rank]):
            propose(problem, walk.scorer, board, child)
        deeper = count_in(child) < board.most_terms[0] and is_promising(
            child_forward, backward, kept, limits[child_rank:], error, slack, costs, work
        )
        if deeper:
            work[0] += copy_triangle(backward, walk.backward[level + 1], kept)
            for i in range(1, kept):
                walk.terms[level + 1, i] = terms[i]
            walk.sizes[level + 1], walk.ranks[level + 1] = kept, child_rank

        # Without it: this level, in place.
        exclude(problem.needs, node, term)
        kept = walk.sizes[level] = _set_aside(forward, backward, terms, size, node)
        work[0] += eliminate(backward, backward, size, kept)

        level += deeper
        if work[0] >= quota:
            break
    return level + 1


@kernel
def _set_aside(forward: Floats, backward: Floats, terms: Ints, size: int, node: Node) -> int:
    """Move the columns whose terms are no longer free to the end of both matrices. Return the size of the rest."""
    kept = size
    for i in range(size - 1, 0, -1):
        if node[terms[i]] != FREE:
            kept -= 1
            if i != kept:
                swap(forward, backward, terms, i, kept, size)
    return kept


@kernel
def _extend_path(problem: Problem, path: Ints, length: int, parent: Node, child: Node) -> int:
    """Append to `path[:length]` the design columns that search node `child` adds to `parent`. Return the new length."""
    for column in range(1, len(problem.owner)):
        term = problem.owner[column]
        if child[term] == IN and parent[term] != IN:
            path[length] = column
            length += 1
    return length


@kernel
def _may_qualify(walk: Walk, length: int, limit: float) -> bool:
    """Return whether the model of the path's first `length` columns may have a loss within `limit`.

    This check is cheap, since it takes the columns in their order of entry, and all but the last are usually fitted.
    """
    folds = walk.scorer.folds
    return fit(folds, walk.path, length) <= limit or folds.collisions[length] > 0
