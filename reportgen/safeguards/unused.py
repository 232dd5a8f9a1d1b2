"""Looks at the columns of a data file that a model does not use, among which a safeguard seeks units and dates."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.engines import Engine
from reportgen.data.file import DataFile
from reportgen.data.filtering.quality import FEWEST_UNITS
from reportgen.data.inference.plan import describe
from reportgen.data.inference.roles import key_columns
from reportgen.data.inference.types import CellKinds, kinds_of
from reportgen.data.parsing.cells import Field
from reportgen.data.population import MISSING_VALUE
from reportgen.errors import ReportgenError
from reportgen.spec.models import Spec


@dataclass(frozen=True)
class FileColumns:
    """The columns of the file that `spec` reads."""

    spec: Spec
    file: DataFile
    engine: Engine

    @cached_property
    def names(self) -> list[str]:
        return list(self.file.table(self.spec, self.engine).header.values())

    def unused(self, data: Dataset) -> list[str]:
        """Return the file's columns that are neither in the model nor among its keys."""
        used = {*data.columns, *(column.name for column in key_columns(data.spec).values()), data.spec.data.id}
        return [name for name in self.names if name not in used and self.names.count(name) == 1]

    def kinds(self, data: Dataset) -> dict[str, CellKinds]:
        """Return the kinds of cell in each unused column, leaving out any that cannot be read.

        The first rows decide, unless they hold only a few different words, or nothing. A file that is sorted by such a
        column may have hundreds of its values later on, and so all its rows are counted.
        """
        table, fields = self.file.table(self.spec, self.engine), []
        for name in self.unused(data):
            with suppress(ReportgenError):
                fields.append(describe(table, data.spec, name))
        found: dict[Field, CellKinds] = {}
        with suppress(ReportgenError):
            found = kinds_of(table, fields, self.engine, whole=False)
            unsure = [column for column, kinds in found.items() if _shows_little(kinds)]
            found |= kinds_of(table, unsure, self.engine, whole=True)
        return {column.name: kinds for column, kinds in found.items()}

    def codes(self, data: Dataset, name: str) -> Ints:
        """Return a code for each used row's value of a column, or -1 where it is missing."""
        labels = self.file.labels(self.spec.model_copy(update={"columns": data.spec.columns}), name, self.engine)
        codes = np.concatenate(labels.codes)[data.used_in_file()].astype(np.int64)
        return np.where(codes == labels.names.index(MISSING_VALUE), -1, codes)


def _shows_little(kinds: CellKinds) -> bool:
    return kinds.words.distinct < FEWEST_UNITS and kinds.words.count >= kinds.numbers.count
