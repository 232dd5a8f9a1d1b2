"""The styles of the Word file, which follow templates/style.css. Sizes are in points."""

import re

from markupsafe import escape

from reportgen.render.house import HouseStyle

_INK, _QUIET, _RULE, _FAINT = "#22303c", "#56626d", "#b9c2c9", "#dfe4e8"
_SIZE = 9.5
_KEEP = "<w:keepNext/><w:keepLines/>"


def with_styles(styles: str, house: HouseStyle, template_styles: str | None) -> str:
    """Return pandoc's styles.xml with our styles in it. Any that the user's template defines stay as they are."""
    theirs = {name.casefold() for name in re.findall(r'<w:name w:val="([^"]*)"', template_styles or "")}
    for name, style in _styles(house).items():
        if name.casefold() not in theirs:
            styles = re.sub(rf'(?is)<w:style [^>]*w:styleId="{style_id(name)}".*?</w:style>', "", styles)
            styles = styles.replace("</w:styles>", f"{style}</w:styles>")
    if template_styles is not None:
        return styles
    font = escape(house.font.family if house.font else "Calibri")
    defaults = (
        f'<w:rPrDefault><w:rPr><w:rFonts w:ascii="{font}" w:hAnsi="{font}"/>{_text(house, 1, _INK)}'
        '<w:lang w:val="en-GB"/></w:rPr></w:rPrDefault>'
    )
    return re.sub(r"(?s)<w:rPrDefault>.*?</w:rPrDefault>", lambda _: defaults, styles)


def style_id(name: str) -> str:
    return name.title().replace(" ", "")


def _styles(house: HouseStyle) -> dict[str, str]:
    """Return the XML of each style that the report uses, by its name."""

    def text(size: float | None, colour: str | None = None, bold: bool = False) -> str:
        return "<w:b/>" * bold + _text(house, size, colour)

    def heading(level: int, size: float, before: float, border: str = "") -> tuple[str, str]:
        layout = f'{_KEEP}{border}{_space(before, 3)}<w:outlineLvl w:val="{level - 1}"/>'
        return layout, text(size, house.heading, bold=True)

    sides = "".join(_line(side, 0.5, house.tint, gap=5) for side in ("top", "left", "bottom", "right"))
    box = f'<w:pBdr>{sides}</w:pBdr><w:shd w:val="clear" w:color="auto" w:fill="{house.tint[1:]}"/>'
    box += f'{_space(4, 4)}<w:ind w:left="110" w:right="110"/>'
    paragraphs = {
        "Body Text": (_space(5, 4), ""),
        "First Paragraph": (_space(6, 4), ""),
        "Compact": (_space(1, 1.5), ""),
        "Title": (
            f"{_KEEP}<w:pBdr>{_line('top', 3, house.rule, gap=7)}</w:pBdr>{_space(0, 2)}",
            text(2, house.heading, bold=True),
        ),
        "Subtitle": (_space(0, 2), text(1.2)),
        "Byline": (_space(0, 6), text(None, _QUIET)),
        "Logo": (f'{_KEEP}{_space(0, 4)}<w:jc w:val="right"/>', ""),
        "heading 1": heading(1, 1.36, 14, f"<w:pBdr>{_line('bottom', 0.5, _RULE, gap=1)}</w:pBdr>"),
        "heading 2": heading(2, 1.12, 9),
        **{f"heading {level}": heading(level, 1, 7) for level in (3, 4, 5)},
        "Answer": (box, ""),
        "Answer Heading": (_KEEP + box, text(1.12, house.heading, bold=True)),
        "Answer Lead": (box, text(1.12)),
        "Note": (_space(3, 5), text(0.88, _QUIET)),
        "Block Text": (
            f'<w:pBdr>{_line("left", 2, house.rule, gap=8)}</w:pBdr>{_space(7, 7)}<w:ind w:left="200"/>',
            "",
        ),
        "Table Caption": (_KEEP + _space(7, 2), text(0.93, _QUIET)),
        "Table Text": (_space(1, 1), text(0.93)),
        "Table Heading": (_KEEP + _space(1, 1), text(0.93, bold=True)),
        "Figure": (_KEEP + _space(6, 0), ""),
        "Image Caption": ("<w:keepLines/>" + _space(2, 7), text(0.93, _QUIET)),
        "footnote text": (_space(0, 1), text(0.85)),
        "Page Footer": (_space(0, 0), text(0.8, _QUIET)),
        "Source Code": ('<w:shd w:val="clear" w:color="auto" w:fill="f4f6f8"/>' + _space(4, 4), ""),
    }
    characters = {
        "Hyperlink": text(None, house.link),
        "footnote reference": '<w:vertAlign w:val="superscript"/>',
        "Verbatim Char": '<w:rFonts w:ascii="Consolas" w:hAnsi="Consolas"/><w:sz w:val="14"/>',
        "Serious": text(None, "#a32a12", bold=True),
        "Caution": text(None, "#8f5200", bold=True),
    }
    table = (
        f"<w:tblPr><w:tblBorders>{_line('bottom', 0.5, _FAINT)}{_line('insideH', 0.5, _FAINT)}</w:tblBorders>"
        '<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar></w:tblPr>'
        f'<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders>{_line("bottom", 0.75, _INK)}</w:tcBorders>'
        '<w:vAlign w:val="bottom"/></w:tcPr></w:tblStylePr>'
    )
    styles = {
        name: ("paragraph", f'<w:basedOn w:val="Normal"/><w:qFormat/><w:pPr>{layout}</w:pPr><w:rPr>{run}</w:rPr>')
        for name, (layout, run) in paragraphs.items()
    }
    styles |= {name: ("character", f"<w:rPr>{run}</w:rPr>") for name, run in characters.items()}
    return {
        name: f'<w:style w:type="{kind}" w:styleId="{style_id(name)}"><w:name w:val="{name}"/>{inside}</w:style>'
        for name, (kind, inside) in (styles | {"Table": ("table", table)}).items()
    }


def _text(house: HouseStyle, size: float | None, colour: str | None) -> str:
    """Return the run properties for a colour, and for a size as a multiple of the body text's."""
    half_points = size and round(2 * _SIZE * size * (house.font.scale if house.font else 1))
    return (f'<w:color w:val="{colour[1:].upper()}"/>' if colour else "") + (
        f'<w:sz w:val="{half_points}"/><w:szCs w:val="{half_points}"/>' if size else ""
    )


def _space(before: float, after: float) -> str:
    return f'<w:spacing w:before="{20 * before:.0f}" w:after="{20 * after:.0f}"/>'


def _line(side: str, width: float, colour: str, gap: int = 0) -> str:
    return f'<w:{side} w:val="single" w:sz="{8 * width:.0f}" w:space="{gap}" w:color="{colour[1:].upper()}"/>'
