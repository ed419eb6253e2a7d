"""Stress that is read from samples inside the elements, and how well the mesh resolves it."""

from dataclasses import dataclass

from lightweight._common.arrays import Floats, Indices
from lightweight.fem.stress_map import StressMap


@dataclass(frozen=True, eq=False)
class Readings:
    """Notch, section or joint stress at a set of points."""

    field: StressMap
    at: Floats  # (p, 3) the place that each point speaks for
    scale: Floats  # (p,) the length that the elements must resolve
    elements: Indices  # (p, k) the elements that it is read from
    samples: Floats  # (p, k, 3) and where in them
    material: Indices  # (p,) whose strength it is held to
    radius: Floats | None = None  # (p,) of the assumed fillet, for notch stress
    stretch: Floats | None = None  # (p, 3) likewise: the piece of corner that each stands for
    sharpness: Floats | float = 1.0  # (p,) its error over that of a square corner on such elements
