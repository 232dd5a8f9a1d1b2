"""Spends the budget in rounds, so that threads change only how long a search takes.

Each round deals the open nodes into a fixed number of lanes. A lane works from its own copy of the board until its
quota is spent, and the boards are then merged in order. Between rounds Python is in control, and Ctrl-C works.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reportgen.selection.exact.board import copy_board, merge, new_board
from reportgen.selection.exact.problem import FREE, IN, Found, Node, Problem
from reportgen.selection.exact.tree import explore

_LANES = 8
_FIRST_QUOTA = 20_000_000  # most searches end within this, before any thread is started
_LARGEST_QUOTA = 300_000_000


def search(problem: Problem, root: Node, budget: int, count: int, threads: int) -> Found:
    board = new_board(problem, count)
    nodes, work = explore(problem, board, root[None], max(1, min(budget, _FIRST_QUOTA)))
    if len(nodes):
        with ThreadPoolExecutor(threads) as pool:
            while len(nodes) and work < budget:
                quota = min(work, _LARGEST_QUOTA, (budget - work) // _LANES + 1)
                nodes = nodes[np.argsort(-(nodes == FREE).sum(axis=1), kind="stable")]
                lanes = [nodes[i::_LANES] for i in range(min(_LANES, len(nodes)))]
                boards = [copy_board(board) for _ in lanes]
                results = list(pool.map(lambda b, n: explore(problem, b, n, quota), boards, lanes))
                for other in boards:
                    merge(problem, board, other)
                nodes = np.concatenate([left for left, _ in results])
                work += sum(spent for _, spent in results)
    size = board.size[0]
    return Found(board.subsets[:size] == IN, board.scores[:size], work, complete=not len(nodes))
