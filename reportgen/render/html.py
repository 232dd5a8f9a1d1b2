"""The templates, filled in: the report's page, and the few lines for a terminal."""

import html
import re
from collections.abc import Mapping
from typing import Any, Literal

from markupsafe import Markup, escape

from reportgen.data.dataset import Dataset
from reportgen.render.assets import Assets, data_url
from reportgen.render.content import Content
from reportgen.render.environment import blaming_templates, environment, words
from reportgen.render.names import Names, isolated, printable
from reportgen.render.read_only import read_only
from reportgen.render.shaping import with_shaped_text
from reportgen.results.analysis import plain
from reportgen.spec.models import Spec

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
    def panel(name: str, description: str) -> Markup:
        text = Markup(description).striptags() if isinstance(description, Markup) else description
        if medium == "docx":
            return Markup('<img alt="{}" src="{}">').format(text, data_url("image/png", content.pictures[name]))
        # Inline, so that the figure's text is set in the page's own font.
        svg = f'<svg role="img" aria-label="{escape(text)}"{content.figures[name].decode().removeprefix("<svg")}'
        return Markup(with_shaped_text(svg) if medium == "pdf" else svg)

    users_text = str(
        [content.results["columns"], content.results["diagnostics"], content.spec_text, content.assets.notes]
    )
    page = _render(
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
        notes=_markdown(content.assets.notes) if content.assets.notes else None,
        logo=content.assets.logo_url,
        alphabets=["latin", *(name for name, letters in _ALPHABETS.items() if re.search(letters, users_text))],
    )
    return _START + isolated(page)


def render_summary(results: Mapping[str, Any], spec: Spec, assets: Assets) -> str:
    return _as_text(_render("terminal.html", results, spec, assets))


def render_check(data: Dataset, assets: Assets) -> str:
    read = {"reading": data.reading, "rows": data.rows, "columns": dict(data.columns), "findings": data.findings}
    return _as_text(_render("check.html", plain(read), data.spec, assets))


def _render(template: str, results: Mapping[str, Any], spec: Spec, assets: Assets, **more: Any) -> str:
    phrases, results = read_only(words(assets)), read_only(results)
    context: dict[str, Any] = {
        "r": results,
        "final": results["models"][results["final"]] if "models" in results else None,
        "spec": read_only(
            spec.model_dump(by_alias=True, exclude={"data": {"path"}, "report": {"logo", "notes", "templates"}})
        ),
        "names": Names(results, phrases),
        "words": phrases,
        "numbered": {"table": [], "figure": []},
    }
    with blaming_templates(assets):
        return printable(environment(assets).get_template(template).render(context | read_only(more)))


def _as_text(page: str) -> str:
    """Each paragraph becomes a line, and only a <pre> keeps its spaces."""
    blocks = re.findall(r"<(p|pre|li)\b[^>]*>(.*?)</\1>", page, flags=re.DOTALL)
    lines = [html.unescape(text).rstrip() if tag == "pre" else Markup(text).striptags() for tag, text in blocks]
    return "\n".join(f"  - {line}" if tag == "li" else line for (tag, _), line in zip(blocks, lines, strict=True))


def _markdown(text: str) -> Markup:
    """Raw HTML stays text, and images are off since they would be fetched. Headings go under the notes' own."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(6, 3 + levels.index(token.tag))}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))
