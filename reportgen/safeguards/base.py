"""The protocol that each safeguard's file implements, and the tests that several of them share."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.results.findings import Finding
from reportgen.results.safeguards import SafeguardTrial
from reportgen.safeguards.trial import Trial
from reportgen.spec.grammar import Header, product
from reportgen.terms import Part

MOVES = 0.5  # standard errors


@dataclass(frozen=True)
class Proposal:
    """A patch on the spec of the model so far, with what the report says of it."""

    patch: Mapping[str, Any]
    about: SafeguardTrial


@dataclass(frozen=True)
class Safeguard:
    """A patch that guards against one common mistake in a model."""

    name: str  # its name in the spec, in results.json, among the checks, and in templates/safeguards.html
    # Yields the patches to try on a model, best first, or none where the safeguard does not apply. It may also yield a
    # finding, where it sees the mistake and has no remedy.
    propose: Callable[[Trial], Iterable[Proposal | Finding]]
    matters: Callable[[Trial, Trial], bool]  # is given the model so far, on the rows of the patched one, and that one
    adds_terms: bool = False  # so it does not replace a model whose terms the analyst has fixed
    # Returns the proposal's record with what only the patched fit can tell.
    describe: Callable[[SafeguardTrial, Trial], SafeguardTrial] = lambda about, after: about


def estimate_moves(before: Trial, after: Trial) -> bool:
    """Return whether an estimate on page one moves by over half of its standard error in the model so far."""
    pairs = zip(before.page_one, after.estimates(before.comparisons), strict=True)
    return any(new and abs(new.estimate - old.estimate) > MOVES * (old.std_error or math.nan) for old, new in pairs)


def term_name(trial: Trial, part: Part) -> str:
    """Return the text by which a spec lists this part as a term, with backticks if its column's name needs them."""
    name = product([part], Header(trial.file.names)).name
    return f"{part.transform}(`{part.column}`)" if part.transform and set(part.column) & set("()+~/,") else name


def unused_name(trial: Trial, wanted: str) -> str:
    """Return a name for a derived column that no column has yet."""
    header, name = Header([*trial.file.names, *trial.spec.derive]), wanted
    while header.matches(name):
        name += "_"
    return name


def with_terms(trial: Trial, terms: Iterable[str], *, keep: bool) -> dict[str, Any]:
    """Return the patch that adds these predictors. With `keep`, no selection may drop them."""
    formula, terms = trial.context.formula, list(terms)
    patch = {"predictors": [*(term.name for term in formula.terms), *terms]}
    return patch | ({"keep": [*(term.name for term in formula.keep), *terms]} if keep else {})
