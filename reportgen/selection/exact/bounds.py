"""Whether a node can hold a model good enough for the board, and where to split it.

A model below a node adds some j of the free columns, so its rank, and with it the limit on its RSS, is known for each
j. The node is cut off when every j from 1 fails one of these tests. They treat columns as free to move one by one,
which only admits more models than whole terms and their hierarchy do.

- Dropping columns never lowers the RSS, so no model beats the node's largest.
- Dropping a set costs at least as much as dropping any one member. So a column whose own cost breaks the limit must be
  among the j, and there cannot be more than j such columns.
- For j of 1 or 2, trying every column or pair costs no more than one step down the tree.
"""

from reportgen.arrays import Floats, Ints
from reportgen.selection.exact.jit import kernel
from reportgen.selection.exact.sweep import triangle_work


@kernel
def is_promising(
    forward: Floats, backward: Floats, size: int, limits: Floats, error: float, slack: float, costs: Floats, work: Ints
) -> bool:
    """`limits` starts at the node's own rank. `error` is that of `backward`, relative; `slack` of `forward`, absolute."""
    for i in range(1, size):
        costs[i] = backward[i, 0] ** 2 / backward[i, i]
    work[0] += 100 + 20 * size
    most = 0
    while most + 1 < min(size, len(limits)) and limits[most + 1] * (1 + error) >= -backward[0, 0]:
        most += 1
    for added in range(most, 0, -1):
        room = limits[added] * (1 + error) + backward[0, 0]
        essential = 0
        for i in range(1, size):
            essential += costs[i] > room
        if essential > added:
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
def _some_column_gains(forward: Floats, size: int, shortfall: float) -> bool:
    found = False
    for i in range(1, size):
        found |= forward[i, 0] ** 2 >= shortfall * forward[i, i]
    return found


@kernel
def _some_pair_gains(forward: Floats, size: int, shortfall: float) -> bool:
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


@kernel
def choose(costs: Floats, size: int) -> int:
    """The index that costs most to drop: without it the RSS rises most, and with it the penalty rises anyway."""
    best = 1
    for i in range(2, size):
        if costs[i] > costs[best]:
            best = i
    return best
