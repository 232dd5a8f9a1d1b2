"""Each feature gives the same results in memory, from disk and on a Dask cluster."""

import distributed
import numpy as np
import pytest
from support import assert_holds, linear_data, spec_of

from reportgen.data.engines import disk
from reportgen.job import Job
from reportgen.sources import open_spec

N = 300
EFFECT = {"goal": "effect", "focus": "x1", "strategy": "none"}
FEATURES = {
    "holdout, forward and by": {
        "goal": "prediction",
        "time": "period",
        "holdout": {"column": "period", "above": 90},
        "by": ["arm"],
    },
    "derive, spline and Newey-West": {
        **EFFECT,
        "derive": {"both": "x1 * x2"},
        "predictors": ["x1", "spline(x2)", "both"],
        "standard_errors": "newey_west",
    },
    "arms and nested models": {
        **EFFECT,
        "focus": "arm",
        "response": "event",
        "predictors": ["arm", "x1", "x2"],
        "nested_models": {"Raw": [], "More": ["x2"]},
    },
    "a staggered policy": {
        **EFFECT,
        "derive": {"policy": "year >= start"},
        "focus": "policy",
        "predictors": ["policy", "x1"],
        "absorb": ["unit", "year"],
        "by": ["arm"],
    },
    "every safeguard of an effect": {
        **EFFECT,
        "predictors": ["x1", "x2"],
        "time": "day",
        "safeguards": ["repeats", "trends", "curves"],
    },
    "missing values as predictors": {
        "goal": "prediction",
        "predictors": ["x1", "gappy"],
        "data": {"incomplete_rows": "impute"},
        "safeguards": ["gaps"],
    },
    "a survey's risk ratio": {
        **EFFECT,
        "derive": {"w": "1 + period"},
        "response": "event",
        "survey": {"weights": "w", "strata": "arm"},
        "cluster": "unit",
        "measure": "ratio",
        "data": {"only": {"year": [0, 1, 2, 4]}},
    },
    "imputation": {**EFFECT, "predictors": ["x1", "gappy"], "data": {"incomplete_rows": "impute"}},
}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    data, folder = linear_data(N), tmp_path_factory.mktemp("parts")
    data = data.assign(period=np.arange(N) // 3, arm=np.resize(list("abcb"), N), event=1 * (data.y > data.y.median()))
    data = data.assign(unit=np.arange(N) % 30, year=np.arange(N) // 30, start=np.resize([0, 3, 3, 5, 8], N))
    data["day"], data["site"] = np.arange(N), np.arange(N) % 25
    data["gappy"] = data.x2.mask(np.arange(N) % 7 == 0)
    for part in range(2):
        data[part * N // 2 : (part + 1) * N // 2].to_parquet(folder / f"{part}.parquet", index=False)
    return data, folder


@pytest.fixture(scope="module")
def scheduler():
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("keys", FEATURES.values(), ids=FEATURES)
def test_a_feature(keys, parts, scheduler, monkeypatch):
    spec = spec_of(**{"predictors": ["x1", "x2", "x3"], "resampling": {"bootstrap": 20}, **keys})

    def results(source, scheduler=None):
        found = Job.run(*open_spec(spec, source), scheduler).results | {"reading": None}
        del found["assumptions"]["recomputation"]
        return found

    frame, folder = parts
    in_memory = results(frame)
    monkeypatch.setattr(disk, "MEMORY_BUDGET", 0)
    from_disk = results(folder)
    assert_holds(in_memory, from_disk, tolerance=1e-8)
    assert results(folder, scheduler) == from_disk
