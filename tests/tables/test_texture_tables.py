"""Arrays of textures with no length in the shader, filled from a `TextureTable` or a list."""

import gc
import pickle
import random
import sys
import time
import weakref

import numpy as np
import pytest
from interrupts import ctrl_c
from PIL import Image
from programs import FLAT, glsl, hlsl
from rays.caster import casting, needs, rays_at, scene
from spirv.support import needs_slang

import rendergraph as rg
from rendergraph.graph.texture import content_of
from rendergraph.vk.tables import TableSets

# Pixel x shows entry x + first, so the index varies within every group of threads.
HLSL = """
Texture2D maps[]; SamplerState s; int first;
float4 look(Texture2D map) { return map.Sample(s, 0.5); }
float4 ps_main(float4 at : SV_Position) : SV_Target { return look(maps[int(at.x) + first]); }"""
EXTENSION = "#extension GL_EXT_nonuniform_qualifier : require\n"
GLSL = glsl(f"""{EXTENSION}
uniform sampler2D maps[]; uniform B {{ int first; }}; out vec4 color;
vec4 look(sampler2D map) {{ return texture(map, vec2(0.5)); }}
void main() {{ color = look(maps[int(gl_FragCoord.x) + first]); }}""")
SHADERS = [
    pytest.param(GLSL, id="glsl"),
    pytest.param(hlsl(HLSL), id="hlsl"),
    pytest.param(rg.Shader(source=HLSL, language="slang"), id="slang", marks=needs_slang),
]


@pytest.fixture
def capable(device):
    if "texture_tables" not in device.features:
        pytest.skip("the device has no texture tables")
    return device


def flat(value, side=1):
    return rg.Texture(np.full((side, side, 4), value, np.uint8), mips=False)


def showing(maps, shader=GLSL, first=0, **options):
    graph = rg.Graph()
    graph["maps"], graph["first"] = maps, first
    graph.fullscreen_pass("show", shader, color="screen", **options)
    return graph


def row(renderer):
    return renderer.render("screen")["screen"][0, :, 0].tolist()


@pytest.mark.parametrize("shader", SHADERS)
@pytest.mark.parametrize("kind", [rg.TextureTable, list])
def test_each_pixel_takes_its_own_entry_and_zeros_past_either_end(capable, shader, kind):
    graph = showing(kind([flat(10 + n) for n in range(5)]), shader, first=-2)
    with rg.Renderer(graph, (24, 1), device=capable) as renderer:
        picture = renderer.render("screen")["screen"][0]
        assert picture.T.tolist() == [[0, 0, 10, 11, 12, 13, 14, *[0] * 17]] * 4
        graph["first"] = 2**31 - 100
        assert row(renderer) == [0] * 24


def test_edits_show_in_the_next_frame_and_in_no_earlier_one(capable):
    rng, values = random.Random(1), []
    table = rg.TextureTable()
    graph = showing(table)
    with (
        rg.Renderer(graph, (24, 1), device=capable, frames_in_flight=3) as one,
        rg.Renderer(graph, (24, 1), device=capable, frames_in_flight=1) as other,
    ):
        frames = [(one.render("screen"), [])]
        for value in range(1, 150):
            action, at = rng.randrange(7) if values else 0, rng.randrange(len(values) or 1)
            if action < 2:
                table.append(flat(value))
                values.append(value)
            elif action == 2:
                table.pop()
                values.pop()
            elif action == 3:
                table[at], values[at] = flat(value), value
            elif action == 4:
                table[at], values[at] = table[-1], values[-1]
            else:
                table[at].update(np.full((rng.choice((1, 2)), 1, 4), value, np.uint8))
                values = [value if each is table[at] else old for each, old in zip(table, values, strict=True)]
            frames += [(each.render("screen"), values.copy()) for each in (one, other) if rng.random() < 0.6]
        assert len(values) > 16
        for frame, expected in frames:
            assert frame["screen"][0, :, 0].tolist() == (expected + [0] * 24)[:24]


def test_only_a_doubling_records(capable):
    table, texture = rg.TextureTable([flat(1)]), flat(2)
    with rg.Renderer(showing(table), (1, 1), device=capable, frames_in_flight=1) as renderer:
        renderer.render()
        replays, lengths = renderer._engine.replays, []
        for _ in range(70):
            before = replays.recorder.recorded
            table.append(texture)
            table[0] = flat(3)
            texture.update(np.zeros((len(table), 1, 4), np.uint8))
            renderer.render()
            lengths += [len(table)] * (replays.recorder.recorded > before)
        assert (lengths, replays.planned) == ([17, 33, 65], 1)


def test_a_swap_runs_the_same_python_in_a_long_table_as_in_a_short_one(capable):
    def lines(length):
        pair, count = (flat(1), flat(2)), [0]
        table = rg.TextureTable(pair * (length // 2))

        def trace(*_):
            count[0] += 1
            return trace

        with rg.Renderer(showing(table), (1, 1), device=capable, frames_in_flight=1) as renderer:
            for _ in range(3):
                row(renderer)
            before = sys.gettrace()
            sys.settrace(trace)
            table[0] = pair[1]
            renderer.render()
            sys.settrace(before)
            assert row(renderer) == [2]
        return count[0]

    assert lines(4000) < 1.5 * lines(2)


def test_a_replaced_texture_is_let_go(capable):
    table = rg.TextureTable([flat(1), flat(2)])
    gone = [weakref.ref(each) for each in table]
    with rg.Renderer(showing(table), (2, 1), device=capable) as renderer:
        row(renderer)
        table.pop()
        table[0] = flat(3)
        gc.collect()
        assert [each() for each in gone] == [None, None]
        assert [row(renderer) for _ in range(4)] == [[3, 0]] * 4


def test_graph_images_in_a_list_are_written_before_they_are_read(capable):
    graph = rg.Graph()
    for name, value in (("a", 0.2), ("b", 0.4)):
        graph.image(name)
        graph.fullscreen_pass(name, FLAT, color=name, bind={"color": (value,) * 4})
    graph.fullscreen_pass("show", GLSL, color="screen", bind={"maps": ["a", flat(7), "b"], "first": 0})
    with rg.Renderer(graph, (4, 1), device=capable) as renderer:
        assert row(renderer) == [51, 7, 102, 0]
        graph.passes["show"]["maps"] = ["b"]
        assert row(renderer) == [102, 0, 0, 0]


def test_a_list_of_storage_images_takes_no_write_past_its_end(capable):
    graph = rg.Graph()
    for name in "ab":
        graph.image(name, "r32f", size=(1, 1))
    fill = hlsl("""RWTexture2D<float> each[];
        [numthreads(4, 1, 1)] void cs_main(uint i : SV_DispatchThreadID) { each[i][uint2(0, 0)] = i + 1; }""")
    graph.compute_pass("fill", fill, threads=4, bind={"each": ["a", "b"]})
    with rg.Renderer(graph, (1, 1), device=capable) as renderer:
        frame = renderer.render(["a", "b"])
        assert (frame["a"].item(), frame["b"].item()) == (1, 2)


def test_constant_indices_need_no_feature_with_a_list(device):
    shader = glsl("uniform sampler2D maps[]; out vec4 c; void main() { c = texture(maps[1], vec2(0)); }")
    graph = rg.Graph()
    graph.fullscreen_pass("show", shader, color="screen", bind={"maps": [flat(1), flat(2), flat(3)]})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert row(renderer) == [2]


def test_several_tables_of_several_kinds_in_two_stages(capable):
    shader = hlsl("""
        Texture2D<uint4> numbers[]; TextureCube skies[]; Texture2D maps[]; SamplerState each[];
        struct V { float4 at : SV_Position; nointerpolation uint n : N; };
        V vs_main(uint i : SV_VertexID) {
            V v = { float4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1), numbers[1].Load(0).r }; return v;
        }
        float4 ps_main(V v) : SV_Target {
            uint x = v.at.x;
            return float4(v.n / 255.0, skies[x].Sample(each[x], 1).r, maps[x].Sample(each[x], 0).r, 1);
        }""")
    graph, table = rg.Graph(), rg.TextureTable([flat(3), flat(4)])
    skies = rg.TextureTable([rg.Texture(np.full((6, 1, 1, 4), 9, np.uint8), kind="cube")])
    bind = {"numbers": table, "skies": skies, "maps": table}
    graph.render_pass("show", color="screen", bind=bind).draw(rg.Pipeline(shader), count=3)
    with rg.Renderer(graph, (2, 1), device=capable) as renderer:
        assert renderer.render("screen")["screen"][0, :, :3].tolist() == [[4, 9, 3], [4, 0, 4]]


def test_the_sampler_is_the_entrys_or_the_bound_one_or_the_tables(capable):
    shader = glsl(f"""{EXTENSION} uniform sampler2D maps[]; out vec4 color;
        void main() {{ color = texture(maps[int(gl_FragCoord.x)], vec2(1.25, 0.5)); }}""")
    ramp = rg.Texture(np.array([[10, 20]], np.uint8), mips=False)
    repeat, clamp = rg.Sampler(wrap="repeat"), rg.Sampler(wrap="clamp")
    graph, table = rg.Graph(), rg.TextureTable([ramp, (ramp, clamp), (ramp, repeat)], repeat)
    show = graph.fullscreen_pass("show", shader, color="screen", bind={"maps": table})
    with rg.Renderer(graph, (3, 1), device=capable) as renderer:
        assert (row(renderer), show["maps"]) == ([10, 20, 10], table)
        show["maps"] = table, clamp
        assert row(renderer) == [20, 20, 10]


def test_a_once_pass_runs_again_after_a_swap_and_after_an_update(capable):
    table = rg.TextureTable([flat(1)])
    with rg.Renderer(showing(table, once=True), (1, 1), device=capable) as renderer:
        assert (row(renderer), row(renderer), "show" in renderer.plan.passes) == ([1], [1], False)
        table[0] = flat(2)
        assert row(renderer) == [2]
        table[0].update(np.full((1, 1, 4), 3, np.uint8))
        assert row(renderer) == [3]


def test_a_pickled_graph_has_a_table_of_its_own(capable, tmp_path):
    table = rg.TextureTable([flat(1), flat(2)])
    graph = pickle.loads(pickle.dumps(showing(table)))
    with rg.Renderer(graph, (2, 1), device=capable) as renderer:
        assert row(renderer) == [1, 2]
        table[0] = flat(9)
        graph["maps"][1].update(np.full((1, 1, 4), 3, np.uint8))
        renderer.report(tmp_path / "report.html")
        assert row(renderer) == [1, 3]


def test_an_entrys_file_is_reloaded(capable, tmp_path):
    Image.new("L", (1, 1), 5).save(file := tmp_path / "map.png")
    with rg.Renderer(showing(rg.TextureTable([rg.Texture(file)])), (1, 1), device=capable, reload=True) as renderer:
        assert row(renderer) == [5]
        time.sleep(0.15)
        row(renderer)
        Image.new("L", (2, 2), 6).save(file)
        end = time.monotonic() + 20
        while row(renderer) != [6]:
            assert time.monotonic() < end
            time.sleep(0.02)


def test_an_entry_that_does_not_fit_is_named_and_can_be_replaced(capable):
    table = rg.TextureTable([flat(1), flat(2)])
    with rg.Renderer(showing(table, hlsl(HLSL)), (2, 1), device=capable) as renderer:
        row(renderer)
        for entry, message in (
            (rg.Texture(np.zeros((1, 1, 1, 4), np.uint8), kind="3d"), 'kind="3d"'),
            ((flat(1), rg.Sampler()), "Give the Texture alone"),
        ):
            table[1] = entry
            with pytest.raises(rg.BindingError, match=f'pass "show".*entry 1 .*"maps".*{message}'):
                renderer.render()
        table[1] = flat(3)
        assert row(renderer) == [1, 3]


@pytest.mark.parametrize(
    ("declaration", "value", "message"),
    [("maps[2]", rg.TextureTable(), "length of 2"), ("maps[]", [rg.TextureTable(), flat(1)], "Bind the table alone")],
)
def test_a_table_fills_only_a_whole_array_with_no_length(device, declaration, value, message):
    graph = showing(value, hlsl(HLSL.replace("maps[]", declaration)))
    with pytest.raises(rg.BindingError, match=message), rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render()


def test_a_device_without_tables_says_so(device, monkeypatch):
    adapter = device._gpu.adapter
    monkeypatch.setattr(adapter, "features", adapter.features - {"descriptorBindingPartiallyBound"})
    graph = showing(rg.TextureTable([flat(1)] * 200))
    with pytest.raises(rg.DeviceError, match=r'pass "show".*"texture_tables"'):
        rg.render(graph, (1, 1), device=device)


def test_a_table_refuses_what_is_no_texture_and_stays_as_it_was():
    table = rg.TextureTable([texture := flat(1)])
    for wrong in ("screen", None, np.zeros((2, 2)), (texture, "linear")):
        with pytest.raises(rg.GraphError, match="entry 2 is a"):
            table.extend([texture, wrong])
    with pytest.raises(IndexError, match="append"):
        table[1] = texture
    assert list(table) == [texture] == [table.pop()]
    with pytest.raises(IndexError):
        table.pop()


GATHER = """
Texture2D maps[]; RWStructuredBuffer<float> found;
#ifdef __SLANG__
float first_of(Texture2D all[], uint i) { return all[i].Load(0).r; }
#else
#define first_of(all, i) all[i].Load(0).r
#endif
[numthreads(4, 1, 1)] void cs_main(uint i : SV_DispatchThreadID) { found[i] = round(255 * first_of(maps, i)); }"""


@pytest.mark.parametrize("queue", [{}, {"queue": "async"}], ids=["main", "async"])
@pytest.mark.parametrize("language", ["hlsl", pytest.param("slang", marks=needs_slang)])
def test_a_compute_pass_reads_a_table_on_either_queue(capable, language, queue):
    graph, table = rg.Graph(), rg.TextureTable([flat(1), flat(2)])
    graph.buffer("found", np.ones(4, np.float32))
    graph.compute_pass("gather", rg.Shader(source=GATHER, language=language), threads=4, bind={"maps": table}, **queue)
    with rg.Renderer(graph, (1, 1), device=capable) as renderer:
        assert renderer.render("found")["found"].tolist() == [1, 2, 0, 0]
        table.append(flat(3))
        assert renderer.render("found")["found"].tolist() == [1, 2, 3, 0]


def test_a_ray_pass_reads_a_table(capable):
    if "ray_pipelines" not in capable.features:
        pytest.skip("the device has no ray pipelines")
    source = f"""#version 460\n#extension GL_EXT_ray_tracing : require\n{EXTENSION}
        uniform sampler2D maps[]; writeonly uniform image2D screen;
        void main() {{ imageStore(screen, ivec2(gl_LaunchIDEXT), textureLod(maps[gl_LaunchIDEXT.x], vec2(0), 0)); }}"""
    graph, table = rg.Graph(), rg.TextureTable([flat(1), flat(2)])
    rays = rg.RayPipeline(rg.Shader(source=source, language="glsl"))
    graph.ray_pass("rays", rays, threads="screen", bind={"maps": table})
    with rg.Renderer(graph, (3, 1), device=capable) as renderer:
        assert row(renderer) == [1, 2, 0]
        table[0] = flat(3)
        assert row(renderer) == [3, 2, 0]


def test_a_swap_prepares_no_frame_anew(capable):
    table = rg.TextureTable([flat(1)])
    with rg.Renderer(showing(table), (1, 1), device=capable) as renderer:
        row(renderer)
        prepared, table[0] = renderer._engine.prepare(), flat(2)
        assert row(renderer) == [2]
        assert renderer._engine.prepare() is prepared


def test_textures_in_a_table_are_upright_in_opengl_space(capable):
    shader = glsl(f"""{EXTENSION} uniform sampler2D maps[]; in vec2 uv; out vec4 color;
        void main() {{ color = texture(maps[int(uv.x)], uv); }}""")
    ramp, pictures = rg.Texture(np.array([[10], [20]], np.uint8), mips=False), []
    for maps in (rg.TextureTable([ramp]), [ramp]):
        graph = rg.Graph(space="opengl")
        graph.fullscreen_pass("show", shader, color="screen", bind={"maps": maps})
        pictures.append(rg.render(graph, (1, 2), device=capable)[:, 0, 0].tolist())
    assert pictures == [[20, 10]] * 2


def test_ctrl_c_anywhere_in_an_edit_or_its_frame_leaves_the_picture_true_to_the_table(capable):
    table, met = rg.TextureTable([flat(1), flat(2)]), set()

    def is_new(place):
        return place not in met and not met.add(place)

    with rg.Renderer(showing(table), (3, 1), device=capable) as renderer:
        row(renderer)
        for value in range(3, 250):
            texture = flat(value)
            with ctrl_c(is_new, ("graph/tables", "engine/texture_tables", "vk/tables")) as caught:
                table[0] = texture
                table.append(texture)
                renderer.render()
                table.pop()
            expected = [content_of(each).data.levels[0].item(0) for each in table]
            assert [row(renderer) for _ in range(3)] == [[*expected, 0][:3]] * 3
            if not caught:
                break
            if len(table) > 2:
                table.pop()
        assert value > 50
        assert not caught


def test_each_pixel_measures_its_own_entry(capable):
    shader = glsl(f"""{EXTENSION}
    uniform sampler2D maps[]; uniform B {{ int first; }}; out vec4 color;
    int width(sampler2D map) {{ return textureSize(map, 0).x; }}
    void main() {{
        int i = int(gl_FragCoord.x) + 20 * int(gl_FragCoord.y) + first;
        color = vec4(textureSize(maps[i], 0).x, textureQueryLevels(maps[i]), 0, 1) / 255;
        if (i % 3 != 0) color.b = width(maps[i]) / 255.0;
    }}""")
    widths = range(1, 39)
    graph = showing(rg.TextureTable(rg.Texture(np.zeros((1, n, 4), np.uint8)) for n in widths), shader, first=-1)
    found = rg.render(graph, (20, 2), device=capable).reshape(40, 4)[:, :3].tolist()
    assert found == [[n, n.bit_length(), n * (n % 3 != 1)] for n in (0, *widths, 0)]


def test_recording_ahead_for_a_build_leaves_the_tables_of_frames_in_flight(capable, monkeypatch):
    needs(capable, "ray_pipelines")
    rng, table, slots, write = np.random.default_rng(5), rg.TextureTable([flat(1)]), [], TableSets.write
    meshes, which, transforms = scene(rng)
    graph = casting(world := rg.AccelerationStructure(meshes, which, transforms), rays_at(rng), graph=showing(table))
    with rg.Renderer(graph, (1, 1), device=capable) as renderer:
        for _ in range(6):
            renderer.render()
        monkeypatch.setattr(TableSets, "write", lambda it, slot, new: slots.append(slot) or write(it, slot, new))
        table[0], graph.passes["show"].scissor = flat(2), (0, 0, 1, 1)
        world.update(transforms=transforms)
        for count in 1, 2, 3:
            assert row(renderer) == [2] and slots == list(range(count))
