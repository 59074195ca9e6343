"""An edit records little again, and the frame after it is right."""

import gc
import weakref

import numpy as np
import pytest
from programs import ADD, COPY, FLAT, MESH, hlsl, quad

import rendergraph as rg
from rendergraph.binding.binder import Binder
from rendergraph.graph import draws as draws_module
from rendergraph.planner.model import Request
from rendergraph.planner.pipeline import estimate, schedule
from rendergraph.planner.recall import Recall

PASSES, DRAWS = 300, 400
TEXEL = hlsl("""Texture2D picture;
float4 vs_main(uint corner : SV_VertexID) : SV_Position {
    return float4(float2(corner & 1, corner >> 1) * 4 - 1, 0, 1);
}
float4 ps_main() : SV_Target { return picture.Load(0); }""")


def adder(graph, name, source, target, amount=1):
    return graph.fullscreen_pass(name, ADD, color=target, bind={"src": source, "amount": [amount] * 4})


def long_chain():
    """The last image holds the number of passes before it."""
    graph = rg.Graph()
    graph.fullscreen_pass("start", FLAT, color=graph.image("0", "rgba32f"), bind={"color": [0] * 4})
    for at in range(1, PASSES + 1):
        adder(graph, f"add {at}", str(at - 1), graph.image(str(at), "rgba32f"))
    graph.copy_pass("show", str(PASSES), "screen")
    return graph


def sums(renderer):
    """The same in every slot, with timestamps and without."""
    (row,) = {tuple(renderer.render(str(PASSES))[str(PASSES)][0, :, 0]) for _ in range(4)}
    return row


def test_an_edit_of_a_long_frame_records_one_stretch(device, vulkan_calls):
    graph = long_chain()
    with rg.Renderer(graph, (2, 1), device=device, frames_in_flight=2) as renderer:

        def after_an_edit(*expected):
            vulkan_calls.clear()
            renderer.render(str(PASSES))
            assert 0 < vulkan_calls["vkCmdBeginRendering"] <= 128
            assert sums(renderer) == expected

        assert sums(renderer) == (300, 300)
        graph.passes["add 200"].scissor = 0, 0, 1, 1
        after_an_edit(300, 100)
        with graph.after("add 250"):
            added = adder(graph, "again", "249", "250", 8)
        after_an_edit(307, 107)
        added["amount"] = [2] * 4
        graph.passes["add 3"]["amount"] = [11] * 4
        assert sums(renderer) == (311, 101)
        assert list(renderer.timings) == renderer.plan.passes
        added.remove()
        assert sums(renderer) == (310, 100)


def test_a_long_frame_is_not_cut_inside_a_loop(device):
    graph = long_chain()
    graph.image("spare", "rgba32f")
    with graph.after("add 150"), graph.loop("again", 3, swap=("150", "spare")) as loop:
        source = "150"
        for at in range(140):
            source = adder(graph, f"inner {at}", source, graph.image(f"in {at}", "rgba32f")).color
        adder(graph, "last", source, "spare", 0)
    with rg.Renderer(graph, (1, 1), device=device, frames_in_flight=1) as renderer:
        for loop.times in 3, 2, 0:
            assert sums(renderer) == (300 + 140 * loop.times,)


def test_what_a_plan_leaves_for_the_next_changes_nothing():
    graph, recall = long_chain(), Recall()
    binder = Binder(graph)
    edits = [
        lambda: None,
        lambda: graph.resize("7", size=(3, 3)),
        lambda: setattr(graph.passes["add 9"], "scissor", (0, 0, 1, 1)),
        lambda: graph.passes["add 20"].__setitem__("src", rg.previous("30")),
        lambda: (graph.remove("40"), graph.image("40", "rgba16f", samples=4)),
        lambda: graph.fullscreen_pass("over", COPY, color="screen", bind={"src": "5"}),
    ]
    for edit in edits:
        edit()
        for size in (8, 8), (4, 4), (8, 8):
            inputs = binder.bound().outline, Request(size, read=frozenset([rg.View(str(PASSES))])), estimate
            assert vars(schedule(*inputs, recall)) == vars(schedule(*inputs))


def grey(value, dtype="u1"):
    return rg.Texture(np.full((1, 1, 4), value, dtype), srgb=False)


@pytest.fixture
def row(device):
    """Each draw shows its own texture in its own pixel. `shown()` is the same in every slot."""
    graph, pipeline = rg.Graph(), rg.Pipeline(TEXEL)
    scene = graph.render_pass("scene", color=graph.image("row", "rgba8", clear=0))
    graph.copy_pass("show", "row", "screen")
    draws = [scene.draw(pipeline, count=3, scissor=(x, 0, 1, 1), bind={"picture": grey(x % 200)}) for x in range(DRAWS)]
    with rg.Renderer(graph, (DRAWS, 1), device=device, frames_in_flight=2) as renderer:

        def shown():
            (values,) = {tuple(renderer.render("row")["row"][0, :, 0]) for _ in range(4)}
            return {x: value for x, value in enumerate(values) if value != x % 200}

        assert not shown()
        yield graph, renderer, draws, shown


def test_changing_one_draw_records_only_its_neighbours(row, vulkan_calls):
    _, renderer, draws, shown = row
    gone, plans = weakref.ref(draws[201]["picture"]), renderer.stats.plans
    draws[201]["picture"] = grey(255)
    renderer.render("row")
    assert 0 < vulkan_calls["vkCmdDraw"] <= 128 and vulkan_calls["vkUpdateDescriptorSets"] == 1
    assert shown() == {201: 255}
    draws[5].instances = 0
    draws[399].scissor = 398, 0, 2, 1
    assert shown() == {201: 255, 5: 0, 398: 199}
    draws[5].instances = 1
    draws[6]["picture"] = draws[201]["picture"]
    assert shown() == {201: 255, 6: 255, 398: 199}
    gc.collect()
    assert gone() is None and renderer.stats.plans == plans


def test_a_draws_texture_is_followed_in_the_pass_and_out_of_it(row):
    _, _, draws, shown = row
    texture = draws[3]["picture"]
    texture.update(np.full((1, 1, 4), 250, "u1"))
    assert shown() == {3: 250}
    draws[3]["picture"] = grey(3)
    assert not shown()
    texture.update(np.full((1, 1, 4), 251, "u1"))
    assert not shown()
    draws[3]["picture"] = texture
    assert shown() == {3: 251}
    texture.update(np.full((2, 2, 4), 252, "u1"))
    assert shown() == {3: 252}


def test_a_wrong_change_of_one_draw_is_named_and_can_be_undone(row):
    _, renderer, draws, shown = row
    draws[300]["picture"] = rg.Texture(np.zeros((6, 1, 1, 4), "u1"), kind="cube")
    with pytest.raises(rg.BindingError, match=r'draw 300 .*"picture"'):
        renderer.render()
    draws[300]["picture"] = grey(7)
    draws[9].count = -1
    with pytest.raises(rg.GraphError, match="draw 9 "):
        renderer.render()
    draws[9].count = 3
    assert shown() == {300: 7}


def test_an_image_that_nothing_uses_plans_and_records_nothing(row):
    graph, renderer, draws, shown = row
    before = renderer.stats
    graph.image("unused", "rgba8", clear=1, persistent=True)
    assert not shown()
    assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)
    draws[0]["picture"] = "unused"
    assert shown() == {0: 255}


def test_a_refill_may_name_a_draws_textures_in_another_order(device):
    shader = hlsl("""Texture2D a, b;
    float4 vs_main(float3 position : POSITION) : SV_Position { return float4(position, 1); }
    float4 ps_main() : SV_Target { return float4(a.Load(0).r, b.Load(0).r, 0, 0); }""")
    graph, mesh, textures = rg.Graph(), quad(), {"a": grey(1), "b": grey(2)}
    scene = graph.render_pass("scene", color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for keys in "ab", "ba":
            scene.clear_draws()
            draw = scene.draw(rg.Pipeline(shader), mesh, bind={key: textures[key] for key in keys})
            renderer.render()
        draw["a"] = grey(3)
        assert renderer.render("screen")["screen"][0, 0, :2].tolist() == [3, 2]


def test_draws_keep_their_arguments_when_two_threads_first_look_at_them(monkeypatch):
    scene, pipeline = rg.Graph().render_pass("scene", color="screen"), rg.Pipeline(TEXEL)
    draws = [scene.draw(pipeline, count=count) for count in (3, 6, 9)]

    def overtaken(*given, **arguments):
        monkeypatch.undo()
        assert draws[2].count == 9  # as another thread would, in the middle of this one's look
        return draws_module.DrawCall(*given, **arguments)

    monkeypatch.setattr(draws_module, "DrawCall", overtaken)
    assert [draw.count for draw in draws] == [3, 6, 9]


def test_an_updated_mesh_must_fit_only_the_shaders_that_still_draw_it(device):
    source = """struct Varyings { float4 at : SV_Position; nointerpolation float level : LEVEL; };
    Varyings vs_main(float3 position : POSITION, TYPE level : LEVEL) {
        Varyings result = { float4(position, 1), float(level) };
        return result;
    }
    float4 ps_main(Varyings input) : SV_Target { return input.level; }"""
    integers, floats = (rg.Pipeline(hlsl(source.replace("TYPE", kind))) for kind in ("uint", "float"))
    graph, mesh = rg.Graph(), quad(level=[1.0] * 4)
    draw = graph.render_pass("scene", color=graph.image("screen", "rgba32f")).draw(integers, mesh)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render()
        mesh.update(level=[1.5] * 4)
        for _ in range(2):
            for _ in range(2):
                with pytest.raises(rg.BindingError, match="fractions"):
                    renderer.render()
            draw.pipeline = floats
            assert (renderer.render("screen")["screen"] == 1.5).all()
            draw.pipeline = integers
        mesh.update(level=[2.0] * 4)
        assert (renderer.render("screen")["screen"] == 2).all()


def test_indices_that_use_fewer_vertices_record_nothing(device):
    graph, mesh = rg.Graph(), quad()
    bind = {"camera": np.eye(4), "model": np.eye(4), "color": (1, 1, 1, 1)}
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), mesh, bind=bind)
    with rg.Renderer(graph, (2, 2), device=device, frames_in_flight=1) as renderer:
        assert renderer.render("screen")["screen"].all()
        before = renderer.stats.recordings
        mesh.update([0, 1, 2, 0, 0, 0])
        assert renderer.render("screen")["screen"][..., 0].diagonal().tolist() == [0, 255]
        assert renderer.stats.recordings == before
