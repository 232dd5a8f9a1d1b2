"""Exact best-subset selection, by branch and bound (in the manner of Furnival and Wilson's leaps and bounds).

A node of the tree has some terms in, some out and the rest free. No model below it fits better than the one with every
free term, and each column added to the smallest raises the penalty. A node is pruned when, by these two bounds, no
model of any size below it can rival the best scores seen. "Work" is a deterministic count of arithmetic, not a time.

The modules, from the outside in:

- `criteria`: restates a penalised RSS, or cross-validation, as a `problem`
- `schedule`, `outlook`: share the budget among threads, and give up early on a hopeless search
- `tree`: walks the tree, depth first
- `bounds`, `sweep`: the tests that prune a node, and the matrices that those tests read
- `scoring`, `basis`, `board`: compute exact scores and ranks, and keep the best subsets so far
"""

from reportgen.selection.exact.criteria import search_by_folds, search_by_penalty
from reportgen.selection.exact.problem import Found, ModelSet

__all__ = ["Found", "ModelSet", "search_by_folds", "search_by_penalty"]
