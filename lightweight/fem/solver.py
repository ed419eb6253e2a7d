"""One factorisation of an elastic body, and the displacements and reactions that it gives."""

import threading
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import bsr_array, csr_array

from lightweight._common import machine
from lightweight._common.arrays import Floats, Indices, unit
from lightweight._common.lanes import NARROW, VECTOR_BYTES, WIDE
from lightweight._common.progress import Stages
from lightweight.cholesky.factor import factorise, scratch_bytes
from lightweight.cholesky.ordering import Tree, dissect
from lightweight.cholesky.substitution import substitute
from lightweight.errors import SolverError
from lightweight.fem.assembly import Matrices, assemble
from lightweight.fem.stress_map import StressMap, displacement_map
from lightweight.model.structure import Structure

BALANCE_TOLERANCE = 1e-3  # Rounding reaches this on a cantilever 1,500 times as long as thick.
_BYTES_PER_NODE = 6000  # for the matrices, and one thread's blocks of displacements


@dataclass(frozen=True, eq=False)
class State:
    """The part under one load case."""

    displacement: Floats  # (n, 3), in the study's length unit
    stress: Floats  # (n, 6) MPa: xx, yy, zz, xy, yz, zx
    imbalance: float | None = None  # of the reactions, as a share of the load, if it was checked
    # MPa, on the other sides of the nodes in joints: see `model.structure.Sides`
    beyond_joints: Floats = field(default_factory=lambda: np.zeros((0, 6)))


def memory_needed(tree: Tree) -> int:
    """Bytes for the factor and the work on it, with the sweep on one thread in float64."""
    return int(8 * tree.offsets[-1] + scratch_bytes(tree) + _BYTES_PER_NODE * len(tree.order))


def _assembled(
    body: Structure, mapping: tuple[Floats, Floats], tree: Tree
) -> tuple[Matrices, StressMap]:
    """The stiffness, and the map to the stress at the body's sides, which are assembled apart."""
    sides, count = body.sides, len(tree.order)
    extra = np.arange(count, len(sides.node))
    points, rows = np.append(tree.order, extra), np.append(tree.rank, extra)
    law_of, ranks = sides.material[points], tree.rank[sides.node[points]].astype(np.int32)
    apart = assemble(rows[sides.of_elements], mapping, body.laws, law_of)
    nodes = ranks[apart.neighbours] if len(extra) else apart.neighbours
    stress = StressMap(apart.starts, nodes, apart.gradient, body.laws, law_of, points)
    return apart.merged(ranks) if len(extra) else apart, stress


def _at_nodes(stress: StressMap, body: Structure) -> StressMap:
    """The nodes' own rows, which come first, weighted for the criterion."""
    count = len(body.part.nodes)
    if not body.is_weighted:
        return stress
    entries = stress.starts[: count + 1], stress.nodes, stress.weights
    return StressMap(*entries, body.weighted_laws, stress.law_of[:count], stress.points[:count])


def components(vectors: Floats, nodes: Indices, count: int) -> csr_array:
    """(r, 3·count): from a field at `count` nodes to its products with (r, 3) vectors at some."""
    unknowns = (3 * nodes[:, None] + np.arange(3)).ravel()
    starts = 3 * np.arange(len(nodes) + 1)
    return csr_array((vectors.ravel(), unknowns, starts), shape=(len(nodes), 3 * count))


class Solver:
    """The factorised stiffness of an elastic body. It implements `linear.Flexibility`.

    `stress` and `displacement` are the maps from its blocks to those fields at the nodes. That
    stress is weighted for the criterion; `stress_at_sides` is the true one, on each side of joints.
    """

    def __init__(
        self, body: Structure, mapping: tuple[Floats, Floats], stages: Stages | None = None
    ) -> None:
        stages = stages or Stages()
        self.body = body
        count = len(body.part.nodes)
        job = f"A model of {body.unknowns:,} unknowns"
        fix = "Use a coarser mesh, or a machine with more memory."
        machine.require_memory(_BYTES_PER_NODE * count, job, fix)
        with stages("Ordering"):
            self.tree = tree = dissect(body.part.elements, count)
        machine.require_memory(memory_needed(tree), job, fix)
        self.rank = tree.rank
        with stages("Assembling"):
            self.matrices, self.stress_at_sides = _assembled(body, mapping, tree)
        m, self.stress = self.matrices, _at_nodes(self.stress_at_sides, body)
        self.displacement = displacement_map(tree.order)

        # With forces divided by units_mm², lengths stay in the study's unit and stress is in MPa.
        slot = np.full(count, -1)
        slot[tree.rank[body.held]] = np.arange(len(body.held))
        supports = slot, np.array(body.free), body.springs[tree.order] / body.units_mm
        with stages("Factorising") as advance:
            self._factor = factorise(tree, (m.starts, m.neighbours, m.stiffness), supports, advance)
        self._supports = supports[:2]
        front_of = np.repeat(np.arange(len(tree.parent)), np.diff(tree.first))
        self._fronts = (tree.parent, tree.first, tree.starts, tree.borders, tree.offsets, front_of)
        self._rows = 3 * count + int(tree.sizes[0].max())
        self._scratch = threading.local()

    def solve(self, forces: csr_array, dtype: DTypeLike = float) -> Floats:
        dtype = np.dtype(dtype)
        lanes = VECTOR_BYTES // dtype.itemsize
        width = -(-forces.shape[0] // lanes) * lanes
        size = self._rows * width * dtype.itemsize
        if len(getattr(self._scratch, "bytes", ())) < size + 64:
            self._scratch.bytes = np.empty(size + 64, np.uint8)
        start = -self._scratch.bytes.ctypes.data % 64  # A vector must not straddle cache lines.
        u = self._scratch.bytes[start : start + size].view(dtype).reshape(-1, width)
        felt = forces.data / self.body.units_mm**2
        rows = forces.indptr.astype(np.int64), forces.indices.astype(np.int32, copy=False), felt
        span = NARROW if width % (lanes * len(WIDE)) else WIDE
        substitute(span, self._fronts, self._factor, rows, self._supports, u)
        return u

    def state(self, forces: Floats) -> State:
        """The state under (n, 3) forces on the part's own nodes, checked for balance."""
        u = self.solve(csr_array(forces[self.tree.order].reshape(1, -1)))
        state = self.state_of(u)
        return replace(state, imbalance=self.imbalance(forces, state.displacement))

    def state_of(self, u: Floats) -> State:
        """The state in the first case of a block of displacements."""
        displacement = self.displacement.apply(u, 1)[0, :, :3].copy()
        stress, beyond = np.split(self.stress_at_sides.apply(u, 1)[0], [len(displacement)])
        return State(displacement, stress, None, beyond)

    def stiffness_rows(self, nodes: Indices) -> csr_array:
        """(3k, 3n): from displacements by rank to the forces in N that these nodes must be given.

        The springs of elastic supports count, and rigid supports do not.
        """
        m, mm, ranks = self.matrices, self.body.units_mm, self.rank[nodes]
        rows = csr_array((np.arange(len(m.neighbours)), m.neighbours, m.starts))[ranks]
        blocks = m.stiffness[rows.data] * mm**2
        own = rows.indices == ranks.repeat(np.diff(rows.indptr))
        blocks[own] += self.body.springs[nodes, None] * np.eye(3) * mm
        shape = 3 * len(nodes), 3 * len(self.rank)
        return bsr_array((blocks, rows.indices, rows.indptr), shape).tocsr()

    def reactions(self, forces: Floats, displacement: Floats) -> Floats:
        """(n, 3) N: what the supports put on the part."""
        body, mm = self.body, self.body.units_mm
        reactions = -body.springs * displacement * mm
        inner = self.matrices.forces(displacement[self.tree.order])[self.tree.rank] * mm**2
        rest = (inner - forces - reactions)[body.held]
        reactions[body.held] += rest - np.einsum("hij,hj->hi", body.free, rest)
        return reactions

    def imbalance(self, forces: Floats, displacement: Floats) -> float:
        """How far the reactions miss the load's force and moment, as a share of the load.

        Past BALANCE_TOLERANCE that is an error.
        """
        part = self.body.part
        net = forces + self.reactions(forces, displacement)
        arms = (part.nodes - part.bounds.mean(axis=0)) / part.diagonal
        missing = np.linalg.norm([net.sum(axis=0), np.cross(arms, net).sum(axis=0)])
        share = float(missing / max((unit(forces) * forces).sum(), 1e-300))
        if not share <= BALANCE_TOLERANCE:
            raise SolverError(
                f"The reactions miss the load by {share:.2%}, so the solution cannot be trusted. "
                "The model is nearly a mechanism: look for a support that is tiny or very soft, "
                "or for extremely thin elements."
            )
        return share
