"""Writes a spec back out as YAML, for the output folder's spec.yaml."""

from typing import Any

import yaml

from reportgen.spec.models import Spec
from reportgen.spec.rules import idle_keys


def resolved_yaml(spec: Spec) -> str:
    """Return the spec as YAML, with every default that applies and without the keys that do not apply."""
    keys: dict[str, Any] = spec.model_dump(by_alias=True, exclude_none=True, warnings=False)
    unused = list(idle_keys(spec))
    unused += [(key,) for key in ("derive", "absorb", "by", "nested_models") if not keys[key]]
    if spec.resampling.fold_column:
        unused.append(("resampling", "folds"))
    for *section, name in unused:
        (keys[section[0]] if section else keys).pop(name, None)
    keys["columns"] = {name: options.model_dump(exclude_defaults=True) for name, options in spec.columns.items()}
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
