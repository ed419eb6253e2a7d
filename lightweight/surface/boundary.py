"""The surface of a solid: normals, neighbours, sharp edges and sealed voids."""

from functools import cached_property

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight.geometry.measures import enclosed_by_each
from lightweight.geometry.topology import components
from lightweight.part import CREASE, NODE_WEIGHTS, SIDES, Part
from lightweight.shapes import shape_functions


class Boundary:
    """Side s of face f is numbered 3f + s, and runs between the corners SIDES[s]."""

    def __init__(self, part: Part) -> None:
        self.part, self.faces = part, part.faces
        self.corners = part.nodes[self.faces[:, :3]]  # (f, 3, 3)
        spans = self.corners[:, 1:] - self.corners[:, :1]
        doubled = np.cross(spans[:, 0], spans[:, 1])
        self.normals, self.areas = unit(doubled), np.linalg.norm(doubled, axis=1) / 2

    def at(self, faces: Indices, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Points (q, 3), outward normals and shape functions (q, 6) at barycentric weights.

        A normal's length is the area of the curved face per unit of reference area.
        """
        values, gradients = shape_functions(weights)
        nodes = self.part.nodes[self.faces[faces]]
        tangents = gradients.transpose(0, 2, 1) @ nodes
        return (values[:, None] @ nodes)[:, 0], np.cross(tangents[:, 0], tangents[:, 1]), values

    @cached_property
    def twins(self) -> Indices:
        """(3f,): for each side, the same side as the neighbouring face has it."""
        order = np.argsort(self.faces[:, 3:].ravel(), kind="stable")
        twins = np.empty_like(order)
        twins[order[0::2]], twins[order[1::2]] = order[1::2], order[0::2]
        return twins

    @cached_property
    def side_nodes(self) -> Indices:
        """(3f, 3): the two ends and the middle of each side."""
        return np.column_stack([self.faces[:, SIDES].reshape(-1, 2), self.faces[:, 3:].ravel()])

    @cached_property
    def _side_normals(self) -> Floats:
        """(3f, 3): the curved face's normal at the middle of each side."""
        middles = np.tile(NODE_WEIGHTS[3:], (len(self.faces), 1))
        return unit(self.at(np.arange(len(middles)) // 3, middles)[1])

    @cached_property
    def bends(self) -> Floats:
        """(3f,): the angle by which the surface turns at each side; negative at inner corners."""
        normals = self._side_normals
        ends = self.part.nodes[self.side_nodes]
        sine = (np.cross(normals, normals[self.twins]) * unit(ends[:, 1] - ends[:, 0])).sum(axis=1)
        return np.arctan2(sine, (normals * normals[self.twins]).sum(axis=1))

    @cached_property
    def concavity(self) -> Floats:
        """(n,): the tightest concave curvature of the faces at each node, and 0 elsewhere."""
        a, b, middle = self.part.nodes[self.side_nodes].swapaxes(0, 1)
        sag = ((a + b - 2 * middle) * self._side_normals).sum(axis=1)
        curvature = (4 * sag / ((b - a) ** 2).sum(axis=1)).reshape(-1, 3).max(axis=1)
        found = np.zeros(len(self.part.nodes))
        np.maximum.at(found, self.faces, curvature[:, None])
        return found

    @property
    def turns(self) -> Floats:
        """(n,): the angle in radians by which a hollow surface turns across one element."""
        return self.concavity * self.part.spacing

    def within(self, faces: Mask) -> Mask:
        """(3f,): the sides that join two of these faces."""
        return np.repeat(faces, 3) & faces[self.twins // 3]

    def rim(self, faces: Mask) -> Mask:
        """(3f,): the sides at which these faces end."""
        return np.repeat(faces, 3) & ~self.within(faces)

    def pieces(self, joining: Mask) -> Indices:
        """(f,): labels of the pieces that the surface makes when only these sides join faces."""
        own = np.arange(len(self.twins)) // 3
        return components(own, np.where(joining, self.twins // 3, own))

    @cached_property
    def smooth_faces(self) -> Indices:
        """(f,): labels of the faces that a designer would see, which end at sharp edges."""
        return self.pieces(np.abs(self.bends) < CREASE)

    @cached_property
    def sealed(self) -> Mask:
        """(f,): the walls of voids, which enclose a negative volume."""
        shell = self.pieces(np.ones(len(self.twins), bool))
        return (enclosed_by_each(self.corners, shell) < 0)[shell]
