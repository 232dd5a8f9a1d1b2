"""Do page one's directions, comparisons and checks hold? Prints rows of the tables in docs/methods.md.

Usage: simulate_claims.py [DATA_SETS]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import reportgen

SPEC = {"data": {"skip_rows": []}, "response": "y", "predictors": "all", "resampling": {"bootstrap": 0, "folds": 0}}


def columns(random, rows, count):
    return pd.DataFrame(random.normal(size=(rows, count))).add_prefix("x")


def false_direction(random):
    """Whether any of 13 predictors that do nothing gets a clear direction, beside two that matter."""
    x = columns(random, 100, 15)
    data = x.assign(y=x.x0 + x.x1 + random.normal(size=100))
    effects = reportgen.run(SPEC | {"goal": "explanation", "strategy": "none"}, data).to_dict()["answer"]["effects"]
    return any(each["value"]["direction"] for each in effects if each["comparison"]["name"] not in ("x0", "x1"))


def comparison_holds(random, family, rows, intercept, slope, two_arms):
    """Whether the interval of a difference in probability, or in the count, holds the truth for these rows."""
    mean = special.expit if family == "binomial" else np.exp
    data = columns(random, rows, 2).assign(x0=np.arange(rows) % 2 if two_arms else random.normal(size=rows))
    others = intercept + 0.5 * data.x1
    expected = mean(others + slope * data.x0)
    data["y"] = random.binomial(1, expected) if family == "binomial" else random.poisson(expected)
    spec = SPEC | {"goal": "effect", "focus": "x0", "family": family, "strategy": "none"}
    value = reportgen.run(spec, data).to_dict()["answer"]["effects"][0]["value"]
    start = 0 if two_arms else data.x0
    truth = np.mean(mean(others + slope * (start + 1)) - mean(others + slope * start))
    return value["ci_low"] <= truth <= value["ci_high"]


def check_alarms(random, rows, intercept):
    """Whether a check of a right logistic model calls its shift large."""
    x = columns(random, rows, 5)
    data = x.assign(y=random.binomial(1, special.expit(intercept + x.x0 + 0.7 * x.x1)))
    results = reportgen.run(SPEC | {"goal": "prediction", "resampling": {"bootstrap": 0}}, data).to_dict()
    codes = [finding["code"] for finding in results["findings"]]
    return "top_five" in codes or any(check["verdict"] == "changes" for check in results["checks"])


logistic, poisson = (partial(comparison_holds, family=family) for family in ("binomial", "poisson"))
SETTINGS = {
    "a null predictor gets a direction": false_direction,
    "held: risks of 10% and 90%, 24 rows": partial(logistic, rows=24, intercept=-2.2, slope=4.4, two_arms=True),
    "held: a steep slope, 40 rows": partial(logistic, rows=40, intercept=0, slope=2.5, two_arms=False),
    "held: rare events, 200 rows": partial(logistic, rows=200, intercept=-3.5, slope=0.8, two_arms=False),
    "held: small counts in two arms, 60 rows": partial(poisson, rows=60, intercept=-2, slope=1.5, two_arms=True),
    "held: a slope of counts, 60 rows": partial(poisson, rows=60, intercept=-1, slope=0.7, two_arms=False),
    "alarm: a yes or no, 200 rows": partial(check_alarms, rows=200, intercept=0),
    "alarm: rare events, 1,000 rows": partial(check_alarms, rows=1000, intercept=-3.5),
}

if __name__ == "__main__":
    data_sets = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    for name, simulate in SETTINGS.items():
        share = np.mean([simulate(np.random.default_rng(seed)) for seed in range(data_sets)])
        print(f"{name}: {share:.1%}", flush=True)
