import numpy as np
import pytest
from pytest import approx

from reportgen.numerics.distribution import Distribution


@pytest.mark.parametrize(("count", "tolerance"), [(1001, 1e-12), (1_500_000, 1e-4)])
def test_quantiles_and_sums_are_those_of_the_values_whatever_the_blocks(count, tolerance):
    values, found = np.random.default_rng(1).lognormal(size=count), []
    for blocks in (1, 37):
        distribution = Distribution(count)
        for block in np.array_split(values, blocks):
            distribution.add(block)
        found.append([distribution.quantile(0.25), distribution.quantile(0.9), distribution.sum_of_largest(10)])
    assert found[0] == found[1] == approx([*np.quantile(values, [0.25, 0.9]), np.sort(values)[-10:].sum()], tolerance)
