from dataclasses import replace

import numpy as np
from lessons import Lesson

import rendergraph as rg


def test_culling_changes_no_pixel_at_any_size_and_drops_most_balls(device):
    lesson = Lesson(device, "occlusion_culling")
    with rg.Renderer(lesson.graph, (1, 1), device=device) as renderer:
        for lesson.size in (161, 91), (1, 1), (3, 37), (127, 2), (96, 64):
            renderer.resize(lesson.size)
            frames = []
            for mode in 1, 2:
                lesson.pose(mode)
                frames.append(renderer.render(["numbers", "depth", "command"]))
            np.testing.assert_array_equal(frames[0]["depth"], frames[1]["depth"])
        culled, in_view = (frame["command"].view("u4")[1] for frame in frames)
    assert 50 < len(np.unique(frames[0]["numbers"])) < culled < in_view / 2 < lesson.module["BALLS"] / 2


def test_the_ball_under_the_mouse_lights_up(device):
    lesson = Lesson(device, "occlusion_culling", (160, 90))
    balls, now = lesson.module["balls"](), next(lesson.sample.moments((160, 90), switches=()))
    with rg.Renderer(lesson.graph, now.size, device=device) as renderer:
        lesson.update(now)
        numbers = renderer.render("numbers")["numbers"]
        index = np.bincount(numbers[numbers > 0]).argmax() - 1
        y, x = np.argwhere(numbers == index + 1).mean(0).round().astype(int)
        assert np.isfinite(lesson.to_ball(balls[index]["center"], balls[index]["half_size"][0])[y, x])
        lesson.update(replace(now, results=renderer.render(lesson.sample.read(replace(now, mouse=(x, y))))))
        white = (renderer.render("screen")["screen"] == 255).all(axis=2)
    np.testing.assert_array_equal(white, numbers == index + 1)
