"""The tables of arms, levels, nested models and the analysis of variance."""

from collections.abc import Iterator, Mapping
from typing import Any

from reportgen.render.tables.tidy import TidyTable, tidy

Record = Mapping[str, Any]

_ESTIMATE = "estimate std_error p_value ci_low ci_high shown shown_low shown_high"
_ERRORS = "column level n rmse bias coverage withheld"


def comparison_tables(results: Record) -> dict[str, TidyTable]:
    """Return the tidy tables of arms, `by` levels, nested models and the analysis of variance, by name."""
    arms, models, anova = results["arms"], results["nested_models"], results["anova"]
    by_effect = f"column level n comparison {_ESTIMATE} withheld", list(_with_effects(results, _levels(results["by"])))
    found: dict[str, tuple[str, list[Record]]] = {
        "arms": (
            "arm n excluded holdout missing set_aside withheld",
            [{"arm": level, **arm, **arm["lost"]} for level, arm in arms.items()],
        ),
        "arm_columns": ("arm column n level count share mean sd standardised_difference", list(_arm_columns(results))),
        "adjusted_means": (
            "arm estimate std_error shown shown_low shown_high",
            [{"arm": level, **mean} for level, mean in results["adjusted_means"].items()],
        ),
        "pairs": (f"end start {_ESTIMATE} holm_p_value", list(results["pairs"].values())),
        "by": by_effect if results["layout"]["focus"] else (_ERRORS, _levels(results["by"])),
        "by_tests": (
            "column statistic df df_residual p_value",
            [{"column": name, **test} for name, test in results["by_tests"].items() if test],
        ),
        "holdout_by": (f"{_ERRORS} median_ratio cod prd", _levels(results["holdout_by"])),
        "nested_models": (
            f"model n r2 within_r2 aic terms comparison {_ESTIMATE}",
            list(_with_effects(results, [{"model": name, **model} for name, model in models.items()])),
        ),
        "nested_coefficients": (
            "model name term estimate std_error statistic p_value ci_low ci_high",
            [
                {"model": key, "name": name, **row}
                for key in models
                for name, row in models[key]["coefficients"].items()
            ],
        ),
        "anova": ("term df deviance statistic df_residual p_value", _anova(anova) if anova else []),
    }
    return {name: tidy(header, records) for name, (header, records) in found.items()}


def _levels(by: Record) -> list[Record]:
    """Flatten results by column and level into one record for each level."""
    return [{"column": column, "level": name, **level} for column in by for name, level in by[column].items()]


def _with_effects(results: Record, records: list[Record]) -> Iterator[Record]:
    """Yield a copy of each subgroup's or nested model's record for each reported contrast, with its estimate of it.

    A record with no effects is yielded once, unchanged.
    """
    for record in records:
        if not record.get("effects"):
            yield record
        for effect, value in zip(results["answer"]["effects"], record.get("effects", ()), strict=False):
            comparison = effect["comparison"]
            name = f"{comparison['end']} - {comparison['start']}" if comparison["kind"] == "level" else None
            yield {**record, "comparison": name or comparison["name"], **(value or dict.fromkeys(_ESTIMATE.split()))}


def _arm_columns(results: Record) -> Iterator[Record]:
    """Yield each arm's summary of each column: a record of mean and SD, or a record of counts for each level."""
    for level, arm in results["arms"].items():
        for name, described in arm["columns"].items():
            record, differences = {"arm": level, "column": name, "n": described["n"]}, iter(described["standardised"])
            if not described["counts"]:
                yield {**record, **described, "standardised_difference": next(differences, None)}
            levels = results["columns"][name]["levels"] or ("0", "1")
            for own, count, share in zip(levels, described["counts"], described["shares"], strict=False):
                difference = next(differences, None)
                yield {**record, "level": own, "count": count, "share": share, "standardised_difference": difference}


def _anova(anova: Record) -> list[Record]:
    residuals = {"term": "Residuals", "df": anova["residual_df"], "deviance": anova["residual_deviance"]}
    return [*({"term": term, **test} for term, test in anova["terms"].items()), residuals]
