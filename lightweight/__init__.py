"""Find where a force hurts a part most, and prove it.

>>> lightweight.run("study.toml").worst.stress_mpa  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightweight import bandits as bandits
    from lightweight import batch as batch
    from lightweight import design as design
    from lightweight import report as report
    from lightweight import tuning as tuning
    from lightweight import zeroth_order as zeroth_order
    from lightweight.authoring.check import check as check
    from lightweight.errors import InputError as InputError
    from lightweight.errors import LightweightError as LightweightError
    from lightweight.experiments.analysis import analyse as analyse
    from lightweight.experiments.compare import compare as compare
    from lightweight.external.exchange import exchange as exchange
    from lightweight.external.export import export as export
    from lightweight.jobs import run as run
    from lightweight.report import load as load
    from lightweight.results import Result as Result
    from lightweight.study import Study as Study
    from lightweight.study import read_study as read_study

__version__ = "0.3.0"

# Each name loads on first use, so that the command line starts at once.
_HOMES = {
    "InputError": "errors",
    "LightweightError": "errors",
    "Result": "results",
    "load": "report",
    "Study": "study",
    "read_study": "study",
    "check": "authoring.check",
    "run": "jobs",
    "analyse": "experiments.analysis",
    "compare": "experiments.compare",
    "exchange": "external.exchange",
    "export": "external.export",
}
__all__ = [*_HOMES, "bandits", "batch", "design", "report", "tuning", "zeroth_order"]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"lightweight.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"lightweight.{name}")
    raise AttributeError(f"module 'lightweight' has no attribute {name!r}")
