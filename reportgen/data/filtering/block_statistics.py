"""What the row filter learns of a block, in a form that adds up over blocks."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from reportgen.data.blocks import Block
from reportgen.data.filtering.profiles import Moments, Profile, Run
from reportgen.data.wording import SHOWN
from reportgen.terms import Transform


@dataclass(frozen=True)
class Fault:
    count: int
    ids: list[str]  # the first few

    def __add__(self, other: "Fault") -> "Fault":
        return Fault(self.count + other.count, (self.ids + other.ids)[:SHOWN])


@dataclass
class BlockStatistics:
    excluded: Counter[int] = field(default_factory=Counter)  # rows, by the rule's place in `row_rules`
    found: set[tuple[int, str]] = field(default_factory=set)  # the rules' ids and values that some row has
    incomplete: int = 0
    weightless: int = 0
    singletons: int = 0
    lost_by_arm: Counter[tuple[str, str]] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)  # by column, among the rows that no rule excludes
    patterns: Counter[tuple[str, ...]] = field(default_factory=Counter)  # those rows, by the columns that they lack
    only_missing: Counter[str] = field(default_factory=Counter)  # rows that leaving the column out would regain
    as_na: Counter[str] = field(default_factory=Counter)  # rows that reading `NA` as text would regain
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)  # by problem and way out
    put_back: list[Block] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    centres: dict[tuple[str, Transform | None], Moments] = field(default_factory=dict)
    levels: dict[str, Counter[str]] = field(default_factory=dict)  # of the used rows
    spellings: set[tuple[str, str]] = field(default_factory=set)  # each factor, with each way a cell of it is typed

    def add(self, later: "BlockStatistics") -> None:
        self.excluded.update(later.excluded)
        self.found |= later.found
        self.incomplete += later.incomplete
        self.weightless += later.weightless
        self.singletons += later.singletons
        self.lost_by_arm.update(later.lost_by_arm)
        self.missing.update(later.missing)
        self.patterns.update(later.patterns)
        self.only_missing.update(later.only_missing)
        self.as_na.update(later.as_na)
        self.put_back += later.put_back
        self.spellings |= later.spellings
        for name, counts in later.levels.items():
            self.levels.setdefault(name, Counter()).update(counts)
        _add_by_key(self.faults, later.faults)
        _add_by_key(self.runs, later.runs)
        _add_by_key(self.profiles, later.profiles)
        _add_by_key(self.centres, later.centres)


def _add_by_key(totals: dict[Any, Any], later: dict[Any, Any]) -> None:
    for key, value in later.items():
        totals[key] = totals[key] + value if key in totals else value
