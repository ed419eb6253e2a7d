"""Corners, flats and small curves are those of the part, whatever its file and its mesh."""

from unittest.mock import Mock

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection, Manifold
from skfem import MeshTet

from lightweight.meshing import Meshed, corner_angles, deviation, mesh, refine, unresolved
from lightweight.meshing.bending import six_nodes
from lightweight.meshing.curving import face_patches, without_caps
from lightweight.meshing.features import divide
from lightweight.meshing.simplices import quality
from lightweight.meshing.skin import Skin
from lightweight.part import SIDES, Cad, Part, Shell, solid
from tests.meshing.solids import shell, volume


def faceted(shape):
    made = shape.to_mesh()
    return Shell(np.array(made.vert_properties[:, :3], float), np.array(made.tri_verts, int))


def step(shape, folder):
    shape.WriteStep(str(folder / "part.step"))
    return Cad(folder / "part.step")


def degrees_at_middles(meshed):
    return np.degrees(corner_angles(meshed)), meshed.part.nodes[meshed.part.faces[:, 3:].ravel()]


def bore(part, radius):
    return (np.hypot(*part.nodes[part.faces, :2].T) < 1.02 * radius).all(axis=0)


# A shaft, a taper of 10° and a collar, as (radius, z), and the angle at each of its circles.
SHAFT = [(0, 0), (3, 0), (3, 4), (3 + 3 * np.tan(np.radians(10)), 7), (5, 7), (5, 9), (0, 9)]
CIRCLES = [90, -10, -80, 90, 90]


@pytest.mark.parametrize("kind", ["step", "stl"])
def test_a_shaft_has_its_own_corners_from_either_file_and_on_any_mesh(kind, tmp_path):
    if kind == "step":
        occ = pytest.importorskip("netgen.occ")
        points = [occ.Pnt(r, 0, z) for r, z in [*SHAFT, SHAFT[0]]]
        outline = occ.Wire(list(map(occ.Segment, points[:-1], points[1:])))
        source = step(occ.Face(outline).Revolve(occ.Axis((0, 0, 0), occ.Z), 360), tmp_path)
    else:
        source = faceted(Manifold.revolve(CrossSection([SHAFT]), 60))
    meshed, rng = mesh(source, size=3), np.random.default_rng(0)
    for _ in range(3):
        angles, middles = degrees_at_middles(meshed)
        sides = meshed.part.nodes[meshed.part.faces[:, SIDES].reshape(-1, 2)]
        radii, expected = np.hypot(sides[..., 0], sides[..., 1]), np.zeros(len(angles))
        for (radius, z), angle in zip(SHAFT[1:-1], CIRCLES, strict=True):
            on_circle = (np.hypot(radii - radius, sides[..., 2] - z) < 0.005).all(axis=1)
            on_circle &= np.hypot(*middles[:, :2].T) > 0.98 * radius  # not a chord of a flat end
            assert on_circle.sum() >= 8
            expected[on_circle] = angle
        np.testing.assert_allclose(angles, expected, rtol=0.02)  # and exactly 0 elsewhere
        meshed = refine(meshed, rng.choice(meshed.part.face_elements, 30))


@pytest.mark.parametrize(("radius", "half", "thickness"), [(0.3, 6, 2), (0.3, 15, 4)])
def test_a_bore_far_smaller_than_the_mesh_is_smooth_and_stays_round(
    radius, half, thickness, tmp_path
):
    occ = pytest.importorskip("netgen.occ")
    plate = occ.Box((-half, -half, 0), (half, half, thickness))
    meshed = mesh(step(plate - occ.Cylinder((0, 0, -1), occ.Z, r=radius, h=6), tmp_path), size=3.5)
    start = quality(meshed.part.nodes[meshed.part.elements]).min()
    for _ in range(2):
        meshed = refine(meshed, meshed.part.face_elements[bore(meshed.part, radius)])
    part, wall = meshed.part, bore(meshed.part, radius)
    area = trimesh.triangles.area(part.nodes[part.faces[wall, :3]]).sum()
    assert area == pytest.approx(2 * np.pi * radius * thickness, rel=0.02)  # of chords
    np.testing.assert_allclose(np.hypot(*part.nodes[part.faces[wall], :2].T), radius, rtol=3e-4)
    assert quality(part.nodes[part.elements]).min() > start / 4
    assert corner_angles(meshed).min() == 0


def test_a_faceted_groove_far_smaller_than_the_mesh_is_not_bridged():
    radius, angles = 0.18, np.linspace(0, np.pi, 37)
    groove = np.column_stack([10 - radius * np.sin(angles), 15 - radius * np.cos(angles)])
    outline = CrossSection([[(0, 0), (10, 0), *groove, (10, 30), (0, 30)]])
    meshed = mesh(faceted(Manifold.revolve(outline, 72)), size=8)
    inside = (abs(meshed.part.nodes[meshed.part.faces, 2] - 15) < 1.01 * radius).all(axis=1)
    assert deviation(meshed)[inside].max() < radius / 5


@pytest.mark.parametrize(("sides", "angle"), [(8, -45), (12, -30), (16, 0), (48, 0)])
def test_a_hole_of_few_facets_has_corners_and_one_of_many_is_round(sides, angle):
    plate = Manifold.cube((20, 20, 3), True) - Manifold.cylinder(5, 1, 1, sides, True)
    skin = divide(faceted(plate), size=4)
    assert np.degrees(skin.turns.min()) == pytest.approx(angle, abs=0.01)
    assert (skin.turns < 0).sum() == (2 * sides if angle else 0)
    section = np.pi if angle == 0 else sides / 2 * np.sin(2 * np.pi / sides)
    assert 1200 - skin.volume == pytest.approx(3 * section, rel=1e-3)


@pytest.mark.parametrize("sides", [12, 16, 24])
@pytest.mark.parametrize("size", [0.5, 3.5, 10])
def test_a_waisted_bar_keeps_its_flats_at_any_mesh_size(sides, size):
    heights = np.linspace(0, 30, 21)
    outline = [(0, 0), *zip(2.5 + 1.5 * (heights / 15 - 1) ** 2, heights, strict=True), (0, 30)]
    bar = Manifold.revolve(CrossSection([outline]), sides)
    skin = divide(faceted(bar), size)
    assert 0.998 < skin.volume / bar.volume() < 1 + 1e-6
    assert skin.turns.min() == 0  # the waist is still a curve


def test_a_thin_tube_of_few_facets_keeps_both_its_polygons():
    tube = shell(trimesh.creation.annulus(r_min=9.8, r_max=10, height=5, sections=20))
    assert not divide(tube, size=8).bulges.any()


@pytest.mark.parametrize("seed", range(8))
def test_flat_faces_between_fillets_and_slight_kinks_do_not_move(seed):
    rng = np.random.default_rng(seed)
    width, radius, kink = rng.uniform(1, 6), rng.uniform(0.2, 1), np.radians(rng.uniform(5, 20))
    ridge = [(-width, 0), (0, 0), (width, width * np.tan(kink)), (width, 9), (-width, 9)]
    section = CrossSection([ridge]).offset(radius, quality=48) if seed % 2 else None
    prism = Manifold.extrude(section or CrossSection([ridge]), 5)
    skin = divide(faceted(prism), size=rng.uniform(2, 30))
    wide = trimesh.triangles.area(skin.corners) > 0.9 * 5 * width / 2
    assert wide.sum() >= 10
    assert abs(np.einsum("tsi,ti->ts", skin.bulges, skin.normals)[wide]).max() < 1e-5
    if section is None:
        assert np.isclose(skin.turns, kink, atol=1e-5).sum() == 2


def test_the_far_side_of_a_thin_sheet_does_not_take_the_angle_of_the_near_side():
    outline = [(0, 0), (10, 0), (10, 0.2), (0.2, 0.2), (0.2, 10), (0, 10)]
    meshed = mesh(faceted(Manifold.extrude(CrossSection([outline]), 6)), size=3)
    angles, middles = degrees_at_middles(meshed)
    inner = np.hypot(*(middles[:, :2] - 0.2).T) < 1e-5
    np.testing.assert_allclose(angles[inner], -90)
    assert angles[~inner].min() == 0
    ends = meshed.part.nodes[meshed.part.faces[:, SIDES].reshape(-1, 2)[angles > 0]]
    assert np.linalg.norm(np.diff(ends, axis=1), axis=2).sum() / 2 == pytest.approx(80 + 5 * 6)


def half_ring(curved):
    grid = MeshTet.init_tensor([1.0, 2.0], np.linspace(0, np.pi, 4), [0.0, 1.0])

    def bent(points):
        radius, angle, z = points.T
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), z])

    if not curved:
        return Meshed(solid(bent(grid.p.T), grid.t.T))
    straight = solid(grid.p.T, grid.t.T)
    return Meshed(Part(bent(straight.nodes), straight.elements))


@pytest.mark.parametrize(("curved", "least"), [(True, 0), (False, -60)])
def test_a_solid_mesh_is_its_own_truth_through_refinement(curved, least):
    meshed = half_ring(curved)
    for _ in range(3):
        angles = np.degrees(corner_angles(meshed))
        assert angles.min() == pytest.approx(least)
        assert angles.max() >= 89
        meshed = refine(meshed, np.arange(len(meshed.part.elements)))


def test_the_unresolved_gap_falls_faster_than_the_size_of_the_faces():
    plate = trimesh.creation.annulus(r_min=2, r_max=12, height=2, sections=48)
    meshed, gaps = mesh(shell(plate), size=6, grading=0.5), []
    for _ in range(3):
        wall = np.flatnonzero(bore(meshed.part, 2))
        gaps.append(unresolved(meshed, wall))
        assert gaps[-1].max() <= deviation(meshed, wall).max()
        meshed = refine(meshed, meshed.part.face_elements[wall])
    assert gaps[0].max() > 1e-3 and gaps[2].max() < 4e-4
    assert np.median(gaps[2]) < np.median(gaps[0]) / 16  # while the faces' size falls by 4
    assert volume(meshed.part) == pytest.approx(2 * np.pi * 140, rel=1e-3)


@pytest.mark.parametrize(("shaft", "radius", "sides"), [(10, 0.4, 48), (20, 0.2, 90), (5, 1, 36)])
def test_a_small_fillet_round_a_shaft_regains_its_torus(shaft, radius, sides):
    """The facets round the shaft sag by more than those of the fillet are wide."""
    turned = np.linspace(0, np.pi / 2, 17)
    arc = np.column_stack([shaft + radius * (1 - np.sin(turned)), radius * (1 - np.cos(turned))])
    outline = [(0, -3), (shaft + 3, -3), (shaft + 3, 0), *arc, (shaft, 20), (0, 20)]
    skin = divide(faceted(Manifold.revolve(CrossSection([outline]), sides)), size=4)
    x, y, z = (skin.corners[:, SIDES].mean(axis=2) + skin.bulges).reshape(-1, 3).T
    on_fillet = (z > 1e-6) & (z < radius + 1e-6)
    gaps = np.hypot(np.hypot(x, y) - shaft - radius, z - radius)[on_fillet] - radius
    sag = shaft * (1 - np.cos(np.pi / sides))
    # Sides are bowed along the normal and not away from the axis, which errs in the second order.
    assert abs(gaps).max() < 0.001 * radius + sag**2 / radius
    assert skin.turns.min() == 0


def test_a_flat_element_on_the_surface_is_dropped_and_the_boundary_stays_closed():
    grid = MeshTet.init_tensor([0.0, 1.0], [0.0, 1.0], [0.0, 1.0])
    points, cube = grid.p.T.copy(), solid(grid.p.T, grid.t.T)
    skin = divide(Shell(cube.nodes, cube.faces[:, :3]), size=1)
    top = cube.faces[(cube.nodes[cube.faces, 2] == 1).all(axis=1), :3]
    points[np.intersect1d(*top), 2] -= 1e-3  # the top's diagonal sinks, and a cap fills the dent
    capped = solid(points, np.vstack([grid.t.T, np.unique(top)]))
    bare = without_caps(capped, skin)
    assert len(bare.elements) == len(cube.elements)
    assert trimesh.Trimesh(bare.nodes, bare.faces[:, :3]).is_volume
    assert len(without_caps(bare, skin).elements) == len(cube.elements)


def test_a_point_on_a_bowed_sliver_is_its_own_projection():
    corners, bulges = np.array([[0, 0, 0], [3, 0, 0], [1.5, 0.6, 0]]), np.zeros((1, 3, 3))
    bulges[0, 0] = 0, -0.2, 0.3
    none = {"patches": np.zeros(1, int), "turns": np.zeros((1, 3))}
    skin = Skin(corners, np.array([[0, 1, 2]]), bulges=bulges, **none)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), 200)
    points = weights @ corners + 4 * weights[:, :1] * weights[:, 1:2] * bulges[0, 0]
    np.testing.assert_allclose(skin.on_patches(points), points, atol=1e-3)


def test_a_small_face_beside_a_bowed_border_keeps_its_own_patch():
    """A floor's border bows out under the straight triangle of the slope that rises from it."""
    corners = np.array([[0, 0, 0], [3, 0, 0], [1.5, -2, 0], [1.5, 2, 2]])
    bulges = np.zeros((2, 3, 3))
    bulges[:, 0] = 0, 0.3, 0
    both = {"patches": np.arange(2), "turns": np.zeros((2, 3))}
    skin = Skin(corners, np.array([[1, 0, 2], [0, 1, 3]]), bulges=bulges, **both)
    small = six_nodes(np.array([[[1.5, 0.2, 0], [1.55, 0.2, 0], [1.5, 0.25, 0]]]), 0)[0]
    assert face_patches(Mock(nodes=small, faces=np.arange(6)[None]), skin).tolist() == [0]


def test_a_bowed_corner_is_found_from_nearer_than_its_bulge():
    """The sides of a fine mesh lie on the curve, and reach only a short way towards its chord."""
    corners = np.array([[0, 0, 0], [3, 0, 0], [1.5, -2, 0], [1.5, 2, 2]])
    bulges, turns = np.zeros((2, 3, 3)), np.zeros((2, 3))
    bulges[:, 0], turns[:, 0] = (0.1, 0.3, 0), -np.pi / 4
    triangles = np.array([[1, 0, 2], [0, 1, 3]])
    skin = Skin(corners, triangles, bulges=bulges, patches=np.arange(2), turns=turns)
    t = np.linspace(0.05, 0.95, 19)[:, None]
    curve, reach = t * corners[1] + 4 * t * (1 - t) * bulges[0, 0], np.full(len(t), 0.002)

    feet, edges = skin.on_corners(curve + np.array([0, 0, 0.001]), reach)

    np.testing.assert_allclose(feet, curve, atol=1e-5)
    assert (edges >= 0).all() and (skin.edge_turns[edges] == -np.pi / 4).all()
    assert (skin.on_corners(t * corners[1], reach)[1] == -1).all()
