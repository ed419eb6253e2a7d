"""How a surface of six-node triangles turns, within its triangles and between them."""

import numpy as np

from lightweight._common.arrays import Floats, unit
from lightweight.geometry.measures import dot, norm
from lightweight.geometry.topology import Edges
from lightweight.part import NODE_WEIGHTS, SIDES
from lightweight.shapes import shape_functions

SLIGHT = np.radians(3)  # a surface that turns by less than this at an edge is smooth there
FOLDED = np.cos(np.radians(120))
_SLOPES = shape_functions(NODE_WEIGHTS)[1]


def bulges_of(nodes: Floats) -> Floats:
    """(m, 3, 3): from the middle of each side's chord to its node, for (m, 6, 3) triangles."""
    return nodes[:, 3:] - nodes[:, SIDES].mean(axis=2)


def six_nodes(corners: Floats, bulges: Floats) -> Floats:
    """(m, 6, 3): the triangles with these corners and bulges."""
    return np.hstack([corners, corners[:, SIDES].mean(axis=2) + bulges])


def node_normals(nodes: Floats) -> Floats:
    """(m, 6, 3): the normal of each triangle at each of its nodes."""
    return unit(np.cross(_SLOPES[..., 0] @ nodes, _SLOPES[..., 1] @ nodes))


def spreads(nodes: Floats) -> Floats:
    """(m,): the largest angle between the normals at a triangle's corners."""
    normals = node_normals(nodes)[:, :3]
    return np.arccos(dot(normals, np.roll(normals, 1, axis=1)).min(axis=1).clip(-1, 1))


def signed_angles(first: Floats, second: Floats, axis: Floats) -> Floats:
    """The turn from one direction to another, anticlockwise about a unit axis."""
    in_plane = dot(first, second) - dot(first, axis) * dot(second, axis)
    return np.arctan2(dot(np.cross(first, second), axis), in_plane)


def kinks(nodes: Floats, edges: Edges, outward: Floats | None = None) -> Floats:
    """(e,): the angle between the triangles at the middle of each edge, negative at inner corners.

    An edge at which more than two triangles meet is a crack, with an angle of -π.

    A curve that bulges across a narrow triangle folds it over, and its normal then points into the
    part. Given roughly the (m, 3) `outward` direction of each triangle, such a normal is reversed.
    """
    normals = node_normals(nodes)[:, 3:]
    if outward is not None:
        normals[dot(normals, outward[:, None]) < FOLDED] *= -1
    normals = normals.reshape(-1, 3)[edges.sides]
    along = (nodes[:, [1, 2, 0]] - nodes[:, :3]).reshape(-1, 3)[edges.sides[:, 0]]
    angles = signed_angles(normals[:, 0], normals[:, 1], along / norm(along)[:, None].clip(1e-300))
    return np.where(edges.count == 2, angles, -np.pi)


def by_side(values: Floats, edges: Edges) -> Floats:
    """(m, 3, ...): a value of each edge, as the sides of the triangles have it."""
    sides = np.zeros((edges.count.sum(), *values.shape[1:]))
    sides[edges.sides] = values[:, None]
    return sides.reshape(-1, 3, *values.shape[1:])
