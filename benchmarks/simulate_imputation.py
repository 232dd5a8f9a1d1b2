"""How often the interval holds the truth when a predictor has gaps, and how often the check on the gaps fires.

Usage: python benchmarks/simulate_imputation.py [RUNS [SETTING ...]]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.pipeline import analyse
from reportgen.sources import open_spec

ROWS = 400
Table = dict[str, Any]


def normal_rows(random: Generator) -> Table:
    z = random.normal(size=ROWS)
    return {"z": z, "x": 0.5 * z + random.normal(size=ROWS), "e": random.normal(size=ROWS)}


def skewed_rows(random: Generator) -> Table:
    table = normal_rows(random)
    return table | {"x": np.exp(0.6 * table["x"]) / 0.9}


def two_level_rows(random: Generator) -> Table:
    table = normal_rows(random)
    return table | {"x": 1.0 * (table["x"] > 0)}


def clustered_rows(random: Generator) -> Table:
    site, table = np.arange(ROWS) // 10, normal_rows(random)
    shared = {name: 0.7 * (table[name] + random.normal(size=ROWS // 10)[site]) for name in ("x", "e")}
    return table | shared | {"site": site}


def straight(d: Table, random: Generator) -> Any:
    return d["x"] + 0.5 * d["z"] + d["e"]


def with_product(d: Table, random: Generator) -> Any:
    return straight(d, random) + 0.5 * d["x"] * d["z"]


def with_square(d: Table, random: Generator) -> Any:
    return straight(d, random) + 0.5 * d["x"] ** 2


def yes_or_no(d: Table, random: Generator) -> Any:
    return 1 * (random.random(ROWS) < expit(d["x"] + 0.5 * d["z"]))


def overdispersed(d: Table, random: Generator) -> Any:
    return random.poisson(np.exp(0.5 + 0.5 * d["x"] + 0.2 * d["z"]) * random.gamma(3, 1 / 3, ROWS))


@dataclass(frozen=True)
class Setting:
    rows: Callable[[Generator], Table]
    response: Callable[[Table, Generator], Any]
    truth: dict[str, float]  # the coefficients that are judged; the first is the focus
    keys: dict[str, Any] = field(default_factory=dict)


PRODUCT, SQUARE = {"predictors": ["x", "z", "x:z"]}, {"predictors": ["x", "z", "x^2"]}
SETTINGS = {
    "straight": Setting(normal_rows, straight, {"x": 1, "z": 0.5}),
    "product": Setting(normal_rows, with_product, {"x": 1, "x:z": 0.5}, PRODUCT),
    "square": Setting(normal_rows, with_square, {"x": 1, "x^2": 0.5}, SQUARE),
    "two_levels": Setting(two_level_rows, with_product, {"x": 1, "x:z": 0.5}, PRODUCT),
    "skewed": Setting(skewed_rows, straight, {"x": 1, "z": 0.5}),
    "skewed_product": Setting(skewed_rows, with_product, {"x": 1, "x:z": 0.5}, PRODUCT),
    "clustered": Setting(clustered_rows, straight, {"x": 1, "z": 0.5}, {"cluster": "site"}),
    "binomial": Setting(normal_rows, yes_or_no, {"x": 1, "z": 0.5}),
    "poisson": Setting(normal_rows, overdispersed, {"x": 0.5, "z": 0.2}, {"family": "poisson"}),
}


def one_run(setting: Setting, seed: int, by_response: bool, incomplete_rows: str) -> Any:
    """About a third of the rows lack x: more often where the response is high, or completely at random."""
    random = np.random.default_rng(seed)
    table = setting.rows(random)
    y = setting.response(table, random)
    chance = expit(-1 + 1.5 * (y - y.mean()) / y.std()) if by_response else 1 / 3
    frame = pd.DataFrame(table).assign(y=y, x=np.where(random.random(ROWS) < chance, np.nan, table["x"]))
    keys = {"response": "y", "predictors": ["x", "z"], "goal": "effect", "focus": "x", "strategy": "none"}
    keys |= {"data": {"incomplete_rows": incomplete_rows}, "resampling": {"folds": 0}, "serial_correlation": False}
    spec, source = open_spec(keys | setting.keys, frame)
    with open_engine() as engine:
        data = load(spec, source, engine)
        return analyse(data, data.formula).exact


def fired(runs: list[Any]) -> float:
    checks = [check for run in runs for check in run.checks if check.name in ("imputed", "complete_rows")]
    return sum(check.verdict != "holds" for check in checks) / len(runs)


def main(count: int, names: list[str]) -> None:
    for name in names:
        setting = SETTINGS[name]
        imputed = [one_run(setting, seed, True, "impute") for seed in range(count)]
        for term, truth in setting.truth.items():
            found = [run.models.selected.coefficients[term] for run in imputed]
            held = np.mean([each.ci_low <= truth <= each.ci_high for each in found])
            bias = np.mean([each.estimate - truth for each in found])
            print(f"{name:15} {term:4} holds {held:.1%}, bias {bias:+.3f}")
        at_random = [one_run(setting, seed, False, "drop") for seed in range(count // 2)]
        print(f"{name:15} the check fires in {fired(imputed):.1%}; completely at random, in {fired(at_random):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:] or list(SETTINGS))
