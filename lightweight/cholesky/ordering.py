"""The order in which nodes are eliminated, as a tree of dense fronts.

Nested dissection runs on the graph of corner nodes, which is seven times smaller than that of
all nodes. Each mid-side node goes with the earlier of its two ends, so a separator of corners
is still a separator.
"""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.linalg import splu

from lightweight._common.arrays import Indices
from lightweight._common.lanes import kernel

# The corners at the ends of nodes 4 to 9, in VTK's order. Any other order only makes more fill.
_ENDS = [[0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]]
# A front joins its parent if that adds at most this share of zeros, or only a few of them.
_ZEROS_SHARE, _FEW_ZEROS = 0.1, 100
_LARGE = 250  # nodes; past this, inverting a front costs more than a chain of smaller ones


@dataclass(frozen=True, eq=False)
class Tree:
    """The fronts, with children before their parents. It numbers nodes by their rank."""

    order: Indices  # (n,) the caller's node at each rank
    rank: Indices  # (n,) the rank of each of the caller's nodes
    parent: Indices  # (t,) each front's parent, or -1 at a root
    first: Indices  # (t + 1,) front f eliminates the ranks from first[f] to first[f + 1]
    starts: Indices  # (t + 1,) the border of front f is borders[starts[f]:starts[f + 1]]
    borders: Indices  # ranks, in rising order within a front

    @property
    def sizes(self) -> tuple[Indices, Indices]:
        """Count each front's own unknowns, and those of its border."""
        return 3 * np.diff(self.first), 3 * np.diff(self.starts)

    @property
    def offsets(self) -> Indices:
        """(t + 1,): where each front's numbers start in the factor."""
        own, border = self.sizes
        return np.concatenate([[0], np.cumsum(own * (own + border))])


def dissect(elements: Indices, count: int) -> Tree:
    """Order the `count` nodes of (m, 10) elements so that the factor stays sparse."""
    corners, local = np.unique(elements[:, :4], return_inverse=True)
    ends = local.reshape(-1, 4)[:, _ENDS].reshape(-1, 2)
    links = coo_array((np.ones(len(ends), bool), ends.T), shape=(len(corners),) * 2).tocsr()
    turn = _turns(links + links.T)

    group = np.empty(count, np.int64)  # At first each corner has a group of its own.
    group[corners] = turn
    group[elements[:, 4:].ravel()] = turn[ends].min(axis=1)
    fine = _tree(elements, group, np.arange(count))
    merged = _merge(fine.parent, np.diff(fine.first), np.diff(fine.starts))
    return _tree(elements, merged[group], fine.order)


def _turns(links: csr_array) -> Indices:
    """Give each corner its turn to be eliminated, from the graph of the elements' edges."""
    if find_spec("pymetis") is None:  # It has no wheel for Windows or for Linux on ARM.
        dominant = diags_array(np.diff(links.indptr) + 1.0) - links.astype(float)
        return splu(dominant.tocsc(), "MMD_AT_PLUS_A").perm_c.astype(np.int64)
    import pymetis

    graph = pymetis.CSRAdjacency(links.indptr.astype(np.int64), links.indices.astype(np.int64))
    options = pymetis.Options(nseps=3, ufactor=400, seed=0)
    return np.array(pymetis.nested_dissection(graph, options=options)[1], dtype=np.int64)


def _tree(elements: Indices, group: Indices, nodes: Indices) -> Tree:
    """Build the tree that eliminates group 0, then 1 and so on, each in the order of `nodes`."""
    order = nodes[np.argsort(group[nodes], kind="stable")]
    rank = np.argsort(order)
    first = np.concatenate([[0], np.cumsum(np.bincount(group))])
    entering = group[elements].min(axis=1)
    by_front = np.argsort(entering)
    element_starts = np.searchsorted(entering[by_front], np.arange(len(first)))
    parent, starts, borders = _borders(
        rank[elements[by_front]], element_starts, first, group[order]
    )
    fronts = np.repeat(np.arange(len(parent)), np.diff(starts)) * len(order)
    return Tree(order, rank, parent, first, starts, np.sort(fronts + borders) - fronts)


@kernel
def _borders(
    elements: Indices, element_starts: Indices, first: Indices, front_of: Indices
) -> tuple[Indices, Indices, Indices]:
    """A front's border is the later nodes of its own elements and of its children's borders."""
    count = len(first) - 1
    parent, child, sibling = np.full(count, -1), np.full(count, -1), np.full(count, -1)
    seen, starts = np.full(len(front_of), -1), np.full(count + 1, 0)
    borders = [0 for _ in range(0)]
    for f in range(count):
        for e in range(element_starts[f], element_starts[f + 1]):
            for node in elements[e]:
                if node >= first[f + 1] and seen[node] != f:
                    seen[node] = f
                    borders.append(node)
        c = child[f]
        while c >= 0:
            for k in range(starts[c], starts[c + 1]):
                if borders[k] >= first[f + 1] and seen[borders[k]] != f:
                    seen[borders[k]] = f
                    borders.append(borders[k])
            c = sibling[c]
        starts[f + 1] = len(borders)
        for k in range(starts[f], len(borders)):
            if parent[f] < 0 or front_of[borders[k]] < parent[f]:
                parent[f] = front_of[borders[k]]
        if parent[f] >= 0:
            sibling[f], child[parent[f]] = child[parent[f]], f
    return parent, starts, np.array(borders)


def _merge(parent: Indices, own: Indices, border: Indices) -> Indices:
    """Join small fronts to their parents, and return each one's new, depth-first number."""
    sizes, borders = own.tolist(), border.tolist()
    children: list[list[int]] = [[] for _ in range(len(sizes) + 1)]  # the last holds the roots
    zeros, joined = [0] * len(sizes), list(range(len(sizes)))
    for f, up in enumerate(parent.tolist()):
        candidates, children[f] = sorted(children[f], key=lambda c: -borders[c]), []
        for c in candidates:
            added = zeros[f] + zeros[c] + sizes[c] * (sizes[f] + borders[f] - borders[c])
            size = sizes[f] + sizes[c]
            few = added <= max(_FEW_ZEROS, _ZEROS_SHARE * size * (size / 2 + borders[f]))
            if few and size <= max(_LARGE, 0.7 * borders[f]):
                sizes[f], zeros[f], joined[c] = size, added, f
                children[f] += children[c]
            else:
                children[f].append(c)
        children[up].append(f)

    visited, pending = [], children[-1]
    while pending:
        visited.append(pending.pop())
        pending += children[visited[-1]]
    number = np.empty(len(sizes), np.int64)
    number[visited[::-1]] = np.arange(len(visited))
    for f in reversed(range(len(sizes))):
        number[f] = number[joined[f]]
    return number
