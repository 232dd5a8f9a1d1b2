"""Do a survey's intervals hold? Prints the table in docs/surveys.md.

Usage: simulate_survey.py [DATA_SETS]. Small strata are oversampled, and the effect differs by stratum, so the sample's
effect is not the population's.
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import reportgen

SHARES = np.array([0.6, 0.2, 0.1, 0.05, 0.05])  # of the population. Each stratum has a fifth of the sample
EFFECTS = np.array([0.2, 0.5, 1.0, 1.5, 2.0])
SPEC = {"data": {}, "goal": "effect", "response": "y", "focus": "treated", "predictors": ["treated", "x"]}
MEANS = {"gaussian": lambda linear: linear, "binomial": special.expit, "poisson": np.exp}


def population(random, rows, units):
    """Return rows with their linear predictors without and with the treatment. A unit's rows share a shock."""
    stratum, unit = np.arange(rows) % 5, np.arange(rows) // 5 % (units or rows)
    data = pd.DataFrame({"stratum": stratum, "unit": unit, "x": random.normal(size=rows), "w": 1000 * SHARES[stratum]})
    untreated = 0.4 * data.x - 0.5 + 0.3 * random.normal(size=(5, units or rows))[stratum, unit]
    return data, untreated, untreated + EFFECTS[stratum]


def coverage(data_sets, family, units=None, as_survey=True):
    """Return the shares of samples of 1,000 rows whose interval holds the truth, and that have a caution or worse."""
    mean, (everyone, untreated, treated) = MEANS[family], population(np.random.default_rng(data_sets), 10**6, None)
    truth, held, cautioned = np.average(mean(treated) - mean(untreated), weights=everyone.w), 0, 0
    design = {"survey": {"weights": "w", "strata": "stratum"}, "cluster": "unit" if units else None}
    spec = SPEC | {"family": family, "safeguards": [], "columns": {"y": {"valid": [77, 88, 97, 98, 99]}}}
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        data, untreated, treated = population(random, 1000, units)
        data["treated"] = random.binomial(1, 0.5, len(data))
        expected = mean(np.where(data.treated, treated, untreated))
        draw = {"gaussian": random.normal, "binomial": lambda p, r=random: r.binomial(1, p), "poisson": random.poisson}
        keys = design if as_survey else {"strategy": "none", "resampling": {"folds": 0}}
        results = reportgen.run(spec | keys, data.assign(y=draw[family](expected))).to_dict()
        value = results["answer"]["effects"][0]["value"]
        held += value["ci_low"] < truth < value["ci_high"]
        cautioned += any(finding["severity"] != "note" for finding in results["findings"])
    return held / data_sets, cautioned / data_sets


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    print("| response | sampling units | the interval holds | a caution |\n| --- | --- | ---: | ---: |")
    print("| gaussian, without `survey` | | {:.0%} | {:.0%} |".format(*coverage(count, "gaussian", as_survey=False)))
    for name in MEANS:
        for label, each in (("rows", None), ("8 clusters in each stratum", 8)):
            print("| {} | {} | {:.1%} | {:.1%} |".format(name, label, *coverage(count, name, each)), flush=True)
