"""Estimating the mesh's error, and refining the mesh until the answer settles."""

from lightweight.refinement.energy import energy_errors, largest_energy_errors
from lightweight.refinement.estimate import Estimate, estimate, without_harmless_jumps
from lightweight.refinement.jumps import Jumps, jumps
from lightweight.refinement.loop import Refined, converge
from lightweight.refinement.marking import is_full, next_mesh

__all__ = [
    "Estimate",
    "Jumps",
    "Refined",
    "converge",
    "energy_errors",
    "estimate",
    "is_full",
    "jumps",
    "largest_energy_errors",
    "next_mesh",
    "without_harmless_jumps",
]
