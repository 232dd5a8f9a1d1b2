"""The spec's `report` section: the keys that decide what the documents say and how they look."""

# ruff: noqa: RUF012 (Pydantic copies a default for each instance)

from typing import Annotated, Literal

from pydantic import Field

from reportgen.spec.fields import AnyCase, FilePath, OneOrMore, Section, Text, Texts

Format = Literal["html", "pdf", "docx"]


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
    """A Markdown file of the author's own conclusions."""
    templates: FilePath | None = None
    """A folder whose files replace the templates or stylesheets of the same name."""
