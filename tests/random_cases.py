"""Random specs on small, awkward data, and what must hold of each under every command."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import yaml
from support import contents, invoke, visible_text

import reportgen

DESIGNS = ("plain", "plain", "repeats", "panel", "staggered", "series", "forecast", "survey", "copies")
BODY = """## In brief

{{ rows.used }} of {{ rows.read }} rows were used.[^1]
{% if answer is defined and answer.estimate is defined %}The answer is {{ answer }}.{% endif %}

[^1]: A footnote.
"""
ORDERED = (("ci_low", "estimate", "ci_high"), ("shown_low", "shown", "shown_high"), ("pi_low", "prediction", "pi_high"))
# In what `values` lists: a section, a second name for some table or figure, and a name that has no value.
_NOT_PLACED = re.compile(r'^section|(by|answer)"\)|  \(')
NOT_WORDS = re.compile(r"(?<![\w-])(nan|NaN|-?inf|Undefined|None(?! (of|is|was|has|had|changes)\b))(?![\w-])|\{\{|\{%")


class RandomCase:
    """One seed's data and spec. Most are valid, and the rest must be refused with exit code 2."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.design = self.pick(*DESIGNS)
        in_panel = self.design in ("panel", "staggered")
        self.family = "gaussian" if in_panel else self.pick("gaussian", "gaussian", "binomial", "poisson")
        if (self.design, self.family) == ("forecast", "binomial"):
            self.family = "gaussian"
        self.data = self._data()
        self.spec = {"data": {"path": "data.csv"}, "columns": {}, "derive": {}}
        self._choose_terms()
        self._choose_dependence()
        self._choose_search()
        self._choose_comparisons()
        self._choose_rows()
        self._choose_report()
        self._choose_rarer_keys()
        self.spec = {key: value for key, value in self.spec.items() if value != {}}

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def chance(self, probability):
        return self.random.random() < probability

    def _data(self):
        random, pick, chance = self.random, self.pick, self.chance
        in_series = self.design == "series" or (self.design == "forecast" and chance(0.6))
        units, periods = (1, pick(40, 96)) if in_series else pick((24, 8), (12, 5), (6, 14), (40, 3))
        if self.design == "forecast" and not in_series:
            units, periods = 3, 36
        n, self.units = units * periods, units
        unit, period = np.repeat(np.arange(units), periods), np.tile(np.arange(periods), units)
        x, z = random.lognormal(size=n), np.cumsum(random.normal(size=n)) / 3 if in_series else random.normal(size=n)
        treated = random.random(n) < pick(0.5, 0.5, 0.08, 1 / (1 + 1 / x))
        if self.design == "staggered":
            treated = period >= random.choice([0, 2, periods // 2, periods - 1, 99, 99], units)[unit]
        elif self.design == "repeats":
            treated = unit % 2 == 1
        signal = pick(1, 1, 0, 6) * (treated + z + pick(0.3 * x, 2 * np.log(x)))
        signal = signal + pick(0, 2) * random.normal(size=units)[unit] + random.normal(size=n)
        scaled = (signal - signal.mean()) / signal.std()
        responses = {
            "gaussian": (pick(10 + scaled, np.exp(scaled)) * pick(1, 1, 1e6, 1e-3)).round(7),
            "binomial": np.where(scaled > pick(0, 0, 1.3), *pick((1, 0), ("yes", "no"))),
            "poisson": random.poisson(np.exp(pick(-1, 1, 3) + scaled / 2)),
        }
        data = pd.DataFrame(
            {
                "id": [f"R{index:03}" for index in range(n)],
                "y": responses[self.family],
                "y2": (z + random.normal(size=n)).round(3),
                "f": pick(1 * treated, 1 * treated, np.where(treated, "treated", "control")),
                "x": x.round(3) + 0.001,
                "z": z.round(3),
                "g": random.choice(["a", "b", "Ç & <c>"], n, p=pick([0.4, 0.3, 0.3], [0.6, 0.35, 0.05])),
                "area": np.array(["North", "South"])[unit // 2 % 2 if units > 3 else period * 2 // periods],
                "w": random.uniform(0.5, 2, n).round(2),
                "patient_id": [f"p{each}" for each in unit],
                "stratum": unit * 3 // units,
                "year": 1900 + period,
                "date": [f"{2001 + each // 12}-{1 + each % 12:02}-01" for each in period],
            }
        )
        return self._spoiled(data)

    def _spoiled(self, data):
        """Add the things that real files have: a rare level, a wild value, missing cells, and repeated rows."""
        n, row = len(data), self.random.integers
        if self.chance(0.2):
            data.loc[row(n, size=self.pick(1, 2)), "g"] = "rare"
        if self.chance(0.15):
            data.loc[row(n), self.pick("x", "z", "w")] = 500
        if self.chance(0.1) and self.family == "gaussian":
            data.loc[row(n), "y"] *= 100
        for column in ("x", "g", "y", "f"):
            if self.chance(0.25 if column == "x" else 0.08):
                data[column] = data[column].mask(self.random.random(n) < self.pick(0.02, 0.15))
        if self.design == "copies":
            data = pd.concat([data, data.sample(n // 2, random_state=1)]).assign(id=lambda both: range(len(both)))
        return data.sample(frac=1, random_state=1) if self.chance(0.2) else data

    def _choose_terms(self):
        spec, pick, chance = self.spec, self.pick, self.chance
        goals = {"staggered": ["effect"], "forecast": ["prediction"]}
        goals |= dict.fromkeys(["panel", "survey"], ("effect", "explanation"))
        spec["goal"] = pick(*goals.get(self.design, ["effect", "effect", "explanation", "prediction"]))
        spec["response"] = pick("y", "y", "log(y)", "sqrt(y)") if self.family == "gaussian" else "y"
        if self.family == "poisson":
            spec |= pick(
                {"family": "poisson"}, {"exposure": "w"} if self.design != "forecast" else {"family": "poisson"}
            )
        terms = ["f", pick("x", "x", "log(x)", "spline(x)"), *pick(["z"], ["z"], ["z", "z^2"], ["spline(z)"], [])]
        terms += ["g"] * chance(0.7)
        if self.design != "staggered" and chance(0.25):
            terms.append(pick("f*g", f"f*{terms[1]}", f"g*{terms[1]}"))
        if chance(0.25):
            spec["derive"]["d"] = pick("max(z, 0)", 'if(x > 1, "big", "small")', "x * z", "missing(x)", "2 * x")
            terms.append("d")
        if self.design in ("series", "forecast") and chance(0.6):
            spec["derive"]["before"] = pick("lag(z, 3)", "lag(y, 3)" if self.family != "binomial" else "lag(x, 1)")
            terms.append("before")
        spec["predictors"] = terms
        if chance(0.2):
            spec["columns"]["y"] = {"label": "The *outcome*", "unit": pick("$", "%", "kg")}
        if chance(0.15) and "spline(x)" not in terms:
            spec["columns"]["x"] = {"center": True, "unit": "years"}
        if chance(0.15) and "g" in terms:
            spec["columns"]["g"] = pick({"reference": "b"}, {"levels": ["b", "a"]}, {"recode": {"a": "b"}})
        if spec["goal"] == "effect":
            others = [] if self.design == "staggered" else [term for term in terms if not re.search("[*^]", term)]
            spec["focus"] = pick("f", "f", *others)

    def _choose_dependence(self):
        spec, pick, chance = self.spec, self.pick, self.chance
        if self.design in ("panel", "staggered"):
            spec["absorb"] = ["patient_id", "year"] if self.design == "staggered" or chance(0.5) else ["patient_id"]
            spec |= pick(
                {}, {}, {"cluster": "stratum"}, {"time": "year"}, {"cluster": "patient_id", "standard_errors": "cr1"}
            )
        elif self.design == "survey":
            spec["survey"] = {"weights": "w"} | pick({}, {"strata": "stratum"})
            spec |= pick({}, {"cluster": "patient_id"})
        elif self.design == "series":
            spec["time"] = pick("year", "date")
            spec |= pick({}, {}, {"standard_errors": "newey_west"}, {"serial_correlation": pick(True, False)})
        elif self.design == "forecast":
            spec["time"] = pick("year", "date")
            spec |= {"cluster": "patient_id"} if self.units > 1 else {}
            spec["forecast"] = pick({"periods": 3}, {"path": "later.csv"})
            if "periods" in spec["forecast"]:
                spec["derive"] = {"before": "lag(y, 3)", "month": "quarter(date)"}
                spec["predictors"] = [spec["time"], *pick([], ["before"]), *["month"] * (spec["time"] == "date")]
                spec["derive"] = {name: text for name, text in spec["derive"].items() if name in spec["predictors"]}
                spec["columns"] = {}
                return
        else:
            clustered = {"cluster": pick("patient_id", "patient_id", "stratum")}
            spec |= pick({}, {}, {}, clustered, clustered | {"time": "year"}, {"standard_errors": "classical"})
        if self.family == "gaussian" and self.design != "survey" and chance(0.2):
            spec["weights"] = "w"
        if chance(0.25):
            spec["safeguards"] = pick([], *([name] for name in self._likely_safeguards()))

    def _likely_safeguards(self):
        by_design = {"repeats": ["repeats"], "staggered": ["staggered"], "series": ["trends"]}
        return by_design.get(self.design, []) + {"effect": ["curves"]}.get(self.spec["goal"], [])

    def _choose_search(self):
        spec, pick, chance = self.spec, self.pick, self.chance
        spec["resampling"] = {"bootstrap": pick(0, 10), "folds": pick(3, 3, 3, 0 if self.design != "forecast" else 2)}
        if self.design == "survey":
            return
        searches = ["backward", "forward", "stepwise", "none", *["best_subset"] * (self.family == "gaussian")]
        spec["strategy"] = pick(*searches, *["lasso", "ridge"] * (spec["goal"] == "prediction"))
        if spec["strategy"] in ("lasso", "ridge"):
            spec["penalty"] = pick("min", "1se", 0.05) if spec["resampling"]["folds"] else 0.05
        elif spec["strategy"] != "none":
            criteria = ["aic", "aicc", "bic", *["p_value"] * (spec["strategy"] != "best_subset")]
            criteria += ["adj_r2"] * (self.family == "gaussian") + ["cv_mse"] * bool(spec["resampling"]["folds"])
            spec["criterion"] = pick(*criteria)
            spec |= pick({}, {}, {"final": pick("full", "selected")}, {"keep": spec["predictors"][:1]})
        if chance(0.1):
            spec["confidence"] = pick(0.8, 0.99)

    def _choose_comparisons(self):
        spec, pick, chance = self.spec, self.pick, self.chance
        if chance(0.3):
            spec["by"] = pick(["area"], ["g"], ["area", "g"]) if spec.get("focus") != "g" else ["area"]
        if chance(0.2):
            spec["nested_models"] = pick({"Raw": []}, {"Raw": [], "More": ["z"]}, {"One": ["x"], "Two": ["area"]})
        if spec["goal"] == "effect":
            measures = {"gaussian": ["ratio", "standardised"], "binomial": ["ratio", "odds_ratio"]}
            spec |= {"measure": pick(*measures.get(self.family, ["ratio"]))} if chance(0.25) else {}
            spec |= {"randomised": True} if chance(0.1) else {}
        if chance(0.2):
            patches = {
                "Other outcome": {"response": "y2", "family": "gaussian", "exposure": None},
                "North": {"data": {"only": {"area": "North"}}},
                "No guards": {"safeguards": []},
                "Fewer terms": {"predictors": [spec.get("focus", spec["predictors"][0])], "keep": None},
                "Without two": {"data": {"exclude": [{"column": "z", "above": 2, "reason": "Too high."}]}},
            }
            spec["analyses"] = {name: patches[name] for name in (pick(*patches), pick(*patches))}

    def _choose_rows(self):
        spec, data, pick, chance = self.spec, self.spec["data"], self.pick, self.chance
        data |= {"id": "id"} if chance(0.5) else {}
        data |= {"singletons": "keep"} if chance(0.1) else {}
        if "absorb" not in spec and "survey" not in spec:
            data |= {"incomplete_rows": "impute"} if self.data["x"].isna().any() and chance(0.6) else {}
            late = {"column": "year", "above": int(self.data["year"].quantile(0.75) - 0.5)}
            if chance(0.2):
                spec["holdout"] = late if "time" in spec else pick(late, {"path": "holdout.csv"})
        if chance(0.15):
            by_id = {"ids": [str(self.data["id"].iloc[4]) if "id" in data else "5"]}
            data["exclude"] = [pick(by_id, {"column": "z", "below": -1.5}) | {"reason": "Doubtful."}]
        if chance(0.1):
            data["only"] = {"area": "North"}
        elif chance(0.12) and "North" not in spec.get("analyses", {}):
            spec["for_each"] = "area"

    def _choose_report(self):
        options = {
            "body": "body.md",
            "appendix": "separate",
            "style": {"accent": "#7a0026", "footer": "Confidential"},
            "rows_are": ["patient", "patients"],
            "row_values": True,
            "min_group": self.pick(1, 12),
        }
        self.spec["report"] = {"formats": ["html"]} | {key: options[key] for key in options if self.chance(0.15)}
        self.extends = self.chance(0.15)

    def _choose_rarer_keys(self):
        spec, pick, chance = self.spec, self.pick, self.chance
        if self.family == "binomial" and chance(0.25) and spec.get("measure") != "odds_ratio":
            spec |= pick({"family": "gaussian"}, {"event": str(self.data["y"].dropna().iloc[0]).removesuffix(".0")})
        if spec["goal"] == "effect" and self.design != "staggered" and chance(0.2):
            self.data["after"] = 1 * (self.data["year"] > self.data["year"].median())
            spec |= {"focus": "f:after", "predictors": [*spec["predictors"], "f*after"]}
        if spec["resampling"]["folds"] and not spec.keys() & {"time", "cluster", "survey"} and chance(0.15):
            spec["resampling"] = {"bootstrap": 0, "fold_column": "stratum"}
        if "before" in spec["derive"]:  # `predict` would find an earlier value that a run on some rows had to impute
            spec["data"].pop("incomplete_rows", None)
        if chance(0.1) and "body" not in spec["report"]:
            spec["report"]["notes"] = "body.md"
        if chance(0.15) and self.design != "forecast":
            self.data = self.data.head(pick(24, 36))

    def write(self, folder):
        """Write the spec and every file that it may name, and return the spec's path."""
        folder.mkdir(parents=True, exist_ok=True)
        data, spec = self.data, dict(self.spec)
        last = data["year"] > data["year"].max() - 3
        data[~last if "path" in spec.get("forecast", {}) else slice(None)].to_csv(folder / "data.csv", index=False)
        data[last].ffill().bfill().to_csv(folder / "later.csv", index=False)
        data.iloc[::4].assign(id=lambda rows: range(9000, 9000 + len(rows))).to_csv(folder / "holdout.csv", index=False)
        (folder / "body.md").write_text(BODY, encoding="utf-8")
        if self.extends:
            base = {key: spec.pop(key) for key in ("report", "resampling", "data")}
            (folder / "base.yaml").write_text(yaml.safe_dump(base), encoding="utf-8")
            spec["extends"] = "base.yaml"
        (folder / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
        return folder / "spec.yaml"


def succeeds(*arguments, statuses=(0,)):
    """Run a command that must not fail, and return what it printed."""
    done = invoke(*arguments)
    assert done.returncode in statuses, f"{arguments[0]} exits {done.returncode}: {done.stdout[:900]}{done.stderr}"
    return done.stdout


def assert_only_words(text, where):
    found = NOT_WORDS.search(text)
    assert not found, f"{where}: {text[max(0, found.start() - 90) : found.end() + 60]}"


def assert_pages_are_whole(folder):
    """Every link of every page leads somewhere, and no page or table prints a Python value."""
    pages = {path: path.read_text(encoding="utf-8") for path in folder.rglob("*.html")}
    for path, page in pages.items():
        assert_only_words(visible_text(page), path.name)
        for file, anchor in re.findall(r'<a [^>]*href="([^":#]*)#?([^":]*)"', page):
            target = path.parent / file if file else path
            assert target.exists(), f"{path.name} links to {file}"
            assert not anchor or f'id="{anchor}"' in pages[target], f"{path.name} links to {file}#{anchor}"
    for path in folder.rglob("tables/*.csv"):
        cells = {cell for row in csv.reader(path.read_text(encoding="utf-8").splitlines()) for cell in row}
        assert not cells & {"nan", "None", "inf", "-inf"}, path.name


def records(node, path=""):
    """Yield each object in a JSON value, with its path."""
    if isinstance(node, dict):
        yield path, node
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from records(child, f"{path}.{key}")


def assert_numbers_agree(results):
    """The rows add up, each interval holds its estimate, and every estimate is on the answer's scale."""
    rows, effects = results["rows"], results["answer"]["effects"]
    assert rows["read"] == rows["used"] + sum(each["count"] for each in rows["removed"])
    for levels in results["by"].values() if results["layout"]["focus"] else ():
        assert sum(level["n"] for level in levels.values()) == rows["used"]
    for path, record in records(results):
        for keys in ORDERED:
            values = [record[key] for key in keys if isinstance(record.get(key), float)]
            assert values == sorted(values), (path, keys, values)
        if "direction" in record and record["estimate"] is not None:
            assert "event_study" in path or record["measure"] == effects[0]["value"]["measure"], path
            assert (record["shown"] - ("ratio" in record["measure"])) * record["estimate"] > -1e-12, path
            assert not record["direction"] or record["p_value"] < 0.2, path  # the lowest confidence is 0.8


def assert_predicts_as_the_run_did(folder, private, data):
    """`predict` gives each used row the prediction that the run listed for it, unless the model is rounded."""
    results = json.loads((folder / "results.json").read_bytes())
    if results["absorption"]:
        assert invoke("predict", folder, data).returncode == 2
        return
    printed = succeeds("predict", folder, data)
    if not (private / "observations.csv").exists() or results["privacy"]["rounded"]:
        return
    now = pd.read_csv(io.StringIO(printed), dtype={"id": str}, index_col="id")
    then = pd.read_csv(private / "observations.csv", dtype={"id": str}, index_col="id")
    now = now.loc[then.index]
    has_imputed = bool(results["gaps"] and results["gaps"].get("imputed"))
    compared = now["prediction"].notna() if has_imputed else slice(None)
    for column in ("prediction", "pi_low", "pi_high"):
        rows = compared if column == "prediction" else now["reason"].isna()
        np.testing.assert_allclose(now[column][rows], then[column][rows], rtol=1e-6, atol=1e-9, err_msg=column)


def assert_every_listed_name_can_be_used(spec, listed):
    """A body may quote each value that `reportgen values` listed, and place each table and figure."""
    names = [line.split("  ")[0] for line in listed.splitlines() if not _NOT_PLACED.search(line)]
    spec.with_name("all.md").write_text("\n\n".join(f"{{{{ {name} }}}}" for name in names), encoding="utf-8")
    keys = {"extends": spec.name, "report": {"body": "all.md", "notes": None}}
    (patched := spec.with_name("all.yaml")).write_text(yaml.safe_dump(keys), encoding="utf-8")
    succeeds("run", patched, "--out", spec.with_name("all"))
    assert_pages_are_whole(spec.with_name("all"))


def exercise(spec, formats="html", earlier=None, in_python=False):
    """Put a spec through every command, and return its output folder, or else the message that refused it.

    `earlier` is another case's output folder, which `diff` compares with this one's.
    """
    data, out = spec.with_name("data.csv"), spec.with_name("out")
    checked, done = invoke("check", spec), invoke("run", spec, "--out", out, "--format", formats)
    assert_only_words(checked.stdout + done.stdout + done.stderr, "the terminal")
    assert {checked.returncode, done.returncode} <= {0, 2}
    if done.returncode:
        return done.stderr if checked.returncode else f"After `check` passed: {done.stderr}"
    assert checked.returncode == 0, f"Only `check` refuses it: {checked.stderr}"
    assert_pages_are_whole(out)
    for file in out.rglob("results.json"):
        assert_numbers_agree(json.loads(file.read_bytes()))
    succeeds("verify", out)
    assert succeeds("diff", out, out).startswith("No difference")
    for report in (path.parent for path in out.rglob("report.html")):
        assert_only_words(succeeds("values", report), "values")
        for folder in (path.parent for path in report.rglob("model.json")):
            assert_predicts_as_the_run_did(folder, report / "private" / folder.relative_to(report), data)
    if earlier:
        note = spec.with_name(f"note.{formats.split(',')[-1]}")
        printed = succeeds("diff", earlier, out, "--out", note, statuses=(1,))
        assert_only_words(printed, "diff")
        succeeds("diff", out, earlier, "--exact", statuses=(1,))
    if in_python:
        results = reportgen.run(spec)
        assert_only_words(repr(results), "repr")
        assert results.tables
        assert contents(results.write(spec.with_name("from-python"), formats.split(","))) == contents(out)
    return out
