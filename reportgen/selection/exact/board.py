"""The leaderboard of the search: the best subsets seen so far, and the loss that a new subset must beat."""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import entry_point, kernel
from reportgen.selection.exact.problem import IN, Node, Problem, copy_node, count_in

_TIE = 1e-10
_ROUNDING = 1e-8  # how far two orthogonal factorisations may differ on one loss, relatively


class Board(NamedTuple):
    """The best subsets so far, with their scores and the limits that they set for pruning."""

    subsets: Node  # (count, T) best first; each is the terms that are IN
    scores: Floats  # (count,)
    size: Ints  # (1,) the number of subsets held
    limits: Floats  # (p + 1,) by rank, the loss above which a subset cannot join; never rising, and -1 if none can
    most_terms: Ints  # (1,) a subset with more terms than this cannot join


def new_board(problem: Problem, count: int) -> Board:
    """Return an empty leaderboard with room for `count` subsets."""
    terms = len(problem.forced)
    return Board(
        subsets=np.zeros((count, terms), np.int8),
        scores=np.full(count, np.inf),
        size=np.zeros(1, np.int64),
        limits=np.full(len(problem.penalty), np.inf),
        most_terms=np.full(1, terms, np.int64),
    )


def copy_board(board: Board) -> Board:
    return Board._make(array.copy() for array in board)


@entry_point
def merge(problem: Problem, board: Board, other: Board) -> None:
    """Enter on the leaderboard `board` each of the subsets of terms that the leaderboard `other` holds."""
    for position in range(other.size[0]):
        enter(problem, board, other.subsets[position], other.scores[position])


@kernel
def enter(problem: Problem, board: Board, subset: Node, score: float) -> None:
    """Insert a subset in the leaderboard, in order of score, unless it scores too poorly or is there already."""
    size = position = board.size[0]
    for rival in range(size - 1, -1, -1):
        preference = _preference(subset, board.subsets[rival])
        if preference == 0:
            return
        difference = score - board.scores[rival]
        if preference > 0 if abs(difference) <= _tie(problem, score) else difference < 0:
            position = rival
    if position == len(board.scores):
        return
    size = min(size + 1, len(board.scores))
    for moved in range(size - 1, position, -1):
        copy_node(board.subsets[moved - 1], board.subsets[moved])
        board.scores[moved] = board.scores[moved - 1]
    copy_node(subset, board.subsets[position])
    board.scores[position] = score
    while board.scores[size - 1] > board.scores[0] + problem.margin + _tie(problem, board.scores[0]):
        size -= 1
    board.size[0] = size
    _set_limits(problem, board)


@kernel
def _tie(problem: Problem, score: float) -> float:
    """Return the tolerance within which two scores tie. It is relative to at least n, as a score is n log(loss)."""
    return _TIE * max(abs(score), problem.n)


@kernel
def _preference(subset: Node, rival: Node) -> int:
    """Break a tie: return a positive number if `subset` wins (by fewer terms, then earlier ones), 0 if identical."""
    fewer = count_in(rival) - count_in(subset)
    if fewer != 0:
        return fewer
    for term in range(len(subset)):
        if (subset[term] == IN) != (rival[term] == IN):
            return 1 if subset[term] == IN else -1
    return 0


@kernel
def _set_limits(problem: Problem, board: Board) -> None:
    """Recompute what a subset needs to enter the leaderboard: the largest loss at each rank, and the most terms."""
    cutoff = board.scores[0] + problem.margin
    if board.size[0] == len(board.scores):
        cutoff = min(cutoff, board.scores[-1])
        # If even the last entry is a perfect fit, any larger subset can at best tie with it, and so loses.
        if board.scores[-1] <= problem.n * np.log(problem.floor) + problem.penalty[1]:
            board.most_terms[0] = count_in(board.subsets[-1])
    cutoff += _tie(problem, cutoff)
    for rank in range(len(board.limits)):
        limit = np.exp((cutoff - problem.penalty[rank]) / problem.n) * (1 + _ROUNDING)
        board.limits[rank] = limit if rank <= problem.max_rank and limit >= problem.floor else -1.0
