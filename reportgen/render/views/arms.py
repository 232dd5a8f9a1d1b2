"""The view of the arms: the groups of rows that a categorical or 0/1 focus defines."""

from collections.abc import Iterable, Sequence

from reportgen.render.numbers import fixed, like, p_value, percent, rounded
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.comparisons import SHOWN, ComparisonsView, smallest

_LOST = ("excluded", "holdout", "missing", "set_aside")


class ArmsView(ComparisonsView):
    @property
    def focus_column(self) -> str:
        return self.columns_in([self.r["layout"]["focus"]])[0]

    def arm_name(self, level: str) -> str:
        """Return an arm's display name: its level, or "Without" or "With" for a 0/1 focus."""
        if not self.r["columns"][self.focus_column]["zero_one"]:
            return level
        return self.names.value(self.focus_column, float(level)).capitalize()

    def arm_names(self, levels: Iterable[str]) -> list[str]:
        return list(map(self.arm_name, levels))

    @property
    def lost_without_an_arm(self) -> int:
        """The number of rows that were read but not used, and whose arm is unknown."""
        known = sum(sum(arm["lost"].values()) for arm in self.r["arms"].values())
        return int(self.r["rows"]["read"] - self.r["rows"]["used"] - known)

    @property
    def describes_numbers(self) -> bool:
        """Whether the baseline table has a mean and standard deviation, and not only counts."""
        return any(not (column["levels"] or column["zero_one"]) for column in self.r["columns"].values())

    @property
    def describes_categories(self) -> bool:
        """Whether the baseline table has a count and percentage, for any column but the focus."""
        others = (column for name, column in self.r["columns"].items() if name != self.focus_column)
        return any(column["levels"] or column["zero_one"] for column in others)

    def arm_rows(self, levels: Sequence[str], labels: Record) -> TableRows:
        """Return the baseline table ("Table 1"): these arms' row counts, then their summaries of each column."""
        arms, every = [self.r["arms"][level] for level in levels], self.r["arms"].values()
        reasons = [reason for reason in _LOST if any(reason in arm["lost"] for arm in every)]
        rows = [[labels["read"], *(fixed(arm["n"] + sum(arm["lost"].values())) for arm in arms)]] if reasons else []
        rows += [[labels[reason], *(fixed(-arm["lost"].get(reason, 0)) for arm in arms)] for reason in reasons]
        rows.append([labels["used"], *(fixed(arm["n"]) for arm in arms)])
        rows = [[*row, ""] for row in rows]
        for name, column in self.r["columns"].items():
            if name != self.focus_column:
                rows += self._described(column, arms)
        return rows

    def _described(self, column: Record, arms: list[Record]) -> TableRows:
        """Return one column's rows of the baseline table: "mean (SD)", or "count (percent)" for each level.

        The last cell has the largest of these arms' standardised differences from the reference arm.
        """
        name = column["name"]

        def summary(arm: Record, code: int) -> str:
            if not (found := arm["columns"].get(name)):
                return self.withheld
            if column["levels"] or column["zero_one"]:
                return f"{fixed(found['counts'][code])} ({percent(found['shares'][code])})"
            mean, sd = (like(found[key], column["sd"], 3) for key in ("mean", "sd"))
            return f"{self.names.in_its_style(name, mean)} ({sd})"

        def standardised(code: int) -> str:
            found = (arm["columns"][name]["standardised"] for arm in arms if name in arm["columns"])
            known = [each[code] for each in found if each and each[code] is not None]
            return fixed(max(known, key=abs), 2) if known else ""

        levels = dict(enumerate(column["levels"]))
        if column["zero_one"]:
            event = self.spec["event"] if name == self.r["layout"]["response"]["column"] else None
            levels = {1: self.names.level(name, event or "1")}
        labels = {code: f"{self.names.column(name)}: {level}" for code, level in levels.items()}
        return [
            [label, *(summary(arm, code) for arm in arms), standardised(code)]
            for code, label in (labels or {0: self.names.with_unit(name)}).items()
        ]

    @property
    def means_are_shares(self) -> bool:
        """Whether the adjusted means are probabilities, and so are shown in percent."""
        return bool(self.r["columns"][self.r["layout"]["response"]["column"]]["zero_one"]) and not self.spec["exposure"]

    def adjusted_mean_rows(self) -> TableRows:
        """Return a table row for each arm: its name, size, and adjusted mean with its interval."""
        means, scale = self.r["adjusted_means"], 100 if self.means_are_shares else 1
        finest = smallest(
            scale * (m["shown_high"] - m["shown_low"]) / 2 for m in means.values() if m["shown_low"] is not None
        )
        rows = []
        for level, mean in means.items():
            arm = self.r["arms"][level]
            numbers = [rounded(mean[key] and scale * mean[key], finest) for key in SHOWN]
            cells = [self.withheld, "", ""] if arm["withheld"] else numbers
            rows.append([self.arm_name(level), fixed(arm["n"]), *cells])
        return rows

    @property
    def two_risks(self) -> dict[str, str]:
        """The adjusted risk of each arm in percent, if a binary response has two arms that may both be shown."""
        arms = self.r["arms"].values()
        if len(arms) != 2 or not self.means_are_shares or any(arm["withheld"] for arm in arms):
            return {}
        rows = zip(self.r["adjusted_means"], self.adjusted_mean_rows(), strict=True)
        return {level: mean for level, (_name, _count, mean, *_interval) in rows}

    def pair_rows(self) -> TableRows:
        """Return a table row for each pair of arms: the difference, its interval, and its raw and Holm p-values."""
        pairs = list(self.r["pairs"].values())
        return [
            [pair["end"], pair["start"], *cells, p_value(pair["holm_p_value"])]
            for pair, cells in zip(pairs, self._estimate_cells(pairs), strict=True)
        ]
