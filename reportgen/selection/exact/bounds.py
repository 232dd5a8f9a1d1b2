"""The bounds that prune a node of the search tree, and the choice of the column to branch on.

A model below a node adds some j of the free columns, so its rank, and with it the limit on its RSS, is known for each
j. The node is pruned when every j from 1 fails one of these tests. They treat columns as free to move one by one,
which only admits more models than whole terms and their hierarchy do.

1. Dropping columns never lowers the RSS, so no model beats the node's largest. The rest of the limit is its *room*.
2. Dropping a set D from that model costs b' inv(C) b, where b and C are D's part of `backward`. No eigenvalue of C is
   above 1, so that is at least the sum of b^2 over D. And for any cap, the sum over all columns but j is at least the
   sum of min(b^2, cap) over all of them, less j caps. This needs no sorting.
3. Dropping a set costs at least as much as dropping any one member. So a column whose own cost exceeds the room must be
   among the j, and there cannot be more than j such columns.
4. For j of 1 or 2, trying every column or pair costs no more than one step down the tree.
"""

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import kernel
from reportgen.selection.exact.sweep import triangle_work

# Counted work changes little between 0.3 and 1. At 0, collinear designs take several times as much.
_WEIGHT_OF_GAIN = 0.5


@kernel
def is_promising(
    forward: Floats, backward: Floats, size: int, limits: Floats, error: float, slack: float, costs: Floats, work: Ints
) -> bool:
    """Return whether a branch of the best-subset search may hold a model good enough for the leaderboard.

    It applies the four bounds in the module docstring. `limits` has the largest admissible RSS by rank, starting at the
    node's own. `backward` may have the relative error `error`, and `forward` the absolute error `slack`. On a true
    result, `costs` holds the rise in RSS from dropping each undecided column.
    """
    work[0] += 150 + 20 * size
    least_rss = -backward[0, 0]
    most = 0
    while most + 1 < min(size, len(limits)) and limits[most + 1] * (1 + error) >= least_rss:
        most += 1
    if most == 0:
        return False
    cap = limits[most // 2] - limits[most // 2 + 1]  # the price of one more column, which makes the best cap
    capped_sum = 0.0
    for i in range(1, size):
        square = backward[i, 0] ** 2
        costs[i] = square / backward[i, i]
        capped_sum += min(square, cap)

    for added in range(most, 0, -1):
        room = limits[added] * (1 + error) - least_rss
        if capped_sum - added * cap > room or _count_above(costs, size, room) > added:
            continue
        shortfall = forward[0, 0] - slack - limits[added]
        if added > 2 or shortfall <= 0:
            return True
        if added == 2:
            work[0] += triangle_work(size)
            if _some_pair_gains(forward, size, shortfall):
                return True
        elif _some_column_gains(forward, size, shortfall):
            return True
    return False


@kernel
def choose(forward: Floats, costs: Floats, size: int) -> int:
    """Return the index of the free column to branch on: the most important to the node's largest and smallest models.

    Leaving it out raises the RSS most, and putting it in raises the penalty no less. It also finds good models first.
    """
    best, most = 1, 0.0
    for i in range(1, size):
        importance = costs[i] + _WEIGHT_OF_GAIN * forward[i, 0] ** 2 / forward[i, i]
        if importance > most:
            best, most = i, importance
    return best


@kernel
def _count_above(costs: Floats, size: int, room: float) -> int:
    count = 0
    for i in range(1, size):
        count += costs[i] > room
    return count


@kernel
def _some_column_gains(forward: Floats, size: int, shortfall: float) -> bool:
    """Return whether adding one free column can lower the RSS by `shortfall`."""
    found = False
    for i in range(1, size):
        found |= forward[i, 0] ** 2 >= shortfall * forward[i, i]
    return found


@kernel
def _some_pair_gains(forward: Floats, size: int, shortfall: float) -> bool:
    """Return whether adding two free columns can lower the RSS by `shortfall`."""
    for i in range(2, size):
        scale = 1 / forward[i, i]
        slope = forward[i, 0] * scale
        rest = shortfall - slope * forward[i, 0]
        found = False
        for j in range(1, i):
            cross = forward[i, j]
            found |= (forward[j, 0] - slope * cross) ** 2 >= rest * (forward[j, j] - scale * cross * cross)
        if found:
            return True
    return False
