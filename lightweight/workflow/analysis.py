"""From a study's model and a mesh to the linear model, which screening and the proof work on."""

from dataclasses import dataclass, replace
from functools import cached_property

from lightweight import meshing
from lightweight._common.arrays import Floats
from lightweight._common.progress import Stages
from lightweight.errors import StudyError
from lightweight.fem.linear import LinearModel, Measure
from lightweight.fem.measures import nodal_measures
from lightweight.fem.oracle import FemOracle
from lightweight.fem.probes import around_probe
from lightweight.fem.solver import Solver
from lightweight.model import Model
from lightweight.model.findings import Findings
from lightweight.model.positions import Positions
from lightweight.proof import prove, prove_cases, survey
from lightweight.surface import Setup, prepare


@dataclass(frozen=True, eq=False)
class Analysis:
    """One model on one mesh, factorised, with the measures that are taken at its nodes."""

    meshed: meshing.Meshed
    setup: Setup
    solver: Solver
    linear: LinearModel
    measures: list[Measure]  # The stress at the nodes comes first.
    stages: Stages

    @property
    def oracle(self) -> FemOracle:
        if self.linear.cases:
            raise StudyError(
                "Screening is for one moving force at a time. Remove the study's [[case]] tables."
            )
        return FemOracle(self.linear, self.measures[0], self.setup.structure.part.nodes)

    @cached_property
    def concentration(self) -> Floats:
        """(positions,): high where the moving force bears on little material."""
        return self.oracle.concentration(self.solver)

    def with_positions(self, positions: Positions | None) -> "Analysis":
        """The same, on the positions of a proof, which adds some round its leaders."""
        loads = None if positions is None else self.setup.loads(positions)
        return replace(self, linear=replace(self.linear, loads=loads))

    def prove(self, *more: Measure, known: Findings | None = None) -> Findings:
        """`known` is a survey of the first positions."""
        with self.stages("Proving") as advance:
            if self.linear.cases:
                return prove_cases(self.linear, [*self.measures, *more], advance)
            return prove(self.linear, [*self.measures, *more], advance, known)

    def survey(self, *more: Measure, known: Findings) -> Findings:
        with self.stages("Proving") as advance:
            return survey(self.linear, [*self.measures, *more], known, advance)


def laid_out(
    model: Model, meshed: meshing.Meshed, stages: Stages
) -> tuple[Setup, Positions | None]:
    """The model on the mesh, and the moving force's positions if there is one."""
    with stages("Placing loads"):
        setup = prepare(model, meshed.part, meshing.corner_angles(meshed), meshed.outline)
        for probe in model.probes:
            around_probe(setup.structure.part, probe)  # This refuses a stray one before solving.
        return setup, setup.positions() if model.loads else None


def analyse(model: Model, meshed: meshing.Meshed, stages: Stages) -> Analysis:
    setup, positions = laid_out(model, meshed, stages)
    solver = Solver(setup.structure, setup.mapping, stages)
    loads = None if positions is None else setup.loads(positions)
    linear = LinearModel(solver, setup.structure.constant, loads, setup.cases)
    return Analysis(meshed, setup, solver, linear, nodal_measures(setup.structure, solver), stages)
