"""What a rendered file's bytes depend on, beside its content. Where all of it is the same, so are the bytes."""

import ctypes
import hashlib
import shutil
import subprocess
import zlib
from collections.abc import Iterable
from ctypes.util import find_library
from importlib import metadata

from reportgen.render.word import pandoc_version

Tools = dict[str, str | None]  # versions by name, with None for what cannot be told


def toolchains(formats: Iterable[str]) -> dict[str, Tools]:
    """By the files' suffix. The HTML and the tables depend on nothing but reportgen."""
    wanted = {"svg", *formats}
    return {suffix: tools() for suffix, tools in _TOOLS.items() if suffix in wanted}


def _svg() -> Tools:
    return _packages("matplotlib")


def _pdf() -> Tools:
    return _packages("weasyprint", "pydyf", "fonttools", "pillow") | {
        "pango": _library("pango-1.0", "pango_version_string"),
        "harfbuzz": _library("harfbuzz", "hb_version_string"),
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        "fonts": _fonts(),
    }


def _docx() -> Tools:
    return _packages("matplotlib", "pillow") | {
        "pandoc": pandoc_version(),
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        "fonts": _fonts(),
    }


_TOOLS = {"svg": _svg, "pdf": _pdf, "docx": _docx}


def _packages(*names: str) -> Tools:
    return {name: metadata.version(name) for name in names}


def _library(name: str, function: str) -> str | None:
    """Asked directly, since importing WeasyPrint into this process would take longer than the analysis."""
    try:
        version = getattr(ctypes.CDLL(find_library(name) or name), function)
    except (OSError, AttributeError):
        return None
    version.restype = ctypes.c_char_p
    return str(version().decode())


def _fonts() -> str | None:
    """One hash for the machine's fonts, any of which may supply a character that ours lack."""
    if (program := shutil.which("fc-list")) is None:
        return None
    listed = subprocess.run([program, "--format=%{postscriptname} %{fontversion}\n"], capture_output=True, check=False)
    return hashlib.sha256(b"\n".join(sorted(set(listed.stdout.splitlines())))).hexdigest()[:16]
