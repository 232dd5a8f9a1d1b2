"""The author's body and notes: live values, the parts that they place, and their mistakes."""

import html
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from documents import assert_well_formed, body_of, pages_of, said
from pypdf import PdfReader
from support import QUICK, contents, invoke, least_squares, run, visible_text, write_case

from reportgen.audit.manifest import sha256
from reportgen.errors import OutputError

ODD = "*a* <b>|[x](y) {{ 1 }}`"
KEYS = {
    "goal": "effect",
    "focus": "sex",
    "predictors": ["sex", "age", "job"],
    "strategy": "none",
    "by": ["job"],
    "nested_models": {"Raw": [], "With all": ["age", "job"]},
    "resampling": QUICK,
}


def staff(gap=-3.0):
    """Women ("w") are paid `gap` more than men. The job "boss" has too few staff to be shown."""
    random = np.random.default_rng(3)
    job = ["sales"] * 60 + [ODD] * 56 + ["boss"] * 4
    frame = pd.DataFrame({"sex": ["m", "w"] * 60, "job": job, "age": random.uniform(20, 60, 120).round()})
    return frame.assign(y=(20 + gap * (frame.sex == "w") + 0.2 * frame.age + random.normal(size=120)).round(2))


def gap_in(frame):
    x = pd.get_dummies(frame[["sex", "age", "job"]], drop_first=True).astype(float)
    return least_squares(x, frame.y)[0][1 + list(x).index("sex_w")]


@pytest.fixture(scope="module")
def content():
    return run(staff(), **KEYS)._job.content(["html"])


def test_the_answer_is_quoted_as_page_one_prints_it(content):
    gap = gap_in(staff())
    assert said(content, "{{ answer.estimate }}") == f"{-gap:.2f} lower"
    assert float(said(content, "{{ answer.value }}")) == pytest.approx(gap)
    assert float(said(content, "{{ answer.low }}")) < gap < float(said(content, "{{ answer.high }}"))
    whole, interval, p, sentence = (
        said(content, f"{{{{ answer{each} }}}}") for each in ("", ".interval", ".p", ".sentence")
    )
    assert whole == f"{-gap:.2f} lower (95% interval {interval})"
    assert f"{interval}; {p}" in sentence
    assert sentence in visible_text(pages_of(content)["report"])
    assert said(content, "{{ answer.is_clear }} {{ answer.is_lower }} {{ answer.is_higher }}") == "True True False"


def test_levels_models_and_means_have_the_digits_of_their_tables(content):
    frame, standard = staff(), visible_text(pages_of(content)["report"])
    raw = frame.y[frame.sex == "m"].mean() - frame.y[frame.sex == "w"].mean()
    assert float(said(content, "{{ nested.Raw.value }}")) == pytest.approx(-raw)
    for name in ("nested.Raw", 'nested["With all"]', "by.job.sales"):
        estimate, nearer, further = re.findall(r"\d+\.\d+", said(content, f"{{{{ {name} }}}}"))
        assert f"−{estimate} −{further} −{nearer}" in standard
    assert " ".join(re.findall(r"\d+\.\d+", said(content, "{{ means.w }}"))) in standard
    assert said(content, "{{ rows.used }} {{ by.job.sales.rows }} {{ rows.read == 120 }} {{ answer.p < 0.05 }}") == (
        "120 60 True True"
    )


def test_an_unclear_answer_is_neither_lower_nor_higher():
    frame = staff(0).assign(y=lambda d: d.y - gap_in(d) * 0.9 * (d.sex == "w"))
    unclear = run(frame, **KEYS)._job.content(["html"])
    assert said(unclear, "{{ answer.is_clear or answer.is_lower or answer.is_higher }}") == "False"


def test_several_comparisons_must_be_named():
    content = run(staff(), predictors=["sex", "age"], strategy="none")._job.content(["html"])
    with pytest.raises(
        OutputError, match=r"`answer` has 2 comparisons.*effects\.sex, effects\.age|effects\.age, effects\.sex"
    ):
        said(content, "{{ answer }}")
    assert said(content, "{{ effects.age.is_higher }}") == "True"


def test_a_prediction_quotes_its_errors():
    frame = staff()
    keys = {"goal": "prediction", "predictors": ["age"], "strategy": "none", "holdout": {"column": "age", "above": 50}}
    content = run(frame, **keys)._job.content(["html"])
    fitted, held = frame[frame.age <= 50], frame[frame.age > 50]
    rmse = np.sqrt(np.mean((np.polyval(np.polyfit(fitted.age, fitted.y, 1), held.age) - held.y) ** 2))
    assert said(content, "{{ holdout }} {{ holdout.rows }}") == f"{rmse:.2f} {len(held)}"
    assert said(content, "{{ answer }}") in said(content, "{{ answer.sentence }}")


@pytest.mark.parametrize(
    "form", ["{}", "**{}**", "`{}`", "| a |\n|---|\n| {} |", "# {}", "a[^1]\n\n[^1]: {}", "- {}", "```\n{}\n```"]
)
def test_a_value_from_the_data_stays_text(content, form):
    level = '{% for job in by.job if "*" in job %}{{ job }}{% endfor %}'
    markup = body_of(content, form.replace("{}", level))
    assert html.escape(ODD) in markup
    assert not re.search('<em>|<b>|href="y"', markup)


def test_a_statement_on_its_own_line_leaves_no_line_and_one_within_a_line_keeps_it(content):
    table = "| a |\n|---|\n{% for n in (1, 2) %}\n| {{ n }} |\n{% endfor %}\n{{ expect(true) }}\n| 3 |"
    assert re.findall(r"<td>(.*?)</td>", body_of(content, table)) == ["1", "2", "3"]
    assert "<p>a b</p>\n<p>c</p>" in body_of(content, "a {% if true %}b{% endif %}\n\nc{{ 'd' if false }}")
    assert said(content, "{% raw %}{{ a }} {#b}{% endraw %}") == "{{ a }} {#b}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ anwser }}", "`anwser` is not a known name. Did you mean `answer`"),
        ("{{ by.job.Sale.estimate }}", "`by.job.Sale` is not a known name. Did you mean `by.job.sales`"),
        ("{{ nested.With_all }}", r'Did you mean `nested\["With all"\]`'),
        ("{{ r.rows.usd }}", "Did you mean `used`"),
        ("{{ by.job.boss }}", "`by.job.boss` is withheld"),
        ("{{ expect(by.job.boss.is_lower, 'x') }}", "`by.job.boss` is withheld"),
        ("{{ r.by.job.boss.estimate }}", "withheld"),
        ("{{ by.job }}", "group of names.*by.job.sales"),
        ("{{ holdout.estimate }}", "no `holdout`"),
        ("{{ group }}", "no `for_each`"),
        ("{{ summary }}", "needs its brackets"),
        ("{{ table('nested') }}", 'no table "nested". Did you mean "nested_models"'),
        ("{{ ref('nothing') }}", 'no part "nothing"'),
        ("{{ table('by') }} {{ table('by.job') }}", "placed twice"),
        ("{{ 'See ' ~ ref('by') }}", "must stand alone"),
        ("{{ expect(answer.is_higher, 'The text says more') }}", "The text says more"),
        ("{{ expect(answer, 'x') }}", "true or false"),
        ("The set {{a, b} is odd.\n\nMore.", r"\{% raw %\}"),
        ("## Results {#results}", r"\{% raw %\}"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% include 'custom.css' %}", "cannot include another file"),
        ("{{ r.__class__ }}", "unsafe"),
        ("![a]({{ rows.used }}.png)", "cannot take its address from a value"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(content, text, message):
    with pytest.raises(OutputError, match=f"^body.md, line 3: .*{message}"):
        pages_of(content, f"# Title\n\n{text}\n")


def test_a_withheld_value_can_be_tested_for(content):
    assert said(content, "{{ by.job.boss.estimate is defined }} {{ by.job.sales.estimate is defined }}") == "False True"


def test_parts_are_numbered_in_the_order_that_they_are_placed(content):
    body = """{{ ref("arms") }}, {{ ref("by") }}, {{ ref("by", "table") }}, {{ ref("data") }}
{{ table("nested_models", caption="Mine <i>" ~ rows.used) }}
{{ figure("by") }}
{{ table("arms") }}
{{ section("data") }}"""
    text = said(content, body)
    assert re.match(r"Table 2, Figure 1, Table A\d, Section 1 Table 1\. Mine <i>120 Model", text)
    assert re.search(r"Figure 1\..*Table 2\..*1\. Data.*Table 3\.", text)


@pytest.mark.parametrize("seed", range(8))
def test_no_body_hides_or_repeats_a_part(content, seed):
    def exhibits(pages):
        return sorted(re.findall(r"(?s)<tbody>.*?</tbody>|<svg.*?</svg>", "".join(pages.values())))

    calls = ["summary()", *(f'section("{name}")' for name in ("data", "comparisons", "model", "record"))]
    calls += [f'table("{name}")' for name in ("arms", "adjusted_means", "nested_models", "by", "checks", "vif")]
    calls += ['figure("residuals")', 'figure("by")', 'ref("by")', 'ref("comparisons")', 'ref("coefficients")']
    random = np.random.default_rng(seed)
    chosen = random.permutation(calls)[: random.integers(len(calls) + 1)]
    unprinted = '{% set hidden = table("fit") %}\n\n[^unused]: {{ ref("anova") }}'
    body = "\n".join(f"{{{{ {call} }}}}" for call in chosen) + "\n" + unprinted
    pages = pages_of(content, body, appendix=["attached", "separate"][seed % 2])
    assert exhibits(pages) == exhibits(pages_of(content))
    assert pages["report"].partition('id="appendix"')[0].count("What qualifies it") == 1
    assert_well_formed(pages)


def test_a_link_to_an_emptied_section_leads_to_what_it_held(content):
    names = ("arms", "adjusted_means", "nested_models")
    plain = run(staff(), **KEYS | {"by": []})._job.content(["html"])
    pages = pages_of(plain, '{{ ref("comparisons") }}' + "".join(f'{{{{ table("{name}") }}}}' for name in names))
    assert "Comparisons" not in visible_text(pages["report"])
    assert '<p><a href="#table-1">Table&nbsp;1</a></p>' in pages["report"]
    assert_well_formed(pages)


def test_the_main_part_is_what_a_client_reads_and_notes_follow_page_one(content):
    pages = pages_of(content, notes="# Mine\n{{ rows.used }} staff.", appendix="separate")
    assert re.findall('<section id="(.*?)"', pages["report"]) == ["summary", "notes", "data", "comparisons"]
    assert "Author’s notes Mine 120 staff." in visible_text(pages["report"])
    assert "Coefficients for" in pages["appendix"]
    assert_well_formed(pages)
    assert_well_formed(pages_of(content))
    assert "appendix.html" not in pages_of(content, medium="pdf", appendix="separate")["report"]


def text_of(file):
    if file.suffix == ".pdf":
        return " ".join(" ".join(page.extract_text() for page in PdfReader(file).pages).split())
    if file.suffix == ".docx":
        return html.unescape(re.sub("<[^>]+>", "", zipfile.ZipFile(file).read("word/document.xml").decode()))
    return visible_text(file.read_text(encoding="utf-8"))


def with_body(folder, frame, text, **report):
    (folder / "body.md").write_text(text, encoding="utf-8")
    return write_case(folder, frame, **KEYS, report={"body": "body.md", **report})


@pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is not installed")
def test_new_data_change_the_quoted_numbers_in_every_format(tmp_path):
    for frame in (staff(), staff(-5).head(116)):
        text = "Mine: {{ answer.estimate }} among {{ rows.used }}."
        spec = with_body(tmp_path, frame, text, formats=["html", "pdf", "docx"], appendix="separate")
        assert invoke("run", spec, "--out", tmp_path / "out").returncode == 0
        for suffix in ("html", "pdf", "docx"):
            assert f"Mine: {-gap_in(frame):.2f} lower among {len(frame)}." in text_of(tmp_path / f"out/report.{suffix}")
    assert all("Technical appendix" in text_of(file) for file in (tmp_path / "out").glob("appendix.*"))
    assert len(list((tmp_path / "out").glob("appendix.*"))) == 3


def test_a_false_expectation_stops_the_run_and_leaves_the_last_report(tmp_path):
    text, out = 'Less.\n{{ expect(answer.is_lower, "The text says less") }}', tmp_path / "out"
    assert invoke("run", with_body(tmp_path, staff(), text), "--out", out).returncode == 0
    before = contents(out)
    done = invoke("run", with_body(tmp_path, staff(3), text), "--out", out)
    assert done.returncode == 2
    assert f"{tmp_path / 'body.md'}, line 2: The text says less" in done.stderr
    assert contents(out) == before


def test_values_lists_names_that_the_text_can_use_and_verify_checks_the_text(tmp_path, content):
    out = tmp_path / "out"
    invoke("run", with_body(tmp_path, staff(), "Among {{ rows.used }} staff."), "--out", out)
    listed = dict(re.split(r"  +", line, maxsplit=1) for line in invoke("values", out).stdout.splitlines())
    assert "withheld" in listed["by.job.boss"]
    assert {"answer.is_lower", 'nested["With all"].p', 'table("arms")', "summary()"} <= listed.keys()
    values = {name: text for name, text in listed.items() if not (name.endswith(")") or "withheld" in text)}
    quoted = said(content, "\n\n".join(f"{{{{ {name} }}}} |" for name in values)).removesuffix(" |").split(" | ")
    for text, expected in zip(quoted, values.values(), strict=True):
        assert text.lower() == expected.lower() or float(text) == pytest.approx(float(expected))

    assert invoke("verify", out).returncode == 0
    page, manifest = out / "report.html", out / "manifest.json"
    honest = sha256(page.read_bytes())
    page.write_bytes(page.read_bytes().replace(b"Among 120 staff", b"Among 210 staff"))
    manifest.write_text(manifest.read_text().replace(honest, sha256(page.read_bytes())))
    assert invoke("verify", out).returncode == 1


@pytest.mark.parametrize("recipe", ["pay-gap", "holdout", "trial", "carry-laws", "forecast"])
def test_a_recipes_main_part_has_at_most_four_pages_and_no_page_has_only_stray_lines(example, recipe):
    pages = [page.extract_text() for page in PdfReader(example(recipe) / "report.pdf").pages]
    assert any("Technical appendix" in page for page in pages[1:5])
    assert min(len(page.splitlines()) for page in pages) > 12
