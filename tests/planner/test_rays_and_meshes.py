import numpy as np
import pytest
import trimesh

from gaugelet import InputError
from gaugelet_host.planner.kernels.rays import View
from gaugelet_host.planner.meshes import read_triangles
from gaugelet_host.planner.seats import unit
from tests.support.plans import first_hit_mm

BOX = trimesh.creation.box((2000, 3000, 4000))


def first_hits(triangles, origin, beams):
    return View(triangles, origin).first_hits(beams)


@pytest.mark.parametrize("size_mm", [300, 30_000])
def test_hits_are_those_of_testing_every_triangle(size_mm):
    random, origin = np.random.default_rng(0), np.array([10.0, -20, 30])
    triangles = random.normal(0, 3000, (400, 1, 3)) + random.normal(0, size_mm, (400, 3, 3))
    beams = unit(
        np.r_[random.normal(size=(500, 3)), np.eye(3), -np.eye(3), [[1, 1, 1], [1, -1, 0]]]
    )
    reach, met = first_hits(triangles, origin, beams)
    np.testing.assert_allclose(reach, [first_hit_mm(triangles, origin, origin + b) for b in beams])
    for i in np.flatnonzero(np.isfinite(reach))[:20]:
        assert first_hit_mm(triangles[[met[i]]], origin, origin + beams[i]) == pytest.approx(
            reach[i]
        )


@pytest.mark.parametrize("origin", [(0, 0, 0), (123.4, -56.7, 890.1)])
def test_no_beam_slips_through_an_edge_or_a_corner(origin):
    ball, origin = trimesh.creation.icosphere(4, 5000), np.array(origin, float)
    towards = np.r_[ball.vertices, ball.vertices[ball.edges_unique].mean(axis=1)] - origin
    reach, _ = first_hits(np.array(ball.triangles), origin, unit(towards))
    np.testing.assert_allclose(reach, np.linalg.norm(towards, axis=1))


def test_beams_from_a_surface():
    beams = unit(np.array([[0.0, 0, 1], [1, 0, 0.01], [0, 0, -1]]))
    reach, _ = first_hits(np.array(BOX.triangles), np.array([100.0, 200, 2000]), beams)
    assert reach.tolist() == [np.inf, np.inf, 4000]


def test_flat_triangles_hide_nothing():
    flat = np.array([[[5.0, 0, 0]] * 3, [[5, -1, 0], [5, 0, 0], [5, 1, 0]]])
    assert first_hits(flat, np.zeros(3), np.eye(3))[0].tolist() == [np.inf] * 3


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "glb"])
def test_every_format(kind, tmp_path):
    BOX.export(path := tmp_path / f"box.{kind[:3].upper()}", kind)
    np.testing.assert_allclose(read_triangles(path), BOX.triangles)


def test_a_binary_stl_that_starts_with_solid(tmp_path):
    (path := tmp_path / "box.stl").write_bytes(b"solid box\n" + BOX.export(file_type="stl")[10:])
    np.testing.assert_allclose(read_triangles(path), BOX.triangles)


def test_a_text_stl_with_a_latin_1_name(tmp_path):
    text = BOX.export(file_type="stl_ascii").replace("solid", "solid Träger", 1)
    (path := tmp_path / "box.stl").write_bytes(text.encode("latin-1"))
    np.testing.assert_allclose(read_triangles(path), BOX.triangles)


def test_the_parts_of_a_glb_are_placed(tmp_path):
    parts = trimesh.Scene()
    parts.add_geometry(BOX, transform=trimesh.transformations.translation_matrix([7, 0, 0]))
    parts.export(path := tmp_path / "parts.glb")
    np.testing.assert_allclose(read_triangles(path), BOX.triangles + np.array([7, 0, 0]))


@pytest.mark.parametrize("kind", ["stl", "ply", "glb"])
@pytest.mark.parametrize("kept", [0, 90, -30])
def test_a_file_cut_short_is_refused(kind, kept, tmp_path):
    (path := tmp_path / f"box.{kind}").write_bytes(BOX.export(file_type=kind)[:kept])
    with pytest.raises(InputError, match=f"box.{kind}"):
        read_triangles(path)
