"""Needs an NVIDIA GPU and torch; CuPy and JAX are tested where they are installed."""

import gc
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest
from programs import ADD, FLAT, MESH, glsl, hlsl, quad

import rendergraph as rg
from rendergraph.tensors.arrays import CudaArray
from rendergraph.vk.external import cuda_of

SLOW = hlsl("""
cbuffer B { float number; uint rounds; };
float ps_main(float4 at : SV_Position) : SV_Target {
    uint noise = uint(at.x) | 1;
    for (uint i = 0; i < rounds; i++) noise = noise * 1664525 + (noise >> 9) * 2;
    return (noise & 1) ? number : -1;
}""")
GATHER = glsl("""
struct Item { vec3 at; float weight; mat2 turn; };
readonly buffer Items { Item items[]; }; readonly buffer Points { vec3 points[]; };
uniform U { float few[3]; ivec2 pair; }; buffer Out { vec4 results[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    results[i] = vec4(items[i].at + points[i], items[i].weight + items[i].turn[1][0] + few[i % 3] + pair.y);
}""")
BUSY = 1_000_000_000  # clock cycles
ROUNDS = 2_000_000


@pytest.fixture
def torch(device):
    if not cuda_of(device._gpu):
        pytest.skip("needs an NVIDIA GPU and the extra [cuda]")
    torch = pytest.importorskip("torch")
    yield torch
    torch.cuda.synchronize()


@pytest.fixture
def no_downloads(monkeypatch):
    monkeypatch.setattr(CudaArray, "__array__", lambda *_, **__: pytest.fail("a tensor came to the host"))


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request, torch):
    """Functions that take a tensor, make one of an array, and bring one to the host."""
    if request.param == "torch":
        return torch.from_dlpack, lambda array: torch.from_numpy(array).cuda(), lambda x: x.cpu().numpy()
    if request.param == "cupy":
        cupy = pytest.importorskip("cupy")
        return cupy.from_dlpack, cupy.asarray, cupy.asnumpy
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    return jnp.from_dlpack, jnp.asarray, np.asarray


def numbered(rounds):
    graph = rg.Graph()
    graph.image("screen", "r32f")
    graph.fullscreen_pass("slow", SLOW, color="screen", bind={"rounds": rounds})
    graph["number"] = 0
    return graph


@pytest.mark.parametrize("in_flight", [1, 3, 16])
def test_slow_frames_are_read_in_order(device, library, in_flight, no_downloads):
    take, _, to_host = library
    graph, sums = numbered(ROUNDS // 4), []
    with rg.Renderer(graph, (64, 64), device=device, frames_in_flight=in_flight) as renderer:
        for number in range(1, 41):
            graph["number"] = number
            sums.append(take(renderer.render("screen").tensor("screen")).sum())
    assert [float(to_host(each)) / 64**2 for each in sums] == list(range(1, 41))


def test_the_host_does_not_wait_for_a_frame_even_the_first(device, torch):
    graph, queue, stream = numbered(20 * ROUNDS), device._gpu.queue, torch.cuda.Stream()
    with rg.Renderer(numbered(0), (8, 8), device=device) as warm, torch.cuda.stream(stream):
        torch.from_dlpack(warm.render("screen").tensor("screen")).clone()
    with rg.Renderer(graph, (8, 8), device=device) as renderer, torch.cuda.stream(stream):
        for number in (1, 2, 3):
            graph["number"] = number
            frame = renderer.render("screen")
            copied = torch.from_dlpack(frame.tensor("screen")).clone()
            assert queue.poll() < frame._serial
            assert (copied == number).all()


def test_memory_is_reused_only_after_work_on_any_stream(device, torch):
    graph, copies, pointers, side = numbered(0), [], set(), torch.cuda.Stream()
    with rg.Renderer(graph, (64, 64), device=device) as renderer:
        for number in range(200):
            graph["number"] = number
            tensor = torch.from_dlpack(renderer.render("screen").tensor("screen"))
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(BUSY // 4 if number in (5, 100) else 1)
                copies.append(tensor.clone())
            pointers.add(tensor.data_ptr())
    torch.cuda.synchronize()
    assert [each.unique().tolist() for each in copies] == [[number] for number in range(200)]
    assert len(pointers) < 40


def test_tensors_outlive_their_device_without_keeping_it(library):
    take, _, to_host = library
    graph, held = numbered(ROUNDS // 100), []
    with rg.Renderer(graph, (16, 16)) as renderer:
        gpu = renderer._gpu
        for number in range(100):
            graph["number"] = number
            held.append(take(renderer.render("screen").tensor("screen")))
        late = renderer.render("screen")
    del renderer
    assert not gpu.live
    assert [np.unique(to_host(each)).tolist() for each in held] == [[number] for number in range(100)]
    assert np.unique(to_host(take(late.tensor("screen")))).tolist() == np.unique(late["screen"]).tolist() == [99]
    del late
    held.clear()
    for _ in range(50):  # JAX lets go on a thread of its own
        if gpu.survivors:
            gc.collect()
            time.sleep(0.02)
    assert not gpu.survivors


def test_a_steady_loop_copies_nothing_to_the_host_and_allocates_nothing(device, torch, vulkan_calls):
    with rg.Renderer(numbered(0), (64, 64), device=device) as renderer:
        for number in range(40):
            if number == 20:
                vulkan_calls.clear()
            frame = renderer.render("screen")
            assert type(frame._results[rg.View("screen")]).__name__ == ("CudaResult" if number else "Result")
            torch.from_dlpack(frame.tensor("screen")).sum().item()
        assert vulkan_calls["vkQueueSubmit"] == 20 and not vulkan_calls["vkAllocateMemory"]
        renderer.render("screen")["screen"]
        assert type(renderer.render("screen")._results[rg.View("screen")]).__name__ == "Result"


def test_each_library_s_tensors_are_written(device, library, no_downloads):
    pixels = np.random.default_rng(0).integers(0, 100, (9, 5, 4), dtype="u1")
    graph, make = rg.Graph(), library[1]
    graph.image("written", persistent=True)
    bind = {"src": rg.Texture(make(pixels)), "amount": make(np.full(4, 0.2, "f4"))}
    graph.fullscreen_pass("add", ADD, color="screen", bind=bind)
    with rg.Renderer(graph, (5, 9), device=device) as renderer:
        renderer.write("written", make(pixels))
        for _ in range(4):
            frame = renderer.render(["screen", "written"])
            assert (frame["screen"] == pixels + 51).all() and (frame["written"] == pixels).all()


def test_inputs_are_captured_in_stream_order_with_no_wait(device, torch, no_downloads):
    graph, source, stream = rg.Graph(), torch.zeros(32, 32, 4, device="cuda"), torch.cuda.Stream()
    texture, frames = rg.Texture(source, mips=False), []
    graph.image("screen", "rgba32f")
    graph.image("written", "rgba32f", persistent=True)
    graph.fullscreen_pass("add", ADD, color="screen", bind={"src": texture})
    with rg.Renderer(graph, (32, 32), device=device, frames_in_flight=8) as renderer, torch.cuda.stream(stream):
        for number in range(24):
            torch.cuda._sleep(BUSY if number == 20 else BUSY // 200)
            source.fill_(number)
            renderer.write("written", source)
            texture.update(source)
            graph["amount"] = source[0, 0]
            source.fill_(-1)
            frames.append(renderer.render(["screen", "written"]))
            if number < 20 and number % 5 == 4:
                renderer.wait()
            assert number != 20 or not stream.query()
    for number, frame in enumerate(frames):
        assert (frame["written"] == number).all() and (frame["screen"] == 2 * number).all()


@pytest.mark.parametrize(
    ("format", "dtype", "channels"),
    [
        *[("rgba8", dtype, 3) for dtype in ("uint8", "float32", "float16", "bool")],
        *[("bgra8", "uint8", 4), ("rgba16", "uint8", 4), ("rgba16f", "float64", 3), ("rgba32f", "uint8", 4)],
        *[("r32ui", "int64", 1), ("rg32i", "int16", 2), ("depth", "float32", 1), ("r8", "uint8", 1)],
    ],
)
def test_strided_tensors_convert_as_arrays_do(device, torch, format, dtype, channels, no_downloads):
    whole = np.random.default_rng(1).integers(0, 256, (channels, 11, 14))
    whole = (whole / 255 if "float" in dtype else whole > 99 if dtype == "bool" else whole).astype(dtype)
    tensor, array = torch.from_numpy(whole).cuda().permute(1, 2, 0)[1:, ::2], whole.transpose(1, 2, 0)[1:, ::2]
    graph, results = rg.Graph(), []
    graph.image("screen", "rgba32f")
    graph.image("image", format, persistent=True)
    graph.fullscreen_pass("add", ADD, color="screen", bind={"amount": (0, 0, 0, 0)})
    with rg.Renderer(graph, (7, 10), device=device) as renderer:
        for value in (tensor, array):
            graph["src"] = rg.Texture(np.zeros((10, 7), "u1") if "int" in dtype and dtype != "uint8" else value)
            renderer.write("image", value)
            results.append(dict(renderer.render(["image", "screen"])))
    assert results[0]["image"].any()
    np.testing.assert_equal(*results)


def test_bound_arrays_reach_the_shader_s_layout(device, torch, no_downloads):
    graph, rng = rg.Graph(), np.random.default_rng(2)
    graph.buffer("results", np.zeros((300, 4), "f4"))
    gather = graph.compute_pass("gather", GATHER, threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for turn, count in enumerate((5, 5, 300, 7, 7, 7, 7)):
            shapes = {
                "at": (count, 3),
                "weight": count,
                "turn": (count, 2, 2),
                "points": (count, 3),
                "few": 3,
                "pair": 2,
            }
            v = {name: rng.integers(0, 99, shape) for name, shape in shapes.items()}
            for index, (name, value) in enumerate(v.items()):
                key = f"items.{name}" if index < 3 else name
                graph[key] = value if (index + turn) % 4 == 0 else torch.from_numpy(value).cuda()
            gather.threads = count
            last = v["weight"] + v["turn"][:, 0, 1] + np.resize(v["few"], count) + v["pair"][1]
            for _ in range(4):
                got = renderer.render("results")["results"][:count]
                np.testing.assert_array_equal(got, np.column_stack([v["at"] + v["points"], last]))


def test_draws_bakes_and_buffers_take_tensors(device, torch, no_downloads):
    graph, eye = rg.Graph(), torch.eye(4, device="cuda")
    graph["camera"], graph["model"] = eye, eye.double().T
    graph.image("baked")
    graph.buffer("points", np.zeros((3, 3), "f4"))
    step = glsl("buffer B { vec3 points[]; }; void main() { points[gl_GlobalInvocationID.x] += 1; }")
    graph.compute_pass("step", step, threads=3)
    bake = graph.fullscreen_pass("bake", FLAT, color="baked", once=True)
    scene, colors = graph.render_pass("scene", color="screen"), [eye[0], (0, 1, 0, 0), eye[2]]
    draws = [
        scene.draw(rg.Pipeline(MESH), quad(), bind={"color": c}, scissor=(x, 0, 1, 1)) for x, c in enumerate(colors)
    ]
    with rg.Renderer(graph, (3, 1), device=device) as renderer:
        for last in (2, 3, 0, 1, 2):
            draws[2]["color"] = bake["color"] = eye[last]
            renderer.write("points", eye[:3, :3] * last)
            frame = renderer.render(["screen", "baked", "points"])
            np.testing.assert_array_equal(frame["screen"][0], 255 * np.eye(4)[[0, 1, last]])
            np.testing.assert_array_equal(frame["baked"][0, 0], 255 * np.eye(4)[last])
            np.testing.assert_array_equal(frame["points"], np.eye(3) * last + 1)


def test_what_cannot_be_checked_is_clamped_or_refused(device, torch):
    graph = numbered(0)
    graph.image("color", size=(2, 1), format="r8", persistent=True)
    graph.image("ids", size=(2, 1), format="r32ui", persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("color", torch.tensor([[-3.0, 7]], device="cuda"))
        renderer.write("ids", torch.tensor([[-3, 2**40]], device="cuda"))
        frame = renderer.render(["color", "ids"])
        assert (frame["color"].tolist(), frame["ids"].tolist()) == ([[0, 255]], [[0, 2**32 - 1]])
        with pytest.raises(rg.BindingError, match="fractions"):
            renderer.write("ids", torch.ones(1, 2, device="cuda"))
        with pytest.raises(rg.BindingError, match=r"shape \(3, 2\)"):
            renderer.write("color", torch.ones(3, 2, device="cuda"))
        with pytest.raises(rg.GraphError, match="float32"):
            renderer.write("color", torch.ones(1, 2, device="cuda", dtype=torch.bfloat16))


def test_other_places_take_tensors_through_the_host(device, torch):
    graph = rg.Graph()
    graph["color"] = torch.tensor([0.0, 1, 0, 1], device="cuda")
    graph["camera"] = graph["model"] = np.eye(4)
    mesh = rg.Mesh(position=torch.tensor([(-1.0, -1, 0), (3, -1, 0), (-1, 3, 0)], device="cuda"))
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), mesh)
    assert graph["color"].tolist() == [0, 1, 0, 1]
    assert (rg.render(pickle.loads(pickle.dumps(graph)), (2, 2), device=device) == (0, 255, 0, 255)).all()


def test_exit_is_quiet_with_tensors_held(torch):
    program = """
import rendergraph as rg, torch
graph = rg.Graph()
graph.image("screen", "bgra8", persistent=True)
graph.render_pass("clear", color="screen")
renderer = rg.Renderer(graph, (8, 8))
renderer.write("screen", torch.ones(8, 8, 3, device="cuda"))
frames = [renderer.render("screen") for _ in range(3)]
held = [torch.from_dlpack(frame.tensor("screen")) for frame in frames]
print(held[2].sum().item())"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, str(8 * 8 * 4 * 255), "")
