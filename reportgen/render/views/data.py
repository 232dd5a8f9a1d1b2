"""The section on the data."""

import re

from reportgen.families import informative_count
from reportgen.render.numbers import fixed, like, percent
from reportgen.render.views.base import Macro, Record, SectionView, TableRows


class DataView(SectionView):
    most_columns = 38

    @property
    def markers(self) -> list[str]:
        return list(dict.fromkeys(self.spec["data"]["missing"] + self.r["reading"]["placeholders"]))

    @property
    def recoded(self) -> dict[str, dict[str, list[str]]]:
        """By column and new level, the old ones in quotes."""
        found: dict[str, dict[str, list[str]]] = {}
        for name, options in self.spec["columns"].items():
            for old, new in options["recode"].items():
                found.setdefault(name, {}).setdefault(new, []).append(f"“{old}”")
        return found

    @property
    def derives_a_comparison(self) -> bool:
        return any(re.search(r"[<>=]|\b(in|and|or|not)\b", each) for each in self.spec["derive"].values())

    @property
    def splines(self) -> list[Record]:
        return [column for column in self.r["columns"].values() if column["knots"]]

    @property
    def events_per_parameter(self) -> Record:
        """Of a yes or no. As in the finding `few_events`, the rarer outcome counts and the intercept does not."""
        rows, share = self.r["rows"]["used"], self.r["columns"][self.r["layout"]["response"]["column"]]["mean"]
        count, parameters = informative_count("binomial", rows, share), self.r["size"]["parameters"] - 1
        ratio = count / parameters if parameters else None
        return {"count": count, "are_events": count == round(rows * share), "parameters": parameters, "ratio": ratio}

    def removals(self, *kinds: str) -> list[Record]:
        return [each for each in self.r["rows"]["removed"] if each["kind"] in kinds]

    @property
    def not_put_back(self) -> int:
        """How many of the rows excluded by id the check could not use."""
        check = self.check("put_back")
        put_back = check["n"] - self.r["rows"]["used"] if check else 0
        return max(0, int(sum(each["count"] for each in self.removals("ids")) - put_back))

    def account_rows(self, action: Macro) -> TableRows:
        account, cells = self.r["rows"], self.words["cells"]
        removed = [
            [action(each), self.parts.upper_first(each["reason"]), fixed(-each["count"])] for each in account["removed"]
        ]
        return [[cells["read"], "", fixed(account["read"])], *removed, [cells["used"], "", fixed(account["used"])]]

    def pattern_rows(self, lacking: Macro) -> TableRows:
        gaps = self.r["gaps"]
        patterns = [{"columns": None, "count": gaps["rows"] - gaps["incomplete"]}, *gaps["patterns"]]
        return [
            [lacking(each["columns"]), fixed(each["count"]), percent(each["count"] / gaps["rows"])] for each in patterns
        ]

    def column_rows(self, label: Macro, values: Macro) -> TableRows:
        """Where the table will be cut short, the final model's columns come first."""
        columns = self.r["columns"]
        first = self.columns_in(self.names.focus_first(self.final["terms"])) if len(columns) > self.most_columns else []
        rows = []
        for name in dict.fromkeys([self.r["layout"]["response"]["column"], *first, *columns]):
            column = columns[name]
            count = 3 if (column["sd"] or 0) >= 1 else 2  # digits. The finest row sets the whole column's
            mean, sd = (like(column[key], column["sd"], count) for key in ("mean", "sd"))
            moments = ["", ""] if column["levels"] else [self.names.in_its_style(name, mean), sd]
            kind = "date" if column["years_since"] else "zero_one" if column["zero_one"] else column["type"]
            rows.append([label(column), self.words["cells"][kind], values(column), *moments, fixed(column["missing"])])
        return rows
