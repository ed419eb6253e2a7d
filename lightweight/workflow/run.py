"""The method, from a study to its result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from lightweight import meshing, refinement, screening
from lightweight._common.progress import Stages
from lightweight._common.threads import side_by_side
from lightweight.model.findings import STRESS, Findings
from lightweight.model.oracle import StressOracle
from lightweight.proof import check_proof
from lightweight.proof.directions import TOLERANCE
from lightweight.results.record import Extension, Result
from lightweight.study import Study
from lightweight.workflow.analysis import Analysis, analyse
from lightweight.workflow.answer import Answer, proven_answer, screened_answer
from lightweight.workflow.checks import by_case, checks
from lightweight.workflow.recording import recorded, screening_record
from lightweight.workflow.screened import Recorder
from lightweight.workflow.starting_mesh import following_supports, starting_mesh
from lightweight.workflow.supported import with_supports

# Given the starting mesh's analysis, this checks the study's extensions and returns their run.
Extend = Callable[[Analysis], Callable[[Findings], dict[str, Extension]]]


def run(study: Study, stages: Stages, quick: bool, budget: int | None, extend: Extend) -> Result:
    """Mesh, screen, prove, refine, judge and record. With `quick`, screening has the last word.

    `screen`, below, leads to the graph, its eigenbasis, the design and the fit.
    """
    meshed = starting_mesh(study, stages)
    answer, evidence = _screen_and_prove(study, meshed, stages, quick, budget, extend)
    refined = converged(study, stages, answer)
    evidence["cases"] = by_case(study, refined, quick)
    return recorded(study, refined, checks(study, refined, quick), stages, **evidence)


def own_answer(study: Study, stages: Stages, quick: bool = False) -> refinement.Refined[Answer]:
    """The proof without screening, on the converged mesh unless the run may not refine."""
    analysis = analyse(study.model, starting_mesh(study, stages), stages)
    first = with_supports(study, analysis, proven_answer(analysis, _accuracy(study, quick)))
    del analysis  # Its factorisation must not outlive its mesh.
    return converged(study, stages, first)


def _accuracy(study: Study, quick: bool) -> float | None:
    return study.mesh.accuracy if study.mesh.refine and not quick else None


def converged(study: Study, stages: Stages, answer: Answer) -> refinement.Refined[Answer]:
    """Refine until the answer settles. An answer without an estimate of its error is final."""
    refined = refinement.Refined(answer)
    if answer.estimate is not None:
        finer = partial(refine_and_prove, study, stages)
        refined = refinement.converge(answer, finer)
    if refined.answer.partial:
        refined = replace(refined, answer=_prove_in_full(study, stages, refined.answer))
    return refined


def _screen_and_prove(
    study: Study,
    meshed: meshing.Meshed,
    stages: Stages,
    quick: bool,
    budget: int | None,
    extend: Extend,
) -> tuple[Answer, dict[str, Any]]:
    """The answer on the starting mesh, and what the result says of screening and extensions."""
    analysis = analyse(study.model, meshed, stages)
    linear, extensions = analysis.linear, extend(analysis)
    accuracy = _accuracy(study, quick)
    if linear.loads is None or linear.cases:
        return with_supports(study, analysis, proven_answer(analysis, accuracy)), {}
    if quick:
        oracle = analysis.oracle
        recorder = Recorder(analysis.setup.structure)
        oracle.record = recorder.add
        screened = screen(analysis, oracle, study.screening, budget)
        analysis = analysis.with_positions(screened.among)
        answer = screened_answer(analysis, recorder.findings(screened))
    else:
        screens = partial(screen, analysis, analysis.oracle, study.screening, budget)
        every = bool(study.extensions.chosen)  # Their estimates are checked at each vertex.
        proves = partial(proven_answer, accuracy=accuracy, every=every)
        screened, answer = side_by_side(screens, partial(proves, analysis))
        if screened.stresses.max() > (1 + TOLERANCE) * answer.findings.worst(STRESS).value:
            # Screening found more between the positions, where the proof had not looked.
            assert answer.findings.positions is not None
            found = screened.among.subset(screened.positions[[screened.stresses.argmax()]])
            analysis = analysis.with_positions(answer.findings.positions.joined(found))
            answer = proves(analysis, every=True)
        check_proof(answer.findings.worst(STRESS).value, screened=screened.stresses.max())
    evidence = screening_record(linear.positions, screened)
    evidence["extensions"] = extensions(answer.findings)
    return with_supports(study, analysis, answer), evidence


def refine_and_prove(study: Study, stages: Stages, before: Answer) -> Answer | None:
    assert before.estimate is not None
    most_nodes = study.mesh.max_unknowns / 3 / before.setup.mirrors.copies
    with stages("Refining"):
        meshed = refinement.next_mesh(
            before.meshed, before.estimate.sizes, most_nodes, study.mesh.pace
        )
    if meshed is None:
        return None
    meshed = following_supports(meshed, study.model)
    last = refinement.is_full(meshed, most_nodes) or len(before.steps) >= refinement.loop.ROUNDS
    return _prove_again(study, analyse(study.model, meshed, stages), before, last)


def _prove_again(study: Study, analysis: Analysis, before: Answer, last: bool) -> Answer:
    answer = proven_answer(analysis, study.mesh.accuracy, before, last)
    return with_supports(study, analysis, answer)


def _prove_in_full(study: Study, stages: Stages, last: Answer) -> Answer:
    """Refinement stopped on a mesh where only the leading positions had been swept."""
    before = replace(last, steps=last.steps[:-1])
    return _prove_again(study, analyse(study.model, last.meshed, stages), before, last=True)


def screen(
    analysis: Analysis,
    oracle: StressOracle,
    settings: screening.Settings,
    budget: int | None,
    enough: float = float("inf"),
) -> screening.Screened:
    """Graph, eigenbasis, optimal design, solve, least squares and verify, on one mesh.

    `screening.pipeline.screen` makes one call for each of those steps.
    """
    structure = analysis.setup.structure
    given = analysis.linear.positions, oracle, structure.criterion, structure.counted, settings
    with analysis.stages("Screening") as advance:
        return screening.screen(*given, budget, advance, enough, analysis.concentration)
