"""Sentences, verdicts and digits that a reader checks against the rest of the report."""

import re

import numpy as np
import pandas as pd
import pytest
from support import SPECS, linear_data, report_text, results_of, run

from reportgen.render.figures.canvas import ORANGE


def test_the_five_most_influential_rows_do_not_hold_where_one_of_them_alone_changes_the_answer():
    """By statsmodels, `single` falls from 0.64 to 0.39 without DC, and to 0.39 too without all five."""
    states = pd.read_csv(SPECS / "data/statecrime.csv")
    checks = results_of(states, response="murder", predictors=["poverty", "single", "hs_grad", "urban"])["checks"]
    assert [(each["name"], each["verdict"]) for each in checks[:2]] == [
        ("influential", "changes"),
        ("top_five", "changes"),
    ]


@pytest.mark.parametrize("is_clustered", [True, False])
def test_a_survey_claims_to_allow_for_only_the_design_that_it_was_given(is_clustered, tmp_path):
    rows = linear_data(120).assign(w=1 + np.arange(120) % 3, town=np.arange(120) % 30)
    keys = {"survey": {"weights": "w"}, "predictors": ["x1"], "cluster": "town" if is_clustered else None}
    text = report_text(run(rows, **keys), tmp_path)
    assert ("the survey’s weights and clusters." in text) == is_clustered
    assert ("too narrow if it sampled rows in clusters" in text) != is_clustered


@pytest.mark.parametrize(("treated", "is_wide"), [(2, True), (20, False)])
def test_a_wide_interval_on_few_clusters_is_explained(treated, is_wide, tmp_path):
    rows = linear_data(200).assign(site=np.arange(200) % 40)
    keys = {"predictors": ["x1", "t"], "cluster": "site"}
    text = report_text(run(rows.assign(t=1 * (rows.site < treated)), **keys), tmp_path)
    assert ("many standard errors wide" in text) == is_wide


def test_a_further_analysis_repeats_no_list_and_points_to_no_rule_that_it_lacks(tmp_path):
    keys = {"goal": "effect", "focus": "x1", "strategy": "none", "derive": {"both": "x2 * x3"}}
    text = report_text(run(linear_data(), **keys, analyses={"Alone": {"predictors": ["x1"]}}), tmp_path)
    assert (text.count("both = x2 * x3"), text.count("has the rule")) == (1, 1)
    assert "No other choice of predictors" not in text


def test_numbers_that_were_rounded_for_privacy_are_not_padded(tmp_path):
    rows = linear_data(400).assign(g=np.where(np.arange(400) < 3, "rare", "usual"))
    rows.loc[9, "y"] += 40
    results = run(rows, columns={"g": {"reference": "usual"}}, strategy="none")
    found, text = results.to_dict(), report_text(results, tmp_path)
    residual = found["diagnostics"]["flagged"][0]["std_residual"]
    error = found["models"]["full"]["coefficients"]["g[rare]"]["std_error"]
    assert residual > 10 and f" {residual:.0f} " in text and f" {residual:.1f} " not in text
    assert re.search(rf"g: rare \S+ {error:.2g}0? ", text)


def test_the_local_average_of_two_groups_residuals_is_zero(tmp_path):
    rows = linear_data().assign(g=np.arange(60) < 27).sort_values("y")
    figure = (run(rows, predictors=["g"]).write(tmp_path, ["html"]) / "figures/residuals.svg").read_text()
    points = re.search(rf'<path d="([^"]+)" fill="none" stroke="{ORANGE}"', figure)[1]
    assert len(heights := points.split()[2::3]) == 2 and len(set(heights)) == 1
