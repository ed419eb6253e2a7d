"""How far each proven stress may be from its converged value, and where that error lies.

pipelines/accuracy tests the constants here against independent references, and fits the gains.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from lightweight import meshing
from lightweight._common.arrays import Floats, Indices
from lightweight.corners import Judged, Readings
from lightweight.corners.curves import CURVED
from lightweight.fem.probes import around_probe
from lightweight.model.findings import (
    CURVE,
    JOINT,
    JUMP,
    NO_POSITION,
    NOTCH,
    SECTION,
    SMOOTH,
    STRESS,
    Envelope,
    Findings,
)
from lightweight.part import EDGES, around_nodes, mean_thickness
from lightweight.refinement.contact import (
    at_sheared_border,
    lasting_errors,
    under_loads,
    unfelt_pressures,
)
from lightweight.refinement.errors import AHEAD, DOUBT, LEAST_GAIN, LocalErrors, Sizes
from lightweight.refinement.jumps import Jumps, jumps_at_nodes
from lightweight.refinement.thin_spots import thin_spots
from lightweight.surface import Setup

GAIN = 2.1  # A jump that is a share j of the stress leaves an error of GAIN·j^1.5 of it.
# The error is at most these many jumps: in a hole or a fillet that the mesh follows, and elsewhere.
CURVE_GAIN, MOST_GAIN = 0.45, 1.5
# Where the elements are as large as a reading's scale, its error is this share. Then its order.
READINGS = {NOTCH: (0.04, 2.0), SECTION: (0.06, 1.3), JOINT: (0.02, 1.5)}
OF_JUMPS = 20  # A reading's error is at most so many times the jumps round it.
RIPPLE = 2.0  # the error, as a share, of a gap to the true surface as large as the element or wall
WARM = 0.2  # of the peak: above this, a node's distance from the true surface is measured
MARGINS, FEW = (1, 0.85, 0.7), 0.003  # of the allowed error, and of the nodes
FAINT = 0.05  # of the peak: a probe's error is a share of no less than this


@dataclass(frozen=True, eq=False)
class Estimate:
    """The estimated errors of the answer on one mesh."""

    accuracy: float  # the overall error at which the answer has settled
    errors: dict[str, float]  # of each measure, as a share of its own worst value
    overall: float  # of whatever could govern, as a share of the governing value
    worst_at: Floats  # (3,) where that error lies
    sizes: Sizes  # what the next mesh needs, in the part as given
    potential: Floats  # (positions,) MPa: the most that each could cause, given the errors
    sheared: bool = False  # The governing stress is at a load's border, where it has no limit.

    def with_stiffness(self, name: str, setup: Setup, shares: Floats, allowed: float) -> "Estimate":
        """Add a measure that is too low by the sum of these (elements,) shares of its energy.

        It has settled once that sum is within `allowed`. The error of an element goes with the
        seventh power of its size, and the cheapest mesh has the same error in each.
        """
        part, error = setup.structure.part, float(shares.sum())
        errors = self.errors | {name: error}
        centres = setup.mirrors.fold(part.nodes[part.elements[:, :4]].mean(axis=1))
        overall = error * self.accuracy / allowed
        worst_at = centres[shares.argmax()] if overall > self.overall else self.worst_at
        sizes = self.sizes
        if error > allowed:
            each = (AHEAD * allowed / (shares ** (3 / 7)).sum()) ** (7 / 4)
            gain = (shares / each) ** (1 / 7)
            asks = gain >= min(LEAST_GAIN, float(np.quantile(gain[gain > 0], 0.9)))
            sizes += Sizes(centres[asks], part.element_sizes[asks] / gain[asks].clip(LEAST_GAIN))
        return replace(
            self, errors=errors, overall=max(overall, self.overall), worst_at=worst_at, sizes=sizes
        )


def estimate(
    meshed: meshing.Meshed,
    setup: Setup,
    judged: Judged,
    jumps: Jumps,
    findings: Findings,
    case: tuple[Floats, Floats],
    accuracy: float,
) -> Estimate:
    """Estimate the error at every node and reading, under the load that is worst for each.

    `case` is the stress at the nodes and the jumps in the worst case, under which probes are read.
    """
    level = max(1e-300, judged.governing(findings))
    stress = np.array(findings.envelopes[SMOOTH].values)
    if len(judged.curves):
        stress[nodes := judged.sides.node[judged.curves]] = 0
        np.maximum.at(stress, nodes, findings.envelopes[CURVE].values)
    sources = {SMOOTH: _at_nodes(meshed, setup, judged, jumps, findings, stress, level)}
    peaks = {SMOOTH: max(findings.worst(name).value for name in judged.at_nodes)}
    raw_jumps = around_nodes(jumps.nodes, findings.envelopes[JUMP].values, len(stress))
    for name, readings in judged.readings.items():
        peaks[name], envelope = findings.worst(name).value, findings.envelopes[name]
        source = _of_readings(setup, readings, envelope, raw_jumps, *READINGS[name])
        lasting = lasting_errors(setup, findings, name, readings.at)
        sources[name] = replace(source, lasting=lasting.repeat(readings.elements.shape[1]))
    errors = {name: source.stated(peaks[name]) for name, source in sources.items()}

    to_settle = [source for name, source in sources.items() if name in judged.decisive]
    to_settle += [
        unfelt_pressures(setup, findings, level),
        thin_spots(setup, judged.walls, findings, level),
        _at_probes(setup, judged, jumps, case, level, findings.worst(STRESS).position),
    ]
    shares = [source.share_of(level) for source in to_settle]
    worst = to_settle[int(np.argmax(shares))]
    excess = worst.errors - (level - worst.values) / DOUBT
    sizes = _sizes(to_settle, level, accuracy, FEW * len(stress))
    sizes = Sizes(setup.mirrors.fold(sizes.points), sizes.wanted)
    peak = findings.worst(SMOOTH)
    sheared = peak.value >= level and at_sheared_border(setup, peak)
    count = len(findings.positions or ())
    potential = np.max([source.potential(count) for source in to_settle], axis=0)
    worst_at = worst.points[excess.argmax()]
    return Estimate(accuracy, errors, max(shares), worst_at, sizes, potential, sheared)


def without_harmless_jumps(
    setup: Setup, jumps: Jumps, findings: Findings, survey: Findings, level: float
) -> Findings:
    """The findings, with the survey's jump wherever the largest is that of a harmless position.

    Under a patch that wraps round an edge, the jumps never shrink. If no error could lift such a
    position to the governing stress `level`, they must not pass for the error of one that leads.
    """
    every, leading = findings.envelopes[JUMP], survey.envelopes[JUMP]
    most_error = MOST_GAIN * every.values * np.sqrt(setup.boundary.turns[jumps.at].clip(1))
    harmless = findings.danger[STRESS][every.owner] + DOUBT * most_error < level
    harmless &= every.owner != NO_POSITION
    kept = Envelope(every.values * ~harmless, every.owner) | leading
    return replace(findings, envelopes=findings.envelopes | {JUMP: kept})


def _sizes(sources: list[LocalErrors], level: float, accuracy: float, few: float) -> Sizes:
    """What the next mesh needs. While only a `few` places ask, those that nearly do join them.

    A round costs far more than they do, and any of them could call for another.
    """
    asked = [
        reduce(add, (x.sizes_for(level, accuracy, share) for x in sources)) for share in MARGINS
    ]
    return next((sizes for sizes in asked[::-1] if len(sizes.wanted) <= few), asked[0])


def _at_nodes(
    meshed: meshing.Meshed,
    setup: Setup,
    judged: Judged,
    jumps: Jumps,
    findings: Findings,
    stress: Floats,
    level: float,
) -> LocalErrors:
    part, smooth = setup.structure.part, judged.smooth
    jump = jumps_at_nodes(setup, jumps, findings.envelopes[JUMP].values, smooth)
    errors, lasting = under_loads(setup, findings, stress, jump, _from_jumps(setup, jump, stress))
    warm = np.flatnonzero(smooth & (stress > WARM * level))
    errors = np.maximum(errors, RIPPLE * _gaps_to_surface(meshed, setup, warm) * stress)
    if setup.model.clearance:
        stress = _raised_at_border(setup, stress)
        errors += (stress - level).clip(0)
    owners = findings.envelopes[SMOOTH].owner[smooth]
    places = part.nodes[smooth], part.spacing[smooth]
    return LocalErrors(*places, stress[smooth], errors[smooth], owners, lasting=lasting[smooth])


def _from_jumps(setup: Setup, jump: Floats, stress: Floats) -> Floats:
    """(n,) MPa. Averaging at the nodes gains an order over the elements' own stress.

    In a hole or a fillet that is smaller than its elements, most of the peak is yet to appear.
    """
    turn = setup.boundary.turns
    most = np.where((turn > CURVED) & (turn < 1), CURVE_GAIN, MOST_GAIN)
    gain = np.minimum(GAIN * np.sqrt(jump / stress.clip(1e-300)), most)
    return jump * gain * np.sqrt(turn.clip(1))


def _of_readings(
    setup: Setup, readings: Readings, envelope: Envelope, jumps: Floats, share: float, order: float
) -> LocalErrors:
    """The error of a notch or a section stress follows from the size of the elements it reads.

    Where the (n,) jumps show an even stress, as along the corner of a beam, it is less.
    """
    stress = envelope.values
    sizes = setup.structure.part.element_sizes[readings.elements]
    coarseness = sizes / readings.scale[:, None]
    shares = share * np.reshape(readings.sharpness, (-1, 1)) * coarseness**order
    # However coarse the mesh is, the reading is no further below its limit than a crack's would be.
    errors = np.minimum(shares, np.sqrt(coarseness) / 2) * stress[:, None]
    nodes = setup.structure.part.elements[readings.elements, :4]
    errors = np.minimum(errors, OF_JUMPS * jumps[nodes].max(axis=(1, 2))[:, None])
    values, owners = stress.repeat(sizes.shape[1]), envelope.owner.repeat(sizes.shape[1])
    stretch = None if readings.stretch is None else readings.stretch.repeat(sizes.shape[1], axis=0)
    points = readings.samples.reshape(-1, 3)
    return LocalErrors(points, sizes.ravel(), values, errors.ravel(), owners, order, stretch)


def _raised_at_border(setup: Setup, stress: Floats) -> Floats:
    """(n,): the stress, raised to what it is where a node's edges enter the user's clearance."""
    part, counted = setup.structure.part, setup.structure.counted
    mixed = part.elements[np.ptp(counted[part.elements].astype(int), axis=1) > 0]
    pairs = np.stack([mixed[:, EDGES], mixed[:, 4:, None].repeat(2, axis=2)], -1).reshape(-1, 2)
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    inner, outer = pairs[counted[pairs[:, 0]] & ~counted[pairs[:, 1]]].T
    room = setup.beyond_clearance(part.nodes[inner]).clip(0)
    share = room / (room - setup.beyond_clearance(part.nodes[outer])).clip(1e-300)
    # Towards a singular place stress is convex, and its inverse is nearer to a straight line.
    low, high = stress[inner].clip(1e-9), stress[outer].clip(1e-9)
    raised = stress.copy()
    np.maximum.at(raised, inner, 1 / ((1 - share) / low + share / high))
    return raised


def _gaps_to_surface(meshed: meshing.Meshed, setup: Setup, nodes: Indices) -> Floats:
    """(n,): at these nodes, the gap between the faces and the true surface, over their size."""
    part, given = meshed.part, setup.given_nodes
    wanted = np.zeros(len(part.nodes), bool)
    wanted[given[nodes]] = True
    faces = np.flatnonzero(wanted[part.faces].any(axis=1))
    # A gap that refinement cannot close must not count for more as the elements shrink.
    thickness = mean_thickness(setup.volume, float(setup.boundary.areas.sum()))
    sizes = part.element_sizes[part.face_elements[faces]].clip(thickness)
    shares = meshing.unresolved(meshed, faces) / sizes
    return (wanted * around_nodes(part.faces[faces], shares, len(wanted)))[given]


def _at_probes(
    setup: Setup,
    judged: Judged,
    jumps: Jumps,
    case: tuple[Floats, Floats],
    level: float,
    owner: int,
) -> LocalErrors:
    """Each probe's error as a share of its own stress, scaled as if that stress were `level`."""
    part, shares = setup.structure.part, []
    stress = setup.structure.weighted(case[0])
    at_nodes = jumps_at_nodes(setup, jumps, case[1], judged.smooth)
    points = np.array([probe.at for probe in setup.model.probes]).reshape(-1, 3)
    sizes = np.zeros(len(points))
    for k, probe in enumerate(setup.model.probes):
        nodes, weights = around_probe(part, probe)
        size = max(float(np.linalg.norm(weights @ stress[nodes])), FAINT * level)
        nodes = nodes[abs(weights) > 0.01]
        jump = at_nodes[nodes].mean()
        error = (
            DOUBT * jump * min(GAIN * np.sqrt(jump / size), 1)
        )  # One point costs little to refine.
        shares.append(judged.smooth[nodes].all() * error / size)
        sizes[k] = part.spacing[nodes].mean()
    values, owners = np.full(len(points), level), np.full(len(points), owner)
    return LocalErrors(points, sizes, values, level * np.array(shares), owners)
