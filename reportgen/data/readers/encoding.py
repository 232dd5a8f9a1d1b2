"""Detects the encoding of a text file that does not state one, with chardet."""

import io
import re
from pathlib import Path

import chardet

from reportgen.data.readers.text_grid import open_bytes
from reportgen.data.wording import quote
from reportgen.errors import DataError

# With no list, a table's few words are taken for Big5 and the like. ASCII is read as UTF-8, of which it is a part.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1251", "cp1252", "cp932", "gb18030")
_CLOSE = 0.9  # of the best confidence. Most misreadings have a runner-up above this, and few right readings do
_MOST_CELLS, _CHUNK_BYTES = 1000, 2**16
_CELL = re.compile(rb'[^,;\t"\r\n]+')


def detect_encoding(path: Path) -> str:
    """Return the likeliest encoding. Raise if another is nearly as likely and gives different text."""
    cells = _non_ascii_cells(path)
    best, *rivals = _candidates(cells)
    for rival, cell in ((rival, cell) for rival in rivals for cell in cells):
        if (one := cell.decode(best, "replace")) != (other := cell.decode(rival, "replace")):
            pairs = zip(one.split(), other.split(), strict=False)
            one, other = next((pair for pair in pairs if pair[0] != pair[1]), (one, other))
            raise DataError(
                f"{path.name} does not say how its text is encoded. If it has {quote(one)}, set "
                f"`data.encoding: {best}`; if {quote(other)}, `data.encoding: {rival}`. Or save the file as UTF-8."
            )
    return best


def is_unicode(path: Path) -> bool:
    """Return whether a file's bytes look like UTF-8 (which includes ASCII) or UTF-16."""
    return _candidates(_non_ascii_cells(path))[0].startswith("utf")


def _candidates(cells: list[bytes]) -> list[str]:
    """Return the likeliest encoding, and then those that come close to it."""
    found = chardet.detect_all(b"\n".join(cells), ignore_threshold=True, include_encodings=_ENCODINGS)
    close = [each for each in found if each["confidence"] >= _CLOSE * found[0]["confidence"]]
    names = [(each["encoding"] or "utf-8").lower().removesuffix("-sig") for each in close]
    return names[:1] if names[0].startswith("utf") else names


def _non_ascii_cells(path: Path) -> list[bytes]:
    """Return the first cells that are not ASCII, however far down they stand. chardet scores only 16 KB of text."""
    cells: list[bytes] = []
    with io.BufferedReader(open_bytes(path)) as stream:
        while len(cells) < _MOST_CELLS and (text := stream.read(_CHUNK_BYTES) + stream.readline(_CHUNK_BYTES)):
            lines = () if text.isascii() else (line for line in text.splitlines() if not line.isascii())
            cells += [cell for line in lines for cell in _CELL.findall(line) if not cell.isascii()]
    return list(dict.fromkeys(cells))
