"""The jumps in stress between neighbouring elements, which show where the mesh is too coarse.

The exact stress is continuous, so a jump is an error (Kelly, Gago, Zienkiewicz and Babuška 1983,
Int. J. Numer. Methods Eng. 19, 1593-1619). A jump is linear in the displacements, so the sweep
finds the largest at each face over all positions and directions, and no place goes unexamined.
"""

from dataclasses import dataclass

import numpy as np

from lightweight._common.arrays import Floats, Indices, Mask, unit
from lightweight.corners.curves import CURVED
from lightweight.fem.linear import Measure
from lightweight.fem.points import gradients
from lightweight.fem.stress_map import StressMap
from lightweight.geometry.measures import norm
from lightweight.meshing.simplices import soundness
from lightweight.model.criteria import size_of_error
from lightweight.model.findings import JUMP
from lightweight.model.material import STRAIN
from lightweight.part import OPPOSITE, around_nodes
from lightweight.surface import Setup

ACROSS = 0.4  # So much of a jump in the stress across a plain wall counts.
FLAT = 0.99  # On such a wall, the mean of the faces' normals at a node is longer than this.


@dataclass(frozen=True, eq=False)
class Jumps:
    """Half the jump across each inner face that touches the surface, at a corner on the surface.

    At the face's centre the two elements' errors may be equal, and so show no jump at all.
    """

    measure: Measure  # No point counts, so the sweep gives only its envelope.
    nodes: Indices  # (p, 6) of each face
    at: Indices  # (p,) the corner at which it is taken
    trust: Floats  # (p,) Refinement keeps a sliver's shape, so its jumps never shrink.


def jumps(setup: Setup, rank: Indices) -> Jumps:
    part, inverses = setup.structure.part, setup.mapping[1]
    outer = np.zeros(len(part.nodes), bool)
    outer[part.faces] = True
    outer[setup.structure.sides.node[len(outer) :]] = True  # A joint is each material's surface.
    first, corner = np.nonzero(part.neighbours > np.arange(len(part.elements))[:, None])
    nodes = part.elements[first[:, None], OPPOSITE[corner]]
    near = outer[nodes[:, :3]].max(axis=1)
    near &= part.material_of[first] == part.material_of[part.neighbours[first, corner]]
    first, nodes, second = first[near], nodes[near], part.neighbours[first, corner][near]
    # The faces take their corners in turn, so that every corner on the surface has some.
    turns = (np.arange(len(nodes))[:, None] + np.arange(3)) % 3 + 3 * outer[nodes[:, :3]]
    at = nodes[np.arange(len(nodes)), turns.argmax(axis=1), None]
    ours = gradients(inverses, first, 1.0 * (part.elements[first, :4] == at))
    theirs = gradients(inverses, second, 1.0 * (part.elements[second, :4] == at))
    elements = np.hstack([part.elements[first], part.elements[second]])
    both = rank[elements]
    structure, material = setup.structure, part.material_of[first]
    laws = structure.weightings[material] @ _along_surface(setup, at[:, 0], elements)
    laws = laws @ structure.laws[material], np.arange(len(both))
    field = StressMap.of_sums(np.arange(len(both)), both, np.hstack([ours, -theirs]) / 2, *laws)
    trust = np.minimum(soundness(part)[first], soundness(part)[second])
    rule = size_of_error(setup.structure.criterion)
    return Jumps(Measure(JUMP, field, rule, np.zeros(len(field), bool)), nodes, at[:, 0], trust)


def _along_surface(setup: Setup, nodes: Indices, elements: Indices) -> Floats:
    """(p, 6, 6): from a stress to the same with less of its part across a plain wall.

    In a thin wall that part jumps by a quarter of the bending stress on a mesh whose peak is right
    to 1%, since it averages out at the nodes. Where the (p, 20) nodes of the two elements touch a
    hollow, as over the end of a blind hole, it is a true sign of error and counts in full.
    """
    boundary, part = setup.boundary, setup.structure.part
    means = [around_nodes(boundary.faces, n, len(part.nodes)) for n in boundary.normals.T]
    normals = np.transpose(means)[nodes]
    hollow = (boundary.turns > CURVED)[elements].any(axis=1)
    normals = unit(normals) * ((norm(normals) > FLAT) & ~hollow)[:, None]
    plane = (np.eye(3) - normals[:, :, None] * normals[:, None])[:, None]
    projected = (plane @ STRAIN @ plane).reshape(-1, 6, 9) @ STRAIN.reshape(6, 9).T
    within = projected.swapaxes(1, 2) / STRAIN.sum(axis=(1, 2))[:, None]
    return within + ACROSS * (np.eye(6) - within)


def jumps_at_nodes(setup: Setup, jumps: Jumps, values: Floats, smooth: Mask) -> Floats:
    """(n,): the root mean square of the jumps round each node.

    Jumps beside a singular place never shrink, and they say little of the nodes that count. They
    are kept only in a concave curve, which may be a small fillet that the mesh has yet to resolve.
    """
    part = setup.structure.part
    count, faces = len(part.nodes), jumps.nodes
    beside = np.isin(faces[:, :3], setup.singular.nodes).max(axis=1)
    telling = ~beside & smooth[jumps.at]

    every = around_nodes(faces, values**2, count)
    curved = setup.boundary.turns > 0.5
    squares = np.where(
        curved, every, around_nodes(faces[telling], (jumps.trust * values)[telling] ** 2, count)
    )
    # A node on an edge has few faces of its own, so each also takes the mean of its elements.
    around = around_nodes(part.elements, squares[part.elements].mean(axis=1), count)
    return np.sqrt(np.maximum(squares, around))
