"""Says what changed between two output folders, in the report's own words, for `reportgen diff`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from markupsafe import Markup

from reportgen.audit.compare import Json
from reportgen.audit.diff import StoredRun, compare_stored, paired_runs
from reportgen.audit.spec_changes import file_changes, setting_sentence, spec_changes
from reportgen.errors import OutputError
from reportgen.render.assets import Assets
from reportgen.render.context import Templates
from reportgen.results.analysis import FORMAT
from reportgen.spec.patches import lookup

_DAMAGE = (TemplateError, LookupError, TypeError, AttributeError, ValueError)
_DIRECTIONS = {1: "clearly higher", -1: "clearly lower", 0: "unclear"}


@dataclass(frozen=True)
class Change:
    """What changed in one analysis."""

    name: str  # of the further analysis or the group, or empty for an ordinary folder's primary analysis
    answers: list[tuple[str, str]]  # each sentence of the answer, before and now; empty where that report lacks it
    sections: dict[str, list[str]]  # sentences, by heading
    exact: dict[str, list[str]] = field(default_factory=dict)  # every difference, by its key and in full
    in_both: bool = True

    @property
    def is_change(self) -> bool:
        return bool(self.exact or self.sections)


def changes_between(old: Path, new: Path) -> list[Change]:
    """Return what changed in each analysis of two output folders. What they all share is said once, without a name."""
    try:
        changes = [_change(*pair) for pair in paired_runs(old, new)]
    except _DAMAGE:
        raise OutputError(f"The results in {old} or {new} are damaged. `reportgen verify` says which.") from None
    compared = [each for each in changes if each.in_both]
    if len(compared) < 2:
        return changes
    shared = _only(compared[0].sections, lambda key, line: all(line in each.sections.get(key, ()) for each in compared))
    for index, each in enumerate(changes):
        if each.name:
            own = _only(each.sections, lambda key, line: line not in shared.get(key, ()))
            changes[index] = replace(each, sections=own)
    return [Change("", [], shared), *changes] if changes[0].name else changes


def _only(
    sections: dict[str, list[str]], keeps: Callable[[str, str], Any] = lambda _, line: line
) -> dict[str, list[str]]:
    """Return the lines for which `keeps(heading, line)` holds, without the headings that then have none."""
    kept = {heading: [line for line in lines if keeps(heading, line)] for heading, lines in sections.items()}
    return {heading: lines for heading, lines in kept.items() if lines}


class _Words:
    """The sentences of one stored run, as this release's templates word them."""

    def __init__(self, run: StoredRun) -> None:
        self.run, self.r = run, run.results
        # Templates written for an earlier release may not fit this one's.
        own = Assets.read(run.report_spec).templates if run.format == FORMAT else {}
        context = Templates(self.r, run.model, Assets(templates=own)).context
        self.p, self.goal, self.family, self.names = (context[name] for name in ("p", "goal", "family", "names"))
        self.cases = context["cases"]

    def say(self, macro: Callable[..., str], *arguments: Any, otherwise: str) -> str:
        """Return a macro's plain text, or `otherwise` if it needs a detail that an earlier format did not store."""
        try:
            return str(self.names.capitalised(Markup(macro(*arguments)).striptags()))
        except _DAMAGE:
            if self.run.format == FORMAT:
                raise
            return otherwise

    @cached_property
    def effects(self) -> dict[str, Json]:
        """The run's estimated effects, by a name such as "Region “North”" that matches each between two runs."""
        found: dict[str, Json] = {}
        for effect in self.r["answer"]["effects"]:
            comparison = effect["comparison"]
            name = comparison["name"] + f" “{comparison['end']}”" * (comparison["kind"] == "level")
            found[name + " after its turn" * (name in found)] = effect  # a curve with a turn has two comparisons
        return found

    def listed(self) -> list[str]:
        """Return the names of the effects that the report's summary page lists under its first sentence."""
        return [name for name, effect in self.effects.items() if effect in self.goal.listed]

    def lead(self) -> str:
        """Return the sentences with which the report's first page states its answer."""
        error = lookup(self.r, "validation", "in_units", "final")
        otherwise = f"The typical error is {error:.3g}." if error else "See the report of that release."
        # A last sentence that ends in a colon only introduces page one's list.
        return re.sub(r"(?<=\.) [^.]*:$", "", self.say(self.goal.lead, otherwise=otherwise))

    def point(self, identity: str) -> str:
        """Return the report's sentence on the entry of `effects` with this name, or "" if there is none."""
        if (effect := self.effects.get(identity)) is None:
            return ""
        return self.say(self.goal.point, effect, True, otherwise=f"{identity}: {effect['value']['shown']:.3g}.")

    def holdout(self) -> str:
        """Return the report's sentence on the holdout's error, or "" if there is none."""
        if not (scores := self.r["holdout"]) or scores["withheld"]:
            return ""
        return self.say(self.family.holdout_accuracy, scores, self.r["validation"], otherwise="")

    def findings(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Return each finding's severity and text, by its code and the column that it is about."""
        return {
            (each["code"], str(each["details"].get("column"))): (
                each["severity"],
                self.say(self.p.unlinked, each, otherwise=f"“{each['code'].replace('_', ' ')}”."),
            )
            for each in self.r["findings"]
        }

    def checks(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Return each sensitivity check's name and verdict in words, by its keys."""
        return {
            (each["name"], each["subject"]): (
                self.say(self.p.check_name, each, otherwise=each["name"]),
                self.say(self.p.verdict, each["verdict"], otherwise=each["verdict"]).lower(),
            )
            for each in self.r["checks"]
        }


def _change(name: str, before: StoredRun | None, after: StoredRun | None) -> Change:
    """Return what changed in one analysis. It is None on the side of a folder that lacks it."""
    old, new = (run and _Words(run) for run in (before, after))
    if not (old and new):
        answers = [(old.lead() if old else "", new.lead() if new else "")]
        sections = {"The spec": [f"Only the {'earlier' if old else 'newer'} folder has this analysis."]}
        return Change(name, answers, sections, in_both=False)
    listed = dict.fromkeys(new.listed() + old.listed())
    answers = [(old.lead(), new.lead()), *((old.point(each), new.point(each)) for each in listed)]
    answers.append((old.holdout(), new.holdout()))
    exact = compare_stored(old.run, new.run)
    settings = list(spec_changes(old.run, new.run))
    sections = {
        "The conclusions": [*_conclusions(old, new)],
        "The spec": [
            *(line for *change, authors in settings if authors for line in _setting(old, new, *change)),
            *file_changes(old.run, new.run),
        ],
        "The data": [*_data(old, new)],
        "The model": [*_model(old, new), *(_resolved(new, *change) for *change, authors in settings if not authors)],
        "The findings": [*_findings(old, new)],
        "The software": [*_software(old.run.inputs, new.run.inputs)],
    }
    return Change(name, [pair for pair in answers if any(pair)], _only(sections) if exact else {}, exact)


def _setting(old: _Words, new: _Words, key: tuple[str, ...], before: Any, after: Any) -> Iterator[str]:
    """Yield the sentences that tell a reader that the spec's `key` was changed from `before` to `after`.

    An exclusion rule that was added or removed is worded as the report words it: "Now left out: ...".
    """
    if key != ("data", "exclude"):
        yield setting_sentence(key, before, after)
        return
    for words, verb, rules, others in ((new, "Now", after, before), (old, "No longer", before, after)):
        for rule in (each for each in rules if each not in others):
            removal = {"rule": None if rule["ids"] else rule, "ids": rule["ids"]}
            which = Markup(words.p.exclusion(removal)).striptags()
            reason = f" ({rule['reason']})" if rule["reason"] else ""
            yield f"{verb} left out: {which}{reason}."


def _resolved(new: _Words, key: tuple[str, ...], before: Any, after: Any) -> str:
    """Return a sentence on a setting whose change came from the data or a new release, and not from the author.

    Return "" for a column's options, unless its spline's knots have moved.
    """
    if key[0] != "columns":
        return setting_sentence(key, before, after)
    moved = key[-1] == "knots" and before and after
    return f"The knots of the curve for {new.names.column(key[1])} have moved." if moved else ""


def _conclusions(old: _Words, new: _Words) -> Iterator[str]:
    """Yield a sentence for each effect that has changed among clearly higher, clearly lower and unclear."""
    if any(old.run.spec[key] != new.run.spec[key] for key in ("response", "event", "goal", "focus")):
        yield "The two reports answer different questions, so their numbers cannot be compared."
        return
    for identity, effect in new.effects.items():
        was = old.effects.get(identity, effect)
        before, now = (_DIRECTIONS[each["value"]["direction"]] for each in (was, effect))
        comparison = effect["comparison"]
        if before != now and (comparison["kind"] != "level" or was["comparison"]["start"] == comparison["start"]):
            compared = Markup(new.p.comparison(comparison, True)).striptags()
            yield f"For {compared}, the result was {before}, and is now {now}."


def _data(old: _Words, new: _Words) -> Iterator[str]:
    before, after = old.run.inputs["data"], new.run.inputs["data"]
    if other_file := before["sha256"] != after["sha256"]:
        renamed = f"{after['name']} replaces {before['name']}" * (before["name"] != after["name"])
        yield f"The data file has changed: {renamed}." if renamed else f"The data file, {after['name']}, has changed."
    for key in ("holdout", "forecast"):
        if lookup(old.run.inputs, key, "sha256") != lookup(new.run.inputs, key, "sha256"):
            yield f"The {key} file has changed."
    counts = {key: (old.r["rows"][key], new.r["rows"][key]) for key in ("read", "used")}
    for key, (was, now) in counts.items():
        if was != now:
            yield f"The number of {new.cases} {key} {'rose' if now > was else 'fell'} from {was:,} to {now:,}."
    yield from _columns(old, new, other_file=other_file)


def _columns(old: _Words, new: _Words, *, other_file: bool) -> Iterator[str]:
    """Yield sentences on the columns that both runs use, where their missing values, levels or values differ."""
    edited = []
    for name, column in new.r["columns"].items():
        was, label = old.r["columns"].get(name, column), new.names.column(name)
        if other_file and was["missing"] != column["missing"]:
            yield f"The number of missing values of {label} went from {was['missing']:,} to {column['missing']:,}."
        for verb, levels, others in (("now has", column, was), ("no longer has", was, column)):
            if names := [f"“{each}”" for each in levels["levels"] if each not in others["levels"]]:
                yield new.names.capitalised(f"{label} {verb} {Markup(new.p.listing(names)).striptags()}.")
        # The means are not given, since the difference between two could reveal one row's correction.
        edited += [name] * old.run.column_differs(new.run, name)
    if edited and other_file and old.r["rows"] == new.r["rows"]:  # with other rows, every column differs
        yield f"Values have changed in {Markup(new.p.columns(edited, 12)).striptags()}."


def _model(old: _Words, new: _Words) -> Iterator[str]:
    for verb, words, other in (("now has", new, old), ("no longer has", old, new)):
        if terms := [each for each in words.run.final["terms"] if each not in other.run.final["terms"]]:
            yield f"The model {verb} {Markup(words.p.terms(terms, 12)).striptags()}."


def _findings(old: _Words, new: _Words) -> Iterator[str]:
    before, after = old.findings(), new.findings()
    for key, (severity, text) in after.items():
        if key not in before:
            yield f"New ({severity}): {text}"
        elif before[key][0] != severity:
            yield f"Now {severity}, where it was {before[key][0]}: {text}"
    yield from (f"No longer found: {text}" for key, (_, text) in before.items() if key not in after)
    checks = old.checks()
    for key, (name, verdict) in new.checks().items():
        if key in checks and checks[key][1] != verdict:
            yield f"The verdict of the check “{name}” was “{checks[key][1]}”, and is now “{verdict}”."


def _software(old: Json, new: Json) -> Iterator[str]:
    before, after = old["versions"]["reportgen"], new["versions"]["reportgen"]
    if before != after:
        yield (
            f"reportgen {before} made the earlier report, and {after} the newer. Both answers are given in the words "
            "of the release that compared them."
        )
    elif any(old.get(key) != new.get(key) for key in ("versions", "templates", "requirements")):
        yield "The libraries or the built-in templates differ."
