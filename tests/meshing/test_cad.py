import re
from importlib.resources import files

import meshio
import numpy as np
import pytest

from lightweight.errors import PartError
from lightweight.meshing import deviation, driver, mesh, refine
from lightweight.part import Cad, solid
from tests.meshing.solids import MESHES, area, boundary, none_inverted, volume

occ = pytest.importorskip("netgen.occ")


def step(shape, path):
    shape.WriteStep(str(path))
    return Cad(path)


def test_a_thin_tube_meshed_coarsely_has_no_inverted_element(tmp_path):
    outer, inner = (occ.Cylinder((0, 0, 0), occ.Z, r=r, h=30) for r in (10, 9.5))
    part = mesh(step(outer - inner, tmp_path / "tube.step"), size=10).part
    assert none_inverted(part)
    assert volume(part) == pytest.approx(np.pi * (100 - 9.5**2) * 30, rel=0.01)


INCH = (
    "( CONVERSION_BASED_UNIT('INCH',#9001) LENGTH_UNIT() NAMED_UNIT(#9003) );\n"
    "#9001 = LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#9002);\n"
    "#9002 = ( LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.) );\n"
    "#9003 = DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);"
)
METRE = "( LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT($,.METRE.) );"


@pytest.mark.parametrize(("unit", "mm", "study_mm"), [(INCH, 25.4, 1), (METRE, 1000, 25.4)])
def test_declared_units_are_converted_whatever_the_name(tmp_path, unit, mm, study_mm):
    plain = step(occ.Box((0, 0, 0), (100 / mm, 50 / mm, 20 / mm)), tmp_path / "box.step").path
    path = tmp_path / "träger ø8.STEP"
    path.write_text(re.sub(r"\( LENGTH_UNIT\(\)[^;]*;", lambda _: unit, plain.read_text()))
    part = mesh(Cad(path), size=30 / study_mm, units_mm=study_mm).part
    np.testing.assert_allclose(part.bounds[1] * study_mm, [100, 50, 20], rtol=1e-9)


def test_touching_and_overlapping_solids_are_joined_and_others_stay_apart(tmp_path):
    boxes = [occ.Box((x, 0, 0), (x + 10, 10, 10)) for x in (0, 10, 15, 40)]
    part = mesh(step(occ.Compound(boxes), tmp_path / "four.step"), size=6).part
    assert volume(part) == pytest.approx(3500)
    assert area(part) == pytest.approx(1200 + 600)
    assert part.bodies.max() == 1
    assert "4 became 2" in part.notes[0]


def test_a_cut_off_file_and_a_file_of_faces_are_refused(tmp_path):
    (tmp_path / "cut.step").write_bytes((MESHES / "bracket.step").read_bytes()[:9000])
    with pytest.raises(PartError, match="Export"):
        mesh(Cad(tmp_path / "cut.step"))
    with pytest.raises(PartError, match="no solid"):
        mesh(step(occ.Rectangle(1, 1).Face(), tmp_path / "sheet.step"))


def test_refinement_follows_the_cad_faces():
    meshed = mesh(Cad(MESHES / "plate_with_hole.step"), size=10)

    def bore(part):
        return (np.hypot(*part.nodes[part.faces, :2].T) < 5.05).all(axis=0)

    start = deviation(meshed)[bore(meshed.part)].max()
    for _ in range(2):
        meshed = refine(meshed, meshed.part.face_elements[bore(meshed.part)])
    part = meshed.part
    assert np.abs(np.hypot(*part.nodes[part.faces[bore(part)], :2].T) - 5).max() < 5e-4
    assert deviation(meshed)[bore(part)].max() < start / 5
    assert none_inverted(part)
    assert volume(part) == pytest.approx(2 * (200 * 50 - 25 * np.pi), rel=1e-5)


def test_faces_that_netgen_cannot_mesh_go_by_way_of_facets(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "CAD_ROUTES", driver.CAD_ROUTES[2:3])
    hollow = occ.Sphere((0, 0, 0), 10) - occ.Box((-3, -3, -3), (3, 3, 3))
    part = mesh(step(hollow, tmp_path / "ball.step"), size=4).part
    assert volume(part) == pytest.approx(4000 / 3 * np.pi - 216, rel=1e-3)


def test_facets_of_a_cad_file_are_bowed_only_where_its_faces_curve(tmp_path, monkeypatch):
    """A 24-sided hole is read as round in an STL, but a CAD file says that its sides are flat."""
    monkeypatch.setattr(driver, "CAD_ROUTES", driver.CAD_ROUTES[2:3])
    angles = np.linspace(0, 2 * np.pi, 25)[:-1]
    outline = [occ.Vertex(occ.Pnt(3 * np.cos(a), 3 * np.sin(a), 0)) for a in angles]
    hole = occ.Face(occ.MakePolygon([*outline, outline[0]])).Extrude(4)
    disc = occ.Cylinder((0, 0, 0), occ.Z, r=10, h=4) - hole
    skin = mesh(step(disc, tmp_path / "disc.step"), size=4).geometry
    radii = np.hypot(*(skin.corners + np.roll(skin.corners, -1, axis=1)).T[:2]).T / 2
    bows = np.linalg.norm(skin.bulges, axis=2)
    assert bows[radii < 3.1].max() < 1e-6
    rim = radii > 9.98
    np.testing.assert_allclose(radii[rim] + bows[rim], 10, atol=1e-3)  # the facets sag 0.01


def test_the_demo_bracket_is_the_sample_bracket():
    stored = meshio.read(files("lightweight.samples") / "bracket.vtu")
    part = solid(stored.points, stored.cells_dict["tetra10"])
    exact = occ.OCCGeometry(str(MESHES / "bracket.step")).shape.solids[0].mass
    assert volume(part) == pytest.approx(exact, rel=1e-4)
    assert none_inverted(part)
    assert boundary(part)[:, 0].min() == pytest.approx(0, abs=1e-9)
    assert 1100 <= (part.nodes[np.unique(part.faces[:, :3]), 0] > 1e-6).sum() <= 1600


def test_without_netgen_a_step_file_is_refused_with_the_fix(tmp_path, monkeypatch):
    (tmp_path / "netgen.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(PartError, match="Export an STL"):
        mesh(Cad(MESHES / "bracket.step"), size=7.7)


def rounded_tube():
    """Its rims are narrow faces beside tight curves, and it has no inner corner."""

    def rounded(inset):
        box = occ.Box((inset, inset, -inset), (55 - inset, 35 - inset, 40 + inset))
        return box.MakeFillet([e for e in box.edges if abs(e.center.z - 20) < 1], 3.8 - inset)

    return rounded(0) - rounded(0.8), lambda z: np.zeros(len(z), bool)


def boss_on_narrow_ledge():
    """The ledge round the boss is as narrow, and the boss's foot is an inner corner."""
    base, boss = (occ.Cylinder((0, 0, z), occ.Z, r=r, h=10) for z, r in ((0, 10.2), (10, 10)))
    return base + boss, lambda z: abs(z - 10) < 1e-6


@pytest.mark.parametrize("make", [rounded_tube, boss_on_narrow_ledge])
def test_a_narrow_face_beside_a_curve_keeps_inner_and_outer_corners_apart(tmp_path, make):
    """A curve that bulges across a narrow triangle folds it over, and so turns its normal round."""
    shape, at_foot = make()
    skin = mesh(step(shape, tmp_path / "part.step"), size=6).geometry
    turning = np.flatnonzero(skin.edge_turns)
    x, y, z = skin.vertices[skin.edges.ends[turning, 0]].T
    inner = at_foot(z) & (np.hypot(x, y) < 10.1)
    np.testing.assert_allclose(
        np.degrees(skin.edge_turns[turning]), np.where(inner, -90, 90), atol=1
    )
