"""Positions on a flat grid, and oracles that need no solver."""

import numpy as np

from lightweight import screening
from lightweight.model import Criterion
from lightweight.model.oracle import Responses
from lightweight.model.positions import Positions


def grid(rows, columns, *, free=False):
    """Pushed down, or with `free` in any direction."""
    n, number = rows * columns, np.arange(rows * columns).reshape(rows, columns)
    pairs = [(number[:-1], number[1:]), (number[:, :-1], number[:, 1:])]
    up = np.tile([0.0, 0.0, 1.0], (n, 1))
    return Positions(
        points=np.c_[*np.divmod(np.arange(n), columns), np.zeros(n)],
        faces=np.zeros(n, int),
        normals=up,
        load=np.zeros(n, int),
        force=np.ones(n),
        friction=np.zeros(n),
        axes=np.empty((0, 3)) if free else -up,
        starts=np.arange(n + 1) * (not free),
        edges=np.vstack([np.c_[a.ravel(), b.ravel()] for a, b in pairs]),
    )


def bump(positions):
    i, j, _ = positions.points.T
    return np.exp(-((i - 6) ** 2 + (j - 12) ** 2) / 50)


class Lookup:
    """Gives only the peak, and notes the size of each call."""

    def __init__(self, peaks):
        self.peaks, self.calls = peaks, []

    def solve(self, positions, directions):
        self.calls.append(len(positions))
        return Responses(self.peaks[positions])


def screen(positions, oracle, budget=None, enough=np.inf, **settings):
    chosen, counted = screening.Settings(**settings), np.ones(1, bool)
    return screening.screen(positions, oracle, Criterion(), counted, chosen, budget, enough=enough)
