"""What a newcomer looks up or assigns, and is not there. Each error is of Python's own kind too."""

import copy
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from programs import FLAT, MESH, quad

import rendergraph as rg

MISTAKES = {
    "graph.passes['flta']": (KeyError, 'no pass "flta". Did you mean "flat"'),
    "graph.groups['flat']": (KeyError, 'no group "flat".*"group"'),
    "graph.groups['group'].passes['mesh']": (KeyError, 'group "group" has no pass "mesh"'),
    "graph.frame_buffer['scren']": (KeyError, 'no image "scren". Did you mean "screen"'),
    "graph['colour']": (KeyError, 'binds no "colour". Did you mean "color"'),
    "del graph['colour']": (KeyError, 'binds no "colour"'),
    "del draw['modl']": (KeyError, 'binds no "modl". Did you mean "model"'),
    "draw.mesh.attributes['pos']": (KeyError, 'no attribute "pos".*"position"'),
    "renderer.plan.reads['off']": (KeyError, 'runs no pass "off"'),
    "renderer.plan.queues['off']": (KeyError, 'runs no pass "off"'),
    "renderer.timings['off']": (KeyError, 'timed the pass "off"'),
    "renderer.statistics['mesh']": (KeyError, "statistics=True"),
    "renderer.render('screen')[:, :, :3]": (KeyError, r'frame\["screen"\]'),
    "np.asarray(renderer.render('screen'))": (rg.GraphError, r'frame\["screen"\]'),
    "next(rg.render_batch(graph, (1, 1), [{}], device=device))['depth']": (KeyError, 'read= has no "depth"'),
    "graph.custom_pass('c', lambda _, raw: raw['z'], writes=['screen']); renderer.render()": (KeyError, '"c" have no'),
    "rg.TextureTable()[0]": (IndexError, "0 entries"),
    "rg.TextureTable()['brick']": (rg.GraphError, "by number"),
    "graph.color = 1": (AttributeError, r'graph\["color"\] ='),
    "graph.passes['flat'].tint = 1": (AttributeError, r'pass_\["tint"\] ='),
    "camera.fov = 1": (AttributeError, 'Did you mean "fov_y"'),
    "camera.position = 1, 2": (rg.GraphError, "three numbers"),
    "camera.far = None": (rg.GraphError, "far.*needs a number"),
    "camera.projection((4, 3, 4))": (rg.GraphError, r"\(width, height\)"),
    "rg.Camera((1, 2, 3), (0, 0, 0))": (rg.GraphError, "yaw.*needs a number"),
    "rg.perspective(1, (4, 3), 0.1, 10)": (rg.GraphError, "aspect.*needs a number"),
    "rg.orthographic((-1, 1), (-1, 1), 0, 1, 0, 1)": (rg.GraphError, "left.*needs a number"),
    "scene.camera = camera": (AttributeError, "The view has the camera"),
    "scene.animations = None": (rg.GraphError, "needs a list"),
    "scene.add().position = 1, 2, 3": (AttributeError, "assign its transform"),
    "rg.draw_scene(rg.Graph(), scene).exposur = 2": (AttributeError, 'Did you mean "exposure"'),
    "rg.Sample('triangle')": (rg.GraphError, "needs a function"),
}


def declared():
    graph = rg.Graph()
    graph["color"], graph["camera"] = (1, 1, 1, 1), np.eye(4)
    with graph.group("group"):
        graph.fullscreen_pass("flat", FLAT, color="screen")
    draw = graph.render_pass("mesh", color="screen").draw(rg.Pipeline(MESH), quad(), bind={"model": np.eye(4)})
    graph.render_pass("off", color="screen", enabled=False)
    return SimpleNamespace(graph=graph, draw=draw, camera=rg.Camera(), scene=rg.Scene())


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_error_is_typed_and_names_the_line_and_the_fix(device, mistake):
    (kind, message), names = MISTAKES[mistake], declared()
    with rg.Renderer(names.graph, (1, 1), device=device) as renderer, pytest.raises(kind, match=message) as caught:
        exec(
            compile(mistake, "newcomer.py", "exec"),
            vars(names) | {"rg": rg, "np": np, "renderer": renderer, "device": device},
        )
    assert isinstance(caught.value, rg.Error) and "newcomer.py:1" in str(caught.value)


def test_the_mappings_are_still_mappings_after_a_copy():
    graph = declared().graph
    for each in graph, copy.deepcopy(graph), pickle.loads(pickle.dumps(graph)):
        for names, there in (each.passes, "flat"), (each.groups, "group"), (each.frame_buffer, "screen"):
            assert there in names and "absent" not in names and names.get("absent") is None
            with pytest.raises(rg.GraphError, match=r'the graph has no .* "absent"'):
                names["absent"]
