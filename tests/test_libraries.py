"""One use of each library that the product stands on. `make lowest` runs these at the oldest versions allowed."""

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyreadstat
import pytest
from support import ROOT, SPECS, command, least_squares, linear_data, results_of, run, spec_of, write_case

import reportgen
from reportgen.cli import main


def test_html_and_pdf_are_written_and_verify(tmp_path):
    assert command("run", SPECS / "wages.yaml", "--out", tmp_path / "out").returncode == 0
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")
    assert command("verify", tmp_path / "out").returncode == 0
    assert main(["predict", str(tmp_path / "out"), str(SPECS / "data/cps1985.csv")]) == 0


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("xlsx", lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl")),
        ("parquet", pd.DataFrame.to_parquet),
        ("sav", pyreadstat.write_sav),
    ],
)
def test_each_format_gives_the_least_squares_fit(suffix, write, tmp_path):
    data = linear_data()
    write(data, str(tmp_path / f"data.{suffix}"))
    found = run(tmp_path / f"data.{suffix}", strategy="none").coefficients.estimate
    assert list(found) == pytest.approx(least_squares(data.drop(columns="y"), data.y)[0])


@pytest.mark.parametrize("strategy", ["lasso", "best_subset"])
def test_the_compiled_searches_find_the_true_terms(strategy):
    assert {"x1", "x2"} <= set(run(linear_data(), goal="prediction", strategy=strategy).coefficients.name)


def test_a_dask_cluster_gives_the_local_results(tmp_path):
    from distributed import LocalCluster

    spec = str(write_case(tmp_path, linear_data()))
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        assert command("run", spec, "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address).returncode == 0
    found = pd.read_csv(tmp_path / "out/tables/coefficients.csv").estimate
    assert list(found) == pytest.approx(list(reportgen.run(spec).coefficients.estimate))


def as_polars(frame):
    return polars.DataFrame(frame.to_dict("list"), schema_overrides={"h": polars.Categorical}, nan_to_null=True)


@pytest.mark.parametrize("convert", [as_polars, pa.table, pa.record_batch, lambda frame: pa.table(frame).to_reader()])
def test_an_arrow_table_gives_what_its_dataframe_gives(convert):
    data = linear_data().assign(g=["a", "b", "c"] * 20, h=pd.Categorical(["1", "2"] * 30), b=np.arange(60) % 7 < 3)
    data.loc[3, "x1"] = np.nan
    results = run(convert(data), strategy="none")
    assert results.to_dict()["models"] == results_of(data, strategy="none")["models"]
    pd.testing.assert_frame_equal(results.predict(convert(data)), results.predict(data))


def test_a_single_arrow_column_is_refused():
    with pytest.raises(reportgen.ReportgenError, match="cannot be read as a table"):
        run(pa.chunked_array([[1, 2]]))


def test_a_workbook_with_a_password_says_so():
    with pytest.raises(reportgen.ReportgenError, match="password"):
        run(ROOT / "tests/data/locked.xlsx")


@pytest.mark.parametrize(
    ("encoding", "level"),
    [("latin-1", "é"), ("windows_1251", "ж"), ("mac_roman", "é"), ("euc_kr", "한"), ("sjis", "日")],
)
def test_a_stata_file_takes_pythons_names_for_encodings(encoding, level, tmp_path):
    file, stand_in = tmp_path / "data.dta", "Q" * len(level.encode(encoding))
    linear_data().assign(g=["a", f"zzz{stand_in}"] * 30).to_stata(file, write_index=False)
    file.write_bytes(file.read_bytes().replace(f"zzz{stand_in}".encode(), f"zzz{level}".encode(encoding)))
    results = reportgen.run(spec_of(data={"encoding": encoding}), file)
    assert results.to_dict()["columns"]["g"]["levels"] == ["a", f"zzz{level}"]
