"""`nested_models`, from each entry's own terms to whole models."""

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
    """Each has the focus, what the focus contains, and all earlier entries' terms. A predictor keeps its spelling."""
    spelt = {frozenset(term.parts): term for term in predictors}
    first = [term for term in spelt.values() if focus and (term == focus or focus.contains(term))]
    so_far: dict[Term, Key] = dict.fromkeys(first, ("focus",))
    models = {}
    for name, texts in entries.items():
        for place, text in enumerate(texts):
            key = ("nested_models", name, place)
            for term in parse(key, text):
                so_far.setdefault(spelt.setdefault(frozenset(term.parts), term), key)
        models[name] = [(key, term) for term, key in so_far.items()]
    return models
