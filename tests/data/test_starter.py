from pathlib import Path

import pandas as pd
import pytest
from support import needs_shared

from reportgen.data.loading import load
from reportgen.spec.loading import load_spec
from reportgen.spec.models import Data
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
