"""The view of the section on assumptions. `tests` is a family's wording of each test, by its key in the results."""

from reportgen.render.numbers import fixed, p_value
from reportgen.render.views.base import Macro, Record, SectionView, TableRows
from reportgen.results.thresholds import CLEAR_DEPARTURE, SIGN_OF_DEPARTURE

_BENDS_LISTED = 3


class AssumptionsView(SectionView):
    def made(self, tests: Record) -> list[str]:
        """Return the keys of the assumption tests that were carried out."""
        return [key for key in tests if self.r["assumptions"][key]]

    def failed(self, tests: Record) -> list[str]:
        """Return the keys of the assumption tests that failed."""
        return [key for key in self.made(tests) if self.r["assumptions"][key]["failed"]]

    def test_rows(self, tests: Record) -> TableRows:
        """Return a table row for each test, and for the first few predictors that show curvature."""
        rows = []
        for key in self.made(tests):
            test, wording = self.r["assumptions"][key], tests[key]
            reading = wording["failure"] if test["failed"] else self._reading(test["p_value"])
            numbers = fixed(test["statistic"], 2), p_value(test["p_value"])
            rows.append([wording["assumption"], wording["name"], *numbers, reading])
        for bend in self.r["assumptions"]["curved"][:_BENDS_LISTED]:
            wording = tests["linearity"]
            name = self.words["cells"]["adding_square"].replace("{}", self.names.column(bend["column"]))
            rows.append([wording["assumption"], name, "", p_value(bend["p_value"]), wording["failure"]])
        return rows

    def predictor_panels(self, figures: list[str], describe: Macro) -> dict[str, str]:
        """Return the alternative text of each plot of residuals against a predictor, by panel name."""
        names = [name for name in figures if name.startswith("residuals-")]
        return {name: describe(number, len(names)) for number, name in enumerate(names, 1)}

    def _reading(self, p: float) -> str:
        """Return the words for the evidence of a departure, in a test that did not fail."""
        strength = "slight" if p < CLEAR_DEPARTURE else "some" if p < SIGN_OF_DEPARTURE else "none"
        return str(self.words["departures"][strength])
