"""Choose the terms, and give an account of the choice."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Mask
from reportgen.errors import ModelError
from reportgen.linear.factor import rounding_floor, solve
from reportgen.results.selection import LeftOut, PenaltyPath, Rival, Selection, Step
from reportgen.selection.best_subset import BestSubset
from reportgen.selection.criteria import CRITERIA, fit_measures
from reportgen.selection.greedy import SPARE_ROWS, Greedy
from reportgen.selection.penalised import Penalised, Standardised
from reportgen.selection.rivals import nearby_rivals
from reportgen.selection.scoring import Scoreboard, Scored
from reportgen.selection.search import Choice
from reportgen.stages.study import Study

_PATHS_SHOWN = 30


def refuse_too_few_rows(study: Study) -> None:
    spec, parameters = study.spec, len(study.design.owner)
    if study.selector.scope.is_wide(study.n) and spec.strategy in ("backward", "none"):
        others = "forward, stepwise, lasso or ridge" if spec.goal == "prediction" else "forward or stepwise"
        raise spec.origin.error(
            ("strategy",),
            f"{spec.strategy} needs the full model, but it has {parameters:,} parameters and there are only "
            f"{study.n:,} rows. List fewer predictors, or use {others}.",
        )


def select(study: Study) -> Choice:
    refuse_too_few_rows(study)
    (choice,) = study.selector.choose([study.rows.whole], work_limit=None)
    if not choice.complete:
        raise ModelError(
            f"The exact best subset of {len(study.design.terms):,} terms takes more work than best_subset allows. "
            "Use strategy: stepwise or lasso, use criterion: bic (the quickest to search), or list fewer predictors."
        )
    return choice


def describe_selection(study: Study, choice: Choice) -> Selection:
    search, design = study.selector.search, study.design
    selection = Selection(study.spec.strategy, kept=design.term_names(study.selector.scope.forced))
    if isinstance(search, Penalised):
        shrunk = tuple(LeftOut(name, "shrunk") for name in design.term_names(~choice.terms))
        return replace(selection, left_out=shrunk, penalty=choice.penalty, path=_path(study, search, choice))
    if isinstance(search, Greedy | BestSubset):
        return _Account(study, choice).complete(selection, search)
    return selection


class _Account:
    """Of a least-squares search, in the measure that the report prints."""

    def __init__(self, study: Study, choice: Choice) -> None:
        self.study, self.choice, self.whole, self.scope = study, choice, study.rows.whole, study.selector.scope
        self.criterion = CRITERIA[study.spec.criterion]
        self.measure = "aic" if self.criterion.by_test else study.spec.criterion
        self.total = solve(self.whole.factor, np.array([0])).rss
        self.chosen = choice.terms if choice.for_focus is None else choice.terms & ~choice.for_focus
        self.board = self._board(self.chosen)
        self.rank_limit = self.scope.largest_rank(study.n, spare_rows=1)

    def complete(self, selection: Selection, search: Greedy | BestSubset) -> Selection:
        design, choice = self.study.design, self.choice
        first = self.scope.forced if isinstance(search, Greedy) and search.adds else self.scope.pool
        start = self._board(first).now() if isinstance(search, Greedy) else None
        return replace(
            selection,
            criterion=self.study.spec.criterion,
            measure=self.measure,
            start=self._value_of(start) if start else np.nan,
            start_k=int(start.rank[0, 0]) if start else None,
            value=self._value_of(self.board.now()),
            steps=tuple(
                Step(
                    move.action,
                    design.terms[move.term].name,
                    move.p_value,
                    move.rank,
                    self._value(move.rss, move.rank, move.cv_mse),
                )
                for move in choice.moves
            ),
            for_focus=() if choice.for_focus is None else design.term_names(choice.for_focus),
            left_out=self._left_out(),
            rivals=self._rivals(),
            rank_limit=self.rank_limit if self.scope.is_wide(self.study.n) else None,
        )

    def _board(self, terms: Mask) -> Scoreboard:
        return Scoreboard([self.whole], self.scope, self.criterion, terms[None])

    def _value(self, rss: float, rank: int, cv_mse: float) -> float:
        if self.criterion.held_out:
            return cv_mse
        rss *= rss > rounding_floor(self.whole.factor[:, -1])
        return fit_measures(rss, self.total, rank, self.study.n, self.whole.log_weights)[self.measure]

    def _value_of(self, scored: Scored, term: int = 0) -> float:
        return self._value(float(scored.rss[0, term]), int(scored.rank[0, term]), float(scored.cv_mse[0, term]))

    def _left_out(self) -> tuple[LeftOut, ...]:
        design, board = self.study.design, self.board
        addable = self.scope.addable(board.included)
        now, moved = board.now(), board.try_moves(addable, adding=True)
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
        rivals, names = self.choice.rivals, self.study.design.term_names
        if rivals is None:
            limit = self.scope.largest_rank(self.study.n, SPARE_ROWS)
            rivals = nearby_rivals(self.whole, self.scope, self.criterion, self.chosen, limit)
        base = self.board.now().score[0, 0]
        return tuple(
            Rival(
                names(terms),
                names(terms & ~self.chosen),
                names(self.chosen & ~terms),
                self._value_of(scored),
                round(float(scored.score[0, 0] - base), 5),  # past that, it is rounding
            )
            for terms, scored in ((terms, self._board(terms).now()) for terms in rivals)
        )


def _path(study: Study, search: Penalised, choice: Choice) -> PenaltyPath:
    whole, columns = study.rows.whole, np.arange(len(study.design.owner))
    grid = np.unique(np.append(search.grid(whole, columns), choice.penalty or []))[::-1].copy()
    data = Standardised(whole.factor, columns)
    slopes = search.path(data, grid)
    at_choice = np.abs(slopes[np.argmax(grid == choice.penalty)])
    shown = np.lexsort((-np.abs(slopes).sum(axis=0), -at_choice))[:_PATHS_SHOWN]
    errors, std_errors = search.error_curve(whole, columns, grid) if study.grouping.folds > 1 else ((), ())
    paths = {study.design.names[data.columns[place]]: tuple(slopes[:, place]) for place in shown}
    return PenaltyPath(tuple(grid), tuple(errors), tuple(std_errors), paths)
