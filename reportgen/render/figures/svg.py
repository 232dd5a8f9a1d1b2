"""The reduction of matplotlib's SVG to what can be inlined in a page."""

import re

_FONTS = "'Report latin','Report latin-ext','Report greek','Report cyrillic','Source Sans 3',Arial,sans-serif"
_UNWANTED = re.compile(r"<(metadata|defs)>.*?</\1>|<!--.*?-->|</?g\b[^>]*>", re.DOTALL)
_LONG_NUMBER = re.compile(r"-?\d+\.\d{3,}")


def minify(svg: str, first_fonts: str) -> str:
    """Return the SVG with no prolog, ids, style sheet or definitions (panels use none), and with two decimals."""
    size = re.search(r'width="([\d.]+)pt" height="([\d.]+)pt"', svg)
    assert size
    width, height = (round(float(length), 2) for length in size.groups())
    body = _UNWANTED.sub("", svg[svg.index(">", size.end()) + 1 :])
    # Text cannot hold a bare < or >, so this touches tags alone.
    body = re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", _minify_tag, body)).strip()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}pt" height="{height:g}pt" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="{first_fonts}{_FONTS}" stroke-linejoin="round">{body}'
    )


def _minify_tag(match: re.Match[str]) -> str:
    """Return an SVG tag with its numbers rounded, any rotation by zero removed, and its style as attributes."""
    tag = _LONG_NUMBER.sub(lambda number: f"{round(float(number[0]), 2) + 0.0:g}", " ".join(match[0].split()))
    tag = re.sub(r' transform="rotate\(-?0 [^"]*"', "", tag)
    return re.sub(r'style="([^"]*)"', _as_attributes, tag)


def _as_attributes(match: re.Match[str]) -> str:
    """Rewrite an inline style as attributes, which WeasyPrint reads much faster."""
    pairs = (declaration.split(": ", 1) for declaration in match[1].split("; "))
    return " ".join(f'{name}="{value}"' for name, value in pairs if name != "font-family")
