"""Write the sample parts, in mm: python meshes/generate.py"""

from itertools import product
from pathlib import Path

import meshio
import numpy as np
import trimesh
from netgen import occ

from lightweight.meshing import mesh
from lightweight.meshing.cad import tessellate
from lightweight.part import Cad

FOLDER = Path(__file__).parent
DEMO = FOLDER.parent / "lightweight" / "samples" / "bracket.vtu"


def bracket():
    """An angle bracket, 80 x 50 x 60 and 6 thick. Its back, at x = 0, bolts to a wall."""
    outline = occ.WorkPlane(occ.Axes((0, 50, 0), n=-occ.Y, h=occ.X))
    outline.LineTo(80, 0).LineTo(80, 6).LineTo(14, 6).Direction(-1, 0).Arc(8, -90)
    shape = outline.LineTo(6, 60).LineTo(0, 60).Close().Face().Extrude(50)
    shape = shape.MakeFillet([e for e in shape.edges if e.center.x > 79 and 2 < e.center.z < 4], 10)
    for y in (12, 38):
        shape -= occ.Cylinder((-1, y, 44), occ.X, r=4.5, h=8)
    return shape - occ.Cylinder((60, 25, -1), occ.Z, r=6.5, h=8)


def le10():
    """NAFEMS LE10: a quarter of a thick elliptic plate, with an edge at z = 0 on its rim."""

    def layer(z):
        def ellipse(a, b):
            return occ.WorkPlane(occ.Axes((0, 0, z))).Ellipse(a, b).Face().Extrude(300)

        ring = ellipse(3250, 2750) - ellipse(2000, 1000)
        return ring * occ.Box((0, 0, z), (4000, 4000, z + 300))

    lower, upper = layer(-300), layer(0)
    outside = [face for half in (lower, upper) for face in half.faces if abs(face.center.z) > 1]
    return occ.Solid(occ.Sew(outside))


def plate_with_hole():
    """200 x 50 x 2, with a central hole of diameter 10."""
    return occ.Box((-100, -25, 0), (100, 25, 2)) - occ.Cylinder((0, 0, -1), occ.Z, r=5, h=4)


def notched_bar():
    """160 x 40 x 2, with a semicircular notch of radius 4 in each edge."""
    shape = occ.Box((-80, -20, 0), (80, 20, 2))
    for y in (-20, 20):
        shape -= occ.Cylinder((0, y, -1), occ.Z, r=4, h=4)
    return shape


def clevis():
    """A base 80 x 50 x 10 with four bolt holes, and two lugs 8 thick for a pin of diameter 16."""
    shape = occ.Box((-40, -25, 0), (40, 25, 10))
    for y in (-17, 9):
        shape += occ.Box((-18, y, 5), (18, y + 8, 40)) + occ.Cylinder((0, y, 40), occ.Y, r=18, h=8)
    for x, y in product((-30, 30), (-15, 15)):
        shape -= occ.Cylinder((x, y, -1), occ.Z, r=4.5, h=12)
    return shape - occ.Cylinder((0, -30, 40), occ.Y, r=8, h=60)


def enclosure(length=120, width=80, height=30, wall=2, radius=3):
    """A box that is open at z = 0, with its other edges rounded to `radius` on the inside."""

    def rounded(inset, bottom):
        box = occ.Box((inset, inset, bottom), (length - inset, width - inset, height - inset))
        return box.MakeFillet([e for e in box.edges if e.center.z > 1], radius + wall - inset)

    return rounded(0, 0) - rounded(wall, -5)


def stool():
    """A seat 320 x 320 x 10 at a height of 450, on legs 24 square that stand 20 inside its rim."""
    shape = occ.Box((-160, -160, 440), (160, 160, 450))
    for x, y in product((-140, 116), repeat=2):
        shape += occ.Box((x, y, 0), (x + 24, y + 24, 445))
    return shape


def hook():
    """A J of section 6 x 12. Its shank's back is at x = 0, and its cradle has a radius of 12."""
    outline = occ.WorkPlane(occ.Axes((0, 12, 0), n=-occ.Y, h=occ.X)).MoveTo(0, 50).LineTo(0, 0)
    outline.Direction(0, -1).Arc(18, 180).LineTo(36, 8).LineTo(30, 8).LineTo(30, 0)
    return outline.Direction(0, -1).Arc(12, -180).LineTo(6, 50).Close().Face().Extrude(12)


def main():
    for make in (bracket, le10, plate_with_hole, notched_bar):
        make().WriteStep(str(FOLDER / f"{make.__name__}.step"))
        facets = tessellate(make())
        trimesh.Trimesh(facets.vertices, facets.triangles).export(FOLDER / f"{make.__name__}.stl")
    for make in (clevis, enclosure, hook, stool):
        make().WriteStep(str(FOLDER / f"{make.__name__}.step"))
    part = mesh(Cad(FOLDER / "bracket.step"), size=3.05).part  # about 1,400 load positions
    DEMO.parent.mkdir(exist_ok=True)
    cells = [("tetra10", part.elements.astype(np.int32))]
    meshio.write(DEMO, meshio.Mesh(part.nodes, cells), compression="zlib")


if __name__ == "__main__":
    main()
