"""Exact scores and ranks of subsets. The tree only proposes subsets, so its shortcuts cannot affect a score."""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Ints
from reportgen.numerics.jit import kernel
from reportgen.numerics.least_squares import ALIASED
from reportgen.selection.exact.basis import Basis, fit, new_basis
from reportgen.selection.exact.board import Board, enter
from reportgen.selection.exact.problem import IN, OUT, Node, Problem, list_columns


class Scorer(NamedTuple):
    """One thread's cached QR factorisations, from which it computes the ranks and losses of subsets."""

    whole: Basis  # for ranks
    folds: Basis  # for losses
    columns: Ints  # scratch


def new_scorer(problem: Problem, work: Ints) -> Scorer:
    whole = folds = new_basis(problem.whole, problem.whole.shape[2], 0, ALIASED, work)
    if problem.folds is not problem.whole:
        folds = new_basis(problem.folds, problem.fitted_rows, problem.first_scored_row, ALIASED, work)
    return Scorer(whole, folds, np.empty(len(problem.owner), np.int64))


@kernel
def rank_of(problem: Problem, scorer: Scorer, node: Node, with_free: bool) -> int:
    """Return the rank of the design matrix of the node's terms that are in, and also its free terms if `with_free`."""
    count = list_columns(problem.owner, node, scorer.columns, with_free)
    fit(scorer.whole, scorer.columns, count)
    return int(scorer.whole.ranks[count])


@kernel
def propose(problem: Problem, scorer: Scorer, board: Board, node: Node) -> int:
    """Score the terms that a search node includes, enter them on the leaderboard if good, and return their rank."""
    rank = rank_of(problem, scorer, node, with_free=False)
    count = list_columns(problem.owner, node, scorer.columns, with_free=False)
    loss = fit(scorer.folds, scorer.columns, count)
    if loss <= board.limits[rank] and not _has_redundant_term(problem, scorer, node, rank, count):
        enter(problem, board, node, problem.n * np.log(max(loss, problem.floor)) + problem.penalty[rank])
    return rank


@kernel
def _has_redundant_term(problem: Problem, scorer: Scorer, node: Node, rank: int, column_count: int) -> bool:
    """Return whether the model has a redundant term: one that could be dropped with no loss of rank."""
    for term in range(len(node)):
        if node[term] != IN or problem.forced[term] or _is_needed(problem, node, term):
            continue
        width = 0
        for owner in problem.owner:
            width += owner == term
        if width > column_count - rank:  # more columns than are aliased in all
            continue
        node[term] = OUT
        rank_without = rank_of(problem, scorer, node, with_free=False)
        node[term] = IN
        if rank_without >= rank:
            return True
    return False


@kernel
def _is_needed(problem: Problem, node: Node, term: int) -> bool:
    """Return whether another term of the model needs `term`, as an interaction needs its main effects."""
    needed = False
    for other in range(len(node)):
        needed |= other != term and node[other] == IN and problem.needs[other, term]
    return needed
