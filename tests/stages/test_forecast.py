"""Forecasts and naive rules, against least squares and shifts that are computed here."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support import SHARED, assert_holds, invoke, least_squares, needs_shared, report_text, run, write_case

import reportgen
from reportgen.errors import ReportgenError

KEYS = {"goal": "prediction", "strategy": "none", "time": "t", "derive": {"before": "lag(y, 3)"}}
KEYS |= {"predictors": ["before"], "forecast": {"periods": 3}}
DAYS = pd.date_range("2021-03-01", periods=83)


def series(times=DAYS, seed=1):
    """The whole of a series in which y follows x and its own value 3 periods back. Its last 3 rows are the future."""
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(2, len(times)))
    for at in range(3, len(y)):
        y[at] += 10 + 0.7 * y[at - 3] + 2 * x[at]
    return pd.DataFrame({"t": times, "x": x, "y": y, "lagged": pd.Series(y).shift(3)})


def expected(past, future, columns):
    past = past.dropna()
    coefficients = least_squares(past[columns], past.y)[0]
    return list(coefficients[0] + future[columns] @ coefficients[1:])


def with_file(folder, future, **keys):
    future.to_csv(folder / "future.csv", index=False)
    return KEYS | {"predictors": ["x", "before"], "forecast": {"path": str(folder / "future.csv")}} | keys


def column(rows, name):
    return [row[name] for row in rows]


@needs_shared
def test_the_forecast_of_electricity_agrees_with_r():
    case = SHARED / "more-cases" / "electricity-forecast"
    answer = json.loads(case.with_suffix(".expected.json").read_text(encoding="utf-8"))
    assert_holds(answer, reportgen.run(case.with_suffix(".yaml")).to_dict())


@pytest.mark.parametrize(
    ("start", "step", "noun"),
    [
        ("2021-03-01 13:00", "h", "hour"),
        ("2021-03-02", "B", "working day"),
        ("2021-03-01", "7D", "week"),
        ("2010-01-31", "ME", "month"),
        ("2010-01-01", "MS", "month"),
        ("1990-01-01", "QS", "quarter"),
    ],
)
def test_a_count_of_periods_continues_the_calendar_through_gaps_in_any_order(start, step, noun):
    whole = series(pd.date_range(start, periods=83, freq=step))
    past = whole[:-3].assign(lagged=whole.lagged.mask(whole.index == 33)).drop(index=30)
    forecast = run(past.sample(frac=1, random_state=1), **KEYS).to_dict()["forecast"]
    assert forecast["period"] == noun
    assert [pd.Timestamp(time) for time in column(forecast["rows"], "time")] == list(whole.t[-3:])
    assert column(forecast["rows"], "prediction") == pytest.approx(expected(past, whole[-3:], ["lagged"]))
    assert forecast["taken_as_known"] == []


@pytest.mark.parametrize(("step", "last"), [("M", "1996-11-01"), ("Q", "2010-07-01")])
def test_months_and_quarters_may_be_written_without_a_day(step, last):
    whole = series(pd.period_range("1990-01", periods=83, freq=step).astype(str))
    rows = run(whole[:-3], **KEYS).to_dict()["forecast"]["rows"]
    assert rows[-1]["time"] == last
    assert column(rows, "prediction") == pytest.approx(expected(whole[:-3], whole[-3:], ["lagged"]))


def test_hours_with_a_zone_continue_on_the_clock_that_the_data_end_in():
    whole = series(pd.date_range("2021-03-27", periods=83, freq="h", tz="Europe/Paris"))
    rows = run(whole[:-3].astype({"t": str}), **KEYS).to_dict()["forecast"]["rows"]
    assert column(rows, "time") == [f"2021-03-30 {hour}:00+02:00" for hour in ("09", "10", "11")]
    assert column(rows, "prediction") == pytest.approx(expected(whole[:-3], whole[-3:], ["lagged"]))


def shops():
    whole = pd.concat([series(seed=seed).assign(shop=f"s{seed}") for seed in range(4)]).sort_values(["t", "shop"])
    return whole[:-12], whole[-12:]


def test_several_units_are_forecast_singly_and_in_total(tmp_path):
    past, future = shops()
    keys = with_file(tmp_path, future[["x", "shop", "t"]][::-1], cluster="shop")
    results = run(past.sample(frac=1, random_state=1), **keys)
    forecast, answers = results.to_dict()["forecast"], expected(past, future, ["x", "lagged"])
    assert column(forecast["rows"], "unit") == list(future.shop)
    assert column(forecast["rows"], "prediction") == pytest.approx(answers)
    assert column(forecast["totals"], "prediction") == pytest.approx(np.reshape(answers, (3, 4)).sum(axis=1))
    # Four independent errors of variance 1 add up to an SD of 2.
    assert forecast["totals"][0]["pi_high"] - forecast["totals"][0]["prediction"] == pytest.approx(1.96 * 2, rel=0.3)
    text = report_text(results, tmp_path / "out")
    assert "in total over 4" in text
    assert "takes the coming values of x as known" in text
    counted = run(past, **KEYS, cluster="shop").to_dict()["forecast"]
    assert column(counted["rows"], "prediction") == pytest.approx(expected(past, future, ["lagged"]))


def test_data_only_picks_the_rows_of_the_future_file_too(tmp_path):
    past, future = shops()
    forecast = run(past, **with_file(tmp_path, future, data={"only": {"shop": "s2"}})).to_dict()["forecast"]
    answers = expected(past[past.shop == "s2"], future[future.shop == "s2"], ["x", "lagged"])
    assert column(forecast["rows"], "prediction") == pytest.approx(answers)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_the_holdout_and_the_forecast_after_it_use_the_actual_lags(tmp_path, in_a_file):
    whole = series()
    whole[70:80].to_csv(tmp_path / "held.csv", index=False)
    holdout = {"path": str(tmp_path / "held.csv")} if in_a_file else {"column": "t", "above": str(DAYS[69].date())}
    results = run(whole[: 70 if in_a_file else 80], **KEYS, holdout=holdout).to_dict()
    answers = np.array(expected(whole[:70], whole[70:], ["lagged"]))
    assert results["holdout"]["rmse"] == pytest.approx(np.sqrt(np.mean((answers[:10] - whole.y[70:80]) ** 2)))
    assert column(results["forecast"]["rows"], "prediction") == pytest.approx(answers[10:])


def test_a_response_in_the_future_file_is_never_read(tmp_path):
    whole = series()
    rows = run(whole[:-3], **with_file(tmp_path, whole[-3:].assign(y=1e6))).to_dict()["forecast"]["rows"]
    assert column(rows, "prediction") == pytest.approx(expected(whole[:-3], whole[-3:], ["x", "lagged"]))


@pytest.mark.parametrize(
    "keys",
    [
        {"strategy": "backward"},
        {"strategy": "lasso", "serial_correlation": False},  # with `auto`, all the rows decide how folds are dealt
        {"data": {"incomplete_rows": "impute"}},
        {"predictors": ["x", "x^2", "before"], "columns": {"x": {"center": True}}},
    ],
)
def test_changing_later_rows_changes_no_earlier_prediction_in_validation(keys):
    def predictions(frame):
        given = KEYS | {"predictors": ["x", "before", "z"], "forecast": None} | keys
        return run(frame, **given)._job.outcome.rows.out_of_fold[0]

    frame = series().assign(z=series(seed=2).x.mask(lambda z: z.index % 9 == 4))
    changed = frame.copy()
    changed.loc[70:, ["x", "y", "z"]] = 5 * frame.loc[70:, ["x", "y", "z"]] + 40
    before, after = predictions(frame), predictions(changed)
    assert before[:-13] == pytest.approx(after[:-13], rel=1e-7)
    assert before[-3:] != pytest.approx(after[-3:])


def test_the_naive_rules_forecast_from_the_same_distance_as_the_model(tmp_path):
    frame = series()[:-3].assign(y=lambda frame: frame.y + 30 * (frame.t.dt.day_of_week > 4))
    results = run(frame, **KEYS)
    validation = results.to_dict()["validation"]
    tested = np.arange(80 - validation["rows_tested"], 80)
    y, distances = frame.y.to_numpy(), 1 + np.arange(len(tested)) % 3
    assert validation["naive"]["last"] == pytest.approx(np.sqrt(np.mean((y[tested] - y[tested - distances]) ** 2)))
    assert validation["naive"]["season"] == pytest.approx(np.sqrt(np.mean((y[tested] - y[tested - 7]) ** 2)))
    text = report_text(results, tmp_path)
    assert "The answer The model does worse than repeating the pattern of the last 7 days." in text
    assert "up to 3 days ahead" in text
    good = run(frame, **KEYS | {"derive": {"day": "weekday(t)", **KEYS["derive"]}, "predictors": ["day*before"]})
    assert "The answer The forecast of y is" in report_text(good, tmp_path / "good")


@pytest.mark.parametrize("middle", [-30, 0])
def test_page_one_gives_a_low_between_the_ends_and_the_relative_error_of_a_log(middle, tmp_path):
    random, x = np.random.default_rng(0), np.append(np.arange(60.0) % 20, [5, 10 + middle, 15])
    y = np.append(np.exp(5 + 0.05 * x[:60] + 0.1 * random.normal(size=60)), [np.nan] * 3)
    frame = pd.DataFrame({"t": np.arange(63), "x": x, "y": y})
    frame[60:].drop(columns="y").to_csv(tmp_path / "future.csv", index=False)
    keys = {"goal": "prediction", "time": "t", "predictors": ["x"], "response": "log(y)" if middle else "y"}
    text = report_text(run(frame[:60], **keys, forecast={"path": str(tmp_path / "future.csv")}), tmp_path / "out")
    assert ("In between, it is lowest for 61 (" in text) == bool(middle) and "highest for" not in text
    assert bool(re.search(r"typical error was about (9|10|11)% of the true value", text)) == bool(middle)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole[-4:], r"2021-05-19 is not after the data, which end at 2021-05-19"),
        (lambda whole: whole[-3:].assign(t=DAYS[-3:].shift(1)), r"4 periods after the data.*reaches only 2021-05-22"),
        (lambda whole: whole[-3:].drop(columns="x"), r"needs 'x', which future.csv lacks"),
        (lambda whole: whole[-3:].assign(x=[1, None, 2]), r"at 2021-05-21, x is missing"),
        (lambda whole: whole[-3:].assign(x=[1, "warm", 2]), r"at 2021-05-21, x is 'warm', not a number"),
        (lambda whole: whole.iloc[[-1, -1]], r"2021-05-22 comes more than once"),
        (lambda whole: whole[-3:].assign(t="soon"), r"soon|has no 't'"),
        (lambda whole: whole[-1:].assign(t="2021-05-20 12:00"), r"no period of this series, whose step is 1 day"),
        (lambda whole: whole[:0], r"no rows"),
    ],
)
def test_a_faulty_future_file_says_what_is_wrong(tmp_path, change, message):
    with pytest.raises(ReportgenError, match=rf"forecast file future.csv: .*({message})"):
        run(series()[:-3], **with_file(tmp_path, change(series())))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"forecast": {"periods": 4}}, "shortest lag of the response is 3"),
        ({"predictors": ["x"]}, "coming values of 'x' do not follow from the date"),
        ({"derive": {"before": "lag(x, 2)"}}, "a lag needs the coming values of 'x'"),
        ({"forecast": {"periods": 1, "path": "a.csv"}}, "either the `path`"),
        ({"goal": "explanation"}, "needs `goal: prediction`"),
        ({"resampling": {"folds": 0}}, "tests on later periods"),
        ({"derive": {"up": "y > 30", "before": "lag(y, 3)"}, "response": "up"}, "amount or a count"),
    ],
)
def test_a_forecast_that_cannot_be_made_says_why(keys, message):
    with pytest.raises(ReportgenError, match=message):
        run(series(), **KEYS | keys)


def test_the_folder_has_the_forecast_and_verifies_its_file(tmp_path):
    whole, out = series(), tmp_path / "out"
    keys = with_file(tmp_path, whole[-3:][["t", "x"]], forecast={"path": "future.csv"})
    assert invoke("run", write_case(tmp_path, whole[:-3], **keys), "--out", out).returncode == 0
    answers = expected(whole[:-3], whole[-3:], ["x", "lagged"])
    assert list(pd.read_csv(out / "tables/forecast.csv").prediction) == pytest.approx(answers)
    assert (out / "figures/forecast.svg").exists()
    assert f"{answers[-1]:.1f} (95% interval" in invoke("values", out).stdout.partition("forecast.last ")[2][:80]
    assert invoke("verify", out).returncode == 0
    whole[-2:][["t", "x"]].to_csv(tmp_path / "future.csv", index=False)
    assert "The forecast file has changed" in invoke("verify", out).stdout


def test_a_quiet_start_does_not_blow_up_the_intervals():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"t": np.arange(200), "x": random.normal(size=200)})
    frame["y"] = frame.x + random.normal(size=200) * np.where(frame.t < 80, 0.02, 1)
    validation = run(frame, goal="prediction", strategy="none", time="t").to_dict()["validation"]
    assert validation["interval_width"] == pytest.approx(2 * 1.96, rel=0.25)


@pytest.mark.parametrize(("size", "verdict"), [(1.35, "That is in doubt. The error on the holdout was"), (1, "Yes")])
def test_a_holdout_that_is_a_third_worse_gets_no_yes(tmp_path, size, verdict):
    frame = pd.DataFrame({"t": np.arange(120), "x": np.random.default_rng(1).normal(size=120)})
    frame["y"] = 3 * frame.x + np.random.default_rng(2).choice([-1, 1], 120) * np.where(frame.t < 105, 1, size)
    results = run(frame, goal="prediction", strategy="none", time="t", holdout={"column": "t", "above": 104})
    assert f"Does the answer survive? {verdict}" in report_text(results, tmp_path)


def test_a_forecast_that_imputes_reads_the_nested_models_columns_too(tmp_path):
    frame = series().assign(z=series(seed=2).x)
    keys = {"data": {"incomplete_rows": "impute"}, "nested_models": {"More": ["z"]}, "safeguards": []}
    keys |= {"predictors": ["x"], "derive": None}
    rows = run(frame[:-3], **with_file(tmp_path, frame[-3:], **keys)).to_dict()["forecast"]["rows"]
    assert column(rows, "prediction") == pytest.approx(expected(frame[:-3][["x", "y"]], frame[-3:], ["x"]))
    with pytest.raises(ReportgenError, match="'z'"):
        run(frame[:-3], **with_file(tmp_path, frame[-3:].drop(columns="z"), **keys))
