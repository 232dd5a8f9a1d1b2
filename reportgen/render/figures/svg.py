"""matplotlib's SVG, cut down to what can sit inside a page: no prolog, ids or style sheet, and two decimals."""

import re

_FONTS = "'Report latin','Report latin-ext','Report greek','Report cyrillic','Source Sans 3',Arial,sans-serif"
_UNWANTED = re.compile(r"<(metadata|defs)>.*?</\1>|<!--.*?-->|</?g\b[^>]*>", re.DOTALL)
_LONG_NUMBER = re.compile(r"-?\d+\.\d{3,}")


def tidy(svg: str) -> str:
    """Panels use no markers and no clipping, so the definitions can be dropped."""
    size = re.search(r'width="([\d.]+)pt" height="([\d.]+)pt"', svg)
    assert size
    width, height = (round(float(length), 2) for length in size.groups())
    body = _UNWANTED.sub("", svg[svg.index(">", size.end()) + 1 :])
    # Text cannot hold a bare < or >, so this touches tags alone.
    body = re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", _tidy_tag, body)).strip()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}pt" height="{height:g}pt" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="{_FONTS}" stroke-linejoin="round">{body}'
    )


def _tidy_tag(match: re.Match[str]) -> str:
    tag = _LONG_NUMBER.sub(lambda number: f"{round(float(number[0]), 2) + 0.0:g}", " ".join(match[0].split()))
    tag = re.sub(r' transform="rotate\(-?0 [^"]*"', "", tag)
    return re.sub(r'style="([^"]*)"', _as_attributes, tag)


def _as_attributes(match: re.Match[str]) -> str:
    """WeasyPrint reads attributes much faster than inline styles."""
    pairs = (declaration.split(": ", 1) for declaration in match[1].split("; "))
    return " ".join(f'{name}="{value}"' for name, value in pairs if name != "font-family")
