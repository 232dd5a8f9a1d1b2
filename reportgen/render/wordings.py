"""The layers of wording for each family. A layer is templates/family_NAME.html, with `by_family` in words.txt."""

from collections.abc import Mapping
from typing import Any

from reportgen.spec.models import Spec

# Least squares has all the wording, and each later name replaces what it says differently.
_WORDINGS = {
    "gaussian": ("gaussian",),
    "linear_probability": ("gaussian", "probability", "linear_probability"),
    "binomial": ("gaussian", "likelihood", "probability", "binomial"),
    "poisson": ("gaussian", "likelihood", "poisson"),
}


def wordings(results: Mapping[str, Any], spec: Spec | None = None) -> tuple[str, ...]:
    """Return the names of the sets of template wording for the model's family, from the general to the specific.

    Logistic regression has ("gaussian", "likelihood", "probability", "binomial"), and each overrides those before it.
    """
    family = results.get("layout", {}).get("family", "gaussian")  # `check` fits nothing, and so has no layout
    amount = ("amount",) if results.get("layout", {}).get("of_amounts") else ()
    return _WORDINGS[family] + amount + (("rate",) if spec and spec.exposure else ())
