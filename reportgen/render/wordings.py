"""How each family is worded: by templates/family_NAME.html and words.txt's `by_family`, for each name in turn."""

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
    """Results that have no layout are those of `check`, which fits nothing."""
    family = results.get("layout", {}).get("family", "gaussian")
    return _WORDINGS[family] + (("rate",) if spec and spec.exposure else ())
