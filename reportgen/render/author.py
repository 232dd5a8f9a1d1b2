"""What an author's body and notes are given: the live values, and the functions that place the standard parts."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from markupsafe import Markup, escape

from reportgen.render import marks
from reportgen.render.content import Content
from reportgen.render.context import Templates
from reportgen.render.markdown import markdown_parser
from reportgen.render.parts import Parts
from reportgen.render.text import AuthorsText, Placed, TextError, nearest
from reportgen.render.values import Absent, Value, Values, listed, path_to

_KINDS = ("table", "figure")


class Author:
    """Renders the Markdown that a user writes for a report (`report.body`, `report.notes`), which can quote results.

    `parts` has each analysis's generated sections, tables and figures by its name, with None for the primary analysis.
    """

    def __init__(self, content: Content, parts: Mapping[str | None, Parts]) -> None:
        self._content, self._parts = content, parts
        self._placed: set[str] = set()  # the ids of sections, and the references of tables and figures
        self._key = "body"  # of the text that is being rendered

    def render(self, key: str, medium: str, top_heading: int) -> Markup | None:
        """Return the user's Markdown for `key` ("body" or "notes") as HTML, or None if the spec has no such text.

        A table or figure that the text inserts is removed from its standard section.
        """
        assets, self._key = self._content.assets, key
        if (source := getattr(assets, key)) is None:
            return None
        text = AuthorsText(source, assets.text_files[key], lambda: self.names)
        return text.html(markdown_parser(assets.pictures.get(key, {}), medium, key), key, top_heading)

    @cached_property
    def names(self) -> dict[str, Any]:
        """The variables and functions, other than `expect`, that the user's Markdown can use between `{{` and `}}`."""
        content = self._content
        group = Absent("has no value, since the spec has no `for_each`") if content.group is None else content.group
        further = {name: Value(self._names_of(each, name)) for name, each in content.analyses.items()}
        return {**self._names_of(content, None), "group": group, "analyses": Value(further)}

    def catalogue(self) -> Iterator[tuple[str, str]]:
        """Yield (expression, preview) for all that the user's Markdown can insert, as `reportgen values` lists it.

        Values come first, with their printed text. Sections, tables and figures follow, with their heading or caption.
        """
        for path, text in listed(Value(self.names)):
            yield path, f"({text.reason})" if isinstance(text, Absent) else text
        for name, parts in self._parts.items():
            owner = "" if name is None else f"{path_to('analyses', name)}."
            for key, section in parts.sections.items():
                yield f"{owner}summary()" if key == "summary" else f'{owner}section("{key}")', section.heading
            for kind in _KINDS:
                for key, markup in parts.exhibits(kind).items():
                    caption = marks.CAPTION.search(markup)
                    yield f'{owner}{kind}("{key}")', Markup(caption[0] if caption else "").striptags().split(". ")[0]

    def _names_of(self, content: Content, analysis: str | None) -> dict[str, Any]:
        templates, parts = Templates(content.results, content.spec, self._content.assets), self._parts[analysis]
        values = Values(templates)
        return {
            **{name: getattr(values, name) for name in Values.NAMES},
            **{name: templates.context[name] for name in ("r", "spec")},
            # Closures, since the sandbox would let a text read the arguments that a `partial` holds.
            "summary": lambda: self._section(parts, "summary"),
            "section": lambda name: self._section(parts, name),
            "table": lambda name, caption=None: self._exhibit(parts, "table", name, caption),
            "figure": lambda name, caption=None: self._exhibit(parts, "figure", name, caption),
            "ref": lambda name, kind=None: self._ref(parts, name, kind),
        }

    def _section(self, parts: Parts, name: str) -> Placed:
        if self._key != "body":
            raise TextError("Only `report.body` can place a section. The notes can place tables and figures.")
        _check_known("section", name, parts.sections)
        self._claim(parts.sections[name].id, f'The section "{name}"')
        return Placed(lambda: f"<!--place {parts.sections[name].id}-->")

    def _exhibit(self, parts: Parts, kind: str, name: str, caption: Any) -> Placed:
        exhibits = parts.exhibits(kind)
        _check_known(kind, name, exhibits)
        self._claim(marks.reference(exhibits[name]), f'The {kind} "{name}"')
        own = None if caption is None else str(escape(str(caption)))

        def markup() -> str:
            taken = "".join(parts.take(kind, name))
            # A name can stand for several tables, of which the later ones keep their captions.
            return taken if own is None else marks.CAPTION.sub(lambda _: own, taken, count=1)

        return Placed(markup)

    def _ref(self, parts: Parts, name: str, kind: str | None) -> Placed:
        """Implement `{{ ref(name) }}`: return a link, such as "Table 2", to the named table, figure or section.

        `kind` restricts it to one of those three. If a table and a figure share the name, the link is to the one that
        the user's text inserts, or else to the table.
        """
        kinds = {each: parts.exhibits(each) for each in _KINDS if kind in (None, each)}
        sections = {key: each.id for key, each in parts.sections.items() if each.id != "summary"}
        sections = sections if kind in (None, "section") else {}
        _check_known(kind or "part", name, {key: None for each in (*kinds.values(), sections) for key in each})
        references = [marks.reference(each[name]) for each in kinds.values() if name in each]

        def markup() -> str:
            if references:
                return next((each for each in references if each in self._placed), references[0])
            return f'<a href="#{sections[name]}">Section&nbsp;{marks.section_number(sections[name])}</a>'

        return Placed(markup, is_block=False)

    def _claim(self, key: str, described: str) -> None:
        if key in self._placed:
            raise TextError(f"{described} is placed twice. Place it once, and point to it with `ref`.")
        self._placed.add(key)


def _check_known(kind: str, name: Any, known: Mapping[str, Any]) -> None:
    if str(name) not in known:
        hint = nearest(str(name), {each: f'"{each}"' for each in known})
        raise TextError(f'This report has no {kind} "{name}". {hint} `reportgen values DIR` lists every name.')
