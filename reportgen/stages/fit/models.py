"""Fit the full and the selected model, and say which is final."""

from dataclasses import dataclass
from typing import Literal

from reportgen.arrays import Mask
from reportgen.errors import ModelError
from reportgen.models.aliasing import aliased_last
from reportgen.models.fit import Fit
from reportgen.selection.search import Choice
from reportgen.stages.context import Context


@dataclass(frozen=True)
class Fits:
    """The fits of the full model (None with too few rows) and the selected one. `final` is the one that is reported."""

    choice: Choice  # the search's
    full: Fit | None
    selected: Fit
    final_name: Literal["full", "selected"]
    final: Fit


def fit_models(context: Context, choice: Choice) -> Fits:
    """Fit the full model, where the rows allow it, and the chosen terms, and decide which is final."""
    scope, estimator = context.selector.scope, context.estimator
    full = None if scope.is_wide(context.n) else estimator.fit(scope.pool, context.sample)
    selected = full if context.spec.strategy == "none" else estimator.fit(choice.terms, context.sample, choice.penalty)
    if selected is None:
        raise ModelError(
            f"The terms that must stay, with those selected, need more parameters than {context.n:,} rows can "
            "estimate. List fewer predictors or kept terms, select by p_value with a small p_enter, or add rows."
        )
    refuse_aliased_focus(context, (full or selected).terms)
    if full and context.spec.final == "full":
        return Fits(choice, full, selected, "full", full)
    return Fits(choice, full, selected, "selected", selected)


def refuse_aliased_focus(context: Context, terms: Mask) -> None:
    """Raise if the focus is constant, or an exact linear combination of the other terms.

    The focus is tested last, so that a confounder is never dropped as aliased in its favour.
    """
    if not context.formula.focus:
        return
    design = context.design
    focus = design.mask([context.formula.focus])
    for name, relation in aliased_last(design, context.sample, terms & ~design.with_containing(focus), focus).items():
        others = [other for other in relation if other != design.names[0]]
        cause = (
            f"is an exact combination of {', '.join(others[:8])}, so its effect cannot be told from theirs. "
            "Remove one of those terms, or choose another focus."
            if others
            else "is the same in every row, so it has no effect to estimate. Choose another focus."
        )
        if others and context.data.is_staggered:
            raise context.spec.origin.error(
                ("focus",),
                f"units adopt '{design.data_columns(focus)[0]}' at different times, so its effect is estimated from "
                f"the rows without it, and those cannot fit {', '.join(others[:8])}. Remove those terms, or merge "
                "their rare levels.",
            )
        raise context.spec.origin.error(("focus",), f"'{name}' is aliased: it {cause}")
