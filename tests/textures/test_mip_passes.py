"""The mips of a graph's images, and copies that scale, against numpy."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from textures.files import box_filtered, linear

import rendergraph as rg
from rendergraph.core.formats import FORMATS

REDUCERS = {"average": np.mean, "min": np.min, "max": np.max}
CORNER = rg.Shader(
    source="""Texture2D<float> source; float2 rg_resolution; float gain;
    float ps_main(float4 p : SV_Position) : SV_Target { return source[uint2(p.xy) * 2] * gain + rg_resolution.x; }"""
)


def noise(name, *shape):
    format = FORMATS[name]
    shape = shape + (format.channels,) * (format.channels > 1)
    if format.scalar != "float":
        limits = np.iinfo(format.dtype)
        return np.random.default_rng(0).integers(limits.min, limits.max, shape, format.dtype)
    return np.random.default_rng(0).uniform(-format.signed, 1, shape).astype("f4")


def as_seen(name, array):
    values = array.astype("f8") / FORMATS[name].one
    if FORMATS[name].srgb:
        values[..., :3] = linear(values[..., :3])
    return values


def chain(renderer, size, **options):
    views = [rg.View("chain", mip=mip, **options) for mip in range(max(size).bit_length())]
    frame = renderer.render(views)
    return [frame[view] for view in views]


@pytest.mark.parametrize("size", [(15, 7), (12, 20)])
@pytest.mark.parametrize(
    ("name", "reduce", "step"),
    [
        *[("r32f", reduce, 1e-6) for reduce in REDUCERS],
        *[("depth", reduce, 1e-6) for reduce in REDUCERS],
        ("depth_stencil", "max", 1e-6),
        ("r32ui", "min", 0),
        ("rg16i", "max", 0),
        ("rgba8", "average", 1 / 255),
        ("bgra8_srgb", "average", 0.012),
        ("rgba8_snorm", "average", 1 / 127),
        ("rgba16f", "average", 2e-3),
        ("rg11b10f", "average", 1 / 64),
    ],
)
def test_each_mip_covers_every_texel_of_the_one_above(device, name, reduce, step, size):
    graph = rg.Graph()
    graph.image("chain", name, mips=True, layers=2, persistent=True)
    graph.mipmap_pass("mips", "chain", reduce=reduce)
    with rg.Renderer(graph, size, device=device) as renderer:
        renderer.write("chain", noise(name, 2, *size[::-1]))
        levels = [as_seen(name, level) for level in chain(renderer, size)]
    for above, below in pairwise(levels):
        np.testing.assert_allclose(below, box_filtered(above, below.shape[:3], REDUCERS[reduce]), atol=step, rtol=0)


@pytest.mark.parametrize("name", ["r8ui", "depth_stencil"])
def test_integers_and_stencils_are_not_averaged(device, name):
    graph, labels = rg.Graph(), noise("r8ui", 3, 3)
    graph.image("chain", name, mips=True, persistent=True)
    graph.mipmap_pass("mips", "chain")
    with rg.Renderer(graph, (3, 3), device=device) as renderer:
        renderer.write(rg.View("chain", stencil=name != "r8ui"), labels)
        assert chain(renderer, (3, 3), stencil=name != "r8ui")[1].item() == labels[1, 1]


@pytest.mark.parametrize("size", [(7, 3), (1, 1), (30, 17), (15, 34)])
def test_a_copy_that_shrinks_keeps_the_mean_and_so_do_its_mips(device, size):
    graph, source = rg.Graph(), noise("r32f", 34, 60)
    graph.image("source", "r32f", size=(60, 34), persistent=True)
    graph.copy_pass("shrink", "source", graph.image("chain", "r32f", mips=True))
    with rg.Renderer(graph, size, device=device) as renderer:
        renderer.write("source", source)
        levels = chain(renderer, size)
    np.testing.assert_allclose(levels[0], box_filtered(source, size[::-1]), atol=1e-5)
    np.testing.assert_allclose([level.mean() for level in levels], source.mean(), atol=1e-5)


@pytest.mark.parametrize(
    ("planes", "before", "after"),
    [
        ("layers", (1, 270, 1100), (1, 1, 1)),
        ("layers", (2, 7, 1001), (2, 7, 3)),
        ("slices", (2, 300, 9), (2, 2, 4)),
        ("slices", (70, 64, 64), (1, 1, 1)),
    ],
)
def test_a_copy_that_shrinks_very_much_misses_no_bright_texel(device, planes, before, after):
    if planes == "slices" and "volume_targets" not in device.features:
        pytest.skip("the device lacks volume_targets")
    graph, source = rg.Graph(), noise("r32f", *before)
    source[-1, -1, -1] = source.size
    for name, (count, height, width) in ("source", before), ("small", after):
        graph.image(name, "r32f", size=(width, height), persistent=True, **{planes: count})
    graph.copy_pass("shrink", "source", "small")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for gain in 1, 3:
            renderer.write("source", gain * (source[0] if before[0] == 1 else source))
            small = renderer.render("small")["small"].reshape(after)
            np.testing.assert_allclose(small, gain * box_filtered(source, after), atol=1e-5 * gain)


@pytest.mark.parametrize("name", ["r16_snorm", "r16f"])
def test_a_copy_that_enlarges_interpolates_into_any_format(device, name):
    graph = rg.Graph()
    graph.image("source", "r16f", size=(2, 1), persistent=True)
    graph.copy_pass("enlarge", "source", graph.image("screen", name))
    with rg.Renderer(graph, (4, 2), device=device) as renderer:
        renderer.write("source", [[-1, 1]])
        np.testing.assert_allclose(
            as_seen(name, renderer.render("screen")["screen"]), [[-1, -0.5, 0.5, 1]] * 2, atol=1e-3
        )


@pytest.mark.parametrize("width", [1, 4])
def test_a_copy_from_srgb_scales_the_light(device, width):
    graph = rg.Graph()
    graph.image("source", "rgba8_srgb", size=(2, 1), persistent=True)
    graph.copy_pass("scale", "source", graph.image("screen", "r16f"))
    with rg.Renderer(graph, (width, 1), device=device) as renderer:
        renderer.write("source", np.uint8([[[0] * 4, [255] * 4]]))
        expected = [0.5] if width == 1 else [0, 0.25, 0.75, 1]
        np.testing.assert_allclose(renderer.render("screen")["screen"][0], expected, atol=1e-3)


def test_a_bypass_shrinks_as_a_copy_does(device):
    graph, source = rg.Graph(), noise("r32f", 5, 5)
    graph.image("source", "r32f", size=(5, 5), persistent=True)
    graph.render_pass("off", color=graph.image("screen", "r32f"), enabled=False, bypass={"screen": "source"})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("source", source)
        assert renderer.render("screen")["screen"].item() == pytest.approx(source.mean(), abs=1e-6)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_shader_runs_for_each_mip_and_layer_at_any_size(device, layers):
    graph = rg.Graph()
    graph.image("chain", "r32f", mips=True, layers=layers, persistent=True)
    graph["source"] = "screen"  # it is further away than the mip above
    graph.mipmap_pass("mips", "chain", shader=CORNER, bind={"gain": 2})
    graph = pickle.loads(pickle.dumps(graph))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for gain, size in enumerate([(8, 8), (7, 3), (1, 1), (33, 2)]):
            renderer.resize(size)
            graph.passes["mips"]["gain"] = gain
            renderer.write("chain", noise("r32f", *(layers,) * (layers > 1), *size[::-1]))
            for above, below in pairwise(chain(renderer, size)):
                height, width = below.shape[-2:]
                np.testing.assert_allclose(
                    below, above[..., : 2 * height : 2, : 2 * width : 2] * gain + width, rtol=1e-6
                )


def test_a_shader_can_fill_one_layer_of_a_depth_image(device):
    text = """Texture2D<float> source; SamplerState s;
    float ps_main(float2 uv : UV) : SV_Depth { return source.Sample(s, uv) / 2; }"""
    graph = rg.Graph()
    graph.image("chain", "depth", mips=True, layers=2, persistent=True)
    graph.mipmap_pass(
        "mips", rg.View("chain", layer=1), shader=rg.Shader(source=text), bind={"source": rg.Sampler("nearest")}
    )
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        found = [level[:, 0, 0] for level in chain(renderer, (4, 4))]
    np.testing.assert_allclose(found, [[1, 1], [1, 0.5], [1, 0.25]], atol=1e-6)


@pytest.mark.parametrize("options", [{"reduce": "max"}, {"shader": CORNER, "bind": {"gain": 1}}], ids=["max", "shader"])
def test_a_pyramid_shows_in_the_report(device, tmp_path, options):
    graph = rg.Graph()
    graph.render_pass("seed", color=rg.View(graph.image("chain", "r32f", mips=True), clear=0.5))
    graph.mipmap_pass("mips", "chain", **options)
    graph.copy_pass("last", rg.View("chain", mip=2), "screen")
    with rg.Renderer(graph, (5, 5), device=device) as renderer:
        renderer.render("screen")
        renderer.report(tmp_path / "report.html")
    assert "mip 2" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ("chain", {"reduce": "mean"}, "reduce.*cannot be 'mean'"),
        ("chain", {"reduce": "min", "shader": CORNER}, "reduce= or shader=, not both"),
        ("chian", {"shader": CORNER}, 'Did you mean "chain"'),
        (rg.View("chain", mip=1), {"shader": CORNER}, "cannot be given mips"),
        (rg.View("chain", layer=1), {"shader": CORNER}, "there is no .* layer 1"),
        (rg.previous("chain"), {"shader": CORNER}, "can only be read"),
        ("chain", {"shader": CORNER}, 'reads "chain", which no earlier pass writes'),
    ],
)
def test_a_mistake_names_the_pass(image, options, message):
    graph = rg.Graph()
    graph.image("chain", "r32f", mips=True)
    graph["gain"] = 1
    with pytest.raises(rg.GraphError, match=f'pass "mips".*{message}'):
        graph.mipmap_pass("mips", image, **options)
        rg.plan(graph, (4, 4))
