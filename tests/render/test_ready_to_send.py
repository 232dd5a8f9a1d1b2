"""What a report must be like to go to a client unedited."""

import io
import re
import shutil
import zipfile

import numpy as np
import pypdf
import pytest
from claim_cases import EFFECT, PREDICT, case, counts, cycle, far_row, levels, plus
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup
from scipy import stats
from support import invoke, least_squares, report_text, run, visible_text, write_case

from reportgen.render import figures, numbers
from reportgen.render.views.record import RecordView


@pytest.fixture
def report(monkeypatch, tmp_path):
    """A case's HTML, by section."""
    monkeypatch.setattr(figures, "DRAWINGS", ())

    def read(made):
        page = (run(made[0], **made[1]).write(tmp_path / "out", ["html"]) / "report.html").read_text(encoding="utf-8")
        return dict(re.findall(r'(?s)<section id="(\w+)">(.*?)</section>', page))

    return read


def columns_of(table):
    rows = [re.findall(r"(?s)<td[^>]*>(.*?)</td>", row) for row in table.partition("<tbody>")[2].split("</tr>")[:-1]]
    return list(zip(*([Markup(cell).striptags() for cell in row] for row in rows), strict=True))


def tables_in(markup):
    return re.findall(r"(?s)<table>.*?</table>", markup)


@pytest.mark.parametrize(("unit", "section"), [("$", "comparisons"), ("g", "model")])
def test_a_ratio_study_is_in_the_main_part_only_for_money(unit, section, report):
    columns = {"site": ["a", "b"] * 50, "late": np.arange(100) // 60}
    frame, keys = case(100, columns=columns, goal="prediction", response="log(y)", predictors=["x1"], by=["site"])
    sections = report((frame, keys | {"holdout": {"column": "late", "above": 0}, "columns": {"y": {"unit": unit}}}))
    assert [name for name, markup in sections.items() if "Median ratio" in markup] == [section]


@pytest.mark.parametrize(("step", "section"), [(3, "model"), (0, "comparisons")])
def test_levels_that_page_one_tells_in_full_are_tabulated_in_the_appendix(step, section, report):
    columns = {"site": ["a", "b"] * 30, "y": lambda d: d.y + step * (d.site == "a") * d.x1}
    sections = report(case(columns=columns, predictors=["x1", "x2"], by=["site"], **EFFECT))
    assert [name for name, markup in sections.items() if 'id="by-1"' in markup] == [section]
    assert all(visible_text(markup.partition("</h2>")[2]) for markup in sections.values())


@pytest.mark.parametrize("term", ["x2", "spline(x2)", "site"])
def test_captions_explain_only_what_their_tables_have(term, report):
    columns = {"g": ["a", "b"] * 30, "site": ["u", "v", "w"] * 20}
    keys = EFFECT | {"focus": "g", "predictors": ["g", term], "nested_models": {"Raw": [], "All": [term]}}
    text = visible_text(report(case(columns=columns, **keys))["comparisons"])
    assert ("A curve allows for" in text) == (term == "spline(x2)")
    assert ("categories as the count" in text) == (term == "site")


@pytest.mark.parametrize(("x1", "x2", "y", "severity"), [(0, 10, 4, "Note"), (5, 10, 14, "Caution")])
def test_an_influential_row_that_barely_moves_the_effect_is_a_note(x1, x2, y, severity, report):
    cells = [(0, "x1", x1), (0, "x2", x2), (0, "y", y)]
    made = case(cells=cells, thresholds={"cooks_distance": 0.5}, standard_errors="classical", **EFFECT)
    assert re.search(rf"{severity} Rows? 1\b[^.]* influential", visible_text(report(made)["summary"]))


def test_page_one_of_an_effect_gives_n_and_the_p_value(report):
    frame, keys = case(slopes=(0.3, 1), standard_errors="classical", **EFFECT)
    x = np.column_stack([np.ones(60), frame.x1, frame.x2])
    b, residuals, _ = least_squares(x[:, 1:], frame.y)
    p = 2 * stats.t.sf(b[1] / np.sqrt(residuals @ residuals / 57 * np.linalg.inv(x.T @ x)[1, 1]), 57)
    text = visible_text(report((frame, keys))["summary"])
    assert f"; p = {p:.3f})" in text and "The analysis covers 60 rows." in text


@pytest.mark.parametrize(
    "subject", ["Traffic deaths are", "Days in hospital are", "Body mass is", "Number of visits is"]
)
def test_the_verb_agrees_with_the_responses_label(subject, report):
    frame, keys = case(**EFFECT)
    labelled = keys | {"columns": {"y": {"label": subject.rpartition(" ")[0]}}}
    assert f"{subject} 2.00 higher" in visible_text(report((frame, labelled))["summary"])


def test_an_estimate_is_rounded_to_match_its_interval(report):
    text = visible_text(report(case(slopes=(14_088, 1), noise=30_000, **EFFECT))["summary"])
    assert re.search(r"y is 14,100 higher .* \(95% interval \d,\d00 to \d\d,\d00;", text)
    assert re.search(r"As reported 14,100 \(\d,\d00 to \d\d,\d00\)", text)


@pytest.mark.parametrize(
    ("measure", "interval", "printed"),
    [
        ("difference", (-99.99, 4321.0, 3.84e7), ["−100", "4,300", "38,000,000"]),  # a percentage
        ("odds_ratio", (1.234e-4, 0.45356, 1667.0), ["0.00012", "0.45", "1,700"]),
        ("difference", (-12.34, 25.67, 80.12), ["−12", "26", "80"]),
    ],
)
def test_each_end_of_a_lopsided_interval_keeps_two_digits(measure, interval, printed):
    estimate = dict(zip(("shown_low", "shown", "shown_high"), interval, strict=True), measure=measure)
    assert [numbers.like_estimate(each, estimate) for each in interval] == printed


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(-2, 8)), min_size=1, max_size=6))
def test_a_column_rounds_each_value_once(entries):
    decimals = max(each for _, each in entries)
    column = numbers.in_one_format([numbers.fixed(*each) for each in entries])
    assert [float(cell.replace(",", "").replace("−", "-")) for cell in column] == [
        round(v, decimals) for v, _ in entries
    ]


SCALES = {"x2": lambda d: d.x2 * 1e5, "x3": lambda d: d.x3 / 100, "g": cycle(3)}


@pytest.mark.parametrize(
    "made",
    [
        case(slopes=(2, -1, 1, 0), columns=SCALES, cells=far_row(10), refit_without_influential=False),
        case(slopes=(2, -1, 1, 0), columns=SCALES, by=["g"], **PREDICT),
        case(columns={"x1": lambda d: d.x1 * 1e12, "y": lambda d: d.y / 1e9}),
        counts(),
    ],
)
def test_a_tables_column_has_one_format(made, report):
    # The flagged rows' numbers are rounded for privacy, and so keep their own digits.
    for table in (each for each in tables_in("".join(report(made).values())) if "Flagged as" not in each):
        for column in columns_of(table):
            found = (re.fullmatch(r"[+−]?[\d,]+\.?(\d*)(e?)[−\d]*%?", cell) for cell in column)
            assert len({(len(each[1]), each[2]) for each in found if each}) <= 1, column


def test_a_number_that_was_rounded_for_privacy_is_not_padded_with_zeros(report):
    unusual = report(case(slopes=(2, -1, 1, 0), columns=SCALES, cells=far_row(10)))["unusual"]
    assert "The refit is rounded" in visible_text(unusual)
    *_, errors = columns_of(tables_in(unusual)[-1])
    assert all(len(error.replace(".", "").lstrip("0")) == 2 for error in errors), errors  # two digits each
    _, leverages, _, distances, *_ = columns_of(tables_in(unusual)[0])
    assert all(len(each.replace(".", "").lstrip("0")) == 2 for each in leverages + distances)


def test_a_rounded_p_value_or_error_is_not_padded_in_a_sentence():
    printed = [numbers.p_value(0.63), numbers.p_value(0.63004), numbers.p_value(0.004), numbers.digits(4.6)]
    assert list(map(numbers.unpadded, printed)) == ["0.63", "0.630", "0.004", "4.6"]


def test_a_tiny_slope_is_given_per_thousand(report):
    model = visible_text(report(case(columns={"x2": lambda d: d.x2 * 1e6}))["model"])
    assert re.search(r"x2, per 1,000,000 −1\.00 ", model) and re.search(r"− 0\.00000100 × x2", model)


ADVISED = {
    "standard_errors: hc3": case(
        300, columns={"y": lambda d: d.y + np.exp(d.x1) * np.sin(99 * d.x2) * 3}, standard_errors="classical"
    ),
    "response: log(y)": case(200, noise=0.3, columns={"y": lambda d: np.exp(d.y / 2)}),
    "spline(x1)": case(200, columns=plus(lambda d: d.x1**2)),
    "center: true": case(columns={"x1": lambda d: d.x1 + 50}, predictors=["x1", "x1^2", "x2"], strategy="none"),
    "data.singletons: keep": case(columns={"g": levels(30, 29, 1)}),
}


@pytest.mark.parametrize("syntax", ADVISED)
def test_spec_syntax_is_in_the_record_and_not_in_the_clients_pages(syntax, report):
    sections = report(ADVISED[syntax])
    assert f"<code>{syntax}</code>" in sections.pop("record")
    assert not re.search(r"<code>|<pre>|\bspec\b", "".join(sections.values()))


def test_the_terminal_gives_the_syntax_and_the_client_the_guidance(tmp_path):
    frame, keys = ADVISED["response: log(y)"]
    done = invoke("run", write_case(tmp_path, frame, **keys), "--out", tmp_path / "out")
    assert "Advice: response: log(y)" in done.stdout
    assert "a model of the logarithm of y would fit better" in report_text(run(frame, **keys), tmp_path / "again")


def test_the_final_models_table_is_whole(report):
    (coefficients, *_) = tables_in(report(case(300, [1] * 70, strategy="none"))["model"])
    assert set(columns_of(coefficients)[0]) == {"Intercept", *(f"x{j}" for j in range(1, 71))}


def test_a_search_that_changed_nothing_takes_one_line(report):
    kept = report(case(resampling={"bootstrap": 50}))["selection"]
    assert visible_text(kept.partition("</h2>")[2]) == (
        "Backward elimination on AIC kept every term, as it did in all 50 bootstrap resamples."
    )
    assert "Drop x2" in visible_text(report(case(slopes=(2, 0)))["selection"])


@pytest.mark.parametrize("goal", [PREDICT, {}, EFFECT | {"strategy": "backward"}])
def test_no_model_is_compared_with_itself(goal, report):
    def compares(made):
        sections = {name: visible_text(markup) for name, markup in report(made).items()}
        on_page_one = re.search("all the listed predictors|the selected predictors only", sections["summary"])
        return bool(on_page_one), "Selected model" in sections["model"] and "Full model" in sections["model"]

    assert compares(case(**goal)) == (False, False)
    assert compares(case(slopes=(2, -1, 0, 0), **goal)) == (True, True)


@pytest.mark.parametrize("predictors", [["x1", "x1^2", "x2"], ["spline(x1)", "x2"]])
@pytest.mark.parametrize(("sign", "shape"), [(1, "falls and then rises"), (-1, "rises and then falls")])
def test_a_u_is_told_by_its_two_sides(predictors, sign, shape, report):
    keys = EFFECT | {"focus": predictors[0], "predictors": predictors}
    text = visible_text(report(case(300, (0, 1), columns=plus(lambda d: sign * d.x1**2), **keys))["summary"])
    turn = re.search(rf"As x1 increases, y {shape}, with the turn near (−?[\d.]*\d) \(p < 0\.001", text)
    assert abs(float(turn[1].replace("−", "-"))) < 0.25
    assert "includes zero" not in text


def test_each_side_of_a_u_is_the_parabolas_own_difference():
    frame, keys = case(300, (0, 1), columns=plus(lambda d: d.x1**2), predictors=["x1", "x1^2", "x2"], **EFFECT)
    b = least_squares(np.column_stack([frame.x1, frame.x1**2, frame.x2]), frame.y)[0]
    effects = run(frame, **keys).to_dict()["answer"]["effects"]
    assert len(effects) == 2
    for effect in effects:
        start, end = effect["comparison"]["start"], effect["comparison"]["end"]
        assert effect["value"]["estimate"] == pytest.approx(b[1] * (end - start) + b[2] * (end**2 - start**2))


@pytest.mark.parametrize("slope", [0, 5])
def test_a_flat_or_rising_curve_is_not_called_a_u(slope, report):
    made = case(
        300, (slope, 1), columns=plus(lambda d: slope / 10 * d.x1**2), predictors=["x1", "x1^2", "x2"], **EFFECT
    )
    assert not re.search("and then|No single difference", visible_text(report(made)["summary"]))


def test_a_curve_that_is_flat_in_the_middle_does_not_lead_with_zero(report):
    hinge = plus(lambda d: 6 * np.maximum(d.x1 - 1, 0) ** 2)
    frame, keys = case(300, (0, 1), columns=hinge, predictors=["spline(x1)", "x2"], **EFFECT | {"focus": "spline(x1)"})
    text = visible_text(
        report((frame, keys | {"columns": {"x1": {"knots": [-1.5, 0, 0.8, 1.2, 1.8, 2.5]}}}))["summary"]
    )
    assert text.startswith("The answer y clearly varies with x1 (p < 0.001 for the whole curve)")


@pytest.mark.parametrize(("threshold", "drawn"), [(1, False), (0.1, True)])
def test_a_far_threshold_does_not_flatten_a_plot(threshold, drawn, tmp_path):
    frame, keys = case(thresholds={"cooks_distance": threshold, "leverage": 0.9, "std_residual": 30})
    results = run(frame, **keys)
    assert 0.05 < results.to_dict()["diagnostics"]["largest_cooks_distance"] < 0.4
    folder = results.write(tmp_path, ["html"])

    def ticks(name):
        labels = re.findall(r">(−?\d*\.\d+|−\d+)</text>", (folder / f"figures/{name}.svg").read_text(encoding="utf-8"))
        return [float(label.replace("−", "-")) for label in labels]

    assert max(ticks("cooks")) < 0.5 and max(ticks("leverage")) < 0.5 and min(ticks("leverage")) > -5
    assert (figures.canvas.ORANGE in (folder / "figures/cooks.svg").read_text(encoding="utf-8")) == drawn


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Six predictors with long names, many findings and many checks, on the shorter paper."""
    columns = {"x3": lambda d: d.x1 + 0.05 * d.z, "g": levels(2, 28, 29, 1)} | plus(lambda d: d.x2**2)
    frame, keys = case(slopes=[2] * 6, columns=columns, cells=[*far_row(-60), (slice(9, 19), "x4", np.nan)])
    labels = {f"x{j}": {"label": f"The rather long name of measurement {j}"} for j in range(1, 7)}
    formats = ["pdf", "docx"] if shutil.which("pandoc") else ["pdf"]
    return run(frame, columns=labels, report={"paper": "letter"}, **keys).write(tmp_path_factory.mktemp("r"), formats)


def test_page_one_fits_one_page(crowded):
    first, second, *_ = (page.extract_text() for page in pypdf.PdfReader(crowded / "report.pdf").pages)
    assert "Does the answer survive?" in first and re.search(r"It holds under|Not wholly|Broadly", first)
    assert second.startswith(("What else qualifies it", "The checks in detail"))


def test_the_signatures_share_their_page_and_the_spec_is_in_a_fixed_width_font(crowded):
    pages = pypdf.PdfReader(crowded / "report.pdf").pages
    (signed,) = (text for page in pages if "Reviewer: name" in (text := page.extract_text()))
    assert "reportgen verify" in " ".join(signed.split())
    fonts = []
    pages[-1].extract_text(visitor_text=lambda text, cm, tm, font, size: "paper:" in text and fonts.append(font))
    assert [str(font["/BaseFont"]).partition("+")[2] for font in fonts] == ["Report-code"]


@pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc")
def test_word_ends_page_one_too(crowded):
    with zipfile.ZipFile(io.BytesIO((crowded / "report.docx").read_bytes())) as word:
        before, *_ = word.read("word/document.xml").decode().split("<w:pageBreakBefore")
    assert "Does the answer survive?" in before


def test_a_mean_of_years_has_no_comma(report):
    frame, keys = case(columns={"built": lambda d: 1900 + 2 * np.arange(60), "cost": lambda d: 2000 + 500 * d.z})
    text = visible_text(report((frame, keys))["data"])
    assert re.search(r"built Number \d+ to \d+ 1959\.0+ ", text)  # 1900 + 2 × 29.5
    assert re.search(rf"cost Number \S+ to \S+ {int(frame.cost.mean()):,}\.", text)


def test_a_number_that_looks_like_a_year_keeps_its_comma_in_a_column_of_amounts(report):
    amounts = {"cost": np.linspace(500, 2000, 60), "built": np.random.default_rng(1).permutation(1941 + np.arange(60))}
    text = visible_text(report(case(columns=amounts, report={"row_values": True}))["data"])
    assert "cost Number 500 to 2,000 " in text and "built Number 1941 to 2000 " in text


def test_the_levels_of_a_column_of_0_and_1_are_no_and_yes(report):
    columns = {"employed": [0, 1] * 30, "ward": [0, 1, 2] * 20}
    made = case(columns=columns, predictors=["x1", "employed", "ward"], by=["employed", "ward"], **EFFECT)
    tables = tables_in(report(made)["comparisons"])
    assert [columns_of(table)[0] for table in tables] == [("no", "yes"), ("0", "1", "2")]


@pytest.mark.parametrize(("difference", "digits"), [(0, 9), (7e-9, 8), (2e-5, 4)])
def test_the_record_claims_only_the_digits_that_agreed(difference, digits):
    found = {"coefficients": 1e-16, "std_errors": difference, "sigma": None}
    assert RecordView({"assumptions": {"recomputation": found}}, {}, None, {}, None).agreeing_digits == digits


@pytest.mark.parametrize(
    ("events", "told"), [(12, "the 12 events. That is 6.0 events"), (50, "without the event. That is 5.0")]
)
def test_a_yes_or_no_counts_its_rarer_outcome_per_parameter(report, events, told):
    frame, keys = case()
    frame["y"] = np.random.default_rng(1).permutation(np.arange(60) < events).astype(int)
    assert f"{told} per parameter of the full model, which has 2" in visible_text(report((frame, keys))["preparation"])


def test_a_long_label_in_a_figure_wraps(tmp_path):
    frame, keys = case(columns={"g": np.resize(["Assistant professor", "Associate professor", "Professor"], 60)})
    folder = run(frame, **keys).write(tmp_path, ["html"])
    drawn = "".join(path.read_text(encoding="utf-8") for path in folder.glob("figures/residuals-*.svg"))
    assert ">Assistant</text>" in drawn and "…" not in drawn
