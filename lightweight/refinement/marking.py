"""From the element sizes that the estimate asks for to the next mesh."""

import numpy as np
from scipy.spatial import KDTree

from lightweight import meshing
from lightweight._common.arrays import Floats, Indices
from lightweight.geometry.measures import lengths
from lightweight.meshing.bisection import halved, with_finer
from lightweight.part import EDGES
from lightweight.refinement.errors import Sizes

SLOPE = 1.0  # The wanted size grows at this rate with the distance from a place that asks for one.
CUTS = 12  # One round may cut an element in two so often. Three cuts halve its size.
CUTS_PER_FIT = 4  # After so many, the boundary goes on to the true surface again.
GROWTH, FREE_NODES = 1.0, 5000  # A round stops cutting at this share of new nodes, plus so many.
WORTHWHILE = 0.1  # of the limit: with less room than this, another round would change little
NODES_PER_CUT = 5  # for one element, with those of its neighbours
SHARE = 0.25  # of the nodes that a round has left: what one pass of cuts may add


def is_full(meshed: meshing.Meshed, most_nodes: float) -> bool:
    """Whether a mesh is so near to the limit that it will be the last."""
    return len(meshed.part.nodes) > (1 - WORTHWHILE) * most_nodes


def next_mesh(
    meshed: meshing.Meshed, sizes: Sizes, most_nodes: float, pace: float
) -> meshing.Meshed | None:
    """The refined mesh, or None if it cannot be made within `most_nodes`.

    A round costs far more than a few elements do, so each place gets at once the size that should
    settle it. Where that is too much for one round, the coarsest elements come first. `pace`
    multiplies the nodes that one round may add.
    """
    if is_full(meshed, most_nodes):
        return None
    part, places = meshed.part, KDTree(sizes.points)
    nodes = len(part.nodes)
    budget = min(nodes + pace * (GROWTH * nodes + FREE_NODES), most_nodes)
    suspects = np.arange(len(part.elements))
    for cut in range(1, CUTS + 1):
        ratios = _over_wanted(part.nodes, part.elements[suspects], places, sizes.wanted)
        too_large = suspects[np.argsort(-ratios)[: np.count_nonzero(ratios > 1)]]
        room = int(SHARE * (budget - len(part.nodes)) / NODES_PER_CUT)
        if room <= 0 or not len(too_large):
            break
        finer = halved(part, too_large[:room])
        if len(finer.nodes) > most_nodes:
            break
        # The corners of an element's pieces are all nodes of that element.
        pieces = np.isin(finer.elements[:, :4], part.elements[too_large]).all(axis=1)
        suspects = np.flatnonzero(pieces)
        part = finer
        if cut % CUTS_PER_FIT == 0:
            meshed = with_finer(meshed, part)
            part = meshed.part
    return None if len(part.nodes) == nodes else with_finer(meshed, part)


def _over_wanted(nodes: Floats, elements: Indices, places: KDTree, wanted: Floats) -> Floats:
    """(m,): each element's size over the size that is wanted there."""
    corners = nodes[elements[:, :4]]
    centres = corners.mean(axis=1)
    reach = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
    gaps, near = places.query(centres, k=8, distance_upper_bound=2 * reach.max())
    asked = np.append(wanted, np.inf)[near] + SLOPE * (gaps - reach[:, None]).clip(0)
    return lengths(nodes, elements[:, EDGES]).mean(axis=1) / asked.min(axis=1)
