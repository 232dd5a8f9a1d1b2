"""The scheduler of the search. It spends the budget in rounds, so the result is the same for any number of threads.

Each round deals the open nodes into a fixed number of lanes. A lane works from its own copy of the board until its
quota is spent, and the boards are then merged in order. Between rounds Python is in control, and Ctrl-C works.
"""

from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from reportgen.progress import track
from reportgen.selection.exact.board import Board, copy_board, merge, new_board
from reportgen.selection.exact.outlook import judge_hopeless
from reportgen.selection.exact.problem import FREE, IN, Found, Node, Problem
from reportgen.selection.exact.tree import explore

_LANES = 8
_FIRST_QUOTA = 30_000_000  # most searches end within this, before any thread is started
_LARGEST_QUOTA = 500_000_000  # about a tenth of a second
_STEPS = 1000  # the budget is spent in this many equal steps
_OUTLOOK_STEPS = (10, 40, 160)  # after these, a hopeless search gives up


def search(problem: Problem, root: Node, budget: int, count: int, threads: int) -> Found:
    """Search the tree below `root` for the best `count` subsets, until it is exhausted or the work budget is spent."""
    board = new_board(problem, count)
    nodes, work = explore(problem, board, root[None], max(1, min(budget, _FIRST_QUOTA)))
    if len(nodes):
        steps: Iterable[int] = range(1, _STEPS + 1)
        if threads > 1 or count > 1:  # otherwise this is one of many resamples, which share a bar
            steps = track(steps, "Best subset, share of the work limit")
        with ThreadPoolExecutor(threads) as pool:
            for step in steps:
                while len(nodes) and work * _STEPS < budget * step:
                    # Rounds start short, while the board still changes often.
                    quota = min(work, _LARGEST_QUOTA, (budget - work) // _LANES + 1)
                    nodes, spent = _round(problem, board, nodes, quota, pool)
                    work += spent
                hopeless = False
                if len(nodes) and step in _OUTLOOK_STEPS:
                    hopeless, spent = judge_hopeless(problem, board, root, budget, quota=budget * step // _STEPS)
                    work += spent
                if hopeless or not len(nodes):
                    break
    size = board.size[0]
    return Found(board.subsets[:size] == IN, board.scores[:size], work, complete=not len(nodes))


def _round(problem: Problem, board: Board, nodes: Node, quota: int, pool: Executor) -> tuple[Node, int]:
    """Run one parallel round of branch and bound. Return the nodes still to explore, and the operations spent.

    The nodes are dealt into lanes, each of which may spend `quota` operations.
    """
    # Lanes take their last node first. Ending the small ones first keeps the list of open nodes short.
    nodes = nodes[np.argsort(-(nodes == FREE).sum(axis=1), kind="stable")]
    boards = [copy_board(board) for _ in nodes[:_LANES]]
    results = list(pool.map(lambda i: explore(problem, boards[i], nodes[i::_LANES], quota), range(len(boards))))
    for other in boards:
        merge(problem, board, other)
    return np.concatenate([left for left, _ in results]), sum(spent for _, spent in results)
