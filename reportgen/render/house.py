"""The house style: the colours that follow from `report.style.accent`, and the font that `font` names."""

import colorsys
import io
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from reportgen.errors import MissingToolError
from reportgen.render.pictures import data_url

_LEAST_CONTRAST = 5.0  # with white. WCAG asks 4.5 of text, which this still gives on the accent's pale tint
_SAMPLE = "The estimate is 4.4% lower (95% interval 0.9% to 7.7%), among the 1,238 rows that the model uses."
_SAMPLE_WIDTH = 41.1  # in ems, in the built-in font
_LEAST_SCALE = 0.75
_END_OF_SIGNS = 0x2300  # in Unicode, after the mathematical operators


@dataclass(frozen=True)
class Font:
    """A font family, and the contents of its regular face and, if there is one, its bold face."""

    family: str
    faces: tuple[bytes, ...]  # empty where a stored spec names a family that this machine lacks
    installed: bool  # An installed family is named and never copied, since its licence may forbid that.
    widths: Mapping[str, float]  # of the regular face's characters, in ems

    def width(self, text: str) -> float:
        """Return a text's width in ems. Characters that `widths` lacks count as nothing."""
        return sum(self.widths.get(character, 0) for character in text)

    @property
    def scale(self) -> float:
        """The factor, at most 1, that makes text in this font take about the room that it does in the built-in one."""
        return round(max(_LEAST_SCALE, _SAMPLE_WIDTH / max(self.width(_SAMPLE), _SAMPLE_WIDTH)), 2)

    @property
    def css_names(self) -> str:
        """The font's entries for a CSS `font-family` list, each followed by a comma, with no character of markup."""
        return "'Report house'," * (not self.installed) + "'" + re.sub(r"[^\w .+-]", "", self.family) + "',"

    @property
    def urls(self) -> list[str]:
        """The faces to embed in a page, as `data:` URLs."""
        return [] if self.installed else [data_url("font/sfnt", face) for face in self.faces]

    def plain_faces(self) -> list[bytes]:
        """Return the faces as TrueType or OpenType, since Word and matplotlib cannot read every web format."""
        files = []
        for face in map(open_face, self.faces):
            face.flavor = None
            face.save(file := io.BytesIO())
            files.append(file.getvalue())
        return files


@dataclass(frozen=True)
class HouseStyle:
    """The accent colour (as "#rrggbb"), font and footer of a report. None stands for the built-in choice."""

    accent: str | None = None
    font: Font | None = None
    footer: str | None = None

    @property
    def rule(self) -> str:
        """The colour of the rule over the title, which is the accent as given."""
        return self.accent or "#123f66"

    @property
    def heading(self) -> str:
        """The colour of headings: the accent, darkened until it can be read."""
        return darkened(self.rule, _LEAST_CONTRAST)

    @property
    def link(self) -> str:
        return self.heading if self.accent else "#17578c"

    @property
    def tint(self) -> str:
        """The pale background colour of the box that states the report's conclusion."""
        return _hex([255 - 0.06 * (255 - each) for each in rgb(self.heading)]) if self.accent else "#eff4f9"

    @property
    def css_footer(self) -> str:
        """The footer for a CSS string, with every character escaped that could end the string or the style sheet."""
        return re.sub(r"[^\w ,.]", lambda match: f"\\{ord(match[0]):06x} ", self.footer or "")

    def check_font(self, format: str) -> None:
        """Raise MissingToolError if this format is to be set in a family that is not installed."""
        if self.font and not self.font.faces:
            raise MissingToolError(f"The {format} file needs the font '{self.font.family}'. Install it.", format)


def rgb(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


def darkened(colour: str, least_contrast: float) -> str:
    """Return the lightest shade of a colour that has this contrast ratio with white, as WCAG 2 defines it."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*(each / 255 for each in rgb(colour)))
    steps = (colorsys.hls_to_rgb(hue, lightness * percent / 100, saturation) for percent in range(100, -1, -1))
    shades = (_hex([255 * each for each in step]) for step in steps)
    return next(shade for shade in shades if 1.05 / (_luminance(shade) + 0.05) >= least_contrast)


def _luminance(colour: str) -> float:
    linear = [each / 255 / 12.92 if each <= 10 else ((each / 255 + 0.055) / 1.055) ** 2.4 for each in rgb(colour)]
    return float(0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2])


def _hex(channels: Sequence[float]) -> str:
    return "#" + bytes(map(round, channels)).hex()


def open_face(content: bytes) -> Any:
    """Parse a font file with fontTools. Of a collection, this is the first face."""
    from fontTools.ttLib import TTFont

    return TTFont(io.BytesIO(content), fontNumber=0, recalcTimestamp=False, recalcBBoxes=False)


@lru_cache(4)  # --watch asks again at every edit
def character_widths(content: bytes) -> dict[str, float]:
    """Return the width in ems of a font's letters, digits and signs. Chinese characters are one em in every font."""
    face = open_face(content)
    glyphs = {chr(code): glyph for code, glyph in face.getBestCmap().items() if code < _END_OF_SIGNS}
    return {each: round(face["hmtx"][glyph][0] / face["head"].unitsPerEm, 3) for each, glyph in glyphs.items()}


def installed_families() -> dict[str, Path]:
    """Return the file of the regular face of each installed font family, by the family's name."""
    if program := shutil.which("fc-list"):  # what the PDF is set from. matplotlib's list misses newly installed fonts
        pattern = "--format=%{family}\t%{slant}\t%{width}\t%{weight}\t%{file}\n"
        listed = subprocess.run([program, pattern, ":outline=true"], capture_output=True, check=False).stdout
        faces = [
            ((slant != "0", width != "100", weight != "80"), name, file)
            for names, slant, width, weight, file in (line.split("\t", 4) for line in os.fsdecode(listed).splitlines())
            for name in names.split(",")
            if file.lower().endswith((".ttf", ".otf", ".ttc", ".woff", ".woff2"))
        ]
    else:
        from matplotlib.font_manager import fontManager

        faces = [
            ((each.style != "normal", each.stretch != "normal", each.weight != 400), each.name, str(each.fname))
            for each in fontManager.ttflist
        ]
    return {name: Path(file) for _, name, file in sorted(faces, reverse=True)}  # the most regular comes last, and stays
