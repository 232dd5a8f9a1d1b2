"""Text shaping for figures in the PDF.

WeasyPrint draws an SVG's text letter by letter, which garbles Arabic, Hebrew, Indic and Thai names. So such text is
lifted out of the figure and laid over it as HTML, which WeasyPrint does shape.
"""

import re

_NEEDS_SHAPING = re.compile(r"<text ([^>]*)>([^<]*[\u0590-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc][^<]*)</text>")
_BOX = 400  # points: wider than any label
_ANCHORS = {"start": ("left", 0.0), "middle": ("center", 0.5), "end": ("right", 1.0)}


def with_shaped_text(svg: str) -> str:
    """Return the SVG with any text in a complex script moved into HTML labels that lie over it."""
    labels = [_label(dict(re.findall(r'([\w-]+)="([^"]*)"', tag)), text) for tag, text in _NEEDS_SHAPING.findall(svg)]
    if not labels:
        return svg
    return f'<div style="display:inline-block;position:relative">{_NEEDS_SHAPING.sub("", svg)}{"".join(labels)}</div>'


def _label(attributes: dict[str, str], escaped_text: str) -> str:
    """Return an HTML label at the position of the SVG text element that has these attributes."""
    align, share = _ANCHORS[attributes.get("text-anchor", "start")]
    left, top = float(attributes["x"]) - share * _BOX, float(attributes["y"]) - 8
    turned = "transform:rotate(-90deg);transform-origin:50% 8pt;" * ("transform" in attributes)
    return (
        f'<div style="position:absolute;left:{left:.2f}pt;top:{top:.2f}pt;width:{_BOX}pt;text-align:{align};{turned}'
        f'font-size:7.5pt;line-height:10pt;color:{attributes.get("fill", "inherit")}">{escaped_text}</div>'
    )
