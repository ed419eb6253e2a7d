"""Measuring a part with rays: how thick its walls are, and how far its faces extend."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, unit
from lightweight.geometry.measures import dot, lengths, norm
from lightweight.meshing.nearest import Tree
from lightweight.part import SIDES
from lightweight.surface.boundary import Boundary
from lightweight.surface.singular import Singular

TILT = np.radians(15)  # A face ends where it has turned by more than this.
INSET = 0.03  # of a side: how far from its end a reading is taken
BENT = 0.3  # radians along one side
# The four flat triangles that stand for a curved face, by its nodes, and those nodes' weights.
_QUARTERS = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]])
NODE_WEIGHTS = np.vstack([np.eye(3), np.eye(3)[SIDES].mean(axis=1)])
THIN = 1 / 3  # of the part's median wall: a thin spot is thinner than this
GRAZING = 0.2  # of its length: the middle of a ray through a wall is so far from any face
LOCKING = 12  # Elements so many times as wide as their wall is thick can hardly bend.


class Walls:
    """A part's surface, for rays and for projections on to the faces that no support covers."""

    def __init__(self, boundary: Boundary, singular: Singular) -> None:
        self.boundary = boundary
        faces, free = boundary.faces, ~singular.supported
        if len(singular.joints.nodes):  # A wall ends where its material does.
            joints = boundary.part.faces_between(boundary.part.material_of)[0]
            faces = np.vstack([faces, joints, joints[:, [0, 2, 1, 5, 4, 3]]])
            free = np.pad(free, (0, 2 * len(joints)))
        triangles = boundary.part.nodes[faces[:, _QUARTERS]].reshape(-1, 3, 3)
        self._tree = Tree(triangles, free.repeat(4).astype(int))
        self._singular = KDTree(boundary.part.nodes[singular.nodes])
        self._held = KDTree(boundary.part.nodes[singular.held])

    @cached_property
    def thin_spots(self) -> tuple[Floats, Floats]:
        """Points on both sides of a wall, and its thickness, where a mesh may hide its stress.

        Such a wall is far thinner than most, or than its own elements are wide.
        """
        boundary = self.boundary
        # The middle of every face, and its corners, where a dome is thinnest.
        weights = np.vstack([np.full(3, 1 / 3), 0.9 * NODE_WEIGHTS[:3] + 0.1 / 3])
        faces = np.arange(len(boundary.faces)).repeat(len(weights))
        points, normals, _ = boundary.at(faces, np.tile(weights, (len(boundary.faces), 1)))
        normals = unit(normals)
        walls = self.depth(points, -normals)
        median = np.quantile(walls, 0.5, weights=boundary.areas[faces], method="inverted_cdf")
        thin = walls < np.maximum(THIN * median, np.sqrt(2 * boundary.areas[faces]) / LOCKING)
        points, across, walls = points[thin], -walls[thin, None] * normals[thin], walls[thin]
        # Beside a square edge, a ray may graze the next face and leave through it. That is no wall.
        middles = points + across / 2
        real = norm(self.nearest_free(middles)[0] - middles) > GRAZING * walls
        return np.vstack([points[real], (points + across)[real]]), np.tile(walls[real], 2)

    def from_singular(self, points: Floats) -> Floats:
        return self._singular.query(points)[0]

    def from_rims(self, points: Floats) -> Floats:
        """How far each point is from a support's rim, or from a line or point that is held."""
        return self._held.query(points)[0]

    def depth(self, origins: Floats, directions: Floats) -> Floats:
        """How far each ray runs before it leaves the material. It is infinite if it never does."""
        return self._cast(origins, directions, 1)

    def extent(self, origins: Floats, normals: Floats, along: Floats) -> tuple[Floats, Floats]:
        """How far a face runs from each origin: until it falls away, and until it rises."""
        ahead, up = along * np.cos(TILT), normals * np.sin(TILT)
        return self.depth(origins, ahead - up), self._cast(origins, ahead + up, -1)

    def nearest_free(self, points: Floats) -> tuple[Floats, Floats]:
        """The nearest point of the free faces, and the outward normal there."""
        found = self._tree.nearest(points, np.ones(len(points), int))
        faces, quarters = np.divmod(found.item, 4)
        weights = np.einsum("qa,qab->qb", found.weights, NODE_WEIGHTS[_QUARTERS[quarters]])
        feet, normals, _ = self.boundary.at(faces, weights)
        return feet, unit(normals)

    def _cast(self, origins: Floats, directions: Floats, sense: int) -> Floats:
        origins, directions = np.broadcast_arrays(origins, directions)
        beyond = (
            1e-5 * self.boundary.part.diagonal
        )  # A ray does not hit the face that it starts on.
        rays = origins.reshape(-1, 3), directions.reshape(-1, 3)
        return self._tree.cast(*rays, sense, beyond).reshape(origins.shape[:-1])


def along_sides(
    boundary: Boundary, sides: Indices, shares: Floats
) -> tuple[Floats, Floats, Floats]:
    """At a share of each side's length: the point, its face's normal, and the side's direction."""
    ends = np.eye(3)[SIDES[sides % 3]]
    weights = ends[:, 0] + shares[:, None] * (ends[:, 1] - ends[:, 0])
    points, normals, _ = boundary.at(sides // 3, weights)
    a, b, middle = boundary.part.nodes[boundary.side_nodes[sides]].swapaxes(0, 1)
    return points, unit(normals), unit(b - a + (4 * shares[:, None] - 2) * (a + b - 2 * middle))


def stations(
    boundary: Boundary, sides: Indices, edges: Indices, inset: Floats | float = 0.0
) -> tuple[Indices, Floats]:
    """Where to read the stress along edges: the entry of `sides`, and the share of its length.

    Each side is read at its middle. So that no peak falls between readings, an edge is also read
    at its ends, and so is a side that bends. `edges` labels each side's edge. Readings stay
    `inset` away from the ends of an edge, so that a finer mesh does not bring them nearer.
    """
    nodes = boundary.side_nodes[sides, :2]
    ends = (edges[:, None].astype(np.int64) << 32) + nodes
    _, alike, counts = np.unique(ends, return_inverse=True, return_counts=True)
    at_end, length = counts[alike.reshape(-1, 2)] == 1, lengths(boundary.part.nodes, nodes)
    bent = norm(curvatures(boundary, sides)) * length > BENT
    which, end = np.nonzero(at_end | bent[:, None])
    side, shares = np.append(np.arange(len(sides)), which), np.append(np.full(len(sides), 0.5), end)
    margins = (at_end * (inset / length)[:, None]).clip(INSET, 1 - INSET)
    margins /= margins.sum(axis=1, keepdims=True).clip(1)
    return side, shares.clip(margins[side, 0], 1 - margins[side, 1])


def curvatures(boundary: Boundary, sides: Indices) -> Floats:
    """(q, 3): each side's curvature, as a vector towards its centre."""
    a, b, middle = boundary.part.nodes[boundary.side_nodes[sides]].swapaxes(0, 1)
    chord, bow = unit(b - a), a + b - 2 * middle
    return 4 * (bow - dot(bow, chord)[:, None] * chord) / dot(b - a, b - a)[:, None]
