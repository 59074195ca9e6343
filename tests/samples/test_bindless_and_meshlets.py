import numpy as np
from lessons import Lesson

import rendergraph as rg


def test_each_cube_shows_its_own_material_or_black_past_the_tables_end(device):
    lesson = Lesson(device, "bindless", (240, 150), rg.Camera((0, 12, 0), pitch=-1.5, fov_y=1.85))
    table, count = lesson.graph.passes["cubes"]["maps"], lesson.module["COUNT"]
    channel = np.random.default_rng(0).integers(0, 3, count)
    primaries = [rg.Texture(np.eye(3, dtype=np.uint8)[None, None, each] * 255) for each in range(3)]
    for index in range(count):
        table[index] = primaries[channel[index]]
    screen, depth = lesson.render(3, read=["depth"])
    points = lesson.along(lesson.ahead(depth))[depth < 1]
    cubes = (np.floor(points[:, 2] + 12.5) * 40 + np.floor(points[:, 0] + 20)).astype(int)
    colors, listed = screen[depth < 1], cubes < count // 2
    assert len(set(cubes)) == count
    near = np.linalg.norm(points - lesson.eye, axis=1) < 15  # where there is little haze
    assert np.array_equal(colors[listed & near].argmax(axis=1), channel[cubes[listed & near]])
    vivid = np.ptp(colors, axis=1) > 0.25
    assert set(cubes[vivid]) == set(range(count // 2))


def test_culling_drops_many_meshlets_and_no_pixel(device):
    lesson = Lesson(device, "meshlets", (160, 90))
    (culled, few), (whole, all_) = (lesson.render(mode, read=["kept"]) for mode in (1, 4))
    assert all_.item() == len(rg.meshlets(lesson.module["knot"]()))
    assert 0.3 < few.item() / all_.item() < 0.9
    assert np.array_equal(culled, whole)
