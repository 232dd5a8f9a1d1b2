"""Chooses the default cluster, and checks the values of the key columns."""

from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.inference.roles import KeyColumn, grouping_columns, key_columns, options
from reportgen.data.keys import Key, differing_in_case
from reportgen.data.passes import BlockPasses
from reportgen.data.rows import Rows
from reportgen.data.wording import SHOWN, quote, some_quoted
from reportgen.spec.models import Spec

MAX_FOLDS = 100
MAX_GROUPS = 200
FEWEST_DEFAULT_CLUSTERS = 20

# By role: the key in the spec, and what its values are called.
_ROLES = {
    "cluster": (("cluster",), "clusters"),
    "stratum": (("survey", "strata"), "strata"),
    "fold": (("resampling", "fold_column"), "folds"),
    "time": (("time",), "times"),
    "absorb": (("absorb",), "levels to absorb"),
    "by": (("by",), "groups"),
}


def with_default_cluster(spec: Spec, keys: Mapping[KeyColumn, Key]) -> Spec:
    """Under `absorb`, return the spec clustered by the absorbed column with the most levels, if it has enough."""
    if spec.cluster or not spec.absorb or spec.serial_correlation is True:
        return spec
    counts = {name: len(keys[KeyColumn(name)].labels) for name in spec.absorb}
    widest = max(counts, key=counts.__getitem__)
    if counts[widest] >= FEWEST_DEFAULT_CLUSTERS:
        return spec.model_copy(update={"cluster": widest})
    if spec.standard_errors in ("cr1", "cr2"):
        problem = f"{spec.standard_errors} needs clusters, and no absorbed column has {FEWEST_DEFAULT_CLUSTERS} levels."
        raise spec.origin.error(("standard_errors",), f"{problem} Name a column under `cluster`, or use hc3.")
    return spec


def check_keys(spec: Spec, keys: Mapping[KeyColumn, Key], passes: BlockPasses) -> None:
    """Raise if a key column has too few or too many values, or if the folds split a cluster."""
    columns, checked = key_columns(spec), set()
    for role, column in columns.items():
        if column not in checked or role == "fold":
            _check_key(spec, role.partition(":")[0], column.name, keys[column])
        checked.add(column)
    for name in spec.by:
        if (count := len(keys[KeyColumn(name)].labels)) > MAX_GROUPS:
            problem = f"Column {quote(name)} has {count:,} values, and the limit is {MAX_GROUPS} groups."
            raise spec.origin.error(("by",), f"{problem} Put them in bands under `derive`, or name another column.")
    if "cluster" in columns and "fold" in columns:
        _check_whole_clusters(spec, keys[columns["cluster"]], passes)


def _check_key(spec: Spec, role: str, name: str, key: Key) -> None:
    """Raise if a key column has one value, gives too many folds, or has values that differ only in case."""
    place, noun = _ROLES[role]
    if len(key.labels) < 2 and KeyColumn(name, role == "time") in grouping_columns(spec).values():
        problem = f"Column {quote(name)} has one value in all used rows, but there must be at least 2 {noun}."
        raise spec.origin.error(place, f"{problem} Name another column, or remove this key.")
    if role == "fold" and len(key.labels) > MAX_FOLDS:
        problem = f"Column {quote(name)} gives more than {MAX_FOLDS} folds, which is the limit."
        raise spec.origin.error(place, f"{problem} Name a column with fewer values.")
    if options(spec, name).type is None and (alike := differing_in_case(key.labels)):
        raise spec.origin.error(
            place,
            f"Column {quote(name)} has levels that differ only in case ({some_quoted(alike)}). Merge them under "
            f"`columns.{name}.recode` or, if they do differ, set `columns.{name}.type: categorical`.",
        )


def _check_whole_clusters(spec: Spec, clusters: Key, passes: BlockPasses) -> None:
    """Raise if `resampling.fold_column` puts the rows of one cluster in several folds."""
    pairs = np.unique(np.concatenate(list(passes(_cluster_folds, "Checking folds"))))
    split = np.flatnonzero(np.bincount(pairs // MAX_FOLDS) > 1)
    if len(split):
        names = some_quoted([clusters.labels.names[code] for code in split[:SHOWN]], len(split))
        raise spec.origin.error(
            ("resampling", "fold_column"),
            f"A fold must take whole clusters, but the rows of {names} lie in more than one. "
            "Correct the folds, or remove this key to have them drawn.",
        )


def _cluster_folds(rows: Rows) -> Ints:
    """Return the distinct (cluster, fold) pairs among the rows, each packed into one integer."""
    return np.unique(rows.keys["cluster"] * MAX_FOLDS + rows.keys["fold"])
