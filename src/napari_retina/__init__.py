"""Segment and measure retinal vessels. Names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "analyse": "pipeline.analysis",
    "Analysis": "pipeline.analysis",
    "grade": "pipeline.grading",
    "segment": "pipeline.segmenting",
    "measure": "pipeline.measuring",
    "Measurements": "metrics.measurements",
    "Quality": "quality",
    "Segmentation": "segmentation",
    "Settings": "settings",
    "RetinaError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
