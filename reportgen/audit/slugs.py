"""Names the folders of groups and of further analyses, so that they are safe and distinct on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_LONGEST = 40
# Windows keeps the first few for devices, and an output folder has the last two of its own.
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|private|inputs")


def slugs(names: Collection[str]) -> dict[str, str]:
    """Return a folder's name for each name, in lower-case ASCII: "Birth weight" gives `birth-weight`.

    Where that would be reserved or shared, or would lose letters, it ends in two hyphens and a hash of the whole name.
    """
    plain = {name: _words(name) for name in names}
    short = {name: "-".join(re.findall("[a-z0-9]+", words))[:_LONGEST].rstrip("-") for name, words in plain.items()}
    uses = Counter(short.values())

    def slug(name: str, start: str) -> str:
        if start and start == plain[name] and uses[start] == 1 and not _RESERVED.fullmatch(start):
            return start
        return f"{start or 'value'}--{hashlib.sha256(name.encode()).hexdigest()[:10]}"

    return {name: slug(name, start) for name, start in short.items()}


def _words(name: str) -> str:
    """Return a name's words in lower case and without accents, joined by hyphens."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return "-".join(re.findall(r"[^\W_]+", letters.casefold()))
