"""Each form of page one's sentences, on an input where it is true and on a near one where it would be false."""

import re

import numpy as np
import pandas as pd
import pytest
from claim_cases import EFFECT, PREDICT, case, cycle, far_row, five_together, levels, plus

ARMS = EFFECT | {"focus": "g"}
NO_FOLDS = {"resampling": {"folds": 0, "bootstrap": 0}}
PRODUCT, SQUARE = {"predictors": ["x1*x2"]}, {"predictors": ["x1", "x1^2", "x2"]}
POSITIVE = {"x1": lambda d: d.x1 + 5}


def arms(count, gap=3.0, **keys):
    """Levels g00, g01, ..., of which the last is higher by `gap`."""
    return case(120, columns={"g": cycle(count)} | plus(lambda d: gap * (d.g == max(d.g))), **keys)


def product(size, **keys):
    return case(columns=plus(lambda d: size * d.x1 * d.x2), **PRODUCT, **keys)


def square(size, **keys):
    return case(columns=plus(lambda d: size * d.x1**2), **SQUARE, **keys)


def with_units(columns, **keys):
    frame, keys = case(**keys)
    return frame, keys | {"columns": columns}


def held_out(count, shift=0.0, **keys):
    """150 rows of groups a and b, of which the last `count` are from a later year, and higher by `shift`."""
    year = np.where(np.arange(150) < 150 - count, 2008, 2009)
    columns = {"year": year, "g": cycle(2)} | plus(lambda d: shift * (d.year > 2008))
    holdout = {"column": "year", "above": 2008}
    return case(150, columns=columns, predictors=["x1", "x2"], holdout=holdout, **PREDICT, **keys)


def noisier_in_a(times):
    """Groups a and b, which x1 tells apart. The errors of a are `times` as large."""
    columns = {"g": lambda d: np.where(d.x1 > 0, "a", "b")} | plus(lambda d: (times - 1) * d.e * (d.g == "a"))
    return case(90, columns=columns, predictors=["x1", "x2"], by=["g"], **PREDICT)


def drifts(level):
    """Rows with uneven errors, and a holdout that repeats them with this group's y raised."""
    frame, keys = noisier_in_a(1.4)
    later = frame.assign(year=2009, y=frame.y + 2 * (frame.g == level))
    both = pd.concat([frame.assign(year=2008), later], ignore_index=True)
    return both, keys | {"holdout": {"column": "year", "above": 2008}}


def crossed(whole, **keys):
    """Arms a, b and c at doses u and v. Unless `whole`, c never has v."""
    dose = {"dose": lambda d: np.where((d.index % 2 == 0) | ((d.g == "c") & (not whole)), "u", "v")}
    return case(columns={"g": levels(20, 20, 20)} | dose, predictors=["g*dose"], **keys)


def nested(shared):
    """Arms a and b have doses u and v. So has c if `shared`, and otherwise it has w and x."""
    doses = ["u", "v"] * 20 + (["u", "v"] if shared else ["w", "x"]) * 10
    return case(columns={"g": levels(20, 20, 20), "dose": doses}, predictors=["g", "dose"])


def in_sites(arm):
    """Three sites, which may be the arms themselves."""
    return case(120, columns={"g": arm, "site": levels(40, 40, 40)}, predictors=["g"], cluster="site", **ARMS)


def sexes(lower, reference, report=None, **keys):
    """Two groups in g, of which the first is lower by 3."""
    columns = {"g": [lower, reference] * 30} | plus(lambda d: -3.0 * (d.g == lower))
    frame, keys = case(columns=columns, report=report or {}, **ARMS, **keys)
    return frame, keys | {"columns": {"g": {"reference": reference}}}


def by_site(count, step):
    """Sites a, b, ..., in each of which the slope of x1 is `step` above that of the one before, from 2."""
    columns = {"site": levels(*[40] * count)} | plus(lambda d: step * (d.index // 40) * d.x1)
    return case(40 * count, noise=0.3, columns=columns, predictors=["x1", "x2"], by=["site"], **EFFECT)


def with_a_vague_site(noise):
    """Sites a and b have clear, unlike slopes. Site c has none, and errors of this size."""
    slopes = {"site": levels(60, 60, 12)} | plus(lambda d: d.site.map({"a": 0, "b": 2, "c": -2}) * d.x1)
    frame, keys = case(132, noise=0.3, columns=slopes, predictors=["x1", "x2"], by=["site"], **EFFECT)
    return frame.assign(y=frame.y + noise * (frame.site == "c") * (-1) ** np.arange(132)), keys


STAFF = {"rows_are": ["member of staff", "staff"]}
TEXTBOOK = {"standard_errors": "classical"}  # under robust errors, one row cannot make an estimate clear
EXPLANATION = {
    r"x1: y is 2\.00 higher for each increase of 1 \(95% interval": (case(), case(slopes=(-2, -1))),
    r"x1: y is 2\.00 lower for each increase of 1 \(95% interval [\d.]+ to [\d.]+ lower": (
        case(slopes=(-2, -1)),
        case(),
    ),
    r"estimated to be 0\.1\d* higher .* lower to .* higher\), so the direction is unclear.*not evidence of no": (
        case(slopes=(2, 0.1)),
        case(slopes=(2, 0.5)),
    ),
    r"y is exactly 2 higher": (case(noise=0), case(noise=0.1)),
    r"The model explains 100% of the variation in y across 60 rows": (case(noise=0), case(noise=0.01)),
    r"starting with the one that explains most: x2": (case(slopes=(1, 2)), case(slopes=(2, 1))),
    r"With the others held fixed": (case(), case(slopes=(2,))),
    r"the model is just the average of y": (case(slopes=(0, 0), final="selected"), case(slopes=(0, 0))),
    r"y is 2\.00 percentage points higher for each increase of 1 year": (
        with_units({"x1": {"unit": "years"}, "y": {"unit": "%"}}),
        with_units({"x1": {"unit": "years"}}),
    ),
    r"each 10% increase": (case(columns=POSITIVE, predictors=["log(x1)"]), case(columns=POSITIVE)),
    r"y is [\d.]+% higher": (case(response="log(y)"), case()),
    r"Differences start from a typical y of": (case(response="sqrt(y)"), case(response="log(y)")),
    r"higher for “g02” than for “g00”.*see also 1 other level": (arms(3), arms(2)),
    r"at −?[\d.]+ than at −?[\d.]+ .*The relation is a curve": (square(1), square(0)),
    r"for each increase of 1, on average .*It depends on other predictors": (product(1), product(0)),
    r"the average covers only the rows for which": (crossed(whole=False), crossed(whole=True)),
    r"Taken together, though, its levels clearly differ": tuple(
        case(
            82,
            noise=0.2,
            columns={"g": levels(2, 40, 40)}
            | plus(
                lambda d, gap=gap: 3 * (d.index == 0) - 3 * (d.index == 1) + gap * ((d.g == "b") - 1.0 * (d.g == "c"))
            ),
        )
        for gap in (0.4, 0)
    ),
    r"no separate estimate for .*g: c": (nested(shared=False), nested(shared=True)),
    r"The estimate for x1 rises from −[\d.]+ to [\d.]+, and reverses": (
        case(cells=far_row(-60), **TEXTBOOK),
        case(cells=far_row(20)),
    ),
    r"and is no longer clear": (case(slopes=(0, -1), cells=far_row(30), **TEXTBOOK), case(cells=far_row(40))),
    r"The search no longer selects x1": (case(slopes=(0, -1), cells=far_row(30)), case(cells=far_row(40))),
    r"The search also selects x1": (case(slopes=(1, -1), cells=far_row(4)), case(cells=far_row(40))),
    r"This rests on row 1\.": (case(slopes=(0, -1), cells=far_row(30), **TEXTBOOK), case(cells=far_row(30))),
    r"Section 2 has 1 more predictor\.": (case(slopes=[1] * 7), case(slopes=[1] * 6)),
    r"These are associations, and need not be causes": (case(), case(**PREDICT)),
    r"The direction for x2 stays clear throughout\. What can be said of x1 depends on the check": (
        case(slopes=(0, -2), cells=far_row(30), **TEXTBOOK),
        case(slopes=(2, -2), cells=far_row(30)),
    ),
    r"The estimate for x1 rises from [\d.]+ to [12]\.\d": (case(cells=far_row(20)), case(cells=far_row(40))),
    r"The estimate for x1 falls from [\d.]+ to [12]\.\d": (case(cells=far_row(40)), case(cells=far_row(20))),
    r"The estimate for x2 drops out": (case(slopes=(2, 0.33), noise=1.2, criterion="bic", confidence=0.8), case()),
}


def twins(gap):
    """A trial of three arms with the same responses, but that those of the second are higher by `gap`."""
    columns = {"g": cycle(3), "y": lambda d: np.repeat(d.y[:20], 3).to_numpy() + gap * (d.g == "g01")}
    return case(columns=columns, predictors=["g"], randomised=True, serial_correlation=False, **ARMS)


def staggered(growth=0.0):
    """A policy whose effect grows by `growth` a year."""
    state, year = np.divmod(np.arange(200), 10)
    since = year - np.append([5, 7] * 6, [99] * 8)[state]
    columns = {"state": state, "year": year, "x1": 1 * (since >= 0)}
    columns |= plus(lambda d: growth * np.maximum(since, 0))
    return case(200, (0, 1), columns=columns, predictors=["x1", "x2"], absorb=["state", "year"], **EFFECT)


EFFECTS = {
    r"checks? of this method\. Two-way fixed effects can mislead here, and are shown only for comparison": (
        staggered(),
        staggered(growth=5),
    ),
    r"y is 2\.00 higher for each increase of 1 in x1": (case(**EFFECT), case(slopes=(-2, 1), **EFFECT)),
    r"after adjusting for x2\.": (case(**EFFECT), case(slopes=(2,), **EFFECT)),
    r"with no adjustment": (case(slopes=(2,), **EFFECT), product(1, **EFFECT | {"focus": "x1:x2"})),
    r"after adjusting for x2, .*x15 and 2 more\.": (case(99, [1] * 17, **EFFECT), case(99, [1] * 16, **EFFECT)),
    r"for each unit of the term x1 × x2": (product(1, **EFFECT | {"focus": "x1:x2"}), product(1, **EFFECT)),
    r"higher with x1 at [\d.]+ than at −": (square(0.2, **EFFECT), case(**EFFECT)),
    r"y clearly differs by g \(p < 0\.001": (arms(3, **ARMS), arms(3, gap=0, **ARMS)),
    r"no clear difference in y by g": (arms(3, gap=0, **ARMS), arms(3, **ARMS)),
    r"Section 3 gives 1 more comparison\..*covers all 4 comparisons": (arms(5, **ARMS), arms(4, **ARMS)),
    r"the direction of that one comparison is unclear": (arms(3, **ARMS), arms(2, **ARMS)),
    r"no clear link between x1 and y\. y is estimated .*, after adjusting for x2\. That does not rule out": (
        case(slopes=(0.1, 1), **EFFECT),
        case(slopes=(0.6, 1), **EFFECT),
    ),
    r"The effect is not the same everywhere": (product(1, **EFFECT), product(0, **EFFECT)),
    r"lets the effect vary, but the data do not clearly show": (product(0, **EFFECT), case(**EFFECT)),
    r"all its levels and their products together": (arms(3, predictors=["g*x1"], **ARMS), arms(3, **ARMS)),
    r"cannot show that g itself is the cause of any difference: the groups": (arms(2, **ARMS), case(**EFFECT)),
    r"lower for women than for men \(": (sexes("women", "men", STAFF), sexes("Female", "Male", STAFF)),
    r"lower for Female than for Male staff \(": (sexes("Female", "Male", STAFF), sexes("Female", "Male")),
    r"lower for g “F” than for “M” \(": (sexes("F", "M", STAFF), sexes("Female", "Male")),
    r"Compared with placebo, aspirin is estimated to lower y": (
        sexes("aspirin", "placebo", randomised=True),
        sexes("aspirin", "placebo"),
    ),
    r"y is estimated to be neither higher nor lower for g “g01”": (
        twins(0.001),
        twins(1),
    ),
    r"lower for staff with “g” than for those without .*30 without “g” and 30 with it\.": (
        sexes("yes", "no", STAFF),
        sexes("no", "yes", STAFF),
    ),
    r"120 rows from 3 sites": (in_sites(cycle(2)), arms(2, **ARMS)),
    r"clearly varies by site \(p < 0\.001\): y is [12]\.\d+ higher \(a\) and [45]\.\d+ higher \(b\)\.": (
        by_site(2, 2.5),
        by_site(2, 0),
    ),
    r"clearly varies by site .*, from [12]\.\d+ higher \(a\) to 1[12]\.\d+ higher \(f\)": (
        by_site(6, 2),
        by_site(4, 2),
    ),
    r"no clear effect where site is b, which does not rule one out": (by_site(2, -2), by_site(2, 2.5)),
    r"site is c, but cannot rule out one as large as the overall effect": (with_a_vague_site(15), with_a_vague_site(0)),
    r"the answer also holds for the ordinary average": (
        case(response="log(y)", **EFFECT),
        case(response="log(y)", safeguards=[], **EFFECT),
    ),
    r"the ordinary average, .* could give a different result": (
        case(response="log(y)", safeguards=[], **EFFECT),
        case(response="log(y)", **EFFECT),
    ),
    r"this is a fair test of its effect": (
        case(slopes=(0.1, 1), randomised=True, **EFFECT),
        case(randomised=True, **EFFECT),
    ),
    r"Allowing a curved relation with x2": (case(**EFFECT), case(slopes=(2, 1, 1), **EFFECT)),
    r"but the answer holds without it.* overlap: each leaves out the most influential": (
        case(cells=far_row(32.7), thresholds={"cooks_distance": 0.2}, noise=3, **EFFECT),
        case(**EFFECT),
    ),
    r"For scale, y averages": (case(**EFFECT), case(response="log(y)", **EFFECT)),
    r"the assignment could not affect anything that is adjusted for": (
        case(randomised=True, **EFFECT),
        case(slopes=(2,), randomised=True, **EFFECT),
    ),
    r"each g, or that affects every g alike in a given year": (
        case(columns={"g": cycle(6), "year": np.arange(60) // 12}, absorb=["g", "year"], **EFFECT),
        case(columns={"g": cycle(6), "lot": np.arange(60) // 12}, absorb=["g", "lot"], **EFFECT),
    ),
    r"These are the comparisons for g": (in_sites(levels(40, 40, 40)), in_sites(cycle(3))),
    r"no interval can be given\)": (in_sites(levels(40, 40, 40)), in_sites(cycle(3))),
    r"It holds under the one check that applies": (
        case(**EFFECT, safeguards=[]),
        case(**EFFECT | {"strategy": "backward"}),
    ),
    r"cannot show cause and effect: .* may change with x1 and also affect y": (case(**EFFECT), case()),
    r"any effect that comes about through x2 is not counted": (case(**EFFECT), case(slopes=(2,), **EFFECT)),
    r"to lower y by 2\.00 \(95% interval [\d.]+ to [\d.]+;": (
        case(slopes=(-2, 1), randomised=True, **EFFECT),
        case(slopes=(-2, 1), **EFFECT),
    ),
    r"Not wholly\. Whether the direction is clear depends on the check": (
        case(cells=far_row(-20), **EFFECT),
        case(cells=far_row(30), **EFFECT),
    ),
    r"The search also adjusts for x2|The search no longer adjusts for x2": (
        case(slopes=(2, 0), cells=[(0, "x2", 10), (0, "y", 30)], **EFFECT | {"strategy": "backward"}),
        case(slopes=(2, 3), cells=[(0, "x2", 10), (0, "y", 30)], **EFFECT | {"strategy": "backward"}),
    ),
}

PREDICTION = {
    r"predicts y with a typical error of 1\.0\d\. Always guessing the average would miss by 2\.": (
        case(**PREDICT),
        case(**PREDICT, **NO_FOLDS),
    ),
    r"The model is thus no improvement on guessing": (
        case(slopes=(0, 0), strategy="none", **PREDICT),
        case(strategy="none", **PREDICT),
    ),
    r"no reason to rely on it\. It was fitted to 60 rows, with.*still no real improvement on guessing": (
        case(slopes=(0, 0), strategy="none", **PREDICT),
        case(strategy="none", **PREDICT),
    ),
    r"The model is thus only a little better than guessing": (case(slopes=(0.5, 0.3), **PREDICT), case(**PREDICT)),
    r"^The answer In a final test on new data from after 2008, .* The data from after 2008 \(30 rows\)": (
        held_out(30),
        held_out(29),
    ),
    r"Their sum therefore tends to fall short": (
        held_out(30, 1, response="log(y)"),
        held_out(30, -1, response="log(y)"),
    ),
    r"By g, the typical error was [\d.]+ for b and [\d.]+ for a\.": (noisier_in_a(2), noisier_in_a(0.5)),
    r"Yes, apart from the doubt about the intervals": (noisier_in_a(1.4), noisier_in_a(1)),
    r"g is a, the 95% intervals contained only \d+% of the true values in the final test": (drifts("a"), drifts("b")),
    r"Its error on new data was not measured": (case(**PREDICT, **NO_FOLDS), case(**PREDICT)),
    r"and a model with all the listed predictors by": (case(slopes=(2, 0), **PREDICT), case(**PREDICT)),
    r"and an ordinary fit with all the listed predictors by": (case(strategy="ridge", **PREDICT), case(**PREDICT)),
    r"predicts the same y for every row": (case(slopes=(0, 0), **PREDICT), case(slopes=(1, 0), **PREDICT)),
    r"half of the predictions were within .* Each prediction comes with a 95% interval": (
        case(**PREDICT),
        case(noise=0, **PREDICT),
    ),
    r"The typical errors are weighted by w": (
        case(columns={"w": [1, 2] * 30}, weights="w", **PREDICT),
        case(columns={"w": [1, 2] * 30}, **PREDICT),
    ),
    r"The model uses x1\.": (case(slopes=(2, 0), **PREDICT), case(**PREDICT)),
    r"Predictions are medians rather than means": (case(response="log(y)", **PREDICT), case(**PREDICT)),
    r"rows like the 60 that it was fitted to, with x1 from about": (
        case(**PREDICT),
        case(report={"row_values": True}, **PREDICT),
    ),
    r"section 1 has the rest": (
        case(slopes=[2] * 5, **PREDICT),
        case(slopes=[2] * 4, **PREDICT),
    ),
    r"Predictions move by \d+% of the typical error.*differ a good deal": (
        case(cells=far_row(-20), **PREDICT),
        case(cells=far_row(30), **PREDICT),
    ),
}

EVERY_GOAL = {
    r"Only rows where g is a or b were analysed": (
        case(columns={"g": levels(20, 20, 20)}, data={"only": {"g": ["a", "b"]}}),
        case(columns={"g": levels(20, 20, 20)}),
    ),
    r"gave no reason for caution": (case(), case(29)),
    r"Yes\. It holds under (both|all \d) checks": (case(), case(cells=far_row(20))),
    r"(It|The answer) stands, but its numbers shift under \d of \d checks": (case(cells=five_together(6)), case()),
    r"but the answer holds without it": (
        case(cells=far_row(32.7), thresholds={"cooks_distance": 0.2}, noise=3),
        case(cells=far_row(10)),
    ),
    r"Choosing the predictors by another rule \(BIC\)": (case(), case(criterion="bic")),
    r"Missing values kept 21 rows out of the fit\. Of these, 20 lacked only g, where “NA” was read as missing": (
        case(columns={"g": ["EU", "NA", "SA"] * 20}, cells=[(0, "x1", np.nan)]),
        case(columns={"g": ["EU", "NA", "SA"] * 20}),
    ),
    r"No check applies to this model": (case(4, (1, 1), strategy="none", **PREDICT), case(strategy="none", **PREDICT)),
}

CASES = EXPLANATION | EFFECTS | PREDICTION | EVERY_GOAL


@pytest.mark.parametrize("sentence", CASES)
def test_a_sentence_appears_only_where_it_is_true(sentence, page_one):
    true, false = (page_one(each)[1] for each in CASES[sentence])
    assert re.search(sentence, true), true
    assert not re.search(sentence, false), false
