"""Records a run's exact library versions in requirements.txt, and builds the command that verifies with them."""

import re
import shlex
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from reportgen.version import VERSION

REQUIREMENTS = "requirements.txt"

# The libraries whose versions the report prints.
LIBRARIES = ("jinja2", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scipy", "statsmodels", "weasyprint")
# The commit of each release, as in CHANGELOG.md.
RELEASES = {
    "0.1.0": "7717ded95b95077e036738ca380e4a5b3ce96ad8",
    "0.2.0": "fa64d41ef4af5b8145916f9140e0be4ccb90f84c",
    "0.2.1": "fa4f998f3ce0cbde0fc124589d57380463c1d87e",
    "0.3.0": "1db503b146cf835a1ca478e102ad1b8b0eea47a3",
}

_RENDERING_LIBRARIES = ("fonttools", "pillow", "pydyf")  # the manifest has these under `renderers`
_READ_BY_PYREADSTAT = ("spss", "stata", "sas")
_VERSION = r"[0-9][0-9A-Za-z.+!]{0,39}"
_CLONE = Path(__file__).resolve().parents[2]  # where this code runs from a clone


def is_version(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(_VERSION, text) is not None


def dependencies(data_format: str = "") -> dict[str, str | None]:
    """Return the version of each library that reportgen needs, directly or not, or None where it is not installed.

    Requirements for other platforms count too, so that a folder from another platform names no unknown library.
    """
    return _with_their_dependencies("reportgen", *LIBRARIES, *_readers(data_format))


@cache
def _with_their_dependencies(*names: str) -> dict[str, str | None]:
    """Return the installed version, or None, of these packages and of all that they require in turn."""
    found: dict[str, str | None] = {}
    seen: set[str] = set()
    wanted = list(names)
    while wanted:
        # "fontTools[woff]>=4.59" is the name fonttools, with the extra woff.
        name, extras = re.findall(r"([\w.-]+)\s*(?:\[(.*?)\])?", wanted.pop())[0]
        name = re.sub(r"[-_.]+", "-", name).lower()
        if f"{name}[{extras}]" in seen:
            continue
        seen.add(f"{name}[{extras}]")
        try:
            package = metadata.metadata(name)
        except metadata.PackageNotFoundError:
            found[name] = None
            continue
        found[name] = package["Version"]
        for requirement in package.get_all("Requires-Dist", []):
            needed_for = set(re.findall(r"""extra\s*==\s*["'](.*?)["']""", requirement))
            if not needed_for or needed_for & set(extras.replace(" ", "").split(",")):
                wanted.append(requirement)
    # reportgen is in no package index, so its name in a requirements file could only fetch a stranger's package.
    return {name: found[name] for name in sorted(found) if name != "reportgen"}


def _readers(data_format: str) -> list[str]:
    return ["pyreadstat"] if data_format in _READ_BY_PYREADSTAT else []


def requirements_text(data_format: str) -> bytes:
    return "".join(f"{name}=={version}\n" for name, version in dependencies(data_format).items() if version).encode()


def read_pins(requirements: bytes) -> dict[str, str] | None:
    """Parse requirements.txt into versions by name. Return None if any line is not `name==version`, such as a URL."""
    text, line = requirements.decode("ascii", errors="replace"), rf"([a-z0-9][a-z0-9-]*)==({_VERSION})\n"
    return dict(re.findall(line, text)) if re.fullmatch(f"(?:{line})+", text) else None


def release_source(release: str) -> tuple[list[str], str]:
    """Return uv's options for installing a release from a clone, and a sentence on what the user must fill in."""
    in_clone = (_CLONE / ".git").exists() and (_CLONE / "pyproject.toml").exists()
    if in_clone and release == VERSION:  # uv would otherwise reuse its build of an earlier state of the clone
        return ["--refresh-package", "reportgen", "--from", str(_CLONE)], ""
    url = _CLONE.as_uri() if in_clone else "file:///CLONE"
    blanks = [] if in_clone else ["the path of a clone of reportgen for /CLONE"]
    blanks += [] if release in RELEASES else [f"the commit that CHANGELOG.md gives for {release} for COMMIT"]
    return ["--from", f"git+{url}@{RELEASES.get(release, 'COMMIT')}"], f" Put {' and '.join(blanks)}." * bool(blanks)


def uv_command(
    source: list[str], versions: Mapping[str, object], constraints: Path | None, data_format: str, arguments: list[str]
) -> str:
    """Return the shell command that runs `reportgen` with these arguments, on the versions that a folder records.

    A folder is not trusted, so it chooses only version numbers, and never a package or where one comes from. Its
    requirements.txt is given as constraints, which install nothing by themselves. uvx, unlike `uv run`, reads no
    settings from the working directory.
    """
    words = ["uvx"]
    if python := re.match(r"3\.[0-9]+", str(versions.get("python"))):
        words += ["--python", python[0]]
    if constraints:
        words += ["--constraints", str(constraints)]
    else:  # folders before format 3 have only the manifest's versions
        pinned = [name for name in (*LIBRARIES, *_RENDERING_LIBRARIES) if is_version(versions.get(name))]
        words += ["--with", ",".join(f"{name}=={versions[name]}" for name in pinned)] if pinned else []
    words += [word for name in _readers(data_format) for word in ("--with", name)]
    return shlex.join([*words, *source, "reportgen", *arguments])
