"""The spec's `report` section: the keys that decide what the documents say and how they look."""

# ruff: noqa: RUF012 (Pydantic copies a default for each instance)

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.spec.fields import AnyCase, FilePath, OneOrMore, Section, Text, Texts

Format = Literal["html", "pdf", "docx"]


def is_font_file(font: str) -> bool:
    """Return whether a value of `style.font` is a file's path, and not the name of an installed family."""
    return bool(re.search(r"[/\\]|\.(ttf|otf|ttc|woff2?)$", font, re.IGNORECASE))


def _as_colour(value: Any) -> Any:
    """Normalise a colour to `#rrggbb`. It may have three digits or six, and the `#` may be left out."""
    if value is None:
        return None
    if not (match := re.fullmatch(r"#?((?:[0-9a-f]{3}){1,2})", str(value).strip().lower())):
        raise ValueError('write the colour in hexadecimal and in quotes, such as "#7a0026".')
    return "#" + "".join(digit * (6 // len(match[1])) for digit in match[1])


class Style(Section):
    accent: Annotated[str | None, BeforeValidator(_as_colour)] = None
    """The colour of headings, links and figures, such as `"#7a0026"`. A pale one is darkened where it must be read."""
    font: FilePath | None = None
    """The font of the text and figures: an installed family, or a TrueType, OpenType or WOFF file."""
    bold_font: FilePath | None = None
    """The file of the bold face, where `font` is a file."""
    footer: Annotated[Text, Field(max_length=200)] | None = None
    """Text for the foot of every page, such as `Confidential`."""


class Report(Section):
    formats: Annotated[list[Annotated[Format, AnyCase]], OneOrMore, Field(min_length=1)] = ["html", "pdf"]
    """The documents to write. Word (`docx`) needs pandoc."""
    row_values: bool = False
    """Name every flagged row, print their data, and round nothing for privacy."""
    min_group: Annotated[int, Field(ge=1)] = 5
    """A result that rests on fewer rows than this is rounded or withheld, so that no row can be worked out."""
    authors: Texts = []
    """Who signs the report."""
    client: Text | None = None
    """Who the report is for."""
    date: Text | None = None
    """The date to print. Without it the report has none."""
    logo: FilePath | None = None
    """A logo for the report, as a PNG, JPEG or SVG file."""
    paper: Annotated[Literal["a4", "letter"], AnyCase] = "a4"
    """The page size of the PDF and the Word file."""
    notes: FilePath | None = None
    """A Markdown file of the author's own conclusions, which follow page one."""
    body: FilePath | None = None
    """A Markdown file that is the main document. It can quote results, and place the standard tables and figures."""
    appendix: Annotated[Literal["attached", "separate"], AnyCase] = "attached"
    """Whether the technical appendix follows the main part, or has files of its own."""
    rows_are: Annotated[Texts, Field(min_length=2, max_length=2)] | None = None
    """What to call one row and several, such as `[patient, patients]`."""
    style: Style = Style()
    """The house style, for HTML, PDF, Word and the figures."""
    word_template: FilePath | None = None
    """A Word file whose styles, margins, header and footer the Word report takes."""
    templates: FilePath | None = None
    """A folder whose files replace the templates or stylesheets of the same name."""
