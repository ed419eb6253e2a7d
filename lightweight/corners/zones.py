"""The nodes whose stress is that of a singular place, for which another reading stands."""

import numpy as np
from scipy.spatial import KDTree

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight.corners.sharp import least_radius
from lightweight.surface import Setup


def within_zones(setup: Setup, zones: Floats) -> Mask:
    """(n,): the nodes that are left to another reading, given each singular node's zone.

    A zone covers the inside of the part and the faces that meet at the singular place. On other
    faces it reaches half as far. It never covers a tighter curve than that of the place itself,
    so a hole or a fillet counts however near it lies. So does another material. The exception is a
    curve that is smaller than the least assumed fillet and lies within it. That belongs to the
    corner, and is mostly the mesh crumpling on a sliver that it cannot follow.
    """
    boundary, singular = setup.boundary, np.flatnonzero(zones)
    touching = setup.structure.sides.touching
    points, smooth = boundary.part.nodes, setup.singular.smooth_faces
    if len(singular) == 0:
        return np.zeros(len(points), bool)
    reach, least = zones[singular].max() * (1 + 1e-9), least_radius(boundary.part)

    def covered(
        places: Floats, nodes: Indices, sources: Floats, origins: Indices, share: float = 1
    ) -> Mask:
        gaps, nearest = KDTree(sources).query(places, distance_upper_bound=reach + 1e-300)
        origin = np.append(origins, origins[0])[nearest]
        curve = boundary.concavity[nodes]
        tighter = (curve > 2 * boundary.concavity[origin]) & (curve * zones[origin] > 0.2)
        tighter &= (gaps > least) | (curve * least < 1)
        foreign = (touching[nodes] & ~touching[origin]).any(axis=1)
        return (gaps < share * zones[origin]) & ~tighter & ~foreign

    inside = covered(points, np.arange(len(points)), points[singular], singular)
    # A fourth coordinate sets each smooth face apart from all the others.
    nodes, labels = np.divmod(
        np.unique(boundary.faces * len(smooth) + smooth[:, None]), len(smooth)
    )
    places, own = np.column_stack([points[nodes], 2 * reach * labels]), np.isin(nodes, singular)
    inside[nodes] = True
    inside[nodes[~covered(places, nodes, places[own], nodes[own])]] = False
    inside[nodes] |= covered(points[nodes], nodes, points[singular], singular, 0.5)
    inside[singular] = True
    return inside
