"""Loads a valid spec from a file or a mapping, or raises one error that lists everything wrong with it."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reportgen.errors import ReportgenError, SpecError
from reportgen.spec.binding import binding_problems
from reportgen.spec.messages import problems_in
from reportgen.spec.models import Data, Spec
from reportgen.spec.origin import Key, Origin, SpecProblem
from reportgen.spec.patches import Keys, lookup, merged, widenings, with_paths_from
from reportgen.spec.report import Format, Report
from reportgen.spec.rules import conflicts
from reportgen.spec.voiding import without_void_keys
from reportgen.spec.yaml_text import read_yaml

SpecSource = str | Path | Mapping[str, Any]
HeaderOf = Callable[[Spec], Sequence[str]]

MAX_EXTENDS = 5
_OF_THE_WHOLE_REPORT = ("report", "analyses", "for_each", "group", "extends")

# With these in place of what is wrong or absent, the rest of a spec can still be checked.
_STAND_INS = {"data": {}, "goal": "prediction", "response": "", "predictors": "all"}
# The keys that decide whether another key is right. While one of them is wrong, the other is not judged.
_DECIDED_BY = {
    "focus": {"goal", "predictors"},
    "goal": {"focus"},
    "measure": {"goal"},
    "ignore": {"predictors"},
    "keep": {"predictors"},
    "penalty": {"strategy"},
    "drop_all_at_once": {"strategy", "criterion"},
    "thresholds": {"criterion"},
    "lags": {"standard_errors"},
    "standard_errors": {"cluster", "absorb", "serial_correlation", "survey"},
    "holdout": {"holdout"},
    "forecast": {"forecast", "goal", "time", "resampling"},
}


def load_spec(source: SpecSource, header_of: HeaderOf | None = None, *, data_given: bool = False) -> Spec:
    """Return the validated spec from a YAML file or a mapping, or raise a SpecError that lists all its problems.

    `header_of` gives the data's column names, so that misspelt columns are reported along with the other errors. With
    `data_given`, the caller supplies the data, and the spec needs no `data` section.
    """
    if not isinstance(source, Mapping | str | os.PathLike):
        raise SpecError(f"A spec is a path or a mapping, not a {type(source).__name__}.")
    given, origin, problems = _read(source, ())
    if data_given and given.get("data") is None:
        given = {**given, "data": {}}
    spec = _validated(given, origin, problems, header_of)
    further_specs(spec, header_of)
    return spec


def patched(spec: Spec, patch: Keys, origin: Origin | None = None, header_of: HeaderOf | None = None) -> Spec:
    """Return a validated copy of the spec with the keys in `patch` overriding its own, and without its `analyses`."""
    base = spec.model_dump(by_alias=True, exclude_unset=True, exclude={"analyses"}, warnings=False)
    keys = _laid_over(base, patch)
    found = _validated(keys, origin or spec.origin, list(widenings(base, keys)), header_of)
    is_other_model = (found.response, found.family) != (spec.response, spec.family)
    found._inherits_measure = "measure" not in patch and (spec.inherits_measure or is_other_model)
    return found


def further_specs(spec: Spec, header_of: HeaderOf | None = None) -> dict[str, Spec]:
    """Return the spec of each entry of `analyses` by name, or raise one SpecError for all that are wrong."""
    specs, messages = {}, []
    for name, patch in spec.analyses.items():
        origin = spec.origin.of_analysis(name, len(spec.data.exclude))
        try:
            if fixed := [key for key in _OF_THE_WHOLE_REPORT if key in patch]:
                message = "this belongs to the whole report, so an analysis cannot change it. Move it to the top level."
                raise origin.errors(((key,), message) for key in fixed)
            specs[name] = patched(spec, patch, origin, header_of)
        except SpecError as error:
            messages.append(str(error))
    if messages:
        raise SpecError("\n".join(messages))
    return specs


def _read(source: SpecSource, chain: tuple[Path, ...]) -> tuple[Keys, Origin, list[SpecProblem]]:
    """Return a spec's keys laid over those of the files that it extends. `chain` holds the files that led here."""
    given, origin, problems = (source, Origin(), []) if isinstance(source, Mapping) else read_yaml(Path(source))
    if not isinstance(given, Mapping):
        raise origin.error((), "a spec is a list of `key: value` lines. `reportgen init` writes one to start from.")
    if (named := given.get("extends")) is None:
        return given, origin, problems
    if not isinstance(named, str | os.PathLike):
        raise origin.error(("extends",), "give the path of one spec file.")
    named = os.fspath(named).replace("\\", "/")
    file, chain = origin.resolve(named), (*chain, origin.file or Path("spec"))
    if not file.is_file():
        raise origin.error(("extends",), f"there is no file {file}. The path is relative to the file that names it.")
    route = " -> ".join(each.name for each in (*chain, file))
    if file.resolve() in [each.resolve() for each in chain]:
        raise origin.error(("extends",), f"these files extend each other in a circle: {route}. Remove one `extends`.")
    if len(chain) > MAX_EXTENDS:
        raise origin.error(("extends",), f"this may chain {MAX_EXTENDS} deep, but goes further: {route}. Merge some.")
    base, base_origin, base_problems = _read(file, chain)
    if base_problems:
        raise base_origin.errors(base_problems)
    base, patch = with_paths_from(posixpath.dirname(named), base), {**given, "extends": None}
    keys, rules = _laid_over(base, patch), lookup(base, "data", "exclude")
    origin = origin.over(base_origin, patch, len(rules) if isinstance(rules, list) else 0)
    return keys, origin, [*problems, *widenings(base, keys)]


def _laid_over(base: Keys, patch: Keys) -> Keys:
    """Merge the spec keys in `patch` over `base`, and drop inherited keys that then no longer apply.

    For example, `event` goes when the response changes. Invalid keys are left for validation to report.
    """
    keys = merged(base, patch)
    if "goal" not in keys:  # a part of a spec, of which it is too early to say which keys apply
        return keys
    with suppress(ValidationError):
        for _ in range(2):  # dropping `randomised` changes the default strategy, and so which keys apply
            keys = without_void_keys(base, patch, keys, Spec.model_validate(_STAND_INS | keys))
    return keys


def _validated(given: Keys, origin: Origin, problems: list[SpecProblem], header_of: HeaderOf | None) -> Spec:
    """Return the spec that these keys make, or raise a SpecError with `problems` and all others that it has."""
    try:
        spec = Spec.model_validate(given)
    except ValidationError as error:
        problems += problems_in(error)
        spec = _valid_remainder(given, [key for key, _ in problems])
    spec._origin = origin

    wrong = [key for key, _ in problems]
    further = list(conflicts(spec))
    if header_of and (problems or further):
        with suppress(ReportgenError):  # trouble with the data is reported once the spec is right
            further += binding_problems(spec, header_of(spec))
    problems += [problem for problem in further if not _follows_from(wrong, problem)]
    if problems:
        raise origin.errors(problems)
    return spec


def parse_formats(given: str | Sequence[str]) -> list[Format]:
    """Validate the document formats that the command line or Python gives in place of `report.formats`."""
    names = given.replace(",", " ").split() if isinstance(given, str) else list(given)
    try:
        return Report.model_validate({"formats": names}).formats
    except ValidationError:
        raise SpecError(f"Cannot write the formats {given!r}. Choose among html, pdf and docx.") from None


def parse_reading(options: Mapping[str, object]) -> Data:
    """Validate the reading options of `reportgen init`, and return them as a spec's `data` section."""
    try:
        return Spec.model_validate(_STAND_INS | {"data": options}).data
    except ValidationError as error:
        problems = (f"--{str(key[1]).replace('_', '-')}: {problem}" for key, problem in problems_in(error))
        raise SpecError("\n".join(problems)) from None


def _follows_from(wrong: list[Key], problem: SpecProblem) -> bool:
    """Return whether a problem may be only a consequence of a key that is already known to be wrong."""
    key = problem[0]
    deciders = _DECIDED_BY.get(str(key[0]), set())
    return any(other[0] in deciders or other == key[: len(other)] for other in wrong)


def _valid_remainder(given: Mapping[str, Any], wrong: list[Key]) -> Spec:
    """Return a spec made of the valid keys alone, so that the remaining checks can still run on it."""
    remainder = {key: value for key, value in _without(given, wrong).items() if value is not None}
    try:
        return Spec.model_validate(_STAND_INS | remainder)
    except ValidationError as error:  # a section, such as `survey`, lacks a key that it requires
        return Spec.model_validate(_STAND_INS | _without(remainder, [each["loc"][:1] for each in error.errors()]))


def _without(value: Mapping[Any, Any], wrong: list[Key]) -> dict[Any, Any]:
    """Return a mapping without its wrong keys. A list with a wrong entry goes whole, so that no index shifts."""
    kept = {}
    for name, inner in value.items():
        below = [key[1:] for key in wrong if str(key[0]) == str(name)]
        if not below:
            kept[name] = inner
        elif all(below) and isinstance(inner, Mapping):
            kept[name] = _without(inner, below)
    return kept
