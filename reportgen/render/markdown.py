"""The Markdown of the author's text: CommonMark with tables, footnotes and local pictures, and without raw HTML."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from markupsafe import Markup, escape

from reportgen.errors import OutputError
from reportgen.render.pictures import Picture

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def markdown_parser(pictures: Mapping[str, Picture], medium: str, name: str) -> "MarkdownIt":
    """Return a Markdown parser and renderer for the user's "body" or "notes" (`name`, which prefixes footnote ids)."""
    parser = _parser()

    def image(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
        if (path := _path(tokens[index])) not in pictures:
            raise OutputError(
                f"report.{name}: the picture {path} is named through a value. Write its path in full, as in "
                "![A map](map.png), so that it can be read and stored before the analysis."
            )
        description = renderer.renderInlineAsText(tokens[index].children or [], options, env)
        return str(Markup('<img class="picture" src="{}" alt="{}">').format(pictures[path].url(medium), description))

    parser.add_render_rule("image", image)
    parser.add_render_rule("table_open", lambda *_: '<div class="table own"><table>\n')
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    if medium == "html":
        parser.core.ruler.push("footnote_ids", lambda state: state.env.update(docId=name))
        parser.add_render_rule("footnote_anchor", _link_back)
    else:
        parser.core.ruler.push("footnotes_in_place", _put_footnotes_in_place)
    return parser


def pictures_named(text: str) -> Iterator[tuple[str, int]]:
    """Yield the path of each picture that a text names, with the line on which its paragraph starts."""
    if "![" in text:
        for block in _parser().parse(_JINJA_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)):
            line = block.map[0] + 1 if block.map else 1
            yield from ((_path(token), line) for token in block.children or [] if token.type == "image")


def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin

    return MarkdownIt("commonmark", {"html": False}).enable("table").use(footnote_plugin)


def _path(image: "Token") -> str:
    """Return the path that an image token names, as it was typed but with forward slashes and without `./`."""
    return posixpath.normpath(unquote(str(image.attrs["src"])).replace("\\", "/"))


def _link_back(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
    """Render the link from a footnote to its mark. The plugin's arrow has no name for a screen reader to say."""
    mark = renderer.rules["footnote_anchor_name"](tokens, index, options, env)
    return "" if tokens[index].meta["subId"] else f' <a href="#fnref{mark}" class="quiet">Back</a>'


def _put_footnotes_in_place(state: Any) -> None:
    """Move each footnote's text to its mark, in a span that the PDF and Word then set at the foot of the page."""
    start = next((index for index, each in enumerate(state.tokens) if each.type == "footnote_block_open"), None)
    if start is None:
        return
    notes: list[list[Token]] = []
    for token in state.tokens[start:]:
        if token.type == "footnote_open":
            notes.append([])
        elif token.content:
            notes[-1] += [_markup("<br>")] * bool(notes[-1]) + (token.children or [_markup(escape(token.content))])
    del state.tokens[start:]
    for block in state.tokens:
        block.children = block.children and list(_with_notes(block.children, notes))


def _with_notes(
    tokens: Sequence["Token"], notes: list[list["Token"]], inside: tuple[int, ...] = ()
) -> Iterator["Token"]:
    """Yield inline tokens with each footnote's own in place of its mark. A note within a note goes in brackets."""
    for token in tokens:
        if token.type != "footnote_ref":
            yield token
        elif (number := token.meta["id"]) not in inside:
            opening, closing = (" (", ")") if inside else ('<span class="footnote">', "</span>")
            yield from (_markup(opening), *_with_notes(notes[number], notes, (*inside, number)), _markup(closing))


def _markup(text: str) -> "Token":
    from markdown_it.token import Token

    return Token("html_inline", "", 0, content=str(text))
