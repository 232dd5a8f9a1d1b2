"""Dates in text: two-digit years, spellings and time zones."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from support import invoke, report_text, run, write_case

from reportgen.data.arrow import text_array
from reportgen.data.inference.dates import century_start
from reportgen.data.new_rows import read_new
from reportgen.data.parsing.dates import DateFormat, read_dates


def table(**columns):
    return pd.DataFrame(columns).assign(y=lambda frame: np.arange(len(frame)) % 7 + 0.5)


def years_since_first(days):
    return [(day - min(days)).days / 365.25 for day in days]


@pytest.mark.parametrize(
    ("years", "formats"),
    [
        (range(1955, 1995), ["%m/%d/%y"]),
        (range(1962, 2011), ["%d-%b-%y"]),
        (range(2015, 2031), ["%d.%m.%y"]),
        (range(1970, 1995), ["%m/%d/%y", "%m/%d/%Y"]),
        (range(1921, 1945), ["%m/%d/%y", "%m/%d/%Y"]),  # the four-digit years give the century
    ],
)
def test_two_digit_years_take_the_shortest_span(years, formats, read, cells, small_blocks):
    days = [date(year, 1 + year % 12, 25) for year in reversed(years) for _ in range(2)]
    dataset = read(table(x=[day.strftime(formats[n % len(formats)]) for n, day in enumerate(days)]).to_csv(index=False))
    assert cells(dataset)["x"] == pytest.approx(years_since_first(days))
    assert (dataset.columns["x"].years_since, dataset.reading.two_digit_years) == (
        str(min(days)),
        {"x": (years[0], years[-1])},
    )


def test_any_span_of_under_fifty_years_that_ends_by_2049_is_read_rightly():
    random = np.random.default_rng(1)
    for last in range(1950, 2050):
        years = {last, *(last - random.integers(0, 49, 5)).tolist()}
        first = century_start({2000 + year % 100 for year in years}, {9999})
        assert first <= min(years) <= max(years) < first + 100


def test_the_report_gives_the_span_and_predict_holdout_and_verify_keep_it(tmp_path):
    born = [date(1940 + n % 30, 3, 25) for n in range(60)]  # alone, the year 45 would be 2045
    pay = 100 - 2 * np.array(years_since_first(born)) + np.random.default_rng(1).normal(0, 0.01, 60)
    frame = pd.DataFrame({"born": [f"{day:%m/%d/%y}" for day in born], "y": pay.round(3)})
    pd.concat([frame[1:9]] * 2).to_csv(new := tmp_path / "new.csv", index=False)
    spec, out = write_case(tmp_path, frame, goal="prediction", holdout={"path": "new.csv"}), tmp_path / "out"
    assert "In born, two-digit years were read as 1940 to 1969." in invoke("check", spec).stdout
    assert invoke("run", spec, "--out", out).returncode == invoke("verify", out).returncode == 0
    assert invoke("predict", out, new, "--out", tmp_path / "p.csv").returncode == 0
    assert pd.read_csv(tmp_path / "p.csv")["prediction"][:8].tolist() == pytest.approx(pay[1:9], abs=0.05)
    assert pd.read_json(out / "results.json", typ="series")["holdout"]["rmse"] < 0.05


def test_the_spec_may_give_the_century_also_for_a_source_of_derive(read, cells):
    frame, keys = table(x=["25/03/31", "25/03/44", "25/03/35"]), {"derive": {"z": "year(x)"}, "predictors": ["z"]}
    assert cells(read(frame, **keys))["z"] == [2031, 2044, 2035]
    assert cells(read(frame, columns={"x": {"years_from": 1900}}, **keys))["z"] == [1931, 1944, 1935]


@pytest.mark.parametrize(
    "texts",
    [
        ["09 Sept 2020", "25 June 2020", "01 Jan 2021"],
        ["Sept. 9, 2020", "June 25, 2020", "Jan. 1, 2021"],
        ["9th September 2020", "25th June 2020", "1st January 2021"],
        ["09-Sept-20", "25-Jun-20", "01-Jan-21"],
        ["9/9/2020, 12:00\u202fAM", "6/25/2020, 12:00 a.m.", "1/1/2021, 0:00"],
        [f"{day} 12:00:00 AM GMT+5:30" for day in ("2020/09/09", "2020/06/25", "2021/01/01")],
    ],
)
def test_spellings_of_dates(texts, read, cells):
    expected = years_since_first([date(2020, 9, 9), date(2020, 6, 25), date(2021, 1, 1)])
    dataset = read(table(x=texts))
    assert (cells(dataset)["x"], dataset.columns["x"].years_since) == (pytest.approx(expected), "2020-06-25")


def test_spellings_of_zones():
    hours = {
        "Z": 0,
        "+01": 1,
        "-0330": -3.5,
        " +05:45": 5.75,
        " GMT+5:30": 5.5,
        " UTC-8": -8,
        " EDT": -4,
        " CEST": 2,
        "": np.nan,
    }
    written = read_dates(text_array([f"2020-01-01 06:00{zone}" for zone in hours]), DateFormat())
    np.testing.assert_equal(written.offset / 3600, list(hours.values()))
    assert set(written.clock) == {18262.25}


@pytest.fixture(scope="module")
def zoned():
    """Hourly instants, each written in a zone of its own."""
    start, offsets = datetime(2024, 1, 1, tzinfo=UTC), np.random.default_rng(1).choice([-8, 0, 5.5, 9], 40)
    moments = [(start + timedelta(hours=n)).astimezone(timezone(timedelta(hours=z))) for n, z in enumerate(offsets)]
    return moments, table(t=[each.isoformat() for each in moments], s=["2024-01-01T02:00:00+02:00"] * 40)


@pytest.mark.parametrize("form", ["iso", "format", "objects"])
def test_differences_and_order_go_by_the_instant_and_parts_by_the_clock(form, zoned, read, cells, engine):
    moments, frame = zoned
    frame = frame.assign(t=pd.Series(moments, dtype=object)) if form == "objects" else frame
    columns = {"t": {"format": "%Y-%m-%dT%H:%M:%S%z"}} if form == "format" else {}
    derive = {"gap": "(t - s) * 24", "h": "hour(max(s, t + 1)) + 0", "later": "t + 1", "is_new": 't >= "2024-01-02"'}
    dataset = read(frame, derive=derive, predictors=[*derive, "t"], columns=columns, time="t")
    found = cells(dataset)
    assert found["gap"] == pytest.approx(range(40), abs=1e-6)
    assert np.diff([found["t"], found["later"]]) * 365.25 * 24 == pytest.approx(1)
    assert np.diff(dataset.key_labels["time"].times) * 24 == pytest.approx([1] * 39)
    assert (found["h"], found["is_new"]) == ([each.hour for each in moments], [each.day == 2 for each in moments])
    [new] = read_new(frame[5:], [dataset.columns[name] for name in ("t", "gap")], dataset.spec, engine)
    assert (new.values["t"].tolist(), new.values["gap"].tolist()) == (found["t"][5:], found["gap"][5:])


def test_a_rule_goes_by_the_day_as_written(zoned, read):
    moments, frame = zoned
    dataset = read(frame, {"exclude": [{"column": "t", "above": "2024-01-01", "reason": "Late."}]}, predictors=["t"])
    assert dataset.rows.used == sum(each.date() <= date(2024, 1, 1) for each in moments)


def test_zones_count_though_the_first_rows_have_no_time(zoned, read, cells, small_blocks):
    frame = pd.concat([table(t=[""] * 100), zoned[1][["t", "y"]]])
    assert np.diff(cells(read(frame.to_csv(index=False)))["t"]) * 365.25 * 24 == pytest.approx(1)


def test_the_report_says_how_zones_were_read(zoned, tmp_path):
    assert "Times in t have a time zone" in report_text(run(zoned[1], predictors=["t"]), tmp_path)
