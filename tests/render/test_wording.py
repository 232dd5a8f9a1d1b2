"""The report's words for cases, groups and labels, page one's figure under `effect`, and the digits of its tables."""

import re

import numpy as np
import pytest
from claim_cases import EFFECT, case, cycle, far_row, levels, plus, yes_no
from jinja2 import Environment, nodes
from support import ROOT, invoke, report_text, run, visible_text, write_case

from reportgen.render.names import Names

ROW = re.compile(r"\b[Rr]ows?\b")
# The words that mean a row of a file: its number, where it has no id, and the account of how the file was read.
ROW_OF_A_FILE = re.compile(r"\b[Rr]ows? \d|Row Leverage")
LITERALS = {
    "phrases.html": ["row", "rows"],  # before the number of a row that has no id
    "unusual.html": ["Row"],  # the heading of those numbers
    "data.html": ["rows"],  # the name of a table
    "selection.html": ["rows"],  # a key
    "words.txt": ["rows"],  # a key
}
PATIENTS = {"rows_are": ["patient", "patients"]}
GROUPS = {"goal": "effect", "focus": "g", "strategy": "none"}


@pytest.mark.parametrize("file", sorted((ROOT / "templates").glob("*.[ht][tx]*")), ids=lambda file: file.name)
def test_no_template_spells_out_the_word_for_a_case(file):
    """This covers the sentences that no test's data reach."""
    tree = Environment(extensions=["jinja2.ext.do"]).parse(file.read_text(encoding="utf-8"))
    texts = [node.data for node in tree.find_all(nodes.TemplateData)]
    texts = [re.sub(r"<[^<>]*>", "", text) for text in texts]  # such as scope="row"
    texts += [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
    found = [text for text in texts if ROW.search(text)]
    assert file.name == "reading.html" or found == LITERALS.get(file.name, [])


@pytest.mark.parametrize(
    "made",
    [
        case(cells=[*far_row(10), (5, "x2", np.nan)], columns={"g": levels(30, 29, 1)}),
        case(columns={"g": cycle(2), "site": levels(30, 30)}, predictors=["g", "x1"], by=["site"], **GROUPS),
        yes_no(goal="prediction", holdout={"column": "x2", "above": 1}),
    ],
)
def test_rows_are_names_the_cases_in_the_report_its_figures_and_the_terminal(made, tmp_path):
    frame, keys = made
    spec = write_case(tmp_path, frame, report=PATIENTS, **keys)
    printed = invoke("run", spec, "--out", tmp_path / "out").stdout + invoke("check", spec).stdout
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    text = " ".join([visible_text(page), *re.findall(r'(?:<text [^>]*>|aria-label=")([^<"]*)', page), printed])
    assert "patients" in printed and "patients" in visible_text(page)
    assert not re.findall(r".{0,40}\b[Rr]ows?\b.{0,20}", ROW_OF_A_FILE.sub("", text))


def test_a_label_in_lower_case_is_capitalised_only_where_it_opens_a_sentence_or_a_cell(tmp_path):
    frame, keys = case(**EFFECT)
    columns = {"y": {"label": "hourly pay"}, "x1": {"label": "pH"}, "x2": {"label": "age"}}
    text = report_text(run(frame, columns=columns, **keys), tmp_path)
    assert "Hourly pay is 2.00 higher for each increase of 1 in pH" in text and "after adjusting for age." in text
    assert "Age [x2] Number" in text and "PH" not in text and "Ph " not in text


@pytest.mark.parametrize(
    ("label", "plural"),
    [("state", "states"), ("County", "Counties"), ("branch", "branches"), ("person", "people"), ("sites", "sites")]
    + [(label, None) for label in ("site_id", "Patient ID", "zip code", "g", "stratum", "diagnosis")],
)
def test_the_plural_of_a_label(label, plural):
    assert Names({"columns": {"c": {"label": label}}}, {}).plural("c") == plural


def in_sites(gap, sizes=(40, 40, 40), **keys):
    """Groups g00 and g01 at three sites, at the last of which they differ by `gap` more."""
    columns = {"g": cycle(2), "site": np.repeat(["north", "south", "west"], sizes)}
    columns |= plus(lambda d: (d.g == "g01") * (1 + gap * (d.site == "west")))
    return case(sum(sizes), columns=columns, predictors=["g", "x1", "x2"], **GROUPS, **keys)


def headline(made, folder):
    """Return the texts in page one's figure, and the names of all the figures."""
    frame, keys = made
    figures = {path.stem: path for path in run(frame, **keys).write(folder, ["html"]).rglob("*.svg")}
    svg = figures["answer"].read_text(encoding="utf-8") if "answer" in figures else ""
    return re.findall(r"<text [^>]*>([^<]*)", svg), set(figures)


def test_page_one_shows_the_levels_where_they_differ_and_otherwise_the_groups(tmp_path):
    texts, figures = headline(in_sites(6, by=["site"]), tmp_path / "uneven")
    numbers = {name: float(value) for name, _, value in (text.partition(": ") for text in texts) if value}
    assert numbers == pytest.approx({"north": 1, "south": 1, "west": 7, "All rows": 3}, abs=0.8)
    assert "by-1" not in figures
    texts, figures = headline(in_sites(0, by=["site"]), tmp_path / "even")
    assert {"g00", "g01", "Unadjusted average", "Adjusted"} <= set(texts) and "by-1" in figures


def test_page_one_shows_the_nested_models_or_a_slope_and_never_checks_that_agree(tmp_path):
    nested = case(nested_models={"Raw": [], "All": ["x2"]}, **EFFECT)
    assert {"Raw", "All"} <= set(headline(nested, tmp_path / "nested")[0])
    assert {"x1", "Difference"} <= set(headline(case(**EFFECT), tmp_path / "slope")[0])
    assert not headline(case(response="sqrt(y)", **EFFECT), tmp_path / "holds")[0]
    assert "As reported" in headline(case(response="sqrt(y)", cells=far_row(1), **EFFECT), tmp_path / "shifts")[0]


@pytest.mark.parametrize(("response", "unit"), [("y", "percentage points"), ("log(y)", "%")])
def test_a_figure_gives_a_difference_of_percentages_in_points(response, unit, tmp_path):
    frame, keys = case(response=response, **EFFECT)
    assert f"Difference ({unit})" in headline((frame, keys | {"columns": {"y": {"unit": "%"}}}), tmp_path)[0]


def test_a_withheld_group_is_not_drawn(tmp_path):
    texts, _ = headline(case(63, columns={"g": levels(3, 10, 20, 30)}, **GROUPS), tmp_path / "arms")
    assert {"c", "d"} <= set(texts) and not {"a", "b"} & set(texts)  # b would give a away by subtraction
    frame, keys = in_sites(6, sizes=(60, 60, 60), by=["site"])
    frame.loc[:3, "site"], frame.loc[4:19, "site"] = "tiny", "small"
    texts, _ = headline((frame, keys), tmp_path / "levels")
    assert "west: " in " ".join(texts) and not re.search("tiny|small", " ".join(texts))


def test_an_odds_ratio_is_given_for_a_step_that_shows_it(tmp_path):
    frame, keys = yes_no(slopes=(1, -0.5), columns={"x2": lambda d: d.x2 * 20_000}, strategy="none")
    results = run(frame, **keys)
    slope = results.to_dict()["models"]["full"]["coefficients"]["x2"]["estimate"]
    table = report_text(results, tmp_path).partition("Odds ratio 95% low")[2]
    units, ratio = re.search(r"x2, per ([\d,]+) (\S+)", table).groups()
    assert float(ratio) == pytest.approx(np.exp(slope * int(units.replace(",", ""))), abs=0.005)
    assert float(ratio) < 0.99 and "x1, per" not in table


def test_a_holdouts_ratio_study_is_given_by_level_but_not_for_a_small_group(tmp_path):
    site = np.r_[np.resize(list("abcd"), 80), levels(21, 20, 6, 3)]
    frame, keys = case(130, noise=0.5, columns={"site": site, "late": np.arange(130) >= 80}, goal="prediction")
    frame["late"] = frame.late.astype(int)
    keys |= {"response": "log(y)", "predictors": ["x1"], "by": ["site"], "holdout": {"column": "late", "above": 0}}
    results = run(frame, strategy="none", **keys)
    found, used, held = results.to_dict()["holdout_by"]["site"], frame[:80], frame[80:]
    predicted = np.exp(np.polyval(np.polyfit(used.x1, np.log(used.y), 1), held.x1))
    for level in "ab":
        own = (held.site == level).to_numpy()
        ratios = predicted[own] / held.y[own]
        expected = [
            ratios.median(),
            100 * (ratios - ratios.median()).abs().mean() / ratios.median(),
            ratios.mean() / (predicted[own].sum() / held.y[own].sum()),
        ]
        assert [found[level][key] for key in ("median_ratio", "cod", "prd")] == pytest.approx(expected)
    assert [found[level][key] for level in "cd" for key in ("median_ratio", "cod", "prd")] == [None] * 6
    assert f"{found['a']['median_ratio']:.3f} {found['a']['cod']:.1f}" in report_text(results, tmp_path)
