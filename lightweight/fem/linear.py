"""The linear model, which is all that screening and the proof see of a part.

Everything that is proven has the form

    max over position i, direction d and point p of  f(S_p K⁻¹ (f₀ + B_i d)),  with f convex.

K⁻¹ is a `Flexibility`, B is a `LoadFamily`, and S and f together are a `Measure`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.fem.stress_map import StressMap
from lightweight.model.cases import CaseLoads
from lightweight.model.criteria import Rule
from lightweight.model.findings import NO_POSITION, Peak
from lightweight.model.positions import Positions
from lightweight.model.regions import Vector


class Flexibility(Protocol):
    """K⁻¹. It numbers the nodes by rank, in the order that suits it."""

    @property
    def rank(self) -> Indices:
        """(n,): the rank of each of the part's nodes."""

    def solve(self, forces: csr_array, dtype: DTypeLike = float) -> Floats:
        """The block of displacements under (cases, 3n) forces, both by rank.

        A block has a row for each unknown and a column for each case, and is padded to whole
        SIMD vectors. This thread's next call may overwrite it.
        """


class LoadFamily(Protocol):
    """B. Pushing position i along d puts force_i · patch_i ⊗ d on the nodes."""

    @property
    def positions(self) -> Positions: ...

    @property
    def radius(self) -> float:
        """The radius of the smallest patch."""

    @property
    def separation(self) -> float:
        """How far apart two positions must be to count as different places."""

    def patches(self, chosen: Indices) -> csr_array:
        """(chosen, n): each node's share of the force. Every row sums to 1."""

    def denser(self, around: Indices, zoom: float = 1) -> "LoadFamily":
        """The same positions, followed by any that are needed to close the gaps round these.

        With a `zoom`, they lie so many times nearer to these, and to each other.
        """

    def narrower(self, stress: Floats) -> "LoadFamily":
        """The same positions, followed by narrow patches beside those that cause most stress.

        Positions whose `stress` is NaN are passed over.
        """

    def at(self, positions: Positions) -> "LoadFamily":
        """The same loads, at other positions."""

    def settled(self, load: int, targets: Floats, normals: Floats) -> tuple[Positions, Indices]:
        """Positions of one load over or under some points, and which of the points have one."""


@dataclass(frozen=True, eq=False)
class Measure:
    """A quantity whose largest value is sought: a convex rule on the tensors of a map."""

    name: str
    field: StressMap
    rule: Rule
    counted: Mask  # (points,) those that compete; with none, only a bound on the envelope is sought
    listed: bool = False  # whether to find the worst of each load and of several places too
    unit: str = "MPa"  # Rounding is judged against the largest of all the measures in one unit.
    decisive: bool = False  # whether it is held to the strength, so that it may govern the verdict


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A held part, its constant loads f₀, and the moving force if there is one.

    With `cases`, each has constant loads of its own, and `constant` is zero.
    """

    flexibility: Flexibility
    constant: Floats  # (n, 3) N
    loads: LoadFamily | None
    cases: tuple[CaseLoads, ...] = ()

    @property
    def positions(self) -> Positions:
        assert self.loads is not None
        return self.loads.positions

    def solve(self, forces: Floats) -> Floats:
        """The block of displacements under (cases, n, 3) forces on the part's own nodes."""
        return self.flexibility.solve(self.ranked(forces))

    def ranked(self, forces: Floats) -> csr_array:
        """(cases, n, 3) forces, as `Flexibility.solve` takes them."""
        ranked = np.empty_like(forces)
        ranked[:, self.flexibility.rank] = forces
        return csr_array(ranked.reshape(len(forces), -1))

    def push(self, chosen: Indices, directions: Floats, dtype: DTypeLike = float) -> Floats:
        """The block under the moving force alone, along (cases, chosen, 3) directions.

        It has the first case of every chosen position, then the second of each, and so on.
        """
        return self.flexibility.solve(self.pushing(chosen, directions), dtype)

    def pushing(self, chosen: Indices, directions: Floats) -> csr_array:
        """The forces that `push` solves for."""
        assert self.loads is not None
        patches = self.loads.patches(chosen)[np.tile(np.arange(len(chosen)), len(directions))]
        resultants = (directions * self.positions.force[chosen, None]).reshape(-1, 3)
        values = patches.data[:, None] * resultants.repeat(np.diff(patches.indptr), axis=0)
        unknowns = 3 * self.flexibility.rank[patches.indices, None] + np.arange(3)
        shape = (len(resultants), self.constant.size)
        return csr_array((values.ravel(), unknowns.ravel(), 3 * patches.indptr), shape=shape)

    def forces(self, peak: Peak) -> Floats:
        """(n, 3) N: all the loads of a peak's case."""
        if self.cases:
            assert peak.case is not None
            moving = (p.force.scale * self._force_at(p.position, p.direction) for p in peak.pushes)
            return sum(moving, self.cases[peak.case].constant)
        if self.loads is None or peak.position == NO_POSITION:
            return self.constant
        return self.constant + self._force_at(peak.position, peak.direction)

    def _force_at(self, position: int, direction: Vector) -> Floats:
        assert self.loads is not None
        shares = self.loads.patches(np.array([position])).toarray()[0]
        return np.outer(shares * self.positions.force[position], direction)

    def displacements(self, u: Floats, cases: int) -> Floats:
        """(cases, n, 3): the first cases of a block, in the part's own numbering."""
        return u.reshape(-1, 3, u.shape[1])[self.flexibility.rank, :, :cases].transpose(2, 0, 1)

    def under_constant(self, field: StressMap) -> Floats:
        """(points, 6): a field under the constant loads. It has no rows if there are none."""
        return field.apply(self._constant_block, 1)[0] if self.constant.any() else np.zeros((0, 6))

    @cached_property
    def _constant_block(self) -> Floats:
        return self.solve(self.constant[None]).copy()
