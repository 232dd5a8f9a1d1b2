"""The live values that an author's text can quote, such as `answer` and `by.Job.Sales.estimate`.

The words and digits come from templates/values.html, which calls the macros that print the standard report.
"""

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, partialmethod
from typing import Any

from markupsafe import Markup

from reportgen.render.context import Templates
from reportgen.render.numbers import common_resolution, fixed, percent
from reportgen.render.views.base import Record
from reportgen.render.views.comparisons import smallest

_NO_DIRECTION = {"is_clear": False, "is_lower": False, "is_higher": False}


@dataclass(frozen=True)
class Absent:
    """A name that has no value in this report. `reason` completes a sentence that starts with the name."""

    reason: str


class Printed(str):
    """A number as the report prints it, which can also be compared, as in `expect(rows.used > 100, ...)`."""

    number: float

    def __new__(cls, text: str, number: float) -> "Printed":
        printed = super().__new__(cls, text)
        printed.number = number
        return printed

    def _compare(self, holds: Callable[[Any, Any], bool], other: Any) -> bool:
        number = getattr(other, "number", other)
        return holds(str(self), number) if isinstance(number, str) else holds(self.number, number)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = (
        partialmethod(_compare, operator.eq),
        partialmethod(_compare, operator.ne),
        partialmethod(_compare, operator.lt),
        partialmethod(_compare, operator.le),
        partialmethod(_compare, operator.gt),
        partialmethod(_compare, operator.ge),
    )
    __hash__ = str.__hash__


@dataclass(frozen=True)
class Value:
    """A node in the tree of results that a user's text can quote, as `by.Job` is in `{{ by.Job.Sales.estimate }}`.

    `names` has its children. `text` is what it prints, or why it prints nothing.
    """

    names: Mapping[str, Any] = field(default_factory=dict)
    text: str | Absent = Absent("is a group of names, and not one value")
    lacking: Absent | None = None  # why a name that is not among `names` has no value, if it is no mere misspelling

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)


def path_to(parent: str, name: str) -> str:
    """Return a name as an author types it: `by.Job`, or `analyses["Birth weight"]` where a dot would not do."""
    if name.isidentifier():
        return f"{parent}.{name}".removeprefix(".")
    return f"{parent}[{json.dumps(name, ensure_ascii=False)}]"


def listed(value: Any, path: str = "") -> Iterator[tuple[str, str | Absent]]:
    """Walk a tree of quotable results, and yield (dotted path, printed text) for each printable or withheld one."""
    if isinstance(value, Value):
        if value.lacking or not isinstance(value.text, Absent):
            yield path, value.text
        for name, each in value.names.items():
            yield from listed(each, path_to(path, name))
    elif isinstance(value, str | float | int):
        yield path, str(value).lower() if isinstance(value, bool) else str(value)


def _without_value(reason: str, **names: Any) -> Value:
    """Return a value that cannot be printed, for a reason that also explains why it lacks all but these `names`."""
    return Value(names, Absent(reason), Absent(reason))


class Values:
    """The results of one analysis that a user's text can quote, as in `{{ rows.used }}`. `NAMES` has the top level."""

    NAMES = ("answer", "effects", "by", "nested", "means", "event_study", "holdout", "forecast", "rows", "fit")

    def __init__(self, templates: Templates) -> None:
        self._r, self._final = templates.context["r"], templates.context["final"]
        self._context, self._macros = templates.context, templates.macros("values.html")
        self._effects = self._r["answer"]["effects"]

    @cached_property
    def answer(self) -> Value:
        sentence = {"sentence": re.sub(r"(?<=\.) [^.]*:$", "", self._say("lead"))}  # without what opens a list
        if self._context["spec"]["goal"] == "prediction":
            if not (scores := self._r["validation"]):
                return _without_value("has no value, since validation was turned off", **sentence)
            return self._error(scores["in_units"]["final"], scores, sentence)
        if len(self._effects) == 1:
            only = self._comparisons([self._effects[0]["value"]])
            return Value({**only.names, **sentence}, only.text)
        each = [path for path, _ in listed(self.effects, "effects") if path.endswith(".estimate")]
        several = f"has {len(each)} comparisons, so name one: " + ", ".join(p.removesuffix(".estimate") for p in each)
        return _without_value(several if each else "has no value, since the data allow no estimate", **sentence)

    @cached_property
    def effects(self) -> Value:
        columns: dict[str, list[Record]] = {}
        for effect in self._effects:
            columns.setdefault(effect["comparison"]["name"], []).append(effect)
        return Value({name: self._comparisons([each["value"] for each in own], own) for name, own in columns.items()})

    @cached_property
    def by(self) -> Value:
        if not self._r["layout"]["focus"]:
            return self._errors_by(self._r["by"])
        label = self._context["names"].column
        return Value(
            {
                column: self._table(levels, partial(self._say, "in_level", label(column)))
                for column, levels in self._r["by"].items()
            }
        )

    @cached_property
    def nested(self) -> Value:
        models = self._r["nested_models"]
        if self._r["layout"]["focus"]:
            return self._table(models, partial(self._say, "in_model"))
        return Value({name: Value({"rows": _count(each["n"]), **_fit(each)}) for name, each in models.items()})

    @cached_property
    def means(self) -> Value:
        if not self._r["adjusted_means"]:
            return Value()
        view, found = self._context["views"]["arms"], {}
        for (level, mean), row in zip(self._r["adjusted_means"].items(), view.adjusted_mean_rows(), strict=True):
            arm, (estimate, low, high) = self._r["arms"][level], row[-3:]
            if arm["withheld"] or mean["shown"] is None:
                found[level] = self._withheld(arm["n"])
                continue
            printed = {"estimate": self._say("mean", estimate), "interval": self._say("mean_interval", low, high)}
            text = self._say("with_interval", *printed.values())
            scale = 100 if view.means_are_shares else 1
            numbers = {name: each and scale * each for name, each in _numbers(mean).items()}
            sentence = self._say("mean_sentence", level, text)
            found[level] = Value({**printed, "sentence": sentence, **numbers, "rows": _count(arm["n"])}, text)
        return Value(found)

    @cached_property
    def event_study(self) -> Value:
        periods = self._r["event_study"]["effects"] if self._r.get("event_study") else {}
        finest, found = common_resolution(periods.values()), {}
        for time, each in periods.items():
            effect = {**self._effects[0], "value": {**each, "resolution": finest}}
            value = self._withheld(0) if each["withheld"] else self._estimate(effect, self._say("in_period", time))
            names = {name: part for name, part in value.names.items() if name != "rows"}
            if "sentence" in names and int(time) < 0:
                names["sentence"] = self._say("placebo", time, effect["value"])
            found[time] = Value({**names, "units": _count(each["units"])}, value.text, value.lacking)
        return Value(found)

    @cached_property
    def holdout(self) -> Value | Absent:
        if not (scores := self._r["holdout"]):
            return Absent("has no value, since the spec has no `holdout`")
        if scores["withheld"]:
            return self._withheld(scores["n"])
        more = {"sentence": self._say("holdout_sentence"), "by": self._errors_by(self._r["holdout_by"])}
        return self._error(scores["rmse"], scores, more)

    @cached_property
    def forecast(self) -> Value | Absent:
        if not (forecast := self._r["forecast"]):
            return Absent("has no value, since the spec has no `forecast`")
        by_unit: dict[str, list[Record]] = {}
        for row in forecast["rows"] if forecast["totals"] else ():
            by_unit.setdefault(row["unit"], []).append(row)
        units = Value({unit: self._periods(rows) for unit, rows in by_unit.items()})
        whole = self._periods(forecast["totals"] or forecast["rows"])
        return Value({**whole.names, "units": units}, whole.text, whole.lacking)

    def _periods(self, rows: Sequence[Record]) -> Value:
        """Return the first period's forecast, with every period's under its time, and under `first` and `last`."""
        found = {str(row["time"]): self._period(row) for row in rows}
        first, last = self._period(rows[0]), self._period(rows[-1])
        return Value({**first.names, "first": first, "last": last, **found}, first.text)

    def _period(self, row: Record) -> Value:
        if row["prediction"] is None:
            return _without_value("has no value, since an earlier value that the model needs is missing")
        view = self._context["views"]["forecast"]
        estimate, low, high = view.printed(row)
        names = {
            "estimate": Printed(self._say("forecast_estimate", estimate), row["prediction"]),
            "interval": f"{low} to {high}",
            "period": view.label(row),
            "sentence": self._say("forecast_sentence", row),
            "value": row["prediction"],
            "low": row["pi_low"],
            "high": row["pi_high"],
        }
        return Value(names | _NO_DIRECTION, self._say("forecast_of", row))

    @cached_property
    def rows(self) -> Value:
        return Value({name: _count(self._r["rows"][name]) for name in ("used", "read")})

    @cached_property
    def fit(self) -> Value:
        return Value(_fit(self._final))

    def _say(self, macro: str, *arguments: Any) -> str:
        """Call a macro of values.html, and return its words as plain text."""
        return Markup(self._macros[macro](*arguments)).striptags()

    def _withheld(self, rows: int) -> Value:
        fewest = self._context["spec"]["report"]["min_group"]
        return _without_value(f"is withheld to protect individuals (report.min_group is {fewest})", rows=_count(rows))

    def _table(self, entries: Record, where: Callable[[str], str]) -> Value:
        """Return the effect in each subgroup or nested model as quotable values, with the digits that their table has.

        `where(name)` gives the phrase that names an entry in a sentence.
        """
        estimates = [each for entry in entries.values() for each in entry["effects"]]
        finest = common_resolution([*estimates, *(effect["value"] for effect in self._effects)])
        found = {}
        for name, entry in entries.items():
            values = [each and {**each, "resolution": finest} for each in entry["effects"]]
            value = self._comparisons(values, where=where(name)) if values else self._withheld(entry["n"])
            found[name] = Value({**value.names, "rows": _count(entry["n"])}, value.text, value.lacking)
        return Value(found)

    def _comparisons(self, values: Sequence[Record | None], effects: Sequence[Record] = (), where: str = "") -> Value:
        """Return estimates as what the author's text can quote, such as `{{ answer }}` or `{{ answer.North }}`.

        One estimate is quoted directly. Several are named by their factor level or, along a curve, `part_1`, `part_2`
        and so on. `effects` say what each of `values` compares, and `where` names their group, if they have one.
        """
        found = {}
        for number, (effect, value) in enumerate(zip(effects or self._effects, values, strict=True), 1):
            comparison = effect["comparison"]
            name = comparison["end"] if comparison["kind"] == "level" else f"part_{number}"
            found[name] = self._estimate({**effect, "value": value}, where)
        return next(iter(found.values())) if len(found) == 1 else Value(found)

    def _estimate(self, effect: Record, where: str) -> Value:
        """Return one estimate as a quotable value, with its parts, such as `interval` and `is_clear`, under it."""
        if not (value := effect["value"]) or value["shown"] is None:
            return _without_value("has no value, since the data allow no estimate there")
        unknown = Absent("has no value, since this estimate has no standard error")
        estimate, p_value = self._say("estimate", value), value["p_value"]
        names = {
            "estimate": Printed(estimate, value["shown"]),
            "interval": unknown if value["shown_low"] is None else self._say("interval", value),
            "p": unknown if p_value is None else Printed(self._say("p_is", p_value), p_value),
            "sentence": self._say("sentence", effect, where),
            **{name: unknown if number is None else number for name, number in _numbers(value).items()},
            "is_clear": bool(value["direction"]),
            "is_lower": value["direction"] < 0,
            "is_higher": value["direction"] > 0,
        }
        return Value(names, self._say("headline", value))

    def _errors_by(self, columns: Record) -> Value:
        """Return the prediction error in each level of each `by` column as quotable values."""

        def levels(scores: Record) -> Iterator[tuple[str, Value]]:
            finest = smallest(each["rmse"] for each in scores.values())
            for name, each in scores.items():
                value = self._withheld(each["n"]) if each["withheld"] else self._error(each["rmse"], each, {}, finest)
                yield name, value

        return Value({column: Value(dict(levels(scores))) for column, scores in columns.items()})

    def _error(self, rmse: float, scores: Record, more: Mapping[str, Any], finest: float | None = None) -> Value:
        """Return an RMSE as a quotable value, with any bias, coverage, AUC or ratio statistics in `scores` under it.

        `more` adds further names, and `finest` is the precision to round to.
        """
        error = Printed(self._say("error", rmse, finest), rmse)
        printers: dict[str, Callable[[float], str]] = {
            "bias": lambda bias: self._say("bias", bias, rmse, finest),
            "coverage": percent,
            "auc": lambda auc: fixed(auc, 3 if auc > 0.99 else 2),
            "median_ratio": lambda ratio: fixed(ratio, 3),
            "cod": lambda cod: f"{fixed(cod, 1)}%",
            "prd": lambda ratio: fixed(ratio, 3),
        }
        known = {name: number for name in printers if (number := scores.get(name)) is not None}
        names = {"estimate": error, "value": rmse, **({"rows": _count(scores["n"])} if "n" in scores else {})}
        names |= {name: Printed(printers[name](number), number) for name, number in known.items()}
        return Value({**names, **_NO_DIRECTION, **more}, error)


def _count(number: int) -> Printed:
    return Printed(fixed(number), number)


def _numbers(estimate: Record) -> dict[str, Any]:
    return {"value": estimate["shown"], "low": estimate["shown_low"], "high": estimate["shown_high"]}


def _fit(model: Record) -> dict[str, Printed]:
    """Return the shares of the variation that a model explains, in percent as the report's sentences give them."""
    shares = {name: model.get(name) for name in ("r2", "adj_r2", "within_r2")}
    return {name: Printed(percent(share), share) for name, share in shares.items() if share is not None}
