"""The Jinja sandbox. Templates see plain data and a few filters, and can load only other templates."""

import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from jinja2 import DictLoader, FileSystemBytecodeCache, StrictUndefined, TemplateSyntaxError
from jinja2.bccache import Bucket

from reportgen.errors import OutputError
from reportgen.render import numbers
from reportgen.render.assets import Assets, built_in_templates
from reportgen.render.names import printable
from reportgen.render.pictures import data_url
from reportgen.render.read_only import Sandbox
from reportgen.render.table_layout import lay_out_table
from reportgen.version import VERSION


class _CompiledTemplates(FileSystemBytecodeCache):
    """A disk cache of compiled templates, which are slow to compile. A full or read-only disk is no error."""

    def __init__(self, private: Iterable[str]) -> None:
        """`private` names the user's own templates, which may hold a client's text and so are never cached."""
        super().__init__(pattern=f"reportgen-{VERSION}-%s.cache")
        self._private = {self.get_cache_key(name) for name in private}

    def dump_bytecode(self, bucket: Bucket) -> None:
        if bucket.key in self._private:
            return
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _environment(assets: Assets) -> Sandbox:
    """Return the sandboxed Jinja environment, in which the user's templates override the built-in ones."""
    return _sandbox(tuple(assets.templates.items()))


@cache
def _sandbox(overrides: tuple[tuple[str, str], ...]) -> Sandbox:
    built_in = built_in_templates()
    sources = {name: content.decode() for name, content in built_in.items() if not name.startswith("fonts/")}
    sandbox = Sandbox(
        # A replacement can still reach the original, as default/<name>.
        loader=DictLoader({f"default/{name}": text for name, text in sources.items()} | sources | dict(overrides)),
        autoescape=lambda name: not str(name).endswith(".txt"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],  # for users' templates
    )
    with suppress(OSError, RuntimeError):
        sandbox.bytecode_cache = _CompiledTemplates(private=dict(overrides))
    sandbox.filters |= numbers.FILTERS
    sandbox.globals["lay_out_table"] = lay_out_table
    sandbox.globals["font"] = lambda name: data_url("font/woff", built_in[f"fonts/{name}.woff"])
    del sandbox.globals["lipsum"], sandbox.filters["random"]  # a report is the same on every run
    return sandbox


def render(name: str, assets: Assets, context: dict[str, Any]) -> str:
    """Return the output of the named template with these variables, and with no control characters."""
    with _blaming_templates(assets):
        return printable(_environment(assets).get_template(name).render(context))


def exports(name: str, assets: Assets, context: dict[str, Any]) -> dict[str, Any]:
    """Return the macros and variables that a template defines, with the user's definitions over the built-in ones."""
    files = [f"default/{name}", name] if name in assets.templates else [name]
    with _blaming_templates(assets):
        modules = [_environment(assets).get_template(file).make_module(context) for file in files]
    return {key: value for module in modules for key, value in vars(module).items() if not key.startswith("_")}


def words(assets: Assets, wordings: Sequence[str], nouns: dict[str, str]) -> dict[str, Any]:
    """Return the phrases for figures and tables from the template words.txt, as {group: {key: phrase}}.

    The variants for the model's family (`wordings`) override the general ones, and the user's file overrides ours.
    """
    built_in, own = (exports(name, assets, nouns) for name in ("default/words.txt", "words.txt"))
    with _blaming_templates(assets):
        layers = [
            layer
            for file in (built_in, own)
            for layer in (file, *(file.get("by_family", {}).get(wording, {}) for wording in wordings))
        ]
        return {
            name: {key: phrase for layer in layers for key, phrase in layer.get(name, {}).items()} for name in built_in
        }


@contextmanager
def _blaming_templates(assets: Assets) -> Iterator[None]:
    """Turn a failure in rendering into a message about the user's templates. With none, the traceback is kept."""
    try:
        yield
    except Exception as error:
        if not assets.templates:
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        location = ", ".join(assets.templates) + (f", line {frames[-1].lineno}" if frames else "")
        if isinstance(error, TemplateSyntaxError):
            location = f"{error.name}, line {error.lineno}"
        cause = f"{type(error).__name__}: {error}"
        raise OutputError(f"Your template failed ({location}). {cause}. Correct it, or remove it.") from None
