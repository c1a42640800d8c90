"""Audit and repair Linux wheels without running them.

The names in `__all__` are the public API. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wheelcheck.api import check, fit, show
    from wheelcheck.audit import Report
    from wheelcheck.errors import WheelcheckError
    from wheelcheck.report.as_json import to_json
    from wheelcheck.rules.model import Finding, Severity

__all__ = ["Finding", "Report", "Severity", "WheelcheckError", "check", "fit", "show", "to_json"]
__version__ = "0.1.0"

# Imported on first use, so that `wheelcheck --help` does not pay for them.
_HOMES = {
    "Finding": "rules.model",
    "Report": "audit",
    "Severity": "rules.model",
    "WheelcheckError": "errors",
    "check": "api",
    "fit": "api",
    "show": "api",
    "to_json": "report.as_json",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'wheelcheck' has no attribute {name!r}")
        return getattr(import_module(f"wheelcheck.{_HOMES[name]}"), name)
