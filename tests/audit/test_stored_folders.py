"""Folders that a release wrote must open in every later one. Never regenerate these: add one for each new format."""

import io

import pandas as pd
import pytest
from pytest import approx
from support import ROOT, command, least_squares

import reportgen

STORED = ROOT / "tests/stored"
DATA = STORED / "data.csv"


@pytest.mark.parametrize("folder", [STORED / "format-1"], ids=lambda folder: folder.name)
def test_it_verifies_predicts_reruns_and_compares(folder, tmp_path):
    done = command("verify", folder, "--data", DATA)
    assert done.returncode == 0, done.stdout

    data, predicted = pd.read_csv(DATA), pd.read_csv(io.StringIO(command("predict", folder, DATA).stdout))
    assert list(predicted.prediction) == approx(list(data.y - least_squares(data[["x1", "x2"]], data.y)[1]))

    again = reportgen.run(folder / "spec.yaml", DATA).write(tmp_path)
    headings = [line for line in command("diff", folder, again).stdout.splitlines() if line.endswith(":")]
    assert headings in ([], ["Software:"])
