"""The keys of a spec that a survey cannot be combined with."""

from collections.abc import Iterator

from reportgen.goals import GOALS
from reportgen.spec.models import Spec
from reportgen.spec.origin import SpecProblem


def survey_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key whose results would not allow for the survey's design."""
    if not spec.survey:
        if spec.standard_errors == "survey":
            yield ("standard_errors",), "these errors need a design. Add `survey` with its weights, or remove this key."
        return
    in_the_sample = "would describe the sample, and not the population"
    refused = [
        (GOALS[spec.goal].answer == "error", ("goal",), f"an error of prediction {in_the_sample}. Use another goal"),
        (spec.holdout, ("holdout",), f"a holdout's score {in_the_sample}. Remove it"),
        (spec.resampling.fold_column, ("resampling", "fold_column"), "nothing is cross-validated. Remove this key"),
        (spec.weights, ("weights",), "rows cannot have inverse-variance weights too. Remove this key"),
        (spec.strategy != "none", ("strategy",), "a search's criteria would ignore the design. Use none"),
        (spec.absorb, ("absorb",), "effects cannot be absorbed. List the columns under `predictors`"),
        (spec.standard_errors not in (None, "survey"), ("standard_errors",), "the design sets them. Remove this key"),
        (spec.serial_correlation is True, ("serial_correlation",), "the design says how rows depend. Remove this key"),
    ]
    yield from ((key, f"under `survey`, {why}, or do without `survey`.") for is_given, key, why in refused if is_given)
    if spec.cluster and spec.cluster == spec.survey.strata:
        yield ("cluster",), "each stratum would be one sampling unit. Name the units within the strata, or remove this."
