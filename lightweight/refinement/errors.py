"""Estimated errors at a set of places, and the element sizes that would settle them."""

from dataclasses import dataclass, replace

import numpy as np

from lightweight._common.arrays import Floats, Indices

DOUBT = 2  # A lower place is safe if this many times its error would not lift it to the peak.
AHEAD = 0.6  # of the allowed error: what a round aims for, so that it may be the last
LEAST_GAIN = 1.5  # A place that asks for smaller elements asks for at least so much smaller.
# Along a corner, a stress rises as positions are added beside it. So a reading within this share of
# the peak is refined as if it were the peak.
RIVAL = 0.1
_ALONG = np.linspace(-0.4, 0.4, 5)


@dataclass(frozen=True, eq=False)
class Sizes:
    """Places, and the element size that each asks for."""

    points: Floats  # (q, 3)
    wanted: Floats  # (q,)

    def __add__(self, other: "Sizes") -> "Sizes":
        return Sizes(np.vstack([self.points, other.points]), np.append(self.wanted, other.wanted))


@dataclass(frozen=True, eq=False)
class LocalErrors:
    """A stress and its estimated error at each of some places."""

    points: Floats  # (q, 3)
    sizes: Floats  # (q,) of the elements there
    values: Floats  # (q,)
    errors: Floats  # (q,)
    owners: Indices  # (q,) the position that causes each value
    order: float = 2  # The error falls with this power of the element size.
    stretch: Floats | None = None  # (q, 3) Each place stands for a line of this span, if given.
    lasting: Floats | float = 0.0  # more error, which is stated but draws no refinement

    def stated(self, peak: float) -> float:
        """The whole error of a peak, as a share of it."""
        return replace(self, errors=self.errors + self.lasting).share_of(peak)

    def potential(self, count: int) -> Floats:
        """(positions,): the most that each position's places could truly carry."""
        most = np.zeros(count + 1)  # The last entry takes the constant loads' places.
        np.maximum.at(most, self.owners, self.values + DOUBT * self.errors)
        return most[:-1]

    def share_of(self, peak: float) -> float:
        """The error of a peak, to which a lower place adds less by the room that it has to grow."""
        excess = self.errors - (peak - self.values).clip(0) / DOUBT
        return float(excess.max(initial=0) / max(peak, 1e-300))

    def sizes_for(self, peak: float, accuracy: float, margin: float = 1) -> Sizes:
        """The sizes that should bring that error within a `margin` of what the accuracy allows."""
        rival = peak if self.stretch is None else (1 - RIVAL) * peak
        allowed = margin * (accuracy * peak + (rival - self.values).clip(0) / DOUBT)
        asks = self.errors > (1 + AHEAD) / 2 * allowed
        gain = (self.errors[asks] / (AHEAD * allowed[asks])) ** (1 / self.order)
        points, wanted = self.points[asks], self.sizes[asks] / gain.clip(LEAST_GAIN)
        if self.stretch is None:
            return Sizes(points, wanted)
        # The finer mesh is read all along the line, so all of it needs the size.
        points = points[:, None] + _ALONG[:, None] * self.stretch[asks, None]
        return Sizes(points.reshape(-1, 3), wanted.repeat(len(_ALONG)))
