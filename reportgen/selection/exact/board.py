"""The best subsets seen so far, and what a subset must achieve to join them."""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import entry_point, kernel
from reportgen.selection.exact.problem import IN, Node, Problem, copy_node, count_in

_TIE = 1e-10
_ROUNDING = 1e-8  # how far two orthogonal factorisations may differ on one loss, relatively


class Board(NamedTuple):
    subsets: Node  # (count, T) best first; each is the terms that are IN
    scores: Floats  # (count,)
    size: Ints  # (1,) how many places are taken
    limits: Floats  # (p + 1,) by rank, the loss above which a subset cannot join; never rising, and -1 if none can
    most_terms: Ints  # (1,) nor can a subset of more terms than this


def new_board(problem: Problem, count: int) -> Board:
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
    for place in range(other.size[0]):
        enter(problem, board, other.subsets[place], other.scores[place])


@kernel
def enter(problem: Problem, board: Board, subset: Node, score: float) -> None:
    """Give the subset its place, if it earns one and has none yet."""
    size = place = board.size[0]
    for rival in range(size - 1, -1, -1):
        preference = _preference(subset, board.subsets[rival])
        if preference == 0:
            return
        gap = score - board.scores[rival]
        if preference > 0 if abs(gap) <= _tie(problem, score) else gap < 0:
            place = rival
    if place == len(board.scores):
        return
    size = min(size + 1, len(board.scores))
    for moved in range(size - 1, place, -1):
        copy_node(board.subsets[moved - 1], board.subsets[moved])
        board.scores[moved] = board.scores[moved - 1]
    copy_node(subset, board.subsets[place])
    board.scores[place] = score
    while board.scores[size - 1] > board.scores[0] + problem.margin + _tie(problem, board.scores[0]):
        size -= 1
    board.size[0] = size
    _set_limits(problem, board)


@kernel
def _tie(problem: Problem, score: float) -> float:
    """The gap within which scores tie. A score near zero is no more exact than the loss behind it, hence n."""
    return _TIE * max(abs(score), problem.n)


@kernel
def _preference(subset: Node, rival: Node) -> int:
    """Positive if the subset wins a tie, by fewer terms and then by earlier ones; zero if the two are the same."""
    fewer = count_in(rival) - count_in(subset)
    if fewer != 0:
        return fewer
    for term in range(len(subset)):
        if (subset[term] == IN) != (rival[term] == IN):
            return 1 if subset[term] == IN else -1
    return 0


@kernel
def _set_limits(problem: Problem, board: Board) -> None:
    cutoff = board.scores[0] + problem.margin
    if board.size[0] == len(board.scores):
        cutoff = min(cutoff, board.scores[-1])
        # Where nothing can beat the last place, every larger perfect fit would tie with it, and lose.
        if board.scores[-1] <= problem.n * np.log(problem.floor) + problem.penalty[1]:
            board.most_terms[0] = count_in(board.subsets[-1])
    cutoff += _tie(problem, cutoff)
    for rank in range(len(board.limits)):
        limit = np.exp((cutoff - problem.penalty[rank]) / problem.n) * (1 + _ROUNDING)
        board.limits[rank] = limit if rank <= problem.max_rank and limit >= problem.floor else -1.0
