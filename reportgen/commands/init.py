"""`reportgen init`."""

from pathlib import Path

from reportgen.data.starter import starter_spec
from reportgen.spec.models import Goal


def main(data: Path, response: str, goal: Goal, focus: str | None) -> int:
    print(starter_spec(data, response, goal, focus), end="")
    return 0
