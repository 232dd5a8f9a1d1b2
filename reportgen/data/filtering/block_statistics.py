"""Holds the statistics that filtering gathers from a block, in a form that adds up over blocks."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from reportgen.data.blocks import Block
from reportgen.data.filtering.missing_patterns import Patterns
from reportgen.data.filtering.profiles import Moments, Profile, Run
from reportgen.data.wording import SHOWN
from reportgen.terms import Transform


@dataclass(frozen=True)
class Fault:
    """The rows that have one kind of impossible value: how many, and the ids of the first few."""

    count: int
    ids: list[str]

    def __add__(self, other: "Fault") -> "Fault":
        return Fault(self.count + other.count, (self.ids + other.ids)[:SHOWN])


@dataclass
class BlockStatistics:
    """Counts of removed rows and summaries of the used rows, for one block or for several added together."""

    used: int = 0
    excluded: Counter[int] = field(default_factory=Counter)  # rows, by the rule's index in `row_rules`
    found: set[tuple[int, str]] = field(default_factory=set)  # the rules' ids and values that some row has
    incomplete: int = 0  # rows removed for a missing value
    weightless: int = 0  # rows removed for a zero weight
    singletons: int = 0
    lost_by_arm: Counter[tuple[str, str]] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)  # by column, among the rows that no rule excludes
    patterns: list[Patterns] = field(default_factory=list)  # of the missing values in those rows, block by block
    only_missing: Counter[str] = field(default_factory=Counter)  # rows that leaving the column out would regain
    as_na: Counter[str] = field(default_factory=Counter)  # rows that reading `NA` as text would regain
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)  # by problem and way out
    put_back: list[Block] = field(default_factory=list)  # the usable rows that are excluded by id
    runs: dict[str, Run] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    centres: dict[tuple[str, Transform | None], Moments] = field(default_factory=dict)
    levels: dict[str, Counter[str]] = field(default_factory=dict)  # of the used rows
    spellings: set[tuple[str, str]] = field(default_factory=set)  # each factor, with each way a cell of it is typed
    key_values: set[tuple[str, Any]] = field(default_factory=set)  # two from each block show whether a key varies

    def add(self, later: "BlockStatistics") -> None:
        """Add the statistics of the next block to these."""
        _add_by_key(vars(self), vars(later))


def _add_by_key(totals: dict[Any, Any], later: dict[Any, Any]) -> None:
    """Add `later` to `totals` in place: mappings key by key, sets by union, and anything else with `+`."""
    for key, value in later.items():
        if key not in totals:
            totals[key] = value
        elif isinstance(value, dict):
            _add_by_key(totals[key], value)
        elif isinstance(value, set):
            totals[key] |= value
        else:
            totals[key] += value
