"""The templates stay readable, and what a user or the next engineer changes in them works."""

import re

import pytest
from claim_cases import case
from support import ROOT, report_text, run

from reportgen.render import context
from reportgen.render.assets import Assets
from reportgen.render.sections import SECTIONS, ReportSection
from reportgen.spec.loading import load_spec

TEMPLATES = sorted(path for path in (ROOT / "templates").iterdir() if path.is_file())


def with_templates(folder, templates, n=29):
    """Of 29 rows, which earns the finding `few_rows`."""
    for name, text in templates.items():
        (folder / name).write_text(text, encoding="utf-8")
    return run(case(n)[0], report={"templates": folder})


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.name)
def test_a_template_has_short_lines_no_statements_and_no_section_numbers(path):
    text = path.read_text(encoding="utf-8")
    assert max(map(len, text.splitlines())) <= 120
    assert not re.search(r"{%-? *do |[Ss]ection( |&nbsp;)\d", text)


def test_a_users_file_need_hold_only_the_macros_that_it_changes(tmp_path):
    own = {"findings.html": "{% macro few_rows(d) %}Few <i>rows</i> & more.{% endmacro %}"}
    own["goal_explanation.html"] = "{% macro lead() %}Of {{ final.n }} rows:{% endmacro %}"
    results = with_templates(tmp_path, own, n=14)
    assert re.search(r"^Of 14 rows:\n  - x1: .*^Caution: Few rows & more\.$", repr(results), re.DOTALL | re.MULTILINE)
    assert re.search(r"Of 14 rows: x1: y is.*These are associations.*Few rows", report_text(results, tmp_path / "out"))


def test_a_users_template_may_import_the_parts_and_build_its_own_table(tmp_path):
    own = """{% import "parts.html" as p with context %}{% set rows = [] %}
        {% for name in r.columns %}{% do rows.append([name, r.columns[name].missing|fixed]) %}{% endfor %}
        {{ p.table("Mine.", ["Name", "Gaps"], rows) }}"""
    text = report_text(with_templates(tmp_path, {"data.html": own}), tmp_path / "out")
    assert "1. Data Table 2. Mine. Name Gaps y 0 x1 0 x2 0 2. Estimates" in text


def test_a_new_section_renumbers_the_links(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "SECTIONS", (ReportSection("_scope", "Scope"), *SECTIONS))
    text = report_text(with_templates(tmp_path, {"_scope.html": "<p>Mine.</p>"}), tmp_path / "out")
    assert "A1. Scope Mine. A2. How the data were prepared" in text
    assert "the usual advice. Section A2" in text


@pytest.mark.parametrize("measure", ["aic", None])
def test_a_strategy_with_no_words_yet_goes_by_its_name(measure):
    results = run(case()[0]).to_dict()
    results["selection"] |= {"strategy": "genetic", "criterion": measure, "measure": measure, "steps": []}
    spec = load_spec({"data": {"path": "x.csv"}, "response": "y", "predictors": "all", "goal": "explanation"})
    page = context.render_template("selection.html", results, spec, Assets(), medium="html", figures=[])
    assert f"Genetic{' on AIC' if measure else ''} kept every term." in page
