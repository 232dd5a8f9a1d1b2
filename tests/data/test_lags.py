"""`lag` and `missing` in `derive`, against lags that are built here by position in a complete series."""

import numpy as np
import pandas as pd
import pytest
from support import codes, least_squares, run

import reportgen
from reportgen.errors import DataError, SpecError

TIMES = {
    "1 hour": pd.date_range("2021-03-01", periods=90, freq="h"),
    "15 minute": pd.date_range("2021-03-01 09:00", periods=90, freq="15min"),
    "1 day": pd.date_range("2020-02-01", periods=90),
    "Mon Tue Wed Thu Fri": pd.bdate_range("2021-03-03", periods=90),
    "1 week": pd.date_range("2020-01-05", periods=90, freq="7D"),
    "4 week": pd.date_range("2020-01-05", periods=90, freq="28D"),
    "1 month": pd.date_range("2010-01-01", periods=90, freq="BME"),
    "1 quarter": pd.date_range("1990-01-01", periods=90, freq="QS"),
    "1 year": pd.date_range("1930-01-01", periods=90, freq="YS"),
    "5": np.arange(1500, 1950, 5),
}
LAGGED = {"derive": {"before": "lag(y, 2)"}, "predictors": ["x", "before"], "time": "t", "strategy": "none"}
LAGGED |= {"goal": "prediction", "resampling": {"folds": 0, "bootstrap": 0}}


def series(times, seed=1):
    """A series with gaps, and the true lag in `expected`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"t": times, "x": random.normal(size=len(times)), "y": random.normal(size=len(times))})
    gone = frame.index.isin([7, 20, 21, 50])
    return frame.assign(expected=frame.y.mask(gone).shift(2))[~gone]


def assert_fits(results, frame, columns=("x", "expected")):
    complete = frame.dropna(subset=list(columns))
    model = results.to_dict()["models"]["full"]
    assert model["n"] == len(complete)
    residuals = least_squares(complete[list(columns)], complete.y)[1]
    assert model["r2"] == pytest.approx(1 - residuals.var() / complete.y.var(ddof=0))


@pytest.mark.parametrize("step", TIMES)
def test_a_lag_follows_the_calendar_through_gaps_in_any_order(step):
    frame = series(TIMES[step]).sample(frac=1, random_state=1)
    assert_fits(run(frame, **LAGGED), frame)


def panel():
    return pd.concat([series(TIMES["1 day"], seed).assign(shop=f"s{seed}") for seed in range(4)], ignore_index=True)


def test_a_lag_is_taken_within_the_cluster_or_after_data_only():
    frame = panel().sample(frac=1, random_state=1)
    assert_fits(run(frame, **LAGGED, cluster="shop"), frame)
    assert_fits(run(frame, **LAGGED, data={"only": {"shop": "s2"}}), frame[frame.shop == "s2"])
    with pytest.raises(DataError, match=r"2020-02-01 more than once.*`cluster`"):
        run(frame, **LAGGED)


def test_under_absorb_only_other_columns_may_be_lagged():
    keys = LAGGED | {"goal": "explanation", "absorb": ["shop"]}
    with pytest.raises(SpecError, match="lag of the response"):
        run(panel(), **keys)
    results = run(panel().assign(z=lambda frame: frame.y), **keys | {"derive": {"before": "lag(z, 2)"}}).to_dict()
    assert results["models"]["full"]["n"] == panel().expected.count()


def test_an_excluded_row_still_gives_its_value_to_later_rows():
    frame = series(TIMES["1 day"])
    results = run(frame, **LAGGED, data={"exclude": [{"column": "x", "above": 1, "reason": "A test"}]})
    assert_fits(results, frame[frame.x <= 1])


def test_lags_nest_and_take_text():
    frame = series(TIMES["5"]).iloc[48:].assign(kind=lambda frame: np.where(frame.x > 0, "up", "down"))
    derive = {"change": "y - lag(y, 1)", "before": "lag(change, 1)", "was": "lag(lag(kind, 1), 1)"}
    frame = frame.assign(expected=frame.y.diff().shift(), up=(frame.x > 0).shift(2).astype(float))
    assert_fits(run(frame, **LAGGED | {"derive": derive, "predictors": ["before", "was"]}), frame, ("expected", "up"))


def test_predict_finds_earlier_values_by_the_models_own_step_and_units():
    frame = panel()
    results = run(frame, **LAGGED, cluster="shop")
    new = pd.DataFrame({"t": ["2021-01-01", "2021-01-03", "2021-01-05"], "shop": ["s1", "s1", "s2"], "x": 0.0})
    complete = frame.dropna()
    intercept, _, slope = least_squares(complete[["x", "expected"]], complete.y)[0]
    predicted = results.predict(new.assign(y=[3, 4, np.nan])).prediction
    assert list(predicted) == pytest.approx([np.nan, intercept + 3 * slope, np.nan], nan_ok=True)


def test_a_lag_does_not_follow_the_compared_column():
    frame = series(TIMES["1 day"]).iloc[48:]
    keys = LAGGED | {"derive": {"before": "lag(x, 1)"}, "goal": "effect", "focus": "x"}
    slope = least_squares(np.c_[frame.x[1:], frame.x[:-1]], frame.y[1:])[0][1]
    (effect,) = run(frame, **keys).to_dict()["answer"]["effects"]
    assert effect["value"]["estimate"] == pytest.approx(slope * effect["comparison"]["step"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"time": None}, "under `time`"),
        ({"derive": {"before": "lag(y, 0)"}}, "whole number of periods"),
        ({"derive": {"before": "lag(y, -1)"}}, "whole number of periods"),
        ({"derive": {"before": "y + lag(y, 1)"}}, "uses the response"),
        ({"time": "x"}, "regular step"),
    ],
)
def test_a_lag_that_cannot_be_taken_says_why(keys, message):
    with pytest.raises(reportgen.ReportgenError, match=message):
        run(series(TIMES["1 day"]), **LAGGED | keys)


@pytest.mark.parametrize("goal", ["prediction", "explanation"])
def test_missing_stands_beside_an_imputed_column(goal):
    random = np.random.default_rng(1)
    x, z, gone = random.normal(size=400), random.normal(size=400), random.random(400) < 0.3
    y = x + z + 5 * gone + random.normal(size=400)
    frame = pd.DataFrame({"x": np.where(gone, np.nan, x), "z": z, "y": y})
    keys = {"derive": {"no_x": "missing(x)"}, "strategy": "none", "data": {"incomplete_rows": "impute"}}
    results = run(frame, **keys, goal=goal)
    model = results.to_dict()["models"]["full"]
    assert model["n"] == 400
    assert model["coefficients"]["no_x"]["ci_low"] < 5 < model["coefficients"]["no_x"]["ci_high"]
    assert model["coefficients"]["x"]["estimate"] == pytest.approx(1, abs=0.25)
    if goal == "prediction":
        predicted = results.predict(pd.DataFrame({"x": [np.nan, 0], "z": 0})).prediction
        assert list(predicted) == pytest.approx([5, 0], abs=0.5)


def test_the_start_of_a_series_is_not_reported_as_missing_data():
    frame = panel().query("t < '2020-02-08' or shop == 's0'")
    results = run(frame, **LAGGED, cluster="shop").to_dict()
    removed = {each["reason"]: each["count"] for each in results["rows"]["removed"]}
    too_early = "too early to have the past values that the model uses"
    assert removed == {too_early: 4 * 2, "missing value": frame.expected.isna().sum() - 4 * 2}
    assert "rows_missing" not in codes(results)
    short = run(series(TIMES["1 day"]).iloc[48:], **LAGGED | {"derive": {"before": "lag(y, 12)"}}).to_dict()
    assert not {"rows_missing", "costly_column"} & set(codes(short))


def test_months_written_as_numbers_need_their_format():
    frame = series(TIMES["1 month"].strftime("%Y%m").astype(int))
    with pytest.raises(DataError, match="set their `format`"):
        run(frame, **LAGGED)
    assert_fits(run(frame, **LAGGED, columns={"t": {"format": "%Y%m"}}), frame)
