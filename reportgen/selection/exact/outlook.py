"""An estimate of the search tree's size, so that a search that cannot end within its budget gives up early.

Follow one random path from the root, and let each node on it stand for one over the chance of reaching it. Their sum
has the size of the tree as its mean (Knuth's estimator), so by Markov's inequality it is seldom far too large. It is
often far too small, which only means that the search goes on.
"""

from random import Random

from reportgen.selection.exact.board import Board, copy_board
from reportgen.selection.exact.problem import Node, Problem
from reportgen.selection.exact.tree import explore

_PATHS = 5
_CHANCE_OF_OUT = 0.75  # most of a tree lies on the side that leaves a term out


def judge_hopeless(problem: Problem, board: Board, root: Node, budget: int, quota: int) -> tuple[bool, int]:
    """Return whether the search is unlikely to end within `budget`, and the work spent on judging (about `quota`).

    A search is hopeless if most random paths imply more nodes than the budget has units of work. A node costs a
    thousand units or more, which leaves room for chance, and for better models yet to be found.
    """
    random, board = Random(0), copy_board(board)
    work = votes = 0
    for _ in range(_PATHS):
        node, chance, size = root, 1.0, 0.0
        while size <= budget and work < quota:
            children, spent = explore(problem, board, node[None], quota=1)  # one split, with the term out listed first
            work, size = work + spent, size + 1 / chance
            if len(children) == 0:
                break
            if len(children) == 1:
                node = children[0]
            elif random.random() < _CHANCE_OF_OUT:
                node, chance = children[0], chance * _CHANCE_OF_OUT
            else:
                node, chance = children[1], chance * (1 - _CHANCE_OF_OUT)
        votes += size > budget
        if votes > _PATHS // 2:
            return True, work
    return False, work
