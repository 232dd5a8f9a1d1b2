"""`reportgen diff` prints what changed between two output folders, and can write that as a note for the client."""

from collections.abc import Iterator
from pathlib import Path

from reportgen.audit.compare import indented, printable
from reportgen.audit.manifest import MANIFEST
from reportgen.audit.migrations import read_spec
from reportgen.changes import Change, changes_between
from reportgen.errors import OutputError
from reportgen.render.note import render_note


def main(first: Path, second: Path, out: Path | None = None, exact: bool = False) -> int:
    if out:
        _check_destination(out, first, second)
    changes = changes_between(first, second)
    differs = any(change.is_change for change in changes)
    if differs:
        print("\n\n".join(_paragraphs(changes, exact)))
    else:
        print("No difference in the spec, data, software, model or conclusions.")
    if out:
        note = render_note(changes, read_spec(first), read_spec(second), out.suffix[1:].lower())
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(note)
        print(f"\nWrote {out}")
    return int(differs)


def _check_destination(out: Path, *folders: Path) -> None:
    """Raise unless the note's file has a known format, and lies outside every report's folder."""
    if out.suffix.lower() not in (".pdf", ".html", ".docx"):
        raise OutputError(f"Cannot tell which format {out} should have. End its name with .pdf, .html or .docx.")
    inside = [folder for folder in folders if out.resolve().is_relative_to(folder.resolve())]
    if inside or (out.exists() and out.with_name(MANIFEST).is_file()):
        raise OutputError(f"{out} is in a report's folder, which must hold only what its run wrote. Put it elsewhere.")


def _paragraphs(changes: list[Change], exact: bool) -> Iterator[str]:
    """Yield the paragraphs that `reportgen diff` prints: each conclusion before and now, and then what changed.

    The exact numeric differences follow if `exact`, or if the words show no change.
    """

    def heading(text: str, change: Change) -> str:
        return f"{text} ({change.name}):" if change.name else f"{text}:"

    for change in (each for each in changes if each.answers):
        lines = [heading("The answer", change)]
        for before, now in change.answers:
            pair = [f"Before:    {before or 'Not in that report.'}", f"Now:       {now or 'Not in that report.'}"]
            lines += [f"Unchanged: {now}"] if before == now else pair
        yield "\n  ".join(map(printable, lines))
    for change in changes:
        for text, lines in change.sections.items():
            yield "\n  ".join(map(printable, [heading(text, change), *lines]))
    # Where the words show no change, the exact differences are all that there is to say.
    if exact or not any(each.sections or any(old != new for old, new in each.answers) for each in changes):
        yield from (indented(heading(text, each), lines) for each in changes for text, lines in each.exact.items())
