"""Each argument of the public API meets each kind of wrong value. It works, or it raises an error that helps."""

import re
import warnings

import numpy as np
import pytest
from programs import ADD, COPY, FLAT, MANY, MESH, quad
from robustness.scene import DOUBLE, EYE, Scene, flat

import rendergraph as rg

JUNK = [
    *(None, True, -1, 0, 1.5, float("nan"), 1e308, 10**40, 10**400, 1j, np.float16(2)),
    *("", "nope", "a\0b", "\ud800", b"x", object(), len, rg.View("nope"), rg.previous("screen"), rg.Sampler()),
    *((), (1,), (1, 2, 3, 4, 5), (0, 0, 1e30, 1e30), [[1, 2], [3]], [None], ["a", 1], {}, {"a": 1}, {1: 2}, {1, 2}),
    *(np.zeros((2, 2)), np.zeros(0), np.array(["a", "b"]), np.zeros(2, [("a", "f4")]), np.array(3)),
]
PIPELINE, MANY_PIPELINE, QUAD = rg.Pipeline(MESH), rg.Pipeline(MANY), quad(color=EYE)
VALUES = {"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)}
PICTURE = rg.Texture(flat(0))
PASS = "enabled bypass once"


def _draw(graph, pipeline=PIPELINE, mesh=QUAD, **options):
    return graph.render_pass("p", color="screen", bind=VALUES).draw(pipeline, mesh, **options)


def _sample(graph, source):
    graph.fullscreen_pass("p", COPY, color="screen", bind={"src": source})


def image(graph, name="x", **options):
    graph.image(name, **options)
    graph.render_pass("p", color=name)
    graph.copy_pass("show", name, "screen")


def buffer(graph, name="doubled", data=(0, 0, 0, 0), **options):
    graph.buffer(name, data, **options)
    graph.compute_pass("p", DOUBLE, threads=4, bind={"numbers": [1] * 4, "doubled": name})


def render_pass(graph, name="p", color="screen", **options):
    graph.render_pass(name, color=color, **options).draw(PIPELINE, QUAD, bind=VALUES)


def fullscreen_pass(graph, name="p", shader=FLAT, color="screen", **options):
    graph["color"] = (1, 1, 1, 1)
    graph.fullscreen_pass(name, shader, color=color, **options)


def compute_pass(graph, shader=DOUBLE, threads=4, **options):
    graph["numbers"] = graph.buffer("doubled", [0] * 4)
    graph.compute_pass("p", shader, threads=threads, **options)


def copy_pass(graph, source="x", target="screen"):
    graph.image("x", persistent=True)
    graph.copy_pass("p", source, target)


def mipmap_pass(graph, image):
    graph.mipmap_pass("p", image)


def custom_pass(graph, record=lambda *_: None, **options):
    graph.custom_pass("p", record, **options)


def draw(graph, **options):
    _draw(graph, **options)


def assigned_to_a_draw(graph, **options):
    for name, value in options.items():
        setattr(_draw(graph), name, value)


def draw_many(graph, pipeline=MANY_PIPELINE, meshes=(QUAD,), which=(0,), **options):
    graph["models"] = EYE
    graph.render_pass("p", color="screen").draw_many(pipeline, meshes, which, **options)


def bound(graph, color=(1, 1, 1, 1), model=EYE, src=PICTURE, s=None, models=EYE, Object=None):
    _draw(graph, bind={"color": color, "model": model} if Object is None else {"Object": Object})
    graph.passes["p"].draw_many(MANY_PIPELINE, [QUAD], [0], bind={"models": models})
    graph.fullscreen_pass("q", COPY, color="screen", bind={"src": src} | ({} if s is None else {"s": s}))


def pipeline(graph, shader=MESH, **options):
    _draw(graph, rg.Pipeline(shader, **options))


def view(graph, name="screen", **options):
    graph.render_pass("p", color=rg.View(name, **options))


def mesh(graph, indices=(0, 1, 2), position=EYE):
    _draw(graph, mesh=rg.Mesh(indices, position=position))


def texture(graph, pixels=EYE, **options):
    _sample(graph, rg.Texture(pixels, **options))


def sampler(graph, **options):
    _sample(graph, (PICTURE, rg.Sampler(**options)))


def stencil(graph, **options):
    rg.Stencil(**options)


def blend(graph, **options):
    rg.Blend(**options)


def shader(graph, path="absent.hlsl", **options):
    rg.Shader(path, **options)


def others(graph, output="screen", previous="x", size=(1, 1), removed="screen"):
    rg.Graph(output), rg.previous(previous), rg.plan(graph, size), graph.remove(removed)


ARGUMENTS = {
    image: "name format clear size scale like samples mips layers cube persistent",
    buffer: "name data nbytes persistent",
    render_pass: f"name color depth bind {PASS}",
    fullscreen_pass: "shader color depth bind viewport scissor stencil_ref",
    compute_pass: "shader threads indirect bind",
    copy_pass: "source target",
    mipmap_pass: "image",
    custom_pass: "reads writes",
    draw: "pipeline mesh bind count first base_vertex instances indirect stencil_ref viewport scissor groups",
    assigned_to_a_draw: "pipeline mesh count viewport",
    draw_many: "pipeline meshes which bind",
    bound: "color model src s models Object",
    pipeline: "shader vertex geometry depth_test depth_write depth_bias stencil cull blend color_write topology "
    "mesh tess_control patch_size line_width primitive_restart alpha_to_coverage depth_clamp",
    view: "name mip layer clear resolve stencil",
    mesh: "indices position",
    texture: "pixels kind srgb mips upright",
    sampler: "filter wrap anisotropy compare mip_filter lod lod_bias border",
    stencil: "test on_pass read_mask back",
    blend: "src op dst_alpha",
    shader: "path source language entry defines",
    others: "output previous size removed",
}


def unhelpful(action):
    """What is wrong with the way that `action` fails, if anything."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* binds .*which none of its shaders")
            action()
    except rg.Error as error:
        names_the_line = re.search(r"(test_wrong_arguments|scene).py:\d+", str(error))
        return None if names_the_line and "validation" not in str(error) else ascii(error)[:200]
    except Exception as error:
        return ascii(error)[:200]
    return None


@pytest.mark.parametrize("declare", ARGUMENTS, ids=lambda declare: declare.__name__)
def test_a_wrong_declaration_names_the_users_line(device, declare):
    def attempt(name, value):
        declare(graph := rg.Graph(), **{name: value})
        if graph.passes:
            with rg.Renderer(graph, (2, 2), device=device, frames_in_flight=1) as renderer:
                renderer.render()

    warm = Scene()
    with rg.Renderer(warm.graph, (2, 2), device=device) as keeps_pipelines:
        warm.check(keeps_pipelines)
        cases = [(name, value) for name in ARGUMENTS[declare].split() for value in JUNK]
        problems = {(name, ascii(value)[:40]): unhelpful(lambda: attempt(name, value)) for name, value in cases}  # noqa: B023
    assert not any(problems.values()), "\n".join(f"{case}: {text}" for case, text in problems.items() if text)


def _assign(scope, key):
    old = scope[key]
    return lambda value: scope.__setitem__(key, value), lambda: scope.__setitem__(key, old)


def _set(owner, name):
    old = getattr(owner, name)
    return lambda value: setattr(owner, name, value), lambda: setattr(owner, name, old)


LATER = {
    "a draw's value": lambda scene, _: _assign(scene.draw, "color"),
    "a pass's value": lambda scene, _: _assign(scene.pass_, "camera"),
    "a pass's image": lambda scene, _: _assign(scene.graph.passes["bake"], "src"),
    "an array of objects": lambda scene, _: _assign(scene.many, "models"),
    "which": lambda scene, _: _set(scene.many, "which"),
    "count": lambda scene, _: _set(scene.draw, "count"),
    "mesh": lambda scene, _: _set(scene.draw, "mesh"),
    "threads": lambda scene, _: _set(scene.graph.passes["double"], "threads"),
    "bypass": lambda scene, _: _set(scene.tint, "bypass"),
    "enabled": lambda scene, _: _set(scene.tint, "enabled"),
    "Texture.update": lambda scene, _: (scene.texture.update, lambda: scene.set_red(10)),
    "Mesh.update": lambda scene, _: (scene.mesh.update, lambda: scene.mesh.update([0, 1, 2, 0, 2, 3])),
    "resize": lambda _, renderer: (renderer.resize, lambda: renderer.resize((4, 4))),
    "render": lambda _, renderer: (renderer.render, lambda: None),
    "read": lambda _, renderer: (renderer.read, lambda: None),
    "write's name": lambda _, renderer: (lambda name: renderer.write(name, [1]), lambda: None),
    "write": lambda scene, renderer: (lambda data: renderer.write("numbers", data), lambda: scene.write(renderer, 0)),
    "Renderer: size": lambda scene, it: (lambda size: rg.render(scene.graph, size, device=it._device), lambda: None),
    "Renderer: graph": lambda _, it: (lambda graph: rg.render(graph, (1, 1), device=it._device), lambda: None),
}


def test_after_a_wrong_assignment_is_mended_the_same_renderer_draws_the_right_picture(device):
    scene, problems = Scene(), []
    with rg.Renderer(scene.graph, (4, 4), device=device, frames_in_flight=2) as renderer:
        for name, prepare in LATER.items():
            spoil, mend = prepare(scene, renderer)
            for value in JUNK:
                if problem := unhelpful(lambda: (spoil(value), renderer.render())):  # noqa: B023
                    problems.append((name, ascii(value)[:40], problem))
                mend()
                scene.check(renderer)
    assert not problems, problems


def test_an_attribute_that_would_be_ignored_is_refused():
    scene = Scene()
    for owner in (scene.graph, scene.pass_, scene.draw, scene.many, scene.mesh, scene.texture, PIPELINE):
        with pytest.raises(AttributeError):
            owner.position = EYE


def test_a_removed_draw_refuses_further_use():
    scene = Scene()
    scene.pass_.clear_draws()
    uses = [lambda: scene.set_green(1), lambda: scene.set_objects(1), scene.draw.remove, scene.many.remove]
    for use in (*uses, lambda: scene.many.__setitem__("models", EYE), lambda: scene.draw.__delitem__("color")):
        with pytest.raises(rg.GraphError, match="this draw was removed"):
            use()


def _add(graph, source, target, name="p"):
    graph.fullscreen_pass(name, ADD, color=target, bind={"src": source, "amount": (0, 0, 0, 0)})


def _mixed(**options):
    return lambda graph: graph.render_pass("p", color="screen", depth=graph.image("z", "depth", **options))


def _typed(format="rgba8", **options):
    return lambda graph: _sample(graph, graph.image("x", format, persistent=True, **options))


def _short_array(graph):
    draw_many(graph, which=[0, 0, 0])


MISTAKES = {
    "a misspelt target": (lambda g: g.render_pass("p", color="scren"), 'no image "scren". Did you mean "screen"'),
    "a misspelt input": (lambda g: (g.image("sr"), g.fullscreen_pass("p", COPY, color="screen")), 'image "sr"'),
    "a second pass of one name": (lambda g: [g.render_pass("p", color="screen") for _ in "12"], "already added"),
    "a read with no writer": (lambda g: _add(g, g.image("x"), "screen"), '"x"'),
    "sampling the target": (lambda g: (g.render_pass("c", color="screen"), _add(g, "screen", "screen")), "also uses"),
    "mixed sizes": (_mixed(scale=0.5), '"screen" has 4x4.*"z" has 2x2'),
    "mixed sample counts": (_mixed(samples=4), '"z" has 4x4, 4 samples'),
    "an unset texture": (lambda g: g.fullscreen_pass("p", COPY, color="screen"), '"src", which nothing binds'),
    "an unset value": (lambda g: g.fullscreen_pass("p", FLAT, color="screen"), '"color", which nothing binds'),
    "a count past the indices": (lambda g: _draw(g, count=7), "past the 6 indices"),
    "a first past the indices": (lambda g: _draw(g, first=4, count=3), "past the 6 indices"),
    "a count past the vertices": (lambda g: _draw(g, mesh=rg.Mesh(position=EYE), count=5), "past the 4 vertices"),
    "a base vertex too high": (lambda g: _draw(g, base_vertex=1), "vertices 1 to 4 of a mesh of 4"),
    "a base vertex too low": (lambda g: _draw(g, base_vertex=-1), "vertices -1 to 2"),
    "a missing attribute": (lambda g: _draw(g, mesh=rg.Mesh(normal=EYE)), '"position".*It has: "normal"'),
    "too few objects' values": (_short_array, '"models" is indexed by the instance, but has 1 elements for 3'),
    "integers read as floats": (_typed("r32ui"), 'float texels, but "x" is "r32ui"'),
    "a cube read as 2D": (_typed(cube=True), 'as 2d, but "x" has 6 layers as a cube'),
    "an integer texture": (lambda g: _sample(g, rg.Texture(np.ones((2, 2), int))), "holds int32"),
    "a volume read as 2D": (lambda g: _sample(g, rg.Texture(flat(0), kind="3d")), 'kind="3d"'),
    "floats into integers": (lambda g: fullscreen_pass(g, color=g.image("screen", "r32ui")), "which holds uint"),
    "a target with no output": (lambda g: fullscreen_pass(g, color=["screen", g.image("x")]), 'nothing to "x"'),
    "colour given as depth": (lambda g: g.render_pass("p", depth="screen"), "wrong kind of target"),
    "a stencil with no image": (lambda g: pipeline(g, stencil=rg.Stencil()), '"depth_stencil" image'),
    "a value for a written buffer": (lambda g: compute_pass(g, bind={"doubled": [1]}), "needs a graph buffer"),
    "a matrix of the wrong size": (lambda g: _draw(g, bind={"model": np.eye(3)}), r"\(4, 4\), and got float64"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_what_vulkan_leaves_undefined_is_refused_before_anything_runs(device, mistake):
    (declare, message), graph = MISTAKES[mistake], rg.Graph()
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        submitted = device._gpu.queue.submitted
        with pytest.raises((rg.GraphError, rg.BindingError), match=message) as caught:
            declare(graph)
            renderer.render("screen")
        assert re.search(r'pass "p".*test_wrong_arguments.py:\d+', str(caught.value))
        assert device._gpu.queue.submitted == submitted
        for each in list(graph.passes.values()):
            each.remove()
        graph.remove("screen")
        graph.render_pass("clear", color=rg.View("screen", clear=(0, 1, 0, 1)))
        assert (renderer.render("screen")["screen"] == (0, 255, 0, 255)).all()
