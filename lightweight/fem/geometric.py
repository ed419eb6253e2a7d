"""Integrals over the elements that are of second order in the displacement.

Lengths are in the study's unit and stress is in MPa, so a force here is one in N divided by
units_mm². A block of k fields on the part's own nodes has the shape (n, 3, k).
"""

from functools import cached_property

import numpy as np
from scipy.sparse import bsr_array, csr_array

from lightweight._common.arrays import Floats, Indices
from lightweight._common.lanes import (
    NARROW,
    VECTOR_BYTES,
    Number,
    inlined,
    item,
    kernel,
    store,
    zeros,
)
from lightweight.cholesky.substitution import node_lanes
from lightweight.fem.stress_map import Triple
from lightweight.model.criteria import plus, row
from lightweight.model.material import STRAIN
from lightweight.model.structure import ElasticBody
from lightweight.shapes import EXTRAPOLATE, GAUSS_GRADIENTS


class GaussPoints:
    """Tensors at the four Gauss points of each element, as (m, 4, 3, 3) arrays."""

    def __init__(self, body: ElasticBody, mapping: tuple[Floats, Floats]) -> None:
        self._elements, self._node_count = body.part.elements, len(body.part.nodes)
        self.volumes, self._inverses = mapping
        laws = np.einsum("sij,mst,tkl->mijkl", STRAIN, body.laws, STRAIN)
        self._laws = np.ascontiguousarray(laws.reshape(-1, 9, 9))
        self._by_components = np.array(body.laws, order="C")
        self._law_of, self._sides = np.array(body.part.material_of), body.sides

    @cached_property
    def _slopes(self) -> csr_array:
        """(12m, n): the derivative of a nodal field along each axis, at each point."""
        slopes = self._inverses.swapaxes(2, 3) @ GAUSS_GRADIENTS.swapaxes(1, 2)
        nodes = np.repeat(self._elements.astype(np.int32), 12, axis=0).ravel()
        starts = np.arange(0, slopes.size + 1, 10, dtype=np.int32)
        return csr_array((slopes.ravel(), nodes, starts), (len(starts) - 1, self._node_count))

    def gradient(self, displacement: Floats) -> Floats:
        """∂u_i/∂x_j of an (n, 3) displacement."""
        return np.ascontiguousarray(
            (self._slopes @ displacement).reshape(-1, 4, 3, 3).swapaxes(2, 3)
        )

    def stress(self, gradient: Floats) -> Floats:
        """The stress that the symmetric part of a gradient causes as a strain."""
        return by_material(gradient.reshape(-1, 4, 9), self._laws, self._law_of).reshape(
            gradient.shape
        )

    def energies(self, displacement: Floats) -> Floats:
        """(m,): twice the strain energy of each element."""
        gradient = self.gradient(displacement)
        return np.einsum("mq,mqij,mqij->m", self.volumes, gradient, self.stress(gradient))

    def in_elements(self, stress: Floats) -> Floats:
        """(m, 10, 6): each element's own stress at its nodes, as xx, yy, zz, xy, yz, zx."""
        return EXTRAPOLATE @ stress[..., [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]]

    def at_nodes(self, stress: Floats) -> Floats:
        """(n, 6): the mean of the adjoining elements' stress, as the solver reports it."""
        return self.at_sides(stress)[: self._node_count]

    def at_sides(self, stress: Floats) -> Floats:
        """(p, 6): the same, on each side of the joints between materials too."""
        nodes, own = self._sides.of_elements.ravel(), self.in_elements(stress).reshape(-1, 6)
        sums = np.column_stack([np.bincount(nodes, component) for component in own.T])
        return sums / np.bincount(nodes)[:, None]

    def forces(self, stress: Floats) -> Floats:
        """(n, 3): the nodal forces that balance a stress, which need not be symmetric."""
        weighted = self.volumes[..., None, None] * stress.swapaxes(2, 3)
        return self._slopes.T @ weighted.reshape(-1, 3)

    def geometric_stiffness(self, stress: Floats) -> csr_array:
        """(n, n): G_ab = ∫ ∇a·stress·∇b for shape functions a and b. It acts on each axis alike."""
        blocks = (self.volumes[..., None, None] * stress).reshape(-1, 3, 3)
        diagonal = bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1))).tocsr()
        diagonal.eliminate_zeros()
        return self._slopes.T.tocsr() @ (diagonal @ self._slopes)

    def adjoint_forces(self, mode: Floats, others: Floats) -> Floats:
        """For a mode φ and each ψ of a block, the forces g with g·u = φ·G(stress of u)·ψ."""
        count, lanes = others.shape[2], VECTOR_BYTES // others.itemsize
        block, forces = np.zeros((2, 3 * len(others), -(-count // lanes) * lanes))
        block[:, :count] = others.reshape(-1, count)
        geometry = self._elements, self.volumes, self._slopes.data.reshape(-1, 4, 3, 10)
        gradient = self.gradient(mode)
        _adjoint_forces(geometry, (self._by_components, self._law_of), gradient, block, forces)
        return forces[:, :count].reshape(others.shape)


def by_material(values: Floats, matrices: Floats, material_of: Indices) -> Floats:
    """Each element's (m, k, c) values times its material's (c, c) matrix."""
    products = (values.reshape(-1, values.shape[2]) @ matrices[0]).reshape(values.shape)
    for material, matrix in enumerate(matrices[1:], 1):
        own = material_of == material
        products[own] = values[own] @ matrix
    return products


@kernel
def _adjoint_forces(
    geometry: tuple[Indices, Floats, Floats],
    material: tuple[Floats, Indices],
    mode: Floats,
    others: Floats,
    out: Floats,
) -> None:
    """Add the forces that balance the stress of the strain ∇φᵀ∇ψ. `mode` is ∇φ.

    `others` and `out` have a row for each unknown, and whole SIMD vectors in each row.
    """
    elements, volumes, slopes = geometry
    width, zero = others.shape[1], zeros(NARROW, others)
    for e in range(len(elements)):
        law = material[0][material[1][e]]
        for column in range(0, width, VECTOR_BYTES // others.itemsize):
            for q in range(4):
                xx = xy = xz = yx = yy = yz = zx = zy = zz = zero
                for a in range(10):
                    u, v, w = node_lanes(NARROW, others, 3 * elements[e, a] * width + column)
                    x, y, z = slopes[e, q, 0, a], slopes[e, q, 1, a], slopes[e, q, 2, a]
                    xx, xy, xz = xx + u * x, xy + v * x, xz + w * x
                    yx, yy, yz = yx + u * y, yy + v * y, yz + w * y
                    zx, zy, zz = zx + u * z, zy + v * z, zz + w * z
                xx, xy, xz = _onto(mode, 9 * (4 * e + q), xx, xy, xz)
                yx, yy, yz = _onto(mode, 9 * (4 * e + q), yx, yy, yz)
                zx, zy, zz = _onto(mode, 9 * (4 * e + q), zx, zy, zz)
                strain = xx, yy, zz, xy + yx, yz + zy, zx + xz
                stress = zero, zero, zero, zero, zero, zero
                for j in range(6):
                    stress = plus(stress, strain[j] * volumes[e, q], row(law, j))
                xx, yy, zz, xy, yz, zx = stress
                for a in range(10):
                    at = 3 * elements[e, a] * width + column
                    u, v, w = node_lanes(NARROW, out, at)
                    x, y, z = slopes[e, q, 0, a], slopes[e, q, 1, a], slopes[e, q, 2, a]
                    store(out, at, u + xx * x + xy * y + zx * z)
                    store(out, at + width, v + xy * x + yy * y + yz * z)
                    store(out, at + 2 * width, w + zx * x + yz * y + zz * z)


@inlined
def _onto(matrices: Floats, at: int, x: Number, y: Number, z: Number) -> Triple:
    """(x, y, z) times the 3 × 3 matrix that begins at the flat index `at`."""
    return (
        x * item(matrices, at) + y * item(matrices, at + 3) + z * item(matrices, at + 6),
        x * item(matrices, at + 1) + y * item(matrices, at + 4) + z * item(matrices, at + 7),
        x * item(matrices, at + 2) + y * item(matrices, at + 5) + z * item(matrices, at + 8),
    )
