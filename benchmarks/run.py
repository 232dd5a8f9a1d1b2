"""Times reportgen beside R on the same work, and prints the tables in docs/speed.md.

Usage: run.py [--reference DIR] [--only WORD ...] [--repeats 3]

The targets need the reference folder (its cases/, data/ and tools/), and are skipped without it. The other rows need
only R. Each figure is the median of the repeats, after one run that is not timed; a run over 20 s is timed once,
as every run is with `--repeats 0`. Three baselines need fixest or didimputation: `--fixest` names an Rscript with both.
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import yaml
from timing import Edit, Table

HERE = Path(__file__).resolve().parent
REPORTGEN = [sys.executable, "-m", "reportgen"]
SMALL, LARGE = (300, 8, 2), (3000, 20, 3)  # rows, numeric columns and factors
IN_PYTHON = "import reportgen, sys\nfor spec in sys.argv[2:]: reportgen.run(spec).write('out-python', sys.argv[1])"


def make_data(rows, columns, factors=0):
    """Neighbouring columns correlate at 0.6, a quarter of them matter, and so does the first factor."""
    path = Path(f"data-{rows}-{columns}-{factors}.csv")
    if not path.exists():
        random = np.random.default_rng(7)
        x = random.normal(size=(rows, columns))
        for column in range(1, columns):
            x[:, column] = 0.6 * x[:, column - 1] + 0.8 * x[:, column]
        signal = x[:, ::4].sum(axis=1)
        data = pd.DataFrame(x.round(5), columns=[f"x{j + 1}" for j in range(columns)])
        for factor in range(factors):
            data[f"f{factor + 1}"] = random.choice(list("abcde"), rows)
        signal += data.f1.eq("b").to_numpy() if factors else 0
        data.insert(0, "y", (signal + signal.std() * random.normal(size=rows)).round(5))
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(data), path)
    return path.resolve()


def spec(path, name="spec", **keys):
    keys = {"data": {"path": str(path)}, "response": "y", "predictors": "all", "goal": "prediction", **keys}
    Path(f"{name}.yaml").write_text(yaml.safe_dump(keys))
    return f"{name}.yaml"


def run(*specs, formats="html", out="out"):
    return [*REPORTGEN, "run", *specs, "--out", out, "--format", formats]


def knit(document, output="html", **params):
    local = shutil.copyfile(document, Path(document).name)
    listed = ", ".join(f'{name} = "{value}"' for name, value in params.items())
    return [
        "Rscript",
        "-e",
        f'rmarkdown::render("{local}", "{output}_document", params = list({listed}), quiet = TRUE)',
    ]


def reference_data(tools, rows, columns):
    path = Path(f"reference-{rows}-{columns}.csv").resolve()
    if not path.exists():
        subprocess.run([sys.executable, tools / "make-data", str(rows), str(columns), path], check=True)
    return path


def targets(table, reference):
    tools, cases = reference / "tools", reference / "cases"

    generated = partial(reference_data, tools)

    def reports(data, our_spec):
        return knit(tools / "peer-report.Rmd", data=data), run(our_spec or spec(data))

    def groups():
        rows = pd.read_csv(generated(50 * 300, 8))
        rows.assign(group=rows.index // 300).to_csv("groups.csv", index=False)
        code = knit(tools / "peer-report.Rmd", data=generated(300, 8))[-1].replace("quiet", "envir = new.env(), quiet")
        return ["Rscript", "-e", f"for (i in 1:50) {code}"], run(spec("groups.csv", "groups", for_each="group"))

    def analyses(rows, columns):
        data, keys = generated(rows, columns), {"goal": "effect", "focus": "x1"}
        further = {f"Without x{j}": {"ignore": [f"x{j}"]} for j in range(2, 6)}
        return run(spec(data, "one", **keys)), run(spec(data, "five", **keys, analyses=further))

    def both_formats():
        code = knit(tools / "peer-report.Rmd", data=reference / "data/sat.csv")[-1]
        both = code.replace('"html_document"', 'c("html_document", "pdf_document")')
        return ["Rscript", "-e", both], run(sat, formats="html,pdf")

    def edit():
        data = generated(10_000, 50)
        path = spec(data, "watched", report={"body": "body.md"})
        return knit(tools / "peer-report.Rmd", data=data), Edit(
            [*run(path), "--watch"], Path("body.md"), Path("out/report.html")
        )

    sat, ames = cases / "sat-prediction.yaml", cases / "ames-aliased.yaml"
    table.add("SAT, 50 x 6; R Markdown", lambda: reports(reference / "data/sat.csv", sat))
    table.add("SAT as HTML and PDF; R Markdown making both", both_formats)
    table.add("10,000 x 50; R Markdown", lambda: reports(generated(10_000, 50), None))
    table.add(
        "1,000,000 x 50 CSV; R, with no report",
        lambda: ([tools / "peer-large.R", generated(10**6, 50)], run(spec(generated(10**6, 50)))),
    )
    table.add("Ames, 277 columns; R, with no report", lambda: ([tools / "reference.R", ames], run(ames)))
    table.add("for_each, 50 groups of 300 rows; R Markdown 50 times in one session", groups)
    table.add("Five analyses of 300 x 8; our own run of one", partial(analyses, 300, 8))
    table.add("Five analyses of 10,000 x 50; our own run of one", partial(analyses, 10_000, 50))
    table.add("An edit under --watch, 10,000 x 50; R Markdown", edit)


def extremes(table, reference):
    generated = partial(reference_data, reference / "tools")

    def parquet(copies):
        rows = pyarrow.csv.read_csv(generated(10**6, 50))
        with pyarrow.parquet.ParquetWriter(f"{copies}.parquet", rows.schema) as writer:
            for _ in range(copies):
                writer.write_table(rows, row_group_size=100_000)
        return run(spec(f"{copies}.parquet", f"parquet{copies}"))

    def exact(data):
        return run(spec(data, strategy="best_subset", criterion="bic", resampling={"folds": 0, "bootstrap": 0}))

    def leaps():
        code = f'd <- read.csv("{generated(1000, 40)}"); invisible(leaps::regsubsets(y ~ ., d, nvmax = 40))'
        return ["Rscript", "-e", code]

    table.add("Exact search, 1,000 x 80; leaps on 1,000 x 40", lambda: (leaps(), exact(generated(1000, 80))))
    table.add("Exact search, diabetes64; the same", lambda: (leaps(), exact(reference / "data/diabetes64.csv")))
    table.add("10,000,000 x 50 Parquet; our own run on 1,000,000", lambda: (parquet(1), parquet(10)))


def shapes(table, tools, fixest):
    def generated(*shape):
        path, script = Path("-".join(map(str, shape)) + ".csv").resolve(), "make-shapes" if shape[2:] else "make-data"
        subprocess.run([sys.executable, tools / script, *map(str, shape), path], check=True)
        return path

    def add(name, work, shape, rscript="Rscript", **keys):
        def prepare():
            data = generated(*shape)
            own = {**keys, "data": {"path": str(data), **keys.get("data", {})}}
            return [rscript, tools / "peer-shapes.R", work, data], run(spec(data, **own))

        table.add(name, prepare)

    def levels(count):
        return run(spec(generated("levels", 10_000, count), f"levels{count}"))

    effect = {"goal": "effect", "focus": "x1", "strategy": "none"}
    panel = {**effect, "absorb": ["person", "year"]}
    add("Logistic, 500 x 10; rms", "binary", ("binary", 500, 10))
    add("Logistic, 10,000 x 30; rms", "binary", ("binary", 10_000, 30))
    add("Logistic, 1,000,000 x 30, no search; fixest", "binary-large", ("binary", 10**6, 30), fixest, strategy="none")
    add("Panel, 5,000,000 rows of 500,000 people; fixest", "panel", ("panel", 5 * 10**6, 500_000), fixest, **panel)
    add("20 imputations, 10,000 x 20; mice", "gaps", ("gaps", 10_000, 20), **effect, data={"incomplete_rows": "impute"})
    add("5,000 x 500, no bootstrap; leaps", "wide", (5000, 500), resampling={"bootstrap": 0})
    table.add("499 levels, 10,000 rows; our own run on 50", lambda: (levels(50), levels(499)))


def designs(table, fixest):
    """A staggered panel and a survey, each with the default safeguards."""
    random = np.random.default_rng(9)

    def staggered():
        unit, year = np.repeat(np.arange(2000), 20), np.tile(np.arange(2001, 2021), 2000)
        start = random.choice([0, 0, 0, *range(2006, 2019)], 2000)[unit]  # didimputation takes 0 for never
        policy, x = 1 * (start > 0) * (year >= start), random.normal(size=len(unit))
        y = random.normal(size=2000)[unit] + 0.1 * year + x + policy * (1 + 0.2 * (year - start))
        rows = pd.DataFrame({"unit": unit, "year": year, "start": start, "policy": policy, "x": x})
        rows.assign(y=y + random.normal(size=len(y))).round(4).to_csv("staggered.csv", index=False)
        code = """d <- data.table::fread("staggered.csv"); library(didimputation)
            did_imputation(d, "y", "start", "year", "unit", ~ x | unit + year, horizon = TRUE, pretrends = -5:-1)"""
        keys = {"goal": "effect", "focus": "policy", "predictors": ["policy", "x"], "absorb": ["unit", "year"]}
        return [fixest, "-e", code], run(spec("staggered.csv", **keys))

    def survey():
        rows = pd.read_csv(make_data(500_000, 15))
        stratum = random.integers(50, size=len(rows))
        design = {"weight": random.lognormal(5, 0.5, len(rows)).round(1), "psu": 4 * stratum + rows.index % 4}
        rows.assign(y=1 * (rows.y > 1), stratum=stratum, **design).to_csv("survey.csv", index=False)
        code = """d <- data.table::fread("survey.csv", data.table = FALSE); library(survey)
            design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = d)
            coef(summary(svyglm(reformulate(paste0("x", 1:15), "y"), design, family = quasibinomial)))"""
        keys = {"goal": "effect", "focus": "x1", "survey": {"weights": "weight", "strata": "stratum"}, "cluster": "psu"}
        return ["Rscript", "-e", code], run(spec("survey.csv", **keys))

    table.add("A staggered panel, 2,000 units x 20 years; didimputation", staggered)
    table.add("A survey's logistic model, 500,000 x 15; svyglm", survey)


def awkward(table, reference):
    """Default runs, with the PDF, on just under 1,000 rows and 20 columns."""
    rows, random = pd.read_csv(make_data(950, 18)), np.random.default_rng(10)
    is_high, level = 1 * (rows.y > 0), np.char.add("g", random.integers(40, size=len(rows)).astype(str))
    cases = {
        "separated": rows.assign(y=1 * (rows.x1 + rows.x5 > 0)),
        "separated, 60 rows": rows.assign(y=is_high)[:60],
        "rare events": rows.assign(y=1 * (rows.y > rows.y.quantile(0.98))),
        "40 levels": rows.assign(g=level),
        "yes or no, 40 levels": rows.assign(y=is_high, g=level),
    }

    def prepare(data):
        data.to_csv("awkward.csv", index=False)
        sat = reference / "cases/sat-prediction.yaml"
        return run(sat, formats="html,pdf"), run(spec("awkward.csv"), formats="html,pdf")

    for name, data in cases.items():
        table.add(f"Awkward: {name}; our own run on SAT", partial(prepare, data))


def strategies(table):
    def report(size, formats="html", **keys):
        data = make_data(*size)
        path = spec(data, **keys, **({"focus": "x1"} if keys.get("goal") == "effect" else {}))
        baseline = knit(HERE / "baseline.Rmd", data=data, **keys)
        return baseline, run(path, formats=formats), [sys.executable, "-c", IN_PYTHON, formats, path]

    def fitted(size):
        subprocess.run(run(spec(make_data(*size)), out="fitted"), check=True, capture_output=True)
        return make_data(*size)

    def predict(size, rows):
        model = ["Rscript", HERE / "baseline-predict.R", fitted(size)]
        subprocess.run(model, check=True)
        new = make_data(rows, *size[1:])
        return [*model, new], [*REPORTGEN, "predict", "fitted", new, "--out", "predicted.csv"]

    def verify(size):
        return knit(HERE / "baseline.Rmd", data=fitted(size)), [*REPORTGEN, "verify", "fitted"]

    def many():
        paths = [spec(make_data(200 + rows, 8, 2), f"many{rows}") for rows in range(8)]
        code = f'for (f in Sys.glob("{Path.cwd()}/data-20?-8-2.csv")) '
        code += (
            knit(HERE / "baseline.Rmd", data="FILE")[-1]
            .replace('"FILE"', "f")
            .replace("quiet", "envir = new.env(), quiet")
        )
        return ["Rscript", "-e", code], run(*paths, out="many"), [sys.executable, "-c", IN_PYTHON, "html", *paths]

    for size in (SMALL, LARGE):
        shape = f"{size[0]:,} rows"
        for strategy in ("backward", "forward", "stepwise", "best_subset", "lasso", "ridge", "none"):
            table.add(f"{strategy}, {shape}", lambda size=size, strategy=strategy: report(size, strategy=strategy))
        for goal in ("explanation", "effect"):
            table.add(f"goal: {goal}, {shape}", lambda size=size, goal=goal: report(size, goal=goal))
        table.add(f"HTML and PDF (R: HTML), {shape}", lambda size=size: report(size, "html,pdf"))
        table.add(f"verify (R: knit again), {shape}", lambda size=size: verify(size))
    table.add("predict, 300 rows", lambda: predict(SMALL, 300))
    table.add("predict, 1,000,000 rows", lambda: predict(LARGE, 10**6))
    table.add("eight specs in one command or session", many)


def features(table):
    """Each is the effect of x1, with no search."""
    keys_of = {
        "binomial": {},
        "poisson": {"family": "poisson"},
        "cluster": {"cluster": "unit"},
        "time": {"time": "period", "standard_errors": "newey_west"},
        "absorb": {"absorb": ["unit"]},
        "derive and spline": {"derive": {"both": "x2 * x3"}},
        "by": {"by": ["f1"]},
        "nested_models": {"nested_models": {"Raw": [], "More": ["x2"], "Most": ["f1"]}},
        "impute": {},
        "Word": {},
    }

    def report(size, feature):
        data, random = pd.read_csv(make_data(*size)), np.random.default_rng(8)
        predictors, signal = list(data.columns[1:]), data.y / data.y.std()
        responses = {"binomial": 1 * (signal > 0), "poisson": random.poisson(np.exp(signal / 2))}
        data = data.assign(y=responses.get(feature, data.y), period=data.index, unit=data.index // 10)
        if feature == "impute":
            data[["x2", "x3"]] = data[["x2", "x3"]].mask(random.random((len(data), 2)) < 0.1)
        if feature == "derive and spline":
            predictors = [name.replace("x4", "spline(x4)") for name in predictors] + ["both"]
        data.to_csv(file := Path("feature.csv").resolve(), index=False)
        reading = {"path": str(file), "incomplete_rows": "impute" if feature == "impute" else "drop"}
        effect = {"goal": "effect", "strategy": "none"}
        path = spec(file, data=reading, predictors=predictors, focus="x1", **effect, **keys_of[feature])
        formats, output = ("docx", "word") if feature == "Word" else ("html", "html")
        baseline = knit(HERE / "baseline.Rmd", output, data=file, feature=feature, **effect)
        return baseline, run(path, formats=formats), [sys.executable, "-c", IN_PYTHON, formats, path]

    for size in (SMALL, LARGE):
        for feature in keys_of:
            table.add(f"{feature}, {size[0]:,} rows", lambda size=size, feature=feature: report(size, feature))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, default=HERE.parent.parent / "shared")
    parser.add_argument("--only", nargs="+", default=[""], help="only the rows whose name holds one of these")
    parser.add_argument("--fixest", default="Rscript")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    reference = options.reference.resolve()
    if not shutil.which("Rscript"):
        sys.exit("The baselines need R. docs/speed.md lists its packages.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = Table("work; baseline", options.only, options.repeats)
        designs(table, options.fixest)
        if reference.is_dir():
            targets(table, reference)
            extremes(table, reference)
            awkward(table, reference)
            shapes(table, reference / "tools", options.fixest)
        table = Table("work", options.only, options.repeats, "Python", "ratio")
        strategies(table)
        features(table)


if __name__ == "__main__":
    main()
