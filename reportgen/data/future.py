"""Reads the coming periods of a forecast from its file, or makes them from a count, and checks them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.deriving.table import other_file_with_derived, raw_columns
from reportgen.data.engines import Engine, open_engine
from reportgen.data.inference.roles import model_columns
from reportgen.data.new_rows import read_new_table
from reportgen.data.parsing.periods import IRREGULAR_ADVICE
from reportgen.data.population import Labels, population_masks, restricted
from reportgen.data.readers.other_file import open_other_file
from reportgen.data.readers.table import Table
from reportgen.data.rows import NewRows
from reportgen.data.series import Series
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError, SpecError, TooFewRowsError
from reportgen.spec.derived import Derived, derived_of
from reportgen.spec.grammar import Header

_RECENT_PERIODS = 3  # a unit with no row in so many last periods, nor in as many as are forecast, has ended


@dataclass(frozen=True)
class Future:
    """The rows to forecast."""

    rows: NewRows
    periods: Ints  # for each row, how many periods it lies after the data's last
    units: list[str] | None  # for each row, where there are several series


def read_future(data: Dataset) -> Future | None:
    """Return the rows that the spec's `forecast` asks for, or None if it has none. Raise if they cannot be forecast."""
    spec, timeline = data.spec, data.timeline
    if spec.forecast is None:
        return None
    if timeline is None:
        raise _error(data, "a forecast is of an amount or a count. For a yes or no, use `reportgen predict`.")
    series, path = timeline.series, data.second_files.get("forecast")
    _check_series(data, series)
    # A missing value is imputed from every other predictor, and so from those of the nested models too.
    formula = data.formula.with_nested_terms() if spec.data.incomplete_rows == "impute" else data.formula
    names = [name for name in model_columns(spec, formula) if name != formula.response.column]
    keys = [str(spec.time), *([] if series.unit_names is None else [str(spec.cluster)])]
    needed = raw_columns(spec, [*keys, *names], lagged=False)
    if not path and (others := [name for name in dict.fromkeys(needed) if name not in keys]):
        problem = f"the coming values of {some_quoted(others)} do not follow from the date or from lags."
        raise _error(data, f"{problem} Give them in a file under `forecast.path`, or use a lag of each.")
    try:
        with open_engine() as engine:
            table = _population(data, open_other_file(path or _counted_rows(data, series), spec.data, needed), engine)
            future = _read(data, series, table, [*keys, *names], engine)
        _check_rows(data, series, future, names, Header(list(table.header.values())))
    except TooFewRowsError:
        raise
    except DataError as error:
        raise DataError(f"In the forecast{f' file {path.name}' if path else ''}: {error}") from None
    return future


def _error(data: Dataset, problem: str) -> SpecError:
    return data.spec.origin.error(("forecast",), problem)


def _check_series(data: Dataset, series: Series) -> None:
    """Raise unless the data are regular series with one row for each period, and end with a known response."""
    time = quote(str(data.spec.time))
    if series.calendar is None:
        raise _error(data, f"the values of {time} are not a regular step apart. {IRREGULAR_ADVICE}")
    pairs, counts = np.unique(series.units + series.times * 1j, return_counts=True)
    if counts.max() > 1:
        problem = f"a series has one row for each period, and {time} has {series.spell(pairs[counts.argmax()].imag)}"
        raise _error(data, f"{problem} more than once. Name the column of units under `cluster`, or remove the repeat.")
    if (last := series.times[series.recorded].max()) < series.times.max():
        problem = f"the data's rows after {series.spell(last)} have no {quote(data.formula.response.column)}."
        raise _error(data, f"{problem} Move them to the forecast's own file, or leave them out with `data.last_row`.")


def _counted_rows(data: Dataset, series: Series) -> Any:
    """Return a DataFrame of the next `forecast.periods` times, for each unit that has not ended."""
    import pandas as pd

    spec = data.spec
    assert spec.forecast and spec.forecast.periods and series.calendar
    times = series.calendar.times(np.arange(1, spec.forecast.periods + 1))
    frame = pd.DataFrame({spec.time: [series.spell(time) for time in times.tolist()]})
    if series.unit_names is None:
        return frame
    is_recent = series.periods(series.times) > -max(len(times), _RECENT_PERIODS)
    names, going = series.unit_names.to_pylist(), np.unique(series.units[is_recent & np.isfinite(series.values)])
    return frame.merge(pd.DataFrame({spec.cluster: [names[unit] for unit in going if names[unit]]}), how="cross")


def _population(data: Dataset, table: Table, engine: Engine) -> Table:
    """Return the table with the rows of `data.only`, by those of its columns that the table has."""
    spec, header = data.spec, Header(list(table.header.values()))
    only = {
        name: values for name, values in spec.data.only.items() if all(map(header.matches, raw_columns(spec, [name])))
    }
    if not only:
        return table
    labelled = other_file_with_derived(table, spec, list(only), [], engine, strict=True)
    masks = population_masks(only, {name: Labels.read(labelled, spec, name, engine) for name in only})
    if not any(mask.any() for mask in masks):
        raise TooFewRowsError(f"The forecast's file, {table.name}, has no row that `data.only` keeps. Add some.")
    return restricted(table, masks)


def _read(data: Dataset, series: Series, table: Table, names: list[str], engine: Engine) -> Future:
    """Read the rows' times and units, check them, and then read their predictors, whose lags reach into the data."""
    spec = data.spec
    keys = names[: 1 + (series.unit_names is not None)]
    keyed = other_file_with_derived(table, spec, keys, [], engine, strict=True)
    times = _joined(list(read_new_table(keyed, [], spec, engine))).times
    units = None
    if series.unit_names is not None:
        labels = Labels.read(keyed, spec, keys[1], engine)
        units = [labels.names[code] for code in np.concatenate(labels.codes)]
    assert times is not None and data.timeline
    periods = _periods_ahead(data, series, times, units)
    table = other_file_with_derived(table, spec, names, [], engine, strict=True, past=data.timeline.history)
    columns = [data.columns[name] for name in dict.fromkeys(names[len(keys) :])]
    return Future(_joined(list(read_new_table(table, columns, spec, engine))), periods, units)


def _joined(batches: list[NewRows]) -> NewRows:
    starts = np.cumsum([0, *(len(each.ids) for each in batches)]).tolist()
    return NewRows(
        pa.concat_arrays([each.ids for each in batches]),
        {name: np.concatenate([each.values[name] for each in batches]) for name in batches[0].values},
        {start + row: why for start, each in zip(starts, batches, strict=False) for row, why in each.problems.items()},
        np.concatenate([each.times for each in batches if each.times is not None]),
    )


def _periods_ahead(data: Dataset, series: Series, times: Any, units: list[str] | None) -> Ints:
    """Return how far each time lies after the data. Raise if one is no coming period, or is out of the lags' reach."""
    spec, periods, last = data.spec, series.periods(times), series.spell(series.times.max())
    assert series.calendar
    if (unread := np.flatnonzero(np.isnan(times))).size:
        raise DataError(
            f"row {unread[0] + 1:,} has no {quote(str(spec.time))} that can be read. Write it as the data do."
        )
    if units and "" in units:
        raise DataError(f"row {units.index('') + 1:,} has no {quote(str(spec.cluster))}. Give each row its unit.")
    if (overlap := (times <= series.times.max()) | (periods < 1)).any():
        first = series.spell(times[overlap].min())
        raise DataError(f"{first} is not after the data, which end at {last}. Keep only the coming periods.")
    if (between := times[np.isnan(periods)]).size:
        problem = f"{series.spell(between[0])} is no period of this series, whose step is {series.calendar.step}."
        raise DataError(f"{problem} Correct it, or remove its row.")
    pairs, counts = np.unique(np.unique(units or 0, return_inverse=True)[1] + periods * 1j, return_counts=True)
    if counts.max() > 1:
        repeated = series.spell(times[periods == pairs[counts.argmax()].imag][0])
        raise DataError(f"{repeated} comes more than once{' for one unit' * bool(units)}. Give each period one row.")
    if (reach := shortest_lag(data)) and periods.max() > reach:
        furthest = series.spell(series.calendar.times(np.array([reach]))[0])
        raise DataError(
            f"{series.spell(times.max())} is {periods.max():,.0f} periods after the data, but the shortest lag of the "
            f"response is {reach:,}, so a forecast reaches only {furthest}. Forecast fewer periods, or use only lags "
            f"of {periods.max():,.0f} or more."
        )
    return np.asarray(periods, np.int64)


def shortest_lag(data: Dataset) -> int | None:
    """Return the shortest lag of the response among the model's columns, which is as far as a forecast can reach."""
    response = data.formula.response.column
    names = [name for name in model_columns(data.spec, data.formula) if name != response]
    return derived_of(data.spec.derive).reach(names, response)


def _check_rows(data: Dataset, series: Series, future: Future, names: list[str], header: Header) -> None:
    """Raise if a row lacks a predictor that the file should give. A lag that falls in a gap of the data is no error."""
    derived, furthest = derived_of(data.spec.derive), int(future.periods.max())
    for source in columns_read_ahead(derived, names, furthest):
        if not header.matches(source):
            raise DataError(
                f"to reach {furthest:,} periods ahead, a lag needs the coming values of {quote(source)}. Give them in "
                "a file under `forecast.path`, forecast fewer periods, or use a longer lag."
            )
    in_gaps = {f"{name} is missing" for name in names if any(derived.shortest_lags(name).values())}
    assert future.rows.times is not None
    for row, problem in sorted(future.rows.problems.items()):
        if problem not in in_gaps or len(future.rows.problems) == len(future.periods):
            unit = f" for {quote(future.units[row])}" if future.units else ""
            way_out = "Its earlier period is absent: fill that gap" if problem in in_gaps else "Correct that row"
            raise DataError(f"at {series.spell(future.rows.times[row])}{unit}, {problem}. {way_out}.")


def columns_read_ahead(derived: Derived, names: list[str], periods: int) -> list[str]:
    """Return the file's columns whose coming values these columns need, to be computed so many periods ahead."""
    lags = (pair for name in names for pair in derived.shortest_lags(name).items())
    return list(dict.fromkeys(source for source, lag in lags if lag < periods))
