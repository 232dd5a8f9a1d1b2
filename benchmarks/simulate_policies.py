"""Do the intervals hold where states adopt a policy in different years? Prints the table in docs/policies.md.

Usage: simulate_policies.py [--only WORD ...] [--data-sets N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import signal
from threadpoolctl import threadpool_limits

from reportgen.data.engines import open_engine
from reportgen.data.file import DataFile
from reportgen.data.loading import load
from reportgen.safeguards import analyse_with_safeguards
from reportgen.spec.loading import load_spec

SPEC = {
    "data": {"skip_rows": []},
    "goal": "effect",
    "focus": "policy",
    "response": "y",
    "predictors": ["policy", "x"],
    "absorb": ["state", "year"],
    "strategy": "none",
    "resampling": {"bootstrap": 0, "folds": 0},
}
YEARS, NEVER = 16, 99
# The year in which each state starts.
SETTINGS = {
    "30 states, in three waves": [3, 8, 12] * 10,
    "40 states, of which half adopt in ten years": [*range(3, 13)] * 2 + [NEVER] * 20,
    "4 of 30 states adopt, each alone": [4, 7, 10, 13] + [NEVER] * 26,
    "200 states, left out in groups": [*range(3, 13)] * 10 + [NEVER] * 100,
}


def panel(random, starts):
    """Return the rows, and the true average effect in those that have a comparison. Shocks last from year to year."""
    state, year = np.divmod(np.arange(len(starts) * YEARS), YEARS)
    since = year - np.array(starts)[state]
    effect, x = np.maximum(since + 1, 0) / 2, random.normal(size=len(state))
    shocks = signal.lfilter([1], [1, -0.5], random.normal(size=(len(starts), YEARS))).ravel()
    y = random.normal(size=len(starts))[state] + random.normal(size=YEARS)[year] + x + effect + shocks
    rows = pd.DataFrame({"state": state, "year": 2000 + year, "policy": 1 * (since >= 0), "x": x, "y": y})
    return rows, effect[(since >= 0) & (year < max(starts))].mean()


def coverage(starts, data_sets):
    """How often each interval holds the truth, and how often the placebos' test rejects at 5%."""
    found = []
    with threadpool_limits(1), open_engine() as engine:
        for seed in range(data_sets):
            rows, truth = panel(np.random.default_rng(seed), starts)
            spec, file = load_spec(SPEC, data_given=True), DataFile(rows)
            results = analyse_with_safeguards(spec, load(spec, file, engine), file, engine)[1].exact
            two_way = next(check.effects[0].value for check in results.checks if check.name == "listed")
            study = results.event_study
            targets = {
                "two-way": (two_way, truth),
                "reported": (results.answer.effects[0].value, truth),
                "period 2": (study.effects["2"], 1.5),
            }
            held = {name: value.ci_low <= true <= value.ci_high for name, (value, true) in targets.items()}
            found.append(held | {"placebos reject": study.pre_trend_p_value < 0.05})
    return pd.DataFrame(found).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="the rows whose names have one")
    parser.add_argument("--data-sets", type=int, default=500, metavar="N", help="for each row")
    arguments = parser.parse_args()
    for name, starts in SETTINGS.items():
        if any(word in name for word in arguments.only):
            shares = coverage(starts, arguments.data_sets)
            print(f"{name:45}", *(f"{what} {share:.3f} " for what, share in shares.items()), flush=True)


if __name__ == "__main__":
    main()
