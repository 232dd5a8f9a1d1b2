"""The exact best subset, by branch and bound.

A node of the tree has some terms in, some out and the rest free. No model below it fits better than the one with every
free term, and each column added to the smallest raises the penalty. Where no number of columns can reconcile the two
with the best scores seen, the node is cut off.

From the outside in:

- `criteria`: a penalised RSS, or cross-validation, as one kind of `problem`
- `schedule`, `outlook`: the budget, threads and progress; giving up early
- `tree`: the walk
- `bounds`, `sweep`: the tests that cut a node off, and the matrices that they read
- `scoring`, `basis`, `board`: exact scores and ranks, and the best subsets so far
"""

from reportgen.selection.exact.criteria import search_by_folds, search_by_penalty
from reportgen.selection.exact.problem import Found, Space

__all__ = ["Found", "Space", "search_by_folds", "search_by_penalty"]
