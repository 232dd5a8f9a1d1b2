"""reportgen turns a short YAML spec into a regression report."""

from typing import TYPE_CHECKING, Any

from reportgen.errors import ReportgenError
from reportgen.version import VERSION

if TYPE_CHECKING:
    from reportgen.api import Results, run

__all__ = ["ReportgenError", "Results", "run"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    """Import the Python interface on first use, so that the command starts its worker before the heavy imports."""
    if name not in __all__:
        raise AttributeError(f"module 'reportgen' has no attribute '{name}'")
    from reportgen import api

    return getattr(api, name)
