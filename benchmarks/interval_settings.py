"""Data sets whose truth is known, for simulate.py. Each takes a random generator, and gives rows and a spec's keys.

The true coefficient of x is zero in all of them.
"""

import numpy as np
import pandas as pd
from scipy import signal

EFFECT = {"goal": "effect", "focus": "x"}


def frame(**columns):
    return pd.DataFrame(columns)


def wandering(random, rows, correlation=0.8):
    """A stationary first-order autoregression."""
    return signal.lfilter([1], [1, -correlation], random.normal(size=rows + 100))[100:]


def shared(random, units):
    """Half the variance is the unit's."""
    return random.normal(size=units.max() + 1)[units] + random.normal(size=len(units))


def independent(random, rows=100):
    return frame(x=random.normal(size=rows), z=random.normal(size=rows), y=random.normal(size=rows)), {}


def growing_spread(random, distribution="exponential"):
    x = getattr(random, distribution)(size=200)
    return frame(x=x, y=x * random.normal(size=200)), {}


def noisy_group(random):
    x = 1 * (random.permutation(200) < 25)
    return frame(x=x, y=(1 + 2 * x) * random.normal(size=200)), {}


def series(random):
    return frame(x=wandering(random, 200), y=wandering(random, 200)), {}


def shuffled_series(random):
    rows = series(random)[0].assign(day=np.arange(200))
    return rows.iloc[random.permutation(200)], {"time": "day", "predictors": ["x"]}


def repeated_people(random):
    people = np.arange(240) // 6
    return frame(x=random.normal(size=40)[people], y=shared(random, people)), {}


def treated_clusters(random, treated=4):
    sites = np.repeat(np.arange(12), [4, 6, 8, 10, 12, 15, 18, 22, 28, 35, 45, 60])
    x = 1 * np.isin(sites, random.choice(12, treated, replace=False))
    return frame(x=x, site=sites, y=shared(random, sites)), {**EFFECT, "cluster": "site"}


def heavy_tails(random):
    return frame(x=random.standard_t(3, 100), y=random.standard_t(3, 100)), {}


def trend(random):
    return frame(x=np.arange(200), y=wandering(random, 200)), {**EFFECT, "predictors": ["x"]}


def short_event(random):
    start, indices = random.integers(188), np.arange(200)
    return frame(x=1 * ((indices >= start) & (indices < start + 12)), y=wandering(random, 200)), EFFECT


def rare_level(random):
    return frame(x=1 * (random.permutation(100) < 3), z=random.normal(size=100), y=random.normal(size=100)), {}


def sorted_by_predictor(random):
    """With a bend that the model misses."""
    z = np.sort(random.uniform(-2, 2, 200))
    return frame(x=random.normal(size=200), z=z, y=z**2 + random.normal(size=200)), {}


def sorted_by_response(random):
    return independent(random)[0].sort_values("y"), {}


def six_predictors(random, draw):
    return pd.DataFrame({f"x{j}": draw() for j in range(6)}).assign(y=draw()), {}


def factor(random, levels=8, rows=80):
    return frame(x=[f"level {code}" for code in random.permutation(rows) % levels], y=random.normal(size=rows)), {}


def clustered_factor(random):
    sites = np.arange(160) // 8
    return frame(x=[f"level {site % 4}" for site in sites], site=sites, y=shared(random, sites)), {"cluster": "site"}


def clean(random, goal="explanation", rows=100):
    x = random.normal(size=(rows, 5))
    rows = pd.DataFrame(x).add_prefix("x").assign(y=x @ [1, 0.5, 0.25, 0, 0] + random.normal(size=rows))
    return rows, {"goal": goal, **({"focus": "x2"} if goal == "effect" else {})}


def straight_line_in_clusters(random):
    sites = np.arange(600) // 20
    x = random.normal(size=30)[sites]
    return frame(x=x, site=sites, y=x + shared(random, sites)), {"cluster": "site"}
