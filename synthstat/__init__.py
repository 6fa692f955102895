"""Turn a confidential table into a synthetic one.

The names in `__all__` are the public interface. They load on first use, so importing is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synthstat.core.errors import SynthstatError, SynthstatWarning
from synthstat.core.version import __version__ as __version__

if TYPE_CHECKING:
    from synthstat import datasets, methods, privacy, risk, rules, sdc, utility
    from synthstat.checking import check
    from synthstat.inference import fit
    from synthstat.method_comparison import compare_methods
    from synthstat.plan import Link, Weights
    from synthstat.reporting import Report, report
    from synthstat.synthesis import Synthesis, Synthesizer, synthesize
    from synthstat.synthesis.files import read, write

__all__ = [
    "Link",
    "Report",
    "Synthesis",
    "Synthesizer",
    "SynthstatError",
    "SynthstatWarning",
    "Weights",
    "check",
    "compare_methods",
    "datasets",
    "fit",
    "methods",
    "privacy",
    "read",
    "report",
    "risk",
    "rules",
    "sdc",
    "synthesize",
    "utility",
    "write",
]

_HOMES = {
    "Synthesis": "synthesis",
    "Synthesizer": "synthesis",
    "synthesize": "synthesis",
    "check": "checking",
    "Link": "plan",
    "Weights": "plan",
    "Report": "reporting",
    "report": "reporting",
    "compare_methods": "method_comparison",
    "fit": "inference",
    "read": "synthesis.files",
    "write": "synthesis.files",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"synthstat.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"synthstat.{name}")
    raise AttributeError(f"module 'synthstat' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
