"""The Python interface: `run`, and the `Results` that it returns."""

import copy
import html
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd
import pyarrow as pa

from reportgen.data.engines import open_engine
from reportgen.data.new_rows import read_new
from reportgen.data.readers import Source
from reportgen.data.readers.frame import frame_from_arrow
from reportgen.errors import DataError, SpecError
from reportgen.group_folder import raise_failures, summary, write_groups
from reportgen.groups import Groups
from reportgen.job import Job
from reportgen.prediction.new_rows import predict
from reportgen.render.html import render_html
from reportgen.render.index import IndexRow, index_table
from reportgen.render.tables import tables
from reportgen.render.terminal import render_summary
from reportgen.sources import open_spec
from reportgen.spec.loading import SpecSource, parse_formats


class ArrowTable(Protocol):
    """A table with Arrow's PyCapsule interface, such as a polars DataFrame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows: TypeAlias = pd.DataFrame | ArrowTable | str | os.PathLike[str]


def run(spec: SpecSource, data: Rows | None = None) -> "Results":
    """Run a spec, given as a path or a mapping, without writing any file. `data` replaces the spec's `data.path`."""
    valid, source = open_spec(spec, None if data is None else _source(data))
    return _GroupResults(Groups(valid, source)) if valid.for_each else Results(Job.run(valid, source))


def _source(data: Any) -> Source:
    if isinstance(data, str | os.PathLike):
        return Path(data)
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return frame_from_arrow(data)
    raise DataError(f"The data must be an Arrow table, a DataFrame or a path, not a {type(data).__name__}.")


class Results:
    """The results of a run. Each DataFrame in `tables` is also an attribute, such as `results.coefficients`.

    `analyses` has the results of each further analysis by name, and `groups` those of each value of `for_each`.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._cells = tables(job.results)
        self.analyses = {name: Results(each) for name, each in job.further.items()}
        self.groups: dict[str, Results] = {}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result tables by name. They are built on first use, since they take a tenth of a small run's time."""
        frames = {name: pd.DataFrame(rows, columns=header) for name, (header, rows) in self._cells.items()}
        names, matrix = self._job.outcome.rows.correlations
        frames["correlations"] = pd.DataFrame(matrix, index=names, columns=names)
        if observations := self._job.outcome.rows.observations:
            frames["observations"] = pd.DataFrame({"id": observations.ids, **observations.measures})
        return frames

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self.tables:  # unpickling asks before there is any state
            raise AttributeError(f"The results have no '{name}'. Their tables are in `.tables`.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the content of results.json."""
        return copy.deepcopy(self._job.results)

    def write(self, folder: str | os.PathLike[str], formats: Sequence[str] | None = None) -> Path:
        """Write the output folder, by default in the spec's formats, and return its path."""
        self._job.write(Path(folder), parse_formats(formats) if formats else None)
        return Path(folder)

    def predict(self, frame: Rows) -> pd.DataFrame:
        """Predict new rows, and return the columns that `reportgen predict` writes, on the frame's own index."""
        model, source = self._job.outcome.predictor, _source(frame)
        if isinstance(source, pd.DataFrame):  # an empty row would be skipped, so one more column fills every row
            source = source.assign(**{"(row)": 1})
        with open_engine() as engine:
            blocks = [predict(model, rows) for rows in read_new(source, model.columns, self._job.outcome.spec, engine)]
        table = pa.concat_tables(pa.table(block.columns) for block in blocks).to_pandas()
        return table.set_axis(source.index) if isinstance(source, pd.DataFrame) else table

    def __repr__(self) -> str:
        return render_summary(self._job.results, self._job.spec, self._job.assets, self._job.outcome.rows.unnamed)

    def _repr_html_(self) -> str:
        """Return the report for a notebook, in an iframe so that their styles do not affect each other."""
        page = html.escape(render_html(self._job.content(["html"])))
        return f'<iframe title="Report" style="width:100%;height:46rem;border:0" srcdoc="{page}"></iframe>'


class _GroupResults(Results):
    """The results of a spec with `for_each`. Its one table, `index`, also says why a group is not in `groups`."""

    def __init__(self, groups: Groups) -> None:
        self._groups = groups
        self._analysed = {value: groups.analyse(value) for value in groups.sizes}
        self._rows = [
            job if isinstance(job, IndexRow) else groups.row_of(value, job, job.results, ())
            for value, job in self._analysed.items()
        ]
        self.analyses = {}
        self.groups = {value: Results(job) for value, job in self._analysed.items() if isinstance(job, Job)}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        header, rows = index_table(self._rows)
        return {"index": pd.DataFrame(rows, columns=header)}

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the content of each group's results.json, by the group's value."""
        return {value: each.to_dict() for value, each in self.groups.items()}

    def write(self, folder: str | os.PathLike[str], formats: Sequence[str] | None = None) -> Path:
        """Write every group's folder and the index. If a group failed, write the rest and then raise."""
        rows = write_groups(self._groups, Path(folder), parse_formats(formats) if formats else None, self._analysed)
        raise_failures(rows, Path(folder))
        return Path(folder)

    def predict(self, frame: Rows) -> pd.DataFrame:
        raise SpecError("With `for_each`, each group has a model of its own. Use `.groups[VALUE].predict`.")

    def __repr__(self) -> str:
        return summary(self._rows)

    def _repr_html_(self) -> str:
        return str(self.tables["index"].to_html(index=False, na_rep=""))
