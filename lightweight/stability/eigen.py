"""The largest eigenvalues μ of A·φ = μ·K·φ, by the block Lanczos method on a factorised K.

A is the loss of stiffness under the loads, so μ is the reciprocal of a buckling eigenvalue.
Forces and blocks are as in `fem.geometric`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lightweight._common import machine
from lightweight._common.arrays import Floats, Indices
from lightweight.fem.solver import Solver
from lightweight.model.structure import ElasticBody

WIDTH = 8  # So many vectors are solved together, for little more than the cost of one.
_LEAST_STEPS = 5  # A mode that the random start hardly holds has come out by then.
_MOST_STEPS = 100
_BASIS = (6 * WIDTH, 40 * WIDTH)  # the range of vectors that are kept, as the memory allows


@dataclass(frozen=True, eq=False)
class Modes:
    """Shapes that are orthonormal in K, with the forces K·shape that hold them."""

    shapes: Floats  # (k, 3n)
    forces: Floats  # (k, 3n)

    @classmethod
    def none(cls, size: int) -> "Modes":
        return cls(np.empty((0, size)), np.empty((0, size)))

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, chosen: slice | Indices) -> "Modes":
        return Modes(self.shapes[chosen], self.forces[chosen])

    def __add__(self, other: "Modes") -> "Modes":
        return Modes(np.vstack([self.shapes, other.shapes]), np.vstack([self.forces, other.forces]))

    def beyond(self, forces: Floats, solver: Solver) -> "Modes":
        """What the displacements under (k, 3n) forces add to the span of these modes."""
        forces = on_free_directions(solver.body, forces)
        removed = np.zeros((len(forces), len(self)))
        for _ in range(2):  # The second pass takes out the rounding of the first.
            shares = forces @ self.shapes.T
            forces -= shares @ self.forces
            removed += shares
        shapes = as_rows(_solved(solver, forces))
        energies, axes = np.linalg.eigh(shapes @ forces.T)
        kept = energies > 1e-12 * max(energies[-1], 1e-6 * np.square(removed).sum(), 1e-200)
        weights = (axes[:, kept] / np.sqrt(energies[kept])).T
        return Modes(weights @ shapes, weights @ forces)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The upper end of a spectrum."""

    largest: float  # If it has not converged, this is raised by its residual.
    residual: float  # An eigenvalue lies at most this far from the estimate of the largest.
    modes: Modes  # those of the largest eigenvalues, in falling order


def largest_eigenvalues(
    softening: Callable[[Floats], Floats],
    solver: Solver,
    tolerance: float,
    floor: float,
    down_to: float = np.inf,
) -> Spectrum:
    """Iterate until the residual is `tolerance` times the largest eigenvalue, or times `floor`.

    `softening` multiplies a block by A. The largest eigenvalue is the most positive one. Tension
    gives negative ones that may be far larger in size, and the basis keeps their modes so that
    they do not come back. The result has WIDTH modes, and any more that lie above `down_to`, up to
    a quarter of the basis. Only the first and those above `down_to` are converged.
    """
    size = solver.body.part.nodes.size
    room = int(np.clip(0.25 * machine.free_memory() / (16 * size), *_BASIS))
    basis, used = Modes(np.empty((room, size)), np.empty((room, size))), 0
    projected = np.zeros((room, room))  # A in the basis; only its lower triangle is filled
    newest = basis[:0].beyond(np.random.default_rng(0).normal(size=(WIDTH, size)), solver)
    for step in range(1, _MOST_STEPS + 1):
        added = slice(used, used + len(newest))
        basis.shapes[added], basis.forces[added], used = newest.shapes, newest.forces, added.stop
        forces = as_rows(softening(as_block(newest.shapes)))
        projected[added, :used] = forces @ basis.shapes[:used].T
        values, vectors = np.linalg.eigh(projected[:used, :used])
        newest = basis[:used].beyond(forces, solver)
        wanted = min(1 + int(np.count_nonzero(values > down_to)), room // 4)
        residuals = np.linalg.norm(newest.shapes @ forces.T @ vectors[added, -wanted:], axis=0)
        converged = (residuals <= tolerance * np.maximum(values[-wanted:], floor)).all()
        if (converged and step >= _LEAST_STEPS) or len(newest) == 0 or step == _MOST_STEPS:
            break
        if used + len(newest) > room:
            importance = np.where(np.arange(used) >= used - 2 * WIDTH, np.inf, np.abs(values))
            kept = np.argsort(-importance)[: room // 2]
            for rows in (basis.shapes, basis.forces):
                rows[: len(kept)] = vectors[:, kept].T @ rows[:used]
            used = len(kept)
            projected[:used, :used] = np.diag(values[kept])
    leading = vectors[:, ::-1][:, : max(WIDTH, wanted)].T.copy()
    modes = Modes(leading @ basis.shapes[:used], leading @ basis.forces[:used])
    residual = float(residuals[-1])
    return Spectrum(float(values[-1]) + (0 if converged else residual), residual, modes)


def solve(solver: Solver, forces: Floats) -> Floats:
    """K⁻¹ times a block of forces."""
    return _solved(solver, as_rows(forces))


def _solved(solver: Solver, forces: Floats) -> Floats:
    """The block of displacements under (k, 3n) forces."""
    cases, size = forces.shape
    unknowns = (3 * solver.rank[:, None] + np.arange(3)).astype(np.int32).ravel()
    starts = size * np.arange(cases + 1, dtype=np.int32)
    entries = forces.ravel() * solver.body.units_mm**2, np.tile(unknowns, cases), starts
    u = solver.solve(csr_array(entries, forces.shape))
    return u.reshape(-1, 3, u.shape[1]).take(solver.rank, axis=0)[..., :cases]


def on_free_directions(body: ElasticBody, rows: Floats) -> Floats:
    """A copy of (..., 3n) forces or motions, without their parts that the supports block."""
    by_node = np.array(rows, order="C").reshape(-1, len(body.part.nodes), 3)
    by_node[:, body.held] = np.einsum("hij,khj->khi", body.free, by_node[:, body.held])
    return by_node.reshape(rows.shape)


def as_block(rows: Floats) -> Floats:
    """(k, 3n) -> (n, 3, k)"""
    return rows.T.reshape(rows.shape[1] // 3, 3, len(rows))


def as_rows(block: Floats) -> Floats:
    """(n, 3, k) -> (k, 3n)"""
    return np.ascontiguousarray(block.reshape(-1, block.shape[2]).T)
