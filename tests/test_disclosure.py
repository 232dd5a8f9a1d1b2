"""Attempts to rebuild a row from the handed-over files. Each works where the spec allows it, and fails by default."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import codes, contents, least_squares, linear_data, results_of, run

from reportgen.disclosure import disclose_columns
from reportgen.disclosure.fits import Precision
from reportgen.results.answer import Line
from reportgen.results.comparisons import AdjustedMean
from reportgen.results.data import ColumnSummary
from reportgen.spec.report import Report

PREDICTORS = ["age", "tenure", "absence"]
OPEN = {"row_values": True}
STAR = {"pay": 187_654, "age": 63, "tenure": 19.7, "absence": 41}
CHIEF = {"pay": 54_831, "age": 30, "tenure": 11.4, "absence": 2}


def staff(**first_row):
    random, n = np.random.default_rng(4), 110
    data = pd.DataFrame(
        {
            "age": random.integers(22, 65, n),
            "tenure": random.uniform(0, 20, n).round(1),
            "absence": random.integers(0, 16, n),
            "dept": random.choice(["Admin", "Ops", "Sales"], n),
        }
    )
    data["pay"] = (30_000 + data[PREDICTORS] @ [400, 700, -450] + random.normal(0, 4000, n)).round()
    for name, value in first_row.items():
        data.loc[0, name] = value
    return data


class Recipient:
    """Has the folder without private/."""

    def __init__(self, folder, frame, **keys):
        keys = {"response": "pay", "predictors": PREDICTORS, "standard_errors": "classical", **keys}
        self.files = contents(run(frame, **keys).write(folder, ["html"]))
        self.results, self.model = (json.loads(self.files[name]) for name in ("results.json", "model.json"))
        self.final = self.results["models"][self.results["final"]]
        root = np.array(self.model["geometry"]["inverse_root"])
        centres = {each["column"]: each["value"] for each in self.model["centres"]}
        uncentre = np.eye(len(root))
        uncentre[0] += [centres.get(name, 0) for name in self.final["coefficients"]]
        self.cross_products = uncentre.T @ np.linalg.inv(root @ root.T) @ uncentre


def estimates(model):
    return np.array([each["estimate"] for each in model["coefficients"].values()])


def has_two_digits(value):
    return value == float(f"{value:.2g}")


def row_between_two_fits(recipient):
    """X'X (b - b_without) is the row's predictors times its error under the fit without it."""
    without = estimates(recipient.results["models"]["refit"])
    scaled = recipient.cross_products @ (estimates(recipient.final) - without)
    x = scaled / scaled[0]
    return {"pay": x @ without + scaled[0], **dict(zip(PREDICTORS, x[1:], strict=True))}


def test_the_refit_does_not_give_an_influential_row_away(tmp_path):
    assert row_between_two_fits(Recipient(tmp_path / "open", staff(**STAR), report=OPEN)) == approx(STAR)
    guess = row_between_two_fits(Recipient(tmp_path / "default", staff(**STAR)))
    assert all(guess[name] != approx(STAR[name], rel=1e-4) for name in STAR)


def pay_from_flags(recipient):
    """For someone who knows the row's predictors."""
    row, x = recipient.results["diagnostics"]["flagged"][0], [1, *(STAR[name] for name in PREDICTORS)]
    leverage = x @ np.linalg.solve(recipient.cross_products, x)
    residuals = row["std_residual"], np.sqrt(row["cooks_distance"] * len(x) * (1 - leverage) / leverage)
    return x @ estimates(recipient.final) + np.array(residuals) * recipient.final["sigma"] * np.sqrt(1 - leverage)


def test_a_flagged_rows_measures_do_not_give_its_response_away(tmp_path):
    assert pay_from_flags(Recipient(tmp_path / "open", staff(**STAR), report=OPEN)) == approx(STAR["pay"])
    recipient = Recipient(tmp_path / "default", staff(**STAR))
    assert np.abs(pay_from_flags(recipient) - STAR["pay"]).min() > 10
    diagnostics = recipient.results["diagnostics"]
    assert has_two_digits(diagnostics["largest_cooks_distance"])
    assert has_two_digits(diagnostics["flagged"][0]["leverage"])
    assert has_two_digits(recipient.model["geometry"]["reach"])


def pay_from_putting_back(recipient):
    """Adding a row moves the estimates by (X'X)^-1 x times its error, over 1 + h."""
    (check,) = (each for each in recipient.results["checks"] if each["name"] == "put_back")
    x, before = np.array([1, *(STAR[name] for name in PREDICTORS)]), estimates(recipient.final)
    pull, (effect,) = np.linalg.solve(recipient.cross_products, x), check["effects"]
    moves = (
        effect["value"]["estimate"] - before[3],
        effect["shift"] * recipient.final["coefficients"]["absence"]["std_error"],
    )
    return x @ before + np.array(moves) * (1 + x @ pull) / pull[3]


def test_putting_an_excluded_row_back_does_not_give_it_away(tmp_path):
    keys = {"goal": "effect", "focus": "absence", "strategy": "none"}
    keys["data"] = {"exclude": [{"ids": [1], "reason": "On secondment."}]}
    allowed = Recipient(tmp_path / "open", staff(**STAR), report=OPEN, **keys)
    assert pay_from_putting_back(allowed) == approx(STAR["pay"])
    guesses = pay_from_putting_back(Recipient(tmp_path / "default", staff(**STAR), **keys))
    assert np.abs(guesses - STAR["pay"]).min() > 10


def row_of_a_level(recipient, level):
    """An indicator's cross-products are the sums over its rows, and the fit passes through their mean."""
    names = list(recipient.final["coefficients"])
    if level not in names:
        return None
    sums = recipient.cross_products[names.index(level)]
    return {"pay": sums @ estimates(recipient.final), **dict(zip(PREDICTORS, sums[1:], strict=False))}


def test_a_levels_only_row_is_not_given_away(tmp_path):
    data, keys = staff(**CHIEF, dept="CEO"), {"predictors": [*PREDICTORS, "dept"]}
    kept = Recipient(tmp_path / "kept", data, data={"singletons": "keep"}, report=OPEN, **keys)
    assert row_of_a_level(kept, "dept[CEO]") == approx(CHIEF)
    rounded = Recipient(tmp_path / "rounded", data, data={"singletons": "keep"}, **keys)
    assert 5 < abs(row_of_a_level(rounded, "dept[CEO]")["pay"] - CHIEF["pay"]) < 1000

    # No route can work if the files are the same whatever the row holds. Only the data's hash may differ.
    def numbers(name, frame):
        recipient = Recipient(tmp_path / name, frame, **keys)
        assert row_of_a_level(recipient, "dept[CEO]") is None
        drawn = {name: content for name, content in recipient.files.items() if name.startswith(("tables/", "figures/"))}
        return recipient.results | {"reading": None}, recipient.model, drawn

    assert numbers("default", data) == numbers("other", staff(**STAR, dept="CEO"))


@pytest.mark.parametrize(
    ("influential", "min_group", "rounded"),
    [
        (0, 5, set()),
        (0, 6, {"top_five"}),
        (4, 5, {"influential", "top_five"}),
        (5, 5, set()),
        (6, 5, {"influential", "top_five"}),
        (10, 5, set()),
        (1, 1, set()),
    ],
)
def test_a_fit_is_rounded_where_any_other_is_within_a_few_rows(influential, min_group, rounded):
    data = linear_data(80)
    distances = np.sort(run(data).observations.cooks_distance)[::-1]
    cut = float(distances[influential - 1 : influential + 1].mean()) if influential else 1
    results = results_of(data, thresholds={"cooks_distance": cut}, report={"min_group": min_group})
    assert len(results["diagnostics"]["influential"]) == influential
    assert {check["name"] for check in results["checks"] if has_two_digits(check["r2"])} == rounded
    assert not has_two_digits(results["models"]["full"]["r2"])


@pytest.mark.parametrize("keys", [{}, {"goal": "prediction", "strategy": "ridge"}, {"goal": "effect", "focus": "age"}])
@pytest.mark.parametrize("response", ["pay", "log(pay)", "sqrt(pay)"])
def test_rounding_leaves_no_long_number_and_changes_no_verdict(response, keys):
    keys = {"response": response, "predictors": [*PREDICTORS, "dept"], **keys}
    exact, rounded = (results_of(staff(**STAR), report=report, **keys) for report in (OPEN, {}))
    assert codes(rounded) == codes(exact)
    assert [check["verdict"] for check in rounded["checks"]] == [check["verdict"] for check in exact["checks"]]
    assert rounded["models"]["selected"] == exact["models"]["selected"]
    assert rounded["answer"] == exact["answer"]
    fits = [rounded["models"]["refit"], [check for check in rounded["checks"] if check["n"] != 110]]
    assert not re.findall(r"\d*\.0*[1-9]\d{6,}", json.dumps(fits))


def test_a_rounded_estimate_is_within_a_twentieth_of_its_error_and_rows_stay_exact_in_python():
    data = staff(**STAR)
    results = run(data, response="pay", predictors=PREDICTORS, standard_errors="classical")
    refit = results.to_dict()["models"]["refit"]
    errors = np.array([each["std_error"] for each in refit["coefficients"].values()])
    assert np.all(np.abs(estimates(refit) - least_squares(data[PREDICTORS][1:], data.pay[1:])[0]) < 0.0525 * errors)
    assert list(results.observations.leverage) == approx(least_squares(data[PREDICTORS], data.pay)[2])
    assert not results.predict(data)["extrapolation"].any()  # ranges and reach are rounded outwards


def tenure_from_curve(recipient):
    """The curve is a known parabola, so its height at the last point says where that point is."""
    (curve,) = recipient.results["answer"]["curves"]
    intercept, slope, bend = estimates(recipient.final)
    return curve["points"][-1], *np.roots([bend, slope, intercept - curve["lines"][0]["fitted"][-1]])


def test_no_file_holds_an_extreme_value(tmp_path):
    data, keys = staff(pay=187_654, tenure=31.4159), {"predictors": ["tenure", "tenure^2"]}
    for report, shown in ((OPEN, True), ({}, False)):
        recipient = Recipient(tmp_path / str(shown), data, report=report, **keys)
        assert sum(guess == approx(31.4159, abs=0.01) for guess in tenure_from_curve(recipient)) == 2 * shown
        assert any(re.search(rb"187,?654|31\.4159", content) for content in recipient.files.values()) == shown


def test_a_comparison_that_would_end_at_an_extreme_is_made_at_the_rounded_one():
    data = staff().assign(bonus=[0] * 90 + list(np.linspace(100, 1234.56, 20)))  # both quartiles are zero
    results = results_of(data, response="pay", predictors=["bonus", "bonus^2", "age", "age:bonus"], strategy="none")
    (effect,) = (each for each in results["answer"]["effects"] if each["comparison"]["name"] == "bonus")
    assert (effect["comparison"]["start"], effect["comparison"]["end"]) == (0, 1300)
    b = least_squares(np.column_stack([data.bonus, data.bonus**2, data.age, data.age * data.bonus]), data.pay)[0]
    assert effect["value"]["estimate"] == approx(1300 * (b[1] + 1300 * b[2] + data.age.mean() * b[4]))
    assert not re.search(r"\b1234\.5", json.dumps(results))


def test_a_figures_line_does_not_end_at_someones_value(tmp_path):
    """The diagonal spans the responses, and the axis's labels give the scale."""
    svg = Recipient(tmp_path, staff(pay=187_654), goal="prediction").files["figures/answer.svg"].decode()
    labels = re.findall(r'<text[^>]* x="([\d.]+)"[^>]*>([\d,]{6,})</text>', svg)[-2:]
    scale = np.polyfit([float(x) for x, _ in labels], [float(text.replace(",", "")) for _, text in labels], 1)
    ends = np.polyval(scale, np.array(re.findall(r"L ?([\d.]+)", svg), dtype=float))
    assert 50 < np.abs(ends - 187_654).min() < 7000


def disclosed_range(low, high):
    column = disclose_columns({"x": ColumnSummary("x", "x", None, "numeric", 0, low, high)}, Report())["x"]
    return column.minimum, column.maximum


@pytest.mark.parametrize(
    ("exact", "shown"),
    [
        ((0.0, 1.0), (0, 1)),
        ((0.3, 0.7), (0.3, 0.7)),
        ((7.0, 7.0), (7, 7)),
        ((-3.21, 8.65), (-4, 9)),
        ((23_456.0, 187_654.0), (20_000, 190_000)),
        ((3.7, 9_876.0), (1, 10_000)),
        ((1_700_000_123.0, 1_700_086_456.0), (1_700_000_000, 1_700_090_000)),
    ],
)
def test_ranges_are_rounded_by_their_width(exact, shown):
    assert disclosed_range(*exact) == shown


@given(st.floats(-1e12, 1e12, allow_subnormal=False), st.floats(1e-9, 1e12))
def test_a_rounded_range_holds_the_true_one_closely(low, width):
    high = low + width
    start, end = disclosed_range(low, high)
    assert start <= low <= high <= end
    assert end - start <= 1.21 * (high - low) + 2 * np.spacing(abs(high))
    assert (start > 0) == (low > 0)


@pytest.mark.parametrize("rounds_estimates", [True, False])
def test_a_lopsided_interval_stays_in_order_and_close(rounds_estimates):
    exact = AdjustedMean(math.log(50), 2.35, 50.0, 0.5, 5000.0)  # a mean log, with exp(±1.96 standard errors) = 100
    mean = Precision(rounds_estimates).applied_to(exact)
    line = Precision(rounds_estimates).applied_to(Line(None, (50.0,), (0.5,), (5000.0,)))
    for low, centre, high in [(mean.shown_low, mean.shown, mean.shown_high), line.low + line.fitted + line.high]:
        assert 0 < low < 5 < 45 < centre < 55 < 4500 < high < 5500
