"""The section that sets arms, levels and nested models side by side."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from reportgen.render.names import Names
from reportgen.render.numbers import fixed, like, p_value, percent, resolution, rounded
from reportgen.render.views.base import Record, SectionView, TableRows

_SHOWN = ("shown", "shown_low", "shown_high")
_LOST = ("excluded", "holdout", "missing", "set_aside")


def has_comparisons(results: Record, spec: Record) -> bool:
    return bool(results.get("arms") or spec["by"] or spec["nested_models"])


def _finest(uncertainties: Iterable[float | None]) -> float | None:
    """A column has one format, which is that of its most precise entry."""
    return min(filter(None, uncertainties), default=None)


class ComparisonsView(SectionView):
    most_coefficients = 30

    @property
    def withheld(self) -> str:
        return str(self.words["cells"]["withheld"])

    def _estimate_cells(self, values: Sequence[Record | None]) -> TableRows:
        """For each: the difference, its interval and its p-value."""
        overall = [effect["value"] for effect in self.r["answer"]["effects"]]
        finest = _finest(resolution(value) for value in (*values, *overall) if value)
        return [
            [*(rounded(value[key], finest) for key in _SHOWN), p_value(value["p_value"])]
            if value
            else [fixed(None)] * 4
            for value in values
        ]

    # The arms

    @property
    def focus_column(self) -> str:
        return self.columns_in([self.r["layout"]["focus"]])[0]

    def arm_name(self, level: str) -> str:
        """The arms of a 0/1 column are "Without" and "With"."""
        if not self.r["columns"][self.focus_column]["zero_one"]:
            return level
        return self.names.value(self.focus_column, float(level)).capitalize()

    def arm_names(self, levels: Iterable[str]) -> list[str]:
        return list(map(self.arm_name, levels))

    @property
    def lost_in_no_arm(self) -> int:
        known = sum(sum(arm["lost"].values()) for arm in self.r["arms"].values())
        return int(self.r["rows"]["read"] - self.r["rows"]["used"] - known)

    def arm_rows(self, levels: Sequence[str], labels: Record) -> TableRows:
        arms, every = [self.r["arms"][level] for level in levels], self.r["arms"].values()
        reasons = [reason for reason in _LOST if any(reason in arm["lost"] for arm in every)]
        rows = [[labels["read"], *(fixed(arm["n"] + sum(arm["lost"].values())) for arm in arms)]] if reasons else []
        rows += [[labels[reason], *(fixed(-arm["lost"].get(reason, 0)) for arm in arms)] for reason in reasons]
        rows.append([labels["used"], *(fixed(arm["n"]) for arm in arms)])
        for name, column in self.r["columns"].items():
            if name != self.focus_column:
                rows += self._described(column, arms)
        return rows

    def _described(self, column: Record, arms: list[Record]) -> TableRows:
        def moments(arm: Record) -> str:
            mean, sd = (like(arm["columns"][name][key], column["sd"], 3) for key in ("mean", "sd"))
            return f"{mean} ({sd})"

        def share(arm: Record, code: int) -> str:
            count = arm["columns"][name]["counts"][code]
            return f"{fixed(count)} ({percent(count / arm['columns'][name]['n'])})"

        name = column["name"]
        levels = dict(enumerate(column["levels"]))
        if column["zero_one"]:
            is_response = name == self.r["layout"]["response"]["column"]
            levels = {1: (is_response and self.spec["event"]) or self.words["cells"]["yes"]}
        if not levels:
            return [
                [
                    self.names.with_unit(name),
                    *(moments(arm) if name in arm["columns"] else self.withheld for arm in arms),
                ]
            ]
        label = self.names.column(name)
        return [
            [f"{label}: {level}", *(share(arm, code) if name in arm["columns"] else self.withheld for arm in arms)]
            for code, level in levels.items()
        ]

    @property
    def means_are_shares(self) -> bool:
        return bool(self.r["columns"][self.r["layout"]["response"]["column"]]["zero_one"]) and not self.spec["exposure"]

    def adjusted_mean_rows(self) -> TableRows:
        means, scale = self.r["adjusted_means"], 100 if self.means_are_shares else 1
        finest = _finest(
            scale * (m["shown_high"] - m["shown_low"]) / 2 for m in means.values() if m["shown_low"] is not None
        )
        rows = []
        for level, mean in means.items():
            arm = self.r["arms"][level]
            numbers = [rounded(mean[key] and scale * mean[key], finest) for key in _SHOWN]
            cells = [self.withheld, "", ""] if arm["withheld"] else numbers
            rows.append([self.arm_name(level), fixed(arm["n"]), *cells])
        return rows

    def pair_rows(self) -> TableRows:
        pairs = list(self.r["pairs"].values())
        return [
            [pair["end"], pair["start"], *cells, p_value(pair["holm_p_value"])]
            for pair, cells in zip(pairs, self._estimate_cells(pairs), strict=True)
        ]

    # The levels of `by`

    @property
    def compared(self) -> list[str]:
        """The answer's comparisons, named only where there are several."""
        names = self.names.comparisons(effect["comparison"] for effect in self.r["answer"]["effects"])
        return names if len(names) > 1 else [""] * len(names)

    @property
    def counted_arms(self) -> list[str]:
        """Two arms get a column of counts each."""
        return list(self.r["arms"]) if len(self.r["arms"]) == 2 else []

    def lacks_an_effect(self, column: str) -> bool:
        return any(
            not each or each["std_error"] is None
            for level in self.r["by"][column].values()
            for each in level["effects"]
        )

    def level_effect_rows(self, column: str) -> TableRows:
        entries = [
            (name, level, place) for name, level in self.r["by"][column].items() for place in range(len(self.compared))
        ]
        values = [level["effects"][place] if level["effects"] else None for _, level, place in entries]
        rows = []
        for (name, level, place), cells in zip(entries, self._estimate_cells(values), strict=True):
            counts = [fixed(level["n"]), *(fixed(level["arms"][arm]) for arm in self.counted_arms)]
            heading = [name, *counts] if place == 0 else [""] * (1 + len(counts))
            rows.append(
                [*heading, self.compared[place], *([self.withheld, "", "", ""] if level["withheld"] else cells)]
            )
        return rows

    def level_error_rows(self, levels: Record) -> TableRows:
        finest = _finest(level["rmse"] for level in levels.values())
        rows = []
        for name, level in levels.items():
            coverage = "" if level["coverage"] is None else percent(level["coverage"])
            numbers = [like(level["rmse"], finest), like(level["bias"], finest), coverage]
            rows.append([name, fixed(level["n"]), *([self.withheld, "", ""] if level["withheld"] else numbers)])
        return rows

    # Nested models

    @cached_property
    def nested_names(self) -> Names:
        return Names({**self.r, "layout": self.r["nested_layout"]}, self.words)

    def nested_effect_rows(self) -> TableRows:
        models = self.r["nested_models"]
        entries = [(name, place) for name in models for place in range(len(self.compared))]
        values = [models[name]["effects"][place] if models[name]["effects"] else None for name, place in entries]
        rows = []
        for (name, place), cells in zip(entries, self._estimate_cells(values), strict=True):
            heading = [name, self._adds(name)] if place == 0 else ["", ""]
            numbers = cells if models[name]["effects"] else [self.withheld, "", "", ""]
            rows.append([*heading, self.compared[place], *numbers])
        return rows

    def _adds(self, name: str) -> str:
        models = self.r["nested_models"]
        earlier = list(models)[: list(models).index(name)]
        before = models[earlier[-1]]["terms"] if earlier else [self.r["layout"]["focus"]]
        added = self.nested_names.terms(term for term in models[name]["terms"] if term not in before)
        return ", ".join(added) or str(self.words["cells"]["nothing"])

    @cached_property
    def nested_coefficients(self) -> list[str]:
        """The focus's first, then in the order in which they enter, and the intercept last."""
        models, pieces = self.r["nested_models"].values(), self.r["nested_layout"]["coefficients"]
        names = dict.fromkeys(name for model in models for name in (*model["coefficients"], *model["withheld"]))
        return sorted(self.nested_names.focus_first(names), key=lambda name: not pieces[name])

    def nested_rows(self, names: Sequence[str], measures: Record) -> TableRows:
        models = [self.r["nested_models"][name] for name in names]
        shown = self.nested_coefficients[: self.most_coefficients]
        found = (model["coefficients"].get(name) for name in shown for model in models)
        finest = _finest(each["std_error"] for each in found if each)
        rows = [[self.nested_names.term(name), *self._coefficient_cells(name, models, finest)] for name in shown]
        rows.append([measures["n"], *(fixed(model["n"]) for model in models)])
        for key, decimals in {"r2": 3, "within_r2": 3, "aic": 1}.items():
            if any(model[key] is not None for model in models):
                # As text, since these columns are not lined up on a decimal point.
                rows.append([measures[key], *(str(fixed(model[key], decimals)) for model in models)])
        return rows

    def _coefficient_cells(self, name: str, models: list[Record], finest: float | None) -> Iterator[str]:
        for model in models:
            if each := model["coefficients"].get(name):
                yield f"{like(each['estimate'], finest)} ({like(each['std_error'], finest)})"
            else:
                yield self.withheld if name in model["withheld"] else ""
