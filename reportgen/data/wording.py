"""Small pieces that error messages share."""

from collections.abc import Iterable, Sequence

SHOWN = 5


def quote(text: str) -> str:
    """A cell as a message shows it: short, and with no control character to reach the terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(items: Sequence[str], total: int | None = None) -> str:
    more = (len(items) if total is None else total) - len(items[:SHOWN])
    return ", ".join(items[:SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def some_quoted(texts: Sequence[str], total: int | None = None) -> str:
    return some([quote(text) for text in texts[:SHOWN]], len(texts) if total is None else total)


def leave_out(name: str) -> str:
    return f"take it out of `predictors` (under `all`, add {quote(name)} to `ignore`)"


def skip_rows_line(rows: Iterable[int]) -> str:
    return f"`data.skip_rows: {sorted(rows)}`"
