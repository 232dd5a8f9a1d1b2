from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SPECS, needs_shared

from reportgen.data.loading import load
from reportgen.spec.loading import load_spec
from reportgen.spec.models import Data
from reportgen.stages.readiness import check_ready
from reportgen.starter.first_spec import starter_spec

SHARED = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture
def start(engine, tmp_path):
    def start(path, response):
        text = starter_spec(path, response, "effect", None, Data(path=path))
        (tmp_path / "spec.yaml").write_text(text, encoding="utf-8")
        return text, load(load_spec(tmp_path / "spec.yaml"), path, engine)

    return start


def test_unusable_columns_are_left_out_and_odd_names_survive(start, tmp_path):
    usable = {"no": [-999, *range(2, 21)], "a: #b\nc": [1, 2] * 10, "2020": ["u", "v"] * 10}
    unusable = {"name": list("abcdefghijklmnopqrst"), "day": ["2020-01-01", "2020-01-02"] * 10, "same": 1, "none": None}
    pd.DataFrame({"y": range(20), **unusable, **usable}).to_csv(tmp_path / "a.csv", index=False)
    text, dataset = start(tmp_path / "a.csv", "y")
    assert text.startswith("# yaml-language-server: $schema=reportgen.schema.json\n")
    assert "# id: name" in text
    assert text.count("# left out") == len(unusable)
    assert (dataset.formula.predictor_columns, dataset.spec.focus, dataset.rows.used) == (tuple(usable), "no", 19)


@needs_shared
@pytest.mark.parametrize(
    ("name", "response", "rows"),
    [
        ("untidy/winequality-red.csv", "quality", 1599),
        ("untidy/AirQualityUCI.csv", "CO(GT)", 9357),
        ("untidy/SeoulBikeData.csv", "Rented Bike Count", 8760),
        ("untidy/Residential-Building-Data-Set.xlsx", "V-9", 372),
        ("untidy/Auto.csv", "mpg", 397),
        ("ames.csv", "SalePrice", 2930),
    ],
)
def test_real_files(name, response, rows, start):
    _, dataset = start(SHARED / name, response)
    assert dataset.rows.read == rows
    assert dataset.rows.used > rows / 2


def test_the_focus_is_one_that_run_accepts(start):
    _, dataset = start(SPECS / "data/cps1985.csv", "wage")
    assert len(check_ready(dataset).formula.terms) == 10


def test_keys_are_suggested_for_dates_repeating_ids_and_a_response_in_words(start, tmp_path):
    days, outcome = pd.date_range("2020-01-01", periods=4).astype(str).tolist(), ["died", "lived", "lived"] * 16
    frame = pd.DataFrame({"y": outcome, "x": np.arange(48) * 5 % 11, "day": days * 12, "firm_id": np.arange(48) // 4})
    frame.to_csv(tmp_path / "a.csv", index=False)
    text, dataset = start(tmp_path / "a.csv", "y")
    assert all(line in text for line in ("# time: day", "# cluster: firm_id", "# absorb: [firm_id]"))
    assert (dataset.spec.family, dataset.spec.event, dataset.formula.predictor_columns) == ("binomial", "died", ("x",))


def test_notes_cost_no_column_and_a_doubtful_row_is_skipped_with_a_comment(start, tmp_path):
    rows = "".join(f"{n * 3 % 7},{n % 5},p{n}\n" for n in range(12))
    (tmp_path / "a.csv").write_text(f"x,y,name\n{rows}1,2,Total\n\nSource: own survey\n", encoding="utf-8")
    text, dataset = start(tmp_path / "a.csv", "y")
    assert "skip_rows: [14, 16]  # CHECK" in text
    assert (dataset.formula.predictor_columns, dataset.rows.read) == (("x",), 12)


@pytest.mark.parametrize(
    ("step", "count", "predictors"),
    [
        ("30min", 500, ["hour", "weekday"]),
        ("D", 400, ["weekday", "month"]),
        ("MS", 40, ["month"]),
        ("YS", 30, ["Read at"]),
    ],
)
def test_a_date_alone_gives_the_time_and_those_of_its_parts_that_vary(step, count, predictors, start, tmp_path):
    frame = pd.DataFrame({"Read at": pd.date_range("1990-01-01", periods=count, freq=step), "meter": "A"})
    frame.assign(y=np.random.default_rng(1).normal(size=count)).to_csv(tmp_path / "a.csv", index=False)
    spec = start(tmp_path / "a.csv", "y")[1].spec
    assert (spec.time, spec.predictors) == ("Read at", predictors)
