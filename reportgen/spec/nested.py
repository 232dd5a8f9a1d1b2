"""Expands `nested_models`, whose entries list only the terms that they add, into whole models."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from reportgen.spec.origin import Key
from reportgen.terms import Term

Listed = tuple[Key, Term]


def accumulate_models(
    entries: Mapping[str, Sequence[str]],
    parse: Callable[[Key, str], list[Term]],
    predictors: Iterable[Term],
    focus: Term | None,
) -> dict[str, list[Listed]]:
    """Expand `nested_models`, where each entry lists only what it adds, into each model's (spec key, term) pairs.

    A model has the predictor of interest (`focus`), its lower-order terms, and the terms of its own and all earlier
    entries. A term that is also a predictor is spelt as the predictor is.
    """
    spelt = {frozenset(term.parts): term for term in predictors}
    first = [term for term in spelt.values() if focus and (term == focus or focus.contains(term))]
    so_far: dict[Term, Key] = dict.fromkeys(first, ("focus",))
    models = {}
    for name, texts in entries.items():
        for index, text in enumerate(texts):
            key = ("nested_models", name, index)
            for term in parse(key, text):
                so_far.setdefault(spelt.setdefault(frozenset(term.parts), term), key)
        models[name] = [(key, term) for term, key in so_far.items()]
    return models
