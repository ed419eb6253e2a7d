"""S: the linear map from the displacements of the nodes to the stress at a set of points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from lightweight._common.arrays import Floats, Indices
from lightweight._common.lanes import (
    NARROW,
    VECTOR_BYTES,
    Number,
    Span,
    inlined,
    item,
    kernel,
    prefetch,
    store,
    zeros,
)
from lightweight.cholesky.substitution import node_lanes
from lightweight.geometry.topology import least, pairs_of
from lightweight.model.criteria import Tensor
from lightweight.model.material import STRAIN

Rows = tuple[
    Indices, Indices, Floats, Floats, Indices, int, bool
]  # a StressMap, as kernels take it
Triple = tuple[Number, Number, Number]

_ZERO = 1e-9  # of the sum of a term's weights: a smaller one is lost in float32's rounding
_AHEAD = 40  # The nodes that the next rows will read are mostly this near in rank.


@dataclass(frozen=True, eq=False)
class StressMap:
    """Sparse rows of displacement gradients, each with a 6 × 6 law from strain to stress.

    A row is a point, which need not be a node. Its stress is the sum of one or more terms. A term
    is a law times the strain of a gradient, which is the sum of u[node] ⊗ weight over its entries.
    Nodes are numbered by the solver's rank, and the rows may be in any order: they are fastest in
    that of their nodes.
    """

    starts: Indices  # (p·terms + 1,) each term's first entry
    nodes: Indices  # (entries,)
    weights: Floats  # (entries, 3)
    laws: Floats  # (l, 6, 6)
    law_of: Indices  # (p·terms,) each term's law
    points: Indices  # (p,) each row's point

    @classmethod
    def of_sums(
        cls, points: Indices, nodes: Indices, weights: Floats, laws: Floats, law_of: Indices
    ) -> "StressMap":
        """Each point sums the (q, k) nodes and (q, k, 3) weights that `points` assigns to it.

        Point i then takes `laws[law_of[i]]`.
        """
        lowest = least(points[:, None], nodes.min(axis=1)[:, None], points.max() + 1)
        order = np.argsort(lowest, kind="stable")
        entries = (np.argsort(order)[points, None] << 32 | nodes).ravel()
        together = np.argsort(entries, kind="stable")
        first = np.flatnonzero(np.diff(entries[together], prepend=-1))
        rows, columns = pairs_of(entries[together[first]]).T
        sums = np.add.reduceat(weights.reshape(-1, 3)[together], first)
        starts = np.searchsorted(rows, np.arange(len(order) + 1))
        own = law_of[order].astype(np.int32)
        return cls(starts, columns.astype(np.int32), sums, laws, own, order)

    @classmethod
    def of_terms(cls, nodes: Indices, weights: Floats, laws: Floats) -> "StressMap":
        """From (p, terms, k) nodes, their (p, terms, k, 3) weights, and a law for each term."""
        count, terms, k = nodes.shape
        entries = nodes.ravel().astype(np.int32), weights.reshape(-1, 3)
        own = laws.reshape(-1, 6, 6), np.arange(count * terms, dtype=np.int32)
        return cls(k * np.arange(count * terms + 1), *entries, *own, np.arange(count))

    @property
    def terms(self) -> int:
        return len(self.law_of) // len(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, points: Indices) -> "StressMap":
        """The map to these points alone, numbered in their order."""
        rows = np.argsort(self.points)[points]
        order = np.argsort(rows)
        terms = (rows[order, None] * self.terms + np.arange(self.terms)).ravel()
        counts = np.diff(self.starts)[terms]
        starts = np.append(0, counts.cumsum())
        entries = np.arange(starts[-1]) + (self.starts[terms] - starts[:-1]).repeat(counts)
        own = self.nodes[entries], self.weights[entries], self.laws, self.law_of[terms]
        return StressMap(starts, *own, order)

    def rows(self, dtype: DTypeLike = float) -> Rows:
        """The arrays for `stress_at`, on a block of this precision."""
        own = self.starts, self.nodes, self.weights, self.laws
        own = self._single if dtype == np.float32 else own
        return *own, self.law_of, self.terms, self._coupled

    @cached_property
    def _coupled(self) -> bool:
        """Whether any law ties a shear to another component, as an isotropic one does not."""
        off_diagonal = self.laws * (1 - np.eye(6))
        return bool(off_diagonal[:, 3:].any() or off_diagonal[:, :, 3:].any())

    @cached_property
    def _single(self) -> tuple[Indices, Indices, Floats, Floats]:
        """Without zeros: in a straight element, the gradient at a node does not read all nodes."""
        weights = self.weights[: self.starts[-1]].astype(np.float32)
        sizes = abs(weights) @ np.ones(3, np.float32)
        scale = np.add.reduceat(np.append(sizes, 0), self.starts[:-1]).repeat(np.diff(self.starts))
        kept = np.flatnonzero(~(sizes < _ZERO * scale))
        starts = np.searchsorted(kept, self.starts)
        return starts, self.nodes[kept], weights.take(kept, axis=0), self.laws.astype(np.float32)

    def apply(self, u: Floats, cases: int, out: Floats | None = None) -> Floats:
        """(cases, p, 6): the stress under the first cases of a float64 block of displacements."""
        stress = np.empty((cases, len(self), 6)) if out is None else out
        _fill(self.rows(), u, self.points, stress)
        return stress

    def adjoint(self, points: Indices, weights: Floats, node_count: int) -> csr_array:
        """(k, 3n): for each point and its (6,) weights w, the forces f with f·u = w·stress."""
        forces = np.zeros((len(points), node_count, 3))
        for force, row, w in zip(forces, np.argsort(self.points)[points], weights, strict=True):
            for term in range(row * self.terms, (row + 1) * self.terms):
                entries = slice(*self.starts[term : term + 2])
                dual = np.tensordot(w @ self.laws[self.law_of[term]], STRAIN, 1)
                np.add.at(force, self.nodes[entries], self.weights[entries] @ dual)
        return csr_array(forces.reshape(len(points), -1))


def displacement_map(order: Indices) -> StressMap:
    """The map to each node's own displacement, padded with three zeros. `order` is by rank.

    The "gradient" u ⊗ (1, 0, 0) has the displacement as its strains xx, xy and zx.
    """
    count, law = len(order), np.zeros((1, 6, 6))
    law[0, [0, 1, 2], [0, 3, 5]] = 1
    nodes, weights = np.arange(count, dtype=np.int32), np.tile([1.0, 0, 0], (count, 1))
    return StressMap(np.arange(count + 1), nodes, weights, law, np.zeros(count, np.int32), order)


@inlined
def stress_at(span: Span, rows: Rows, u: Floats, row: int, column: int) -> Tensor:
    """The stress of one row, in the lanes of the block `u` that begin at `column`."""
    for k in range(0, len(span) * VECTOR_BYTES // u.itemsize, 64 // u.itemsize):
        for axis in range(3):
            prefetch(u, (3 * (row + _AHEAD) + axis) * u.shape[1] + column + k)
    zero = zeros(span, u)
    stress = (zero, zero, zero, zero, zero, zero)
    for term in range(row * rows[5], (row + 1) * rows[5]):
        stress = _plus_term(span, rows, u, term, column, stress)
    return stress


@inlined
def _plus_term(span: Span, rows: Rows, u: Floats, term: int, column: int, s: Tensor) -> Tensor:
    starts, nodes, weights, laws, law_of, _, coupled = rows
    xx = yy = zz = xy = yx = yz = zy = zx = xz = zeros(span, u)
    for k in range(item(starts, term), item(starts, term + 1)):
        x, y, z = node_lanes(span, u, 3 * item(nodes, k) * u.shape[1] + column)
        dx, dy, dz = item(weights, 3 * k), item(weights, 3 * k + 1), item(weights, 3 * k + 2)
        xx, xy, xz = xx + x * dx, xy + x * dy, xz + x * dz
        yx, yy, yz = yx + y * dx, yy + y * dy, yz + y * dz
        zx, zy, zz = zx + z * dx, zy + z * dy, zz + z * dz
    normal, shear = (xx, yy, zz), (xy + yx, yz + zy, zx + xz)
    at = 36 * item(law_of, term)
    a, b, c = _plus_block(s[0], s[1], s[2], laws, at, normal)
    if coupled:
        a, b, c = _plus_block(a, b, c, laws, at + 3, shear)
        d, e, f = _plus_block(s[3], s[4], s[5], laws, at + 18, normal)
        d, e, f = _plus_block(d, e, f, laws, at + 21, shear)
        return a, b, c, d, e, f
    d, e = s[3] + item(laws, at + 21) * shear[0], s[4] + item(laws, at + 28) * shear[1]
    return a, b, c, d, e, s[5] + item(laws, at + 35) * shear[2]


@inlined
def _plus_block(a: Number, b: Number, c: Number, laws: Floats, at: int, e: Triple) -> Triple:
    """Add the product of three strains with the 3 × 3 block of a law that begins at `at`."""
    a = a + item(laws, at) * e[0] + item(laws, at + 1) * e[1] + item(laws, at + 2) * e[2]
    b = b + item(laws, at + 6) * e[0] + item(laws, at + 7) * e[1] + item(laws, at + 8) * e[2]
    c = c + item(laws, at + 12) * e[0] + item(laws, at + 13) * e[1] + item(laws, at + 14) * e[2]
    return a, b, c


@kernel
def _fill(rows: Rows, u: Floats, points: Indices, out: Floats) -> None:
    lanes = VECTOR_BYTES // u.itemsize
    buffer = np.empty((6, lanes), u.dtype)
    for row in range(len(points)):
        for column in range(0, len(out), lanes):
            tensor = stress_at(NARROW, rows, u, row, column)
            for k in range(6):
                store(buffer, k * lanes, tensor[k])
            for lane in range(min(lanes, len(out) - column)):
                for k in range(6):
                    out[column + lane, points[row], k] = buffer[k, lane]
