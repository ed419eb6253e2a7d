"""Section stress: membrane plus bending stress through the wall, at rims and sharp corners.

The stress tensor is linearised along lines through the wall at half a thickness and at one
thickness from the place, and extrapolated to it. There the singular field has died away, so the
result is that of statics and does not depend on the mesh.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight.corners.readings import Readings
from lightweight.corners.sharp import SharpCorners, frames, least_radius
from lightweight.corners.walls import NODE_WEIGHTS, Walls, along_sides, curvatures, stations
from lightweight.fem.points import gradients, locate
from lightweight.fem.stress_map import StressMap
from lightweight.geometry.measures import dot, norm
from lightweight.geometry.topology import least
from lightweight.model.material import component
from lightweight.surface import Setup

ZONE = 0.4  # of the wall: the stress at the nodes this near to a rim is the singular field's
NEARER = 0.8  # of a distance: anything closer is clearly nearer, whatever the mesh
SHORTEST = 0.02  # of the diagonal: a short face does not bring the lines nearer than this
DEEPEST = 4  # On a stocky part, a line is at most so many times as long as it is far from the rim.
LIGAMENT = 8  # A line from a corner itself needs elements so many times smaller than other lines.

_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_DEPTHS = (_ROOTS + 1) / 2
_AT_SURFACE = _WEIGHTS / 2 * (4 - 6 * _DEPTHS)  # The membrane stress, plus the bending stress.


@dataclass(frozen=True, eq=False)
class Lines:
    """Readings that each combine two lines into the material, which may have no length."""

    at: Floats  # (p, 3)
    scale: Floats  # (p,)
    starts: Floats  # (p, 2, 3)
    spans: Floats  # (p, 2, 3)
    factors: Floats  # (p, 2)
    surface: Floats  # (p, 3) the normal where a line only stands for the surface, and else 0

    @classmethod
    def single(cls, at: Floats, scale: Floats, starts: Floats, spans: Floats) -> "Lines":
        starts, spans = (np.stack([vectors] * 2, axis=1) for vectors in (starts, spans))
        return cls(at, scale, starts, spans, np.full((len(at), 2), 0.5), np.zeros_like(at))

    def __add__(self, other: "Lines") -> "Lines":
        names = [field.name for field in fields(self)]
        return Lines(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def __getitem__(self, chosen: Mask) -> "Lines":
        return Lines(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Flanks:
    """Places where a free face begins at a rim or a corner, and the wall behind it."""

    points: Floats  # (q, 3)
    away: Floats  # (q, 3) along the face, away from the place
    wall: Floats  # (q,) its thickness
    extent: Floats  # (q,) how far the face runs

    @classmethod
    def measured(cls, walls: Walls, points: Floats, normals: Floats, away: Floats) -> "Flanks":
        size = walls.boundary.part.diagonal
        extent = np.minimum(*walls.extent(points, normals, away)).clip(max=size)
        inset = np.minimum(extent / 2, least_radius(walls.boundary.part))[:, None] * away
        depth = walls.depth(points + inset, -normals).clip(max=size)
        # Behind the narrow side of a plate lies its width. The wall is then the other dimension.
        middles = (
            points + (np.minimum(extent, depth)[:, None] * away - depth[:, None] * normals) / 2
        )
        along = np.cross(away, normals)
        breadth = walls.depth(middles, along) + walls.depth(middles, -along)
        return cls(points, away, np.minimum(depth, breadth), extent)

    @classmethod
    def beside(cls, walls: Walls, sides: Indices, shares: Floats) -> "Flanks":
        points, normals, along = along_sides(walls.boundary, sides, shares)
        return cls.measured(walls, points, normals, np.cross(normals, along))

    def __getitem__(self, chosen: Mask) -> "Flanks":
        return Flanks(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def aims(self, offset: Floats) -> Floats:
        """(q, 2, 3): the points along each face at half the offset and at the offset."""
        return self.points[:, None] + np.outer(offset, [0.5, 1])[..., None] * self.away[:, None]

    def meet_support(self, walls: Walls) -> Mask:
        """Which faces run towards a support's rim, so that a line would begin within its zone.

        That line would read the rim's singular field, and the two would carry different loads.
        """
        gaps = walls.from_rims(self.aims(self.wall)).min(axis=1)
        return gaps < np.minimum(ZONE * self.wall, NEARER * walls.from_rims(self.points))

    def lines(self, walls: Walls, offset: Floats) -> Lines:
        """Lines at half the offset and at the offset, extrapolated to the place.

        Where the two do not cross the same wall, the nearer one stands alone.
        """
        aims = self.aims(offset).reshape(-1, 3)
        starts, normals = (x.reshape(-1, 2, 3) for x in walls.nearest_free(aims))
        depth = walls.depth(starts, -normals).clip(max=DEEPEST * offset[:, None])
        alike = dot(normals[:, 0], normals[:, 1]) > 0.9
        alike &= depth.max(axis=1) < 1.5 * depth.min(axis=1)
        factors = np.where(alike[:, None], [2.0, -1.0], [1.0, 0.0])
        spans = -normals * depth[..., None]
        return Lines(self.points, offset, starts, spans, factors, np.zeros_like(self.points))

    def borders(self, walls: Walls, offset: Floats) -> Lines:
        """The surface stress where the zone ends, unless another singular place is nearer."""
        feet, normals = walls.nearest_free(self.points + ZONE * offset[:, None] * self.away)
        kept = walls.from_singular(feet) > NEARER * ZONE * offset
        spans = -1e-3 * offset[:, None] * normals
        lines = Lines.single(self.points[kept], offset[kept], feet[kept], spans[kept])
        return replace(lines, surface=normals[kept])


def at_rims(walls: Walls, sides: Indices, shares: Floats) -> tuple[Lines, Floats]:
    """The lines beside stations on a support's rim, and the zone that each stands for."""
    boundary, flanks = walls.boundary, Flanks.beside(walls, sides, shares)
    # Round a bolt hole the stress falls off within its diameter, however thick the wall is.
    tightness = -dot(curvatures(boundary, sides), flanks.away)
    extent = np.minimum(flanks.extent, 2.5 / tightness.clip(1e-300))
    offset = _offset(walls, flanks.wall, extent)
    # Where a chamfer or a round begins at the rim, the wall itself rises from the support's face.
    rising = -boundary.normals[boundary.twins[sides] // 3] * (flanks.extent < offset)[:, None]
    flanks = Flanks(flanks.points, unit(flanks.away + rising), flanks.wall, extent)
    return flanks.lines(walls, offset) + flanks.borders(walls, offset), ZONE * offset


def at_held_nodes(walls: Walls, faces: Indices, corners: Indices) -> tuple[Lines, Floats]:
    """The same for supports at single points, given as corners of the faces round them."""
    points, normals, _ = walls.boundary.at(faces, NODE_WEIGHTS[corners])
    away = unit(walls.boundary.corners[faces].mean(axis=1) - points)
    flanks = Flanks.measured(walls, points, unit(normals), away)
    offset = _offset(walls, flanks.wall, flanks.extent)
    return flanks.lines(walls, offset) + flanks.borders(walls, offset), ZONE * offset


def at_corners(walls: Walls, corners: SharpCorners) -> Lines:
    """Lines through both walls of a corner. Where a face is short, one crosses its ligament.

    A face is short too if a support begins within a thickness of the corner.
    """
    side, shares = stations(walls.boundary, corners.sides, corners.edge)
    corners = corners[side]
    both = np.append(corners.sides, walls.boundary.twins[corners.sides])
    flanks = Flanks.beside(walls, both, np.append(shares, 1 - shares))
    long = (flanks.extent > flanks.wall) & ~flanks.meet_support(walls)
    short = ~np.logical_and(*long.reshape(2, -1))
    points, axes = frames(walls, corners.sides, shares)
    depth = walls.depth(points, axes[:, 0]).clip(max=DEEPEST * corners.wall)
    scale = np.maximum(depth / LIGAMENT, corners.sector)
    lines = flanks[long].lines(walls, np.maximum(flanks.wall, np.tile(corners.sector, 2))[long])
    lines += Lines.single(points, scale, points, depth[:, None] * axes[:, 0])[short]
    station = np.append(np.flatnonzero(long) % len(side), np.flatnonzero(short))
    thickness = least(station, norm(lines.spans[:, 0]), len(side))
    fillets = 2 * corners.radius.clip(max=least_radius(walls.boundary.part))
    return lines[~_feathers_out(points, thickness, fillets)[station]]


def _feathers_out(points: Floats, thickness: Floats, size: Floats) -> Mask:
    """Which stations have a wall thinner than their `size`, which doubles within that distance.

    A line there cuts off a sliver, and each finer mesh would give a shorter one, nearer to the tip.
    The thicker station stands for it. A web that is thin all along keeps its lines.
    """
    feathered = thickness < size
    near = KDTree(points).query_ball_point(points[feathered], size[feathered])
    feathered[feathered] = [thickness[own].max() for own in near] > 2 * thickness[feathered]
    return feathered


def _offset(walls: Walls, wall: Floats, extent: Floats) -> Floats:
    """How far from a rim the further line lies: one thickness, if the face is long enough.

    Where a wall feathers out at a rim, its thickness there says nothing of the section.
    """
    shortest = SHORTEST * walls.boundary.part.diagonal
    floor = min(shortest, float(np.median(wall)) / 2)
    return np.minimum(wall, np.maximum(0.8 * extent, shortest)).clip(floor)


def section_readings(setup: Setup, lines: Lines, rank: Indices) -> Readings:
    structure, part, count = setup.structure, setup.structure.part, len(lines.at)
    samples = lines.starts[:, :, None] + _DEPTHS[:, None] * lines.spans[:, :, None]
    elements, weights = locate(part, samples.reshape(-1, 3))
    # Where the two lines lie in different materials, the nearer one stands alone.
    material, further = part.material_of[elements[:: len(_DEPTHS)]].reshape(-1, 2).T
    factors = np.where((material == further)[:, None], lines.factors, [1.0, 0.0])
    shares = (factors[:, :, None] * _AT_SURFACE).reshape(-1, 1, 1)
    slopes = (shares * gradients(setup.mapping[1], elements, weights)).reshape(count, -1, 3)
    nodes = rank[part.elements[elements]].reshape(count, -1)
    laws = _in_plane_stress(structure.laws[material], lines.surface)
    laws = structure.weightings[material] @ laws
    field = StressMap.of_sums(np.arange(count), nodes, slopes, laws, np.arange(count))
    # The elements at the surface set the error, since they carry the bending stress.
    first = slice(None, None, len(_DEPTHS))
    elements, samples = (
        elements.reshape(count, -1)[:, first],
        samples.reshape(count, -1, 3)[:, first],
    )
    return Readings(field, lines.at, lines.scale, elements, samples, material)


def _in_plane_stress(laws: Floats, normals: Floats) -> Floats:
    """The (p, 6, 6) laws with no stress along the (p, 3) normals. A zero normal changes nothing.

    Beside a clamp, elements show a stress across the free surface that the part does not have.
    """
    across = component(normals, normals)
    stress = np.einsum("pab,pb->pa", laws, across)
    stiffness = (across * stress).sum(axis=1).clip(1e-300)
    return laws - stress[:, :, None] * stress[:, None] / stiffness[:, None, None]
