"""The view of the section on the data."""

import re

from reportgen.render.numbers import fixed, in_own_digits, like, percent
from reportgen.render.views.base import Macro, Record, SectionView, TableRows

# Such as sampling_weight, pweight, pw, finalwt, PERWT, PWGTP, WTMEC2YR and hh_weight. A bare "weight" is no sign.
_SAMPLING_WEIGHT = re.compile(
    r"(sampl?\w*|survey|svy|design|final|fnl|person|per|household|hh|pop\w*|post\w*|expansion|rak\w*|llcp|asec|\b[pd])"
    r"[\W_]*(weight|wgh?t|wt)|^[ps]w$|^wt(mec|int|fin|ss|fa|supp)|(weight|wgh?t|wt)[\W_]*(sampl|survey|final)",
    re.IGNORECASE,
)


class DataView(SectionView):
    most_columns = 38

    @property
    def markers(self) -> list[str]:
        """The texts that were read as missing values."""
        return list(dict.fromkeys(self.spec["data"]["missing"] + self.r["reading"]["placeholders"]))

    @property
    def recoded(self) -> dict[str, dict[str, list[str]]]:
        """The original levels, in quotation marks, that each recoded level stands for, by column and new level."""
        found: dict[str, dict[str, list[str]]] = {}
        for name, options in self.spec["columns"].items():
            for old, new in options["recode"].items():
                found.setdefault(name, {}).setdefault(new, []).append(f"“{old}”")
        return found

    @property
    def renamed(self) -> list[str]:
        """The columns whose labels differ from their names by more than case."""
        return [name for name, column in self.r["columns"].items() if column["label"].lower() != name.lower()]

    @property
    def derives_a_comparison(self) -> bool:
        """Whether the expression of any derived column has a comparison or a logical operator."""
        return any(re.search(r"[<>=]|\b(in|and|or|not)\b", each) for each in self.spec["derive"].values())

    @property
    def splines(self) -> list[Record]:
        """The summaries of the columns that are modelled by a spline."""
        return [column for column in self.r["columns"].values() if column["knots"]]

    @property
    def weights_may_be_sampling(self) -> bool:
        """Whether `weights` are named or labelled like sampling weights, or go with a yes/no response."""
        if (name := self.spec["weights"]) is None:
            return False
        is_yes_or_no = self.r["columns"][self.r["layout"]["response"]["column"]]["zero_one"]
        return bool(is_yes_or_no or any(_SAMPLING_WEIGHT.search(each) for each in (name, self.names.column(name))))

    @property
    def events(self) -> int:
        """The number of used rows in which a binary response has its event."""
        column = self.r["columns"][self.r["layout"]["response"]["column"]]
        return int(column["counts"][1] if column["counts"] else round(self.r["rows"]["used"] * column["mean"]))

    @property
    def events_per_parameter(self) -> Record:
        """The events per parameter of a binary response: its rarer outcome's count over the number of slopes."""
        count, parameters = min(self.events, self.r["rows"]["used"] - self.events), self.r["size"]["parameters"] - 1
        ratio = count / parameters if parameters else None
        return {"count": count, "are_events": count == self.events, "parameters": parameters, "ratio": ratio}

    def removals(self, *kinds: str) -> list[Record]:
        """Return the records, with counts, of the rows removed for these reasons, such as "missing" or "holdout"."""
        return [each for each in self.r["rows"]["removed"] if each["kind"] in kinds]

    @property
    def not_put_back(self) -> int:
        """The number of rows excluded by id that the sensitivity check which restores such rows could not use."""
        check = self.check("put_back")
        put_back = check["n"] - self.r["rows"]["used"] if check else 0
        return max(0, int(sum(each["count"] for each in self.removals("ids")) - put_back))

    def account_rows(self, action: Macro) -> TableRows:
        """Return the table that accounts for the rows: those read, those removed for each reason, and those used."""
        account, cells = self.r["rows"], self.words["cells"]
        reasons = [cells["holdout"] if each["kind"] == "holdout" else each["reason"] for each in account["removed"]]
        removed = [
            [action(each), self.parts.upper_first(reason), fixed(-each["count"])]
            for each, reason in zip(account["removed"], reasons, strict=True)
        ]
        return [[cells["read"], "", fixed(account["read"])], *removed, [cells["used"], "", fixed(account["used"])]]

    def pattern_rows(self, lacking: Macro) -> TableRows:
        """Return a table row for each pattern of missing values, with its count and share. Complete rows are first."""
        missing = self.r["gaps"]
        patterns = [{"columns": None, "count": missing["rows"] - missing["incomplete"]}, *missing["patterns"]]
        return [
            [lacking(each["columns"]), fixed(each["count"]), percent(each["count"] / missing["rows"])]
            for each in patterns
        ]

    def column_rows(self, label: Macro, values: Macro) -> TableRows:
        """Return a table row that describes each column. If the table will be cut, the final model's come first."""
        columns = self.r["columns"]
        first = self.columns_in(self.names.focus_first(self.final["terms"])) if len(columns) > self.most_columns else []
        rows = []
        for name in dict.fromkeys([self.r["layout"]["response"]["column"], *first, *columns]):
            column = columns[name]
            count = 3 if (column["sd"] or 0) >= 1 else 2  # digits. The table's column takes the most decimals
            mean, sd = (like(column[key], column["sd"], count) for key in ("mean", "sd"))
            if name in self.r["privacy"]["dominated_columns"]:  # more decimals would pad these rounded ones with zeros
                mean, sd = (in_own_digits(like(column[key], column["sd"])) for key in ("mean", "sd"))
            moments = ["", ""] if column["levels"] else [self.names.in_its_style(name, mean), sd]
            kind = "date" if column["years_since"] else "zero_one" if column["zero_one"] else column["type"]
            missing = fixed(column["missing"]) if any(each["missing"] for each in columns.values()) else ""
            rows.append([label(column), self.words["cells"][kind], values(column), *moments, missing])
        return rows
