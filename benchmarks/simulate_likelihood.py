"""Do the claims about yes/no and count responses hold? Prints the table in docs/methods.md.

Usage: simulate_likelihood.py [DATA_SETS]. The tests run the same functions on fewer data sets.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import reportgen

SPEC = {"data": {}, "response": "y", "predictors": "all", "resampling": {"bootstrap": 0}}
EFFECT = SPEC | {"goal": "effect", "focus": "treated", "resampling": {"bootstrap": 0, "folds": 0}}
# Among thousands of data sets, some have a count that would be taken for a code.
COUNTS = {"family": "poisson", "exposure": "years", "columns": {"y": {"valid": [77, 88, 97, 98, 99]}}}


def columns(random, rows, count):
    return pd.DataFrame(random.normal(size=(rows, count))).add_prefix("x")


def auc(data_sets, signal=5):
    """Backward AIC on 200 rows and 20 columns, of which `signal` have a slope of 0.5."""

    def draw(random, rows):
        x = columns(random, rows, 20)
        return x.assign(y=random.binomial(1, special.expit(0.5 * x.iloc[:, :signal].sum(axis=1) - 0.5)))

    found = []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        results, new = reportgen.run(SPEC | {"goal": "prediction"}, draw(random, 200)), draw(random, 3000)
        risks, events = results.predict(new).prediction, new.y == 1
        real = stats.mannwhitneyu(risks[events], risks[~events]).statistic / (events.sum() * (~events).sum())
        found.append({"claimed": results.to_dict()["validation"]["auc"], "on new rows": real})
    return pd.DataFrame(found).mean()


def confounded(random, rows):
    """Two of ten columns drive the treatment strongly."""
    x = columns(random, rows, 10)
    return x.assign(treated=random.binomial(1, special.expit(1.2 * (x.x0 + x.x1))))


def risk_difference(data_sets, slope):
    """On 400 rows. The truth is the mean difference in the population."""

    def risk(x, treated):
        return special.expit(-1 + 0.6 * treated + slope * (x.x0 + x.x1) + 0.5 * x.x2)

    population = columns(np.random.default_rng(data_sets), 500_000, 3)
    truth, held = (risk(population, 1) - risk(population, 0)).mean(), 0
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        data = confounded(random, 400)
        results = reportgen.run(EFFECT, data.assign(y=random.binomial(1, risk(data, data.treated))))
        value = results.to_dict()["answer"]["effects"][0]["value"]
        held += value["ci_low"] <= truth <= value["ci_high"]
    return pd.Series({"held": held / data_sets})


def counts(random, rows, size):
    """Negative binomial, with variance mean + mean² / size."""
    data = confounded(random, rows).assign(years=random.uniform(0.5, 4, rows))
    mean = data.years * np.exp(0.3 * data.treated + 0.3 * (data.x0 + data.x1) + 0.4 * data.x2)
    return data.assign(y=random.poisson(mean * random.gamma(size, 1 / size, rows)))


def rate_ratio(data_sets, size):
    held = 0
    for seed in range(data_sets):
        data = counts(np.random.default_rng(seed), 300, size)
        results = reportgen.run(EFFECT | COUNTS, data).to_dict()
        interval = results["models"]["selected"]["coefficients"]["treated"]
        held += interval["ci_low"] <= 0.3 <= interval["ci_high"]
    return pd.Series({"held": held / data_sets})


def count_intervals(data_sets, size):
    """The share of new counts that the prediction intervals hold, in each third of the predictions."""
    found = []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        spec = SPEC | COUNTS | {"goal": "prediction"}
        results, new = reportgen.run(spec, counts(random, 300, size)), counts(random, 1000, size)
        predicted = results.predict(new)
        thirds = pd.qcut(predicted.prediction, 3, labels=["low", "middle", "high"])
        found.append(new.y.between(predicted.pi_low, predicted.pi_high).groupby(thirds, observed=True).mean())
    return pd.DataFrame(found).mean()


SETTINGS = {
    "AUC, five real predictors": auc,
    "AUC, noise alone": partial(auc, signal=0),
    "risk difference, confounders that act strongly": partial(risk_difference, slope=1),
    "risk difference, confounders that act weakly": partial(risk_difference, slope=0.25),
    "rate ratio, overdispersed": partial(rate_ratio, size=1.5),
    "counts, overdispersed": partial(count_intervals, size=1.5),
    "counts, Poisson": partial(count_intervals, size=1e6),
}

if __name__ == "__main__":
    for name, simulate in SETTINGS.items():
        print(name, simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 500).round(3).to_dict(), flush=True)
