"""The rendering of the report as one self-contained HTML page, from which the PDF and Word files are also made."""

import re
from functools import partial
from typing import Literal

from markupsafe import Markup, escape

from reportgen.render.assets import data_url
from reportgen.render.content import Content
from reportgen.render.context import render_template
from reportgen.render.names import isolated
from reportgen.render.page_one import fits_one_page, most_on_page_one
from reportgen.render.shaping import with_shaped_text
from reportgen.render.word import placeholder_image

Medium = Literal["html", "pdf", "docx"]

# This comes before any template's text, so that no template can undo it: no script runs, and nothing is fetched.
_START = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
font-src data:; form-action 'none'; base-uri 'none'">
"""
# The font's further alphabets, each embedded only where the user's text has it.
_ALPHABETS = {
    "latin-ext": "[\u0100-\u02ff\u1e00-\u1eff\u20a0-\u20c4]",
    "greek": "[\u0370-\u03ff]",
    "cyrillic": "[\u0400-\u04ff]",
}


def render_html(content: Content, medium: Medium = "html") -> str:
    """Return the report as HTML, laid out for a screen or for conversion to PDF or Word, as `medium` says."""

    def panel(name: str, description: str) -> Markup:
        """Return the markup that embeds the named figure, with `description` as its alternative text."""
        text = Markup(description).striptags() if isinstance(description, Markup) else description
        if medium == "docx":
            source, size = data_url("image/png", placeholder_image(name)), content.figure_size(name)
            return Markup('<img alt="{}" src="{}" width="{}pt" height="{}pt">').format(text, source, *size)
        # Inline, so that the figure's text is set in the page's own font.
        svg = f'<svg role="img" aria-label="{escape(text)}"{content.figures[name].decode().removeprefix("<svg")}'
        return Markup(with_shaped_text(svg) if medium == "pdf" else svg)

    users_text = str(
        [content.results["columns"], content.results["diagnostics"], content.spec_text, content.assets.notes]
    )
    page = render_template(
        "report.html",
        content.results,
        content.spec,
        content.assets,
        medium=medium,
        spec_text=content.spec_text,
        inputs=content.inputs,
        run_id=content.run_id,
        figures=list(content.figures),
        panel=panel,
        fits_one_page=partial(fits_one_page, content, medium),
        most_on_page_one=partial(most_on_page_one, content, medium),
        notes=_markdown(content.assets.notes) if content.assets.notes else None,
        logo=content.assets.logo and content.assets.logo.url(medium),
        house=content.assets.house,
        alphabets=["latin", *(name for name, letters in _ALPHABETS.items() if re.search(letters, users_text))],
    )
    return _START + isolated(page)


def _markdown(text: str) -> Markup:
    """Render the user's Markdown notes as HTML, with headings from h3 down, and without raw HTML or images."""
    from markdown_it import MarkdownIt

    # Images are off since they would be fetched.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(6, 3 + levels.index(token.tag))}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))
