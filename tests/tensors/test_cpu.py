"""DLPack on any device. Where there is CUDA, numpy takes a copy of each tensor."""

import gc
import subprocess
import sys

import numpy as np
import pytest
from programs import ADD, FLAT, MANY, hlsl, quad

import rendergraph as rg
from rendergraph.engine.results.readback import ReadbackBuffer
from rendergraph.vk.commands import EVERYTHING
from rendergraph.vk.external import cuda_of
from rendergraph.vk.packing import can_pack, pack

PARTICLES = hlsl("""
struct P { float3 position; float mass; float4 color; uint id; }; RWStructuredBuffer<P> particles;
[numthreads(1, 1, 1)] void cs_main(uint3 i : SV_DispatchThreadID) { particles[i.x].position += 1; }""")


class Foreign:
    """Another library's tensor: DLPack is all that it offers."""

    def __init__(self, array):
        self.array = np.asarray(array)

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def host(tensor):
    return np.from_dlpack(tensor, device="cpu")


def flat(format="rgba8", color=(1, 0.6, 0.2, 0)):
    graph = rg.Graph()
    graph.image("screen", format)
    graph.fullscreen_pass("flat", FLAT, color="screen")
    graph["color"] = color
    return graph


def test_a_tensor_says_where_it_is(device):
    cuda = cuda_of(device._gpu)
    with rg.Renderer(flat(), (5, 3), device=device) as renderer:
        tensor = renderer.render("screen").tensor("screen")
    assert tensor.device == (f"cuda:{cuda.ordinal}" if cuda else "cpu")
    assert tensor.__dlpack_device__() == ((2, cuda.ordinal) if cuda else (1, 0))
    assert repr(tensor) == f"<Tensor uint8 (3, 5, 4) on {tensor.device}>"
    assert (host(tensor) == (255, 153, 51, 0)).all()


@pytest.mark.parametrize("format", ["rgba8", "bgra8", "r8", "rg16", "rgba16f", "r32f"])
def test_a_tensor_is_the_array_in_whichever_order_they_are_asked_for(device, format):
    with rg.Renderer(flat(format), (7, 3), device=device) as renderer:
        expected = renderer.render("screen")["screen"]
        for order in ("t", "t", "ta", "at", "a", "at", "tat", "a", "t"):
            frame = renderer.render("screen")
            for kind in order:
                got = frame["screen"] if kind == "a" else host(frame.tensor("screen"))
                np.testing.assert_array_equal(got, expected, strict=True)


def test_buffers_depth_and_stencil(device):
    particles = np.zeros(5, [("id", "i8"), ("color", "u1", 3), ("position", "f8", 3), ("mass", "f4"), ("tag", "i2")])
    particles["position"], particles["color"] = np.arange(15).reshape(5, 3), np.arange(15).reshape(5, 3) * 17
    particles["id"], particles["tag"] = np.arange(5), 7
    graph = rg.Graph()
    graph.image("depth", "depth_stencil", clear=(0.25, 9), persistent=True)
    graph.buffer("particles", particles)
    graph.buffer("plain.data", np.arange(6, dtype="f4").reshape(2, 3))
    graph.buffer("wide", np.arange(4))
    graph.buffer("bytes", nbytes=10, persistent=True)
    graph.compute_pass("move", PARTICLES, threads=5)
    plain = ["depth", rg.View("depth", stencil=True), "plain.data", "wide", "bytes"]
    with rg.Renderer(graph, (3, 2), device=device) as renderer:
        for steps in (1, 2):
            frame = renderer.render([*plain, "particles"])
            with pytest.raises(rg.GraphError, match=r'Ask for "particles.id", "particles.color"'):
                frame.tensor("particles")
            with pytest.raises(rg.GraphError, match='Ask for "wide"'):
                frame.tensor("wide.x")
            fields = {name: host(frame.tensor(f"particles.{name}")) for name in particles.dtype.names}
            for name, got in fields.items():
                np.testing.assert_array_equal(got, particles[name] + steps * (name == "position"), strict=True)
            for name in plain:
                np.testing.assert_array_equal(host(frame.tensor(name)), frame[name], strict=True)
        with pytest.raises(rg.GraphError, match=r'render\(read=\["screen"\]\)'):
            frame.tensor("screen")


@pytest.mark.parametrize("view", [rg.View("layers"), rg.View("layers", mip=1, layer=2)], ids=str)
def test_the_dispatch_that_fills_cuda_s_memory_is_exact(device, monkeypatch, view):
    def fill(landing, commands, reading):
        assert can_pack(reading.source, landing.buffer)
        return pack(commands, device._context.pipelines, reading.source, landing.buffer)

    monkeypatch.setattr(ReadbackBuffer, "fill", fill)
    monkeypatch.setattr("rendergraph.engine.results.readback.TO_HOST", (*EVERYTHING[:2], 0x4000, 0x2000))
    graph, shape = rg.Graph(), (3, 19, 67, 4) if view.mip is None else (9, 33, 4)
    graph.image("layers", layers=3, mips=2, persistent=True)
    with rg.Renderer(graph, (67, 19), device=device) as renderer:
        for seed in range(3):
            renderer.write(view, pixels := np.random.default_rng(seed).integers(0, 256, shape, dtype="u1"))
            np.testing.assert_array_equal(host(renderer.render(view).tensor(view)), pixels, strict=True)


def test_tensors_stay_valid_while_they_are_held():
    graph = flat("r32f")
    with rg.Renderer(graph, (4, 4)) as renderer:
        held = []
        for number in range(150):
            graph["color"] = (number, 0, 0, 0)
            held.append(renderer.render("screen").tensor("screen"))
        last = renderer.render("screen")
    del renderer
    gc.collect()
    assert [host(tensor).max() for tensor in [*held, last.tensor("screen")]] == [*range(150), 149]


def test_cpu_tensors_are_accepted_everywhere(device):
    pixels = np.random.default_rng(0).integers(0, 100, (4, 6, 4), dtype="u1")
    graph, texture = rg.Graph(), rg.Texture(Foreign(pixels * 0))
    graph.image("written", persistent=True)
    graph.image("drawn")
    graph.buffer("numbers", Foreign(np.arange(3, dtype="f4")))
    graph.fullscreen_pass("add", ADD, color="screen", bind={"src": texture, "amount": Foreign([0.2] * 4)})
    mesh = quad(color=Foreign([(0.0, 1, 0, 1)] * 4))
    models = Foreign(np.eye(4)[None])
    graph.render_pass("many", color="drawn").draw_many(rg.Pipeline(MANY), [mesh], Foreign([0]), bind={"models": models})
    with rg.Renderer(graph, (6, 4), device=device) as renderer:
        texture.update(Foreign(pixels))
        renderer.write("written", Foreign(pixels[::-1]))
        frame = renderer.render(["screen", "written", "drawn", "numbers"])
        assert (frame["screen"] == pixels + 51).all() and (frame["written"] == pixels[::-1]).all()
        assert (frame["drawn"] == (0, 255, 0, 255)).all() and frame["numbers"].tolist() == [0, 1, 2]
        renderer.write("written", renderer.render("screen").tensor("screen"))
        assert (renderer.render("written")["written"] == pixels + 51).all()


def test_arrays_never_load_cuda(device):
    program = """
import sys, rendergraph as rg
graph = rg.Graph()
graph.render_pass("clear", color="screen")
rg.render(graph, (2, 2))
print([name for name in sys.modules if name.split(".")[0] in ("cuda", "torch")])"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b"[]"


def test_torch_on_the_cpu(device):
    torch = pytest.importorskip("torch")
    graph = flat(color=torch.tensor([1, 0.6, 0.2, 0]))
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        assert torch.from_dlpack(renderer.render("screen").tensor("screen"))[1, 1].tolist() == [255, 153, 51, 0]
    with pytest.raises(rg.BindingError, match="detach"):
        graph["color"] = torch.ones(4, requires_grad=True)
