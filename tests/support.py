"""What the tests share: small data sets, and ways to run a spec."""

import html
import io
import math
import os
import re
import subprocess
import sys
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen.audit.diff import StoredRun, compare_stored
from reportgen.cli import main

ROOT = Path(__file__).parent.parent
SPECS = ROOT / "specs"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.needs_shared  # conftest.py collects these only where that folder exists

QUICK = {"bootstrap": 0}


def linear_data(n=60, seed=1, slopes=(2, -1, 0)):
    """y on x1, x2, ..., with noise of variance 1."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, len(slopes))).round(4)
    data = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(len(slopes))])
    return data.assign(y=(10 + x @ slopes + random.normal(size=n)).round(4))


def spec_of(**keys):
    return {"data": {}, "response": "y", "predictors": "all", "goal": "explanation", "resampling": QUICK, **keys}


def run(frame, **keys):
    return reportgen.run(spec_of(**keys), frame)


def results_of(frame, **keys):
    return run(frame, **keys).to_dict()


def codes(results):
    return [finding["code"] for finding in results["findings"]]


def write_case(folder, frame, name="case", **keys):
    """A CSV and its spec. Returns the spec's path."""
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / f"{name}.csv", index=False)
    spec = spec_of(**keys)
    spec["data"] = {"path": f"{name}.csv", **spec["data"]}
    spec["report"] = {"formats": ["html"], **spec.get("report", {})}
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    return folder / f"{name}.yaml"


def command(*arguments, env=None, **options):
    done = subprocess.run(
        [sys.executable, "-m", "reportgen", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def invoke(*arguments):
    """The same in this process and with no worker, which saves seconds of imports. For what needs no process."""
    out, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), io.StringIO()
    with (
        patch("reportgen.commands.run.statsmodels_worker", nullcontext),
        patch("reportgen.commands.verify.statsmodels_worker", nullcontext),
        redirect_stdout(out),
        redirect_stderr(errors),
    ):
        status = main(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, status, out.buffer.getvalue().decode(), errors.getvalue())


def contents(folder, private=False):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if private or not name.startswith("private/")}


def visible_text(page):
    page = re.sub(r"<(style|svg)\b.*?</\1>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", re.sub(r"</?(b|a|code|span)\b[^>]*>", "", page))).split())


def report_text(results, folder):
    return visible_text((results.write(folder, ["html"]) / "report.html").read_text(encoding="utf-8"))


def least_squares(x, y):
    """The textbook fit with an intercept: coefficients, residuals and leverages."""
    design = np.column_stack([np.ones(len(y)), x])
    coefficients = np.linalg.lstsq(design, y, rcond=None)[0]
    return coefficients, np.asarray(y) - design @ coefficients, np.diag(design @ np.linalg.pinv(design))


def assert_holds(expected, actual, where="results", tolerance=1e-6):
    """Every expected value is there. Further keys are fine, and lists of names may be in any order."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{where}.{key}"
            assert_holds(value, actual[key], f"{where}.{key}", tolerance)
    elif isinstance(expected, list) and all(isinstance(item, str) for item in expected):
        assert sorted(expected) == sorted(actual), where
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            assert_holds(*pair, f"{where}[{index}]", tolerance)
    elif isinstance(expected, float):
        relative = 100 * tolerance if where.endswith("p_value") else tolerance
        assert math.isclose(expected, actual, rel_tol=relative, abs_tol=1e-11), (where, expected, actual)
    else:
        assert expected == actual, where


def compare_runs(first, second):
    """The exact differences between the primary analyses of two output folders."""
    return compare_stored(StoredRun.read(first), StoredRun.read(second))
