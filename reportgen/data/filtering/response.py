"""Decides the response's family and event, from the spec and the values of the used rows."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from reportgen.data.arrow import text_array
from reportgen.data.filtering.profiles import Profile
from reportgen.data.parsing.cells import NO, YES
from reportgen.data.parsing.flags import flags_advice, likely_flags
from reportgen.data.parsing.numbers import Decimal, read_typed, spell
from reportgen.data.scales import ZeroOne
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.families import least_squares_only, named_family
from reportgen.spec.models import FamilyName, Spec
from reportgen.terms import Part


@dataclass(frozen=True)
class Response:
    """The response's family and, if it is binary, its event and its coding as 0 and 1."""

    family: FamilyName
    event: str | None = None  # under least squares too, where the response has two values
    scale: ZeroOne | None = None
    codes: dict[str, int] = field(default_factory=dict)  # of a response in words: 1 for each spelling of the event


def numeric_response(spec: Spec, response: Part, profile: Profile, decimal: Decimal | None) -> Response:
    """Return the family and coding of a numeric response. One of only 0 and 1 is binary by default."""
    family, name = named_family(spec), response.column
    wants_event = family == "binomial" or spec.event is not None
    if not wants_event and (family or response.transform or not profile.is_zero_one):
        return Response(family or "gaussian")
    if not profile.ends_only:
        raise spec.origin.error(
            ("family",) if family == "binomial" else ("event",),
            f"a yes/no response has two values, but {quote(name)} has more, from {profile.minimum:g} to "
            f"{profile.maximum:g}. Make one under `derive`, such as `high: {name} > {profile.minimum:g}`, list codes "
            f"for no value under `columns.{name}.missing`, or use family: gaussian, or poisson for a count.",
        )
    low, high = spell(profile.minimum), spell(profile.maximum)
    if _choose_event(spec, name, [low, high], decimal) == _meaning(high, decimal):
        return Response(_binary_family(spec), high, ZeroOne(profile.maximum, profile.minimum))
    return Response(_binary_family(spec), low, ZeroOne(profile.minimum, profile.maximum))


def worded_response(spec: Spec, name: str, counts: Counter[str], decimal: Decimal | None) -> Response:
    """Return the family and coding of a response that holds text, which must have two values."""
    levels = [level for level, _ in counts.most_common()]
    check_two_values(name, levels, decimal)
    event = _choose_event(spec, name, levels, decimal)
    codes = {level: int(_meaning(level, decimal) == event) for level in levels}
    return Response(_binary_family(spec), next(level for level in levels if codes[level]), ZeroOne(), codes)


def check_two_values(name: str, levels: list[str], decimal: Decimal | None) -> None:
    """Raise unless a text response has exactly two values, counting spellings such as `Yes` and `yes` as one."""
    count = len({_meaning(level, decimal) for level in levels[:1000]})
    if count == 1:
        raise DataError(
            f"The response {quote(name)} is {quote(levels[0])} in every used row, so there is nothing to explain. "
            "Check `response`, and what `data.exclude` and missing values remove."
        )
    if count > 2:
        raise DataError(
            f"The response {quote(name)} is categorical, with three or more values ({some_quoted(levels)}), but it "
            f"must be numeric or have two.{flags_advice(name, likely_flags(text_array(levels[:1000])))} To score a "
            f"scale, set `columns.{name}.type: numeric`, and give each level its number under `columns.{name}.recode` "
            "(labelled values have their codes already). For a yes or no, merge them into two under `recode`. List "
            f"any that mean no value under `columns.{name}.missing`."
        )


def _binary_family(spec: Spec) -> FamilyName:
    return spec.family or ("gaussian" if least_squares_only(spec) else "binomial")


def _choose_event(spec: Spec, name: str, levels: list[str], decimal: Decimal | None) -> str | float:
    """Return the event, normalised by `_meaning`: the spec's `event`, or else yes (1) in a yes/no response."""
    meanings = {_meaning(level, decimal) for level in levels}
    if spec.event is None:
        if meanings == {0, 1}:
            return 1
        problem = f"{quote(name)} has the values {some_quoted(sorted(levels))}, and neither is plainly the event."
        raise spec.origin.error(("response",), f"{problem} Add `event:` with the one whose probability you want.")
    if (event := _meaning(spec.event.strip(), decimal)) not in meanings:
        problem = f"no used row has {quote(spec.event)} in column {quote(name)}."
        raise spec.origin.error(("event",), f"{problem} Choose one of {some_quoted(sorted(levels))}.")
    return event


def _meaning(level: str, decimal: Decimal | None) -> str | float:
    """Normalise a level for comparison, so that `Yes`, `yes`, `TRUE` and `1.0` are one value."""
    if re.match(YES, level) or re.match(NO, level):
        return float(bool(re.match(YES, level)))
    value = float(read_typed([level], decimal)[0])
    return level.casefold() if np.isnan(value) else value
