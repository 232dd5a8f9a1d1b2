"""Where a table or a figure cannot hold everything, or may not show it exactly."""

import re

import pytest
from claim_cases import EFFECT, case, cycle, far_row, levels
from support import linear_data, report_text, run

from reportgen import ReportgenError
from reportgen.render.figures.measures import rounded_range


def text_of(made, folder):
    return report_text(run(made[0], **made[1]), folder)


def test_the_focus_is_first_in_tables_that_are_cut(tmp_path):
    text = text_of(case(300, [1] * 45, cells=[(0, "x45", 30)], **EFFECT | {"focus": "x45"}), tmp_path)
    assert "The first 20 of 45 are shown" in text
    for header in ("95% high p-value", "Term VIF", "Estimate Std. error Estimate Std. error"):
        assert f"{header} x45 " in text
    assert re.search(r"dev\. y Number [^x]* x45 Number", text)


@pytest.mark.parametrize("count", [6, 14])
def test_a_curves_plot_has_every_level_or_names_those_that_it_lacks(count, tmp_path):
    text = text_of(case(280, columns={"g": cycle(count)}, predictors=["x1*g"], **EFFECT), tmp_path)
    drawn = re.findall(r"g\d\d(?=</text>)", (tmp_path / "figures/curve-1.svg").read_text(encoding="utf-8"))
    named = re.findall(r"g\d\d", "".join(re.findall(r"leaves out \d+ levels? of g: [^.]*", text)))
    assert sorted(drawn + named) == [f"g{level:02}" for level in range(count)]


def test_a_much_better_rival_is_not_called_about_as_good(tmp_path):
    """Two columns that help only together, which forward selection does not reach."""
    pair = {"x3": lambda d: d.x2 + 0.01 * d.e, "y": lambda d: d.y + 0.3 * d.z}
    missed, found = (
        text_of(case(slopes=(2, 0, 0, 0), columns=pair, strategy=each), tmp_path / each)
        for each in ("forward", "backward")
    )
    assert ("Models about as good" in missed, "Models about as good" in found) == (False, True)


def test_singletons_are_accounted_for(tmp_path):
    text = text_of(case(columns={"g": levels(30, 29, 1)}), tmp_path)
    assert re.search(r"In the data 60 Set aside .* −1 Used 59", text)


def test_a_refit_without_one_row_is_printed_as_rounded(tmp_path):
    hidden, shown = (
        text_of(case(cells=far_row(10), report={"row_values": each}), tmp_path / str(each)) for each in (False, True)
    )
    assert re.search(r"R² goes from 0\.\d{3} to 0\.\d\d\. The refit is rounded", hidden)
    assert re.search(r"R² goes from 0\.\d{3} to 0\.\d{3}\. All 60", shown)


def test_the_figures_of_influence_hold_two_digits(tmp_path):
    def figures(y, row_values):
        frame, keys = case(cells=far_row(y), report={"row_values": row_values})
        folder = run(frame, **keys).write(tmp_path / f"{y}{row_values}", ["html"])
        return [(folder / f"figures/{name}.svg").read_bytes() for name in ("cooks", "leverage")]

    assert figures(27, row_values=False) == figures(27.0005, row_values=False)
    assert figures(27, row_values=True) != figures(27.0005, row_values=True)


def test_an_axis_does_not_end_at_a_rows_value():
    assert rounded_range([1.03, 50.1]) == rounded_range([1.9, 50.9]) == (1, 51)


@pytest.mark.parametrize(
    "change",
    [
        "r.rows.update(used=1)",
        "r.findings.append(1)",
        "final.coefficients.clear()",
        "spec.thresholds.pop('vif')",
        "inputs.data.update(name='other')",
        "words.methods.clear()",
        "figures.clear()",
        "dict.update(r.rows, used=1)",
    ],
)
def test_a_template_cannot_change_what_it_is_given(change, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/data.html").write_text(f"{{{{ {change} }}}}")
    results = run(linear_data(), report={"templates": tmp_path / "own"})
    before = results.to_dict()
    with pytest.raises(ReportgenError, match="Your template failed"):
        results.write(tmp_path / "out", ["html"])
    assert results.to_dict() == before


def test_text_that_no_font_has_stops_the_pdf_and_not_the_html(tmp_path):
    results = run(linear_data(), title="Sales \U000323af")  # a rare Chinese character, which common fonts lack
    with pytest.raises(ReportgenError, match=r"U\+323AF.*Install "):
        results.write(tmp_path, ["html", "pdf"])
    assert [path.name for path in tmp_path.glob("report.*")] == ["report.html"]
