"""The house style, the Word template, and the tables, footnotes and pictures of the author's text."""

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageFont
from pypdf import PdfReader
from support import contents, invoke, linear_data, visible_text, write_case

from reportgen.audit.documents import altered_parts
from reportgen.render.figures.canvas import WIDE, Panel
from reportgen.render.figures.painting import paint_panels
from reportgen.render.house import Font, HouseStyle, character_widths

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
FOOTER = 'Secret "; } </style></w:t><script> & \\ {{ 7 * 7 }}'
TEXT = """\
## Our view
A claim.[^a]

| Item | Cost |
| --- | ---: |
| Audit | 1,200 |

![A map](<img/a map.png>) ![A photo](./photo.jpg) ![A shape](shape.svg)

{# ![A draft](gone.png) #}

[^a]: The *small* print.
"""
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc")


def build(folder, **report):
    spec = write_case(folder, linear_data(), predictors=["x1"], report=report)
    return invoke("run", spec, "--out", folder / "out")


def word_parts(file):
    """Return a Word file's parts by name, after checking that each XML part is well formed."""
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for name in (name for name in parts if name.endswith((".xml", ".rels"))):
        ElementTree.fromstring(parts[name])
    return parts


def word_text(part):
    return "".join(each.text or "" for each in ElementTree.fromstring(part).iter(f"{W}t"))


@pytest.fixture(scope="module")
def styled(tmp_path_factory):
    if not shutil.which("pandoc"):
        pytest.skip("needs pandoc")
    folder = tmp_path_factory.mktemp("styled")
    (folder / "text/img").mkdir(parents=True)
    (folder / "text/report.md").write_text(TEXT, encoding="utf-8")
    Image.new("RGBA", (300, 4000), (0, 120, 0, 100)).save(folder / "text/img/a map.png")
    Image.new("CMYK", (90, 60), (0, 200, 200, 0)).save(folder / "text/photo.jpg")
    (folder / "text/shape.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    shutil.copy(FONTS / "DejaVuSerif.ttf", folder / "house.ttf")
    style = {"accent": "#7A0026", "font": "house.ttf", "footer": FOOTER}
    done = build(folder, formats=["html", "pdf", "docx"], body="text/report.md", style=style)
    assert done.returncode == 0, done.stderr
    for given in ("text", "house.ttf"):  # the folder must stand alone
        (folder / given).rename(folder / f"moved-{given}")
    return folder / "out"


def test_the_html_and_the_figures_take_the_style(styled):
    page = (styled / "report.html").read_text(encoding="utf-8")
    assert re.search(r"h1 \{[^}]*color: #7a0026", page)
    assert FOOTER in visible_text(page)
    assert page.count("</style>") == 1
    assert "<script" not in page
    assert "The small print" in " ".join(visible_text(page).split())
    assert set(re.findall(r'href="#(fn[^"]+)"', page)) == set(re.findall(r'id="(fn[^"]+)"', page)) != set()
    assert page.count('<img class="picture" src="data:') == 3
    figure = (styled / "figures/answer.svg").read_text(encoding="utf-8")
    assert ("#7a0026" in figure, "#17578c" in figure, "DejaVu Serif" in figure) == (True, False, True)


def test_the_pdf_has_the_font_the_footnote_and_the_footer_on_every_page(styled):
    pages = PdfReader(styled / "report.pdf").pages
    texts = ["".join(page.extract_text().split()) for page in pages]
    assert all("".join(FOOTER.split()) in text for text in texts)
    assert "Thesmallprint" in next(text for text in texts if "Aclaim" in text)
    assert len(pages[0].images) == 2
    fonts = {font.get_object()["/BaseFont"] for font in pages[0]["/Resources"]["/Font"].values()}
    assert any("house" in font for font in fonts)


def test_footnotes_and_footers_on_other_pages_are_no_change_of_substance(styled):
    from reportgen.render.pdf import render_pdf

    page = (styled / "report.html").read_text(encoding="utf-8").partition("<body>")[0] + "<body>"
    page += "".join(f'<p>Claim {n}.<span class="footnote">Note {n}.</span></p>' for n in range(40))
    edits = [("", ""), ("15mm 18mm 17mm", "15mm 18mm 105mm"), ("Note 7", "Note 8"), ('"Secret', '"Public')]
    first, *others = (render_pdf(page.replace(*edit), {}) for edit in edits)
    assert [altered_parts("pdf", each, first, same_pixels=True) for each in others] == [[], ["text"], ["text"]]


@pytest.mark.skipif(not shutil.which("verapdf"), reason="needs veraPDF")
def test_the_pdf_with_pictures_is_valid_pdf_a(styled):
    done = subprocess.run(["verapdf", "--format", "text", styled / "report.pdf"], capture_output=True, text=True)
    assert done.stdout.startswith("PASS")


def test_word_has_the_style_real_footnotes_pictures_and_page_numbers(styled):
    parts = word_parts(styled / "report.docx")
    assert word_text(parts["word/footer-default.xml"]).startswith(FOOTER)
    assert b">PAGE<" in parts["word/footer-default.xml"]
    assert "The small print" in word_text(parts["word/footnotes.xml"])
    assert "Audit1,200" in word_text(parts["word/document.xml"])
    assert b'w:val="7A0026"' in parts["word/styles.xml"]
    assert b'w:ascii="DejaVu Serif"' in parts["word/styles.xml"]
    assert {Path(name).suffix for name in parts if "media/" in name} == {".png", ".jpg", ".svg"}
    assert max(map(int, re.findall(rb'cy="(\d+)"', parts["word/document.xml"]))) < 9 * 914_400  # nine inches
    used = set(re.findall(rb'<w:[pr]Style w:val="(\w+)"', parts["word/document.xml"]))
    assert used <= set(re.findall(rb'w:styleId="(\w+)"', parts["word/styles.xml"]))


def test_the_stored_spec_gives_the_same_folder_and_verify_checks_each_input(styled, tmp_path):
    assert invoke("run", styled / "spec.yaml", "--out", tmp_path / "again").returncode == 0
    assert contents(tmp_path / "again") == contents(styled)
    assert invoke("verify", tmp_path / "again").returncode == 0
    Image.new("RGB", (9, 9)).save(tmp_path / "again/inputs/body/img/a map.png")
    done = invoke("verify", tmp_path / "again")
    assert done.returncode == 1
    assert "a map.png" in done.stdout + done.stderr


@needs_pandoc
def test_a_word_template_keeps_its_styles_page_and_footer_and_gains_ours(styled, tmp_path):
    parts = word_parts(styled / "report.docx")
    parts["word/styles.xml"] = parts["word/styles.xml"].replace(b"7A0026", b"00AA55")
    parts["word/document.xml"] = parts["word/document.xml"].replace(b'w:w="11906"', b'w:w="11000"')
    parts["word/footer-default.xml"] = parts["word/footer-default.xml"].replace(b"Secret", b"Firm")
    with zipfile.ZipFile(tmp_path / "house.docx", "w") as template:
        for name, content in parts.items():
            template.writestr(name, content)
    assert build(tmp_path, formats=["docx"], word_template="house.docx", style={"footer": "Draft"}).returncode == 0
    made = word_parts(tmp_path / "out/report.docx")
    assert b"00AA55" in made["word/styles.xml"]
    assert b'w:w="11000"' in made["word/document.xml"]
    (footer,) = (content for name, content in made.items() if name.startswith("word/footer"))
    assert re.fullmatch("Firm.*Draft", word_text(footer))
    assert footer.count(b">PAGE<") == 1
    assert (tmp_path / "out/inputs/word_template.docx").read_bytes() == (tmp_path / "house.docx").read_bytes()


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        ("../outside.png", "outside the text's folder"),
        ("img/../../outside.png", "outside the text's folder"),
        ("%2E%2E/outside.png", "outside the text's folder"),
        ("ABSOLUTE", "outside the text's folder"),
        ("link.png", "a link out of it"),
        ("https://example.invalid/a.png", "outside the text's folder"),
        ("gone.png", "is not there"),
        ("cut.png", "is damaged"),
        ("report.md", "is not a PNG, JPEG or SVG"),
    ],
)
def test_the_text_reaches_only_whole_pictures_in_its_own_folder(tmp_path, picture, message):
    (text := tmp_path / "text").mkdir()
    Image.new("RGB", (40, 40)).save(outside := tmp_path / "outside.png")
    (text / "link.png").symlink_to(outside)
    (text / "cut.png").write_bytes(outside.read_bytes()[:-30])
    (text / "report.md").write_text(f"Words.\n\n![A](<{picture.replace('ABSOLUTE', str(outside))}>)\n")
    done = build(tmp_path, body="text/report.md")
    assert (done.returncode, (tmp_path / "out").exists()) == (2, False)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"style": {"font": "No Such Sans"}}, "no font called 'No Such Sans' is installed"),
        ({"style": {"font": "gone.ttf"}}, "there is no file"),
        ({"style": {"font": "./case.csv"}}, "is not a TrueType, OpenType or WOFF font"),
        ({"style": {"accent": "red; } h1 { display: none"}}, "hexadecimal"),
        ({"word_template": "case.csv"}, "is not a Word file"),
    ],
)
def test_a_style_that_cannot_be_used_is_an_error(tmp_path, report, message):
    done = build(tmp_path, **report)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_colour_that_yaml_takes_for_a_comment_is_an_error(tmp_path):
    spec = write_case(tmp_path, linear_data(), report={"style": {"accent": "#7a0026"}})
    spec.write_text(spec.read_text().replace("'#7a0026'", "#7a0026"))
    assert "Put the colour in quotes" in invoke("check", spec).stderr


def test_an_installed_family_is_not_copied_and_a_recipient_without_it_can_check_the_rest(tmp_path, monkeypatch):
    families = "reportgen.render.assets.installed_families"
    monkeypatch.setattr(families, lambda: {"DejaVu Serif": FONTS / "DejaVuSerif.ttf"})
    assert build(tmp_path, style={"font": "dejavu serif"}).returncode == 0
    assert [file.name for file in (tmp_path / "out/inputs").iterdir()] == ["font_widths.json"]
    monkeypatch.setattr(families, dict)
    assert invoke("verify", tmp_path / "out").returncode == 0
    again = invoke("run", tmp_path / "out/spec.yaml", "--format", "html,docx", "--out", tmp_path / "again")
    assert (again.returncode, "needs the font 'dejavu serif'" in again.stderr) == (2, True)


def test_every_accent_gives_text_that_meets_wcag_on_white_and_on_its_tint():
    def luminance(colour):
        channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
        linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    random = np.random.default_rng(1)
    for accent in ["#ffffff", "#ffff00", "#000000", *(f"#{random.bytes(3).hex()}" for _ in range(200))]:
        house = HouseStyle(accent)
        assert luminance(house.tint) / luminance(house.heading) >= 4.5
        assert house.heading == accent or 1.05 / luminance(accent) < 5


@pytest.mark.parametrize("file", ["DejaVuSansMono.ttf", "DejaVuSerif-Bold.ttf"])
def test_a_wide_font_keeps_each_label_whole_and_inside_its_figure(file):
    labels = ["little, still lit (it is)", "Without the five most influential rows", "WWW 1,000,000"]
    face = (FONTS / file).read_bytes()
    house = HouseStyle(font=Font("Wide", (face,), False, character_widths(face)))
    for label in labels:
        (text,) = ElementTree.fromstring(paint_panels([Panel.of_rows("a", WIDE, [label])], "svg", house)["a"])
        ems = ImageFont.truetype(io.BytesIO(face), 1000).getlength(label) / 1000
        assert text.text == label
        assert ems * float(text.get("font-size").removesuffix("px")) <= float(text.get("x"))  # it ends at x
