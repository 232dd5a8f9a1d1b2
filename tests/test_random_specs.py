"""Random combinations of the features go through every command. `random_cases.exercise` has what must hold."""

import json

import pytest
from random_cases import RandomCase, assert_every_listed_name_can_be_used, exercise, succeeds
from support import ROOT

from reportgen.render import figures

# Between them, these seeds have most of the keys, designs, goals and families.
SEEDS = (322, 249, 256, 351, 234, 210, 215)
SEEDS += (5011, 5026)  # Firth's fit of a fold with one far row; a `fold_column` with a check on other rows


@pytest.mark.parametrize("seed", SEEDS)
def test_every_command_agrees_with_the_run(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(figures, "DRAWINGS", ())
    earlier = ROOT / "tests/stored/format-2-0.2.1-effect"
    assert exercise(RandomCase(seed).write(tmp_path), earlier=earlier) == tmp_path / "out"


def test_a_body_can_use_every_name_that_values_lists(tmp_path):
    spec = RandomCase(SEEDS[0]).write(tmp_path)
    succeeds("run", spec, "--out", tmp_path / "out")
    assert_every_listed_name_can_be_used(spec, succeeds("values", tmp_path / "out"))


def test_a_later_release_verifies_a_lasso_whose_selection_was_rounded_for_privacy(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", ())
    succeeds("run", RandomCase(5223).write(tmp_path), "--out", tmp_path / "out")
    assert "selection" in json.loads((tmp_path / "out/results.json").read_bytes())["privacy"]["rounded"]
    monkeypatch.setattr("reportgen.audit.verdict.VERSION", "99.0.0")
    succeeds("verify", tmp_path / "out", statuses=(3,))
