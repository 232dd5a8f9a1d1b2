"""Defines `DataFile`, through which all the analyses of a run share one reading of their data."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from reportgen.arrays import Mask
from reportgen.data.blocks import Parsed, parse_by
from reportgen.data.deriving.sources import Prepared, prepare
from reportgen.data.deriving.table import history_of
from reportgen.data.engines import Engine
from reportgen.data.engines.disk import Spilled, Store
from reportgen.data.filtering.checks import check_spellings, check_types
from reportgen.data.filtering.row_filter import RowFilter, gather_statistics
from reportgen.data.inference.plan import Plan, describe, make_plan
from reportgen.data.inference.roles import key_columns, model_columns, options, row_rules
from reportgen.data.population import Labels, check_values, population_masks, restricted
from reportgen.data.readers import Source, open_table
from reportgen.data.readers.hashing import content_hash
from reportgen.data.readers.table import Batch, Request, RowError, Table, TablePart
from reportgen.data.readers.watch import unchanged
from reportgen.errors import DataError, SpecError
from reportgen.spec.binding import bind
from reportgen.spec.expressions import parse_expression
from reportgen.spec.models import Spec
from reportgen.terms import Formula

T = TypeVar("T")

_LAYOUT_KEYS = {"separator", "encoding", "header_row", "skip_rows", "last_row", "sheet"}
_CELL_KEYS = {*_LAYOUT_KEYS, "missing", "decimal"}  # those that decide what a cell means


class DataFile:
    """A data file or DataFrame, with all that has been read from it so far.

    `specs` are those that will be loaded from it. If there are several, or they take only some rows, the cells of the
    columns that they use are read once and kept. One analysis of all the rows is parsed straight from the file.
    """

    def __init__(self, source: Source, specs: Sequence[Spec] = ()) -> None:
        self.source = source
        self._specs = specs if len(specs) > 1 or any(spec.data.only or spec.for_each for spec in specs) else ()
        self._memo: dict[str, Any] = {}
        self._parses = WeakValueDictionary[str, Parsed]()  # those that some dataset still uses
        self._latest: Parsed | None = None  # is kept for the next analysis, even if no dataset uses it
        self.sha256 = ""  # until the file has been read
        self.check_unchanged: Callable[[], None] = lambda: None  # raises if the file has changed since then

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Return what `compute` gave the first time that this key was asked for."""
        if (text := repr(key)) not in self._memo:
            self._memo[text] = compute()
        value: T = self._memo[text]
        return value

    @contextmanager
    def reading(self, spec: Spec) -> Iterator[None]:
        """Guard a block that reads the file: raise if it changes, or is not the spec's. The first block hashes it."""
        if self.sha256:
            _check_hash(spec, self.sha256)
            yield
            self.check_unchanged()
            return
        with unchanged(self.source) as self.check_unchanged, ThreadPoolExecutor(1) as background:
            hashing = background.submit(content_hash, self.source)
            if spec.data.sha256:  # first, since any other complaint about other bytes would mislead
                _check_hash(spec, hashing.result())
            yield
            self.sha256 = hashing.result()

    def table(self, spec: Spec, engine: Engine) -> Table:
        """Return the table as the spec's keys under `data` lay it out."""

        def opened() -> Table:
            table = open_table(self.source, spec.data)
            if not self._specs or engine.parses_again:  # a cluster's workers read the file for themselves
                return table
            names = {name for each in self._specs for name in _columns_used(each, table)}
            positions = {at for at, name in table.header.items() if name in names} - table.unreadable.keys()
            return _with_cells_kept(table, positions, engine)

        return self.once(("table", spec.data.model_dump(include=_LAYOUT_KEYS)), opened)

    def labels(self, spec: Spec, name: str, engine: Engine) -> Labels:
        """Return each row's value of a column, which may be derived."""
        return self._from_all_rows("labels", spec, [name], engine, lambda table: Labels.read(table, spec, name, engine))

    def population(self, spec: Spec, engine: Engine) -> list[Mask]:
        """Return a mask of the rows that the filter `data.only` keeps, for each chunk of the table; [] if no filter."""
        labels = {name: self.labels(spec, name, engine) for name in spec.data.only}
        check_values(spec, labels)
        return population_masks(spec.data.only, labels)

    def design_keys(self, spec: Spec, engine: Engine) -> Parsed:
        """Return blocks with a survey's strata and sampling units in every row, whatever `data.only` keeps."""
        design = [column.name for role, column in key_columns(spec).items() if role in ("stratum", "cluster")]
        names = design or list(spec.data.only)  # with neither, any column serves to count the rows

        def read(table: Table) -> Parsed:
            keys = tuple(describe(table, spec, name, spec.data.decimal) for name in names)
            return parse_by(Plan((), (), None, spec.data.decimal, keys=keys), table, engine)

        return replace(self._from_all_rows("design", spec, names, engine, read), engine=engine)

    def _from_all_rows(self, task: str, spec: Spec, names: list[str], engine: Engine, read: Callable[[Table], T]) -> T:
        """Return `read(table)` for a table that has the columns `names`, once for all specs that read those alike."""
        is_derived = bool(spec.derive.keys() & names)

        def compute() -> T:
            table = self.table(spec, engine)
            with table.naming_rows():
                return read(prepare(table, spec, (), engine, whole=True).table if is_derived else table)

        depends_on = (spec.derive, spec.columns) if is_derived else [options(spec, name) for name in names]
        return self.once((task, names, depends_on, spec.data.model_dump(include=_CELL_KEYS)), compute)

    def parse(self, spec: Spec, listed: Formula, engine: Engine) -> tuple[Prepared, Parsed]:
        """Infer the columns' types and parse the spec's rows. Return the table with its derived columns, and the parse.

        A parse that is still at hand is reused by a spec that reads the same columns in the same way.
        """
        if spec.data.only:
            return self._parse_population(spec, listed, engine)
        formula = listed.with_nested_terms()

        def by_plan(plan: Plan, table: Table, engine: Engine) -> Parsed:
            derived = (spec.derive, spec.columns, formula.predictor_columns) if spec.derive else ()
            key = repr((plan, derived, spec.data.model_dump(include=_CELL_KEYS - {"decimal"})))
            parsed = self._latest = self._parses.get(key)  # frees other blocks before these are parsed
            if parsed is None:
                parsed = parse_by(plan, table, engine)
            elif parsed.engine is not engine:  # that of an earlier report, which is closed
                parsed = replace(parsed, engine=engine)
            self._latest = self._parses[key] = parsed
            return parsed

        return _infer_and_parse(self.table(spec, engine), spec, formula, engine, by_plan)

    def _parse_population(self, spec: Spec, listed: Formula, engine: Engine) -> tuple[Prepared, Parsed]:
        """Parse only the rows that `data.only` keeps, with types inferred from the whole file.

        If the whole file cannot be parsed, the fault may lie in the other rows, and so the kept rows decide alone.
        """
        table, masks, formula = self.table(spec, engine), self.population(spec, engine), listed.with_nested_terms()
        whole = spec.with_keys("data", only={}).model_copy(update={"group": None})

        def read_whole() -> tuple[Prepared, Plan] | None:
            try:
                prepared, parsed = self.parse(whole, listed, engine)
            except DataError:
                return None
            row_filter = RowFilter.of(prepared.table, prepared.spec, listed, parsed.plan)
            check_types(row_filter)
            check_spellings(row_filter, gather_statistics(row_filter, parsed))
            return prepared, parsed.plan

        if (found := self.once(("plan", whole.model_dump(warnings=False), formula), read_whole)) is None:
            blanked = restricted(table, masks, empties=True)
            prepared, parsed = _infer_and_parse(blanked, whole, formula, engine, parse_by, from_sample=False)
            found = prepared, parsed.plan
        prepared, plan = found
        own = prepared.spec.with_keys("data", only=spec.data.only).model_copy(update={"group": spec.group})
        rows = prepared.applied_to(restricted(table, masks))
        return replace(prepared, spec=own, history=history_of(rows)), parse_by(plan, rows, engine)


def _infer_and_parse(
    table: Table,
    spec: Spec,
    formula: Formula,
    engine: Engine,
    parse: Callable[[Plan, Table, Engine], Parsed],
    *,
    from_sample: bool = True,
) -> tuple[Prepared, Parsed]:
    """Infer the columns' types from the first rows, and parse the table.

    If later rows contradict those types, or parsing fails, the types are inferred again from all the rows.
    """

    def attempt(*, whole: bool) -> tuple[Prepared, Parsed]:
        prepared = prepare(table, spec, formula.predictor_columns, engine, whole=whole)
        plan_by = partial(make_plan, prepared.table, prepared.spec, formula, engine)
        parsed = parse(plan_by(set(prepared.table.header.values() if whole else ())), prepared.table, engine)
        if whole:
            return prepared, parsed
        if any(name in parsed.zoned_sources and each.utc_offset is None for name, each in prepared.formats.items()):
            return attempt(whole=True)
        plan = plan_by(parsed.unsettled) if parsed.unsettled else parsed.plan
        return prepared, parsed if plan == parsed.plan else parse(plan, prepared.table, engine)

    if from_sample:
        with suppress(DataError):
            return attempt(whole=False)
    return attempt(whole=True)


def _check_hash(spec: Spec, actual: str) -> None:
    """Raise if the spec gives `data.sha256`, and the file's hash is another."""
    if spec.data.sha256 not in (None, actual):
        raise spec.origin.error(
            ("data", "sha256"),
            f"These are not the data that the spec was written for: their SHA-256 is {actual}. "
            "Use the original file or, if the change is meant, put this hash in the spec.",
        )


def _columns_used(spec: Spec, table: Table) -> set[str | None]:
    """Return the names of the columns that a spec reads. One that does not fit this table's header reads none."""
    try:
        spec, formula = bind(spec, list(table.header.values()))
    except SpecError:
        return set()
    return {
        *model_columns(spec, formula.with_nested_terms()),
        *(column.name for column in key_columns(spec).values()),
        *(rule.column for rule in row_rules(spec).values()),
        *(node.value for text in spec.derive.values() for node in parse_expression(text).columns()),
        *spec.data.only,
        spec.data.id,
        spec.for_each,
    }


@dataclass(frozen=True)
class _KeptPart:
    """A chunk of a table's rows with the columns at `positions` cached. A request for others rereads the file."""

    positions: Collection[int]
    batches: object  # handles from a `Store`
    original: object

    def read(self, request: Request) -> Iterator[Batch]:
        if any(position not in self.positions for position in request.positions):
            yield from _loaded(self.original).read(request)
            return
        for batch in _loaded(self.batches):
            yield replace(batch, columns={position: batch.columns[position] for position in request.positions})


def _loaded(handle: object) -> Any:
    return handle.load() if isinstance(handle, Spilled) else handle


def _with_cells_kept(table: Table, positions: set[int], engine: Engine) -> Table:
    """Read these columns' cells into memory, or past its budget to disk, and return a table that reads from there."""
    store, kept, count = Store(), list[TablePart](), 0

    def keep(part: TablePart) -> tuple[int, TablePart]:
        batches = list(part.read(Request(tuple(sorted(positions)))))
        return sum(batch.count for batch in batches), _KeptPart(positions, store.put(batches), store.put(part))

    with table.naming_rows():
        try:
            for rows, part in engine.map((keep, part) for part in table.parts()) if positions else ():
                kept.append(part)
                count += rows
        except RowError as error:
            raise error.after(count) from None
    return replace(table, parts=lambda: kept) if kept else table
