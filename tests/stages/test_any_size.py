"""Size may change a run's time, and never its answer. Each switch on size is forced both ways, on awkward data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import codes, results_of

ROWS = 1500


def columns(random):
    data = pd.DataFrame(random.normal(size=(ROWS, 5)).round(3)).add_prefix("x")
    return data.assign(g=random.choice([f"g{level}" for level in range(30)], ROWS))


def rare_events(random):
    data = columns(random).drop(columns="g")
    y = random.binomial(1, special.expit(-3.8 + data.x0 + 0.7 * data.x1))
    return data.assign(y=y), {"goal": "prediction"}


def few_treated_clusters(random):
    data = columns(random).assign(site=np.arange(ROWS) // 10)
    data["treated"] = 1 * (data.site < 4)
    y = data.treated + data.x0 + random.normal(size=ROWS // 10)[data.site] + random.normal(size=ROWS)
    return data.assign(y=y), {"goal": "effect", "focus": "treated", "cluster": "site"}


def strong_signal(random):
    data = columns(random)
    return data.assign(y=100 * data.x0 + data.x1 + data.x2**2 + random.normal(size=ROWS)), {"goal": "prediction"}


def nearly_collinear(random):
    data = columns(random).assign(x1=lambda data: data.x0 + 0.02 * data.x1)
    return data.assign(y=data.x0 + data.x2 + random.normal(size=ROWS) * np.exp(data.x2 / 2)), {"goal": "explanation"}


# Each sets the limits so that these rows count as many, or these columns as wide; or it turns a quick path off.
SWITCHES = {
    "tests and plots on a subsample": {"stages.context.SUBSAMPLE_ROWS": 1000},
    "rows in random groups": {"resampling.groups.SINGLE_ROWS": 0},
    "only extreme rows listed": {
        "stages.diagnose.unusual_rows.ALL_LISTED": 0,
        "stages.diagnose.unusual_rows.EXTREMES": 20,
    },
    "rounded quantiles, and no leverage out of fold": {
        "numerics.distribution.EXACT_VALUES": 0,
        "stages.validate.out_of_fold.EXACT_VALUES": 0,
    },
    "fewest folds, no rivals, fits in threads": {
        "resampling.plan._SECONDS_FOR_FOLDS": 0,
        "resampling.plan._SECONDS_FOR_RIVALS": 0,
        "models.least_squares._WIDE": 0,
        "stages.validate.stability._WORTH_THREADS": 0,
    },
    "a wide cross-check": {"numerics.second_fit._WIDE": 0},
    "no cross-products, and no term projected out": {
        "models.cross_products._LARGEST_VIF": 0,
        "models.wide_terms._MOST_TERMS": 0,
    },
    "resamples with no products by group": {"resampling.quick_reducer.MOST_GROUP_BYTES": 0},
}


def page_one(setting):
    """The words of page one, and the numbers behind its intervals."""
    data, keys = setting(np.random.default_rng(1))
    results = results_of(data, **keys, resampling={"bootstrap": 20})
    values, validation = [each["value"] for each in results["answer"]["effects"]], results["validation"]
    words = {
        "terms": results["models"][results["final"]]["terms"],
        "directions": [value["direction"] for value in values],
        "verdicts": [(check["name"], check["verdict"]) for check in results["checks"]],
        "findings": sorted(set(codes(results)) - {"resampling_cut"}),
    }
    numbers = [value["ci_high"] - value["ci_low"] for value in values]
    return words, numbers or [validation["deviance"]["final"], validation["auc"] or validation["interval_width"]]


as_usual = cache(page_one)


@pytest.mark.parametrize("setting", [rare_events, few_treated_clusters, strong_signal, nearly_collinear])
@pytest.mark.parametrize("switch", SWITCHES)
def test_page_one_is_the_same_on_both_sides_of_a_switch(switch, setting, monkeypatch):
    words, numbers = as_usual(setting)
    for name, value in SWITCHES[switch].items():
        monkeypatch.setattr(f"reportgen.{name}", value)
    other_words, other_numbers = page_one(setting)
    assert other_words == words
    assert other_numbers == pytest.approx(numbers, rel=0.05)
