"""Measures a forecast's intervals and its claimed error, on seasonal, trending and wandering monthly series.

Run `python benchmarks/simulate_forecasts.py [DATA SETS] [MONTHS] [PART OF A SETTING'S NAME]`. Each line gives the 95%
intervals' coverage at each distance, and the claimed error over the real one, both as root mean squares. The
intervals should hold 92% or more, and the ratio should lie between 0.8 and 1.2.
"""

import sys

import numpy as np
import pandas as pd

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.numerics.blas import one_blas_thread
from reportgen.pipeline import analyse
from reportgen.spec.loading import load_spec

AHEAD = 6
DERIVE = {"month": "month(date)", "recent": f"lag(y, {AHEAD})", "last_year": "lag(y, 12)"}


def autoregression(random, count, correlation):
    values = random.normal(size=count + 50)
    for at in range(1, len(values)):
        values[at] += correlation * values[at - 1]
    return values[50:]


def seasonal(random, count):
    return 5 * np.sin(np.arange(count) * np.pi / 6) + autoregression(random, count, 0.5)


def trending(random, count):
    return 0.2 * np.arange(count) + autoregression(random, count, 0.5)


def wandering(random, count):
    return random.normal(size=count).cumsum()


# By name: the series, and the predictors.
SETTINGS = {
    "seasonal": (seasonal, ["month"]),
    "seasonal, lags": (seasonal, ["recent", "last_year"]),
    "trending": (trending, ["date"]),
    "trending, lags": (trending, ["date", "recent"]),
    "wandering": (wandering, ["date"]),
    "wandering, lags": (wandering, ["recent"]),
}


def one_run(make, predictors, months, seed, engine):
    """Return whether each distance's interval held, the mean squared error of the forecast, and the claimed one."""
    y = 100 + make(np.random.default_rng(seed), months + AHEAD)
    frame = pd.DataFrame({"date": pd.date_range("1990-01-01", periods=months, freq="MS"), "y": y[:months]})
    keys = {"goal": "prediction", "response": "y", "predictors": predictors, "strategy": "none", "time": "date"}
    keys |= {"derive": DERIVE, "forecast": {"periods": AHEAD}, "resampling": {"bootstrap": 0}}
    data = load(load_spec(keys, data_given=True), frame, engine)
    results = analyse(data, data.formula).exact
    prediction, low, high = np.array([[row.prediction, row.pi_low, row.pi_high] for row in results.forecast.rows]).T
    actual = y[months:]
    return [*(low <= actual) & (actual <= high), np.mean((prediction - actual) ** 2), results.validation.rmse**2]


def main(count="400", months="120", chosen=""):
    with open_engine(threads=1) as engine, one_blas_thread():
        for name, setting in SETTINGS.items():
            if chosen in name:
                runs = [one_run(*setting, int(months), seed, engine) for seed in range(int(count))]
                *coverage, real, claimed = np.mean(runs, axis=0)
                held = " ".join(f"{share:.1%}" for share in coverage)
                print(f"{name:16} held {held}  claimed over real {np.sqrt(claimed / real):.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
