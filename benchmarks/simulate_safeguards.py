"""Do the safeguards make page one right, and leave clean data alone? Prints the tables in docs/safeguards.md.

Usage: simulate_safeguards.py [--only WORD ...] [--data-sets N]. The tests use the same settings.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal, special
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.data.engines import open_engine
from reportgen.data.file import DataFile
from reportgen.data.loading import load
from reportgen.numerics.second_fit import fit_by_statsmodels
from reportgen.safeguards import analyse_with_safeguards
from reportgen.spec.loading import load_spec

# The search for notes and totals would take much of the time.
SHARED = {"data": {"skip_rows": []}, "response": "y", "resampling": {"bootstrap": 0}}
EFFECT = {**SHARED, "goal": "effect", "focus": "x", "resampling": {"bootstrap": 0, "folds": 0}}

# Each setting returns its rows and the keys of its spec. Unless it says otherwise, x has no effect.


def log_confounder(random, rows=500):
    z = random.lognormal(size=rows)
    x = (random.random(rows) < special.expit(np.log(z))).astype(int)
    return pd.DataFrame({"x": x, "z": z, "y": np.log(z) + random.normal(size=rows)}), {"predictors": ["x", "z"]}


def squared_confounder(random, rows=500):
    z = random.normal(size=rows)
    x = 0.3 * z**2 + random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "y": 0.5 * z**2 + random.normal(size=rows)}), {"predictors": ["x", "z"]}


def little_overlap(random, rows=500):
    z = random.normal(size=rows)
    x = (random.random(rows) < special.expit(4 * z - 2)).astype(int)
    return pd.DataFrame({"x": x, "z": z, "y": np.exp(z / 2) * 2 + random.normal(size=rows)}), {"predictors": ["x", "z"]}


def monthly(x, y):
    months = pd.date_range("2010-01-01", periods=len(x), freq="MS").strftime("%Y-%m-%d")
    return pd.DataFrame({"month": months, "x": x, "y": y}), {"predictors": ["x"], "time": "month"}


def drifting(random, periods=100):
    return monthly(*random.normal(0.2, size=(2, periods)).cumsum(axis=1))


def trending(random, periods=100):
    return monthly(*(0.04 * np.arange(periods) + random.normal(size=(2, periods))))


def seasonal(random, periods=100):
    return monthly(*(1.5 * np.sin(np.pi * np.arange(periods) / 6) + random.normal(size=(2, periods))))


def late_effect(random, periods=100):
    """The effect of x is 0.5, one month later."""
    x = signal.lfilter([1], [1, -0.5], random.normal(size=periods + 1))
    return monthly(x[1:], 0.5 * x[:-1] + random.normal(size=periods))


def step_effect(random, periods=100):
    """x switches on half way, and raises y by 1.5."""
    x = (np.arange(periods) >= periods / 2).astype(int)
    return monthly(x, 1.5 * x + random.normal(size=periods))


def patients(random, units=60, visits=6):
    unit = random.permutation(np.repeat(np.arange(units), visits))
    y = random.normal(size=units)[unit] + 0.8 * random.normal(size=len(unit))
    rows = pd.DataFrame({"patient_id": unit + 101, "x": unit % 2, "z": random.normal(size=len(unit)), "y": y})
    return rows, {"predictors": ["x", "z"]}


def firms_in_states(random, states=30, firms=8, years=8):
    """Half of the states adopt in one year, and each state has shocks that last."""
    firm, year = np.divmod(np.arange(states * firms * years), years)
    state, shocks = firm // firms, signal.lfilter([1], [1, -0.5], 0.4 * random.normal(size=(states, years)))
    y = random.normal(size=states * firms)[firm] + shocks[state, year] + random.normal(size=len(firm))
    x = ((state % 2 == 1) & (year >= years / 2)).astype(int)
    rows = pd.DataFrame({"firm": firm, "state": [f"S{each}" for each in state], "year": 2000 + year, "x": x, "y": y})
    return rows, {"predictors": ["x"], "absorb": ["firm", "year"]}


def clean(random, rows=100):
    """Straight lines in five columns, of which two confound, beside an id of units that are not alike."""
    z = random.normal(size=(rows, 5))
    x = z[:, :2].sum(axis=1) / 2 + random.normal(size=rows)
    y = 0.5 * x + z[:, :3].sum(axis=1) / 2 + random.normal(size=rows)
    table = pd.DataFrame(z).add_prefix("z").assign(x=x, y=y, site=random.integers(20, size=rows))
    return table, {"predictors": "all", "ignore": ["site"]}


def clean_log(random):
    rows, keys = clean(random, 500)
    return rows.assign(y=np.exp(rows.y / 2)), {**keys, "response": "log(y)"}


def clean_series(random, periods=100):
    x = random.normal(size=periods)
    return monthly(x, 0.5 * x + random.normal(size=periods))


def outcomes(setting, data_sets, **keys):
    """Yield each data set's analysis, by the product's own pipeline but with no tables or documents."""
    with threadpool_limits(1), open_engine() as engine:
        for seed in range(data_sets):
            rows, own = setting(np.random.default_rng(seed))
            spec, file = load_spec({**EFFECT, **own, **keys}, data_given=True), DataFile(rows)
            yield analyse_with_safeguards(spec, load(spec, file, engine), file, engine)[1]


def coverage(setting, data_sets):
    """How often the interval holds zero: as listed, and as reported."""
    found = []
    for outcome in outcomes(setting, data_sets):
        results = outcome.exact
        reported = results.answer.effects[0].value
        listed = next((each.effects[0].value for each in results.checks if each.name == "listed"), reported)
        found.append({"as listed": not listed.direction, "held": not reported.direction})
    return pd.DataFrame(found).mean()


def power(setting, data_sets):
    """How often page one gives a clear rise, in the same period or the next."""
    found = []
    for outcome in outcomes(setting, data_sets):
        late = outcome.exact.safeguard_trials["trends"].period_before
        values = [outcome.exact.answer.effects[0].value, *([late.value] if late else [])]
        found.append(any(value.direction > 0 for value in values))
    return pd.Series({"found": np.mean(found)})


def alarms(setting, data_sets, **keys):
    """The share of reports whose model is replaced, the share with a caution or changed conclusion, and its causes."""
    found = []
    for outcome in outcomes(setting, data_sets, **keys):
        results = outcome.finish(fit_by_statsmodels(outcome.second_fit_request))
        causes = [finding.code for finding in results.findings if finding.severity != "note"]
        causes += [f"{check.subject or check.name} differs" for check in results.checks if check.verdict == "changes"]
        found.append({"replaced": bool(results.safeguards), "alarmed": bool(causes), **dict.fromkeys(causes, True)})
    return pd.DataFrame(found, dtype=float).fillna(0).mean()


def repeated_units(random, units, *, copies):
    """Units whose 15 predictors are fixed, seen five times each: anew, with an id, or as exact copies with none."""
    x, unit = random.normal(size=(units, 15)), random.permutation(np.repeat(np.arange(units), 5))
    y = (x[:, :5].sum(axis=1) / 2 + random.normal(size=units))[unit]
    rows = pd.DataFrame(x[unit]).add_prefix("x")
    return rows.assign(y=y) if copies else rows.assign(y=y + 0.5 * random.normal(size=len(y)), patient_id=unit)


def claimed_error(data_sets, copies):
    """The validated error of a model of 60 units, with and without safeguards, and its error on 400 new ones."""
    spec, found = {**SHARED, "goal": "prediction", "predictors": [f"x{each}" for each in range(15)]}, []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        rows, new = (repeated_units(random, units, copies=copies) for units in (60, 400))
        results, listed = (reportgen.run({**spec, "safeguards": each}, rows) for each in ("auto", []))
        claimed = {
            "as listed": listed.to_dict()["validation"]["rmse"],
            "claimed": results.to_dict()["validation"]["rmse"],
        }
        found.append({**claimed, "on new units": np.sqrt(np.mean((results.predict(new).prediction - new.y) ** 2))})
    return pd.DataFrame(found).mean()


# Each takes the number of data sets.
ROWS = {
    "held: a confounder acts through its log": partial(coverage, log_confounder),
    "held: a confounder acts through its square": partial(coverage, squared_confounder),
    "held: the groups hardly overlap": partial(coverage, little_overlap),
    "held: two series drift": partial(coverage, drifting),
    "held: two series trend": partial(coverage, trending),
    "held: two series share a season": partial(coverage, seasonal),
    "held: 60 patients, six times": partial(coverage, patients),
    "held: firms in states": partial(coverage, firms_in_states),
    "found: an effect one month late": partial(power, late_effect),
    "found: a step": partial(power, step_effect),
    "clean: 100 rows": partial(alarms, clean),
    "clean: 500 rows, a log response": partial(alarms, clean_log),
    "clean: a series": partial(alarms, clean_series),
    "clean: 100 rows, strategy none": partial(alarms, clean, strategy="none"),
    "clean: a series, strategy none": partial(alarms, clean_series, strategy="none"),
    "clean: a series, explanation": partial(alarms, clean_series, goal="explanation", focus=None),
    "error: repeated units": partial(claimed_error, copies=False),
    "error: exact copies": partial(claimed_error, copies=True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="the rows whose names have one")
    parser.add_argument("--data-sets", type=int, default=500, metavar="N", help="for each row")
    arguments = parser.parse_args()
    for name, measure in ROWS.items():
        if any(word in name for word in arguments.only):
            print(
                f"{name:45}",
                *(f"{what} {value:.3f} " for what, value in measure(arguments.data_sets).items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
