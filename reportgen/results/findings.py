"""A finding: something that qualifies the answer."""

from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["serious", "caution", "note"]
SEVERITIES: tuple[Severity, ...] = ("serious", "caution", "note")


@dataclass(frozen=True)
class Finding:
    """`code` names the macro in templates/findings.html that words `details`."""

    code: str
    severity: Severity
    details: dict[str, Any] = field(default_factory=dict)
