"""Names for array types, read-only records of arrays, and small operations on arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class ReadOnlyArrays:
    """Base of a frozen dataclass, which replaces each array field by a read-only view of it."""

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                view = value.view()
                view.setflags(write=False)
                object.__setattr__(self, name, view)


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length 1. Zero vectors stay zero."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(length > 0, length, 1)


def far_apart(points: Floats, order: Indices, reach: float) -> Iterator[int]:
    """Yield the indices in `order`, leaving out each that is within `reach` of an earlier pick.

    With the best first in `order`, the first k are the best k points that are far apart.
    """
    from scipy.spatial import KDTree  # It is slow to load, and the design commands never need it.

    tree, free = KDTree(points[order], balanced_tree=False), np.ones(len(order), bool)
    for k in range(len(order)):
        if free[k]:
            yield int(order[k])
            free[tree.query_ball_point(tree.data[k], reach)] = False
