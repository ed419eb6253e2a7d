"""Write three thin-walled parts and their studies: python pipelines/thin_parts.py FOLDER

`benchmark_parts.py` then times them.
"""

import runpy
import sys
from pathlib import Path

import tomli_w
from netgen import occ

enclosure = runpy.run_path(str(Path(__file__).parents[1] / "meshes" / "generate.py"))["enclosure"]


def can(diameter, height, wall, radius):
    """A round cup that is open at z = 0, with the edge of its top rounded to `radius` inside."""

    def rounded(inset, bottom):
        cup = occ.Cylinder((0, 0, bottom), occ.Z, diameter / 2 - inset, height - inset - bottom)
        return cup.MakeFillet([cup.edges.Max(occ.Z)], radius + wall - inset)

    return rounded(0, 0) - rounded(wall, -5)


# Each has its shape, its force and the radius of its patch.
PARTS = {
    "enclosure": (lambda: enclosure(200, 150, 60, 1.2, 2), "250 N", 15),
    "tray": (lambda: enclosure(130, 60, 24, 1.0, 4), "150 N", 11),
    "can": (lambda: can(90, 70, 0.8, 3), "80 N", 10),
}


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (shape, force, radius) in PARTS.items():
        shape().WriteStep(str(folder / f"{name}.step"))
        tables = {
            "part": f"{name}.step",
            "units": "mm",
            "material": {"name": "steel_s275"},
            "support": {"where": {"plane": "zmin"}},
            "load": {"force": force, "radius": radius, "direction": "normal"},
        }
        (folder / f"{name}.toml").write_text(tomli_w.dumps(tables))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
