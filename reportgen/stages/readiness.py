"""The checks that can stop a run before its search, which `check` and `init` make too."""

from reportgen.data.dataset import Dataset
from reportgen.data.future import read_future
from reportgen.stages.context import Context
from reportgen.stages.fit.models import refuse_aliased_focus
from reportgen.stages.fit.singletons import reduce_without_singletons
from reportgen.stages.impute import rows_to_impute
from reportgen.stages.select import refuse_too_few_rows


def check_ready(dataset: Dataset) -> Context:
    """Raise any error in the data or spec that would stop a run before variable selection, or return the context."""
    context = reduce_without_singletons(dataset, dataset.formula)
    refuse_too_few_rows(context)
    if not context.selector.scope.is_wide(context.n):
        refuse_aliased_focus(context, context.selector.scope.pool)
    rows_to_impute(context)
    read_future(context.data)
    return context
