"""Formats the lists, quotations and advice that error messages share."""

from collections.abc import Iterable, Sequence

SHOWN = 5


def quote(text: str) -> str:
    """Quote a cell for a message, shortened, and with control characters escaped so that none reaches the terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(items: Sequence[str], total: int | None = None) -> str:
    """List the first few of `total` items, as in "a, b, c, d, e and 3 more"."""
    more = (len(items) if total is None else total) - len(items[:SHOWN])
    return ", ".join(items[:SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def some_quoted(texts: Sequence[str], total: int | None = None) -> str:
    """List the first few of `total` texts, each in quotes."""
    return some([quote(text) for text in texts[:SHOWN]], len(texts) if total is None else total)


def leave_out(name: str) -> str:
    """Return the advice on how to drop a column from the predictors."""
    return f"take it out of `predictors` (under `all`, add {quote(name)} to `ignore`)"


def skip_rows_line(rows: Iterable[int]) -> str:
    """Return the line of a spec that skips these rows, for a message to suggest."""
    return f"`data.skip_rows: {sorted(rows)}`"
