"""The true surface of a part, divided into patches, and the projection of points on to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight.geometry.measures import area_vectors, diagonal, dot, enclosed, norm, normals
from lightweight.geometry.topology import Edges, keys, least
from lightweight.meshing.arcs import Arcs
from lightweight.meshing.bending import by_side, kinks, six_nodes
from lightweight.meshing.nearest import Found, Tree
from lightweight.part import CREASE, Shell

# A projection ends within this share of the bulge. That mostly takes three steps, but far more on a
# scan's slivers. Stopping short would scatter the nodes along the surface, and crumple a fine mesh.
CLOSE, STEPS = 1e-4, 30
ALONG = 1e-6  # of the diagonal: the search for a bowed edge follows it so closely


@dataclass(frozen=True, eq=False, kw_only=True)
class Skin(Shell):
    """A shell whose triangles may be curved. Lines run where patches meet, and along creases."""

    patches: Indices  # (m,): a CAD face, or a flat or smooth piece of a faceted surface
    bulges: Floats  # (m, 3, 3): from the middles of sides 01, 12 and 20 to the true surface
    turns: Floats  # (m, 3): its angle at those sides; negative at inner corners, 0 where smooth

    @cached_property
    def corners(self) -> Floats:
        return self.vertices[self.triangles]

    @cached_property
    def normals(self) -> Floats:
        return normals(self.corners)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.triangles)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.corners, self.patches)

    @cached_property
    def patch_areas(self) -> Floats:
        """(patches, 3): the sum of each one's area vectors."""
        total = np.zeros((self.patches.max() + 1, 3))
        np.add.at(total, self.patches, area_vectors(self.corners))
        return total

    @cached_property
    def flat(self) -> Mask:
        """(patches,): whether each is a plane."""
        areas = area_vectors(self.corners)
        return norm(self.patch_areas) > (1 - 1e-8) * np.bincount(self.patches, norm(areas))

    @cached_property
    def lines(self) -> Indices:
        """The edges that are part of a line."""
        return np.flatnonzero(on_lines(self.vertices, self.edges, self.patches))

    @cached_property
    def line_tags(self) -> Indices:
        return keys(self.patches[self.edges.triangles[self.lines]])

    @cached_property
    def line_tree(self) -> Tree:
        return Tree(self.vertices[self.edges.ends[self.lines]], self.line_tags)

    @cached_property
    def junctions(self) -> Indices:
        """The vertices where a line ends, meets another, or turns sharply."""
        ends, count = self.edges.ends[self.lines], len(self.vertices)
        along = unit(self.vertices[ends[:, ::-1]] - self.vertices[ends])
        bend = np.zeros((count, 3))
        np.add.at(bend, ends, along)
        degree = np.bincount(ends.ravel(), minlength=count)
        odd = (degree != 2) | mixed(ends, self.line_tags, count)
        return np.flatnonzero((degree > 0) & (odd | (dot(bend, bend) > 2 - 2 * np.cos(CREASE))))

    @cached_property
    def junction_tree(self) -> Tree:
        return Tree(self.vertices[self.junctions, None])

    @cached_property
    def edge_turns(self) -> Floats:
        return self.turns.ravel()[self.edges.sides[:, 0]]

    @cached_property
    def _corner_edges(self) -> Indices:
        return np.flatnonzero(self.edge_turns)

    @cached_property
    def _corner_arcs(self) -> Arcs:
        return self._arcs(self._corner_edges)

    @cached_property
    def _line_arcs(self) -> Arcs:
        return self._arcs(self.lines, self.line_tags)

    @cached_property
    def roughness(self) -> Floats:
        """(m,): the largest angle at which each curved triangle meets another of its patch."""
        angles = abs(kinks(six_nodes(self.corners, self.bulges), self.edges))
        angles *= np.ptp(self.patches[self.edges.triangles], axis=1) == 0
        return by_side(angles, self.edges).max(axis=1)

    @cached_property
    def _rounding(self) -> float:
        """A length that is lost in the rounding of the coordinates."""
        return 1e-14 * float(np.abs(self.vertices).max())

    @cached_property
    def volume(self) -> float:
        """Inside the curved triangles, to the first order of their bulges."""
        added = dot(self.bulges.sum(axis=1), area_vectors(self.corners)).sum() / 3
        return enclosed(self.corners) + float(added)

    def lift(self, found: Found) -> Floats:
        """(q, 3): from points on the flat triangles to the curved ones."""
        shares = 4 * found.weights * np.roll(found.weights, -1, axis=1)
        return np.einsum("qi,qij->qj", shares, self.bulges[found.item])

    def on_patches(self, points: Floats, patches: Indices | None = None) -> Floats:
        """Project each point on to its own patch, or on to the nearest if none is given."""
        feet, lift = np.zeros((2, len(points), 3))
        moving = np.arange(len(points))
        for _ in range(STEPS):
            own = None if patches is None else patches[moving]
            found = self.tree.nearest(points[moving] - lift[moving], own)
            before = lift[moving]
            feet[moving] = found.point
            lift[moving] = self.lift(found)
            close = np.maximum(CLOSE * norm(lift[moving]), self._rounding)
            moving = moving[norm(lift[moving] - before) > close]
            if not len(moving):
                break
        return feet + lift

    def on_lines(self, points: Floats, tags: Indices, reach: Floats) -> tuple[Floats, Mask]:
        """Project each point on to its own line, and say whether that lies within reach."""
        feet, arcs = self._line_arcs.nearest(points, reach, tags)
        return feet, arcs >= 0

    def on_corners(self, points: Floats, reach: Floats) -> tuple[Floats, Indices]:
        """The nearest point at which the surface turns, and its edge; -1 if none is in reach."""
        feet, arcs = self._corner_arcs.nearest(points, reach)
        return feet, np.append(self._corner_edges, -1)[arcs]

    def _arcs(self, edges: Indices, tags: Indices | None = None) -> Arcs:
        bulges = self.bulges.reshape(-1, 3)[self.edges.sides[edges, 0]]
        gap = ALONG * diagonal(self.vertices)
        return Arcs(self.vertices[self.edges.ends[edges]], bulges, gap, tags)


def on_lines(points: Floats, edges: Edges, patches: Indices) -> Mask:
    """(e,): whether each edge is sharp or lies between two patches."""
    left, right = patches[edges.triangles.T]
    return (left != right) | (edges.angles(points) > CREASE)


def mixed(ends: Indices, tags: Indices, count: int) -> Mask:
    """(count,): whether lines of different tags meet at each vertex."""
    ids = np.unique(tags, return_inverse=True)[1][:, None].astype(float)
    return least(ends, ids, count) < -least(ends, -ids, count)
