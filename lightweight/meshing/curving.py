"""Bringing a mesh's boundary on to the true surface without spoiling its elements."""

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.geometry.measures import dot, lengths, norm, normals
from lightweight.geometry.topology import Edges, keys, least
from lightweight.meshing.bending import SLIGHT
from lightweight.meshing.meshed import Meshed
from lightweight.meshing.simplices import quality
from lightweight.meshing.skin import Skin, mixed, on_lines
from lightweight.part import EDGES, SIDES, Part
from lightweight.shapes import shape_functions

# Shape functions at the centre of a face, and at three more points between its nodes.
PROBES = shape_functions(np.vstack([np.full(3, 1 / 3), 1 / 6 + np.eye(3) / 2]))[0]
MISSED = 0.06  # of its size times the angle: the most by which a parabola misses a kink
CAP = 0.05  # the quality below which an element on the surface is flat
ON = 1e-9  # of the diagonal: a point so near to a surface lies on it
ALL = slice(None)
REACH = 0.3  # of an edge's length: how far a node may go to get to a line


def deviation(meshed: Meshed, faces: Indices | slice = ALL) -> Floats:
    """How far these of `part.faces` lie from the geometry, each sampled at ten points."""
    return _gaps(meshed, faces).max(axis=1)


def unresolved(meshed: Meshed, faces: Indices) -> Floats:
    """The share of the deviation that smaller faces would take away.

    That leaves out the gap at a face's corners, which went as near as they could when they were
    made, and what a face must miss of the slight kinks between the geometry's own triangles.
    """
    gaps, skin = _gaps(meshed, faces), meshed.geometry
    closable = gaps.max(axis=1) - gaps[:, :3].max(axis=1)
    part, off = meshed.part, closable > ON * meshed.part.diagonal
    if skin is not None and off.any():
        nodes = part.faces[faces[off]]
        under = skin.tree.nearest(part.nodes[nodes.ravel()]).item.reshape(-1, 6)
        sizes = lengths(part.nodes, nodes[:, SIDES]).max(axis=1)
        closable[off] -= MISSED * sizes * skin.roughness[under].max(axis=1)
    return closable.clip(0)


def _gaps(meshed: Meshed, faces: Indices | slice) -> Floats:
    """(f, 10): the distance from the geometry of each face's six nodes, and of its probes."""
    part, skin = meshed.part, meshed.geometry
    coordinates = part.nodes[part.faces[faces]]
    if skin is None or not len(coordinates):
        return np.zeros((len(coordinates), 10))
    points = np.hstack([coordinates, PROBES @ coordinates]).reshape(-1, 3)
    gaps = norm(skin.on_patches(points, face_patches(part, skin, faces).repeat(10)) - points)
    off = np.flatnonzero(gaps > ON * part.diagonal)  # perhaps on another patch
    gaps[off] = np.minimum(gaps[off], norm(skin.on_patches(points[off]) - points[off]))
    return gaps.reshape(-1, 10)


def face_patches(part: Part, skin: Skin, faces: Indices | slice = ALL) -> Indices:
    """The patch that each of these boundary faces stands for."""
    coordinates = part.nodes[part.faces[faces]]
    centres, corners = PROBES[0] @ coordinates, coordinates[:, :3]
    reach = REACH * norm(np.ptp(corners, axis=1))
    # A face smaller than a side's bulge may lie nearer to the flat triangle across that side.
    centres = centres - skin.lift(skin.tree.nearest(centres))
    items = skin.tree.nearest(centres, facing=normals(corners), reach=reach).item
    items[items < 0] = skin.tree.nearest(centres[items < 0]).item
    return skin.patches[items]


def without_caps(part: Part, skin: Skin) -> Part:
    """Drop the flat elements that lie on the surface, with two faces in one patch.

    Such a one has next to no volume, and its other two faces cover the same four corners.
    """
    owners, patches = part.face_elements, face_patches(part, skin)
    facing = normals(part.nodes[part.faces[:, :3]])
    paired = (np.diff(owners) == 0) & (np.diff(patches) == 0)
    caps = owners[1:][paired & (dot(facing[1:], facing[:-1]) > np.cos(SLIGHT))]
    caps = caps[quality(part.nodes[part.elements[caps]]) < CAP]
    middles = part.elements[caps, 4:]
    # The edge that a cap lays bare must be new to the boundary, or that would touch itself there.
    rows, columns = np.nonzero(~np.isin(middles, part.faces))
    caps = caps[rows[np.unique(middles[rows, columns], return_index=True)[1]]]
    return part.subset(np.setdiff1d(np.arange(len(part.elements)), caps))


def targets(part: Part, skin: Skin, movable: Mask | None = None) -> Floats:
    """The nodes, with those of the boundary on the skin's junctions, lines and patches."""
    count, faces = len(part.nodes), part.faces
    patches, edges = face_patches(part, skin), Edges(faces[:, :3])
    middles = faces[:, 3:].ravel()[edges.sides[:, 0]]
    length = lengths(part.nodes, edges.ends)
    reach = REACH * least(edges.ends, length[:, None], count)
    reach[middles] = REACH * length

    lines = on_lines(part.nodes, edges, patches)
    left, right = patches[edges.triangles.T]
    tags = keys(patches[edges.triangles])
    # A fold within a patch is a crease only if it starts and ends on one; else a coarse curve.
    for end in edges.ends.T:
        folds = np.flatnonzero(lines & (left == right))
        lines[folds] = skin.on_lines(part.nodes[end[folds]], tags[folds], length[folds] / 50)[1]
    tags, patch, tag = tags[lines], *np.full((2, count), -1)
    patch[faces] = patches[:, None]
    tag[edges.ends[lines]], tag[middles[lines]] = tags[:, None], tags
    junction = mixed(edges.ends[lines], tags, count)
    boundary = patch >= 0
    free = np.ones(count, bool) if movable is None else movable

    def place(nodes: Floats, chosen: Indices) -> Floats:
        """Where the chosen nodes belong."""
        at = nodes[chosen]
        goal, found = skin.on_lines(at, tag[chosen], reach[chosen])
        inner, stray = ~found & (tag[chosen] < 0), ~found & (tag[chosen] >= 0)
        goal[inner] = skin.on_patches(at[inner], patch[chosen[inner]])
        stray |= norm(goal - at) > reach[chosen]
        goal[stray] = skin.on_patches(at[stray])
        corner = skin.junction_tree.nearest(at, reach=np.where(junction, reach, 0)[chosen])
        return np.where(corner.item[:, None] >= 0, corner.point, goal)

    is_corner = np.isin(np.arange(count), part.elements[:, :4])
    goal, chosen = part.nodes.copy(), np.flatnonzero(boundary & free & is_corner)
    goal[chosen] = place(goal, chosen)
    shift = goal - part.nodes  # mid-side nodes go along with their ends
    goal[part.elements[:, 4:]] += shift[part.elements[:, EDGES]].mean(axis=2)
    chosen = np.flatnonzero(boundary & (free | (goal != part.nodes).any(axis=1)) & ~is_corner)
    goal[chosen] = place(goal, chosen)
    return goal
