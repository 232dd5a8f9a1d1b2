"""A text file's encoding, by one call to chardet."""

import re
from pathlib import Path

import chardet

from reportgen.data.readers.text_grid import open_bytes

_HEAD_BYTES = 2**20
# With no list, a table's few words are taken for Big5 and the like.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1251", "cp1252", "cp932", "gb18030")
# chardet takes no prior, so a few common words of Western languages decide where a lone accent cannot.
_WESTERN_PRIOR = b"de la que "


def detect_encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        sample = _telling_cells(stream.read(_HEAD_BYTES))
    found = chardet.detect(sample, max_bytes=2 * _HEAD_BYTES, include_encodings=_ENCODINGS)
    return (found["encoding"] or "utf-8").lower().removesuffix("-sig")


def _telling_cells(head: bytes) -> bytes:
    """The distinct cells that are not ASCII. chardet scores 16 KB of byte pairs, in which digits would drown them.

    An ASCII file gives nothing, which chardet calls UTF-8 without loading its models.
    """
    lines = head.splitlines()
    whole_lines = lines[:-1] if len(head) == _HEAD_BYTES else lines
    # UTF-16 cannot be cut into cells as bytes. Its byte order mark comes before its first NUL, and is enough.
    text = b"\n".join(line for line in whole_lines if not line.isascii()).partition(b"\0")[0]
    # No byte of a CP932 or GB18030 character is one of these, though it may be a pipe.
    cells = [cell for cell in dict.fromkeys(re.split(rb'[,;\t"\n]', text)) if not cell.isascii()]
    return b" ".join([*cells, _WESTERN_PRIOR]) if cells else b""
