"""The SVG that we write and the PNG that matplotlib draws show the same marks in the same places."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from reportgen.render.figures.canvas import DASHED, Panel
from reportgen.render.figures.painting import paint_panels
from reportgen.render.house import HouseStyle


def panel():
    """Its axes are 100 points square, from (20, 10) at the bottom left, and both run from 0 to 1."""
    return Panel("a", 130, 118, left=20, bottom=10)


def elements(drawn):
    return list(ElementTree.fromstring(paint_panels([drawn], "svg", HouseStyle())["a"]))


def test_a_line_breaks_where_it_is_not_finite_and_an_empty_one_is_left_out():
    drawn = panel()
    drawn.line([0, 0.1, np.nan, 0.5, 1, 1], [0, 0.25, 0, 0.5, 1, np.inf], lw=2, dashes=DASHED)
    drawn.dots([], [])
    (path,) = elements(drawn)
    assert path.get("d") == "M 20 108 L 30 83 M 70 58 L 120 8"
    assert path.get("stroke-dasharray") == "7.4,3.2"


def test_text_stays_text_and_lies_over_lines_which_lie_over_bands():
    drawn = panel()
    drawn.text(0.5, 0.5, "<b> & $x$")
    drawn.line([0, 1], [0, 1])
    drawn.band([0, 1], [0, 0], [1, 1])
    band, line, text = elements(drawn)
    assert (band.get("d")[-1], line.get("fill"), text.text) == ("z", "none", "<b> & $x$")


def test_the_png_has_a_dot_where_the_svg_does():
    drawn = panel()
    drawn.dots([0.2], [0.7])
    assert elements(drawn)[0].get("d").startswith("M 40 38 ")
    picture = Image.open(io.BytesIO(paint_panels([drawn], "png", HouseStyle())["a"]))
    down, across = np.nonzero(np.asarray(picture.convert("L")) < 200)
    assert np.array([across.mean(), down.mean()]) * 130 / picture.width == pytest.approx([40, 38], abs=0.5)
