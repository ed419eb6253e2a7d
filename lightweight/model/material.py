"""Materials, and the criteria by which their stress is judged.

A tensor is (xx, yy, zz, xy, yz, zx), and a strain has engineering shear.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lightweight._common.arrays import Floats, unit
from lightweight.model.regions import Vector

# (6, 3, 3): the strain of a displacement gradient.
STRAIN = np.zeros((6, 3, 3))
STRAIN[range(6), [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]] = 1
STRAIN[range(6), [0, 1, 2, 1, 2, 0], [0, 1, 2, 0, 1, 2]] = 1
_NORMAL = np.array([1.0, 1, 1, 0, 0, 0])


def component(a: Floats, b: Floats) -> Floats:
    """(..., 6): the weights that give a·σ·b from a stress σ."""
    return (a[..., :, None] * b[..., None, :]).reshape(*a.shape[:-1], 9) @ STRAIN.reshape(6, 9).T


BodyChoice = Vector | int | str  # a point in a body, its number, or the file's name for it


@dataclass(frozen=True)
class Layers:
    """How a printed material differs across its layers. Within a layer it is isotropic."""

    normal: Vector | None  # the build direction; without one, the material is taken as isotropic
    young: float  # MPa, across the layers
    shear_modulus: float  # MPa, between them
    strength: float  # MPa, in tension across them
    shear_strength: float  # MPa, between them

    @property
    def axes(self) -> Floats:
        """(3, 3): two directions in the layers and then the build direction, right-handed."""
        normal = np.array(self.normal, float)
        first = unit(np.cross(np.eye(3)[np.abs(normal).argmin()], normal))
        return np.array([first, np.cross(normal, first), normal])

    @property
    def rotation(self) -> Floats:
        """(6, 6): from a stress in the part's axes to the same stress in `axes`."""
        turned = self.axes @ STRAIN @ self.axes.T
        return turned[:, [0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]].T


@dataclass(frozen=True)
class Material:
    """Linear elastic. It is isotropic, unless it is printed in layers."""

    young: float  # MPa; for a printed material, along its layers, like `poisson` and `strength`
    poisson: float
    strength: float | None = None  # MPa, the limit of the criterion's stress
    density: float | None = None  # kg/m³
    typical: bool = False  # The strength is a typical value, and no standard guarantees it.
    layers: Layers | None = None
    name: str = field(default="", compare=False)

    @property
    def build_direction(self) -> Vector | None:
        return self.layers.normal if self.layers else None

    @property
    def law(self) -> Floats:
        """(6, 6) MPa: Hooke's law, from the strain to the stress."""
        shear = self.young / (2 * (1 + self.poisson))
        if (layers := self.layers) is None or layers.normal is None:
            lame = 2 * shear * self.poisson / (1 - 2 * self.poisson)
            return lame * np.outer(_NORMAL, _NORMAL) + shear * np.diag(1 + _NORMAL)
        moduli = [self.young, self.young, layers.young, shear, *[layers.shear_modulus] * 2]
        lateral = self.poisson / self.young * (np.outer(_NORMAL, _NORMAL) - np.diag(_NORMAL))
        compliance = np.diag(1 / np.array(moduli)) - lateral
        return np.linalg.inv(layers.rotation.T @ compliance @ layers.rotation)


@dataclass(frozen=True)
class Assembly:
    """Which bodies are made of which material, and which are bonded."""

    # For each of the model's materials, its bodies. One with none takes all the other bodies.
    bodies: tuple[tuple[BodyChoice, ...], ...]
    gap: float = 0.0  # Bodies that are no further apart than this are bonded.


@dataclass(frozen=True)
class Criterion:
    """How a stress tensor becomes the one number that is compared with the strength.

    Printed materials have their own: "layers", or "weakest_layers" without a build direction.
    """

    name: Literal[
        "von_mises", "max_principal", "mohr_coulomb", "layer_tension", "layers", "weakest_layers"
    ] = "von_mises"
    # The tensile strength over that in compression, or for "weakest_layers" over that in shear.
    strength_ratio: float = 1.0
    layer_normal: Vector = (0.0, 0.0, 1.0)  # the build direction, for "layer_tension"

    def weighting(self, material: Material, reference: Material) -> Floats:
        """(6, 6): from a material's stress to the tensor on which the criterion is evaluated.

        The result is on the scale of the reference's strength, so one rule ranks every body by the
        share of its own strength. For "layers" its deviator is that of the stress in the layers'
        axes, with the shear between layers raised by how much weaker that is than von Mises
        implies. Its trace, which von Mises ignores, is √2 times the tension across the layers,
        raised likewise. A body without layers has no trace under either criterion for layers.
        """
        matrix, layers = np.eye(6), material.layers
        deviator = matrix - np.outer(_NORMAL, _NORMAL) / 3
        if material.strength is None or reference.strength is None:
            return matrix
        if layers is None and self.name in ("layers", "weakest_layers"):
            matrix = deviator
        elif layers is not None and self.name == "layers":
            matrix = deviator
            matrix[4:] *= max(material.strength / (3**0.5 * layers.shear_strength), 1)
            matrix[:3, 2] += 2**0.5 / 3 * material.strength / layers.strength
            matrix = matrix @ layers.rotation
        return reference.strength / material.strength * matrix
