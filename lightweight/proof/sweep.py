"""Solving many positions: quickly for bounds on all of them, exactly for a few."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from lightweight._common import machine
from lightweight._common.arrays import Floats, Indices
from lightweight._common.lanes import HALF, NARROW, VECTOR_BYTES
from lightweight._common.progress import Advance, ignore
from lightweight._common.threads import each
from lightweight.fem.linear import LinearModel, Measure
from lightweight.model.findings import Envelope, Peak
from lightweight.model.positions import Positions
from lightweight.proof.directions import frames, outlines, search
from lightweight.proof.peaks import reduce_block

# So many positions are solved together, in whole tiles. A wider block loads more of the tree.
BLOCK = 64 if VECTOR_BYTES == 64 else 48
_EXACT_BLOCK = 32  # load cases in one exact solve, each of which reads the whole factor

Solved = dict[tuple[str, int], Peak]  # by the measure's name and the position


@dataclass(frozen=True, eq=False)
class Bounds:
    """What a sweep shows of each measure, by its name."""

    peaks: dict[str, Floats]  # (positions,)
    envelopes: dict[str, Envelope]

    def joined(self, other: "Bounds") -> "Bounds":
        """These positions, then the other's."""
        peaks = {name: np.append(own, other.peaks[name]) for name, own in self.peaks.items()}
        return Bounds(peaks, {k: own | other.envelopes[k] for k, own in self.envelopes.items()})


def sweep(
    model: LinearModel,
    measures: Sequence[Measure],
    chosen: Indices,
    dtype: DTypeLike,
    advance: Advance = ignore,
) -> Bounds:
    """Each measure at the chosen positions. It is an upper bound where directions vary."""
    positions, itemsize = model.positions, np.dtype(dtype).itemsize
    span = HALF if dtype == np.float32 else NARROW  # Float64 is mostly for a few positions.
    groups: dict[object, list[Measure]] = {}
    for measure in measures:
        groups.setdefault((measure.field, measure.rule), []).append(measure)
    fields = [_field(model, group, dtype) for group in groups.values()]
    peaks = {measure.name: np.full(len(positions), np.nan) for measure in measures}
    running: dict[int, list[tuple[Floats, Indices]]] = {}  # each thread's envelope of each group

    def solve(block: tuple[int, Indices]) -> None:
        cases, members = block
        members = np.pad(
            members, (0, -len(members) % (len(span) * VECTOR_BYTES // itemsize)), "edge"
        )
        u = model.push(members, frames(positions, members, cases).swapaxes(0, 1)[:cases], dtype)
        points, every_way = outlines(positions, members, cases)
        outline = (cases, np.array(points, dtype, order="C"), every_way)
        if (thread := threading.get_ident()) not in running:
            sizes = [len(counted) for *_, counted in fields]
            running[thread] = [(np.zeros(n, dtype), np.full(n, members[0])) for n in sizes]
        for group, field, envelope in zip(groups.values(), fields, running[thread], strict=True):
            found = np.zeros((len(group), len(members)), dtype)
            reduce_block(span, field, u, outline, members, (found, *envelope))
            for measure, values in zip(group, found, strict=True):
                peaks[measure.name][members] = values

    size = BLOCK * 4 // itemsize
    blocks = _blocks(positions, chosen, size)
    each(solve, blocks, advance, threads_for(model, blocks[0][0] * size * itemsize))
    envelopes: dict[str, Envelope] = {}
    for group, *of_threads in zip(groups.values(), *running.values(), strict=True):
        values, owners = (np.array(arrays) for arrays in zip(*of_threads, strict=True))
        rows = np.argsort(group[0].field.points)
        best = values.argmax(axis=0)[rows], rows
        envelopes |= {m.name: Envelope(values[best].astype(float), owners[best]) for m in group}
    return Bounds({name: values[chosen] for name, values in peaks.items()}, envelopes)


def _field(model: LinearModel, group: list[Measure], dtype: DTypeLike) -> tuple:
    """Measures with one map and one rule, as `reduce_block` takes them."""
    field = group[0].field
    constant = model.under_constant(field)
    constant = constant[field.points] if len(constant) else constant
    counted = np.column_stack([measure.counted for measure in group])[field.points]
    return field.rows(dtype), group[0].rule, constant, counted


def worst_at(model: LinearModel, measure: Measure, chosen: Indices) -> list[Peak]:
    """In float64, a measure's peak at each of the chosen positions, in its worst direction."""
    found = worst_of_each(model, {measure: chosen})
    return [found[measure.name, i] for i in chosen.tolist()]


def worst_of_each(model: LinearModel, wanted: Mapping[Measure, Iterable[int]]) -> Solved:
    """The same for several measures at positions of their own, which share their solves."""
    positions, found = model.positions, Solved()
    asked = {measure: set(map(int, own)) for measure, own in wanted.items()}
    constants = {x.field: model.under_constant(x.field) for x, own in asked.items() if own}
    everyone, freedom = np.array(sorted(set().union(*asked.values())), int), positions.freedom

    def solve(members: Indices) -> None:
        counts = freedom[members]
        axes = [frames(positions, members[k : k + 1], cases)[0] for k, cases in enumerate(counts)]
        directions = np.vstack([own[:cases] for own, cases in zip(axes, counts, strict=True)])
        u = model.push(members.repeat(counts), directions[None])
        for field, constant in constants.items():
            tensors = np.split(field.apply(u, len(directions)), counts.cumsum()[:-1])
            for i, own, frame in zip(members.tolist(), tensors, axes, strict=True):
                allowed = positions.axes_of(i), positions.friction[i]
                for measure in (x for x in asked if x.field is field and i in asked[x]):
                    counted = np.array(measure.counted)
                    value, point, d = search(measure.rule, own, constant, frame, counted, *allowed)
                    found[measure.name, i] = Peak(value, i, point, d)

    blocks = _clusters(positions.points, everyone, _EXACT_BLOCK // freedom[everyone].max(initial=1))
    each(solve, blocks, threads=threads_for(model, 3 * 8 * _EXACT_BLOCK))
    return dict(sorted(found.items()))


def threads_for(model: LinearModel, bytes_per_unknown: int) -> int:
    """As many threads as the memory allows, if each needs so much."""
    room = 0.8 * machine.free_memory() / (bytes_per_unknown * model.constant.size)
    return max(1, min(machine.cores(), int(room)))


def _blocks(positions: Positions, chosen: Indices, size: int) -> list[tuple[int, Indices]]:
    """Up to `size` close positions with equally many cases. The costliest come first."""
    freedom = positions.freedom[chosen]
    return [
        (cases, members)
        for cases in (3, 2, 1)
        for members in _clusters(positions.points, chosen[freedom == cases], size)
    ]


def _clusters(points: Floats, members: Indices, size: int) -> list[Indices]:
    """Halve across the longest axis, again and again. Only the last cluster may be short."""
    if len(members) <= size:
        return [members] if len(members) else []
    offsets = points[members] - points[members].mean(axis=0)
    ordered = members[np.argsort(offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1])]
    cut = -(-len(members) // size) // 2 * size
    return _clusters(points, ordered[:cut], size) + _clusters(points, ordered[cut:], size)
