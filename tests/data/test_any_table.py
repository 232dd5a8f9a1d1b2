"""Generated tables, saved in any form with any decorations, give the clean numbers or a stop."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml

from reportgen.data.loading import load
from reportgen.errors import ReportgenError
from reportgen.spec.loading import load_spec
from reportgen.spec.models import Data
from reportgen.stages.readiness import check_ready
from reportgen.starter.first_spec import starter_spec

SUMMARIES = {
    "Total": "sum",
    "Grand total": "sum",
    "Summe": "sum",
    "Mean": "mean",
    "Average": "mean",
    "Median": "median",
}


def generated(random):
    n, digits = random.integers(12, 60), random.integers(0, 3)
    columns = {
        "name": [f"unit {k}" for k in range(n)],
        "x": random.normal(50, 20, n).round(digits),
        "count": random.poisson(4, n),
        "g": random.permutation(np.resize(["North", "South", "Nord-Est"], n)),
        "y": random.lognormal(3, 0.5, n).round(2),
    }
    return pd.DataFrame(columns)[list(random.permutation(list(columns)))]


def decorated(frame, random):
    """The rows of a sheet, and whether one of them may fairly stop the run."""
    header, rows, doubtful = list(frame), frame.to_numpy().tolist(), False
    if random.random() < 0.6:
        label = random.choice(list(SUMMARIES))
        values = frame[["x", "count", "y"]].agg(SUMMARIES[label]).round(2).to_dict()
        if doubtful := SUMMARIES[label] == "sum" and random.random() < 0.3:
            label = ""
        values[random.choice(["name", "g"])] = str(label)
        rows.insert(random.choice([0, len(rows) // 2, len(rows), len(rows)]), [values.get(name, "") for name in header])
    if random.random() < 0.3:
        rows.insert(0, [{"x": "cm", "y": "per year", "count": "number"}.get(name, "") for name in header])
    if random.random() < 0.3:
        rows.insert(random.integers(1, len(rows)), [])
    if random.random() < 0.4:
        rows += [[]] * random.integers(2) + [
            [str(random.choice(["Source: survey, 2020", "* rounded", "Data are provisional"]))]
        ]
    title = [["Results of 2020"], []] if random.random() < 0.3 else []
    return [*title, header, *rows], doubtful


def saved(rows, random, folder):
    if random.random() < 0.25:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(folder / "a.xlsx")
        return folder / "a.xlsx"
    separator, text = str(random.choice(list(",;\t|"))), io.StringIO()
    mark, width = "," if separator == ";" else ".", 5 * random.integers(2)
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][random.integers(2)]
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=str(random.choice(["\n", "\r\n"])))
    for row in rows:
        cells = [cell if isinstance(cell, str) else str(cell).replace(".", mark) for cell in row]
        writer.writerow(cells + [""] * (width - len(cells)))
    comment = "# exported, by hand\n" if random.random() < 0.2 else ""
    content = (comment + text.getvalue()).encode(random.choice(["utf-8", "utf-8-sig", "utf-16"]))
    path = folder / ("a.csv.gz" if random.random() < 0.2 else "a.csv")
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.mark.parametrize("seed", range(60))
def test_a_decorated_table_gives_the_clean_numbers_or_a_stop(seed, read, cells, tmp_path):
    random = np.random.default_rng(seed)
    frame = generated(random)
    rows, doubtful = decorated(frame, random)
    path, keys = saved(rows, random, tmp_path), {"predictors": ["x", "count", "g"]}
    if doubtful:
        with pytest.raises(ReportgenError, match=r"data\.skip_rows") as refusal:
            read(path, **keys)
        keys["data"] = {"skip_rows": yaml.safe_load(str(refusal.value).split("skip_rows: ")[1].split("`")[0])}
    found = cells(read(path, **keys))
    assert {name: found[name] for name in found if name != "#"} == frame.drop(columns="name").to_dict("list")


def awkward(frame, random):
    n = len(frame)
    more = {
        "row": np.arange(1, n + 1),
        "twice": 2 * frame.x,
        "rare": [f"r{min(k, n // 5)}" for k in range(n)],
        "coded": np.where(random.random(n) < 0.15, random.choice([-999, 99, -9]), random.integers(18, 40, n)),
        "gaps": np.where(random.random(n) < 0.2, np.nan, random.normal(size=n)),
        "once": np.arange(n) == 3,
        "day": pd.date_range("2020-01-01", periods=n).astype(str),
        "zip": random.choice(["01234", "08028", "10001"], n),
        "case": random.choice(["a", "A", "b"], n),
        "money": random.choice(["$5", "€6", "$7"], n),
        "y": frame.y.mask(random.random(n) < 0.3),
    }
    frame = frame.assign(**{name: values for name, values in more.items() if random.random() < 0.5})
    if random.random() < 0.3:
        frame["y"] = np.resize([["yes", "no"], ["died", "lived", "lived"], [0, 1]][random.integers(3)], n)
    return frame[list(random.permutation(list(frame)))]


@pytest.mark.parametrize("seed", range(25))
def test_run_accepts_what_init_writes(seed, engine, tmp_path):
    random = np.random.default_rng(seed)
    awkward(generated(random), random).to_csv(path := tmp_path / "a.csv", index=False)
    goal = ["effect", "prediction", "explanation"][seed % 3]
    (tmp_path / "spec.yaml").write_text(starter_spec(path, "y", goal, None, Data(path=path)), encoding="utf-8")
    context = check_ready(load(load_spec(tmp_path / "spec.yaml"), path, engine))
    assert {"x", "twice"} & set(context.formula.predictor_columns)
