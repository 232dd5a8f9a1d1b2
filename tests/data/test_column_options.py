"""Flags beside numbers, scores for levels, the order of levels, and headers of two rows."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from support import invoke, least_squares, results_of, run, spec_of, write_case

import reportgen
from reportgen.data.new_rows import read_new
from reportgen.errors import DataError, SpecError
from reportgen.spec.loading import load_spec

ORDER = ["low", "mid", "high"]
RANDOM = np.random.default_rng(1)
RATED = pd.DataFrame(
    {"x": RANDOM.choice(ORDER, 45), "z": RANDOM.normal(size=45).round(2), "y": RANDOM.normal(size=45).round(2)}
)
SCORES = dict(zip(ORDER, [1, 2.5, 4], strict=True))


def column(texts):
    return pd.DataFrame({"y": np.arange(len(texts)) % 7 + 0.5, "x": texts}).to_csv(index=False)


@pytest.mark.parametrize("keys", [{}, {"derive": {"w": "x + 0"}, "predictors": ["w"]}, {"response": "x"}])
@pytest.mark.parametrize(
    ("texts", "values", "counts"),
    [
        (
            ["141.0 p", "48.9", "88.6 b", "2.5 p", "1e2", "7.5", "3.5"],
            [141, 48.9, 88.6, 2.5, 100, 7.5, 3.5],
            {"b": 1, "p": 2},
        ),
        (["250,000+", "+5.5", "8", "<0.5", "12"], [250_000, 5.5, 8, 0.5, 12], {"+": 1, "<": 1}),
        ([f"{n}.5*" for n in range(12)], [n + 0.5 for n in range(12)], {"*": 12}),
    ],
)
def test_the_message_offers_flags_which_keep_the_numbers_and_are_counted(keys, texts, values, counts, read, cells):
    with pytest.raises(DataError, match=r"columns.x.flags") as caught:
        read(column(texts * 2), **keys)
    offered = json.loads(str(caught.value).split("flags: ")[1].split("`")[0])
    dataset = read(column(texts * 2), columns={"x": {"flags": offered}}, **keys)
    assert cells(dataset)["w" if "derive" in keys else "x"] == values * 2
    assert dataset.reading.flags == {"x": {flag: 2 * count for flag, count in counts.items()}}


def test_flags_may_be_combined_or_stand_beside_a_missing_marker_and_hold_for_new_rows(read, engine, tmp_path):
    (path := tmp_path / "a.csv").write_text(column(["1.5 ep", ": e", "nan", "2.5 p", "3"]))
    keys = {"data": {"missing": [":"]}, "columns": {"x": {"flags": ["e", "p", "n"]}}}
    dataset = read(path, **keys)
    [new] = read_new(path, [dataset.columns["x"]], dataset.spec, engine)
    np.testing.assert_equal(new.values["x"], [1.5, np.nan, np.nan, 2.5, 3])
    assert dataset.reading.flags == {"x": {"e": 1, "p": 2}}


def test_the_report_counts_each_flag(tmp_path):
    frame = RATED.assign(z=[f"{z} {'ppb'[n]}" if n < 3 else z for n, z in enumerate(RATED["z"])])
    printed = invoke("check", write_case(tmp_path, frame, columns={"z": {"flags": ["p", "b"]}})).stdout
    assert "In z, 1 number had the flag “b” and 2 had the flag “p”." in printed


def test_a_scale_is_scored_by_recode_as_the_message_says():
    keys = {"response": "x", "predictors": ["z"]}
    with pytest.raises(DataError, match=r"columns.x.type: numeric.*columns.x.recode"):
        run(RATED, columns={"x": {"recode": SCORES}}, **keys)
    with pytest.raises(DataError, match=r"'high'.*columns.x.recode"):
        run(RATED, columns={"x": {"recode": {"low": 1, "mid": 2}, "type": "numeric"}}, **keys)
    results = results_of(RATED, columns={"x": {"recode": SCORES, "type": "numeric"}}, **keys)
    expected = least_squares(RATED["z"], RATED["x"].map(SCORES))[0][1]
    assert results["models"]["full"]["coefficients"]["z"]["estimate"] == pytest.approx(expected)


def test_scores_replace_numbers_all_at_once_and_reach_derived_columns(read, cells):
    options = {"type": "numeric", "recode": {"1": 3, "3": 1, "none": 0}}
    found = cells(read(column(["1", "2", "3.0", "none"]), columns={"x": options}, derive={"w": "x == 3"}))
    assert (found["x"], found["w"]) == ([3, 2, 1, 0], [1, 0, 0, 0])


@pytest.mark.parametrize("form", ["pandas", "pandas file", "polars", "polars file"])
def test_an_ordered_category_keeps_its_order(form, tmp_path):
    data = RATED.astype({"x": pd.CategoricalDtype(["none", *ORDER], ordered=True)})
    if "polars" in form:
        data = pl.DataFrame(RATED.to_dict("list")).cast({"x": pl.Enum(["none", *ORDER])})
    if "file" in form:
        (data.write_parquet if "polars" in form else data.to_parquet)(data := tmp_path / "a.parquet")
    results = reportgen.run(spec_of(), data)
    assert [results.to_dict()["columns"]["x"][key] for key in ("levels", "reference")] == [ORDER, "low"]
    if form == "pandas":  # its CSV has no order, so the folder's spec must
        RATED.to_csv(tmp_path / "a.csv", index=False)
        done = invoke("verify", results.write(tmp_path / "out", ["html"]), "--data", tmp_path / "a.csv")
        assert "The recomputed results agree" in done.stdout


def test_levels_order_any_column(read):
    frame = RATED.assign(n=np.arange(45) % 3, g=RATED["x"][::-1].to_numpy())
    columns = {
        "x": {"levels": ["mid", "top"], "recode": {"high": "top"}},
        "n": {"levels": [2, 0, 1, 7]},
        "g": {"levels": ORDER},
    }
    dataset = read(frame, columns=columns, predictors=["x", "n"], by=["g"])
    assert [dataset.columns[name].levels for name in "xn"] == [("mid", "top", "low"), ("2", "0", "1")]
    assert (dataset.columns["x"].reference, dataset.key_labels["by:g"].names) == ("mid", ORDER)
    with pytest.raises(SpecError, match="No used row has 'lwo', and 'low' is not listed"):
        read(frame, columns={"x": {"levels": ["lwo", "mid", "high"]}})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": {"x": {"type": "numeric", "recode": {"a": "b"}}}}, "'b' is not a number"),
        ({"columns": {"x": {"type": "numeric", "levels": ["a"]}}}, "only a categorical column has levels"),
        ({"columns": {"x": {"levels": ["a", "a"]}}}, "listed twice"),
        ({"columns": {"x": {"flags": ["250+"]}}}, "a flag has no digits"),
        ({"data": {"header_row": [0, 1]}}, r"a list such as \[1, 2\]"),
        ({"data": {"header_row": "first"}}, r"a list such as \[1, 2\]"),
        ({"derive": {f"d{n}": "x" for n in range(201)}}, "derive: this has 201 entries, and may have 200"),
    ],
)
def test_options_that_cannot_hold_are_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        load_spec(spec_of(**keys), data_given=True)


SURVEY = [["Id", "Agree?", "", "Score"], ["", "Kind", "Fair", "Open-Ended Response"]]
GROUPED = [["Sys", "Gas", "Gas", "Gas"], ["Id", "Kind", "Fair", "Score"], ["", "ppm", "mol", "mg"]]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("head", "group"), [(SURVEY, "Agree?"), (GROUPED, "Gas")])
def test_a_header_of_two_rows_is_named_joined_and_written_by_init(suffix, head, group, read, cells, engine, tmp_path):
    rows, path = [*head, *([n + 1, *row] for n, row in enumerate(RATED.to_numpy().tolist()))], tmp_path / f"a{suffix}"
    if suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False, header=False)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    keys = {"response": "Score", "predictors": ["Fair", f"{group} Kind"]}
    with pytest.raises(SpecError, match=r"Row 2 of the file has it. Set `data.header_row` to 2, or to \[1, 2\]"):
        read(path, {"header_row": 1}, **keys)
    dataset = read(path, {"header_row": [1, 2]}, **keys)
    assert cells(dataset)[f"{group} – Fair"] == RATED["z"].tolist()
    [new] = read_new(path, [dataset.columns[f"{group} – Fair"]], dataset.spec, engine)
    assert new.values[f"{group} – Fair"].tolist() == RATED["z"].tolist()
    assert (
        invoke("init", path, "--response", "Score", "--goal", "explanation", "--out", tmp_path / "s.yaml").returncode
        == 0
    )
    assert "the header in rows 1 and 2" in invoke("check", tmp_path / "s.yaml").stdout


def test_under_all_no_column_vanishes_for_being_named_in_the_other_row(read):
    text = pd.DataFrame([*SURVEY, *([n % 5, *row] for n, row in enumerate(RATED.to_numpy().tolist()))]).to_csv(
        index=False, header=False
    )
    with pytest.raises(DataError, match=r"only one names 'Id'.*header_row: \[1, 2\]"):
        read(text, response="Fair")


@pytest.mark.parametrize("text", ["23.5-", "1.5k", "3 bn"])
def test_a_mark_that_changes_the_value_is_not_offered_as_a_flag(text, read):
    with pytest.raises(DataError, match="cannot be read as one") as caught:
        read(column(["1.5", "2.5", text]))
    assert "flags" not in str(caught.value)
