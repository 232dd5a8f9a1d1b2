"""Applies a survey's design to a dataset: counts its sampling units, nests them in the strata, and weights its means.

The used rows are a domain (a subpopulation). Units are counted over the whole file, so the other rows stay in the
design.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from reportgen.arrays import Floats, Ints
from reportgen.data.arrow import Array, encode, take
from reportgen.data.blocks import Block, Parsed
from reportgen.data.dataset import ChangedPasses, Dataset, Sampling
from reportgen.data.inference.roles import KeyColumn, key_columns
from reportgen.data.keys import KeyLabels
from reportgen.data.rows import Rows
from reportgen.data.wording import SHOWN, some_quoted
from reportgen.errors import TooFewRowsError
from reportgen.results.data import ColumnSummary
from reportgen.results.survey import SurveyDesign
from reportgen.terms import Base
from reportgen.transforms import transformed


def with_survey_design(data: Dataset, whole: Parsed) -> Dataset:
    """Return the dataset under its spec's `survey`. `whole` has the key columns of every row of the file."""
    spec, n = data.spec, data.rows.used
    assert spec.survey
    units, name = _count_units(data, whole), spec.survey.weights
    _refuse_single_units(data, units)
    total, squares, fourths = np.sum(list(data.map(partial(_weight_sums, name), "Weighting")), axis=0).tolist()
    design = SurveyDesign(len(units), int(units.sum()), int(units.sum()) - len(units), round(total**2 / squares))
    described = {key: column for key, column in data.columns.items() if key != name or _is_predictor(data, name)}
    data = replace(
        _nested(data, len(units)) if spec.cluster else data,
        # Neither cross-validation nor a test of the rows' order allows for the design.
        spec=spec.with_keys("resampling", folds=0).model_copy(update={"serial_correlation": False}),
        sampling=Sampling(design, tuple(units.tolist()), total / n, squares**2 / fourths / n, described),
        complete_in=lambda *_: None,  # other rows could lie in strata that are not counted
    )
    return _with_weighted_means(data, described, name)


def _is_predictor(data: Dataset, name: str) -> bool:
    return name in data.formula.with_nested_terms().predictor_columns or name == data.spec.exposure


def _weight_sums(name: str, rows: Rows) -> tuple[float, float, float]:
    squares = rows.values[name] ** 2
    return rows.values[name].sum(), squares.sum(), squares @ squares


def _count_units(data: Dataset, whole: Parsed) -> Ints:
    """Return the number of sampling units in each stratum that has used rows. Without `cluster`, each row is one."""
    columns, count = key_columns(data.spec), data.key_counts.get("stratum", 1)
    visit = partial(_units_of_block, columns.get("stratum"), data.key_labels.get("stratum"), columns.get("cluster"))
    blocks = list(whole.engine.map((visit, handle) for handle, _ in whole.blocks))
    if not data.spec.cluster:
        return np.asarray(sum(np.pad(sizes, (0, count - len(sizes))) for sizes, _ in blocks))
    units, _ = encode(pa.concat_arrays([labels for _, labels in blocks]))
    pairs = np.unique(units.astype(np.int64) * count + np.concatenate([strata for strata, _ in blocks]))
    return np.bincount(pairs % count, minlength=count)


def _units_of_block(
    stratum: KeyColumn | None, labels: KeyLabels | None, cluster: KeyColumn | None, block: Block
) -> tuple[Ints, Array | None]:
    """Return the stratum and the label of each unit in a block or, without `cluster`, each stratum's number of rows."""
    strata = np.zeros(block.count, np.int64)
    if stratum and labels:
        cells = block.keys[stratum]
        strata += np.append(labels.codes_of(cells.values), [-1, -1])[cells.codes]  # a missing value is -1 or -2
    if cluster is None:
        return np.bincount(strata[strata >= 0]), None
    cells, count = block.keys[cluster], len(labels) if labels else 1
    pairs = np.unique((cells.codes.astype(np.int64) * count + strata)[(strata >= 0) & (cells.codes >= 0)])
    return pairs % count, take(cells.values, pairs // count).cast(pa.string())


def _refuse_single_units(data: Dataset, units: Ints) -> None:
    """Raise if a stratum has one sampling unit, since its variance is then unknown."""
    spec = data.spec
    if not len(single := np.flatnonzero(units < 2)):
        return
    why = "and one unit says nothing of how units vary"
    if not (spec.survey and spec.survey.strata):
        raise spec.origin.error(("cluster",), f"the survey has one sampling unit, {why}. Name another column.")
    names = some_quoted([data.key_labels["stratum"].names[code] for code in single[:SHOWN]], len(single))
    raise spec.origin.error(
        ("survey", "strata"),
        f"{'the strata' if len(single) > 1 else 'the stratum'} {names} {'have' if len(single) > 1 else 'has'} only one "
        f"sampling unit, {why}. Merge with a similar stratum under `columns.{spec.survey.strata}.recode`. If the file "
        "was cut down, use the whole file, and pick the rows with `data.only`.",
    )


def _nested(data: Dataset, strata: int) -> Dataset:
    """Return the data with a cluster for each pair of unit and stratum, as each stratum may number its own from 1."""
    found, counts = zip(*data.map(partial(_count_pairs, strata), "Finding the sampling units"), strict=True)
    pairs, at = np.unique(np.concatenate(found), return_inverse=True)
    if len(pairs) < 2:
        raise TooFewRowsError("All these rows lie in one sampling unit, so they can give no interval. Keep more rows.")
    renumber = partial(_with_nested_clusters, strata, pairs)
    return replace(
        data,
        key_counts={**data.key_counts, "cluster": len(pairs)},
        key_sizes={**data.key_sizes, "cluster": np.bincount(at, np.concatenate(counts)).astype(np.int64)},
        put_back=data.put_back and renumber(data.put_back),
        map=ChangedPasses(data.map, renumber),
    )


def _pairs(strata: int, rows: Rows) -> Ints:
    return np.asarray(rows.keys["cluster"] * strata + rows.keys.get("stratum", 0))


def _count_pairs(strata: int, rows: Rows) -> tuple[Ints, Ints]:
    return np.unique(_pairs(strata, rows), return_counts=True)


def _with_nested_clusters(strata: int, known: Ints, rows: Rows) -> Rows:
    """Return the rows with their clusters numbered as in `known`. A unit that no used row has comes after those."""
    pairs = _pairs(strata, rows)
    codes = np.searchsorted(known, pairs)
    unseen = known.take(codes, mode="clip") != pairs
    codes[unseen] = len(known) + np.unique(pairs[unseen], return_inverse=True)[1]
    return replace(rows, keys={**rows.keys, "cluster": codes})


@dataclass(frozen=True)
class _Moments:
    """A visitor that sums the weighted deviations of some columns from their plain means, and their squares."""

    weights: str
    means: Sequence[tuple[Base, float]]

    def __call__(self, rows: Rows) -> Floats:
        return np.array(list(self._sums(rows)))

    def _sums(self, rows: Rows) -> Iterator[Floats]:
        weights = rows.values[self.weights]
        for (name, transform), mean in self.means:
            deviations = transformed(rows.values[name], transform) - mean
            yield np.array([weights.sum(), weights @ deviations, weights @ deviations**2])


def _with_weighted_means(data: Dataset, columns: Mapping[str, ColumnSummary], weights: str) -> Dataset:
    """Return the data with weighted means, centres and SDs, as `svymean` and `svyvar` give them.

    A column of 0 and 1 gains its counts, which its mean no longer gives.
    """
    n = data.rows.used
    plain: dict[Base, float] = {(name, None): each.mean for name, each in columns.items() if each.mean is not None}
    plain |= data.centres
    total, first, second = np.sum(list(data.map(_Moments(weights, list(plain.items())), "Weighting")), axis=0).T
    shifts = first / total
    sds = np.sqrt(np.maximum(second / total - shifts**2, 0) * n / (n - 1))
    found = {
        base: (plain[base] + shift, sd) for base, shift, sd in zip(plain, shifts.tolist(), sds.tolist(), strict=True)
    }

    def weighted(column: ColumnSummary) -> ColumnSummary:
        mean, sd = found.get((column.name, None), (None, None))
        counts = (n - column.ones(n), column.ones(n)) if column.zero_one else column.counts
        return replace(column, mean=mean, sd=sd, counts=counts)

    centres = {base: found[base][0] for base in data.centres}
    return replace(data, columns={name: weighted(each) for name, each in columns.items()}, centres=centres)
