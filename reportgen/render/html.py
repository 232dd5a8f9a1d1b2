"""The rendering of the report as self-contained HTML, from which the PDF and Word files are also made."""

import re
from functools import partial
from typing import Any, Literal

from jinja2.utils import Namespace
from markupsafe import Markup, escape

from reportgen.render import marks
from reportgen.render.assets import Assets
from reportgen.render.author import Author
from reportgen.render.content import Content
from reportgen.render.context import Templates
from reportgen.render.environment import render
from reportgen.render.names import isolated
from reportgen.render.numbering import numbered
from reportgen.render.page_one import fits_one_page, most_on_page_one
from reportgen.render.parts import Parts, Section, further_parts, primary_parts
from reportgen.render.pictures import data_url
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
ALPHABETS = {
    "latin-ext": "[\u0100-\u02ff\u1e00-\u1eff\u20a0-\u20c4]",
    "greek": "[\u0370-\u03ff]",
    "cyrillic": "[\u0400-\u04ff]",
}


def render_html(content: Content, medium: Medium = "html") -> str:
    """Return the report as HTML, without any separate appendix."""
    return render_pages(content, medium)["report"]


def render_page(template: str, assets: Assets, /, **variables: Any) -> str:
    """Return a whole HTML page from a template that is no report, and sees only these variables, such as the index."""
    return _START + isolated(render(template, assets, variables))


def render_pages(content: Content, medium: Medium) -> dict[str, str]:
    """Return the HTML of the "report" and of any separate "appendix", for a screen or for conversion to PDF or Word."""
    templates, parts = render_parts(content, medium)
    author = Author(content, parts)
    body, notes = author.render("body", medium, top_heading=2), author.render("notes", medium, top_heading=3)
    for each in parts.values():
        each.prune()
    main, appendix = _arranged(list(parts.values()), body)
    for letter, sections in (("", [each for each in main if each.id != "summary"]), ("A", appendix)):
        for number, section in enumerate(sections, 1):
            section.number = f"{letter}{number}"

    is_separate = content.spec.report.appendix == "separate"
    layout = templates.macros("layout.html")
    frame = partial(
        templates.render,
        "report.html",
        main=main,
        appendix=appendix,
        body=body and Markup(marks.PLACE.sub(lambda mark: _printed(layout, main, mark[1]), str(body))),
        notes=notes,
        layout=layout,
        # A report.html of the user's may include each section's template itself.
        contents={
            each.name: templates.context["contents"][each.name] for each in templates.sections if each.has_template
        },
        headings=_headings,
        start_of_appendix=marks.APPENDIX,
        alphabets=_alphabets(content),
    )
    pages = {"report": frame(shows_main=True, shows_appendix=not is_separate)}
    if is_separate:
        pages["appendix"] = frame(shows_main=False, shows_appendix=True)
    redirects = {name: mark for each in parts.values() for name, mark in each.redirects.items()}
    pages = numbered(pages, main + appendix, redirects, link_files=medium == "html")
    return {name: _START + isolated(page) for name, page in pages.items()}


def render_parts(content: Content, medium: Medium) -> tuple[Templates, dict[str | None, Parts]]:
    """Render every analysis's sections. Return the primary analysis's templates, and the sections by analysis name.

    The primary analysis's sections are under the key None.
    """
    primary, *further = (_templates(each, prefix, content, medium) for prefix, each in content.by_prefix.items())
    others = dict(zip(content.analyses, further, strict=True))
    paged = medium if content.assets.body is None else "html"  # in a body, the summary has no page to itself
    primary.context |= {
        "title": Markup(primary.render("title.html").strip()),
        "analyses": {name: each.context for name, each in others.items()},
        "page": Namespace(turned=False),  # summary.html sets it if the summary runs onto page two
        "fits_one_page": partial(fits_one_page, content, paged),
        "most_on_page_one": partial(most_on_page_one, content, paged),
    }
    parts: dict[str | None, Parts] = {None: primary_parts(primary)}
    for (name, templates), prefix in zip(others.items(), list(content.by_prefix)[1:], strict=True):
        changes = content.analyses[name].changes
        parts[name] = further_parts(name, prefix, templates, parts[None], changes=changes, primary=primary.context)
    return primary, parts


def _templates(content: Content, prefix: str, whole: Content, medium: Medium) -> Templates:
    """Return the Jinja templates bound to one analysis (`content`) of the `whole` report. `prefix` starts its ids."""

    def panel(name: str, description: str) -> Markup:
        """Return the markup that embeds the named figure, with `description` as its alternative text."""
        text = Markup(description).striptags() if isinstance(description, Markup) else description
        if medium == "docx":
            source, size = data_url("image/png", placeholder_image(prefix + name)), content.figure_size(name)
            return Markup('<img alt="{}" src="{}" width="{}pt" height="{}pt">').format(text, source, *size)
        # Inline, so that the figure's text is set in the page's own font.
        svg = f'<svg role="img" aria-label="{escape(text)}"{content.figures[name].decode().removeprefix("<svg")}'
        return Markup(with_shaped_text(svg) if medium == "pdf" else svg)

    return Templates(
        content.results,
        content.spec,
        whole.assets,
        medium=medium,
        spec_text=content.spec_text,
        inputs=content.inputs,
        run_id=whole.run_id,
        figures=list(content.figures),
        panel=panel,
        group=whole.group,
        is_primary=not prefix,
        logo=whole.assets.logo and whole.assets.logo.url(medium),
        house=whole.assets.house,
    )


def _arranged(parts: list[Parts], body: str | None) -> tuple[list[Section], list[Section]]:
    """Split the report's sections into (main text, appendix), each in order.

    If the user wrote a `body`, the main text has the sections that it inserts, and always the summary.
    """
    sections = {section.id: section for each in parts for section in each.sections.values()}
    standard = sorted(sections.values(), key=lambda each: (not each.in_main_part, each.id == "record"))
    wanted = [each.id for each in standard if each.in_main_part] if body is None else marks.PLACE.findall(body)
    main = [sections[name] for name in dict.fromkeys([*wanted, "summary"]) if name in sections]
    return main, [each for each in standard if each not in main]


def _printed(layout: dict[str, Any], main: list[Section], name: str) -> str:
    """Return the HTML of the section `name` for insertion in the user's own text, and record it as inserted.

    Return "" if it was inserted before, or is gone because the text has taken all its tables and figures.
    """
    section = next((each for each in main if each.id == name and not each.is_in_body), None)
    if section is None:
        return ""
    section.is_in_body = True
    return str(layout["section"](section))


def _headings(body: str | None) -> list[tuple[str, str]]:
    """Return (id, text) of each top-level heading in the HTML of the user's `body`, inserted sections included."""
    found = re.findall(r'(?s)<(?:section|h2) id="([^"]+)">(?:\s*<h2>)?(.*?)</h2>', body or "")
    return [(name, "Summary" if name == "summary" else Markup(text).striptags()) for name, text in found]


def _alphabets(content: Content) -> list[str]:
    """Return the alphabets of the built-in font that the report's text needs."""
    texts = [content.spec_text, content.assets.notes, content.assets.body, content.assets.house.footer]
    texts += [str([each.results["columns"], each.results["diagnostics"]]) for each in content.by_prefix.values()]
    return ["latin", *(name for name, letters in ALPHABETS.items() if re.search(letters, str(texts)))]
