"""What statsmodels says of the final model: the same fit computed independently, and the assumption tests.

statsmodels is the slowest import, so it is imported only under `consult`, which the command runs in a second process.
"""

import warnings

from reportgen.results.diagnostics import Assumptions
from reportgen.stages.second_opinion.assumptions import assess
from reportgen.stages.second_opinion.case import Case, prepare_case
from reportgen.stages.second_opinion.recompute import recompute

__all__ = ["Case", "consult", "prepare_case"]


def consult(case: Case | None) -> Assumptions | None:
    if case is None:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # statsmodels warns of small samples and perfect fits, which findings cover
        return assess(case, recompute(case))
