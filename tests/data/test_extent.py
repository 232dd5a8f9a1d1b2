"""Where a table starts and ends."""

import gzip
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from support import report_text, run

from reportgen.data.loading import load
from reportgen.data.readers import text_grid
from reportgen.errors import DataError

RANDOM = np.random.default_rng(3)
FRAME = pd.DataFrame(
    {
        "name": [f"p{n}" for n in range(24)],
        "x": RANDOM.normal(10, 2, 24).round(2),
        "z": RANDOM.normal(5, 1, 24).round(2),
        "y": RANDOM.normal(20, 4, 24).round(2),
    }
)
HEADER, *LINES = FRAME.to_csv(index=False).splitlines()
EXPECTED = {"#": [str(n + 1) for n in range(24)], **FRAME[["y", "x", "z"]].to_dict("list")}


def summary(label, statistic, rows=slice(None)):
    return ",".join([label, *(f"{value:.2f}" for value in FRAME[rows][["x", "z", "y"]].agg(statistic))])


def text(*lines):
    return "\n".join([HEADER, *lines]) + "\n"


@pytest.fixture
def xz(read):
    return lambda source, **data: read(source, data, predictors=["x", "z"])


DECORATED = {
    "total": (text(*LINES, summary("Total", "sum")), {"summary": 1}),
    "first": (text(summary("Average", "mean"), *LINES), {"summary": 1}),
    "middle": (text(*LINES[:9], summary("TOTAL:", "sum"), *LINES[9:]), {"summary": 1}),
    "several": (
        text(
            *LINES, "", *(summary(*pair) for pair in [("Mean", "mean"), ("SD", "std"), ("Max", "max"), ("N", "count")])
        ),
        {"summary": 4},
    ),
    "short label": (text(*LINES, summary("Sum", "sum")), {"summary": 1}),
    "subtotals": (
        text(
            *LINES[:10],
            summary("North Total", "sum", slice(10)),
            *LINES[10:],
            summary("South Total", "sum", slice(10, None)),
            summary("Grand Total", "sum"),
        ),
        {"summary": 3},
    ),
    "units": (text(",cm,kg,%", *LINES), {"heading": 1}),
    "survey": (text('Name,"How old\nare you?",Q2,Q3', "{id},{a},{b},{c}", *LINES), {"heading": 2}),
    "notes": (text(*LINES, "", "Source: survey, 2020, p. 3, table 2, and more", '* "rounded'), {"note": 2}),
    "count of rows": (text(*LINES, "(24 rows)"), {"note": 1}),
    "all": (text("-,cm,kg,%", *LINES, summary("Median", "median"), "Notes: none,,,"), None),
    "comments": ("# made by, a, program, today\n" * 150 + text(*LINES), {}),
}


@pytest.mark.parametrize("name", DECORATED)
@pytest.mark.parametrize("small", [False, True])
def test_what_is_not_data_is_left_out_and_counted(name, small, xz, cells, request):
    if small:
        request.getfixturevalue("small_blocks")
    source, counts = DECORATED[name]
    dataset = xz(source)
    assert cells(dataset) == EXPECTED
    assert dataset.reading.left_out == ({"heading": 1, "summary": 1, "note": 1} if counts is None else counts)


def test_the_label_may_stand_in_any_column_of_any_format(xz, cells, tmp_path):
    frame = pd.concat([FRAME, FRAME[["x", "z", "y"]].mean().to_frame().T.assign(name="Mean")])[["x", "z", "y", "name"]]
    frame.to_parquet(tmp_path / "a.parquet", index=False, row_group_size=7)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for source in (frame, *tmp_path.iterdir()):
        assert cells(xz(source)) == cells(xz(source, last_row=25)) == EXPECTED


def test_the_ends_and_the_labels_of_a_long_table_are_found(xz):
    frame = pd.concat([FRAME] * 1500)
    lines, sums = frame.to_csv(index=False).splitlines()[1:], ",".join(map(str, frame[["x", "z", "y"]].sum().round(2)))
    assert xz(text(*lines[:30_000], f"Total,{sums}", *lines[30_000:])).rows.read == 36_000
    with pytest.raises(DataError, match=r"skip_rows: \[36002\]"):
        xz(text(*lines, f"q,{sums}"))


@pytest.mark.parametrize(
    "line",
    [
        "Total,1.5,2.5,3.5",
        summary("", "sum"),
        summary("p99", "sum"),
        summary("", "mean"),
        "p,1,2,3,4",
        'p,"1,2,3',
        "p,x,z,y",
    ],
)
def test_a_doubtful_or_faulty_row_stops_and_the_line_that_is_named_settles_it(line, xz, cells):
    index = 24 if line[:2] != "p," else 12
    source = text(",cm,kg,%", *LINES[:index], "", line, *LINES[index:])
    with pytest.raises(DataError, match=rf"`data.skip_rows: \[2, {index + 4}\]`"):
        xz(source)
    dataset = xz(source, skip_rows=[2, index + 4])
    assert (cells(dataset), dataset.reading.left_out) == (EXPECTED, {"declared": 2})


def test_with_either_key_no_row_is_judged(xz):
    source = text(*LINES, summary("Total", "sum"))
    assert [xz(source, **keys).rows.used for keys in ({"skip_rows": []}, {"last_row": 26}, {"last_row": 9})] == [
        25,
        25,
        8,
    ]
    with pytest.raises(DataError, match="the header"):
        xz(source, skip_rows=[1])


def test_exclusions_keep_naming_the_same_rows(xz):
    def without(*ids):
        return [{"ids": list(ids), "reason": "Why."}]

    at_foot = text(*LINES, summary("Total", "sum"))
    assert (
        xz(at_foot, exclude=without(25)).rows.used == xz(at_foot, id="name", exclude=without("Total")).rows.used == 24
    )
    assert xz(at_foot, exclude=without(3)).rows.used == 23
    with pytest.raises(DataError, match=r"skip_rows: \[2\].*data\.exclude"):
        xz(text("-,cm,kg,%", *LINES), exclude=without(1))


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_table_is_left_alone(seed, read):
    random, n = np.random.default_rng(seed), [8, 20, 60][seed % 3]
    frame = pd.DataFrame(
        {
            "who": ["Max", "Total Recall", "SD", "N", *(f"#{k}" for k in range(n - 4))],
            "kind": random.permutation(np.resize(["Total", "Mean", "Part", "Average"], n)),
            "year": np.arange(1990, 1990 + n),
            "score": random.integers(1, 6, n),
            "treated": random.integers(0, 2, n),
            "y": random.normal(3, 1, n).round(seed % 3),
        }
    ).sample(frac=1, random_state=seed)
    dataset = read(frame.to_csv(index=False), ignore=["who"])
    assert (dataset.rows.used, dataset.reading.left_out) == (n, {})


NUMBERS = FRAME[["x", "z", "y"]]
LAID_OUT = {
    "a.txt": NUMBERS.to_string(index=False),
    "b.txt": NUMBERS.to_csv(sep=" ", index=False, decimal=",").replace("\n", " \n"),
    "r.txt": NUMBERS.to_csv(sep="\t", index_label=False),
    "r.dat": FRAME.set_index("name").to_csv(sep=" ", index_label=False, quoting=2),
    "numpy.txt": "# A comment\n# " + NUMBERS.to_csv(sep=" ", index=False),
    "A.CSV.GZ": NUMBERS.to_csv(index=False),
}


@pytest.mark.parametrize("name", LAID_OUT)
def test_other_programs_tables_read_alike_and_again(name, xz, cells, engine, tmp_path):
    content = LAID_OUT[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("GZ") else content)
    dataset = xz(tmp_path / name)
    assert cells(dataset) == cells(load(dataset.spec, tmp_path / name, engine)) == EXPECTED


def test_a_decimal_comma_is_not_taken_for_a_row_name(read):
    with pytest.raises(DataError, match="has 3 cells"):
        read("x,y\n1,2,5\n2,3,1\n3,4,7\n")


def test_the_report_tells_what_was_left_out(tmp_path):
    (tmp_path / "a.csv").write_text(DECORATED["all"][0], encoding="utf-8")
    page = report_text(run(tmp_path / "a.csv", predictors=["x", "z"]), tmp_path / "out")
    for kind in ("of further headings or units", "of totals, averages or the like", "of notes under the table"):
        assert f"1 row {kind} was left out." in page


@pytest.mark.parametrize("row", [0, 2_999, 3_000, 3_001, 5_999, None])
def test_a_file_is_searched_in_chunks_that_lose_no_word(row, tmp_path, monkeypatch):
    monkeypatch.setattr(text_grid, "_CHUNK_BYTES", 1000)
    (path := tmp_path / "long.csv").write_text("".join("Total,1\n" if at == row else "12345,1\n" for at in range(6001)))
    assert text_grid.TextGrid(path, "utf-8", ",", 0, 0).mentions("Total") == (row is not None)


@pytest.mark.parametrize(
    "odd", ["", "\n", " , ,\n", "a note\n", '"two\nlines",1,2\n', '"open,1,2\n', 'a, "b",3\n', "1,2,3,4\n"]
)
def test_batches_hold_the_rows_whichever_reader_splits_them(odd, tmp_path, monkeypatch):
    monkeypatch.setattr(text_grid, "_CHUNK_BYTES", 20)
    lines = [f"Average,{n}, {n % 7}\n" for n in range(60)]
    (path := tmp_path / "a.csv").write_text("".join([*lines[:30], odd, *lines[30:], odd]))
    grid = text_grid.TextGrid(path, "utf-8", ",", 0, 1)
    batched = [row for batch in grid.batches() for row in batch.rows(np.arange(len(batch.numbers)))]
    assert len(batched) >= 60
    assert [(n, [*filter(None, row)]) for n, row in batched] == [(n, [*filter(None, row)]) for n, row in grid.rows()]


def test_a_level_called_average_does_not_split_a_long_file_in_python(read, monkeypatch):
    split = Mock(wraps=text_grid.split_cells)
    monkeypatch.setattr(text_grid, "split_cells", split)
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"y": random.normal(size=20_000), "g": random.choice(["Good", "Average"], 20_000)})
    assert read(frame.to_csv(index=False)).rows.used == 20_000
    assert split.call_count < 2000


@pytest.mark.parametrize("frequent", [5, 200])
@pytest.mark.parametrize("label", ["Total", "Sum", "Total of group {}"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_subtotals_are_left_out_however_many_there_are(frequent, label, suffix, read, monkeypatch, tmp_path):
    monkeypatch.setattr("reportgen.data.readers.extent.finder._FREQUENT", frequent)
    monkeypatch.setattr("reportgen.data.readers.extent.finder.CELLS_AT_EACH_END", 90)
    values = np.random.default_rng(1).normal(50, 9, (30, 4, 2)).round(2)
    rows = [
        row
        for n, group in enumerate(values)
        for row in [*(["a", *each] for each in group), [label.format(n), *group.sum(axis=0).round(2)]]
    ]
    frame, path = pd.DataFrame(rows, columns=["g", "x", "y"]), tmp_path / f"a{suffix}"
    (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    assert read(path, predictors=["x"]).reading.left_out == {"summary": 30}


@pytest.mark.parametrize("index", [70_000, 130_000])
def test_a_large_parquet_file_is_searched_for_totals_and_keeps_a_frequent_level(index, read, tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(50, 9, (130_000, 3)).round(2), columns=["x", "z", "y"])
    total = frame.sum().to_frame().T.assign(g="Total")
    frame["g"] = random.choice(["Good", "Average"], len(frame))
    pd.concat([frame[:index], total, frame[index:]]).to_parquet(
        tmp_path / "a.parquet", index=False, row_group_size=50_000
    )
    dataset = read(tmp_path / "a.parquet")
    assert (dataset.rows.used, dataset.reading.left_out) == (130_000, {"summary": 1})
