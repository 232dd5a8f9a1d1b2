"""Folders that a release wrote must open in every later one. Never regenerate these: add one for each new format."""

import json

import pandas as pd
import pytest
from support import ROOT

import reportgen
from reportgen.audit.diff import compare_runs
from reportgen.cli import main

STORED = ROOT / "tests/stored"
each_folder = pytest.mark.parametrize("folder", sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)


def data_of(folder):
    return STORED / json.loads((folder / "manifest.json").read_text())["inputs"]["data"]["name"]


@each_folder
def test_it_verifies_as_far_as_this_release_can_tell(folder, verify):
    status, printed = verify(folder, data_of(folder))
    assert status == 0, printed
    if folder.name.startswith("format-1"):
        assert "only the hashes vouch" in printed
        assert "reportgen 0.1.0" in printed
        assert "verifies" not in printed


@each_folder
def test_it_predicts_what_it_predicted(folder, tmp_path):
    assert main(["predict", str(folder), str(data_of(folder)), "--out", str(tmp_path / "now.csv")]) == 0
    then = pd.read_csv(STORED / f"predictions/{folder.name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv")[then.columns], then, rtol=1e-12)


@each_folder
def test_its_spec_gives_the_same_model_again(folder, tmp_path):
    again = reportgen.run(folder / "spec.yaml", data_of(folder)).write(tmp_path / "again")
    changes = compare_runs(folder, again)
    assert changes.keys() <= {"Software", "Conclusions"}, changes
