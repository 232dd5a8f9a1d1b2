"""Finds the model family that a spec implies before its data are seen, and the options that conflict with it."""

from collections.abc import Iterator

from reportgen.spec.models import FamilyName, Spec
from reportgen.spec.origin import SpecProblem


def least_squares_only(spec: Spec) -> list[SpecProblem]:
    """Return the keys of this spec that need least squares, each with the nearest alternative for a GLM."""
    searches = spec.strategy in ("backward", "forward", "stepwise", "best_subset")
    choices = [
        (
            spec.weights,
            "weights",
            "Name sampling weights under `survey`, give each case a row of its own, or for a count name an `exposure`",
        ),
        (spec.absorb, "absorb", "List the columns under `predictors`, or name one under `cluster`"),
        (spec.strategy == "best_subset", "strategy", "Use stepwise in place of best_subset"),
        (searches and spec.criterion == "adj_r2", "criterion", "Use aic in place of adj_r2"),
    ]
    return [((key,), nearest) for chosen, key, nearest in choices if chosen]


def named_family(spec: Spec) -> FamilyName | None:
    """Return the family that the spec states or implies by `exposure`, or None if the data must decide."""
    return spec.family or ("poisson" if spec.exposure else None)


def family_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key that does not suit the family that the spec names."""
    family = named_family(spec)
    if family not in (None, "gaussian"):
        for key, nearest in least_squares_only(spec):
            yield key, f"this needs least squares, and the family is {family}. {nearest}; or use family: gaussian."
    if spec.exposure and family != "poisson":
        yield ("exposure",), f"only a count has an exposure, and the family is {family}. Use family: poisson."
    if spec.event is not None and family == "poisson":
        yield ("event",), "a count has no event. Remove this key, or use family: binomial."
