"""3MF through trimesh, with the checks for lost data that it lacks."""

import re
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np

from lightweight.errors import PartError
from lightweight.io.limits import cut_off, limit, parsing
from lightweight.io.repair import shell
from lightweight.part import Shell

MILLIMETRES = {
    "micron": 1e-3,
    "millimeter": 1.0,
    "millimeters": 1.0,  # trimesh's word for a file that declares no unit
    "centimeter": 10.0,
    "inch": 25.4,
    "foot": 304.8,
    "meter": 1e3,
}


def read_3mf(path: Path, units_mm: float) -> Shell:
    import trimesh

    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    with parsing("3MF"), np.errstate(all="ignore"):
        _check(path)
        scene = trimesh.load_scene(
            BytesIO(path.read_bytes()), "3mf", process=False, skip_materials=True
        )
        for node in scene.graph.nodes_geometry:
            matrix, name = scene.graph[node]
            mesh = scene.geometry[name]
            if not isinstance(mesh, trimesh.Trimesh) or len(mesh.faces) == 0:
                continue
            if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
                raise cut_off("a face names a vertex that it lacks")
            limit(sum(map(len, triangles)) + len(mesh.faces), "triangles")
            scale = _millimetres(mesh.units) / units_mm
            vertices.append(scale * (mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]))
            mirrored = np.linalg.det(matrix) < 0
            triangles.append(count + (mesh.faces[:, ::-1] if mirrored else mesh.faces))
            count += len(mesh.vertices)
    return shell(np.vstack(vertices), np.vstack(triangles))


def _millimetres(unit: str | None) -> float:
    if unit not in MILLIMETRES:
        raise PartError(f"The file's unit {unit!r} is unknown. Export it in millimetres.")
    return MILLIMETRES[unit]


def _check(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limit(sum(member.file_size for member in archive.infolist()), "bytes")
        for name in archive.namelist():
            # Slicers store cutters and modifiers as if they were solids, and mark them here.
            if name.lower().endswith(".config") and re.search(
                rb"NegativeVolume|ParameterModifier|Support(Enforcer|Blocker)"
                rb"|negative_part|modifier_part|support_(enforcer|blocker)",
                archive.read(name),
            ):
                raise PartError(
                    "This slicer project has negative, modifier or support volumes, which would "
                    "be read as material. Export the part alone, as STL or plain 3MF."
                )
