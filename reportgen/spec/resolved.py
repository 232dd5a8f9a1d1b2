"""Writes a spec back out as YAML, for the output folder's spec.yaml."""

import json
from collections.abc import Mapping
from typing import Any

import yaml

from reportgen.spec.loading import load_spec, patched
from reportgen.spec.models import Spec
from reportgen.spec.patches import difference, merged
from reportgen.spec.rules import inapplicable_keys


def resolved_yaml(spec: Spec) -> str:
    """Return the spec as YAML, with every default that applies."""
    return _as_yaml(resolved_keys(spec))


def written_yaml(spec: Spec) -> str:
    """Return the spec as YAML with only the keys that were given, so that each group's data still decide the rest."""
    return _as_yaml(spec.model_dump(by_alias=True, exclude_unset=True, exclude_none=True, warnings=False))


def _as_yaml(keys: dict[str, Any]) -> str:
    # Through JSON, since a list that is shared would be written as an alias, which a spec may not have.
    plain = json.loads(json.dumps(keys, default=str))
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)


def resolved_keys(spec: Spec) -> dict[str, Any]:
    """Return the spec's keys, with every default that applies and without the keys that do not apply."""
    keys: dict[str, Any] = spec.model_dump(by_alias=True, exclude_none=True, warnings=False)
    unused = list(inapplicable_keys(spec))
    unused += [(key,) for key in ("derive", "absorb", "by", "nested_models", "analyses") if not keys[key]]
    unused += [("data", key) for key in ("only", "one_value") if not keys["data"][key]]
    if spec.resampling.fold_column:
        unused.append(("resampling", "folds"))
    for *section, name in unused:
        (keys[section[0]] if section else keys).pop(name, None)
    keys["columns"] = {name: options.model_dump(exclude_defaults=True) for name, options in spec.columns.items()}
    return keys


def as_reported(spec: Spec, results: Mapping[str, Any]) -> Spec:
    """Return the spec with the settings that the run's safeguards changed (`safeguard_patch` in results) applied."""
    if not (patch := results.get("safeguard_patch")):
        return spec
    keys = Spec.model_validate(merged(resolved_keys(spec), patch))
    return spec.model_copy(update={name: getattr(keys, name) for name in patch})


def resolved_patch(primary: Spec, further: Spec) -> dict[str, Any]:
    """Return the patch that turns the resolved primary spec into a resolved further one, exactly."""
    base, target = resolved_keys(primary), resolved_keys(further)
    patch = difference(base, target)
    # A key that the two share, such as `event`, must be repeated if this patch would make it void.
    voided = difference(resolved_keys(patched(load_spec(base), patch)), target)
    return merged(patch, voided, at=("analyses", ""))
