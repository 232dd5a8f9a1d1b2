"""Several analyses read as one report."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from documents import assert_well_formed, pages_of, said
from scipy import stats
from support import run, visible_text

ANALYSES = {
    "Weight <kg>": {"response": "weight"},
    "Pain": {"response": "pain"},
    "Adjusted": {"predictors": ["arm", "age"]},
    "North": {"data": {"only": {"site": "north"}}},
    "Wider": {"confidence": 0.99},
    "Forecast": {"goal": "prediction", "predictors": ["age"]},
}


def trial():
    random = np.random.default_rng(6)
    frame = pd.DataFrame({"arm": ["control", "treated"] * 50, "site": ["north"] * 40 + ["south"] * 60})
    treated, noise = frame.arm == "treated", random.normal(size=(4, 100))
    return frame.assign(age=40 + 9 * noise[0], y=treated + noise[1], weight=70 + 2 * treated + noise[2], pain=noise[3])


@pytest.fixture(scope="module")
def content():
    keys = {"goal": "effect", "focus": "arm", "randomised": True, "predictors": ["arm"], "analyses": ANALYSES}
    return run(trial(), standard_errors="classical", **keys)._job.content(["html"])


@pytest.fixture(scope="module")
def sections(content):
    page = pages_of(content)["report"]
    return {name: visible_text(text) for name, text in re.findall(r'(?s)<section id="(.*?)">(.*?)</section>', page)}


def test_page_one_has_every_answer_with_holms_p_values_for_the_further_outcomes(sections):
    frame = trial()
    tests = {name: stats.ttest_ind(frame[name][1::2], frame[name][::2]) for name in ("weight", "pain")}
    assert tests["weight"].pvalue < 0.0005 < tests["pain"].pvalue  # so Holm doubles the first, and leaves the second
    gain, p = frame.weight[1::2].mean() - frame.weight[::2].mean(), f"{tests['pain'].pvalue:.3f}"
    table = sections["summary"]
    assert re.search(
        rf"Weight <kg> 100 {gain:.2f} higher \([^)]*\) <0\.001 <0\.001 Pain 100 [^)]*\) {p} {p} Adj", table
    )
    assert re.search(r"North 40 .* Wider 100 [^(]*\(99% interval .* Forecast 100 A typical error of", table)


def test_each_analysis_says_what_it_changes(sections):
    changes = ["takes weight as the outcome.", "takes pain as", "adds age.", "where site is “north”.", "is 0.99"]
    for number, change in enumerate(changes, 1):
        assert change in sections[f"analysis{number}-summary"]


def test_what_they_share_is_said_once_and_their_diagnostics_are_in_the_appendix(content):
    pages = pages_of(content, appendix="separate")
    assert_well_formed(pages)
    whole = visible_text("".join(pages.values()))
    assert [whole.count(each) for each in ("The groups compared", "cause and effect", "Definitions")] == [1, 1, 1]
    assert "Coefficients for" not in pages["report"]
    assert pages["appendix"].count("Coefficients for") == 1 + len(ANALYSES)


def test_a_body_quotes_and_places_a_further_analysis(content):
    frame = trial()
    body = "{{ analyses.Pain.answer.value }} {{ analyses.North.rows.used }} {{ analyses.Pain.ref('coefficients') }}"
    body += "\n{{ analyses.Pain.table('coefficients') }}\n{{ analyses.Pain.summary() }}"
    value, rest = said(content, body).split(" ", 1)
    assert float(value) == pytest.approx(frame.pain[1::2].mean() - frame.pain[::2].mean())
    assert re.match(r"40 Table 1 Table 1\. Coefficients for pain.* 1\. Pain This analysis", rest)
    assert_well_formed(pages_of(content, body))


def test_a_groups_value_follows_the_title_and_stays_text(content):
    group = replace(content, group="<North>", spec=content.spec.model_copy(update={"title": "Trial"}))
    page = pages_of(group)["report"]
    assert "<title>Trial – &lt;North&gt;</title>" in page
    assert "<h1>Trial – &lt;North&gt;</h1>" in page
    assert said(group, "{{ group }}") == "<North>"
