"""The event study of a policy in a panel: its effect by periods since the start, and placebos before the start."""

import numpy as np

from reportgen.models.absorbed.estimator import AbsorbedLeastSquares, AbsorbedSample
from reportgen.models.covariance.base import t_inference
from reportgen.models.covariance.jackknife import hotelling_test, jackknife_root, less_one
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.models.staggered.estimator import ImputationEstimator, StaggeredSample
from reportgen.models.staggered.periods import by_periods_since
from reportgen.results.event_study import EventStudy, PeriodEffect
from reportgen.stages.context import Context


def study_events(context: Context, final: Fit) -> EventStudy | None:
    """Return the event study with the final model's terms, or None where the data have no policy in a panel."""
    rollout, sample = context.data.rollout, final.sample
    if not (rollout and isinstance(final, UnpenalisedFit) and isinstance(sample, AbsorbedSample)):
        return None
    if not isinstance(sample, StaggeredSample):  # with one start, the answer is that of two-way fixed effects
        two_way = AbsorbedLeastSquares(context.design, population=sample.population, effects=sample.effects)
        sample = ImputationEstimator.like(two_way, rollout.policy).reduce(sample.population)
    cells, groups = sample.averaged.gains.cells, sample.jackknife_groups
    times, replicates = by_periods_since(sample, context.design.columns_of(final.terms))
    estimates, root = replicates[0], jackknife_root(replicates[1:] - replicates[0])
    units = [cells.units[(cells.since == time) & (cells.compared | (time < 0))] for time in times]
    group_counts = np.array([len(np.unique(groups[each])) for each in units])
    std_errors = np.where(group_counts > 1, np.linalg.norm(root, axis=1), np.nan)

    test = t_inference(estimates, std_errors, less_one(group_counts), context.spec.confidence)
    shown = final.for_readers(np.array([estimates, test.low, test.high]))
    table = np.column_stack([estimates, std_errors, test.p_value, test.low, test.high, *shown]).tolist()
    directions = np.where(std_errors > 0, 1 * (test.low > 0) - (test.high < 0), 0).tolist()
    tested = (times < 0) & (std_errors > 0)
    joint = hotelling_test(estimates[tested], root[tested], int(group_counts[tested].max())) if tested.any() else None
    adopters = np.unique(cells.units[cells.compared])
    return EventStudy(
        adoption=rollout.adoption,
        is_answer=rollout.is_staggered,
        treated_units=len(adopters),
        effects={
            str(time): PeriodEffect(*[*numbers, direction, len(own)])  # type: ignore[arg-type]
            for time, numbers, direction, own in zip(times.tolist(), table, directions, units, strict=True)
            if len(own)
        },
        pre_trend_p_value=joint.p_value if joint else np.nan,
        left_out_by=(sample.clusters_hold_units and context.spec.cluster) or rollout.adoption.unit,
        groups=len(replicates) - 1,
        treated_groups=len(np.unique(groups[adopters])),
    )
