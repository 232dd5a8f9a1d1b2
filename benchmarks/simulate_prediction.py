"""Do the claimed errors and the prediction intervals hold on new rows? Prints the tables in docs/methods.md.

The tests run the same functions on fewer data sets.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import reportgen

SPEC = {"data": {}, "goal": "prediction", "response": "y", "predictors": "all", "resampling": {"bootstrap": 0}}

# How x is drawn, and the errors' standard deviation given x.
SPREADS = {
    "even": (lambda random, n: random.normal(size=n), np.ones_like),
    "skewed": (lambda random, n: random.lognormal(0, 0.75, n), lambda x: x),
    "fan": (lambda random, n: random.uniform(1, 10, n), lambda x: x / 3),
    "bow tie": (lambda random, n: random.normal(size=n), lambda x: 0.4 + np.abs(x)),
}


def uneven_rows(random, rows, shape):
    draw, spread = SPREADS[shape]
    x, others = draw(random, rows), random.normal(size=(rows, 3))
    y = 2 * x + others[:, 0] + spread(x) * random.normal(size=rows)
    return pd.DataFrame(others).add_prefix("z").assign(x=x, y=y)


def uneven(data_sets, shape, rows=200, **spec):
    """The share of 1,000 new rows that the intervals hold in each fifth of x, and how often a spread was modelled."""
    found = []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        results = reportgen.run(SPEC | spec, uneven_rows(random, rows, shape))
        new = uneven_rows(random, 1000, shape)
        predicted = results.predict(new)
        held = new.y.between(predicted.pi_low, predicted.pi_high).groupby(pd.qcut(new.x, 5, labels=False)).mean()
        modelled = bool(results.to_dict()["validation"]["spread_follows"])
        found.append({f"fifth {fifth + 1}": share for fifth, share in held.items()} | {"spread modelled": modelled})
    return pd.DataFrame(found).mean()


def autoregressive(random, rows, correlation):
    """Stationary, with variance 1."""
    shocks = random.normal(size=rows)
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def forward(data_sets, correlation=0.95, x_correlation=0.95, **spec):
    """200 periods in which the errors and two predictors wander. The model then predicts the next 20."""
    found = []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        data = pd.DataFrame({name: autoregressive(random, 220, x_correlation) for name in ("x", "z")})
        data = data.assign(t=range(220), y=data.x + 0.5 * data.z + autoregressive(random, 220, correlation))
        results = reportgen.run(SPEC | {"predictors": ["x", "z"], "time": "t"} | spec, data[:200])
        new, predicted = data[200:], results.predict(data[200:])
        found.append(
            {
                "claimed": results.to_dict()["validation"]["rmse"] ** 2,
                "real": np.mean((predicted.prediction - new.y) ** 2),
                "held": new.y.between(predicted.pi_low, predicted.pi_high).mean(),
            }
        )
    means = pd.DataFrame(found).mean()
    return pd.Series({"claimed over real error": np.sqrt(means.claimed / means.real), "held": means.held})


TABLES = {
    "spread": {
        "grows with a skewed x": partial(uneven, shape="skewed"),
        "the same, with no selection": partial(uneven, shape="skewed", strategy="none"),
        "the same, lasso": partial(uneven, shape="skewed", strategy="lasso"),
        "the same, 80 rows": partial(uneven, shape="skewed", rows=80),
        "grows with a uniform x": partial(uneven, shape="fan"),
        "largest at both ends": partial(uneven, shape="bow tie"),
        "even, with no selection": partial(uneven, shape="even", strategy="none"),
    },
    "forward": {
        "AR 0.95": forward,
        "AR 0.95, with no selection": partial(forward, strategy="none"),
        "AR 0.95, predictors that do not wander": partial(forward, x_correlation=0),
        "independent errors": partial(forward, correlation=0),
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=1000)
    parser.add_argument("--only", choices=TABLES, nargs="+", default=list(TABLES))
    arguments = parser.parse_args()
    for table in arguments.only:
        rows = {name: simulate(arguments.data_sets) for name, simulate in TABLES[table].items()}
        print(pd.DataFrame(rows).T.astype(float).round(3).to_string(), end="\n\n", flush=True)
