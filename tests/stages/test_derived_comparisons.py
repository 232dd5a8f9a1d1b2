"""A column that `derive` makes from a compared column follows it. The same term in the formula's own syntax agrees."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import codes, least_squares, report_text, results_of, run

from reportgen.errors import ModelError


def trial(n=200, seed=3):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "treat": random.integers(0, 2, n),
            "age": random.uniform(20, 60, n).round(1),
            "site": random.choice(["north", "south"], n),
            "mass": random.uniform(50, 90, n).round(1),
        }
    )
    mean = -10 * data.treat + 0.4 * data.treat * data.age + 0.002 * (data.age - 30) ** 2
    return data.assign(
        arm=np.where(data.treat, "drug", "control"),
        given=np.where(data.treat, "yes", "no"),
        y=(mean + random.normal(size=n)).round(3),
        event=1 * (random.random(n) < special.expit(mean / 5 - 0.5)),
    )


def effect(data, focus, predictors, **keys):
    return results_of(data, goal="effect", focus=focus, predictors=predictors, strategy="none", **keys)


def numbers(results):
    """All that a reader is told of the focus, but for the names of the terms."""
    answer = results["answer"]
    found = [[each["importance"], each["whole_p_value"], each["shape_p_value"] or 0] for each in answer["effects"]]
    keys = ("estimate", "std_error", "p_value", "ci_low", "ci_high", "shown", "shown_low", "shown_high", "direction")
    found += [[each["value"][key] for key in keys] for each in answer["effects"]]
    found += [list(each.values()) for each in results["adjusted_means"].values()]
    found += [line[key] for curve in answer["curves"] for line in curve["lines"] for key in ("fitted", "low")]
    found += [[level["estimate"], level["std_error"]] for levels in results["by"].values() for level in levels.values()]
    return np.concatenate(found)


@pytest.mark.parametrize("response", ["y", "event"])
@pytest.mark.parametrize(
    ("focus", "derive", "term"),
    [
        ("treat", {"d": "treat * age"}, "treat:age"),
        ("treat", {"d": "if(treat, age, 0)"}, "treat:age"),
        ("treat", {"half": "treat / 2", "d": "2 * half * age"}, "treat:age"),
        ("arm", {"d": 'if(arm == "drug", age, 0)'}, "arm:age"),
        ("given", {"d": "given * age"}, "given:age"),
        ("age", {"d": "treat * age"}, "treat:age"),
        ("age", {"d": "age ^ 2"}, "age^2"),
    ],
)
def test_a_derived_term_gives_what_the_same_listed_term_gives(response, focus, derive, term):
    data, others = trial(), [focus if focus != "age" else "treat", "age"]
    keys = {"response": response, "by": ["site"]}
    derived, listed = (
        effect(data, focus, [*others, "d"], derive=derive, **keys),
        effect(data, focus, [*others, term], **keys),
    )
    assert [each["comparison"] for each in derived["answer"]["effects"]] == [
        each["comparison"] for each in listed["answer"]["effects"]
    ]
    assert numbers(derived) == pytest.approx(numbers(listed), rel=1e-6, abs=1e-9)
    assert derived["answer"]["adjusted_for"] == listed["answer"]["adjusted_for"]
    assert "collinear_focus" not in codes(derived)


def test_the_other_source_need_not_be_in_the_model(tmp_path):
    data = trial()
    _, slope, product = least_squares(np.column_stack([data.treat, data.treat * data.age]), data.y)[0]
    found = run(data, goal="effect", focus="treat", predictors=["treat", "d"], derive={"d": "treat * age"})
    assert found.to_dict()["answer"]["effects"][0]["value"]["estimate"] == pytest.approx(
        slope + product * data.age.mean()
    )
    text = report_text(found, tmp_path)
    assert "with no adjustment" in text
    assert "As treat changes, so does d, which is computed from it." in text


def test_each_predictor_of_an_explanation_takes_its_followers_along():
    data = trial()
    _, slope, per_mass = least_squares(np.column_stack([data.age, data.age / data.mass]), data.y)[0]
    results = results_of(data, predictors=["age", "d"], derive={"d": "age / mass"})
    found = {each["comparison"]["name"]: each for each in results["answer"]["effects"]}
    assert found["age"]["value"]["estimate"] == pytest.approx(slope + per_mass * (1 / data.mass).mean())
    assert found["d"]["value"]["estimate"] == pytest.approx(per_mass * found["d"]["comparison"]["step"])


def test_a_derived_level_follows():
    data = trial()
    _, slope, young = least_squares(np.column_stack([data.age, data.age < 40]), data.y)[0]
    results = effect(data, "age", ["age", "band"], derive={"band": 'if(age < 40, "young", "old")'})
    compared, value = (results["answer"]["effects"][0][key] for key in ("comparison", "value"))
    assert compared["start"] < 40 < compared["end"]
    assert value["estimate"] == pytest.approx(slope * (compared["end"] - compared["start"]) - young)


def test_a_derived_focus_moves_alone_but_for_what_repeats_it():
    data = trial().assign(after=lambda data: 1 * (data.site == "north"))
    alone = effect(data, "did", ["treat", "after", "did"], derive={"did": "treat * after"})
    coefficient = least_squares(np.column_stack([data.treat, data.after, data.treat * data.after]), data.y)[0][-1]
    assert alone["answer"]["effects"][0]["value"]["estimate"] == pytest.approx(coefficient)
    assert alone["answer"]["adjusted_for"] == ["treat", "after"]

    derive = {"drug": 'arm == "drug"', "d": '(arm == "drug") * age'}
    repeated, listed = effect(data, "drug", ["drug", "age", "d"], derive=derive), effect(data, "treat", ["treat*age"])
    assert numbers(repeated) == pytest.approx(numbers(listed))


def test_dates_are_compared_in_the_same_season_and_across_a_break():
    data = trial().assign(day=pd.date_range("2020-01-01", periods=200, freq="7D"))
    derive = {"month": "month(day)", "late": 'day >= "2022-01-01"'}
    results = effect(data, "day", ["day", "month", "late"], derive=derive)
    assert results["answer"]["followers"] == {"day": ["late"]}
    compared, slopes = results["answer"]["effects"][0]["comparison"], results["models"]["full"]["coefficients"]
    expected = slopes["day"]["estimate"] * (compared["end"] - compared["start"]) + slopes["late"]["estimate"]
    assert results["answer"]["effects"][0]["value"]["estimate"] == pytest.approx(expected)


def test_rows_where_a_follower_is_undefined_are_left_out_of_the_average():
    data = trial()
    data.loc[data.index[data.treat == 0][:10], "mass"] = np.nan
    product = np.where(data.treat, data.mass, 0)
    _, slope, per_mass = least_squares(np.column_stack([data.treat, product]), data.y)[0]
    results = effect(data, "treat", ["treat", "d"], derive={"d": "if(treat, mass, 0)"})
    (found,) = results["answer"]["effects"]
    assert (results["rows"]["used"], found["comparison"]["partial"]) == (200, True)
    assert found["value"]["estimate"] == pytest.approx(slope + per_mass * data.mass.mean())


def test_the_search_for_confounders_ignores_what_is_derived_from_the_focus():
    data = trial().assign(y=np.random.default_rng(0).normal(size=200))
    keys = {"goal": "effect", "focus": "treat", "criterion": "bic", "derive": {"d": "treat * mass"}}
    assert results_of(data, predictors=["treat", "d"], **keys)["models"]["selected"]["terms"] == ["treat"]


def test_text_that_the_model_does_not_hold_is_refused():
    with pytest.raises(ModelError, match="'d' must follow"):
        effect(trial(), "age", ["age", "d"], derive={"d": 'if(age < 40, "young", site)'})
