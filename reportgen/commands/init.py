"""`reportgen init`."""

from pathlib import Path

from reportgen.data.starter import starter_spec
from reportgen.errors import SpecError
from reportgen.spec.models import Goal


def main(data: Path, response: str, goal: Goal, focus: str | None) -> int:
    if focus and goal != "effect":
        raise SpecError("--focus applies only with --goal effect. Remove it, or change the goal.")
    print(starter_spec(data, response, goal, focus), end="")
    return 0
