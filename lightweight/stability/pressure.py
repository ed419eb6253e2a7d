"""How the force of a pressure changes as the wall that it presses on moves."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from scipy.sparse import coo_array, csr_array, kron

from lightweight.shapes import TRIANGLE_POINTS, TRIANGLE_WEIGHTS, shape_functions
from lightweight.stability.eigen import on_free_directions
from lightweight.surface import Setup

_ASYMMETRY = 1e-3  # Less than this comes from the mesh, and not from an edge that moves.


def load_stiffness(setup: Setup, factors: Sequence[float] | None = None) -> csr_array:
    """(3n, 3n): the change of the pressures' nodal forces, for each unit of displacement.

    With tangents s and t, a pressure p puts -p·cross(s, t) on a unit of reference area.
    `factors` begins with one for each pressure. Without it, they act as they are given.
    """
    nodes = setup.structure.part.nodes
    total = csr_array((nodes.size, nodes.size))
    own = repeat(1.0) if factors is None else factors
    loads = zip(setup.model.pressures, setup.constant_areas.values(), own, strict=False)
    for load, tiles, factor in (each for each in loads if each[2]):
        faces = setup.boundary.faces[tiles.faces]
        values, slopes = shape_functions((TRIANGLE_POINTS @ tiles.weights).reshape(-1, 3))
        values, slopes = values.reshape(len(faces), -1, 6), slopes.reshape(len(faces), -1, 6, 2)
        tangents = slopes.swapaxes(2, 3) @ nodes[faces][:, None]
        turning = (slopes[..., ::-1] * [1, -1]) @ tangents
        areas = np.outer(np.linalg.det(tiles.weights), TRIANGLE_WEIGHTS)
        vectors = -factor * load.pressure * np.einsum("tq,tqa,tqbi->itab", areas, values, turning)
        pairs = np.repeat(faces, 6, axis=1).ravel(), np.tile(faces, 6).ravel()
        for axis, entries in zip(np.eye(3), vectors, strict=True):
            component = coo_array((entries.ravel(), pairs), (len(nodes), len(nodes))).tocsr()
            total += kron(component, csr_array(np.cross(np.eye(3), axis)), "csr")
    return total


def load_stiffnesses(setup: Setup, factors: Sequence[float] | None = None) -> list[csr_array]:
    """The symmetric load stiffnesses with which the part must be stable.

    A pressure on a closed surface, or on one whose edge is held, follows the wall and has a
    symmetric matrix. One with an edge that moves, as on the end of a post, often stands for a
    weight, and a post carries far less of that. So it is tried with a fixed direction too.
    """
    matrix, structure = load_stiffness(setup, factors), setup.structure
    if matrix.nnz == 0:
        return [matrix]
    symmetric = (matrix + matrix.T) / 2
    noise = np.random.default_rng(0).normal(size=structure.part.nodes.size)
    motion = on_free_directions(structure, noise)
    whole, skew = (
        np.linalg.norm(on_free_directions(structure, part @ motion))
        for part in (matrix, matrix - symmetric)
    )
    return [symmetric, csr_array(matrix.shape)] if skew > _ASYMMETRY * whole else [symmetric]
