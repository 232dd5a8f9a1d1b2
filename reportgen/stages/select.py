"""The step that selects the terms, and describes the search for the results."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Mask
from reportgen.errors import ModelError
from reportgen.results.selection import LeftOut, Rival, Selection, Step
from reportgen.results.thresholds import ABOUT_AS_GOOD
from reportgen.selection.best_subset import BestSubset
from reportgen.selection.criteria import CRITERIA
from reportgen.selection.greedy import SPARE_ROWS, Greedy
from reportgen.selection.penalty import PenaltySearch
from reportgen.selection.rivals import nearby_rivals
from reportgen.selection.scoreboard import CriterionScores, Scoreboard
from reportgen.selection.search import Choice
from reportgen.stages.context import Context

_LONGEST_SEARCH = 300  # seconds by `SearchSize.seconds`, for each 100,000 rows


def refuse_too_few_rows(context: Context) -> None:
    """Raise if the strategy needs the full model, and there are too few rows to fit it."""
    spec, parameters = context.spec, context.design.width
    if context.selector.scope.is_wide(context.n) and spec.strategy in ("backward", "none"):
        others = "forward, stepwise, lasso or ridge" if context.goal.answer == "error" else "forward or stepwise"
        raise spec.origin.error(
            ("strategy",),
            f"{spec.strategy} needs the full model, but it has {parameters:,} parameters and there are only "
            f"{context.n:,} rows. List fewer predictors, or use {others}.",
        )


def _refuse_too_slow(context: Context) -> None:
    """Refuse a stepwise search of a likelihood that would take many minutes. One that adds terms by BIC stops early."""
    spec, problem = context.spec, context.problem
    is_long = spec.strategy == "backward" or (spec.strategy in ("forward", "stepwise") and spec.criterion != "bic")
    if is_long and problem.by_likelihood and problem.seconds() > _LONGEST_SEARCH * max(1, context.n / 100_000):
        raise ModelError(
            f"Searching {problem.terms:,} terms on the exact likelihood of {context.n:,} rows would take too long. "
            "Use `strategy: lasso` or `none`, search forward by `bic`, or list fewer terms."
        )


def select(context: Context) -> Choice:
    """Return the terms that the spec's strategy chooses on all the rows. Raise if the search would take too long."""
    refuse_too_few_rows(context)
    _refuse_too_slow(context)
    (choice,) = context.selector.choose([context.sample], "report")
    if not choice.complete:
        raise ModelError(
            f"The exact best subset of {len(context.design.terms):,} terms takes more work than best_subset allows. "
            "Use strategy: stepwise or lasso, use criterion: bic (the quickest to search), or list fewer predictors."
        )
    return choice


def describe_selection(context: Context, choice: Choice) -> Selection:
    """Return the search as results.json holds it: its steps, the terms left out and why, and the rival models."""
    search, design = context.selector.search, context.design
    selection = Selection(context.spec.strategy, kept=design.term_names(context.selector.scope.forced))
    if isinstance(search, PenaltySearch) and choice.penalty:
        shrunk = tuple(LeftOut(name, "shrunk") for name in design.term_names(~choice.terms))
        path = search.path(context.sample, context.selector.scope, choice.penalty)
        return replace(selection, left_out=shrunk, penalty=choice.penalty.size, path=path)
    if isinstance(search, Greedy | BestSubset):
        return _SearchDescription(context, choice).complete(selection, search)
    return selection


class _SearchDescription:
    """A builder of the description of a stepwise or best-subset search, in the measure that the report prints."""

    def __init__(self, context: Context, choice: Choice) -> None:
        self.context, self.choice, self.whole, self.scope = context, choice, context.sample, context.selector.scope
        self.criterion = CRITERIA[context.spec.criterion]
        self.measure = "aic" if self.criterion.by_test else context.spec.criterion
        self.chosen = choice.terms if choice.for_focus is None else choice.terms & ~choice.for_focus
        self.board = self._board(self.chosen)
        self.dispersion = 1.0 if self.criterion.held_out else self.scope.estimator.overdispersion
        self.rank_limit = self.scope.largest_rank(context.n, spare_rows=1)

    def complete(self, selection: Selection, search: Greedy | BestSubset) -> Selection:
        design, choice = self.context.design, self.choice
        first = self.scope.forced if isinstance(search, Greedy) and search.adds else self.scope.pool
        start = self._board(first).now() if isinstance(search, Greedy) else None
        return replace(
            selection,
            criterion=self.context.spec.criterion,
            measure=f"q{self.measure}" if self.dispersion != 1 else self.measure,
            start=self._value_of(start) if start else np.nan,
            start_k=int(start.rank[0, 0]) if start else None,
            value=self._value_of(self.board.now()),
            steps=tuple(
                Step(
                    move.action,
                    design.terms[move.term].name,
                    move.p_value,
                    move.rank,
                    self._value(move.deviance, move.rank, move.cv_error),
                )
                for move in choice.moves
            ),
            for_focus=() if choice.for_focus is None else design.term_names(choice.for_focus),
            left_out=self._left_out(),
            rivals=self._rivals(),
            rank_limit=self.rank_limit if self.scope.is_wide(self.context.n) else None,
            dispersion=self.dispersion if self.dispersion != 1 else None,
        )

    def _board(self, terms: Mask) -> Scoreboard:
        return Scoreboard([self.whole], self.scope, self.criterion, terms[None])

    def _value(self, deviance: float, rank: int, cv_error: float) -> float:
        if self.criterion.held_out:
            return cv_error
        measures = self.context.estimator.measures(deviance, rank, self.whole)
        if self.dispersion == 1:
            return measures[self.measure]
        misfit = measures["aic"] - 2 * rank  # QAIC and its like divide this by the dispersion, and keep the penalty
        return measures[self.measure] - misfit + misfit / self.dispersion

    def _value_of(self, scored: CriterionScores, term: int = 0) -> float:
        return self._value(float(scored.deviance[0, term]), int(scored.rank[0, term]), float(scored.cv_error[0, term]))

    def _left_out(self) -> tuple[LeftOut, ...]:
        design, board = self.context.design, self.board
        addable = self.scope.addable(board.included)
        now, moved = board.now(), board.try_moves(addable, adding=True, within=np.inf)
        p_values = np.exp(board.log_p(now, moved, addable, adding=True))[0]

        def why(term: int) -> LeftOut:
            name = design.terms[term].name
            if not addable[0, term]:
                return LeftOut(name, "needs", design.term_names(design.needs[term] & ~self.chosen))
            if moved.rank[0, term] == now.rank[0, 0]:
                return LeftOut(name, "no_rank")
            if moved.rank[0, term] > self.rank_limit:
                return LeftOut(name, "too_large")
            return LeftOut(name, "no_gain", (), self._value_of(moved, term) - self._value_of(now), p_values[term])

        return tuple(why(term) for term in np.flatnonzero(~self.choice.terms).tolist())

    def _rivals(self) -> tuple[Rival, ...]:
        """Return the other models that score about as well as the chosen one."""
        rivals, names = self.choice.rivals, self.context.design.term_names
        if rivals is None:
            limit = self.scope.largest_rank(self.context.n, SPARE_ROWS)
            rivals = nearby_rivals(
                self.whole, self.scope, self.criterion, self.chosen, limit, self.context.plan.neighbours
            )
        base = self.board.now().score[0, 0]
        found = (
            Rival(
                names(terms),
                names(terms & ~self.chosen),
                names(self.chosen & ~terms),
                self._value_of(scored),
                round(float(scored.score[0, 0] - base), 5),  # past that, it is rounding
            )
            for terms, scored in ((terms, self._board(terms).now()) for terms in rivals)
        )
        return tuple(rival for rival in found if rival.difference <= ABOUT_AS_GOOD)
