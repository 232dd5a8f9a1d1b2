"""Generates awkward specs and data, asks R for each answer, and compares reportgen's.

Usage: against_r.py TOOLS [--count 300] [--first 0] [--keep DIR], where TOOLS holds reference.R and check-cases.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import yaml


def make_data(random):
    n = int(random.integers(45, 160))
    shared = random.normal(size=n)
    data = pd.DataFrame(
        {f"x{j}": (random.normal(size=n) + random.uniform(0, 2) * shared).round(3) for j in range(1, 6)}
    )
    data["size"] = np.exp(random.normal(2, 0.6, n)).round(2)
    data["g"] = random.permutation(np.resize(["north", "South", "east"], n))
    data["h"] = random.permutation(np.resize(["a", "b", "b"], n))
    data["total"] = (data.x1 + data.x2).round(3)
    data["is_east"] = (data.g == "east").astype(int)
    data["w"] = random.uniform(0.3, 3, n).round(2)
    data["site"] = random.integers(0, 22, n)
    data["fold"] = random.permutation(np.arange(n) % 5)
    signal = data[["x1", "x2", "x3", "x4"]] @ (random.normal(size=4) * random.integers(0, 2, 4))
    signal += random.normal() * (data.is_east + data.x1 * (data.h == "a") + 0.2 * data.x2**2)
    data["y"] = (60 + signal + random.standard_t(4, n) * random.uniform(0.5, 2)).round(3)
    if random.random() < 0.3:
        data.loc[0, ["x3", "y"]] = 12, 85
    if random.random() < 0.4:
        for column in ("x4", "g", "y"):
            data.loc[random.choice(n, 2), column] = np.nan
    return data


def make_spec(random, name):
    def maybe(chance):
        return random.random() < chance

    def pick(*options):
        return options[random.integers(len(options))]

    extras = ["x4", "x5", "log(size)", "g", "h", "x1*h", "x2^2", "x3*g", "total", "is_east"]
    predictors = [
        str(term) for term in random.permutation(["x1", "x2", "x3", *(term for term in extras if maybe(0.5))])
    ]
    spec = {
        "data": {"path": f"{name}.csv"},
        "response": pick("y", "y", "log(y)", "sqrt(y)"),
        "predictors": predictors,
        "goal": pick("prediction", "explanation", "effect"),
        "strategy": pick("backward", "backward", "forward", "stepwise", "best_subset", "none", "lasso", "ridge"),
        "columns": {"x2": {"center": maybe(0.5)}},
        "resampling": {"fold_column": "fold", "bootstrap": 20},
        "report": {"row_values": True, "min_group": 1},  # or some numbers would be rounded for privacy
    }
    if spec["strategy"] in ("lasso", "ridge"):
        # With aliased columns the lasso's solution is not unique.
        unaliased = [term for term in predictors if term not in ("total", "is_east")]
        return spec | {"goal": "prediction", "predictors": unaliased, "penalty": pick(0.003, 0.02, 0.2)}
    if spec["strategy"] == "best_subset":
        spec |= {"predictors": [term for term in predictors if "*" not in term or maybe(0.3)]}
        spec |= {"criterion": pick("aic", "aicc", "bic", "adj_r2")}
    elif spec["strategy"] != "none":
        spec["criterion"] = pick("aic", "aicc", "bic", "adj_r2", "p_value", "cv_mse")
    if (spec["strategy"], spec.get("criterion")) == ("backward", "p_value"):
        spec["drop_all_at_once"] = maybe(0.5)
    if spec["goal"] == "effect":
        spec["focus"] = pick("x3", *(["h"] if "h" in predictors else []))
    if maybe(0.25) and spec["strategy"] != "none":
        spec["keep"] = [pick("x1", "x2")]
    if maybe(0.3):
        spec["weights"] = "w"
    if maybe(0.2) and spec.get("criterion") != "cv_mse":
        spec |= {"cluster": "site", "resampling": {"bootstrap": 20}}
    elif maybe(0.3):
        spec["standard_errors"] = pick("hc3", "classical")
    if maybe(0.2):
        spec["data"]["exclude"] = [{"column": "x5", "above": 2.5, "reason": "Out of scope."}]
    return spec


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    command = {"REPORTGEN": f"{sys.executable} -m reportgen"}

    def compare(seed):
        random, name = np.random.default_rng(seed), f"case{seed}"
        make_data(random).to_csv(folder / f"{name}.csv", index=False)
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(make_spec(random, name)))
        with (folder / f"{name}.expected.json").open("w") as answer:
            subprocess.run([options.tools / "reference.R", folder / f"{name}.yaml"], stdout=answer, check=True)
        check = [options.tools / "check-cases", "--cases", folder, name]
        done = subprocess.run(check, env=os.environ | command, capture_output=True, text=True, check=False)
        if done.returncode:
            print(done.stdout, flush=True)
        return not done.returncode

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        agreed = sum(pool.map(compare, range(options.first, options.first + options.count)))
    print(f"{agreed} of {options.count} generated specs agree with R")
    return agreed < options.count


if __name__ == "__main__":
    sys.exit(main())
