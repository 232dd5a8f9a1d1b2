"""The exact best subset, by branch and bound."""

from reportgen.selection.exact.criteria import search_by_folds, search_by_penalty
from reportgen.selection.exact.problem import Found, Space

__all__ = ["Found", "Space", "search_by_folds", "search_by_penalty"]
