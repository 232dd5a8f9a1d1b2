"""Implements `lag(x, n)`. The columns that lags need are held in memory, and a row finds its lags by unit and time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Floats, Ints
from reportgen.data.arrow import Array, from_numpy, take, to_floats
from reportgen.data.deriving.kinds import Typed, ValueKind
from reportgen.data.deriving.operations import Columns, evaluate
from reportgen.data.parsing.dates import iso_time, shifted
from reportgen.data.parsing.periods import IRREGULAR_ADVICE, Calendar
from reportgen.data.wording import quote
from reportgen.errors import DataError


@dataclass(frozen=True)
class SeriesKeys:
    """The columns that place a row in its series, and what the spec states about them."""

    time: Typed
    units: tuple[Typed, ...]  # the columns that may tell the series apart: the cluster, and then the absorbed ones
    utc_offset: float | None
    step: str | None
    by_unit: bool  # whether lags must be taken within units, even where no time repeats

    def times(self, columns: Columns) -> Floats:
        """Return the rows' times. Dates that have an offset from UTC are put on one clock."""
        values = columns[str(self.time.value), self.time.kind]
        if self.time.kind != "date":
            return np.asarray(values)
        return shifted(values[0], np.nan_to_num(3600 * (self.utc_offset or 0) - values[1]))


@dataclass(frozen=True)
class History:
    """The lookup table behind `lag(x, n)`: each lag's value in every row, sorted by panel unit and time period."""

    keys: SeriesKeys
    sources: Columns  # the file's own columns that the lags use, in the file's order
    calendar: Calendar | None = None
    unit: Typed | None = None
    unit_names: Array = None
    index: Any = None  # each row's unit + period * 1j, ascending. NumPy orders complex numbers by the real part first
    lags: Mapping[Typed, Any] = field(default_factory=dict)  # in the order of `index`
    problem: str | None = None  # why no lag can be taken, which is an error only once one is asked for

    @classmethod
    def of(cls, keys: SeriesKeys, expressions: Mapping[str, Typed], sources: Columns) -> "History":
        """Compute every lag in `expressions`, from all the rows of the columns that those use."""
        columns = dict(sources)
        _derive({name: each for name, each in expressions.items() if not any(each.lags())}, columns)
        times, time = keys.times(columns), quote(str(keys.time.value))
        if not (calendar := Calendar.of(times, keys.time.kind == "date", keys.step)):
            steps = f"{keys.step} apart" if keys.step else "a regular step apart, such as a day or a month"
            problem = f"`lag` needs periods, and the values of {time} are not {steps}. {IRREGULAR_ADVICE}"
            return cls(keys, sources, problem=problem)
        periods, repeated = calendar.periods(times), times[:0]
        for unit in (*[None] * (not (keys.by_unit and keys.units)), *keys.units):
            names = _labels(unit, columns).unique().drop_null() if unit else None
            index = _index(unit, names, periods, columns)
            order = np.argsort(index)[: np.isfinite(index).sum()]
            if not len(repeated := times[order[1:][np.diff(index[order]) == 0]]):
                break
        if len(repeated):
            when = iso_time(repeated[0]) if calendar.unit else f"{repeated[0]:.10g}"
            way_out = "Name the column of units under `cluster`, or remove the repeated row."
            problem = f"`lag` needs one row for each period, and {time} has {when} more than once"
            return cls(keys, sources, problem=f"{problem}{f' for one {unit.value}' if unit else ''}. {way_out}")

        def earlier(periods: float) -> Ints:
            found = _find(index[order], index - periods * 1j)
            return np.where(found < 0, -1, order[found])

        _derive(expressions, columns, earlier)
        lags = {key: _take(values, order, key.kind) for key, values in columns.items() if isinstance(key, Typed)}
        return cls(keys, sources, calendar, unit, names, index[order], lags)

    def rows_before(self, periods: int) -> int:
        """Return the number of rows in the first so many periods of their own unit's series."""
        _, first, units = np.unique(self.index.real, return_index=True, return_inverse=True)
        return int((self.index.imag - self.index.imag[first][units] < periods).sum())

    def lag(self, lag: Typed, columns: Columns) -> Any:
        """Return a lag's value in each of a batch's rows, given their columns of time and unit."""
        if self.calendar is None:
            raise DataError(str(self.problem))
        index = _index(self.unit, self.unit_names, self.calendar.periods(self.keys.times(columns)), columns)
        return _take(self.lags[lag], _find(self.index, index), lag.kind)


def _derive(
    expressions: Mapping[str, Typed], columns: dict[Any, Any], earlier: Callable[[float], Ints] | None = None
) -> None:
    """Add to `columns` each expression and lag whose inputs it has. `earlier(n)` indexes the rows n periods back."""
    count = max(values.shape[-1] if isinstance(values, np.ndarray) else len(values) for values in columns.values())
    for name, expression in expressions.items():
        for lag in expression.lags():
            if earlier and columns.keys() >= set(lag.columns()):
                columns[lag] = _take(evaluate(lag.arguments[0], columns, count), earlier(float(lag.value)), lag.kind)
        if columns.keys() >= set(expression.columns()):
            columns[name, expression.kind] = evaluate(expression, columns, count)


def joined(batches: Sequence[Columns]) -> Columns:
    """Return the columns of several batches, end to end."""
    return {
        key: pa.concat_arrays(parts) if key[1] == "text" else np.concatenate(parts, axis=-1)
        for key in batches[0]
        for parts in [[batch[key] for batch in batches]]
    }


def all_missing(kind: ValueKind, count: int) -> Any:
    """Return a column of missing values."""
    return pa.nulls(count, pa.string()) if kind == "text" else np.full((2, count) if kind == "date" else count, np.nan)


def _labels(unit: Typed, columns: Columns) -> Array:
    values = columns[str(unit.value), unit.kind]
    return values if unit.kind == "text" else from_numpy(np.atleast_2d(values)[0])


def _index(unit: Typed | None, names: Array, periods: Floats, columns: Columns) -> Any:
    """Return each row's place in the panel as one complex number: its unit's index among `names` + period * 1j."""
    codes = to_floats(pc.index_in(_labels(unit, columns), value_set=names)) if unit else 0
    return codes + periods * 1j


def _find(ascending: Any, wanted: Any) -> Ints:
    """Return the index of each wanted value in an ascending array, or -1 where it is absent."""
    found = np.searchsorted(ascending, wanted)
    return np.where(np.append(ascending, np.nan)[found] == wanted, found, -1)


def _take(values: Any, rows: Ints, kind: ValueKind) -> Any:
    """Return a column's values at these rows, with a missing value for -1."""
    return take(values, rows) if kind == "text" else np.where(rows < 0, np.nan, values[..., rows])
