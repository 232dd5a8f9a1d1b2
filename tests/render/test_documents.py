"""What the HTML, the PDF and the Word file say, read back from them."""

import html
import json
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader
from support import linear_data, report_text, run, visible_text

from reportgen.render import numbers
from reportgen.render.shaping import with_shaped_text

KEYS = {"Estimate": "estimate", "Std. error": "std_error", "95% low": "ci_low", "95% high": "ci_high"}
KEYS |= {"p-value": "p_value", "R²": "r2", "Adjusted R²": "adj_r2", "Sigma": "sigma", "AIC": "aic", "BIC": "bic"}
CRIME = {
    "Poverty": "poverty",
    "Single-headed families": "single",
    "Urban population": "urban",
    "Intercept": "Intercept",
}


def assert_prints(text, value):
    """The text is the value, rounded to the digits that it shows."""
    if text == "<0.001":
        assert value < 0.001
        return
    mantissa, _, exponent = text.replace("−", "-").replace(",", "").partition("e")
    unit = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    assert abs(float(f"{mantissa}e{exponent or 0}") - value) <= 0.50001 * unit + 1e-15 * abs(value), (text, value)


def table(page, caption):
    """The header and rows of the table whose caption starts so."""
    body = re.search(rf"</b> {caption}.*?</table>", page, re.DOTALL)[0]
    rows = re.findall(r"<tr>(.*?)</tr>", body, re.DOTALL)
    header, *cells = [
        [visible_text(cell) for cell in re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.DOTALL)] for row in rows
    ]
    return header, {row[0]: row for row in cells}


@pytest.fixture(scope="module")
def crime(example):
    folder = example("crime")
    return (
        (folder / "report.html").read_text(),
        PdfReader(folder / "report.pdf"),
        json.loads((folder / "results.json").read_text()),
    )


def test_the_html_has_each_number_under_its_label(crime):
    page, _, results = crime
    models = results["models"]
    header, rows = table(page, "Coefficients for")
    for label, name in CRIME.items():
        for index, heading in enumerate(header[1:], 1):
            if rows[label][index]:
                assert_prints(
                    rows[label][index], models["full" if index < 6 else "selected"]["coefficients"][name][KEYS[heading]]
                )
    header, rows = table(page, "Fit on")
    for name in ("full", "selected"):
        for heading, cell in zip(header[2:7], rows[name.title()][2:7], strict=True):
            assert_prints(cell, models[name][KEYS[heading]])
    assert_prints(
        table(page, "The final model refitted")[1]["Poverty"][3], models["refit"]["coefficients"]["poverty"]["estimate"]
    )
    assert_prints(table(page, "A VIF is")[1]["Poverty"][1], models["full"]["vif"]["poverty"])
    assert_prints(
        table(page, "Flagged states")[1]["District of Columbia"][3], results["diagnostics"]["largest_cooks_distance"]
    )
    assert_prints(table(page, "The typical")[1]["Full model"][1], results["validation"]["rmse"])


def test_the_pdf_has_each_number_under_its_label(crime):
    _, pdf, results = crime
    text = "\n".join(page.extract_text() for page in pdf.pages)
    coefficients, fit = text[text.index("Coefficients for") :], text[text.index("Fit on the") :]
    assert "Term Estimate Std. error 95% low 95% high p-value" in coefficients
    for label, name in CRIME.items():
        cells = re.search(rf"^{label} (.*)$", coefficients, re.MULTILINE)[1].split()
        for cell, key in zip(cells[:5], list(KEYS.values())[:5], strict=True):
            assert_prints(cell, results["models"]["full"]["coefficients"][name][key])
    cells = re.search(r"^Full (.*)$", fit, re.MULTILINE)[1].split()
    for cell, key in zip(cells[1:6], list(KEYS.values())[5:], strict=True):
        assert_prints(cell, results["models"]["full"][key])


def test_the_pdf_carries_its_record(example, crime):
    folder, pdf = example("crime"), crime[1]
    manifest = json.loads((folder / "manifest.json").read_text())
    attached = {name: content[0] for name, content in pdf.attachments.items()}
    assert json.loads(attached.pop("inputs.json")) == manifest["inputs"]
    assert attached == {name: (folder / name).read_bytes() for name in ("spec.yaml", "results.json")}
    for number, page in enumerate(pdf.pages, 1):
        assert f"Page {number} of {len(pdf.pages)}" in page.extract_text()
        assert manifest["run_id"][:16] in page.extract_text()
    assert "A7. Record" in str(pdf.outline)
    assert "It chooses the same ones" in pdf.pages[0].extract_text()  # page one is whole on one page


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not installed")
def test_verapdf_accepts_the_pdf(example, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # quicker for a short run
    done = subprocess.run(
        ["verapdf", "-f", "3b", "--format", "text", example("crime") / "report.pdf"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.startswith("PASS"), done.stdout


@pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is not installed")
def test_word_has_the_same_content_and_the_same_bytes_each_time(tmp_path):
    results = run(linear_data(), title="<b>A & B</b>")
    first, second = (results.write(tmp_path / name, ["docx"]) / "report.docx" for name in "ab")
    archive = zipfile.ZipFile(first)
    text = html.unescape(re.sub("<[^>]+>", "", archive.read("word/document.xml").decode()))
    for part in ("<b>A & B</b>", "Does the answer survive?", "A7. Record", f"{results.coefficients.estimate[1]:.2f}"):
        assert part in text
    assert sum(name.endswith(".png") for name in archive.namelist()) == len(list((tmp_path / "a/figures").iterdir()))
    pictures = [Image.open(archive.open(name)) for name in archive.namelist() if name.endswith(".png")]
    assert min(picture.width for picture in pictures) > 400  # no stand-in is left
    assert archive.read("word/document.xml").count(b'<w:pStyle w:val="Figure"') == len(
        re.findall(r"Figure A?\d+\.", text)
    )
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("rows", "slopes", "keys"),
    [
        (3, [1], {"goal": "prediction", "resampling": {}}),
        (4, [1, 1], {"goal": "effect", "focus": "x1", "resampling": {}}),
        (12, [1] * 30, {"goal": "prediction", "strategy": "ridge"}),
        (12, [3] * 30, {"goal": "prediction", "strategy": "lasso", "resampling": {"bootstrap": 20}}),
        (14, [3] * 20, {"strategy": "stepwise", "criterion": "aicc"}),
        (60, [0, 0], {"goal": "prediction", "strategy": "lasso", "penalty": 99, "resampling": {"folds": 0}}),
        (60, [1, 1], {"goal": "effect", "focus": "x1:g", "predictors": ["x1*g", "x2"], "response": "sqrt(y)"}),
        (60, [1, 1], {"goal": "effect", "focus": "g", "predictors": ["x1*g", "x2"], "report": {"row_values": True}}),
        (60, [1, 1], {"predictors": ["g*h", "x1"], "criterion": "cv_mse", "resampling": {"folds": 2, "bootstrap": 5}}),
        (60, [1, 0], {"cluster": "h", "predictors": ["x1", "x2", "g"], "criterion": "adj_r2", "resampling": {}}),
    ],
)
def test_awkward_runs_give_whole_reports_with_clean_sentences(rows, slopes, keys, tmp_path):
    data = linear_data(rows, slopes=slopes)
    if "predictors" in keys:
        data = data.assign(g=np.resize(["a", "b", "c"], rows), h=np.resize(["u", "v"], rows))
    text = report_text(run(data, **keys), tmp_path).split("The resolved spec")[0]
    assert ". Record" in text
    assert not re.findall(r".{20}(?:\b(?:nan|inf|None|null)\b(?! of)|[a-z)]\.[A-Z]|\w [.,;] |– wide|of –).{20}", text)


@given(st.floats(-1e18, 1e18), st.floats(1e-18, 1e18))
def test_a_printed_number_is_its_value_rounded(value, uncertainty):
    if abs(value) > 1e-200:
        for text in (numbers.like(value, uncertainty), numbers.digits(value), numbers.exact(value)):
            assert_prints(text, value)


def test_units_and_shares_read_naturally():
    assert [numbers.with_unit("−5", unit) for unit in ("$", "g", "%", "$100 each")] == [
        "−$5",
        "−5 g",
        "−5%",
        "−5 ($100 each)",
    ]
    assert [numbers.percent(share) for share in (0, 0.004, 0.9996, 1)] == ["0%", "0.4%", "99.96%", "100%"]


def test_text_that_needs_shaping_is_lifted_out_of_a_pdfs_figures():
    svg = '<svg><text text-anchor="end" x="420" y="18">دخل &lt;1</text><text x="1" y="2">plain</text></svg>'
    figure, label = with_shaped_text(svg).split("</svg>")
    assert ("plain" in figure, "دخل" in figure) == (True, False)
    assert re.search(r"left:20.00pt;top:10.00pt;width:400pt;text-align:right.*>دخل &lt;1<", label)
