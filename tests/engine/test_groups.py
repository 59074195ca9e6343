"""Putting passes anywhere, and groups that are switched, moved and removed as one."""

import pickle

import numpy as np
import pytest
from programs import hlsl

import rendergraph as rg

FILL = hlsl("float k; float ps_main() : SV_Target { return k; }")
MIX = hlsl("""Texture2D<float> source; float k;
float ps_main(float4 at : SV_Position) : SV_Target { return source[uint2(at.xy)] * 10 + k; }""")


def chain():
    """Each pass adds a digit, so the result spells which ran, and in what order."""
    graph = rg.Graph(output="out")
    graph.image("out", "r32f")
    graph.image("hdr", "r32f")
    graph.fullscreen_pass("scene", FILL, color="hdr", bind={"k": 1})
    graph.fullscreen_pass("present", MIX, color="out", bind={"source": "hdr", "k": 9})
    return graph


def with_dof(graph):
    with graph.before("present"), graph.group("dof") as dof:
        graph.fullscreen_pass("near", MIX, color=graph.image("half", "r32f"), bind={"source": "hdr"})
        graph.fullscreen_pass("far", MIX, color=graph.image("blurred", "r32f"), bind={"source": "half"})
    graph.passes["present"]["source"] = "blurred"
    dof["k"] = 2
    return dof


def result(renderer):
    return renderer.render("out")["out"].item()


def clears(graph, *names):
    return [graph.render_pass(name, color="screen") for name in names]


def test_passes_go_where_the_innermost_with_says():
    graph = rg.Graph()
    a, _ = clears(graph, "a", "z")
    with graph.after(a):
        clears(graph, "b")
        with graph.group("z") as group:
            clears(graph, "c")
        clears(graph, "f")
    with group:
        clears(graph, "e")
    with graph.before("e"):
        clears(graph, "d")
    with graph.after("z"):  # the group's name wins
        clears(graph, "ee")
    assert list(graph.passes) == ["a", "b", "c", "d", "e", "ee", "f", "z"]
    assert list(group.passes) == ["c", "d", "e"] and graph.groups == {"z": group}
    assert list(pickle.loads(pickle.dumps(graph)).passes) == list(graph.passes)


def test_a_pass_can_be_replaced_in_its_place():
    graph = rg.Graph()
    clears(graph, "a", "b", "c")
    with graph.before("b"):
        graph.passes["b"].remove()
        clears(graph, "new")
    assert list(graph.passes) == ["a", "new", "c"]


def test_a_group_is_a_scope_between_the_pass_and_the_graph(device):
    graph = chain()
    dof = with_dof(graph)
    graph["k"] = 5
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert result(renderer) == 1229
        dof["k"] = 3
        graph.passes["far"]["k"] = 4
        assert result(renderer) == 1349
        graph.passes["near"].move(before=dof)
        assert result(renderer) == 1549
        graph.passes["near"].move(before="far")
        assert result(renderer) == 1349
        del dof["k"]
        assert result(renderer) == 1549


def test_a_group_is_switched_bypassed_removed_and_added_again(device):
    graph = chain()
    dof = with_dof(graph)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        dof.enabled = False
        assert result(renderer) == 9
        dof.bypass = {"blurred": "hdr"}
        assert result(renderer) == 19 and renderer.plan.reads == {"scene": set(), "present": {"hdr"}}
        dof.enabled = True
        assert result(renderer) == 1229 and 'pass "far" in "dof"' in str(renderer.plan)
        dof.remove()
        assert (list(graph.passes), list(graph.frame_buffer), graph.groups) == (
            ["scene", "present"],
            ["out", "hdr"],
            {},
        )
        with pytest.raises(rg.GraphError, match=r'(?s)pass "present".*"blurred" went with group "dof".*add the group'):
            renderer.render()
        with_dof(graph)
        assert result(renderer) == 1229


def test_moving_a_reader_before_its_writer_names_both(device):
    graph = chain()
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        graph.passes["present"].move(before="scene")
        with pytest.raises(rg.GraphError, match=r'pass "present".*Move its writer, pass "scene"'):
            renderer.render()
        graph.passes["scene"].move(before="present")
        assert result(renderer) == 19


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda graph: graph.before("presnt"), 'Did you mean "present"'),
        (lambda graph: graph.after(3), "needs a pass, a group"),
        (lambda graph: graph.after(chain().passes["scene"]), "another graph"),
        (lambda graph: graph.group("dof"), "reopen it"),
        (lambda graph: graph.groups["dof"].move(after="far"), "moves with it"),
        (lambda graph: graph.passes["far"].move(), "either before= or after="),
        (lambda graph: setattr(graph.groups["dof"], "bypass", {"out": "hdr"}), "which the group does not write"),
        (lambda graph: setattr(graph.passes["far"], "color", None), "needs a target"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    graph = chain()
    with_dof(graph)
    with pytest.raises(rg.GraphError, match=message):
        mistake(graph)
        rg.plan(graph, (1, 1))


def test_nothing_goes_into_a_removed_group():
    graph = rg.Graph()
    with graph.group("outer") as outer, graph.group("inner"):
        outer.remove()
        with pytest.raises(rg.GraphError, match="which was removed"):
            graph.image("orphan")
    with pytest.raises(rg.GraphError, match="already removed"), outer:
        pass
    assert list(graph.frame_buffer) == ["screen"]


def test_a_pass_tells_what_it_was_given_and_takes_other_targets(device):
    graph = chain()
    scene = graph.passes["scene"]
    assert (scene.color, scene.depth, scene.shader, scene.draws) == ("hdr", None, FILL, ())
    graph.image("z", "depth")
    with graph.before("present"):
        drawn = graph.render_pass("drawn", color={1: rg.View("hdr", mip=0)}, depth="z", enabled=False)
    triangle = hlsl("float4 vs_main() : SV_Position { return 0; }")
    draws = [drawn.draw(rg.Pipeline(triangle), count=3) for _ in range(3)]
    draws.pop(1).remove()
    assert (drawn.color, drawn.depth, list(drawn.draws)) == ({1: rg.View("hdr", mip=0)}, "z", draws)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert result(renderer) == 19
        scene.color = [graph.image("other", "r32f")]
        graph.passes["present"]["source"] = "other"
        assert result(renderer) == 19 and scene.color == ["other"]
        assert renderer.plan.writes == {"scene": {"other"}, "present": {"out"}}


def test_a_plan_names_what_stands_behind_history_and_resolves():
    graph = chain()
    graph.remove("hdr")
    graph.image("hdr", "r32f", samples=4)
    graph.passes["present"]["source"] = rg.previous("hdr")
    plan = rg.plan(graph, (1, 1))
    assert (plan.reads["present"], plan.writes["scene"]) == ({"hdr"}, {"hdr"})


@pytest.mark.parametrize("part", ["passes", "groups"])
def test_an_effect_and_its_last_pass_are_one(device, part):
    graph = rg.Graph()
    graph.image("hdr", "rgba16f", clear=(2, 2, 2, 1))
    graph.render_pass("scene", color="hdr")
    before = list(graph.passes), list(graph.frame_buffer)
    name = rg.effects.bloom(graph, "hdr", target="screen")
    getattr(graph, part)[name].enabled = False
    assert not graph.passes[name].enabled and not graph.groups[name].enabled
    assert rg.plan(graph, (8, 8)).passes == ["scene"]
    getattr(graph, part)[name].remove()
    assert (list(graph.passes), list(graph.frame_buffer)) == before
    rg.effects.bloom(graph, rg.effects.invert(graph, "hdr"), target="screen")
    assert rg.render(graph, (8, 8), device=device)[0, 0].tolist() == [0, 0, 0, 255]


def test_adjusting_an_effect_reaches_no_other():
    graph = rg.Graph()
    graph.render_pass("scene", color=graph.image("hdr", "rgba16f"))
    near = rg.effects.gaussian_blur(graph, "hdr", sigma=1, name="dof/near")
    far = rg.effects.gaussian_blur(graph, near, sigma=2, name="dof")
    with graph.groups[far]:
        inner = rg.effects.gaussian_blur(graph, far, sigma=3)
    rg.effects.adjust(graph, far, sigma=9)
    assert [graph.passes[name]["sigma"] for name in (near, far, "dof/across", inner)] == [1, 9, 9, 3]


def test_resizing_an_image_keeps_the_others_and_a_recent_size_records_nothing(device):
    graph = chain()
    graph.image("kept", "r32f", persistent=True)
    graph.image("follower", "r32f", like="hdr", scale=0.5, persistent=True)
    graph.fullscreen_pass("count", MIX, color="follower", bind={"source": rg.previous("follower"), "k": 1})
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        renderer.write("kept", np.full((8, 8), 7))

        def frames(**options):
            graph.resize("hdr", **options)
            frame = [renderer.render(["hdr", "kept", "follower"]) for _ in range(3)][-1]
            assert (frame["kept"] == 7).all() and (frame["follower"] == 111).all()
            return frame["hdr"].shape, frame["follower"].shape

        sizes = {"scale": 0.5}, {"size": (6, 2)}, {}
        shapes = [frames(**each) for each in sizes]
        assert shapes == [((4, 4), (2, 2)), ((2, 6), (1, 3)), ((8, 8), (4, 4))]
        before = renderer.stats
        assert [frames(**each) for each in sizes] == shapes
        assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)
        with pytest.raises(rg.GraphError, match="scale must be above 0"):
            graph.resize("hdr", scale=0)
