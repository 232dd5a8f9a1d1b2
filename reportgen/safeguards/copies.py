"""Keeps exact copies of a row in one fold. A model tested on a copy of a training row seems better than it is."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reportgen.data.dataset import ChangedPasses, Dataset
from reportgen.data.rows import Rows
from reportgen.resampling.groups import scramble
from reportgen.results.findings import Finding
from reportgen.stages.context import SUBSAMPLE_ROWS

Hashes = NDArray[np.uint64]

_FEWEST_SIGNS = 5  # repeated sets of predictors whose responses would differ by chance, and do not


def with_copies_together(data: Dataset) -> Dataset:
    """Return the data with folds that keep copies together, if this is a prediction and some rows are exact copies.

    Rows with few possible values agree by chance, and those are independent cases. So rows count as copies only where
    equal predictors nearly always come with an equal response.
    """
    spec = data.spec
    if spec.goal != "prediction" or not spec.tries("repeats"):
        return data
    if spec.resampling.folds < 2 or data.key_counts.keys() & {"cluster", "time", "fold"}:
        return data
    hashes = partial(_hashes, data.formula.predictor_columns, spec.resampling.seed)
    # Sampling by the hash keeps the copies of a row together.
    below = np.uint64(min(2**64 * SUBSAMPLE_ROWS // data.rows.used, 2**64 - 1))
    found = data.map(partial(_sampled, hashes, below, data.formula.response.column), "Looking for copies")
    keys, responses = (np.concatenate(each) for each in zip(*found, strict=True))
    order = np.argsort(keys, kind="stable")
    keys, responses = keys[order], responses[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    by_chance = 1 - ((np.unique(responses, return_counts=True)[1] / max(len(keys), 1)) ** 2).sum()
    differing, distinct = (responses[repeats] != responses[repeats + 1]).sum(), np.unique(keys)
    if len(np.unique(keys[repeats])) * by_chance < _FEWEST_SIGNS or differing > 0.1 * by_chance * len(repeats):
        return data
    folds = min(spec.resampling.folds, len(distinct))
    # Scrambled again, since the sampled hashes are all small.
    starts = np.sort(scramble(distinct))[np.arange(1, folds) * len(distinct) // folds]
    return _in_folds(data, partial(_with_fold, hashes, starts), folds)


def _in_folds(data: Dataset, change: partial[Rows], folds: int) -> Dataset:
    return replace(
        data,
        key_counts={**data.key_counts, "fold": folds},
        put_back=data.put_back and change(data.put_back),
        map=ChangedPasses(data.map, change),
        findings=(*data.findings, Finding("copies", "note")),
        without_singletons=lambda indices: _in_folds(data.without_singletons(indices), change, folds),
    )


def _hashes(names: tuple[str, ...], seed: int, rows: Rows) -> Hashes:
    hashes = np.full(rows.count, seed, np.uint64)
    for name in names:
        hashes = scramble(hashes ^ (rows.values[name] + 0.0).view(np.uint64))
    return hashes


def _sampled(hashes: partial[Hashes], below: np.uint64, response: str, rows: Rows) -> tuple[Hashes, np.ndarray]:
    keys = hashes(rows)
    return keys[keys <= below], rows.values[response][keys <= below]


def _with_fold(hashes: partial[Hashes], starts: Hashes, rows: Rows) -> Rows:
    return replace(rows, keys={**rows.keys, "fold": np.searchsorted(starts, scramble(hashes(rows)), side="right")})
