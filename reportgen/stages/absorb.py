"""Absorbed fixed effects (`absorb`): removing singletons, refusing what cannot be estimated, and describing them."""

from functools import partial

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.absorbed.effects import Effects
from reportgen.models.absorbed.estimator import AbsorbedLeastSquares, AbsorbedSample
from reportgen.models.absorbed.totals import Factors
from reportgen.models.fit import Fit
from reportgen.models.staggered.estimator import ImputationEstimator
from reportgen.resampling.population import Population
from reportgen.results.absorption import AbsorbedColumn, Absorption
from reportgen.results.rows import LevelEffects


def _role(column: str) -> str:
    return f"absorb:{column}"


def without_singleton_units(data: Dataset) -> Dataset:
    """Return the data without the rows that are alone in a level of an absorbed column.

    Such a row is fitted exactly by its effect. Removing it can leave another alone, so this repeats (Correia, 2015).
    """
    if data.spec.data.singletons == "keep":
        return data
    sizes = {role: data.key_sizes[role].copy() for role in map(_role, data.spec.absorb)}
    indices = np.empty(0, np.int64)
    while once := {role: counts == 1 for role, counts in sizes.items() if (counts == 1).any()}:
        alone = Rows.join(list(data.map(partial(_singleton_rows, once, indices), "Finding singletons")))
        indices = np.union1d(indices, alone.indices)
        for role, counts in sizes.items():
            np.subtract.at(counts, alone.keys[role], 1)
    if len(indices) == data.rows.used:
        raise data.spec.origin.error(
            ("absorb",),
            "every row would be fitted exactly by the absorbed effects, which leaves nothing to compare. "
            "Absorb only columns whose values repeat, such as a person who is seen several times.",
        )
    return data.without_singletons(indices) if len(indices) else data


def _singleton_rows(once: dict[str, Mask], gone: Ints, rows: Rows) -> Rows:
    """Return the rows that are alone in a level of a fixed-effect column, except those at the indices `gone`.

    `once` maps each such column's key to a mask of its levels that have just one row.
    """
    alone = np.any([levels[rows.keys[role]] for role, levels in once.items()], axis=0)
    alone[rows.locate(gone)] = False
    return rows.take(np.flatnonzero(alone))


def absorbing_estimator(data: Dataset, design: Design, rows: Population) -> AbsorbedLeastSquares:
    """Return the estimator with fixed effects, or raise if they leave nothing to estimate."""
    factors = Factors.of({role: data.key_counts[role] for role in map(_role, data.spec.absorb)})
    estimator = AbsorbedLeastSquares.of(design, rows, factors)
    _refuse_too_few_rows(data, estimator.effects)
    _refuse_collinear_with_effects(data, estimator.effects)
    if data.rollout and data.rollout.is_staggered:
        return ImputationEstimator.like(estimator, data.rollout.policy)
    return estimator


def _refuse_too_few_rows(data: Dataset, effects: Effects) -> None:
    slopes = int((~effects.collinear_with_effects[1:-1]).sum())
    if 1 + effects.rank + slopes >= data.rows.used:
        raise data.spec.origin.error(
            ("absorb",),
            f"the absorbed effects have {1 + effects.rank:,} parameters and the predictors {slopes:,}, but there are "
            f"only {data.rows.used:,} rows. Absorb fewer columns, or list fewer predictors.",
        )


def _refuse_collinear_with_effects(data: Dataset, effects: Effects) -> None:
    """Raise if the response, the focus or every predictor is collinear with the fixed effects."""
    design, absorbed = effects.design, " and ".join(f"'{name}'" for name in data.spec.absorb)
    if len(data.spec.absorb) == 1:
        cause = f"never changes within one {absorbed}, so the absorbed effects swallow it"
    else:
        cause = f"is determined by {absorbed} alone, so the absorbed effects swallow it"
    way_out = "Absorb less, and name the unit under `cluster`"
    if effects.collinear_with_effects[-1]:
        raise data.spec.origin.error(("response",), f"'{design.response.name}' {cause}. {way_out}.")
    focus = design.columns_of(design.mask([data.formula.focus] if data.formula.focus else []))[1:]
    if len(lost := focus[effects.collinear_with_effects[focus]]):
        message = f"'{design.names[lost[0]]}' {cause} and its own effect cannot be estimated."
        raise data.spec.origin.error(("focus",), f"{message} {way_out}, or choose another focus.")
    if effects.collinear_with_effects[:-1].all():
        raise data.spec.origin.error(("predictors",), f"each of them {cause}. {way_out}.")


def describe_absorption(data: Dataset, final: Fit) -> Absorption | None:
    if not isinstance(final.sample, AbsorbedSample):
        return None
    effects, spec = final.sample.effects, data.spec

    def describe(name: str) -> AbsorbedColumn:
        label = spec.columns[name].label if name in spec.columns else None
        return AbsorbedColumn(name, label or name, data.key_counts[_role(name)])

    return Absorption(
        columns=tuple(map(describe, spec.absorb)),
        parameters=1 + effects.rank,
        swallowed=tuple(final.design.names[column] for column in final.sample.collinear_with_effects),
        exact_leverage=effects.exact_leverage,
    )


def level_effects(data: Dataset, final: Fit) -> tuple[LevelEffects, ...]:
    """Return the estimated fixed effect of each level of each absorbed column."""
    if not isinstance(final.sample, AbsorbedSample):
        return ()
    found = final.sample.effects.in_model(final.coefficients)
    return tuple(
        LevelEffects(name, data.key_labels[_role(name)].texts, data.key_sizes[_role(name)], found[_role(name)])
        for name in data.spec.absorb
    )
