"""Absorbed effects give what the model with all the indicators gives."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import ROOT, assert_holds, codes, contents, report_text, results_of, run

from reportgen.errors import ReportgenError
from reportgen.models.absorbed import projection

REFERENCE = json.loads((ROOT / "tests/reference/panel.json").read_text())
EXACT = {"strategy": "none", "report": {"row_values": True}}
SLOPES = ["x1", "x2", "x3"]


def panel(seed=0, n=240, people=40, years=6, firms=8):
    """Unbalanced, with at least two rows for each person."""
    random = np.random.default_rng(seed)
    person = random.permutation(
        np.append(np.repeat(np.arange(people), 2), random.integers(people, size=n - 2 * people))
    )
    year, firm, ability = random.integers(years, size=n), random.integers(firms, size=n), random.normal(size=people)
    x = random.normal(size=(n, 3)) + np.column_stack([ability[person], year, 50 + firm / 4])
    y = 100 + x @ [1, -0.3, 0.1] + 3 * ability[person] + year % 3 + firm % 2 + random.normal(size=n)
    columns = {"person": person, "year": 2000 + year, "firm": firm, "w": random.uniform(0.3, 3, n), "y": y}
    return pd.DataFrame(x, columns=SLOPES).assign(**columns)


def explicit(frame, absorb, slopes=SLOPES, weights=None):
    """The slopes, rank, residuals and leverages of least squares on all the indicators."""
    root = np.sqrt(frame[weights].to_numpy()) if weights else np.ones(len(frame))
    x = np.column_stack([frame[slopes], *(pd.get_dummies(frame[name]) for name in absorb)]) * root[:, None]
    inverse = np.linalg.pinv(x, rcond=1e-10)
    coefficients, leverage = inverse @ (frame.y * root), np.einsum("ij,ji->i", x, inverse)
    return coefficients[: len(slopes)], round(leverage.sum()), frame.y - x @ coefficients / root, leverage


def estimates(results, model="full"):
    return [each["estimate"] for each in results["models"][model]["coefficients"].values()]


@pytest.mark.parametrize("name", REFERENCE)
def test_against_r(name):
    results = results_of(ROOT / "tests/reference/panel.csv", **EXACT, **REFERENCE[name]["spec"])
    assert_holds(REFERENCE[name]["answer"], results)


@pytest.mark.parametrize("seed", range(6))
def test_any_panel_fits_as_its_indicators_do(seed):
    frame, absorb, weights = panel(seed), ["person", "year", "firm"][: 1 + seed % 3], "w" if seed > 2 else None
    if seed % 2:  # two sets of people who share no year
        frame["year"] += 10 * (frame.person % 2)
    found = run(frame, predictors=SLOPES, absorb=absorb, weights=weights, **EXACT)
    slopes, rank, residuals, leverage = explicit(frame, absorb, weights=weights)
    results = found.to_dict()
    assert estimates(results) == approx(slopes)
    assert (results["models"]["full"]["k"], results["absorption"]["parameters"]) == (rank, rank - 3)
    assert list(found.observations.leverage) == approx(leverage)
    assert list(found.observations.fitted) == approx(list(frame.y - residuals))


@pytest.mark.parametrize("absorb", [["person", "year"], ["person", "year", "firm"]])
def test_conjugate_gradients_give_the_same_fit_and_lower_bounds_of_leverage(absorb, monkeypatch, tmp_path):
    monkeypatch.setattr(projection, "MOST_FACTORISED", 3)
    frame = panel().assign(year=lambda d: d.year + 10 * (d.person % 2), era=lambda d: d.year**2 + d.person)
    found = run(frame, predictors=[*SLOPES, "era"], absorb=absorb, weights="w", **EXACT)
    slopes, rank, _, leverage = explicit(frame, absorb, weights="w")
    results = found.to_dict()
    assert estimates(results) == approx(slopes)
    assert (results["models"]["full"]["k"], results["models"]["full"]["aliased"]) == (rank, ["era"])
    assert (found.observations.leverage <= leverage + 1e-9).all()
    assert "are lower bounds" in report_text(found, tmp_path)


@pytest.mark.parametrize(
    ("strategy", "criterion"), [("backward", "p_value"), ("forward", "aicc"), ("best_subset", "adj_r2")]
)
def test_searches_count_the_absorbed_rank(strategy, criterion):
    frame = panel(n=100).astype({"person": str}).assign(person=lambda d: "p" + d.person)
    keys = {"strategy": strategy, "criterion": criterion, "standard_errors": "classical"}
    absorbed = results_of(frame, predictors=SLOPES, absorb=["person"], **keys)["selection"]
    listed = results_of(frame, predictors=["person", *SLOPES], keep=["person"], **keys)["selection"]
    assert absorbed["left_out"]
    assert_holds({key: listed[key] for key in ("steps", "value", "left_out")}, absorbed)


def test_checks_on_other_rows_fit_the_effects_afresh():
    frame, absorb = panel(), ["person", "year"]
    frame.loc[[0, 1], "person"] = 99  # a person whom only the rows that are put back have
    exclude = [{"ids": ["1", "2", "3"], "reason": "In doubt"}]
    keys = {"goal": "effect", "focus": "x1", "data": {"exclude": exclude}}
    found = run(frame, predictors=SLOPES, absorb=absorb, **keys, **EXACT)
    checks = {check["name"]: check["effects"][0]["value"]["estimate"] for check in found.to_dict()["checks"]}
    rows = found.observations.sort_values("cooks_distance")
    assert checks["put_back"] == approx(explicit(frame, absorb)[0][0])
    assert checks["top_five"] == approx(explicit(frame.loc[rows.id[:-5].astype(int) - 1], absorb)[0][0])


def test_singleton_units_are_set_aside_however_many():
    frame = panel()
    once = frame.head(80).assign(person=np.arange(100, 180))
    # Without its row in a year of its own, this person has one row too.
    chain = frame.head(2).assign(person=200, year=[1990, 2000])
    results = results_of(pd.concat([frame, once, chain]), predictors=SLOPES, absorb=["person", "year"], **EXACT)
    assert (results["rows"]["used"], results["absorption"]["columns"][0]["levels"]) == (240, 40)
    assert estimates(results) == approx(explicit(frame, ["person", "year"])[0])


def test_a_row_that_alone_determines_a_slope_is_set_aside():
    frame = panel()
    row = frame.index[frame.groupby("person").y.transform("size") > 3][0]
    results = results_of(frame.assign(odd=frame.index == row), predictors=[*SLOPES, "odd"], absorb=["person"], **EXACT)
    assert results["rows"]["used"] == 239


def test_a_swallowed_predictor_is_aliased_and_the_report_says_why(tmp_path):
    frame = panel().assign(schooling=lambda d: np.sin(d.person), age=lambda d: d.year - d.person / 7)
    found = run(frame, predictors=["schooling", *SLOPES, "age"], absorb=["person", "year"], weights="w", **EXACT)
    results, text = found.to_dict(), report_text(found, tmp_path)
    assert results["models"]["full"]["aliased"] == results["absorption"]["swallowed"] == ["schooling", "age"]
    assert estimates(results) == approx(explicit(frame, ["person", "year"], weights="w")[0])
    assert "swallowed" in codes(results)
    assert "Intercept" not in text
    assert "in every row" not in text


@pytest.mark.parametrize("errors", ["cr1", "cr2"])
def test_a_difference_in_differences_has_an_interval_unless_one_unit_is_treated(errors):
    def effect(treated):
        frame = panel(n=400).assign(treated=lambda d: 1 * (d.person < treated), after=lambda d: 1 * (d.year > 2002))
        keys = {"goal": "effect", "focus": "treated:after", "standard_errors": errors}
        terms = ["treated", "after", "treated:after", "x1"]
        results = results_of(frame, predictors=terms, absorb=["person", "year"], **keys, **EXACT)
        expected = explicit(frame.assign(both=frame.treated * frame.after), ["person", "year"], ["both", "x1"])[0]
        assert results["answer"]["effects"][0]["value"]["estimate"] == approx(expected[0])
        assert results["models"]["full"]["coefficients"]["x1"]["std_error"] > 0
        return results["answer"]["effects"][0]["value"]

    assert effect(20)["std_error"] > 0
    assert effect(1)["std_error"] is None


@pytest.mark.parametrize(
    ("columns", "keys", "cause"),
    [
        ({"x1": lambda d: d.person % 2}, {"goal": "effect", "focus": "x1"}, "'x1' never changes within one 'person'"),
        ({"y": lambda d: d.person / 3}, {}, "'y' never changes within one 'person'"),
        ({"person": lambda d: d.index}, {}, "every row would be fitted exactly"),
        ({"person": lambda d: np.where(d.index < 4, d.index // 2, d.index)}, {}, "there are only 4 rows"),
        ({}, {"goal": "prediction"}, "say nothing of a new unit"),
    ],
)
def test_refusals_name_their_cause(columns, keys, cause):
    with pytest.raises(ReportgenError, match=cause):
        run(panel().assign(**columns), predictors=SLOPES, absorb=["person"], **keys)


def test_the_effects_are_private_and_nothing_is_predicted(tmp_path):
    frame = panel().assign(person=lambda d: "who" + d.person.astype(str))
    found = run(frame, predictors=SLOPES, absorb=["person"], strategy="none")
    text = report_text(found, tmp_path)
    assert "person (40 levels)" in text
    assert found.to_dict()["validation"] is None
    assert not any(b"who1" in content for content in contents(tmp_path).values())
    with (tmp_path / "private/absorbed_effects.csv").open() as file:
        effects = {row["level"]: float(row["effect"]) for row in csv.DictReader(file)}
    left = frame.y - frame[SLOPES] @ explicit(frame, ["person"])[0]
    assert effects == approx((left.groupby(frame.person).mean() - left.mean()).to_dict())
    with pytest.raises(ReportgenError, match="absorbed"):
        found.predict(frame)


@pytest.mark.parametrize("bend", [0, 0.5])
def test_a_bend_is_found_only_where_there_is_one_with_two_rows_a_person(bend):
    frame = panel(n=600, people=300).assign(y=lambda d: d.y + bend * d.x1**2)
    tests = results_of(frame, predictors=SLOPES, absorb=["person", "year", "firm"], strategy="none")["assumptions"]
    assert [each["column"] for each in tests["curved"]] == ["x1"] * bool(bend)
    assert tests["linearity"]["failed"] == bool(bend)


def test_a_large_panel_is_cross_checked_on_whole_units():
    frame = panel(n=30_000, people=10_000)
    results = results_of(frame, predictors=SLOPES, absorb=["person"], strategy="none")
    within = frame - frame.groupby("person").transform("mean")
    assert estimates(results) == approx(np.linalg.lstsq(within[SLOPES], within.y)[0])
    assert results["models"]["full"]["standard_errors"] == "cr1"
    assert results["assumptions"]["recomputation"]["coefficients"] < 1e-9
    assert not {"curved", "uneven_spread", "not_normal"} & set(codes(results))


def test_curves_by_a_swallowed_column_have_its_slopes():
    frame = panel().assign(sex=lambda d: np.where(d.person % 2, "m", "f"), both=lambda d: d.x1 * (d.person % 2))
    results = results_of(frame, predictors=["sex", "x1", "sex:x1"], absorb=["person"], weights="w", **EXACT)
    (curve,) = results["answer"]["curves"]
    slopes = [np.polyfit(curve["points"], line["fitted"], 1)[0] for line in curve["lines"]]
    assert slopes == approx(np.cumsum(explicit(frame, ["person"], ["x1", "both"], "w")[0]))


def test_an_absorbed_column_may_be_in_a_product_as_in_an_event_study():
    frame = panel(years=3).assign(treated=lambda d: d.person % 2)
    keys = {"predictors": ["treated", "year", "treated:year"], "columns": {"year": {"type": "categorical"}}}
    results = results_of(frame, absorb=["person", "year"], **keys, **EXACT)
    frame = frame.assign(a=frame.treated * (frame.year == 2001), b=frame.treated * (frame.year == 2002))
    assert estimates(results) == approx(explicit(frame, ["person", "year"], ["a", "b"])[0])


def test_no_cross_check_is_claimed_where_the_effects_fit_the_subsample_exactly(monkeypatch, tmp_path):
    monkeypatch.setattr("reportgen.stages.context.SUBSAMPLE_ROWS", 200)
    frame = panel(n=2400, people=1200, firms=500)
    text = report_text(run(frame, predictors=SLOPES, absorb=["person", "firm"], strategy="none"), tmp_path)
    assert "There was no independent recomputation: that is done on a sample" in text
    assert "The assumptions were not tested" in text
