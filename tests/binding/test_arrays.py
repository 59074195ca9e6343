"""Arrays as people really have them, on their way in and out."""

import copy
import pickle

import numpy as np
import pytest
from programs import COPY, MESH, quad

import rendergraph as rg
from rendergraph.core.formats import FORMATS

EYE = np.eye(4)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


DISGUISES = {
    "64 bits": lambda array: array.astype(array.dtype.kind + "8"),
    "int64": lambda array: array.astype(np.int64),
    "transposed": np.asfortranarray,
    "reversed": lambda array: array[::-1].copy()[::-1],
    "strided": lambda array: np.repeat(array, 2, -1)[..., ::2],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": read_only,
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_an_unusual_array_draws_what_the_clean_one_does(device, disguise):
    change = DISGUISES[disguise]
    corners, order = np.float32([(-2, -2, 0), (0, -2, 0), (0, 2, 0), (-2, 2, 0)]), np.uint32([0, 1, 2, 0, 2, 3])
    shift, numbers = np.float32(EYE + np.eye(4, k=3)), np.arange(24, dtype=np.float32).reshape(1, 6, 4)
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.image("written", "rgba32f", size=(6, 1), persistent=True)
    graph.image("sampled", "rgba32f", size=(6, 1))
    graph.buffer("data", change(numbers))
    bind = {"camera": change(np.float32(EYE)), "model": change(shift), "color": change(np.float32([1, 2, 3, 4]))}
    mesh = rg.Mesh(change(order), position=change(corners - np.float32([1, 0, 0])))
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), mesh, bind=bind)
    texture = rg.Texture(numbers if disguise == "int64" else change(numbers))
    graph.fullscreen_pass("copy", COPY, color="sampled", bind={"src": (texture, rg.Sampler("nearest"))})
    with rg.Renderer(graph, (4, 1), device=device) as renderer:
        renderer.write("written", change(numbers))
        frame = renderer.render(["screen", "written", "sampled", "data"])
    assert frame["screen"].tolist() == [[[1, 2, 3, 4]] * 2 + [[0] * 4] * 2]
    for name in ("written", "sampled", "data"):
        assert np.array_equal(frame[name], numbers), name


@pytest.mark.parametrize("indices", [[0, 1, 4], [0, 1, -1], [0, 1, 2**32], np.uint64([0, 1, 2**63]), [0.0, 1.0, 2.0]])
def test_an_index_out_of_range_never_wraps(indices):
    with pytest.raises(rg.GraphError, match=r"out of range|of shape \(3,\)"):
        rg.Mesh(indices, position=EYE)
    with pytest.raises(rg.GraphError):
        quad().update(indices)


def test_an_empty_mesh_draws_nothing_until_it_is_filled(device):
    graph, mesh = rg.Graph(), rg.Mesh([], position=np.zeros((0, 3)))
    bind = {"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)}
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), mesh, bind=bind)
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        assert not renderer.render("screen")["screen"].any()
        mesh.update(quad().indices, **quad().attributes)
        assert renderer.render("screen")["screen"].all()
        mesh.update([])
        assert not renderer.render("screen")["screen"].any()


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4", "f8", "?"])
def test_a_texture_of_any_width_and_channels_makes_an_exact_round_trip(device, dtype):
    rng, graph = np.random.default_rng(0), rg.Graph()
    graph.image("screen", "rgba32f")
    texture = rg.Texture(np.zeros((1, 1), dtype))
    graph.fullscreen_pass("copy", COPY, color="screen", bind={"src": (texture, rg.Sampler("nearest"))})
    one = np.iinfo(dtype).max if dtype[0] == "u" else 1
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for width in (1, 3, 50, 257):
            renderer.resize((width, 3))
            for channels in (1, 2, 3, 4):
                pixels = rng.integers(0, 2 if dtype == "?" else 256, (3, width, channels)).astype(dtype)
                texture.update(pixels)
                expected = np.broadcast_to([0.0, 0, 0, one], (3, width, 4)).copy()
                expected[..., :channels] = pixels
                assert np.array_equal(np.rint(renderer.render("screen")["screen"] * one), expected)


def test_an_image_of_every_format_reads_back_as_it_was_written(device):
    rng, graph, written = np.random.default_rng(0), rg.Graph(), {}
    for format in FORMATS.values():
        for width in (1, 257):
            name = graph.image(f"{format.name} {width}", format.name, size=(width, 3), persistent=True)
            values = rng.integers(0, 256, (3, width) + (format.channels,) * (format.channels > 1))
            if format.packed:  # numbers that its fewest bits hold
                values = values % 4 / 3 if format.range == (0, 1) else values // 4
            written[name] = (values / 256 if format.depth else values).astype(format.dtype)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for name, array in written.items():
            renderer.write(name, array)
        frame = renderer.render(list(written))
    for name, array in written.items():
        assert frame[name].dtype == array.dtype and np.array_equal(frame[name], array), name
        assert frame[name].flags.c_contiguous and frame[name].flags.writeable


@pytest.mark.parametrize("format", ["bgra8", "rgba8"])
def test_red_stays_red_while_later_frames_run_and_after_the_device_closes(device, format):
    graph = rg.Graph()
    graph.image("screen", format)
    graph.render_pass("red", color=rg.View("screen", clear=(1, 0, 0, 1)))
    with rg.Device() as own, rg.Renderer(graph, (3, 3), device=own) as renderer:
        corner = renderer.render("screen")["screen"][1:, 1:]
        graph.render_pass("blue", color=rg.View("screen", clear=(0, 0, 1, 1)))
        later = [renderer.render("screen")["screen"] for _ in range(40)]
    assert (corner == (255, 0, 0, 255)).all() and (np.array(later) == (0, 0, 255, 255)).all()


def test_numpys_numbers_never_wrap_among_a_draws_arguments(device):
    graph, mesh = rg.Graph(), rg.Mesh(np.tile(quad().indices, 50), **quad().attributes)
    scene = graph.render_pass("scene", color="screen", bind={"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)})
    draw = scene.draw(rg.Pipeline(MESH), mesh, first=np.uint8(6), scissor=np.uint8([200, 0, 100, 1]))
    with rg.Renderer(graph, (400, 1), device=device) as renderer:
        assert renderer.render("screen")["screen"][0, :, 0].nonzero()[0].tolist() == list(range(200, 300))
        draw.scissor, draw.viewport = None, np.uint8([250, 0, 10, 1])
        assert renderer.render("screen")["screen"][0, :, 0].nonzero()[0].tolist() == list(range(250, 260))
        for draw.first, draw.count in (np.uint8(252), 60), (np.uint32(303), None):
            with pytest.raises(rg.GraphError, match="run past the 300 indices"):
                renderer.render()


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_uint16_means_the_same_in_either_byte_order(device, dtype):
    assert rg.Mesh(np.array([0, 0xFFFF], dtype), position=EYE).indices.tolist() == [0, 2**32 - 1]
    graph, texture = rg.Graph(), rg.Texture(np.zeros((1, 1), "f4"))
    graph.fullscreen_pass("copy", COPY, color=graph.image("screen", "r32f"), bind={"src": texture})
    texture.update(np.full((1, 1), 0x3333, dtype), rect=(0, 0, 1, 1))
    assert rg.render(graph, (1, 1), device=device)[0, 0] == pytest.approx(0.2)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda given: pickle.loads(pickle.dumps(given))])
def test_a_copy_is_updated_alone_and_its_arrays_stay_read_only(device, copied):
    graph, texture = rg.Graph(), rg.Texture(np.zeros((1, 1), "f4"))
    graph.fullscreen_pass("copy", COPY, color=graph.image("screen", "r32f"), bind={"src": texture})
    copied(texture).update(np.ones((1, 1)), rect=(0, 0, 1, 1))
    assert not rg.render(graph, (1, 1), device=device).any()
    world = rg.AccelerationStructure([quad()], [0], [EYE])
    copied(world).update(transforms=np.float32([EYE + np.eye(4, k=3)]))
    assert (world.transforms == EYE).all()
    many = graph.render_pass("scene", color="screen").draw_many(rg.Pipeline(MESH), [quad()], [0])
    mesh, boxes = copied(quad()), copied(rg.Boxes((0, 0, 0), (1, 1, 1)))
    arrays = mesh.indices, mesh.attributes["position"], boxes.lows, copied(world).which, copied(many).which
    assert not any(array.flags.writeable for array in arrays)
