"""Solving for a block of load cases at once.

A block `u` has a row for each unknown, then as many spare rows as the largest front has unknowns
of its own. It has a column for each case, and its width is a multiple of the lanes in `span`.
"""

import numpy as np

from lightweight._common.arrays import Floats, Indices
from lightweight._common.lanes import (
    VECTOR_BYTES,
    Number,
    Span,
    inlined,
    item,
    kernel,
    load,
    prefetch,
    store,
    variable,
    zeros,
)

_CHUNK = 1536  # rows of `u` that stay in the second-level cache together
_PITCH = _CHUNK + 16  # Rows that are a power of two apart would compete for the first-level cache.


@kernel
def substitute(
    span: Span,
    tree: tuple[Indices, Indices, Indices, Indices, Indices, Indices],
    factor: Floats,
    forces: tuple[Indices, Indices, Floats],
    supports: tuple[Indices, Floats],
    u: Floats,
) -> None:
    """Fill `u` with the displacements under `forces`, a CSR matrix with a row for each case.

    Nodes are numbered by rank. `tree` is a `Tree`'s parent, first, starts, borders and offsets,
    and then each node's front. `u` sets the precision: a float64 factor is rounded as it is read
    into a float32 block. `supports` is each node's row in the projectors on to its free directions
    (-1 if all are free), and those projectors. What acts along the other directions is dropped.

    Going up, only fronts with a load at or below them do any work, so neighbouring loads make
    a cheap block. Coming down, every other front takes one product: u₁ = W·u₂.
    """
    parent, first, starts, borders, offsets, front_of = tree
    slot, free = supports
    width, flat, spare = u.shape[1], u.reshape(-1), first[-1]
    loaded, counting = np.zeros(len(parent), np.bool_), np.arange(len(u) // 3)
    scratch = np.empty(_CHUNK, np.int64), np.empty(6 * _PITCH, u.dtype)
    one = variable(1)
    for unknown in forces[1]:
        f = front_of[unknown // 3]
        while f >= 0 and not loaded[f]:
            loaded[f] = True
            flat[3 * first[f] * width : 3 * first[f + 1] * width] = 0
            f = parent[f]
    for case in range(len(forces[0]) - 1):
        for k in range(forces[0][case], forces[0][case + 1]):
            node, axis = forces[1][k] // 3, forces[1][k] % 3
            if slot[node] < 0:
                u[3 * node + axis, case] += forces[2][k]
            for i in range(3 if slot[node] >= 0 else 0):
                u[3 * node + i, case] += forces[2][k] * free[slot[node], axis, i]

    for f in range(len(parent)):
        if loaded[f]:
            own, border = counting[first[f] : first[f + 1]], borders[starts[f] : starts[f + 1]]
            w = factor[offsets[f] + 9 * len(own) ** 2 :]
            _multiply(span, w, one, 3 * len(border), border, own, u, 1.0, scratch)
    for f in range(len(parent) - 1, -1, -1):
        own, border = counting[first[f] : first[f + 1]], borders[starts[f] : starts[f + 1]]
        if loaded[f]:
            source, target = flat[3 * first[f] * width :], flat[3 * spare * width :]
            for k in range(3 * len(own) * width):
                target[k] = source[k]
            copied = counting[spare : spare + len(own)]
            _multiply(span, factor[offsets[f] :], 3 * len(own), one, own, copied, u, 0.0, scratch)
        w = factor[offsets[f] + 9 * len(own) ** 2 :]
        _multiply(span, w, 3 * len(border), one, own, border, u, 1.0 * loaded[f], scratch)


@kernel
def _multiply(
    span: Span,
    a: Floats,
    down: int,
    across: int,
    outs: Indices,
    ins: Indices,
    u: Floats,
    keep: float,
    scratch: tuple[Indices, Floats],
) -> None:
    """u[outs] = keep·u[outs] + A·u[ins] for lists of nodes, with A[i, j] = a[i·down + j·across].

    Two nodes' sums stay in registers while the scratch arrays list the rows of `u` to add, and
    hold those two nodes' rows of A in the precision of `u`.
    """
    rows, panel = scratch
    width, lanes = u.shape[1], len(span) * VECTOR_BYTES // u.itemsize
    for start in range(0, max(1, 3 * len(ins)), len(rows)):
        count = min(len(rows), 3 * len(ins) - start)
        for k in range(count):
            rows[k] = (3 * ins[(start + k) // 3] + (start + k) % 3) * width
        # The CPU does not foresee our walk through A, so each step asks for what a later one needs.
        ahead = 6 * down if across == 1 else 128 // a.itemsize
        pace = 6 if across == 1 and count == down else across
        for i in range(0, len(outs), 2):
            j = min(i + 1, len(outs) - 1)  # If the count is odd, the last node pairs with itself.
            upper, lower = 3 * i * down + start * across, 3 * j * down + start * across
            _copy_rows(a, upper, down, across, count, panel, 0)
            _copy_rows(a, lower, down, across, count, panel, 3 * _PITCH)
            for column in range(0, width, lanes):
                p, q = 3 * item(outs, i) * width + column, 3 * item(outs, j) * width + column
                if keep or start:
                    p0, p1, p2 = node_lanes(span, u, p)
                    q0, q1, q2 = node_lanes(span, u, q)
                else:
                    p0 = p1 = p2 = q0 = q1 = q2 = zeros(span, u)
                for k in range(count):
                    prefetch(a, upper + ahead + k * pace)
                    x = load(span, u, item(rows, k) + column)
                    p0 += item(panel, k) * x
                    p1 += item(panel, k + _PITCH) * x
                    p2 += item(panel, k + 2 * _PITCH) * x
                    q0 += item(panel, k + 3 * _PITCH) * x
                    q1 += item(panel, k + 4 * _PITCH) * x
                    q2 += item(panel, k + 5 * _PITCH) * x
                store(u, p, p0)
                store(u, p + width, p1)
                store(u, p + 2 * width, p2)
                store(u, q, q0)
                store(u, q + width, q1)
                store(u, q + 2 * width, q2)


@inlined
def _copy_rows(
    a: Floats, first: int, down: int, across: int, count: int, panel: Floats, to: int
) -> None:
    """Copy `count` entries of each of one node's three rows. Unsigned indices are vectorised."""
    if across == 1:
        for r in range(3):
            source, target = np.uint64(first + r * down), np.uint64(to + r * _PITCH)
            for k in range(np.uint64(count)):
                panel[target + k] = a[source + k]
    else:
        for step in range(count):
            for r in range(3):
                panel[np.uint64(to + r * _PITCH + step)] = item(a, first + r * down + step * across)


@inlined
def node_lanes(span: Span, u: Floats, at: int) -> tuple[Number, Number, Number]:
    """Load the three rows of one node, from flat index `at`."""
    return load(span, u, at), load(span, u, at + u.shape[1]), load(span, u, at + 2 * u.shape[1])
