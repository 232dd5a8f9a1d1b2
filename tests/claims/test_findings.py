"""Each finding appears, in its own words, on an input that earns it, and not on a near one that does not."""

import re

import numpy as np
import pytest
from claim_cases import EFFECT, PREDICT, case, counts, cycle, far_row, five_together, levels, plus, yes_no
from support import ROOT, codes

SELECTED = {"final": "selected", "criterion": "bic"}
EXCLUDE_FIRST = {"exclude": [{"ids": ["1"], "reason": "A typing error"}]}
WAVE = plus(lambda d: 3 * np.sin(d.index / 4))
ONE_ROW_LEVEL, TWO_ROW_LEVEL = {"g": levels(30, 29, 1)}, {"g": levels(30, 28, 2)}


def short_series(slope):
    trending = {"t": np.arange(20), "x1": lambda d: d.x1 + slope * d.t} | plus(lambda d: slope * d.t)
    return case(20, columns=trending, time="t", **EFFECT)


def twice(frame, keys):
    return frame.loc[[*frame.index, *frame.index]], keys


def twin(noise):
    return {"x3": lambda d: d.x1 + noise * d.z}


def gaps(count, *columns):
    return [(slice(0, count - 1), column, np.nan) for column in columns]


def lost_rows(slope):
    """The needless x3 is missing in twenty rows, in which the slope of x1 is greater by this."""
    steeper = plus(lambda d: slope * d.x1 * (d.index < 20))
    return case(80, (2, -1, 0), columns=steeper, cells=gaps(20, "x3"), **EFFECT | {"strategy": "backward"})


def squared(centred):
    frame, keys = case(columns={"x1": lambda d: d.x1 + 20}, predictors=["x1", "x1^2", "x2"])
    return frame, keys | {"columns": {"x1": {"center": centred}}}


def in_folds(shift):
    """Two folds, one of which has errors that are this many times larger."""
    fold = {"fold": np.repeat([1, 2], [180, 20])}
    spread = plus(lambda d: (shift - 1) * d.e * (d.fold == 2))
    return case(200, columns=fold | spread, resampling={"fold_column": "fold", "bootstrap": 0}, **PREDICT)


def held_out(change):
    """The last third of the rows are held out, and this is added to their response."""
    columns = {"late": np.repeat([0, 1], [200, 100])} | plus(lambda d: change(d) * d.late)
    return case(300, columns=columns, holdout={"column": "late", "above": 0}, **PREDICT)


def lacking_x1(where, **keys):
    return case(400, (1, -1), columns={"x1": lambda d: d.x1.mask(where(d))}, **EFFECT, **keys)


def in_time(y, ahead=None, **keys):
    """A series of 60 periods, whose response is this function of the frame."""
    frame, keys = case(60, (0,), columns={"t": np.arange(60), "y": y}, time="t", strategy="none", **PREDICT | keys)
    return frame, keys | ({"forecast": {"periods": ahead}} if ahead else {})


def with_gap_at(period):
    return in_time(lambda d: d.e.mask(d.t == period), 3, derive={"before": "lag(y, 3)"}, predictors=["before"])


def after_a_price_of(last):
    keys = {"derive": {"before": "lag(x1, 1)"}, "predictors": ["before"]}
    frame, keys = in_time(lambda d: d.e, 1, **keys)
    return frame.assign(x1=frame.x1.mask(frame.t == 59, last)), keys


def adopting(starts, drift=0.0, **keys):
    """Twenty states in ten years, of which the first adopt in these years, and drift apart from the rest."""
    state, year = np.divmod(np.arange(200), 10)
    start = np.append(starts, [99] * 20)[state]
    columns = {"state": state, "year": year, "region": state // 2, "x1": 1 * (year >= start)}
    columns |= plus(lambda d: drift * year * (start < 99))
    return case(200, (0, 1), columns=columns, predictors=["x1", "x2"], absorb=["state", "year"], **EFFECT, **keys)


# code: its words, an input that has it, and one that does not
CASES = {
    "gaps_matter": (
        r"their gaps imputed: The estimate goes from 0\.[5-8].* to (0\.9|1\.[01])",
        lacking_x1(lambda d: d.y + d.x2 > 10.5),
        lacking_x1(lambda d: d.index % 3 == 0),
    ),
    "imputed": (
        r"In 100 rows \(25%\), missing values were imputed",
        lacking_x1(lambda d: d.index % 4 == 0, data={"incomplete_rows": "impute"}),
        lacking_x1(lambda d: d.index % 4 == 0),
    ),
    "perfect_fit": ("The fit is perfect", case(noise=0), case(noise=0.1)),
    "nothing_selected": ("No term was selected", case(slopes=(0, 0), **SELECTED), case(slopes=(1, 0), **SELECTED)),
    "no_better_than_mean": (
        "than guessing the average",
        case(slopes=(0, 0), strategy="none", **PREDICT),
        case(slopes=(1, 0), strategy="none", **PREDICT),
    ),
    "no_better_than_naive": (
        "has not beaten repeating the last known value",
        in_time(lambda d: d.t + d.e, predictors=["x1"]),
        in_time(lambda d: d.t + d.e, predictors=["t"]),
    ),
    "forecast_gaps": ("There is no forecast for 61, since an earlier value", with_gap_at(58), with_gap_at(56)),
    "forecast_untested": (
        "The forecast for 8 periods lies further ahead",
        in_time(lambda d: d.t + d.e, 20, predictors=["t"]),
        in_time(lambda d: d.t + d.e, 12, predictors=["t"]),
    ),
    "forecast_outside_range": ("The coming values of before go well beyond", after_a_price_of(9), after_a_price_of(1)),
    "no_better_than_chance": ("no more than chance could", case(slopes=(0.1, 0)), case(slopes=(0.6, 0))),
    "not_validated": (
        "Validation was turned off",
        case(resampling={"folds": 0, "bootstrap": 0}, **PREDICT),
        case(resampling={"folds": 2, "bootstrap": 0}, **PREDICT),
    ),
    "low_coverage": ("In testing, the 95% intervals contained only", in_folds(30), in_folds(1)),
    "holdout_worse": ("clearly worse on the holdout", held_out(lambda d: 2 * d.e), held_out(lambda d: 0.1 * d.e)),
    "holdout_low_coverage": (
        "In the holdout, the 95% intervals contained only",
        held_out(lambda d: np.where(d.index % 4, -d.e, 2.3 - d.e)),
        held_out(lambda d: np.where(d.index % 4, -d.e, 1.3 - d.e)),
    ),
    "few_large_misses": (
        "of the squared error comes from a single row",
        case(cells=[(0, "y", 40)], **PREDICT),
        case(cells=[(0, "y", 12)], **PREDICT),
    ),
    "separated": (
        "Some values of x3 occur only with the event, or only without it.*Firth",
        yes_no(columns={"x3": lambda d: d.y * (d.index < 40)}),
        yes_no(columns={"x3": lambda d: 1 * (d.index < 40)}),
    ),
    "few_events": (
        "only 19 events for the full model’s 2 coefficients",
        yes_no(columns={"y": lambda d: 1 * (d.y * d.y.cumsum()).between(1, 19)}),
        yes_no(columns={"y": lambda d: 1 * (d.y * d.y.cumsum()).between(1, 20)}),
    ),
    "overdispersed": ("the counts vary more than the standard model", counts(shape=2), counts()),
    "influential": ("Row 1 is influential", case(cells=far_row(10)), case(cells=far_row(30))),
    "top_five": ("five most influential matter together", case(cells=five_together(6)), case(cells=five_together(0))),
    "exclusions_matter": (
        "depends on the rows that were excluded by id",
        case(cells=far_row(10), data=EXCLUDE_FIRST),
        case(cells=far_row(30), data=EXCLUDE_FIRST),
    ),
    "lone_rows": (
        "An unnamed row alone determines a coefficient.*folder discloses its values, though only roughly",
        case(columns=ONE_ROW_LEVEL, data={"singletons": "keep"}),
        case(columns=TWO_ROW_LEVEL, data={"singletons": "keep"}),
    ),
    "singletons": ("1 row was set aside", case(columns=ONE_ROW_LEVEL), case(columns=TWO_ROW_LEVEL)),
    "collinear": ("x[13] and x[13] are collinear", case(columns=twin(0.1)), case(columns=twin(0.6))),
    "collinear_focus": (
        "x1 is largely predictable",
        case(columns=twin(0.1), **EFFECT),
        case(columns=twin(0.1), **EFFECT | {"focus": "x2"}),
    ),
    "uncentred": ("Powers or products of x1", squared(centred=False), squared(centred=True)),
    "aliased": ("x3 adds nothing to the other columns", case(columns=twin(0)), case(columns=twin(0.01))),
    "curved": (
        "misses a bend in the data, most likely along x1",
        case(columns=plus(lambda d: d.x1**2)),
        case(columns=plus(lambda d: d.x1**2), predictors=["x1", "x1^2", "x2"]),
    ),
    "uneven_spread": (
        "errors are larger for some rows than",
        case(200, columns=plus(lambda d: 3 * d.e * (d.x1 > 0))),
        case(200, columns=plus(lambda d: 3 * d.e)),
    ),
    "not_normal": (
        "do not follow a bell curve",
        case(200, columns=plus(lambda d: np.exp(d.e))),
        case(200, columns=plus(lambda d: d.e)),
    ),
    "rows_missing": (r"9 rows \(15%\) were left out", case(cells=gaps(9, "y")), case(cells=gaps(5, "y"))),
    "narrowed_scope": (
        r"1 row was excluded on purpose.*: row 1 \(“A typing error”\)\.",
        case(data=EXCLUDE_FIRST),
        case(cells=gaps(1, "y")),
    ),
    "no_full_model": (
        "With 21 possible parameters and only 14 rows",
        case(14, [3] * 20, strategy="forward", **PREDICT),
        case(40, [3] * 20, strategy="forward", **PREDICT),
    ),
    "few_rows": ("only 9.6 rows for each parameter", case(29), case(30)),
    "rare_reference": (
        "compared with “a”, which has only 3 rows",
        case(columns={"g": levels(3, 57)}),
        case(columns={"g": levels(57, 3)}),
    ),
    "lone_clusters": (
        "No interval can be given for g: b: it rests on a single site",
        case(columns={"site": levels(*[10] * 6), "g": levels(50, 10)}, cluster="site"),
        case(columns={"site": levels(*[10] * 6), "g": levels(25, 35)}, cluster="site"),
    ),
    "few_clusters": (
        "only 19 sites. With fewer than 20",
        case(columns={"site": cycle(19)}, cluster="site", standard_errors="cr1"),
        case(columns={"site": cycle(20)}, cluster="site", standard_errors="cr1"),
    ),
    "serial_runs": (
        "similar errors for rows that are neighbours in the file.*treat the rows as 8 runs",
        case(columns=WAVE),
        case(columns=WAVE, serial_correlation=False),
    ),
    "dependence_ignored": (
        "Neighbouring rows are alike, but the intervals take every row as independent",
        case(columns=WAVE, standard_errors="hc3"),
        case(columns=WAVE, standard_errors="newey_west"),
    ),
    "lost_rows_matter": (
        "20 rows lacked only columns that the model does not use.*The estimate goes from",
        lost_rows(slope=3),
        lost_rows(slope=0),
    ),
    "costly_column": (
        "Missing values in x2 alone cost 9 rows",
        case(cells=gaps(9, "x2")),
        case(cells=gaps(9, "x1", "x2")),
    ),
    "one_value": (
        "g has only one value here",
        case(columns={"g": levels(30, 30)}, predictors=["x1", "g"], data={"only": {"g": ["a"]}}),
        case(columns={"g": levels(20, 20, 20)}, predictors=["x1", "g"], data={"only": {"g": ["a", "b"]}}),
    ),
    "na_level": (
        r"“NA” in region was taken to mean that the value is missing\. 20 rows were left out for that alone\.",
        case(columns={"region": ["EU", "NA", "SA"] * 20}),
        case(columns={"region": ["EU", "NA", "SA"] * 20}, data={"missing": []}),
    ),
    "swallowed": (
        "x2 is already allowed for by a separate baseline for each g",
        case(columns={"g": cycle(6), "x2": np.arange(60) % 6 / 2}, absorb=["g"]),
        case(columns={"g": cycle(6), "x2": np.arange(60) % 7 / 2}, absorb=["g"]),
    ),
    "pre_trend": ("already moving apart from the others", adopting([6, 8] * 6, 1.5), adopting([6, 8] * 6)),
    "one_adopter": (
        "belong to one region",
        adopting([4, 6], cluster="region"),
        adopting([4, 6, 6], cluster="region"),
    ),
    "id_like": (
        "store_id is named like an id",
        case(columns={"store_id": np.arange(60) * 7 % 61}),
        case(columns={"stores": np.arange(60) * 7 % 61}),
    ),
    "optimistic": ("p-values are optimistic", case(**SELECTED), case(criterion="bic")),
    "unstable": (
        "The choice of predictors is not certain",
        case(slopes=[0.25] * 8, resampling={"bootstrap": 30}, **PREDICT),
        case(slopes=[2] * 8, resampling={"bootstrap": 30}, **PREDICT),
    ),
    "too_few_to_resample": (
        "stability of the selection could not be measured",
        case(14, [3] * 9, resampling={"bootstrap": 20}),
        case(60, [3] * 9, resampling={"bootstrap": 20}),
    ),
    "safeguard": (
        "may not adjust fully for x2",
        case(200, columns={"x1": lambda d: d.x1 + d.x2**2} | plus(lambda d: d.x2**2), **EFFECT),
        case(200, **EFFECT),
    ),
    "safeguard_idle": (
        "asked for the safeguard “curves”",
        case(safeguards=["curves"]),
        case(safeguards=["curves"], **EFFECT),
    ),
    "short_trend": ("x1 both trend over time", short_series(1), short_series(0)),
    "no_overlap": (
        "two groups of x1 hardly overlap",
        case(200, columns={"x1": lambda d: 1 * (d.x2 + 0.1 * d.z > 0)}, **EFFECT),
        case(200, columns={"x1": lambda d: 1 * (d.x2 + 2 * d.z > 0)}, **EFFECT),
    ),
    "copies": ("Some rows are exact copies", twice(*case(**PREDICT)), case(**PREDICT)),
    "resampling_cut": (
        "resampled fewer times than planned",
        case(200, [0] * 600, strategy="forward", criterion="bic", resampling={"bootstrap": 20, "folds": 2}),
        case(resampling={"bootstrap": 20, "folds": 2}),
    ),
}


@pytest.mark.parametrize("code", CASES)
def test_a_finding_appears_where_it_is_true(code, page_one):
    results, text = page_one(CASES[code][1])
    assert code in codes(results)
    assert re.search(CASES[code][0], text), text


@pytest.mark.parametrize("code", CASES)
def test_a_finding_is_absent_where_it_is_false(code, page_one):
    results, text = page_one(CASES[code][2])
    assert code not in codes(results)
    assert not re.search(CASES[code][0], text), text


def test_every_code_has_its_words_and_its_case():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "reportgen").rglob("*.py"))
    raised = set(re.findall(r'\b(?:Finding|by_goal)\(\s*"(\w+)"', source))
    worded = set(re.findall(r"macro (\w+)\(d\)", (ROOT / "templates/findings.html").read_text(encoding="utf-8")))
    assert raised == worded == set(CASES)
