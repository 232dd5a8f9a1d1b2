"""Size may change how long reading takes, and never what is read. Each limit is forced both ways, on awkward files."""

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import DataError

ROWS = 120

# Each makes a file of a hundred rows count as large.
LIMITS = {
    "blocks": {"readers.table.CELLS_PER_BLOCK": 40},
    "first rows": {
        "readers.delimited.SAMPLE_BYTES": 100,
        "readers.memory.SAMPLE_ROWS": 5,
        "readers.parquet.SAMPLE_ROWS": 5,
        "readers.delimited.HEAD_BYTES": 400,
        "inference.dates._TRIED": 2,
    },
    "chunks": {
        "readers.text_grid._CHUNK_BYTES": 30,
        "readers.delimited.MAX_PART_BYTES": 200,
        "readers.text_part._PIECE_BYTES": 7,
        "readers.quoting._TAIL": 5,
        "readers.encoding._CHUNK_BYTES": 50,
        "readers.encoding._MOST_CELLS": 3,
        "readers.extent.grid.ROWS_AT_ONCE": 7,
        "readers.parquet.ROWS_AT_ONCE": 7,
    },
    "ends": {"readers.extent.finder.CELLS_AT_EACH_END": 0, "readers.extent.finder._FREQUENT": 8},
    "distinct cells": {"inference.types._MOST_DISTINCT": 12},
}
LIMITS["all"] = {name: value for limits in LIMITS.values() for name, value in limits.items()}


def table(**columns):
    """Return y and z, and the columns given as (usual cells, last cells), of which the usual ones are repeated."""
    frame = pd.DataFrame(np.random.default_rng(1).normal(50, 9, (ROWS, 2)).round(2), columns=["y", "z"])
    return frame.assign(
        **{name: [*(usual * ROWS)[: ROWS - len(last)], *last] for name, (usual, last) in columns.items()}
    )


def with_summary(label, frame):
    total = frame[:60][["y", "z"]].sum().round(2).to_frame().T.assign(x=label)
    return pd.concat([frame[:60], total, frame[60:]])


def stepping(*values):
    """Return a column that has one value in each stretch of rows, and so few values in any one block."""
    return np.repeat(values, ROWS // len(values)).tolist(), []


def levels(name):
    return lambda data: data.columns[name].levels


def left_out(data):
    return data.reading.left_out


DAYS = [f"{day:02}/03/2020" for day in range(1, 13)]
MOMENTS = (["2020-01-01 10:00", "2020-01-02 11:00"], ["2020-01-03 12:00+02:00"])
# By name: the table, keys of the spec, and then the error, or else something to ask of the dataset with its answer.
CASES = {
    "late zeros": (table(x=(["10", "20"], ["01", "01"])), {}, levels("x"), ("01", "10", "20")),
    "late words": (table(x=(["1"], ["none", "some"] * 50)), {}, levels("x"), ("1", "none", "some")),
    "late decimals": (table(x=(["1", "2"], ["2.5"])), {}, lambda data: data.columns["x"].maximum, 2.5),
    "late accents": (table(x=(["a", "b"], ["é", "ü", "ß", "ø"] * 2)), {}, levels("x"), tuple("abßéøü")),
    "quoted lines": (table(x=(['a"b', "c\nd", "e,f"], [])), {}, levels("x"), ('a"b', "c\nd", "e,f")),
    "a late day": (table(x=(DAYS, ["25/03/2020"])), {}, lambda data: data.spec.columns["x"].format, "%d/%m/%Y"),
    "numbers that vary between blocks": (
        table(x=stepping(*(each for n in range(6) for each in ("a", "b", f"c{n}", "d", str(n))))),
        {},
        "'x' should hold numbers",
    ),
    "words that vary between blocks": (
        table(x=([each for n in range(20) for each in (f"w{n}",) * 4 + (str(n % 5),) * 2], [])),
        {},
        lambda data: len(data.columns["x"].levels),
        25,
    ),
    "an id with a few numbers": (table(x=([f"r{n}" if n % 9 else str(n) for n in range(ROWS)], [])), {}, "like an id"),
    "a long number among fractions": (
        table(x=([1e15, 2.0], [0.5, 0.5, 1e15])),
        {"columns": {"x": {"type": "categorical"}}},
        lambda data: len(data.columns["x"].levels),
        3,
    ),
    "round numbers that are no codes": (
        table(x=stepping(*range(-900, 300, 100))),
        {},
        lambda data: data.columns["x"].minimum,
        -900,
    ),
    "a code beside a real 99": (table(x=([98, 99, 100, 101, 120], [99] * 20 + [999] * 3)), {}, "has 999, which"),
    "keys with and without a gap": (
        table(x=(["2", "10", "1"], ["", "02"])),
        {"cluster": "x"},
        lambda data: data.key_labels["cluster"].names,
        ["1", "02", "2", "10"],
    ),
    "two units in a source": (
        table(x=(["$1", "$2"], ["€3"] * 56)),
        {"derive": {"d": "x > 1"}, "cluster": "d", "predictors": ["z"]},
        "on different scales",
    ),
    "a source that starts empty": (
        table(x=([""], ["yes", "no"] * 20)),
        {"derive": {"d": "x"}, "predictors": ["d"]},
        levels("d"),
        ("no", "yes"),
    ),
    "a late zone in a source": (
        table(x=MOMENTS),
        {"derive": {"d": "hour(x)"}, "predictors": ["d"]},
        lambda data: data.reading.utc_offsets,
        {"x": 2},
    ),
    "a late bad date": (table(x=(["2020-01-01", "2020-01-02"], ["soon"])), {}, "Data row 120 has 'soon'"),
    "a total in the middle": (with_summary("Total", table(x=(["a", "b"], []))), {}, left_out, {"summary": 1}),
    "a short label in the middle": (with_summary("Sum", table(x=(["Y", "N"], []))), {}, left_out, {"summary": 1}),
    "a name in the middle": (table(x=(["Ann", "Bob"], ["Max"] * 2 + ["Ann"] * 50)), {}, left_out, {}),
}


@pytest.fixture(scope="module")
def outcome(read, cells, tmp_path_factory):
    """Reads a case, checks the expected answer or error, and returns all else that was read."""
    folder = tmp_path_factory.mktemp("sizes")

    def outcome(case, form):
        frame, keys, *expected = CASES[case]
        if form != "frame" and not (path := folder / f"{case}.{form}").exists():
            (frame.to_csv if form == "csv" else frame.to_parquet)(path, index=False)
        source = frame if form == "frame" else path
        if len(expected) == 1:
            with pytest.raises(DataError, match=expected[0]):
                read(source, **keys)
            return None
        data = read(source, **keys)
        assert expected[0](data) == expected[1]
        return cells(data), data.reading, data.rows, data.findings, data.spec.model_dump(), data.missing_patterns

    return outcome


@pytest.mark.parametrize("case", CASES)
def test_no_limit_changes_what_is_read(case, outcome, monkeypatch):
    for form, forced in {"csv": LIMITS, "parquet": ["all"], "frame": ["all"]}.items():
        usual = outcome(case, form)
        for name in forced:
            with monkeypatch.context() as patch:
                for limit, value in LIMITS[name].items():
                    patch.setattr(f"reportgen.data.{limit}", value)
                assert outcome(case, form) == usual, (form, name)


@pytest.mark.parametrize("sample", [40, 2**16])
def test_an_unused_column_shows_the_decimal_mark_by_all_its_rows(sample, read, cells, monkeypatch):
    monkeypatch.setattr("reportgen.data.readers.delimited.SAMPLE_BYTES", sample)
    rows = [f"{n};1.{n}00;{'2.5' if n < 4 else 'see note'};{'3,5' if n > 6 else ''}\n" for n in range(1, 10)]
    assert cells(read("y;x;version;price\n" + "".join(rows), predictors=["x"]))["x"] == list(range(1100, 2000, 100))


def test_a_patch_reuses_the_counts_and_any_parse_that_is_still_in_use(read, monkeypatch):
    data = read(table(x=(["1", "2"], [])).to_csv(index=False))
    assert list(data.patched({"ignore": ["x"]}).columns) == ["y", "z"]
    monkeypatch.setattr("reportgen.data.file.parse_by", None)
    monkeypatch.setattr("reportgen.data.inference.types.count_cell_kinds", None)
    assert list(data.patched({"strategy": "none"}).columns) == ["y", "z", "x"]
