"""Looks at the columns of a data file that a model does not use, among which a safeguard seeks units and dates."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.engines import Engine
from reportgen.data.file import DataFile
from reportgen.data.inference.plan import describe
from reportgen.data.inference.roles import key_columns
from reportgen.data.inference.types import CellKinds, count_cell_kinds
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

    def kinds(self, data: Dataset, name: str) -> CellKinds:
        """Return the kinds of cell in a column's first rows. A column that cannot be read has none."""

        def count() -> CellKinds:
            table = self.file.table(self.spec, self.engine)
            with suppress(ReportgenError):
                field = describe(table, data.spec, name)
                return count_cell_kinds([table.sample], [field], self.engine)[field]
            return CellKinds()

        return self.file.once(("kinds", name, self.spec.data.model_dump(exclude={"only"}, warnings=False)), count)

    def codes(self, data: Dataset, name: str) -> Ints:
        """Return a code for each used row's value of a column, or -1 where it is missing."""
        labels = self.file.labels(self.spec.model_copy(update={"columns": data.spec.columns}), name, self.engine)
        codes = np.concatenate(labels.codes)[data.used_in_file()].astype(np.int64)
        return np.where(codes == labels.names.index(MISSING_VALUE), -1, codes)
