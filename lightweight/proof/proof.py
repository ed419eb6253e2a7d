"""The proof that no position is worse: bound all of them, then solve the contenders exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightweight._common.arrays import Floats, Indices
from lightweight._common.progress import Advance, ignore
from lightweight.errors import SolverError
from lightweight.fem.linear import LinearModel, Measure
from lightweight.model.criteria import evaluate
from lightweight.model.findings import NO_DIRECTION, NO_POSITION, PLACES, Findings
from lightweight.proof.bounding import Rounding, Swept, bound_positions, competed_for, contests
from lightweight.proof.contenders import tightened
from lightweight.proof.directions import TOLERANCE
from lightweight.proof.sweep import Bounds, Solved, sweep, worst_of_each

_FOLLOWED = 2  # A survey adds positions round so many leaders of each measure that may govern.
_MANY = 16  # More contenders than this are first thinned out by a float64 sweep.


def prove(
    model: LinearModel,
    measures: Sequence[Measure],
    advance: Advance = ignore,
    known: Findings | None = None,
) -> Findings:
    """The largest value of each measure, over all positions, directions and counted points.

    `known` is a `survey` of the model's first positions, which are then not swept again.
    """
    if model.loads is None:
        return with_constant_case(Findings(proven=True), model, measures)
    model, bounds, error = bound_positions(model, measures, advance, known)
    first = {x: _first_solves(model, x, bounds, PLACES * x.listed) for x in competed_for(measures)}
    peaks = _with_solved(known.peaks if known else {}, model, first)
    ceilings = _ceilings(peaks, model, list(first), bounds, error)
    for measure in first:
        peaks = _with_contenders(peaks, model, measure, ceilings[measure.name])
    findings = _findings(model, bounds, peaks, error.share if error else None)
    return with_constant_case(replace(findings, proven=True), model, measures)


def survey(
    model: LinearModel, measures: Sequence[Measure], known: Findings, advance: Advance = ignore
) -> Findings:
    """A cheaper look than `prove`, which shows whether a mesh is worth a proof.

    It takes the rounding of `known` on trust, adds positions only round the leaders of the
    decisive measures, and solves only each measure's highest bound.
    """
    swept = Swept.after(known, model, measures, advance)
    swept = swept.denser([measure for measure in measures if measure.decisive], _FOLLOWED)
    model, bounds = swept.model, swept.bounds
    first = {x: _first_solves(model, x, bounds, 0) for x in competed_for(measures)}
    findings = _findings(model, bounds, _with_solved(known.peaks, model, first), known.rounding)
    return with_constant_case(findings, model, measures)


def with_constant_case(
    findings: Findings, model: LinearModel, measures: Sequence[Measure]
) -> Findings:
    """Add the case without the moving force, since that force can relieve the constant loads."""
    if model.loads is not None and not model.constant.any():
        return findings
    u = model.solve(model.constant[None])
    values = {m.name: (evaluate(m.rule, m.field.apply(u, 1)[0]), m.counted) for m in measures}
    return findings.with_case(NO_POSITION, NO_DIRECTION, values)


def check_proof(proven: float, *, field_peak: float | None = None, screened: float = 0.0) -> None:
    """Refuse a proven value that is not the peak of its own field, or that screening beat."""
    other = max(proven, screened) if field_peak is None else field_peak
    if not abs(other - proven) <= 10 * TOLERANCE * proven:
        raise SolverError(
            f"The proof failed its own check: it gives {proven:.6g}, but a case solved by itself "
            f"gives {other:.6g}. This is a fault in "
            "Lightweight or in its installation. Reinstall it, and report the study if it recurs."
        )


def _findings(
    model: LinearModel, bounds: Bounds, peaks: Solved, rounding: float | None
) -> Findings:
    danger = {name: values.copy() for name, values in bounds.peaks.items()}
    for (name, position), peak in peaks.items():
        if position != NO_POSITION:
            danger[name][position] = peak.value
    return Findings(model.positions, peaks, bounds.envelopes, danger, rounding=rounding)


def _first_solves(model: LinearModel, measure: Measure, bounds: Bounds, places: int) -> Indices:
    """The highest bound of each contest, and those of so many distinct places."""
    assert model.loads is not None
    values = bounds.peaks[measure.name]
    highest = [np.where(own, values, -1).argmax() for own in contests(model, measure)]
    return np.union1d(model.positions.distinct(values, model.loads.separation, places), highest)


def _with_solved(peaks: Solved, model: LinearModel, wanted: dict[Measure, Indices]) -> Solved:
    """The peaks, with those of the wanted positions that they lack."""
    missing = {x: [i for i in own if (x.name, i) not in peaks] for x, own in wanted.items()}
    return peaks | worst_of_each(model, missing)


def _ceilings(
    peaks: Solved,
    model: LinearModel,
    measures: Sequence[Measure],
    bounds: Bounds,
    error: Rounding | None,
) -> dict[str, Floats]:
    """The most that each position can give. Many contenders are thinned out in float64."""
    if error is None:
        return bounds.peaks
    ceilings = {x.name: error.ceilings(x.name, bounds.peaks[x.name]) for x in measures}
    crowds = {}
    for measure in measures:
        solved, own = _solved_values(peaks, model, measure), ceilings[measure.name]
        above = [x & (own > np.nanmax(solved[x])) for x in contests(model, measure)]
        if (contenders := np.any(above, axis=0) & np.isnan(solved)).sum() > _MANY:
            crowds[measure] = contenders
    if crowds:
        chosen = np.flatnonzero(np.any(list(crowds.values()), axis=0))
        for name, values in sweep(model, list(crowds), chosen, float).peaks.items():
            ceilings[name][chosen] = values
    return ceilings


def _solved_values(peaks: Solved, model: LinearModel, measure: Measure) -> Floats:
    """(positions,): a measure's exact peaks, and NaN where there is none yet."""
    values = np.full(len(model.positions), np.nan)
    for (name, position), peak in peaks.items():
        if name == measure.name and position != NO_POSITION:
            values[position] = peak.value
    return values


def _with_contenders(
    peaks: Solved, model: LinearModel, measure: Measure, ceilings: Floats
) -> Solved:
    """Solve exactly, by falling ceiling, until none is above the best solved value."""
    peaks = dict(peaks)

    def solve(chosen: Indices) -> Floats:
        peaks.update(_with_solved(peaks, model, {measure: chosen}))
        return np.array([peaks[measure.name, position].value for position in chosen])

    solved = _solved_values(peaks, model, measure)
    loose = np.isnan(solved)
    values = np.where(loose, ceilings, solved)
    for competing in contests(model, measure):
        tightened(np.where(competing, values, -1), loose & competing, solve, 1 + TOLERANCE)
    return peaks
