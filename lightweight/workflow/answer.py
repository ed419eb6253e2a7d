"""The answer on one mesh: every measure of the verdict, and its estimated error."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lightweight import meshing, refinement
from lightweight._common.arrays import Floats
from lightweight.corners import Judged, judged_places
from lightweight.fem.linear import Measure
from lightweight.fem.measures import nodal_values
from lightweight.fem.solver import State
from lightweight.model import criteria
from lightweight.model.findings import CLEAR_STRESS, DEFLECTION, STRESS, Findings, Peak, Release
from lightweight.model.positions import Positions
from lightweight.proof import check_proof, with_constant_case, worst_at
from lightweight.refinement import Estimate
from lightweight.results.record import Check, Reaction, Step
from lightweight.stability import coarseness, locking_shares, stress_norm
from lightweight.surface import Setup
from lightweight.workflow.analysis import Analysis
from lightweight.workflow.shortlist import (
    CLOSING,
    FALLEN,
    KEPT,
    SAME,
    SPARSE,
    STARTING,
    Shortlist,
    Vertices,
)
from lightweight.workflow.stability import Stability, stability

LEADERS = 8  # Without a proof, the verdict's measures are taken at so many of screening's best.
RIVALS, RIVALS_APART = 12, 0.15  # positions whose deflection is estimated, and of the diagonal
ALIKE = 1.001  # A value with lift-off that is no more times the proven one does not replace it.


@dataclass(frozen=True, eq=False)
class Answer:
    """All that is kept of one mesh's analysis once its factorisation has gone."""

    meshed: meshing.Meshed
    setup: Setup
    judged: Judged
    findings: Findings
    state: State  # the case with the worst stress at any node
    stability: Stability | None = None
    estimate: Estimate | None = None
    steps: tuple[Step, ...] = ()  # for this mesh and those before it
    shortlist: Shortlist | None = None
    reactions: tuple[Reaction, ...] = ()
    tipping: tuple[Check, ...] = ()  # of each load case, if the part rests on something
    lifted: "Answer | None" = None  # the answer with lift-off, where this one holds the part down
    release: Release | None = None  # Only an answer with lift-off has one.
    stress_maps: dict[str, Floats] = field(default_factory=dict)  # see `stress_maps.py`

    @property
    def partial(self) -> bool:
        """Whether only the leading positions were surveyed, so that this is no proof."""
        return self.shortlist is not None and not self.findings.proven

    @property
    def tips(self) -> list[int]:
        """The load cases in which the part tips over. A study without cases has only case 0."""
        return [k for k, x in enumerate(self.tipping) if x.factor is not None and x.factor < 1]

    def close_positions(self) -> Positions | None:
        """The proof's positions, and those that it passed over since they cause little stress."""
        swept = self.findings.positions
        if swept is None or self.setup.cases:
            return swept
        vertices = self.setup.positions()
        if self.shortlist is None or len(self.steps) == 1:
            return swept.filled(vertices, SAME * self.setup.loads(swept).radius)
        return self.shortlist.close(vertices, swept)

    def of_case(self, number: int) -> "Answer":
        """The same, for one load case alone."""
        return replace(
            self,
            findings=self.findings.of_case(number),
            stability=self.stability and self.stability.by_case[number],
            tipping=self.tipping[number : number + 1],
            lifted=self.lifted and self.lifted.of_case(number),
        )

    @property
    def shown(self) -> "Answer":
        """The answer with lift-off, unless only pins may lift, and that is no worse."""
        if self.lifted is None:
            return self
        held_down, lifted = self._worst_by_case(), self.lifted._worst_by_case()
        worse = any(stress > ALIKE * held_down[case] for case, stress in lifted.items())
        return self.lifted if worse or self.setup.model.must_lift else self

    def _worst_by_case(self) -> dict[int | None, float]:
        peaks = [peak for name in self.judged.decisive for peak in self.findings.ranked(name)]
        return {peak.case: peak.value for peak in sorted(peaks, key=lambda peak: peak.value)}


def screened_answer(analysis: Analysis, findings: Findings) -> Answer:
    """Lower bounds on every measure, from the positions at which screening found most stress."""
    judged, measures = judge_places(analysis)
    leaders = np.array([peak.position for peak in findings.ranked(STRESS)[:LEADERS]])
    peaks = dict(findings.peaks)
    deflection = [measure for measure in analysis.measures if measure.name == DEFLECTION]
    for measure in measures + deflection:
        found = worst_at(analysis.linear, measure, leaders)
        peaks |= {(measure.name, peak.position): peak for peak in found}
    measures += analysis.measures
    findings = with_constant_case(replace(findings, peaks=peaks), analysis.linear, measures)
    state = analysis.solver.state(analysis.linear.forces(findings.worst(STRESS)))
    return Answer(analysis.meshed, analysis.setup, judged, findings, state)


def proven_answer(
    analysis: Analysis,
    accuracy: float | None,
    before: Answer | None = None,
    last: bool = False,
    *,
    every: bool = False,
) -> Answer:
    """Prove every measure. With an `accuracy`, estimate the errors and what would settle them.

    The positions that led on the meshes before are surveyed first. If they alone show that this
    mesh is too coarse, and it is not the `last` one, the answer is left at that and marked partial.
    `shortlist.py` says which vertices are passed over. With `every`, none is.
    """
    judged, measures = judge_places(analysis)
    with analysis.stages("Estimating"):
        jumps = refinement.jumps(analysis.setup, analysis.solver.rank) if accuracy else None
    measures += [jumps.measure] if jumps else []
    # Buckling may be worst at any position, so its bound needs them all over.
    buckles = before is None or before.stability is None or not before.stability.settled
    if buckles or analysis.setup.cases:
        measures.append(stress_norm(analysis.solver))
    answer_to = partial(_answer, analysis, judged, jumps, accuracy, before)

    def proof(chosen: Positions, known: Findings | None = None) -> Findings:
        return analysis.with_positions(chosen).prove(*measures, known=known)

    loads, shortlist = analysis.linear.loads, before.shortlist if before else None
    if loads is None or every or (analysis.setup.cases and shortlist is None):
        return _with_stability(analysis, answer_to(analysis.prove(*measures)))
    vertices = Vertices(analysis.setup, loads.positions)
    if accuracy is None:
        findings = _closing_in(analysis, vertices, judged, measures)
    elif before is None or shortlist is None:
        findings = proof(vertices.starting(STARTING))
    elif analysis.setup.cases:  # In a load case, a position that is harmless alone may add up.
        findings = proof(shortlist.close(loads.positions, None))
    elif buckles:
        level = before.judged.governing(before.findings)
        findings = proof(shortlist.to_prove(vertices, level, None, KEPT))
    else:
        known = _surveyed(analysis, vertices, judged, measures, before)
        answer, level = answer_to(known), judged.governing(known)
        assert jumps and answer.estimate and answer.shortlist
        if answer.estimate.overall > accuracy and not last:
            return answer
        findings = proof(answer.shortlist.to_prove(vertices, level, known.positions, SPARSE), known)
        findings = refinement.without_harmless_jumps(analysis.setup, jumps, findings, known, level)
    return _with_stability(analysis, answer_to(findings))


def _closing_in(
    analysis: Analysis, vertices: Vertices, judged: Judged, measures: list[Measure]
) -> Findings:
    """The proof on a mesh that is kept: sparse positions, then closer ones round the highest."""
    found = analysis.with_positions(vertices.starting(KEPT)).prove(*measures)
    for share, gap in CLOSING.items():
        assert found.positions is not None
        values = np.max([found.danger[name] for name in judged.decisive], axis=0)
        near = vertices.near(found.positions.points[values >= share * values.max()])
        if len(chosen := vertices.added(found.positions, gap, near)) > len(found.positions):
            closer = analysis.with_positions(chosen)
            found = closer.survey(*measures, known=found)
    if found.proven:
        return found
    return analysis.with_positions(found.positions).prove(*measures, known=found)


def _surveyed(
    analysis: Analysis, vertices: Vertices, judged: Judged, measures: list[Measure], before: Answer
) -> Findings:
    """The survey of the leaders. If the governing stress has fallen, more positions now lead."""
    assert before.shortlist is not None
    known = Findings(rounding=before.findings.rounding)
    level = before.judged.governing(before.findings)
    while True:
        chosen = before.shortlist.leaders(vertices, level, known.positions)
        known = analysis.with_positions(chosen).survey(*measures, known=known)
        level, assumed = judged.governing(known), level
        if level >= FALLEN * assumed:
            return known


def _answer(
    analysis: Analysis,
    judged: Judged,
    jumps: refinement.Jumps | None,
    accuracy: float | None,
    before: Answer | None,
    findings: Findings,
) -> Answer:
    """The answer that some findings give. Its buckling is still that of the mesh before."""
    setup, loads = analysis.setup, analysis.linear.loads
    analysis = analysis.with_positions(findings.positions)
    worst = findings.worst(STRESS)
    state = analysis.solver.state(analysis.linear.forces(worst))
    stress, counted = nodal_values(setup.structure, state.stress)[STRESS]
    check_proof(worst.value, field_peak=stress[counted].max())

    estimate = shortlist = None
    if jumps and accuracy:
        with analysis.stages("Estimating"):
            estimate = estimate_errors(analysis, judged, jumps, findings, state, accuracy)
        if loads is not None:
            shortlist = before.shortlist if before else None
            shortlist = shortlist or Shortlist.untried(loads.positions, loads.radius)
            shortlist = shortlist.after(findings, estimate.potential)
    step = Step(
        unknowns=setup.structure.unknowns,
        positions=len(findings.positions or ()),
        worst_mpa=worst.value,
        worst_clear_mpa=findings.worst(CLEAR_STRESS).value,
    )
    steps, earlier = ((*before.steps, step), before.stability) if before else ((step,), None)
    return Answer(
        analysis.meshed, setup, judged, findings, state, earlier, estimate, steps, shortlist
    )


def _with_stability(analysis: Analysis, answer: Answer) -> Answer:
    """Add buckling to an answer that is proven, and its error to the estimate."""
    findings = replace(answer.findings, positions=answer.close_positions())
    stress, estimate = answer.judged.governing(findings), answer.estimate
    everywhere = analysis.with_positions(findings.positions)
    with analysis.stages("Buckling"):
        stable = stability(everywhere, findings, answer.state, stress, answer.stability, estimate)
    if estimate and len(stable.shares):
        estimate = estimate.with_stiffness("buckling", answer.setup, stable.shares, stable.allowed)
    return replace(answer, stability=stable, estimate=estimate)


def judge_places(analysis: Analysis) -> tuple[Judged, list[Measure]]:
    """How each place is judged, and the measures that do it."""
    with analysis.stages("Measuring corners"):
        judged = judged_places(analysis.setup, analysis.solver.rank)
        return judged, judged.measures(analysis.setup, analysis.measures[0], analysis.solver.rank)


def estimate_errors(
    analysis: Analysis,
    judged: Judged,
    jumps: refinement.Jumps,
    findings: Findings,
    state: State,
    accuracy: float,
) -> Estimate:
    """The errors of the stresses, and of the deflection if it has a limit."""
    setup, solver, linear = analysis.setup, analysis.solver, analysis.linear
    measure = jumps.measure
    in_worst_case: Floats = np.zeros(len(measure.field))
    if setup.model.probes:
        u = linear.solve(linear.forces(findings.worst(STRESS))[None])
        in_worst_case = criteria.evaluate(measure.rule, measure.field.apply(u, 1)[0])
    case = state.stress, in_worst_case
    estimate = refinement.estimate(analysis.meshed, setup, judged, jumps, findings, case, accuracy)
    if setup.model.deflection_limit is None:
        return estimate
    rivals = {peak: peak.value for peak in _largest_deflections(analysis, findings)}
    shares = refinement.largest_energy_errors(
        setup, solver, rivals, lambda peak: solver.state(linear.forces(peak)).displacement
    )
    # A wall that locks completely seems too stiff to be a rival, so it is found from its geometry.
    shares = shares + locking_shares(coarseness(setup, np.full(len(shares), np.inf)), accuracy)
    return estimate.with_stiffness(DEFLECTION, setup, shares, accuracy)


def _largest_deflections(analysis: Analysis, findings: Findings) -> list[Peak]:
    """The worst of each case, or else of several places, since a coarse one reads too low."""
    linear, found = analysis.linear, findings.ranked(DEFLECTION)
    if linear.cases or DEFLECTION not in findings.danger:
        return found[: max(len(linear.cases), 1)]
    apart = RIVALS_APART * analysis.setup.structure.part.diagonal
    places = linear.positions.distinct(findings.danger[DEFLECTION], apart, RIVALS)
    deflection = next(measure for measure in analysis.measures if measure.name == DEFLECTION)
    return [found[0], *worst_at(linear, deflection, places)]
