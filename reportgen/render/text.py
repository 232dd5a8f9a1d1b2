"""The rendering of an author's text, which is Markdown with Jinja's expressions, as HTML.

Jinja runs first. Whatever an expression gives is set aside, and a token stands for it while the Markdown is parsed.
So a value from the data stays text whatever it holds, and a table or a figure keeps its own markup.
"""

import hashlib
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, Undefined, UndefinedError, pass_context
from jinja2.utils import missing
from markupsafe import Markup, escape

from reportgen.errors import OutputError
from reportgen.render import numbers
from reportgen.render.names import printable
from reportgen.render.read_only import Sandbox
from reportgen.render.values import Absent, Value, listed, path_to

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_RAW = "To print braces as they are, put them between {% raw %} and {% endraw %}."
_RAW_BLOCK = re.compile(r"\{%\W*raw\b.*?endraw\W*%\}|\{#.*?#\}", re.DOTALL)
_FILE = "<text>"
_SILENT = "\x04"  # stands where a statement or `expect` printed nothing, so that its line can be taken out
_SILENT_LINE = re.compile(rf"(?m)^[ \t]*{_SILENT}[ \t{_SILENT}]*\n")


class TextError(Exception):
    """A mistake in an author's text. `AuthorsText` adds the file and the line."""


@dataclass(frozen=True)
class Placed:
    """Deferred HTML, as `{{ table(...) }}` or `{{ ref(...) }}` returns in a user's text. `markup()` produces it."""

    markup: Callable[[], str]
    is_block: bool = True

    def __str__(self) -> str:
        raise TextError("A part or a reference must stand alone between its braces, and not be joined to other text.")


@dataclass(frozen=True)
class _Named:
    """A `Value` with the dotted path, such as `by.Job`, by which a user's text named it, for error messages."""

    _value: Value
    _path: str

    def __str__(self) -> str:
        if not isinstance(text := self._value.text, Absent):
            return text
        inside = [path for path, _ in listed(self._value, self._path)][:6] if not self._value.lacking else []
        raise TextError(f"`{self._path}` {text.reason}." + (f" It has {', '.join(inside)}." if inside else ""))

    def __iter__(self) -> Any:
        return iter(self._value)


def nearest(typed: str, choices: Mapping[str, str]) -> str:
    """Return a sentence that gives the names nearest to an unknown one. `choices` maps each name to how it is typed."""
    folded = {name.casefold(): shown for name, shown in choices.items()}
    if near := get_close_matches(typed.casefold(), folded, n=3):
        return f"Did you mean {' or '.join(folded[name] for name in near)}?"
    shown = list(choices.values())
    return f"The names here are {', '.join(shown[:20])}{' and more' * (len(shown) > 20)}." if shown else "It has none."


def _looked_up(value: Any, path: str) -> Any:
    """Wrap a value for the Jinja expressions of a user's text, so that errors can name its dotted `path`.

    An `Absent` value is an error if used, but can be tested by `is defined`.
    """
    if isinstance(value, Absent):
        return StrictUndefined(f"`{path}` {value.reason}.")
    return _Named(value, path) if isinstance(value, Value) else value


class _TextSandbox(Sandbox):
    """The sandbox of an author's text. It has no loader, and so reaches no other file."""

    def __init__(self, top_names: list[str], finalize: Callable[..., str]) -> None:
        class Unknown(StrictUndefined):
            def __init__(self, hint: str | None = None, obj: Any = missing, name: Any = None, **more: Any) -> None:
                if hint is None and (obj is missing or isinstance(obj, Mapping)):
                    choices = {str(each): f"`{each}`" for each in (top_names if obj is missing else obj)}
                    hint = f"`{name}` is not a known name. {nearest(str(name), choices)} {_RAW * (obj is missing)}"
                super().__init__(hint, obj, name, **more)

        super().__init__(undefined=Unknown, finalize=finalize, keep_trailing_newline=True)
        self.filters |= numbers.FILTERS
        del self.globals["lipsum"], self.filters["random"]  # a report is the same on every run

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute) if isinstance(obj, _Named) else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if not isinstance(obj, _Named):
            return super().getitem(obj, argument)
        value, name = obj._value, str(argument)
        path = path_to(obj._path, name)
        if name in value.names:
            return _looked_up(value.names[name], path)
        if value.lacking:
            return _looked_up(value.lacking, obj._path)
        choices = {each: f"`{path_to(obj._path, each)}`" for each in value.names}
        return StrictUndefined(f"`{path}` is not a known name. {nearest(name, choices)}")


def _expect(test: Any, message: str = "The text expects something that is no longer so") -> Placed:
    if not isinstance(test, bool | Undefined):
        raise TextError("`expect` needs a test that is true or false, such as `answer.is_lower` or `answer.value < 5`.")
    if not test:
        raise TextError(f"{str(message).rstrip('.')}. This no longer holds: correct the text, or its `expect`.")
    return Placed(str, is_block=False)


class AuthorsText:
    """A user's Markdown text whose Jinja expressions have been evaluated, ready to be converted by `html`.

    A table or figure that the text inserts leaves its standard section only when `html` is called.
    """

    def __init__(self, source: str, file: str, names: Callable[[], Mapping[str, Any]]) -> None:
        """Run the expressions in `source` with these names, or raise an OutputError that names the file and line."""
        self._file, self._set_aside = file, list[Placed]()
        self._key = f"\x02{int(hashlib.sha256(source.encode()).hexdigest()[:16], 16)}."  # which no data can foresee
        self._token = re.compile(rf"{re.escape(self._key)}(\d+)\x03")
        self._markdown = printable(source)
        if re.search("{[{%#]", source):
            variables = {name: _looked_up(value, name) for name, value in names().items()} | {"expect": _expect}
            self._markdown = self._run(self._markdown, variables)
        if address := re.search(r"\]\([^)\s]*\{\{", _RAW_BLOCK.sub(lambda raw: "\n" * raw[0].count("\n"), source)):
            line = address.string.count("\n", 0, address.start()) + 1
            raise OutputError(f"{file}, line {line}: A link or a picture cannot take its address from a value.")

    def html(self, parser: "MarkdownIt", name: str, top_heading: int) -> Markup:
        """Return the text as HTML, in which its highest headings are of level `top_heading`. Ids start with `name`."""
        state: dict[str, Any] = {}
        tokens = parser.parse(self._markdown, state)
        headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
        levels = sorted({token.tag for token in headings})
        for number, token in enumerate(headings[::2], 1):
            token.attrSet("id", f"{name}-{number}")
        for token in headings:
            token.tag = f"h{min(6, top_heading + levels.index(token.tag))}"
        page = parser.renderer.render(tokens, parser.options, state)
        page = re.sub(rf"<p>({self._token.pattern})</p>", self._block_or_paragraph, page)
        # Inside a tag, as in a picture's description, only text will do.
        page = re.sub(r"<[^<>]+>", lambda tag: self._with_results(tag[0], as_text=True), page)
        return Markup(printable(self._with_results(page)))

    def _run(self, source: str, variables: Mapping[str, Any]) -> str:
        sandbox = _TextSandbox(list(variables), pass_context(lambda _, value: self._stand_in(value)))
        try:
            code = sandbox.compile(re.sub(r"(?m)(?<=[%#]\})(?=[ \t]*$)", _SILENT, source), filename=_FILE)
            markdown = sandbox.template_class.from_code(sandbox, code, sandbox.globals).render(variables)
        except TemplateSyntaxError as error:
            cause = f"{str(error.message).rstrip('.')}. {_RAW}"
            raise OutputError(f"{self._file}, line {error.lineno}: {cause}") from None
        except (TextError, TemplateError, ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE]
            cause = str(error).strip()
            if "no loader" in cause:
                cause = "The text cannot include another file."
            elif isinstance(error, UndefinedError):
                cause += " `reportgen values DIR` lists every name."
            raise OutputError(f"{self._file}, line {lines[-1] if lines else 1}: {cause}") from None
        return _SILENT_LINE.sub("", markdown).replace(_SILENT, "")

    def _stand_in(self, value: Any) -> str:
        """Store a Jinja expression's result, and return a placeholder token that survives the parsing of Markdown."""
        if isinstance(value, Placed):
            if value.markup is str:
                return _SILENT
        elif type(value) is Undefined:  # from `"text" if test`, without an `else`
            return ""
        elif value is None:
            raise TextError("This has no value: it is undefined, or was withheld to protect individuals.")
        elif callable(value) and not isinstance(value, Undefined):
            raise TextError('This is a function, and needs its brackets, as in `summary()` or `table("effects")`.')
        elif not isinstance(value, str | int | float | _Named | Undefined):
            raise TextError("This is a list or a group of values. Name one of them.")
        else:
            text = str(value)
            value = Placed(lambda: escape(text), is_block=False)
        self._set_aside.append(value)
        token = f"{self._key}{len(self._set_aside) - 1}\x03"
        return f"\n\n{token}\n\n" if value.is_block else token

    def _block_or_paragraph(self, paragraph: re.Match[str]) -> str:
        return paragraph[1] if self._set_aside[int(paragraph[2])].is_block else paragraph[0]

    def _with_results(self, markup: str, *, as_text: bool = False) -> str:
        """Replace each placeholder token in the HTML by its Jinja expression's result, without tags if `as_text`."""

        def content(token: re.Match[str]) -> str:
            # A result can itself hold tokens, where it comes from a `set` block.
            given = self._with_results(self._set_aside[int(token[1])].markup())
            return escape(Markup(given).striptags()) if as_text else given

        return self._token.sub(content, markup)
