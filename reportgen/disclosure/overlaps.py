"""Protection against differencing: groups of two `by` columns that differ by a few rows would reveal those rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

Table = Mapping[tuple[str | None, ...], int]  # the number of rows in each combination of the columns' levels
Levels = set[str | None]


def withheld_for_overlaps(tables: Sequence[Table], withheld: Sequence[Levels], min_group: int) -> list[Levels]:
    """Return each subgroup column's levels to suppress, extended until no difference of the rest isolates a few rows.

    `tables` count the rows in each combination of levels. Suppressed levels count as one group, since the whole less
    the others gives them together. Where two columns overlap, the later one's levels are suppressed.
    """
    withheld = [{*levels, None} for levels in withheld]
    changed = True
    while changed:
        before = sum(map(len, withheld))
        for table in tables:
            for first, second in combinations(range(len(withheld)), 2):
                cells = _merged(table, withheld, (first, second))
                if cell := _cell_in_a_small_cut(cells, min_group):
                    withheld[second] |= {other for level, other in cells if level == cell[0]}
        changed = sum(map(len, withheld)) > before
    for last in range(2, len(withheld)):
        if any(_isolates_a_small_cell(_merged(table, withheld, range(last + 1)), min_group) for table in tables):
            withheld[last] |= {levels[last] for table in tables for levels in table}
    return withheld


def _merged(table: Table, withheld: Sequence[Levels], columns: Sequence[int]) -> Table:
    """Return a contingency table's margin over these columns, with each one's suppressed levels merged under None."""
    cells = Counter[tuple[str | None, ...]]()
    for levels, rows in table.items():
        cells[tuple(None if levels[at] in withheld[at] else levels[at] for at in columns)] += rows
    return cells


def _cell_in_a_small_cut(cells: Table, min_group: int) -> tuple[str | None, ...] | None:
    """Return a cell that subtracting two columns' groups would isolate among under `min_group` rows, or None.

    Take the levels as the nodes of a graph, and the cells as its edges. Some levels of one column less some of the
    other leave just the rows on the edges of a cut, and the smallest cut through an edge is a maximum flow.
    """
    from scipy.sparse import csgraph, csr_matrix  # slow to import, and only several `by` columns need it

    nodes = {node: at for at, node in enumerate(dict.fromkeys(node for cell in cells for node in enumerate(cell)))}
    ends = np.array([[nodes[node] for node in enumerate(cell)] for cell in cells])
    sizes = np.minimum(list(cells.values()), min_group).astype(np.int32)
    graph = csr_matrix((sizes, tuple(ends.T)), (len(nodes), len(nodes)))
    graph, neighbours = graph + graph.T, np.bincount(ends.ravel())
    for cell, (start, end), size in zip(cells, ends.tolist(), sizes, strict=True):
        # A level that lies wholly in one cell is a cut by itself, and its size has been judged already.
        is_part = min(neighbours[start], neighbours[end]) > 1
        if size < min_group and is_part and csgraph.maximum_flow(graph, start, end).flow_value < min_group:
            return cell
    return None


def _isolates_a_small_cell(cells: Table, min_group: int) -> bool:
    """Return whether a small cell's indicator is a linear combination of the levels' indicators (has leverage 1)."""
    codes = [
        np.unique([repr(level) for level in levels], return_inverse=True)[1] for levels in zip(*cells, strict=True)
    ]
    indicators = np.hstack([np.eye(each.max() + 1)[each] for each in codes])
    leverage = np.einsum("ij,ji->i", indicators, np.linalg.pinv(indicators, 1e-10))
    return bool(((leverage > 1 - 1e-8) & (np.array(list(cells.values())) < min_group)).any())
