"""`reportgen diff` prints what changed between two output folders."""

from pathlib import Path

from reportgen.audit.compare import indented
from reportgen.audit.diff import compare_runs


def main(first: Path, second: Path) -> int:
    sections = compare_runs(first, second)
    for heading, lines in sections.items():
        print(indented(f"{heading}:", lines))
    if not sections:
        print("No difference in the spec, data, software, model or conclusions.")
    return int(bool(sections))
