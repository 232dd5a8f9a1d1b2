"""The versions of the tools that a rendered file's bytes depend on. With the same tools, the bytes are the same."""

import ctypes
import hashlib
import shutil
import subprocess
import zlib
from collections.abc import Iterable
from ctypes.util import find_library
from functools import cache
from importlib import metadata

from reportgen.render.word import pandoc_version

Tools = dict[str, str | None]  # versions by name, with None for what cannot be told


def toolchains(formats: Iterable[str]) -> dict[str, Tools]:
    """Return the tools' versions for SVG and these formats, by suffix. HTML and CSV depend on reportgen alone."""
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
    return {name: _version(name) for name in names}


_version = cache(metadata.version)  # each call parses a package's whole description


def _library(name: str, function: str) -> str | None:
    """Return a C library's version, through ctypes, since importing WeasyPrint would take longer than the analysis."""
    try:
        version = getattr(ctypes.CDLL(find_library(name) or name), function)
    except (OSError, AttributeError):
        return None
    version.restype = ctypes.c_char_p
    return str(version().decode())


def _fonts() -> str | None:
    """Return one hash of the machine's installed fonts, any of which may supply a character that ours lack."""
    if (program := shutil.which("fc-list")) is None:
        return None
    listed = subprocess.run([program, "--format=%{postscriptname} %{fontversion}\n"], capture_output=True, check=False)
    return hashlib.sha256(b"\n".join(sorted(set(listed.stdout.splitlines())))).hexdigest()[:16]
