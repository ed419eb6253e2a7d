"""A part's sharp inner corners: their shape, their assumed fillets, and which are lettering."""

from dataclasses import dataclass, fields

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight.corners import fillet
from lightweight.corners.walls import TILT, Walls, along_sides, curvatures
from lightweight.geometry.measures import lengths, norm
from lightweight.geometry.topology import components, keys
from lightweight.part import Part
from lightweight.surface import Setup

WALL_SHARE = 0.02  # The default fillet is this share of the thinner wall,
LEAST_SHARE = 0.001  # and at least this share of the part's diagonal.
# In those least radii: the depth of roughness, that of lettering, and the length of a scratch.
ROUGHNESS, LETTERING, SCRATCH = 1, 4, 30
ROOM = 0.7  # of the distance to the nearest other surface: the radius of a corner's sector
CURVED = 0.35  # and the most that it may be of a curved corner's own radius


@dataclass(frozen=True, eq=False)
class SharpCorners:
    """An entry for each side of the mesh that lies along a sharp inner corner."""

    sides: Indices
    turn: Floats  # the angle by which the surface turns there
    edge: Indices  # The sides between the same two faces have the same label.
    wall: Floats  # the thinner adjoining wall
    radius: Floats  # of the assumed fillet
    sector: Floats  # the radius within which the corner is a plain wedge
    least_sector: Floats  # However the wedge narrows along the side, its sector is this large.
    height: Floats  # of the lower of its two faces
    negligible: Mask  # It is lettering or roughness.

    def __getitem__(self, chosen: Mask | Indices) -> "SharpCorners":
        return SharpCorners(*(getattr(self, field.name)[chosen] for field in fields(self)))


def least_radius(part: Part) -> float:
    """The smallest fillet that a corner is taken to have, and the scale of a part's roughness."""
    return LEAST_SHARE * part.diagonal


def frames(walls: Walls, sides: Indices, shares: Floats) -> tuple[Floats, Floats]:
    """Points on the corners, and their (q, 3, 3) axes: into the material, across, and along."""
    points, normals, along = along_sides(walls.boundary, sides, shares)
    opposite = along_sides(walls.boundary, walls.boundary.twins[sides], 1 - shares)[1]
    across = unit(np.cross(normals + opposite + np.cross(normals - opposite, along), along))
    return points, np.stack([np.cross(across, along), across, along], axis=1)


def measured(setup: Setup, walls: Walls, sides: Indices) -> SharpCorners:
    boundary, least = walls.boundary, least_radius(walls.boundary.part)
    turn, halves = -setup.singular.bends[sides], np.full(len(sides), 0.5)
    length = lengths(boundary.part.nodes, boundary.side_nodes[sides, :2])
    points, fan = _fan(walls, sides, halves, turn)

    both = np.stack([sides, boundary.twins[sides]])
    _, normals, along = along_sides(boundary, both.ravel(), np.tile(halves, 2))
    away, starts = np.cross(normals, along), np.tile(points, (2, 1))
    falls, rises = walls.extent(starts, normals, away)
    inset = np.minimum(np.minimum(falls, rises) / 2, least)[:, None] * away
    thickness = walls.depth(starts + inset, -normals).reshape(2, -1)
    falls, rises = falls.reshape(2, -1), rises.reshape(2, -1)

    # A real edge has one fillet all along, so its wall is the typical one and not that at its ends.
    edge = _edges(setup, sides)
    wall = _medians(np.minimum(thickness.min(axis=0), fan[:, 3]), length, edge).clip(
        max=1e3 * least
    )
    radius = np.maximum(WALL_SHARE * wall, least)
    if setup.model.corner_radius is not None:
        radius = np.full(len(sides), setup.model.corner_radius)
    room = ROOM * np.minimum(fan.min(axis=1), rises.min(axis=0)).clip(max=wall)
    length_of_edge = np.bincount(edge, length)[edge]
    most = np.minimum(
        ROOM * length_of_edge, CURVED / norm(curvatures(boundary, sides)).clip(1e-300)
    )
    # A detail smaller than the fillet itself is not resolved, unless it is a facet of a small hole.
    smallest = np.minimum(2 * np.minimum(radius, least), ROOM * rises.min(axis=0))
    from_support = ROOM * walls.from_rims(points)
    tangent = fillet.tangent_length(turn, radius)

    def sector(room: Floats) -> Floats:
        room = np.minimum(np.maximum(np.minimum(room, most), smallest), from_support)
        return np.maximum(room, np.maximum(radius, tangent) / 2).clip(
            max=fillet.RATIOS[-1] * tangent
        )

    narrowest = _medians(room, length, edge) / 4
    sectors = sector(np.maximum(room, narrowest)), sector(narrowest)

    height, lower = falls.min(axis=0), falls.argmin(axis=0)
    facing = normals.reshape(2, -1, 3)[np.stack([lower, 1 - lower]), np.arange(len(sides))]
    negligible = _negligible(boundary.side_nodes[sides], length, height / least, facing, least)
    return SharpCorners(sides, turn, edge, wall, radius, *sectors, height, negligible)


def sectors_at(walls: Walls, corners: SharpCorners, shares: Floats) -> Floats:
    """Each corner's sector at a share of its side. It narrows where a wall runs out to a point."""
    room = ROOM * _fan(walls, corners.sides, shares, corners.turn)[1].min(axis=1)
    return room.clip(corners.least_sector, corners.sector)


def _fan(walls: Walls, sides: Indices, shares: Floats, turn: Floats) -> tuple[Floats, Floats]:
    """Points on the corners, and the (q, 7) depth of the material along a fan of rays from each."""
    points, axes = frames(walls, sides, shares)
    angles = ((np.pi + turn) / 2 - TILT)[:, None] * np.linspace(-1, 1, 7)
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=2) @ axes[:, :2]
    return points, walls.depth(points[:, None], rays)


def _edges(setup: Setup, sides: Indices) -> Indices:
    """Labels that are equal for sides that run on between the same two smooth faces.

    A scan is all one smooth face, so an edge also ends where it forks or doubles back.
    """
    boundary, smooth = setup.boundary, setup.singular.smooth_faces
    between = keys(np.column_stack([smooth[sides // 3], smooth[boundary.twins[sides] // 3]]))
    pairs = np.unique(between, return_inverse=True)[1][:, None] << 32
    ends = np.unique(pairs + boundary.side_nodes[sides, :2], return_inverse=True)[1].reshape(-1, 2)
    nodes = boundary.part.nodes[boundary.side_nodes[sides]]
    leaving = np.zeros((ends.max() + 1, 3))
    np.add.at(leaving, ends, unit(nodes[:, 2:] - nodes[:, :2]))
    runs_on = (np.bincount(ends.ravel()) == 2) & (norm(leaving) < np.sqrt(2))
    ends = np.where(runs_on[ends], ends, len(runs_on) + np.arange(ends.size).reshape(-1, 2))
    return components(*ends.T)[ends[:, 0]]


def _medians(values: Floats, weights: Floats, labels: Indices) -> Floats:
    """For each value, the weighted median of those with its label."""
    order = np.lexsort((values, labels))
    totals = np.bincount(labels, weights)
    middles = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return values[order[middles.clip(max=len(order) - 1)]][labels]


def _negligible(
    nodes: Indices, length: Floats, height: Floats, facing: Floats, least: float
) -> Mask:
    """Which corners are roughness or lettering, given the lower face's height in least radii.

    A shallow chain of corners is lettering if it is short, or closes round a shape on one face:
    then its low walls face all ways, and the face beneath them one way. `facing` is the (2, q, 3)
    normals of those two. A step across a plate or round a shaft is neither, and so it counts.
    """
    chain = components(*nodes[:, :2].T)[nodes[:, 0]]

    def mean(values: Floats | Mask) -> Floats:
        return np.bincount(chain, length * values)[chain] / np.bincount(chain, length)[chain]

    low, beneath = (norm(np.column_stack([mean(n) for n in normals.T])) for normals in facing)
    closed = (low < 0.5) & (beneath > 0.5)
    short = np.bincount(chain, length)[chain] < SCRATCH * least
    shallow = mean(height < LETTERING) > 0.6
    return (height < ROUGHNESS) | (shallow & (closed | short))
