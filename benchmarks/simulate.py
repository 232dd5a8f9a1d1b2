"""Do the errors, intervals and checks hold? Prints the tables in docs/methods.md.

Usage: simulate.py [--only WORD ...] [--data-sets N]. The tests run the same functions on fewer data sets.
"""

import argparse
import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.numerics.second_fit import fit_by_statsmodels
from reportgen.pipeline import analyse
from reportgen.spec.loading import load_spec

settings = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("interval_settings.py"))))

# The search for notes and totals would take much of the time.
NO_BOOTSTRAP = {"data": {"skip_rows": []}, "response": "y", "predictors": "all", "resampling": {"bootstrap": 0}}
NO_RESAMPLING = {**NO_BOOTSTRAP, "goal": "explanation", "resampling": {"bootstrap": 0, "folds": 0}}


def outcomes(setting, data_sets, **keys):
    """Each data set's analysis, by the product's own pipeline but with no tables or documents."""
    with threadpool_limits(1), open_engine() as engine:
        for seed in range(data_sets):
            rows, own = setting(np.random.default_rng(seed))
            data = load(load_spec({**NO_RESAMPLING, **keys, **own}, data_given=True), rows, engine)
            yield analyse(data, data.formula)


def intervals(setting, data_sets):
    """For the coefficient of x. Coverage is among the intervals given."""
    found = []
    for outcome in outcomes(setting, data_sets, strategy="none"):
        x = outcome.exact.models.full.coefficients["x"]
        held = np.nan if np.isnan(x.ci_low) else x.ci_low <= 0 <= x.ci_high
        found.append({"held": float(held), "withheld": np.isnan(held), "in runs": outcome.spec.serial_correlation})
    return pd.DataFrame(found).mean()


def joint_tests(setting, data_sets):
    """How often the test of all terms, which have no effect, rejects at 5%."""
    tests = [outcome.exact.models.full.f_test for outcome in outcomes(setting, data_sets, strategy="none")]
    rejected = [float(test.p_value < 0.05) if test else np.nan for test in tests]
    return pd.DataFrame({"rejected": rejected, "withheld": np.isnan(rejected)}).mean()


def width(data_sets):
    """Of the default interval on 100 clean rows, as a multiple of the textbook's."""
    textbook = {"standard_errors": "classical", "serial_correlation": False}

    def widths(**keys):
        found = outcomes(settings.independent, data_sets, strategy="none", **keys)
        return np.array([(x := each.exact.models.full.coefficients["x"]).ci_high - x.ci_low for each in found])

    return pd.Series({"width": np.mean(widths() / widths(**textbook))})


def alarms(setting, data_sets, **keys):
    """The share of reports with a caution or a changed conclusion, and then that of each cause."""
    found = []
    for outcome in outcomes(setting, data_sets, **keys):
        results = outcome.finish(fit_by_statsmodels(outcome.second_fit_request))
        causes = [finding.code for finding in results.findings if finding.severity != "note"]
        causes += [f"{check.name} differs" for check in results.checks if check.verdict == "changes"]
        found.append({"any": bool(causes), **dict.fromkeys(causes, True)})
    return pd.DataFrame(found, dtype=float).fillna(0).mean()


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
    rows = 200 if clustered else 100

    def setting(random):
        draws = random.normal(size=(rows, 12))
        if clustered:
            draws = (draws + np.repeat(random.normal(size=(rows // 5, 12)), 5, axis=0)) / np.sqrt(2)
        data = pd.DataFrame(draws[:, 2:]).add_prefix("x")
        data["focus"] = data.x0 + data.x1 + 0.5 * draws[:, 0]
        data["y"] = 0.5 * data.focus + 0.3 * (data.x0 + data.x1) + draws[:, 1]
        return (data.assign(site=np.arange(rows) // 5), {"cluster": "site"}) if clustered else (data, {})

    found = outcomes(setting, data_sets, goal="effect", focus="focus", criterion=criterion)
    estimates = [outcome.exact.models.selected.coefficients["focus"] for outcome in found]
    return np.mean([each.ci_low <= 0.5 <= each.ci_high for each in estimates])


def six_series(random):
    return settings.six_predictors(random, partial(settings.wandering, random, 200))


def six_independent(random):
    return settings.six_predictors(random, partial(random.normal, size=50))


# Each takes the number of data sets.
ROWS = {
    "interval: spread grows with a skewed x": partial(intervals, settings.growing_spread),
    "interval: a small, noisier group": partial(intervals, settings.noisy_group),
    "interval: a series, nothing declared": partial(intervals, settings.series),
    "interval: 40 people six times, no cluster": partial(intervals, settings.repeated_people),
    "interval: 12 unequal clusters, 4 treated": partial(intervals, settings.treated_clusters),
    "interval: 12 unequal clusters, 2 treated": partial(intervals, partial(settings.treated_clusters, treated=2)),
    "interval: a shuffled series, with time": partial(intervals, settings.shuffled_series),
    "interval: a trend as the focus": partial(intervals, settings.trend),
    "interval: an event of 12 periods": partial(intervals, settings.short_event),
    "interval: spread grows with a lognormal x": partial(
        intervals, partial(settings.growing_spread, distribution="lognormal")
    ),
    "interval: heavy tails": partial(intervals, settings.heavy_tails),
    "interval: a level of 3 rows": partial(intervals, settings.rare_level),
    "interval: sorted by a bent predictor": partial(intervals, settings.sorted_by_predictor),
    "interval: sorted by the response": partial(intervals, settings.sorted_by_response),
    "interval: 12 rows": partial(intervals, partial(settings.independent, rows=12)),
    "interval: width on clean rows": width,
    "joint: 6 predictors, 50 rows": partial(joint_tests, six_independent),
    "joint: 8 levels of 10 rows": partial(joint_tests, settings.factor),
    "joint: 4 levels of 5 clusters": partial(joint_tests, settings.clustered_factor),
    "joint: 6 series": partial(joint_tests, six_series),
    "alarms: clean, explanation": partial(alarms, settings.clean),
    "alarms: clean, effect": partial(alarms, partial(settings.clean, goal="effect")),
    "alarms: clean, prediction": partial(alarms, partial(settings.clean, goal="prediction"), **NO_BOOTSTRAP),
    "alarms: a straight line in 30 clusters": partial(alarms, settings.straight_line_in_clusters, strategy="none"),
    "selection: noise, backward AIC": partial(prediction, signal=0),
    "selection: signal, backward AIC": partial(prediction, signal=8),
    "selection: noise, lasso": partial(prediction, signal=0, strategy="lasso"),
    "selection: signal, lasso": partial(prediction, signal=8, strategy="lasso"),
    **{
        f"confounders: {criterion}, {rows}": partial(effect_coverage, criterion=criterion, clustered=rows == "clusters")
        for rows in ("independent", "clusters")
        for criterion in ("aic", "bic")
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="WORD", help="the rows whose names have one of these"
    )
    parser.add_argument("--data-sets", type=int, default=1000, metavar="N", help="for each row")
    arguments = parser.parse_args()
    for name, measure in ROWS.items():
        if any(word in name for word in arguments.only):
            found = measure(arguments.data_sets)
            shown = found.items() if isinstance(found, pd.Series) else [("held", found)]
            print(f"{name:45}", *(f"{what} {value:.3f} " for what, value in shown), flush=True)


if __name__ == "__main__":
    main()
