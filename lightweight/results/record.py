"""What result.json holds. Lengths are in the study's unit."""

from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, InstanceOf

from lightweight.model import Vector
from lightweight.results.fields import Fields

FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Case(Record):
    """One solved load case. It has no position where the constant loads act alone."""

    stress_mpa: float
    position: Vector | None
    direction: Vector | None
    hot_spot: Vector | None  # None only from an exchange, whose results then have no fields
    load: str | None = None  # the moving load's name
    force_n: float | None = None
    radius: float | None = None
    under_patch: bool = False  # then the radius decides the stress
    singular: bool = False  # then the mesh does


class Deflection(Record):
    value: float
    position: Vector | None
    direction: Vector | None
    at: Vector  # the point that moves most
    load: str | None = None


class Reading(Record):
    """A probe, under the worst case."""

    name: str
    at: Vector
    stress_mpa: float  # by the criterion
    tensor_mpa: dict[str, float]  # xx, yy, zz, xy, yz, zx
    displacement: Vector


class Trial(Record):
    """One of screening's solves, on the starting mesh."""

    position: Vector
    direction: Vector
    stress_mpa: float
    predicted_mpa: float | None  # the estimate made before solving
    proposer: str
    solves: int  # spent so far


class Step(Record):
    """The answer on one of the meshes that refinement went through."""

    unknowns: int
    positions: int
    worst_mpa: float
    worst_clear_mpa: float


class Picked(Record):
    """What a `where` picked."""

    label: str
    role: str  # "support", "load" or "constant"
    area: float


class Extension(Record):
    """What one of the study's [extensions] found, on the starting mesh. These are estimates."""

    summary: str
    trials: int
    figures: dict[str, float]
    maps: Any = Field(None, exclude=True, repr=False)  # in result-extensions.csv


class Result(Record):
    format: int = FORMAT
    part: str
    units: str
    criterion: str
    worst: Case
    worst_clear: Case  # further than `singular_distance` from any singular place
    safety_factor: float | None  # strength / worst; an upper limit unless `proven`
    proven: bool  # no position on this mesh is worse
    singular: bool
    converged: bool
    positions: int
    solves: int  # by screening, forward and adjoint
    unknowns: int
    volume: float
    solver: str = "lightweight"  # or "calculix", or "other"
    nonlinear: bool = False
    strength_mpa: float | None = None
    singular_distance: float = 0.0
    discretisation_error: float | None = None  # estimated, as a share of `worst_clear`
    stopped: str | None = None  # what ended refinement before it converged; see docs/results.md
    rounding_error: float | None = None  # of the float32 sweep; None if it ran in float64
    imbalance: float | None = None  # of the reactions, as a share of the worst case's load
    deflection: Deflection | None = None
    loads: dict[str, Case] = {}  # the worst of each moving load
    places: list[Case] = []  # the worst distinct places, the worst first
    probes: list[Reading] = []
    regions: list[Picked] = []
    screening: list[Trial] = []
    extensions: dict[str, Extension] = {}
    convergence: list[Step] = []
    notes: list[str] = []
    study: dict[str, Any] = {}  # as typed
    versions: dict[str, str] = {}
    seconds: dict[str, float] = {}
    fields: InstanceOf[Fields] | None = Field(None, exclude=True, repr=False)  # in result.npz

    # The report's layer is above ours, so it plugs itself in.
    render: ClassVar[Callable[["Result"], str] | None] = None

    def _repr_html_(self) -> str | None:
        return Result.render(self) if Result.render else None
