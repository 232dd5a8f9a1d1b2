"""Do the errors and intervals hold on new data? Prints the table in docs/methods.md. Usage: simulate.py [DATA_SETS]

The tests run the same functions on fewer data sets.
"""

import sys

import numpy as np
import pandas as pd

import reportgen

NO_BOOTSTRAP = {"data": {}, "response": "y", "predictors": "all", "resampling": {"bootstrap": 0}}


def independent_rows(random, rows, slopes):
    x = random.normal(size=(rows, len(slopes)))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ slopes + random.normal(size=rows))


def prediction(data_sets, signal, **spec):
    """80 rows and 40 columns, of which `signal` have a slope of 0.5. Each model then predicts 1,000 new rows."""
    slopes, found = 0.5 * (np.arange(40) < signal), []
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        results = reportgen.run({**NO_BOOTSTRAP, "goal": "prediction", **spec}, independent_rows(random, 80, slopes))
        new = independent_rows(random, 1000, slopes)
        predicted = results.predict(new)
        found.append(
            {
                "validation RMSE": results.to_dict()["validation"]["rmse"],
                "RMSE on new rows": np.sqrt(np.mean((predicted.prediction - new.y) ** 2)),
                "coverage": new.y.between(predicted.pi_low, predicted.pi_high).mean(),
            }
        )
    return pd.DataFrame(found).mean()


def effect_coverage(data_sets, criterion, clustered):
    """Two of ten columns drive the focus strongly, and the response weakly: the case that one search gets wrong.

    There are 100 rows, or 40 clusters of 5 whose columns, focus and errors each share half their variance.
    """
    rows, held = 200 if clustered else 100, 0
    for seed in range(data_sets):
        random = np.random.default_rng(seed)
        draws = random.normal(size=(rows, 12))
        if clustered:
            draws = (draws + np.repeat(random.normal(size=(rows // 5, 12)), 5, axis=0)) / np.sqrt(2)
        data = pd.DataFrame(draws[:, 2:]).add_prefix("x")
        data["focus"] = data.x0 + data.x1 + 0.5 * draws[:, 0]
        data["y"] = 0.5 * data.focus + 0.3 * (data.x0 + data.x1) + draws[:, 1]
        spec = {**NO_BOOTSTRAP, "goal": "effect", "focus": "focus", "criterion": criterion}
        spec["resampling"] = {"bootstrap": 0, "folds": 0}
        if clustered:
            data["site"], spec["cluster"] = np.arange(rows) // 5, "site"
        interval = reportgen.run(spec, data).to_dict()["models"]["selected"]["coefficients"]["focus"]
        held += interval["ci_low"] <= 0.5 <= interval["ci_high"]
    return held / data_sets


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    settings = {
        "noise, backward AIC": prediction(count, 0),
        "signal, backward AIC": prediction(count, 8),
        "noise, lasso": prediction(count, 0, strategy="lasso"),
        "signal, lasso": prediction(count, 8, strategy="lasso"),
    }
    print(pd.DataFrame(settings).T.round(3))
    for clustered in (False, True):
        for criterion in ("aic", "bic"):
            print(f"effect, {criterion}, {clustered=}: {effect_coverage(5 * count, criterion, clustered):.3f}")
