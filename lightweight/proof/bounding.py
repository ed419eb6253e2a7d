"""Bounds on every measure at every position, from sweeps in float32 where that is good enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lightweight._common.arrays import Floats, Indices, Mask
from lightweight._common.progress import Advance, ignore
from lightweight._common.threads import each
from lightweight.errors import SolverError
from lightweight.fem.linear import LinearModel, LoadFamily, Measure
from lightweight.model.findings import Findings
from lightweight.proof.sweep import Bounds, sweep

# A float32 sweep is done again in float64 past these errors: of a peak, and at any point.
ROUNDING_LIMIT, NOISE_LIMIT = 5e-3, 2e-2
ROUNDING_MARGIN = 10  # Positions within so many measured errors of the worst are solved again.
_SPREAD, _CHECKED = 8, 2  # Rounding is measured at so many spread positions, and leaders of each.
_LEADERS, _LEADING = 6, 0.85  # So many positions, if this near the worst, get closer neighbours.
# Beside a small protrusion, a move of a twentieth of the radius can change the stress by 1%.
_FRONT_RUNNERS, _ZOOM = 2, 4  # So many of them get neighbours that are so many times closer still.
_RIVALLING = 0.6  # Beside a position that is this near the worst, a narrower patch is sought.


class Rounding(NamedTuple):
    """How far float32 was from float64.

    Stress is a small difference of displacements, so it is noisiest where the part moves most.
    That is rarely the leaders' hot spot, but it may be a rival's.
    """

    share: float  # of a position's peak
    noise: dict[str, float]  # of each measure, at any point

    def ceilings(self, name: str, peaks: Floats) -> Floats:
        """The most that a measure's float32 peaks are taken to stand for."""
        share = max(ROUNDING_MARGIN * self.share, 1e-5)
        return peaks * (1 + share) + ROUNDING_MARGIN * self.noise[name]

    def __or__(self, other: "Rounding") -> "Rounding":  # type: ignore[override]
        noise = {name: max(own, other.noise[name]) for name, own in self.noise.items()}
        return Rounding(max(self.share, other.share), noise)


@dataclass(frozen=True, eq=False)
class Swept:
    """A model, and the bounds at all of its positions."""

    model: LinearModel
    measures: Sequence[Measure]
    dtype: DTypeLike
    bounds: Bounds

    @classmethod
    def after(
        cls, known: Findings, model: LinearModel, measures: Sequence[Measure], advance: Advance
    ) -> "Swept":
        """Sweep the positions that follow the known ones, in the precision that those had."""
        dtype = float if known.rounding is None else np.float32
        bounds = Bounds(known.danger, known.envelopes) if known.positions else None
        return cls(model, measures, dtype, _completed(bounds, model, measures, dtype, advance))

    def denser(
        self, measures: Sequence[Measure], count: int = _LEADERS, zoom: float = 1
    ) -> "Swept":
        """Add closer positions round so many leaders of each measure, until all have them."""
        assert self.model.loads is not None
        more = self._with(self.model.loads.denser(self._leaders(measures, count), zoom))
        return self if more is self else more.denser(measures, count, zoom)

    def narrower(self) -> "Swept":
        """Add narrower patches beside the positions that come near to the governing stress."""
        assert self.model.loads is not None
        if not (peaks := [self.bounds.peaks[x.name] for x in self.measures if x.decisive]):
            return self
        values = np.max(peaks, axis=0)
        values[values < _RIVALLING * values.max()] = np.nan
        return self._with(self.model.loads.narrower(values))

    def _with(self, loads: LoadFamily) -> "Swept":
        if len(loads.positions) == len(self.model.positions):
            return self
        model = replace(self.model, loads=loads)
        bounds = _completed(self.bounds, model, self.measures, self.dtype, ignore)
        return replace(self, model=model, bounds=bounds)

    def _leaders(self, measures: Sequence[Measure], count: int) -> Indices:
        assert self.model.loads is not None
        found, apart = [], self.model.loads.radius / 2
        for measure in competed_for(measures):
            for competing in contests(self.model, measure):
                values = np.where(competing, self.bounds.peaks[measure.name], np.nan)
                values[values < _LEADING * np.nanmax(values)] = np.nan
                found.append(self.model.positions.distinct(values, apart, count))
        return np.unique(np.concatenate(found))

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(list(self.bounds.peaks.values())).all())


def bound_positions(
    model: LinearModel, measures: Sequence[Measure], advance: Advance, known: Findings | None = None
) -> tuple[LinearModel, Bounds, Rounding | None]:
    """Sweep all positions, and closer ones round the leaders. The model comes back with those.

    The error of float32 is measured on a spread of positions and on the leaders. It is None if
    the sweep needed float64. Unless a survey is `known`, the spread goes first, to show that early.
    """
    assert model.loads is not None
    draws = np.random.default_rng(0).random(len(model.positions))
    unchecked = model.positions.distinct(draws, 2 * model.loads.separation, _SPREAD)
    error = None
    if known is None:
        error, unchecked = _rounding(model, measures, unchecked), unchecked[:0]
        known = Findings(rounding=error.share if error else None)
    swept = Swept.after(known, model, measures, advance)
    if known.rounding is not None:
        peaks = np.array([swept.bounds.peaks[x.name] for x in competed_for(measures)])
        leaders = np.union1d(np.argsort(-peaks, axis=1)[:, :_CHECKED], unchecked)
        found = _rounding(model, measures, leaders) if swept.is_finite else None
        error = found | error if found and error else found
        if error is None:
            swept = Swept.after(Findings(), model, measures, advance)
    if not swept.is_finite:
        raise SolverError("Some stresses are not finite. Check the units and sizes in the study.")
    swept = swept.narrower().denser(measures).denser(measures, _FRONT_RUNNERS, _ZOOM)
    return swept.model, swept.bounds, error


def competed_for(measures: Sequence[Measure]) -> list[Measure]:
    """The measures that have a peak. Of the others, only the envelope is wanted."""
    return [measure for measure in measures if measure.counted.any()]


def contests(model: LinearModel, measure: Measure) -> list[Mask]:
    """For each maximum of a measure that is to be proven, the positions that compete for it."""
    load = model.positions.load if measure.listed else np.zeros(len(model.positions))
    return [load == number for number in np.unique(load)]


def _completed(
    first: Bounds | None,
    model: LinearModel,
    measures: Sequence[Measure],
    dtype: DTypeLike,
    advance: Advance,
) -> Bounds:
    """The bounds at all the model's positions, given those at the first of them."""
    known = len(first.peaks[measures[0].name]) if first else 0
    if first and known == len(model.positions):
        return first
    rest = sweep(model, measures, np.arange(known, len(model.positions)), dtype, advance)
    return first.joined(rest) if first else rest


def _rounding(model: LinearModel, measures: Sequence[Measure], chosen: Indices) -> Rounding | None:
    """The error of float32 at the chosen positions, or None if it is too large."""
    measures = competed_for(measures)
    single, double = each(lambda t: sweep(model, measures, chosen, t), (np.float32, float))
    shares, noise = [], {}
    for measure in measures:
        name, exact = measure.name, double.peaks[measure.name]
        largest = max(
            double.envelopes[m.name].values.max() for m in measures if m.unit == measure.unit
        )
        scale = np.maximum(exact, 0.1 * largest + 1e-300)
        shares.append((np.abs(single.peaks[name] - exact) / scale).max())
        noise[name] = float(
            np.abs(single.envelopes[name].values - double.envelopes[name].values).max()
        )
        if not (shares[-1] <= ROUNDING_LIMIT and noise[name] <= NOISE_LIMIT * largest):
            return None
    return Rounding(float(max(shares)), noise)
