"""The base class of the views, and the types that they share."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reportgen.render.names import Names
from reportgen.render.numbers import coefficient, has_two_digits, in_own_digits, p_value, unpadded

Record = Mapping[str, Any]  # a part of results.json, or of the spec
TableRows = list[list[str]]  # of printed cells
Macro = Callable[..., str]  # a template's own words for a cell. It gives markup, so join it with + and not an f-string


@dataclass(frozen=True)
class SectionView:
    """The base class of the helpers that prepare a report section's data for its template, from results and spec."""

    r: Record
    spec: Record
    names: Names
    words: Record  # from words.txt
    parts: Any  # the shared macros, which templates have as `p`

    @property
    def final(self) -> Any:
        """The results of the final model, which is the one that the report presents."""
        return self.r["models"][self.r["final"]]

    @property
    def has_factors(self) -> bool:
        """Whether any column is categorical."""
        return any(column["levels"] for column in self.r["columns"].values())

    @property
    def models_are_one(self) -> bool:
        """Whether the selected model is the same as the full model."""
        full, selected = self.r["models"]["full"], self.r["models"]["selected"]
        return bool(full and full["terms"] == selected["terms"] and not selected["penalty"])

    @property
    def shown_models(self) -> dict[str, Record]:
        """The models to tabulate, by name: the final one, then the full or selected one if that differs."""
        other = "selected" if self.r["final"] == "full" else "full"
        names = [self.r["final"]] if self.models_are_one else [self.r["final"], other]
        return {name: self.r["models"][name] for name in names if self.r["models"][name]}

    @cached_property
    def slope_units(self) -> dict[str, int]:
        """The number of units, such as 1,000, for which to print a tiny slope, by the coefficient's name.

        Printed for one unit, such a slope would force many decimals on its whole column of the table.
        """
        errors = {name: each["std_error"] for name, each in self.final["coefficients"].items() if each["std_error"]}
        typical = statistics.median_high(errors.values()) if errors else 0
        return {
            name: 1000 ** round(math.log(typical / error, 1000))
            for name, error in errors.items()
            if error < min(1e-4, typical / 100)
            and any(piece["level"] is None for piece in self.r["layout"]["coefficients"][name])
        }

    def check(self, name: str) -> Record | None:
        """Return the results of the sensitivity check with this name, or None if it was not run."""
        return next((check for check in self.r["checks"] if check["name"] == name), None)

    def columns_in(self, terms: Iterable[str]) -> list[str]:
        """Return the data columns that these terms use, each once."""
        return list(dict.fromkeys(piece["column"] for term in terms for piece in self.r["layout"]["terms"][term]))

    def is_rounded(self, fit: Record) -> bool:
        """Return whether the numbers of this model or check were rounded for privacy."""
        by_path = {f"models.{name}": model for name, model in self.r["models"].items()}
        by_path |= {f"checks.{at}": check for at, check in enumerate(self.r["checks"])}
        return any(by_path.get(path) == fit for path in self.r["privacy"]["rounded"])

    def _coefficient_cells(self, model: Record, name: str, keys: Sequence[str]) -> list[str]:
        """Return table cells for these statistics, such as "estimate" and "std_error", of a model's coefficient.

        A tiny slope is given for its `slope_units`. A coefficient that the model lacks has empty cells.
        """
        if not (found := model["coefficients"].get(name)):
            is_aliased = name in model["aliased"] and not model["penalty"]
            return [self.words["cells"]["aliased"] * is_aliased] + [""] * (len(keys) - 1)
        scaled = {key: found[key] and self.slope_units.get(name, 1) * found[key] for key in (*keys, "std_error")}
        cells = [
            p_value(found[key]) if key == "p_value" else coefficient(scaled[key], scaled["std_error"]) for key in keys
        ]
        error = found["std_error"]
        is_rounded_up = self.r["privacy"]["errors_rounded_up"] and has_two_digits(error)
        if not (self.is_rounded(model) or is_rounded_up):
            return list(cells)
        # More decimals would only pad a rounded number with zeros.
        pairs = zip(keys, cells, strict=True)
        return [in_own_digits(cell if error and key != "p_value" else unpadded(cell)) for key, cell in pairs]
