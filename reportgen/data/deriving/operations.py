"""Evaluates an expression in each row of a block.

Numbers are floats, with NaN for missing and infinity for undefined, as after a division by zero. Both pass through
every operation but the branch of an `if` that is not taken. Text is an Arrow array, with null for missing. Dates are
two rows of floats: the days since 1970 as written, and the offset from UTC in seconds, or NaN where there is none.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Floats
from reportgen.data.arrow import from_numpy, take, text_array, to_floats
from reportgen.data.deriving.kinds import Typed, ValueKind
from reportgen.data.parsing.dates import DAY_RANGE, shifted
from reportgen.data.parsing.periods import months_since_1970

Columns = Mapping[Any, Any]  # by (name, kind) and, for a lag, by its node


def _round(values: Floats, digits: Floats | int = 0) -> Any:
    """Round to `digits` decimal places, with halves going to the even digit, as in R."""
    scale = 10.0 ** np.abs(np.trunc(digits))
    return np.where(np.less(digits, 0), np.rint(values / scale) * scale, np.rint(values * scale) / scale)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negate": np.negative,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "in": lambda subject, *choices: reduce(np.logical_or, (subject == choice for choice in choices)),
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "abs": np.abs,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "round": _round,
    "year": lambda days: 1970 + months_since_1970(days) // 12,
    "quarter": lambda days: 1 + months_since_1970(days) % 12 // 3,
    "month": lambda days: 1 + months_since_1970(days) % 12,
    "weekday": lambda days: 1 + (np.floor(days) + 3) % 7,  # Monday is 1, and 1970 began on a Thursday
    "hour": lambda days: np.rint(days * 86_400_000) // 3_600_000 % 24,
}


def evaluate(node: Typed, columns: Columns, count: int) -> Any:
    """Return a `derive` expression's value in each of `count` rows.

    Numbers are a float array, text is an Arrow array, and dates are two rows of floats: days since 1970, and UTC
    offset.
    """
    if node.operation == "column":
        return columns[str(node.value), node.kind]
    if node.operation == "lag":
        return columns[node]
    if node.operation == "literal":
        if node.kind == "date":
            return np.broadcast_to([[node.value], [np.nan]], (2, count))
        is_text = isinstance(node.value, str)
        return take(text_array([str(node.value)]), np.zeros(count)) if is_text else np.broadcast_to(node.value, count)
    arguments = [evaluate(argument, columns, count) for argument in node.arguments]
    if node.operation == "if":
        return _choose(node.kind, *arguments)
    if node.operation == "missing":
        is_text = node.arguments[0].kind == "text"
        return to_floats(arguments[0].is_null()) if is_text else np.isnan(np.atleast_2d(arguments[0])[0]) * 1.0
    if node.arguments[0].kind == "text":
        equal = to_floats(reduce(pc.or_, (pc.equal(arguments[0], choice) for choice in arguments[1:])))
        return 1 - equal if node.operation == "!=" else equal
    if any(argument.kind == "date" for argument in node.arguments):
        return _compute_with_dates(node, arguments)
    return _compute(node, arguments)


def _compute_with_dates(node: Typed, arguments: list[Floats]) -> Floats:
    """Apply an operation to dates, in the first date's time zone. Others are converted where both have an offset."""
    offset = next(values[1] for values in arguments if values.ndim == 2)
    days = [shifted(each[0], np.nan_to_num(offset - each[1])) if each.ndim == 2 else each for each in arguments]
    if node.operation in ("<", "<=", ">", ">=", "==", "!=", "in"):
        days = _as_whole_days(node, days)
    result = _compute(node, days)
    if node.kind != "date":
        return result
    dates = np.stack([result, offset])
    if node.operation in ("min", "max"):  # the date that is picked stays as it was written
        for written, converted in zip(arguments, days, strict=True):
            dates = np.where(converted == result, written, dates)
    return dates


def _as_whole_days(node: Typed, arguments: list[Floats]) -> list[Floats]:
    """Drop the times of day if a comparison quotes only dates without one, since those stand for whole days."""
    quoted = [float(each.value) for each in node.arguments if each.operation == "literal"]
    return [np.floor(each) for each in arguments] if quoted and all(day.is_integer() for day in quoted) else arguments


def _compute(node: Typed, arguments: list[Floats]) -> Floats:
    """Apply a numeric operation. The result is NaN if an argument is missing, and otherwise infinite if undefined."""
    with np.errstate(all="ignore"):
        values = np.array(OPERATIONS[node.operation](*arguments), np.float64) + 0.0  # which turns -0.0 into 0.0
    low, high = DAY_RANGE if node.kind == "date" else (-np.finfo(float).max, np.finfo(float).max)
    values[~((low <= values) & (values <= high))] = np.inf
    for argument in arguments:
        values[np.isinf(argument)] = np.inf
    for argument in arguments:
        values[np.isnan(argument)] = np.nan
    return values


def _choose(kind: ValueKind, test: Floats, when_true: Any, when_false: Any) -> Any:
    """Evaluate `if`. Where the test is missing or undefined, so is the result."""
    if kind == "text":
        return pc.if_else(from_numpy(np.where(np.isinf(test), np.nan, test)).cast("bool"), when_true, when_false)
    undecided = np.stack([test, np.full(len(test), np.nan)]) if kind == "date" else test
    return np.where(np.isfinite(test), np.where(test != 0, when_true, when_false), undecided)
