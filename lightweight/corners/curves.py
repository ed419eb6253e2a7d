"""The stress at the nodes of holes and fillets.

Stress is usually extrapolated to a node from the Gauss points, as CalculiX does. In a concave curve
that reads too high: by 3% on elements half as large as the radius. The elements' own gradient at
the node has no such bias, so a mesh with a third as many elements there gives the same accuracy.

Slivers, which curves and tangent faces force on a mesh, have noisy stress. They count for less.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from lightweight._common.arrays import Indices, Mask
from lightweight.fem.points import gradients
from lightweight.fem.stress_map import StressMap
from lightweight.meshing.simplices import soundness
from lightweight.shapes import NODES, shape_functions
from lightweight.surface import Setup

CURVED = 0.05  # radians; a node is in a curve if the surface turns by so much across an element
OWN = 0.9  # the share of the elements' own gradient; the rest keeps the error on the safe side
MIDDLES = 0.35  # the share of a vertex's stress that is taken from the middles of its sides
DISTORTED = 0.3  # of its mean: where the Jacobian falls below this, the own gradient is not used


def in_curves(setup: Setup, smooth: Mask) -> Indices:
    """The sides of those smooth nodes that lie in a concave curve, a sliver or a joint."""
    part, nodes = setup.structure.part, setup.structure.sides.node
    chosen = setup.boundary.turns > CURVED
    chosen[part.elements[soundness(part) < 0.5]] = True
    chosen[nodes[len(chosen) :]] = True
    return np.flatnonzero((smooth & chosen)[nodes])


def stress_in_curves(setup: Setup, chosen: Indices, rank: Indices) -> StressMap:
    """A point for each of these sides."""
    part, (volumes, inverses) = setup.structure.part, setup.mapping
    sides, blend = setup.structure.sides, _blend(setup)[chosen]
    elements, local = np.nonzero(np.isin(sides.of_elements, blend.indices))
    reference = shape_functions(NODES)[1][local]
    tangents = part.nodes[part.elements[elements]].swapaxes(1, 2) @ reference
    sound = np.linalg.det(tangents) > DISTORTED * 6 * volumes[elements].sum(axis=1)
    trust = soundness(part)[elements]
    sound &= trust == 1
    slopes = gradients(inverses, elements, NODES[local])
    slopes[sound] += OWN * (reference[sound] @ np.linalg.inv(tangents[sound]) - slopes[sound])
    own = sides.of_elements[elements, local]
    shape = len(sides.node), len(own)
    mean = csr_array((trust / np.bincount(own, trust)[own], (own, np.arange(len(own)))), shape)
    terms = (blend @ mean).tocoo()
    weights = terms.data[:, None, None] * slopes[terms.col]
    ranks = rank[part.elements[elements[terms.col]]]
    laws = setup.structure.weighted_laws, sides.material[chosen]
    return StressMap.of_sums(terms.row, ranks, weights, *laws)


def _blend(setup: Setup) -> csr_array:
    """(n, n): mixes into each vertex of a smooth face the middles of the sides that meet there.

    A straight line that is fitted to a rounded peak overshoots it at its ends, by a third of its
    fall to the middle. A vertex on an edge has sides in only some directions, and is left as it is.
    """
    count, sides = len(setup.structure.sides.node), setup.boundary.side_nodes
    inner = ~np.isin(sides[:, 0], sides[setup.singular.bends != 0])
    inner &= ~np.isin(sides, setup.singular.joints.nodes).any(axis=1)
    vertices, middles = sides[inner, 0], sides[inner, 2]
    shares = MIDDLES / np.bincount(vertices)[vertices]
    around = csr_array((shares, (vertices, middles)), (count, count))
    return csr_array(around + diags_array(1 - around.sum(axis=1)))
