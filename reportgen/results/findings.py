"""Findings, which are the warnings and notes that qualify a report's answer."""

from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["serious", "caution", "note"]
SEVERITIES: tuple[Severity, ...] = ("serious", "caution", "note")


@dataclass(frozen=True)
class Finding:
    """One warning or note in the report. `code` names the macro in templates/findings.html that words `details`."""

    code: str
    severity: Severity
    details: dict[str, Any] = field(default_factory=dict)
