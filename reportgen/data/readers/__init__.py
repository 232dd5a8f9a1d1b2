"""Opens data in any format as a `Table`: a header, and parts that can be read independently."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from reportgen.data.readers.delimited import open_delimited
from reportgen.data.readers.excel import open_excel
from reportgen.data.readers.folder import open_folder
from reportgen.data.readers.frame import open_frame
from reportgen.data.readers.labelled import LABELLED_FORMATS, open_labelled
from reportgen.data.readers.parquet import open_parquet
from reportgen.data.readers.table import Table, reading
from reportgen.spec.models import Data

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = Union[Path, "DataFrame"]

# By suffix. Any other file is taken for delimited text.
READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_excel),
    **dict.fromkeys((".parquet", ".parq", ".pq"), open_parquet),
    **dict.fromkeys(LABELLED_FORMATS, open_labelled),
}


def open_table(source: Source, data: Data) -> Table:
    """Open a DataFrame, a folder of parts, or a file with the reader that its suffix calls for."""
    if not isinstance(source, Path):
        return open_frame(source, data)
    with reading(source):
        if source.is_dir():
            return open_folder(source, data, open_table)
        source.stat()  # so that an absent file gets one message, whichever library would have opened it
        return READERS.get(source.suffix.lower(), open_delimited)(source, data)
