"""Keys, dates, the family and the holdout."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.commands.verify import verify
from reportgen.data.rows import Rows
from reportgen.errors import ReportgenError

EFFECT = {"goal": "effect", "focus": "x", "predictors": ["x"]}


def rows_of(passes):
    return Rows.join(list(passes(lambda rows: rows, "Reading")))


def table(**columns):
    count = len(next(iter(columns.values())))
    return pd.DataFrame({"y": np.arange(count) ** 2 + 0.5, "x": np.arange(count) % 7} | columns)


@pytest.mark.parametrize("spell", [int, str, "p{:04}".format])
def test_keys_are_ranks_whatever_the_blocks(spell, read, small_blocks):
    rng = np.random.default_rng(1)
    people, years = rng.integers(0, 700, 2000), rng.integers(1990, 2000, 2000)
    dataset = read(table(id=list(map(spell, people)), year=years), absorb=["year", "id"], time="year", **EFFECT)
    distinct, ranks, sizes = np.unique(people, return_inverse=True, return_counts=True)
    keys = rows_of(dataset.map).keys
    assert dataset.spec.cluster == "id"
    assert keys["absorb:id"].tolist() == keys["cluster"].tolist() == ranks.tolist()
    assert keys["time"].tolist() == (years - 1990).tolist()
    assert dataset.key_sizes["cluster"].tolist() == sizes.tolist()
    assert dataset.key_labels["cluster"].names == [str(spell(each)) for each in distinct]


DAYS = pd.to_datetime(["2020-03-01", "2019-12-01", "2021-01-01", "2020-01-13"])


@pytest.mark.parametrize("format", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%Y %H:%M"])
def test_a_date_is_years_since_the_first(format, read, cells):
    dataset = read(table(day=DAYS.strftime(format) if format else DAYS), predictors=["day"], time="day")
    assert cells(dataset)["day"] == pytest.approx(np.array([91, 0, 397, 43]) / 365.25)
    assert rows_of(dataset.map).keys["time"].tolist() == [2, 0, 3, 1]
    assert dataset.columns["day"].years_since == dataset.key_labels["time"].names[0] == "2019-12-01"


@pytest.mark.parametrize("times", [["2020-10", "2020-01", "2019-04"], ["2020Q4", "2020Q1", "2019Q2"]])
def test_months_and_quarters_are_times_and_stay_levels_in_a_predictor(times, read):
    labels = read(table(t=times * 2), time="t").key_labels["time"]
    assert labels.names == ["2019-04-01", "2020-01-01", "2020-10-01"]
    assert read(table(t=times * 2)).columns["t"].levels == tuple(sorted(times))


@pytest.mark.parametrize(
    ("y", "keys", "family", "values"),
    [
        ([0, 1, 1, 0], {}, "binomial", [0, 1, 1, 0]),
        (["No", "yes", "YES", "no"], {}, "binomial", [0, 1, 1, 0]),
        ([False, True, True, False], {"strategy": "best_subset"}, "gaussian", [0, 1, 1, 0]),
        (["died", "lived", "lived", "died"], {"event": "Died"}, "binomial", [1, 0, 0, 1]),
        ([1, 2, 2, 1], {"event": 1}, "binomial", [1, 0, 0, 1]),
        ([1, 2, 2, 1], {}, "gaussian", [1, 2, 2, 1]),
        ([0, 1, 1, 0], {"family": "poisson"}, "poisson", [0, 1, 1, 0]),
    ],
)
def test_the_family(y, keys, family, values, read, cells):
    dataset = read(table(y=y), **keys)
    assert (dataset.spec.family, cells(dataset)["y"]) == (family, values)
    assert dataset.columns["y"].sd == pytest.approx(np.std(values, ddof=1))


SERIES = table(
    day=["2020-01-30", "2020-01-31 18:00", "2020-01-02", "2020-02-01", "2020-02-02", "2020-02-03"],
    g=["a", "b", "a", "b", "new", None],
)


def test_held_out_rows_take_no_part(read):
    holdout, columns = {"column": "day", "above": "2020-01-31"}, {"x": {"center": True}}
    dataset = read(SERIES, time="day", holdout=holdout, columns=columns)
    assert (dataset.rows.used, dataset.centres, dataset.columns["g"].levels) == (3, {("x", None): 1}, ("a", "b"))
    assert [(each.kind, each.count) for each in dataset.rows.removed] == [("holdout", 3)]
    rows = rows_of(dataset.holdout.map)
    assert (dataset.holdout.count, dataset.holdout.unscorable) == (1, 2)
    assert (rows.values["g"].tolist(), rows.times.tolist()) == ([1], [18293])


def test_verify_checks_the_holdout_file(tmp_path):
    frame = table(g=["a", "b"] * 30)
    (tmp_path / "later").mkdir()
    frame[:45].to_csv(data := tmp_path / "data.csv", index=False)
    frame[45:].iloc[:, ::-1].to_csv(later := tmp_path / "later/rows.csv", index=False)
    keys = {"goal": "prediction", "response": "y", "predictors": ["z", "g"], "derive": {"z": "sqrt(x)"}}
    spec = {"data": {"path": data}, "holdout": {"path": later}, "resampling": {"bootstrap": 0}, **keys}
    folder = reportgen.run(spec).write(tmp_path / "out", ["html"])
    assert verify(folder, None) == 0
    frame[46:].to_csv(later, index=False)
    assert verify(folder, None) == 1


REFUSALS = {
    r"which number is the day.*columns\.t\.format": (table(t=["01/02/2020", "03/02/2020"]), {"time": "t"}),
    r"row 2 has '2020-02-30'.*columns\.t\.format": (table(t=["2020-02-28", "2020-02-30"]), {"time": "t"}),
    "Give a date": (SERIES, {"holdout": {"column": "day", "above": 2020}}),
    "holdout is empty": (table(t=[1, 2, 3]), {"holdout": {"column": "t", "above": 3}}),
    "chosen by the response": (table(t=[1, 2, 3]), {"holdout": {"column": "y", "above": 3}}),
    "three or more values": (table(y=["a", "b", "c"]), {}),
    "no used row has 'c'": (table(y=["a", "b"]), {"event": "c"}),
    "has two values, but": (table(y=[0, 1, 2]), {"family": "binomial"}),
    "negative in row 2": (table(y=[0, -1, 2]), {"family": "poisson"}),
    "fractional in row 3": (table(y=[0, 1, 2.5], t=[1, 2, 3]), {"exposure": "t"}),
    "exposure 'x' is zero": (table(y=[0, 1, 2], g=[1, 2, 4]), {"exposure": "x"}),
    "Use stepwise": (table(y=[0, 1]), {"family": "binomial", "strategy": "best_subset"}),
    "cannot predict": (SERIES, {"absorb": "g"}),
    "cr2 needs clusters": (SERIES, {"standard_errors": "cr2"}),
    "only in case": (table(g=["a", "A", "b"]), {"cluster": "g"}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message, read):
    frame, keys = REFUSALS[message]
    with pytest.raises(ReportgenError, match=message):
        read(frame, **keys)
