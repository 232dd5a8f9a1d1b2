"""How often the selection picks each term and each model, over bootstrap resamples."""

from collections import Counter
from dataclasses import replace

import numpy as np

from reportgen.models.fit import UnpenalisedFit
from reportgen.resampling.bootstrap import Bootstrap
from reportgen.resampling.groups import FEWEST_RESAMPLED
from reportgen.resampling.samples import Sample
from reportgen.resampling.threads import map_in_threads
from reportgen.results.selection import ModelShare, Stability
from reportgen.selection.search import Choice
from reportgen.stages.context import Context
from reportgen.stages.fit.models import Fits

# Past this share of unusable resamples, the rest are a biased few and no shares are given.
_UNUSABLE_SHARE = 0.1
_MODELS_SHOWN = 8
_WORTH_THREADS = 0.002  # seconds for a resample. Less is mostly Python, where threads only hinder each other


def measure_stability(context: Context, fits: Fits) -> Stability | None:
    """Repeat the selection on bootstrap resamples, and return how often each term and each model is chosen."""
    spec, grouping, main = context.spec, context.grouping, fits.choice
    requested = spec.resampling.bootstrap
    if not requested or spec.strategy in ("none", "ridge"):  # neither leaves a term out
        return None
    grouped = grouping.slots < grouping.units
    stability = Stability(
        requested, 0, units="groups" if grouped else "clusters" if "cluster" in context.data.key_counts else "rows"
    )
    if (grouped and grouping.count < FEWEST_RESAMPLED) or not (count := context.plan.resamples):
        return stability

    bootstrap, whole = Bootstrap(context.sample, spec.resampling.seed), context.sample
    starts_full = spec.strategy in ("backward", "best_subset")
    needed = fits.full.rank if starts_full and isinstance(fits.full, UnpenalisedFit) else 0

    def repeat(numbers: range) -> list[Choice | None]:
        samples = bootstrap.draw(numbers)
        usable = [sample for sample in samples if sample.distinct_rows > needed]
        choices = dict(zip(usable, context.selector.choose(usable, "check") if usable else [], strict=True))
        return [None if _exhausts(context, sample, choices.get(sample)) else choices[sample] for sample in samples]

    size, problem = context.selector.search.batch_size(whole), context.problem
    batches = [range(first, min(first + size, count)) for first in range(0, count, size)]
    in_threads = problem.seconds(problem.resample_method) > _WORTH_THREADS
    done = map_in_threads(repeat, batches, "Resampling") if in_threads else map(repeat, batches)
    choices = [choice for batch in done for choice in batch if choice]
    stability = replace(stability, resamples=count, too_few_rows=count - len(choices))
    if not choices or stability.too_few_rows > _UNUSABLE_SHARE * count:
        return stability
    return _with_shares(stability, context, main, choices)


def _exhausts(context: Context, sample: Sample, choice: Choice | None) -> bool:
    """Return whether a resample is unusable: it has no model, or one with a parameter for every distinct row."""
    if choice is None:
        return True
    return choice.penalty is None and len(context.design.columns_of(choice.terms)) >= sample.distinct_rows


def _with_shares(stability: Stability, context: Context, main: Choice, choices: list[Choice]) -> Stability:
    """Return `stability` with the share of the resamples' `choices` that has each term, and each common model."""
    names, chosen = context.design.term_names, np.array([choice.terms for choice in choices])
    counts = Counter(terms.tobytes() for terms in chosen)
    commonest = [(np.frombuffer(key, dtype=bool), count) for key, count in counts.most_common(_MODELS_SHOWN)]
    return replace(
        stability,
        unfinished=sum(not choice.complete for choice in choices),
        inclusion=dict(zip(names(np.ones_like(main.terms)), chosen.mean(axis=0).tolist(), strict=True)),
        models=tuple(
            ModelShare(names(terms), names(terms & ~main.terms), names(main.terms & ~terms), count / len(choices))
            for terms, count in commonest
        ),
        selected_share=counts[main.terms.tobytes()] / len(choices),
        distinct_models=len(counts),
    )
