"""Opens a second file, of rows to predict or to hold out, with as many of the spec's reading options as suit it."""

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
    """Open a second file with the first set of reading options that finds the required columns.

    A row that may be a total is kept, since a prediction for it does no harm. With `is_scored` it raises instead, since
    its error would spoil the score.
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
    """Yield sets of reading options to try, from the one that keeps most of the spec's to the one that keeps fewest."""
    plain = Data(missing=data.missing, encoding=_encoding(source, data))
    sheet = plain.model_copy(update={"sheet": data.sheet})
    laid_out = sheet.model_copy(update={"separator": data.separator, "header_row": data.header_row})
    ways = [laid_out, sheet, plain, Data(missing=data.missing)]
    return (way for index, way in enumerate(ways) if way not in ways[:index])


def _encoding(source: Source, data: Data) -> str | None:
    """Return the spec's encoding if it should apply to a second file, or None to have the encoding detected.

    UTF-8 and UTF-16 show in a file's bytes, and so outrank the spec. Legacy encodings may not show.
    """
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
    """Open a table. A row that may be a summary raises if `doubt_stops`, and is otherwise taken for data."""
    try:
        return open_table(source, data)
    except DoubtfulRowsError as error:
        if doubt_stops:
            advice = (
                "If it is data, set `data.skip_rows: []`. If not, give `holdout` a rule, or a file without that row."
            )
            raise DoubtfulRowsError(error.finding, advice, error.certain, error.doubtful) from None
        return open_table(source, data.model_copy(update={"skip_rows": error.certain}))
