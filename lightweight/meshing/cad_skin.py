"""The true surface of a STEP file, as curved triangles. This runs in a child process."""

from typing import Any

import numpy as np

from lightweight._common.arrays import Floats, Indices
from lightweight.geometry.measures import enclosed, norm, normals
from lightweight.geometry.topology import Edges, compact, least
from lightweight.meshing.bending import SLIGHT, bulges_of, by_side, kinks, spreads
from lightweight.meshing.child import Arrays

SPAN = np.radians(30)  # a parabola follows an arc of this angle to 0.015% of its radius
WRAPPED = np.radians(105)  # what a triangle's normals show when it spans 130° of a curve


def cad_skin(mesh: Any, units_mm: float) -> Arrays:
    """A `Skin` with all its nodes on the CAD faces, from a first-order Netgen mesh.

    Its triangles have half the mesh's size, or a quarter if some would span too much of a curve.
    """
    mesh = _surface(mesh)
    nodes, six, _ = _curved(mesh)
    outward = normals(nodes[six[:, :3]])
    for _ in range(2):
        mesh.Refine()  # Netgen's local refinement would be leaner, but it crashes
        # One quarter of each triangle takes its place, and the other three are added at the end.
        outward = np.vstack([outward, outward.repeat(3, axis=0)])
        nodes, six, patches = _curved(mesh)
        if spreads(nodes[six]).max() <= SPAN:
            break
    nodes = nodes / units_mm
    vertices, triangles = compact(nodes, six[:, :3])
    return {
        "vertices": vertices,
        "triangles": triangles,
        "patches": patches,
        "bulges": bulges_of(nodes[six]),
        "turns": _turns(nodes[six], Edges(triangles), patches, outward),
    }


def wrapped_radius(mesh: Any) -> float:
    """Roughly the radius of the smallest bore or pin that one triangle reaches half way round.

    Such a triangle cuts through the axis, and no refinement brings it on to the face. The result is
    infinite if there is none.
    """
    nodes, six, _ = _curved(mesh)
    wrapped = nodes[six[spreads(nodes[six]) > WRAPPED]]
    return float(norm(bulges_of(wrapped)).max(axis=1).min(initial=np.inf))


def _surface(mesh: Any) -> Any:
    """A copy of the mesh without its tetrahedra."""
    surface = mesh.GetSubMesh(faces=".*")
    surface.SetGeometry(mesh.GetGeometry())
    return surface


def _curved(mesh: Any) -> tuple[Floats, Indices, Indices]:
    """The nodes, the six-node triangles and their CAD faces, once a mesh is of second order."""
    mesh = _surface(mesh)
    mesh.SecondOrder()
    nodes, (six, patches) = np.array(mesh.Coordinates()), outer_faces(mesh)
    six = six[:, [0, 1, 2, 5, 3, 4]]
    if enclosed(nodes[six[:, :3]]) < 0:
        six = six[:, [0, 2, 1, 5, 4, 3]]
    return nodes, six, patches


def outer_faces(mesh: Any) -> tuple[Indices, Indices]:
    """The triangles' nodes and CAD faces, but for the joints between an assembly's solids."""
    faces = mesh.Elements2D().NumPy()
    patches = faces["index"].astype(int) - 1
    joints = np.array([bool(face.domin and face.domout) for face in mesh.FaceDescriptors()], bool)
    return faces["nodes"][~joints[patches]] - 1, patches[~joints[patches]]


def _turns(nodes: Floats, edges: Edges, patches: Indices, outward: Floats) -> Floats:
    """(m, 3): the angles between CAD faces. A face is smooth, so kinks within it show the noise."""
    angles = kinks(nodes, edges, outward)
    within = np.ptp(patches[edges.triangles], axis=1) == 0
    noise = -least(edges.triangles[within], -abs(angles[within, None]), len(nodes))
    smooth = abs(angles) < np.clip(noise[edges.triangles].max(axis=1), SLIGHT, 5 * SLIGHT)
    return by_side(np.where(within | smooth, 0, angles), edges)
