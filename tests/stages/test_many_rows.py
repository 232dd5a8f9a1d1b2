"""Past a few thousand rows, groups, samples and extremes stand in for the rows."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from support import assert_holds, linear_data, run, spec_of

from reportgen.data.engines import disk
from reportgen.errors import ModelError
from reportgen.job import Job
from reportgen.resampling.population import Population
from reportgen.sources import open_spec

N = 130_000


@pytest.fixture(scope="module")
def data():
    data = linear_data(N, slopes=[1, 0.5, 0, 0]).assign(site=np.arange(N) % 700, w=1 + np.arange(N) % 3)
    data.loc[N - 5, ["x1", "y"]] = 400, -913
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


def test_every_number_of_the_answer_uses_every_row():
    data = linear_data(30_000).assign(x2=lambda data: np.exp(2 * data.x2))
    data["y"] += data.x1 * data.x2
    b = sm.OLS(data.y, sm.add_constant(np.column_stack([data.x1, data.x2, data.x1 * data.x2]))).fit().params
    results = run(data, goal="effect", focus="x1", predictors=["x1*x2"], strategy="none").to_dict()
    assert results["answer"]["effects"][0]["value"]["estimate"] == approx(b.x1 + b.x3 * data.x2.mean())

    data = linear_data(30_000).assign(y=lambda data: np.exp(data.y), fold=np.arange(30_000) % 2)
    x, errors = sm.add_constant(data.x1), []
    for out in (data.fold == 0, data.fold == 1):
        errors += list(np.exp(sm.OLS(np.log(data.y[~out]), x[~out]).fit().predict(x[out])) - data.y[out])
    keys = {"response": "log(y)", "predictors": ["x1"], "resampling": {"fold_column": "fold"}}
    found = run(data, goal="prediction", strategy="none", **keys).to_dict()["validation"]
    assert found["in_units"]["final"] == approx(np.sqrt(np.mean(np.square(errors))))
    assert found["median_error"] == approx(np.median(np.abs(errors)))


def test_a_fault_in_the_reduction_of_blocks_stops_the_run(monkeypatch):
    reduce = Population.reduce

    def with_a_fault(*arguments, **keywords):
        groups = reduce(*arguments, **keywords)
        groups.stack[0, -1] *= 1.01
        return groups

    monkeypatch.setattr(Population, "reduce", with_a_fault)
    with pytest.raises(ModelError, match="disagree"):
        run(linear_data(20_000)).to_dict()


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
    spec = spec_of(goal="effect", focus="x2", cluster="site", weights="w", resampling={"bootstrap": 40}, safeguards=[])

    def results(source, scheduler=None):
        return Job.run(*open_spec(spec, source), scheduler).results | {"reading": None}

    in_memory = results(data)
    assert in_memory["diagnostics"]["influential"] == [str(N - 4)]
    assert in_memory["stability"]["inclusion"]["x1"] == 1
    del in_memory["assumptions"]["recomputation"]
    monkeypatch.setattr(disk, "MEMORY_BUDGET", 0)
    assert_holds(in_memory, results(tmp_path / "parts"), tolerance=1e-9)

    from reportgen import pipeline

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        select = pipeline.select

        def lose_a_worker_and_select(context):
            cluster.sync(cluster.workers[0].kill)
            return select(context)

        monkeypatch.setattr(pipeline, "select", lose_a_worker_and_select)
        assert_holds(in_memory, results(tmp_path / "parts", cluster.scheduler_address), tolerance=1e-9)
