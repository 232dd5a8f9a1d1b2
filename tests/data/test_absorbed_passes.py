"""Absorbed effects are the same however the rows are cut into blocks, and wherever the blocks are."""

import distributed
import numpy as np
import pandas as pd
import pytest

from reportgen.data.engines import open_engine
from reportgen.pipeline import analyse

ROWS = 150


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("errors", ["cr1", "cr2"])
def test_spilled_and_on_dask(errors, read, monkeypatch):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"unit": np.arange(ROWS) % 30, "year": random.integers(4, size=ROWS)})
    frame = frame.assign(x=random.normal(size=ROWS), y=random.normal(size=ROWS), w=random.uniform(1, 3, ROWS))
    keys = {"goal": "explanation", "predictors": ["x"], "strategy": "none", "weights": "w", "standard_errors": errors}

    def slope(**engine):
        data = read(frame, absorb=["unit", "year"], **keys, **engine)
        found = analyse(data, data.formula).exact.models.full.coefficients["x"]
        return len(data.map.views), (found.estimate, found.std_error, found.p_value)

    monkeypatch.setattr("reportgen.data.engines.disk.MEMORY_BUDGET", 0)
    blocks, spilled = slope()
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        open_engine(cluster.scheduler_address) as engine,
    ):
        assert slope(engine=engine) == (blocks, spilled)
    monkeypatch.undo()
    whole, at_once = slope()
    assert blocks > whole == 1
    assert spilled == pytest.approx(at_once)
