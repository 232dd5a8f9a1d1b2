"""Opening a second file, of rows to predict or to hold out, as the spec says wherever that applies to it."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path

from reportgen.data.readers import READERS, Source, open_table
from reportgen.data.readers.encoding import is_unicode
from reportgen.data.readers.extent.finder import DoubtfulRowsError
from reportgen.data.readers.hashing import content_hash
from reportgen.data.readers.table import Table, reading
from reportgen.errors import DataError
from reportgen.spec.grammar import Header
from reportgen.spec.models import Data


def open_other_file(source: Source, data: Data, required: Sequence[str], *, is_scored: bool = False) -> Table:
    """By the first way of reading that finds the required columns.

    A prediction for a row that may be a total does no harm, but its error would spoil a score.
    """
    is_declared = data.skip_rows is not None or data.last_row is not None
    if is_declared and content_hash(source) == data.sha256:  # row numbers hold for no other file
        return open_table(source, data)
    opened, failure = None, None
    for way in _ways(source, data):
        try:
            table = _open(source, way, doubt_stops=is_scored and not is_declared)
        except DoubtfulRowsError:
            raise
        except DataError as error:
            failure = error
            continue
        header = Header(list(table.header.values()))
        if all(map(header.matches, required)):
            return table
        opened = table
    if opened is None:
        raise failure or DataError("The file cannot be read.")
    return opened


def _ways(source: Source, data: Data) -> Iterator[Data]:
    """From the one that keeps most of the spec's keys for reading to the one that keeps fewest."""
    plain = Data(missing=data.missing, encoding=_encoding(source, data))
    sheet = plain.model_copy(update={"sheet": data.sheet})
    laid_out = sheet.model_copy(update={"separator": data.separator, "header_row": data.header_row})
    ways = [laid_out, sheet, plain, Data(missing=data.missing)]
    return (way for place, way in enumerate(ways) if way not in ways[:place])


def _encoding(source: Source, data: Data) -> str | None:
    """UTF-8 and UTF-16 show in a file's bytes, and so outrank the spec. Which older encoding it has, they may not."""
    if data.encoding is None or not isinstance(source, Path):
        return None
    if not source.is_file() or source.suffix.lower() in READERS:
        return data.encoding if source.suffix.lower() == Path(data.path or "").suffix.lower() else None
    stated = codecs.lookup(data.encoding).name
    with reading(source):
        either_is_unicode = is_unicode(source) or stated.startswith("utf")
    lacks_a_bom = stated.endswith(("-le", "-be"))
    return None if either_is_unicode and not lacks_a_bom else data.encoding


def _open(source: Source, data: Data, *, doubt_stops: bool) -> Table:
    try:
        return open_table(source, data)
    except DoubtfulRowsError as error:
        if doubt_stops:
            raise DoubtfulRowsError(
                f"{error.finding}. If it is data, set `data.skip_rows: []`. If not, give `holdout` a rule, or "
                "a file without that row.",
                error.finding,
                error.certain,
                error.doubtful,
            ) from None
        return open_table(source, data.model_copy(update={"skip_rows": error.certain}))
