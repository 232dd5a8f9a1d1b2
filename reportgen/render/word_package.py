"""The changes to pandoc's Word file that pandoc cannot make: the page, footer, tables, pictures and embedded fonts."""

import io
import re
import zipfile
from collections.abc import Mapping

from markupsafe import escape

from reportgen.render.assets import Assets
from reportgen.render.house import Font
from reportgen.render.names import printable
from reportgen.render.word_styles import with_styles

_PAGES = {"a4": (11906, 16838), "letter": (12240, 15840)}  # in twentieths of a point
_MARGINS = 'w:top="850" w:right="960" w:bottom="960" w:left="960" w:header="480" w:footer="480" w:gutter="0"'
_TALLEST_PICTURE = 460 * 12700  # in English Metric Units, of which a point has 12,700
_SHORT_TABLE = 13  # rows that are kept on one page
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument"
_DOCUMENT, _LINKS, _STYLES = "word/document.xml", "word/_rels/document.xml.rels", "word/styles.xml"
_FONT_KEY = "11111111-1111-1111-1111-111111111111"  # Word wants a font's first 32 bytes XORed with a key's 16


class _Package:
    """The parts of a Word file, by name, with methods to edit those that are XML."""

    def __init__(self, docx: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(docx)) as archive:
            self.parts = {name: archive.read(name) for name in archive.namelist()}

    def __getitem__(self, name: str) -> str:
        return self.parts[name].decode()

    def __setitem__(self, name: str, text: str) -> None:
        self.parts[name] = text.encode()

    def append(self, name: str, xml: str) -> None:
        """Add XML at the end of a part's root element."""
        before, _, closing = self[name].rpartition("</")
        self[name] = f"{before}{xml}</{closing}"

    def add(self, name: str, content: bytes, media_type: str) -> None:
        self.parts[name] = content
        self.append("[Content_Types].xml", f'<Override PartName="/{name}" ContentType="{_TYPES}.{media_type}"/>')

    def zipped(self) -> bytes:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in self.parts.items():
                entry = zipfile.ZipInfo(name)  # dated 1980
                entry.create_system = 0  # the same on every platform
                archive.writestr(entry, content, None if name.endswith(".png") else zipfile.ZIP_DEFLATED)
        return file.getvalue()


def finished(docx: bytes, paper: str, replacements: Mapping[bytes, bytes], assets: Assets) -> bytes:
    """Return pandoc's Word file in the house style, with a footer, and with each placeholder picture replaced."""
    package, house = _Package(docx), assets.house
    package.parts = {name: replacements.get(content, content) for name, content in package.parts.items()}
    template_styles = _Package(assets.word_template)[_STYLES] if assets.word_template else None
    package[_STYLES] = with_styles(package[_STYLES], house, template_styles)
    body = re.sub(r"(?s)<w:tbl>.*?</w:tbl>", _table, package[_DOCUMENT])
    body = re.sub(r'\bcx="(\d+)" cy="(\d+)"', _picture_size, body)
    # pandoc gives an SVG no ordinary picture beside it, and LibreOffice then shows nothing.
    body = re.sub(r'<a:blip>(?=.*?<asvg:svgBlip [^>]*(r:embed="\w+"))', r"<a:blip \1>", body)
    # Without these distances, LibreOffice pads panels until two no longer fit a line.
    package[_DOCUMENT] = body.replace("<wp:inline>", '<wp:inline distL="0" distR="0">')
    _set_page(package, paper)
    _add_footers(package, house.footer or "")
    if house.font and not house.font.installed and not assets.word_template:
        _embed(package, house.font)
    return package.zipped()


def _table(match: re.Match[str]) -> str:
    """Return a table with its cells in the table styles, no row split across pages, and a short one kept whole."""
    start, *rows = match[0].split("<w:tr>")
    for number, row in enumerate(rows):
        style = "TableHeading" if "<w:tblHeader" in row else "TableText"
        keep = "<w:keepNext/>" * (number + 1 < len(rows) <= _SHORT_TABLE)
        row = re.sub(r"<w:p\s*/>", '<w:p><w:pPr><w:pStyle w:val="Compact"/></w:pPr></w:p>', row)
        row = re.sub(r"<w:pStyle [^>]*>", f'<w:pStyle w:val="{style}"/>{keep}', row)
        rows[number] = row if row.startswith("<w:trPr>") else f"<w:trPr><w:cantSplit/></w:trPr>{row}"
    return "<w:tr>".join([start, *rows])


def _picture_size(match: re.Match[str]) -> str:
    """Return a picture's extent, reduced if it is too tall for the page. pandoc limits only the width."""
    width, height = int(match[1]), int(match[2])
    scale = _TALLEST_PICTURE / height if height > 1.2 * _TALLEST_PICTURE else 1
    return f'cx="{width * scale:.0f}" cy="{height * scale:.0f}"'


def _set_page(package: _Package, paper: str) -> None:
    """Give the document the spec's paper size and our margins, unless a template has set a page size."""
    body = re.sub(r"<w:sectPr\b[^>]*/>", "<w:sectPr></w:sectPr>", package[_DOCUMENT])
    if "<w:pgSz" not in body:
        page = '<w:pgSz w:w="{}" w:h="{}"/>'.format(*_PAGES[paper])
        page += f"<w:pgMar {_MARGINS}/>" * ("<w:pgMar" not in body)
        body = re.sub(r"(?=<w:pgMar|</w:sectPr>)", page, body, count=1)
    package[_DOCUMENT] = body


def _add_footers(package: _Package, text: str) -> None:
    """Put the footer's text and the page number on every page, under whatever footers a template has."""
    kinds = ["default"] + ["first"] * ("<w:titlePg" in package[_DOCUMENT])
    for kind in kinds + ["even"] * ("<w:evenAndOddHeaders" in package["word/settings.xml"]):
        if not re.search(f'<w:footerReference [^>]*w:type="{kind}"', package[_DOCUMENT]):
            name = f"footer-{kind}.xml"
            empty = f'<w:ftr xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"></w:ftr>'
            package.add(f"word/{name}", empty.encode(), "wordprocessingml.footer+xml")
            package.append(_LINKS, f'<Relationship Id="{kind}Footer" Type="{_RELATIONS}/footer" Target="{name}"/>')
            reference = f'<w:footerReference w:type="{kind}" r:id="{kind}Footer"/>'
            package[_DOCUMENT] = re.sub(r"<w:sectPr\b[^>]*>", rf"\g<0>{reference}", package[_DOCUMENT])
    for name in [name for name in package.parts if re.fullmatch(r"word/footer[^/]*\.xml", name)]:
        runs = [_run(text)] * bool(text)
        if not re.search(r'(?:instr="|instrText[^>]*>)\s*PAGE\b', package[name]):
            runs.append(_run("Page ") + _field("PAGE") + _run(" of ") + _field("NUMPAGES"))
        if runs:
            layout = '<w:pPr><w:pStyle w:val="PageFooter"/><w:jc w:val="right"/></w:pPr>'
            package.append(name, f"<w:p>{layout}{_run('  ·  ').join(runs)}</w:p>")


def _run(text: str) -> str:
    return f'<w:r><w:t xml:space="preserve">{escape(printable(text))}</w:t></w:r>'


def _field(instruction: str) -> str:
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{end}"


def _embed(package: _Package, font: Font) -> None:
    """Embed a font's faces (ECMA-376, 17.8.1), so that the reader need not have the font."""
    links = entries = ""
    for style, face in zip(("Regular", "Bold"), font.plain_faces(), strict=False):
        obfuscated = bytes(byte ^ 0x11 for byte in face[:32]) + face[32:]
        package.add(f"word/fonts/{style}.odttf", obfuscated, "obfuscatedFont")
        links += f'<Relationship Id="{style}" Type="{_RELATIONS}/font" Target="fonts/{style}.odttf"/>'
        entries += f'<w:embed{style} r:id="{style}" w:fontKey="{{{_FONT_KEY}}}"/>'
    package["word/_rels/fontTable.xml.rels"] = (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'
    )
    package["word/fontTable.xml"] = (
        f'<w:fonts xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}">'
        f'<w:font w:name="{escape(font.family)}">{entries}</w:font></w:fonts>'
    )
    settings = package["word/settings.xml"]
    package["word/settings.xml"] = settings.replace("<w:embedSystemFonts", "<w:embedTrueTypeFonts/><w:embedSystemFonts")
