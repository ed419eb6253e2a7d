"""The figures that a part is judged by: each check's value, its factor and its error."""

import math
from dataclasses import replace
from typing import Any

from lightweight.corners.notch import most_in_details
from lightweight.model import findings as measure
from lightweight.model.findings import JOINT, NO_POSITION, NOTCH, SMOOTH, Findings, Peak
from lightweight.refinement import Refined
from lightweight.results.record import (
    BUCKLING,
    DEFLECTION,
    PEAK,
    SECTION,
    TIPPING,
    Case,
    CaseResult,
    Check,
)
from lightweight.results.verdict import conclusions
from lightweight.study import Study
from lightweight.surface import Setup
from lightweight.workflow.answer import ALIKE, Answer
from lightweight.workflow.cases import loading, stress_case
from lightweight.workflow.caveats import RISE, arching, large_deflection, stopped
from lightweight.workflow.stability import Stability

# At the default accuracy or a looser one, a converged stress may be out by this much, whatever its
# estimate says. pipelines/accuracy/fit.py measures it.
LEAST_ERROR, AT_ACCURACY = 0.036, 0.02
SHORTFALL = 0.02  # The search with lift-off has ended up to half this share below the worst case.
BETWEEN = 0.07  # On a protrusion, the search between vertices has ended up to 6.5% below the worst.
QUICK = "A quick run stops after screening, on the starting mesh. Run it without --quick."
TIPS = "Where the part tips, the other checks are those of a part that is fastened down."
UNREFINED = "The error of an unrefined mesh is not known. Remove refine = false from [mesh]."


def checks(study: Study, refined: Refined[Answer], quick: bool) -> dict[str, Check]:
    """The checks of our own solver's last answer. Each is the worse of those that count."""
    answer = refined.answer
    found = _checks_of(study, refined, answer, quick)
    lifted = _checks_of(study, refined, answer.lifted, quick) if answer.lifted else {}
    if lifted and study.model.must_lift:  # Buckling with lift-off is solved in only a few cases.
        found = {name: check for name, check in found.items() if name == BUCKLING}
    for name, check in lifted.items():
        found[name] = _worse(found[name], check) if name in found else check
    if reason := TIPS if answer.tips else arching(study, answer.reactions):
        found = {name: check.model_copy(update={"reason": reason}) for name, check in found.items()}
    if answer.tipping:
        found[TIPPING] = min(
            answer.tipping, key=lambda x: math.inf if x.factor is None else x.factor
        )
    return found


def _worse(held_down: Check, lifted: Check) -> Check:
    """The check with the worse value. It is no more settled than the other one."""

    def harm(check: Check) -> float:
        return 1 / check.factor if check.factor else check.stress_mpa or 0

    worse = lifted if harm(lifted) > ALIKE * harm(held_down) else held_down
    if held_down.error is None or lifted.error is None or not harm(worse):
        return worse
    most = max(harm(check) * (1 + (check.error or 0)) for check in (held_down, lifted))
    error = max(worse.error or 0, most / harm(worse) - 1)
    return worse.model_copy(update={"error": error, "reason": held_down.reason or lifted.reason})


def _checks_of(
    study: Study, refined: Refined[Answer], answer: Answer, quick: bool
) -> dict[str, Check]:
    strength = study.model.material.strength
    setup, findings, readings = answer.setup, answer.findings, answer.judged.readings
    errors = answer.estimate.errors if answer.estimate else {}
    reason = QUICK if quick else UNREFINED if answer.estimate is None else None
    if refined.stopped:
        reason = stopped(refined.stopped, refined.why)
    standing: dict[str, Any] = {
        "basis": "proven" if findings.proven else "screened" if quick else "searched",
        "converged": reason is None,
        "reason": reason,
    }
    least = LEAST_ERROR * min(study.mesh.accuracy / AT_ACCURACY, 1)
    shortfall = SHORTFALL if answer.release and findings.positions else 0.0
    linear = not study.solver.nonlinear  # Otherwise another solver follows large deflections.
    rise = answer.stability.rise if answer.stability and linear else 0.0
    sway = answer.stability.sway if answer.stability and linear else 0.0
    if math.isinf(sway):  # In the case that moves most, linear theory says nothing.
        rise, sway = sway, 0.0
    moved = findings.worst(measure.DEFLECTION).value
    if linear and (large := large_deflection(setup, moved, answer.state, rise)):
        standing["reason"] = f"{reason} {large}" if reason else large

    def case_of(name: str) -> Case:
        points = answer.judged.points(name, setup.structure.part.nodes)
        materials = answer.judged.materials(name)
        return stress_case(setup, findings, findings.worst(name), points, materials)

    def of_stress(name: str, error: float | None, **more: Any) -> Check:
        case, factor = case_of(name), _factor(strength, findings.worst(name).value)
        if error is not None:
            floor = least + BETWEEN * _on_protrusion(setup, findings, findings.worst(name))
            error = max(error, floor) + min(rise, RISE) + shortfall
        return Check(
            factor=factor, error=error, case=case, stress_mpa=case.stress_mpa, **standing, **more
        )

    values = {name: findings.worst(name).value for name in (*answer.judged.at_nodes, *readings)}
    smooth = max(answer.judged.at_nodes, key=values.__getitem__)
    rivals = [name for name in answer.judged.decisive if name != measure.SECTION]
    leader = max(rivals, key=values.__getitem__)
    details: dict[str, Any] = {
        "at_corner": leader in (NOTCH, JOINT),
        "smooth_mpa": case_of(smooth).stress_mpa,
    }
    if NOTCH in readings and (radius := readings[NOTCH].radius) is not None:
        details |= {
            "notch_mpa": case_of(NOTCH).stress_mpa,
            "corner_radius": radius[findings.worst(NOTCH).point],
        }
    error = None
    if answer.estimate:
        # A rival adds to the error only by as much as it could overtake the leader.
        most = values[smooth] * (1 + errors[SMOOTH])
        most = max(
            [most, *(values[name] * (1 + errors[name]) for name in rivals if name in readings)]
        )
        if NOTCH in rivals:
            notches = findings.envelopes[NOTCH].values
            most = max(most, most_in_details(readings[NOTCH], notches, setup.structure.part))
        error = most / values[leader] - 1 if values[leader] > 0 else 0
    found = {PEAK: of_stress(leader, error, **details)}
    if measure.SECTION in readings:
        found[SECTION] = of_stress(measure.SECTION, errors.get(measure.SECTION))
    if answer.stability:
        found[BUCKLING] = _buckling(study, answer.stability, reason)
    if (error := errors.get(measure.DEFLECTION)) is not None:
        error += shortfall + sway * (1 + error)
    return found | _deflection(study, setup, findings, error=error, **standing)


def _on_protrusion(setup: Setup, findings: Findings, peak: Peak) -> bool:
    """Whether any of a peak's moving forces acts on one."""
    if findings.positions is None or peak.position == NO_POSITION:
        return False
    positions = {peak.position, *(push.position for push in peak.pushes)}
    return any(map(setup.loads(findings.positions).on_protrusion, positions))


def by_case(study: Study, refined: Refined[Answer], quick: bool) -> dict[str, CaseResult]:
    """The same checks for each load case. Errors are estimated only for the worst of all."""
    answer, found = refined.answer, {}
    for number, case in enumerate(study.model.cases):
        own = answer.of_case(number)
        judged = {
            name: check.model_copy(update={"error": None, "reason": None})
            for name, check in checks(study, replace(refined, answer=own), quick).items()
        }
        summary = conclusions(judged, study.model.material.strength is not None)
        found[case.name] = CaseResult(loads=case.factors, **summary)
    return found


def _buckling(study: Study, stability: Stability, reason: str | None) -> Check:
    finite = math.isfinite(stability.eigenvalue)
    return Check(
        factor=stability.eigenvalue / study.model.buckling_margin if finite else None,
        eigenvalue=stability.eigenvalue if finite else None,
        error=stability.error / (1 + stability.error),
        basis="bound" if stability.is_bound else "searched",
        converged=reason is None,
        reason=reason,
        case=stability.case,
    )


def _deflection(
    study: Study, setup: Setup, findings: Findings, **standing: Any
) -> dict[str, Check]:
    limit = study.model.deflection_limit
    if limit is None or not findings.ranked(measure.DEFLECTION):
        return {}
    peak = findings.worst(measure.DEFLECTION)
    factor, case = _factor(limit, peak.value), loading(setup, findings, peak)
    return {DEFLECTION: Check(factor=factor, case=case, deflection=peak.value, **standing)}


def _factor(limit: float | None, value: float) -> float | None:
    return limit / value if limit and value > 0 else None
