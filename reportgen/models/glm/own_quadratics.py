"""A fold's or a resample's deviance as a least-squares problem, about its own full model. The rows are in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.glm.cases import Cases, HeldCases
from reportgen.models.glm.irls import expand_each, firth, maximise_each
from reportgen.models.glm.likelihood import Likelihood, Surface
from reportgen.resampling.samples import Sample

_TOLERANCE = 0.1  # of the deviance. The quadratic itself takes the last step
# On few rows a step's time is Python's, so samples take their steps together, in batches of this many cells.
_BATCH_CELLS, _SMALLEST_BATCH = 300_000, 4


def own_quadratics(likelihood: Likelihood, samples: Sequence[Sample], by_firth: bool) -> dict[Sample, Floats | None]:
    """A separated sample's is about Firth's fit, or else None."""
    found: dict[Sample, Floats | None] = dict(_together(likelihood, samples))
    return found | {sample: _alone(likelihood, sample, by_firth) for sample in samples if sample not in found}


def _alone(likelihood: Likelihood, sample: Sample, by_firth: bool) -> Floats | None:
    surface = likelihood.surface(likelihood.all_terms, sample)
    maximum = surface.maximise(likelihood.start_near(likelihood.all_terms), _TOLERANCE)
    centre = maximum.coefficients
    if maximum.separated:
        if not by_firth:
            return None
        null = surface.in_basis(likelihood.null_coefficients)
        centre = firth(surface.source, likelihood.family, null).coefficients
    return surface.r_factor(surface.expand(likelihood.shrunk(surface.on_design(centre))))


def _together(likelihood: Likelihood, samples: Sequence[Sample]) -> Iterator[tuple[Sample, Floats]]:
    """Those that are much like the whole table, in whose basis they are all fitted."""
    whole = likelihood.whole
    samples = [sample for sample in samples if sample.population is whole.population]
    size = min(len(samples), _BATCH_CELLS // (whole.n * likelihood.design.width))
    if size < _SMALLEST_BATCH or likelihood.full.separated:
        return
    surface, groups = likelihood.surface(likelihood.all_terms, whole), likelihood.held(whole.population)[1]
    assert isinstance(surface.source, HeldCases)
    for first in range(0, len(samples), size):
        batch = samples[first : first + size]
        times = np.array([sample.counts[groups] for sample in batch], np.float64)
        for place, r_factor in _of_batch(likelihood, surface, replace(surface.source.cases, times=times)):
            yield batch[place], r_factor


def _of_batch(likelihood: Likelihood, surface: Surface, cases: Cases) -> Iterator[tuple[int, Floats]]:
    start = surface.in_basis(likelihood.start_near(likelihood.all_terms))
    maxima = maximise_each(cases, likelihood.family, start, _TOLERANCE)
    centres = [surface.in_basis(likelihood.shrunk(surface.on_design(each))) for each in maxima.values()]
    if centres:
        expansions = expand_each(replace(cases, times=cases.times[list(maxima)]), likelihood.family, np.array(centres))
        yield from zip(maxima, map(surface.r_factor, expansions), strict=True)
