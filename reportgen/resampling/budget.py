"""How often the selection is repeated. The rules count work and never time, so that results repeat."""

# A unit of work is about a nanosecond of one core, so this is about half a minute.
_BUDGET = 3e10
_DEFAULT_RESAMPLES = 500
FEWEST_RESAMPLES = 20
FEWEST_FOLDS = 3
_FOLDS_WORK = 2 * _BUDGET
IMPUTATION_WORK = 2 * _BUDGET
CHECK_IMPUTATION_WORK = _BUDGET / 10  # where nobody asked for it


def affordable_resamples(requested: int, work_each: float) -> int:
    """The default's share that fits the budget is applied to any request, so asking for more gives more."""
    count = int(requested * min(1, _BUDGET / (_DEFAULT_RESAMPLES * max(work_each, 1))))
    return count if count >= min(requested, FEWEST_RESAMPLES) else 0


def work_of_a_fold(search_work: float, fit_work: float, columns: int) -> float:
    """The checks repeat the search under another criterion, and the fold's factors and fits on other rows."""
    return 2 * search_work + 3 * fit_work + columns**3 / 2


def affordable_folds(requested: int, work_each: float) -> int:
    return min(requested, max(FEWEST_FOLDS, int(_FOLDS_WORK / max(work_each, 1))))


def can_search_folds_again(work_each: float) -> bool:
    """For a check. The fewest folds are kept whatever they cost, and may leave nothing for it."""
    return FEWEST_FOLDS * work_each <= _FOLDS_WORK


def repeat_limit(main_work: float) -> float:
    """The work after which an exact search on a fold or a resample settles for the best model it has seen."""
    return max(_BUDGET / 20, min(10 * main_work, _BUDGET), 2 * main_work)


def check_limit(main_work: float) -> float:
    """The same for a check, which may not cost much more than the search that it checks."""
    return max(_BUDGET / 15, main_work / 2)
