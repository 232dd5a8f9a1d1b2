"""Finds the inherited keys that a patch's own change makes void, such as `event` under another response."""

import re
from collections.abc import Iterator
from typing import Any

from reportgen.goals import GOALS
from reportgen.spec.models import PENALISED, Spec
from reportgen.spec.origin import Key
from reportgen.spec.patches import Keys, lookup, merged
from reportgen.spec.rules import inapplicable_keys


def without_void_keys(base: Keys, patch: Keys, keys: Keys, spec: Spec) -> dict[str, Any]:
    """Return merged spec keys without the inherited ones that no longer apply, as `event` under a new response.

    `keys` is `patch` merged over `base`, and `spec` is its validated form. Keys that the patch itself sets always stay.
    """
    removal: dict[str, Any] = {}
    for key in (*inapplicable_keys(spec), *_void_keys(base, patch, spec)):
        if lookup(patch, *key) is None and lookup(base, *key) is not None:
            inner = removal
            for section in key[:-1]:
                inner = inner.setdefault(str(section), {})
            inner[str(key[-1])] = None
    if "predictors" in patch and "keep" not in patch and spec.keep and spec.predictors != "all":
        listed = _words(" ".join(spec.predictors))
        removal.setdefault("keep", [term for term in spec.keep if _words(term) <= listed])
    return merged(keys, removal)


def _void_keys(base: Keys, patch: Keys, spec: Spec) -> Iterator[Key]:
    """Yield the keys whose inherited values would be wrong after the changes that `patch` makes to `base`."""

    def changes(*key: str) -> bool:
        old = lookup(base, *key)
        return old is not None and key[-1] in (lookup(patch, *key[:-1]) or {}) and lookup(patch, *key) != old

    is_new_question = changes("response") or changes("focus") or changes("goal")
    is_penalty_void = changes("goal") and spec.strategy in PENALISED and GOALS[spec.goal].answer != "error"
    lacks_clusters = changes("cluster") and not (spec.cluster or spec.absorb)
    is_void: dict[Key, object] = {
        ("question",): is_new_question,
        ("event",): changes("response") or (patch.get("family") and spec.family == "poisson"),
        # The data decide again whether a response is a yes or no, whereas a count must be named as one.
        ("family",): changes("response") and spec.family == "binomial",
        ("exposure",): patch.get("family") and spec.family != "poisson",
        ("columns", spec.response, "center"): changes("response"),
        ("randomised",): changes("focus"),
        ("by",): changes("focus") and spec.by == [spec.focus],
        ("strategy",): is_penalty_void or patch.get("survey"),
        ("standard_errors",): (lacks_clusters and spec.standard_errors in ("cr1", "cr2"))
        or ("survey" in patch and bool(spec.survey) != (spec.standard_errors == "survey")),
        ("serial_correlation",): patch.get("cluster") and spec.serial_correlation is True,
        **{("data", name): changes("data", "path") for name in ("sha256", "skip_rows", "last_row")},
        ("holdout", "sha256"): changes("holdout", "path"),
        ("forecast",): changes("goal") or changes("time"),
        ("forecast", "periods"): lookup(patch, "forecast", "path"),
        ("forecast", "path"): lookup(patch, "forecast", "periods"),
        ("forecast", "sha256"): changes("forecast", "path") or lookup(patch, "forecast", "periods"),
    }
    yield from (key for key, void in is_void.items() if void)
    if changes("predictors") or changes("nested_models"):
        terms = [*spec.predictors, *(term for terms in spec.nested_models.values() for term in terms)]
        splines = _words(" ".join(term for term in terms if "spline" in term.casefold()))
        yield from (("columns", name, "knots") for name in spec.columns if not _words(name) <= splines)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
