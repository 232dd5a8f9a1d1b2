"""`reportgen init` writes a commented starter spec for a data file."""

import os
from pathlib import Path

from reportgen.errors import OutputError
from reportgen.spec.loading import parse_reading
from reportgen.spec.models import GoalName
from reportgen.starter.first_spec import starter_spec


def main(data: Path, response: str, goal: GoalName, focus: str | None, out: Path | None, **reading: object) -> int:
    if out is not None and out.exists():
        raise OutputError(f"{out} exists, and `init` replaces nothing. Remove it, or give --out another name.")
    stated = parse_reading({**reading, "path": _path_in_spec(data, out).as_posix()})
    text = starter_spec(data, response, goal, focus, stated)
    if out is None:
        print(text, end="")
        return 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("xb") as file:
        file.write(text.encode())
    print(f"Wrote {out}. Look it over, then: reportgen run {out}")
    return 0


def _path_in_spec(data: Path, out: Path | None) -> Path:
    """Return the data file's path as the new spec must give it, which is relative to the spec's own folder."""
    if out is None or data.is_absolute():
        return data
    target, folder = data.parent.resolve() / data.name, out.parent.resolve()
    return Path(os.path.relpath(target, folder)) if target.drive == folder.drive else target
