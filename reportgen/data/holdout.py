"""Reads the holdout: rows that only score the model, picked by a rule or given in a second file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reportgen.data.blocks import Block, Parsed, parse_by
from reportgen.data.dataset import HoldoutRows
from reportgen.data.deriving.lags import History
from reportgen.data.deriving.table import history_of, other_file_with_derived, raw_columns
from reportgen.data.engines import Engine
from reportgen.data.filtering.coding import Coding
from reportgen.data.filtering.row_filter import RowFilter, held_out_rows
from reportgen.data.inference.other_file import columns_for_other_file, plan_for_other_file
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.keys import Key, KeyLabels
from reportgen.data.passes import BlockPasses, BlockView, Roles, pack_mask
from reportgen.data.population import Labels, population_masks, restricted
from reportgen.data.readers.other_file import open_other_file
from reportgen.data.readers.watch import unchanged
from reportgen.data.second_files import checked_hash
from reportgen.errors import DataError


@dataclass(frozen=True)
class HoldoutSource:
    """The parsed table that contains the holdout's rows, which is the data itself or a second file."""

    parsed: Parsed
    row_filter: RowFilter
    check_unchanged: Callable[[], None]
    path: Path | None = None  # of a second file
    sha256: str | None = None
    history: History | None = None  # the data's rows and the second file's together, for lags


def read_holdout_file(
    path: Path, row_filter: RowFilter, data_sha256: str, engine: Engine, past: History | None
) -> HoldoutSource:
    """Parse a holdout file with the data's columns and types.

    `data.only` and exclusion rules apply to it too, except lists of ids, which name the data's own rows. Its lags may
    reach back into the data's rows, which `past` holds.
    """
    spec = row_filter.spec
    with unchanged(path) as check_unchanged:
        sha256 = checked_hash(spec, "holdout", path)
        if sha256 == data_sha256:
            why = "so the model would be scored on the rows that it was fitted to"
            problem = f"this file is the same as the data, {why}. Name another file, or pick rows with a rule."
            raise spec.origin.error(("holdout", "path"), problem)
        data = spec.data.model_copy(update={"exclude": [rule for rule in spec.data.exclude if rule.ids is None]})
        resampling = spec.resampling.model_copy(update={"fold_column": None})
        cluster = spec.cluster if spec.forecast else None  # a forecast continues each unit's series
        spec = spec.model_copy(update={"data": data, "cluster": cluster, "resampling": resampling})
        try:
            table = open_other_file(
                path, spec.data, raw_columns(spec, [row_filter.formula.response.column]), is_scored=True
            )
            required, optional = columns_for_other_file(spec, row_filter.plan), [*filter(None, [spec.data.id])]
            required += spec.data.only
            derived = partial(
                other_file_with_derived,
                spec=row_filter.spec,
                required=required,
                optional=optional,
                engine=engine,
                strict=True,
                past=past,
            )
            rows = whole = derived(table)
            plan = plan_for_other_file(whole, spec, row_filter.plan, engine)
            if not (spec.data.only and past):  # all the rows first, so that a message numbers them as the file does
                parsed = parse_by(plan, whole, engine)
            if spec.data.only:
                labels = {name: Labels.read(whole, spec, name, engine) for name in spec.data.only}
                rows = derived(restricted(table, population_masks(spec.data.only, labels)))
                parsed = parse_by(plan, rows, engine)
        except DataError as error:
            raise DataError(f"In the holdout file {path.name}: {error}") from None
    return HoldoutSource(
        parsed, replace(row_filter, spec=spec, plan=plan), check_unchanged, path, sha256, history_of(rows)
    )


def hold_out(source: HoldoutSource, coding: Coding, roles: Roles, keys: Mapping[KeyColumn, Key]) -> HoldoutRows:
    """Return the held-out rows that can be scored, coded as the used rows are. Raise if there are none."""
    groups = {role: column for role, column in roles.keys.items() if role.startswith("by:")}
    roles = replace(roles, keys=groups, time=roles.keys.get("time"))
    view_of = partial(_view, source.row_filter, coding, {column: keys[column].labels for column in groups.values()})
    parsed, views, held, count = source.parsed, [], 0, 0
    for (handle, _), (held_here, scorable, view) in zip(parsed.blocks, parsed.map(view_of), strict=True):
        if scorable:
            views.append((handle, replace(view, used_before=count)))
        held, count = held + held_here, count + scorable
    if not count:
        raise source.row_filter.spec.origin.error(("holdout",), _why_empty(held, source.path))
    return HoldoutRows(count, held - count, BlockPasses(parsed.engine, views, roles, source.check_unchanged))


def _view(
    row_filter: RowFilter, coding: Coding, groups: Mapping[KeyColumn, KeyLabels], rows_before: int, block: Block
) -> tuple[int, int, BlockView]:
    """Return a block's number of holdout rows, how many of them the model can score, and a view that selects those."""
    held, usable = held_out_rows(row_filter, block, rows_before)
    recodes = coding.recodes(block, groups)
    scorable = held & usable & coding.covers(block, recodes, row_filter.imputable)
    return int(held.sum()), int(scorable.sum()), BlockView(rows_before, 0, pack_mask(scorable), recodes)


def _why_empty(held: int, path: Path | None) -> str:
    if held:
        return (
            f"none of the {held:,} rows held out can be scored: each lacks a value, or has a level that no other row "
            "has. If the rule's column is a categorical predictor, take it out of `predictors`."
        )
    if path:
        return f"the holdout is empty: {path.name} has no rows that `data.exclude` leaves in. Check the file."
    return "the holdout is empty: no row that `data.exclude` leaves in meets this rule. Check its limit or values."
