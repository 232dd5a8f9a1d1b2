"""Past a few thousand rows, groups, samples and extremes stand in for the rows."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from support import assert_holds, linear_data, run, spec_of

from reportgen.data import store
from reportgen.job import Job, open_spec

N = 130_000


@pytest.fixture(scope="module")
def data():
    data = linear_data(N, slopes=[1, 0.5, 0, 0]).assign(site=np.arange(N) % 700, w=1 + np.arange(N) % 3)
    data.loc[N - 5, ["x1", "y"]] = 400, -900
    return data


def test_estimates_flags_and_refits_are_those_of_all_the_rows(data):
    results = run(data, ignore=["site"], weights="w", standard_errors="hc3", thresholds={"cooks_distance": 1e-4})
    found, x = results.to_dict(), sm.add_constant(data[["x1", "x2", "x3", "x4"]]).mul(np.sqrt(data.w), axis=0)
    fit = sm.OLS(data.y * np.sqrt(data.w), x).fit(cov_type="HC3")
    influence = fit.get_influence()
    stays = influence.cooks_distance[0] <= 1e-4
    refit = sm.OLS((data.y * np.sqrt(data.w))[stays], x[stays]).fit(cov_type="HC3")
    for name, expected in (("full", fit), ("refit", refit)):
        table = results.all_coefficients[results.all_coefficients.model == name]
        assert (list(table.estimate), list(table.std_error)) == (
            approx(list(expected.params)),
            approx(list(expected.bse)),
        )
    assert found["diagnostics"]["counts"]["outliers"] == (np.abs(influence.resid_studentized_internal) > 2).sum()
    assert found["diagnostics"]["flagged"][0]["id"] == str(N - 4)
    assert len(results.observations) <= 3000
    assert found["assumptions"]["sampled"]


def test_the_report_does_not_grow_with_the_rows(data, tmp_path):
    def size(rows):
        folder = run(data[:rows], predictors=["x1", "x2"], goal="prediction").write(tmp_path / str(rows), ["html"])
        return (folder / "report.html").stat().st_size

    assert size(N - 10) < 1.2 * size(12_000)


def test_memory_disk_and_dask_agree_even_when_a_worker_is_lost(data, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "parts").mkdir()
    for part in range(4):
        data[part * N // 4 : (part + 1) * N // 4].to_parquet(tmp_path / f"parts/{part}.parquet", index=False)
    spec = spec_of(goal="effect", focus="x2", cluster="site", weights="w", resampling={"bootstrap": 40})

    def results(source, scheduler=None):
        return Job.run(*open_spec(spec, source), scheduler).results | {"reading": None}

    in_memory = results(data)
    assert in_memory["diagnostics"]["influential"] == [str(N - 4)]
    assert in_memory["stability"]["inclusion"]["x1"] == 1
    del in_memory["assumptions"]["recomputation"]
    monkeypatch.setattr(store, "MEMORY_BUDGET", 0)
    assert_holds(in_memory, results(tmp_path / "parts"), tolerance=1e-9)

    from reportgen import pipeline

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        select = pipeline.select

        def lose_a_worker_and_select(study):
            cluster.sync(cluster.workers[0].kill)
            return select(study)

        monkeypatch.setattr(pipeline, "select", lose_a_worker_and_select)
        assert_holds(in_memory, results(tmp_path / "parts", cluster.scheduler_address), tolerance=1e-9)
