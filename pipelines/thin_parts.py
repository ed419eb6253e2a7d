"""Write three thin-walled parts and their studies: python pipelines/thin_parts.py FOLDER

`benchmark_parts.py` then times them.
"""

import sys
from pathlib import Path

import tomli_w
from netgen import occ


def cover(length, width, height, wall, radius):
    """A box that is open at z = 0, with its other edges rounded to `radius` on the inside."""

    def rounded(inset, bottom):
        box = occ.Box((inset, inset, bottom), (length - inset, width - inset, height - inset))
        return box.MakeFillet([e for e in box.edges if e.center.z > 1], radius + wall - inset)

    return rounded(0, 0) - rounded(wall, -5)


def duct(length, width, height, wall, radius):
    """A rectangular tube that stands on z = 0, with its long edges rounded."""

    def rounded(inset):
        box = occ.Box((inset, inset, -inset), (width - inset, height - inset, length + inset))
        upright = [e for e in box.edges if abs(e.center.z - length / 2) < 1]
        return box.MakeFillet(upright, radius + wall - inset)

    return rounded(0) - rounded(wall)


# Each has its shape, its force and the radius of its patch.
PARTS = {
    "enclosure": (lambda: cover(200, 150, 60, 1.2, 2), "250 N", 15),
    "lid": (lambda: cover(115, 75, 16, 0.9, 2.5), "90 N", 10),
    "duct": (lambda: duct(95, 55, 35, 0.8, 3), "60 N", 9),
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
