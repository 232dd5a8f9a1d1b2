"""Where rows end in delimited text, given that a quoted cell may hold line ends."""

import re
from functools import cache

_TAIL = 2**16


@cache
def _patterns(separator: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    edge = re.escape(separator) + r"\r\n"
    one_line = r'"(?:[^"\r\n]++|"")*+"'
    # Over several lines, the closing quote must end the cell, or two stray quotes would swallow the rows between.
    many_lines = rf'"(?:[^"]++|"")*+"(?= *[{edge}])'
    literal = rf'(?<=[^{edge}])"'
    rows = rf'(?:(?:[^"\r\n]++|{literal}|{one_line}|{many_lines})*+[\r\n])*+'
    # A lone quote after ordinary text either closes a cell or is a literal, so what follows is outside quotes.
    return re.compile(rows.encode()), re.compile(rf'[^"{edge}]"(?=[{edge}])'.encode())


def end_of_sound_rows(text: bytes, separator: str, start: int = 0) -> int:
    """Where the last whole row ends, or the first with a quote that does not close begins."""
    match = _patterns(separator)[0].match(text, start)
    return match.end() if match else start


def last_row_end(text: bytes, separator: str) -> int:
    """For text that starts with a row and is cut off anywhere. Zero if it holds no whole row."""
    if text.endswith(b"\r"):  # perhaps half of a line end
        text = text[:-1]
    last_quote = text.rfind(b'"')
    if last_quote < 0:
        newline = text.rfind(b"\n")
        return max(newline, text.rfind(b"\r", newline + 1)) + 1
    outside = _patterns(separator)[1].search(text, max(0, last_quote - _TAIL))
    if outside and (end := end_of_sound_rows(text, separator, outside.end())) > outside.end():
        return end
    return end_of_sound_rows(text, separator)
