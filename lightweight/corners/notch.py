"""Notch stress: the peak that a sharp inner corner would have if it were filleted.

The stress on an arc round the corner drives a submodel of the fillet (see `fillet`). The arc lies
well away from the corner, so a mesh with elements about as large as its radius can resolve it.
"""

import numpy as np

from lightweight._common.arrays import Floats, Indices
from lightweight.corners import fillet
from lightweight.corners.readings import Readings
from lightweight.corners.sharp import CURVED, SharpCorners, frames, least_radius, sectors_at
from lightweight.corners.walls import Walls, curvatures, stations
from lightweight.fem.points import gradients, locate
from lightweight.fem.stress_map import StressMap
from lightweight.geometry.measures import dot, norm
from lightweight.model.material import component
from lightweight.part import Part
from lightweight.surface import Setup

# Round a shaft, hoop stress carries some of the load, so the arc sees less of it than in a plane.
CURVATURE = 0.3  # This times the sector's radius over the shaft's is added to make up for that.
# An arc of fewer least fillet radii than this lies in a detail as small as the fillet, such as the
# foot of an engraved letter. Two converged meshes of one were seen to differ by 27%.
CRAMPED, CRAMPED_ERROR = 3, 0.45


def notch_readings(setup: Setup, walls: Walls, corners: SharpCorners, rank: Indices) -> Readings:
    """Three points of the fillet at each station along the corners.

    A corner between two materials is read for a fillet of each. The softer one is not given the
    stiffer one's stress, but only its strain.
    """
    structure, part = setup.structure, setup.structure.part
    side, shares = stations(walls.boundary, corners.sides, corners.edge, corners.radius)
    flanks = np.stack([corners.sides[side], walls.boundary.twins[corners.sides[side]]])
    first, second = part.material_of[part.face_elements[flanks // 3]]
    twice = np.append(np.arange(len(side)), np.flatnonzero(first != second))
    side, shares, own = side[twice], shares[twice], np.append(first, second[first != second])
    young, poisson = np.array([(m.young, m.poisson) for m in structure.materials]).T
    turn, radius = corners.turn[side], corners.radius[side]
    sector = sectors_at(walls, corners[side], shares)
    points, axes = frames(walls, corners.sides[side], shares)

    radial, hoop = _turned(axes, np.outer((np.pi + turn) / 2, fillet.SAMPLES))
    samples = points[:, None] + sector[:, None, None] * radial
    elements, weights = locate(part, samples.reshape(-1, 3))
    slopes = gradients(setup.mapping[1], elements, weights).reshape(len(side), 1, -1, 10, 3)

    # Each is (q, samples, 6): a component of the stress at a sample, as weights on its tensor.
    along = np.broadcast_to(axes[:, None, 2], radial.shape)
    rr, rt = component(radial, radial), component(radial, hoop)
    stretch = component(along, along) - poisson[own, None, None] * (rr + component(hoop, hoop))
    bowed = sector[:, None] * curvatures(walls.boundary, corners.sides[side])
    bowed *= np.minimum(1, CURVED / norm(bowed).clip(1e-300))[:, None]
    inward, sideways = (np.einsum("qi,qsi->qs", bowed, axis) for axis in (radial, hoop))
    table = fillet.response(turn, sector / fillet.tangent_length(turn, radius))
    table *= 1 + CURVATURE * dot(bowed, axes[:, 0]).clip(0)[:, None, None, None]
    shear = fillet.round_the_bend(
        turn, inward, sideways, *fillet.without_twist(turn, table[..., 2])
    )
    # Each is (q, points, samples, 6): what a sample adds to a component in the fillet.
    tt = np.einsum("qpsk,kqsc->qpsc", table[..., :2], [rr, rt])
    tz = np.einsum("kqps,kqsc->qpsc", shear, [component(radial, along), component(hoop, along)])
    around = part.material_of[elements].reshape(len(side), -1)
    felt = structure.laws[np.where(young[around] < young[own, None], around, own[:, None])]
    tt, tz = ((x.swapaxes(1, 2) @ felt).swapaxes(1, 2) for x in (tt, tz))
    # The strain along the corner is not raised, and Poisson's effect adds to its stress.
    stretch = stretch @ structure.laws[own] * fillet.SAMPLE_WEIGHTS[:, None] / 2
    zz = stretch[:, None] + poisson[own, None, None, None] * tt

    tangent = _turned(axes, np.outer(turn.clip(max=fillet.TURNS[-1]) / 2, fillet.POINTS))[1]
    edge = np.broadcast_to(axes[:, None, 2], tangent.shape)
    tensors = np.stack(
        [_tensor(tangent, tangent), 2 * _tensor(tangent, edge), _tensor(edge, edge)], -1
    )
    laws = (structure.weightings[own, None] @ tensors)[:, :, None] @ np.stack([tt, tz, zz], axis=-2)

    count, elements = len(fillet.POINTS), elements.reshape(len(side), -1)
    nodes = rank[part.elements[elements]].repeat(count, axis=0)
    field = StressMap.of_terms(nodes, slopes.repeat(count, axis=1).reshape(*nodes.shape, 3), laws)
    # The element at the corner itself must resolve the sector too.
    elements = np.column_stack([elements, part.face_elements[corners.sides[side] // 3]])
    samples = np.hstack([samples, points[:, None]])
    ends = part.nodes[walls.boundary.side_nodes[corners.sides[side], :2]]
    return Readings(
        field,
        at=points.repeat(count, axis=0),
        scale=sector.repeat(count),
        elements=elements.repeat(count, axis=0),
        samples=samples.repeat(count, axis=0),
        material=own.repeat(count),
        radius=radius.repeat(count),
        stretch=(ends[:, 1] - ends[:, 0]).repeat(count, axis=0),
        # The field round a sharper notch varies faster, and the same elements sample it less well.
        sharpness=((turn / (np.pi / 2)).clip(1) ** 2).repeat(count),
    )


def most_in_details(readings: Readings, stress: Floats, part: Part) -> float:
    """The highest that the notch stress may truly be in details too small for the arc.

    No finer mesh removes this error, so it is stated, but draws no refinement.
    """
    assert readings.radius is not None
    cramped = readings.scale < CRAMPED * readings.radius.clip(max=least_radius(part))
    return (1 + CRAMPED_ERROR) * float(stress[cramped].max(initial=0))


def _turned(axes: Floats, angles: Floats) -> tuple[Floats, Floats]:
    """The first two of (q, 3, 3) axes, turned about the third by (q, k) angles."""
    cos, sin = np.cos(angles)[..., None], np.sin(angles)[..., None]
    x, y = axes[:, None, 0], axes[:, None, 1]
    return cos * x + sin * y, cos * y - sin * x


def _tensor(a: Floats, b: Floats) -> Floats:
    """(..., 6): the symmetric part of a ⊗ b, as a stress."""
    return component(a, b) * [1, 1, 1, 0.5, 0.5, 0.5]
