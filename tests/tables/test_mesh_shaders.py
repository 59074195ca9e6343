"""Task and mesh stages draw what the same triangles give when they are drawn the ordinary way."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from planner import checker, spec
from programs import glsl, hlsl
from spirv.support import needs_slang

import rendergraph as rg

EXTENSION = "#extension GL_EXT_mesh_shader : require\n"
SHAPE = rg.shapes.torus(segments=16)
PIECES = rg.meshlets(SHAPE, max_vertices=32, max_triangles=32)
TURN = np.array([[0.6, 0, 0, 0], [0, 0.4, -0.45, 0], [0, 0.2, 0.2, 0.5], [0, 0, 0.1, 1]], np.float32)

VERTEX = glsl("""
uniform B { mat4 turn; }; in vec3 position; out vec3 shade;
void main() { gl_Position = turn * vec4(position, 1); shade = position / 3 + 0.5; }""")
FRAGMENT = glsl("in vec3 shade; out vec4 color; void main() { color = vec4(shade, 1); }")
TASK = glsl(f"""{EXTENSION}
layout(local_size_x = 1) in; uniform T {{ uint count; }}; taskPayloadSharedEXT uint first;
void main() {{ first = 4 * gl_WorkGroupID.x; EmitMeshTasksEXT(min(count - first, 4), 1, 1); }}""")
MESH = f"""{EXTENSION}
layout(local_size_x = 32) in; layout(triangles, max_vertices = 32, max_primitives = 32) out;
uniform B {{ mat4 turn; }};
readonly buffer R {{ uvec4 ranges[]; }}; readonly buffer V {{ uint vertices[]; }};
readonly buffer T {{ uint triangles[]; }}; readonly buffer P {{ vec4 positions[]; }};
out vec3 shade[];
#ifdef TASK
taskPayloadSharedEXT uint first;
#else
const uint first = 0;
#endif
void main() {{
    uvec4 range = ranges[first + gl_WorkGroupID.x];
    uint i = gl_LocalInvocationIndex;
    SetMeshOutputsEXT(range.y, range.w);
    if (i < range.y) {{
        vec4 position = positions[vertices[range.x + i]], at = turn * position;
#ifdef TASK
        gl_MeshVerticesEXT[i].gl_Position = at;
#else
        for (int axis = 0; axis < 4; axis++) gl_MeshVerticesEXT[i].gl_Position[axis] = at[axis];
#endif
        shade[i] = position.xyz / 3 + 0.5;
    }}
    if (i < range.w) gl_PrimitiveTriangleIndicesEXT[i] = uvec3(triangles[range.z + i]) >> uvec3(0, 8, 16) & 255;
}}"""
HLSL = """
cbuffer B { float4x4 turn; }; cbuffer T { uint count; };
StructuredBuffer<uint4> ranges; StructuredBuffer<uint> vertices, triangles; StructuredBuffer<float4> positions;
struct Work { uint first; }; groupshared Work work;
struct V { float4 at : SV_Position; float unread : OTHER; float3 shade : COLOR; };
[numthreads(1, 1, 1)] void as_main(uint group : SV_GroupID) {
    work.first = 4 * group; DispatchMesh(min(count - 4 * group, 4), 1, 1, work);
}
[numthreads(32, 1, 1)] [outputtopology("triangle")]
void ms_main(uint group : SV_GroupID, uint i : SV_GroupIndex, in payload Work given,
             out vertices V corners[32], out indices uint3 faces[32]) {
    uint4 range = ranges[given.first + group];
    SetMeshOutputCounts(range.y, range.w);
    if (i < range.y) {
        float4 position = positions[vertices[range.x + i]];
        V v = { mul(turn, position), 0, position.xyz / 3 + 0.5 };
        corners[i] = v;
    }
    if (i < range.w) faces[i] = uint3(triangles[range.z + i]) >> uint3(0, 8, 16) & 255;
}
float4 ps_main(float3 tint : COLOR) : SV_Target { return float4(tint, 1); }"""
TASK_GROUPS = -(-len(PIECES) // 4)
WAYS = {
    "mesh": ({"mesh": glsl(MESH), "fragment": FRAGMENT}, len(PIECES)),
    "task": ({"task": TASK, "mesh": glsl(MESH, defines={"TASK": 1}), "fragment": FRAGMENT}, TASK_GROUPS),
    "hlsl": ({"shader": hlsl(HLSL)}, TASK_GROUPS),
}


@pytest.fixture
def capable(device):
    if "mesh_shaders" not in device.features:
        pytest.skip("the device has no mesh shaders")
    return device


def torus(space="default", *, meshlets=True):
    graph = rg.Graph(space=space)
    graph.image("depth", "depth")
    graph["turn"] = TURN
    if meshlets:
        graph["ranges"], graph["vertices"], graph["triangles"] = PIECES.ranges, PIECES.vertices, PIECES.triangles
        graph["positions"] = np.pad(SHAPE.attributes["position"], ((0, 0), (0, 1)), constant_values=1)
    return graph, graph.render_pass("torus", color="screen", depth="depth")


def ordinary(device, space="default"):
    graph, scene = torus(space, meshlets=False)
    scene.draw(rg.Pipeline(vertex=VERTEX, fragment=FRAGMENT, cull="back"), SHAPE)
    picture = rg.render(graph, (48, 32), device=device)
    assert 0.2 < picture[..., 3].mean() / 255 < 0.8
    return picture


def assert_alike(picture, expected):
    assert np.abs(picture.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("space", ["default", "opengl"])
@pytest.mark.parametrize("way", ["mesh", "task", pytest.param("hlsl", marks=needs_slang)])
def test_meshlets_give_the_picture_of_their_mesh(capable, way, space):
    (shaders, groups), (graph, scene) = WAYS[way], torus(space)
    scene.draw(rg.Pipeline(**shaders, cull="back"), groups=groups, bind={} if way == "mesh" else {"count": len(PIECES)})
    assert_alike(rg.render(pickle.loads(pickle.dumps(graph)), (48, 32), device=capable), ordinary(capable, space))


def test_groups_can_be_assigned_or_come_from_a_pass(capable, tmp_path):
    graph, scene = torus()
    graph.buffer("commands", np.zeros(6, np.uint32), persistent=False)
    graph.buffer("number", np.zeros(1, np.uint32))
    choose = glsl("""layout(local_size_x = 1) in; buffer C { uint commands[]; }; uniform N { uint n; };
        void main() { commands[3] = n; commands[4] = commands[5] = 1; }""")
    with graph.before("torus"):
        graph.compute_pass("choose", choose, threads=1, bind={"n": len(PIECES)})
    draw, expected = scene.draw(rg.Pipeline(**WAYS["mesh"][0], cull="back"), groups=0), ordinary(capable)
    with rg.Renderer(graph, (48, 32), device=capable) as renderer:
        assert not renderer.render("screen")["screen"].any()
        draw.groups = (len(PIECES), 1)
        assert_alike(renderer.render("screen")["screen"], expected)
        draw.groups, draw.indirect = None, "commands"
        assert_alike(renderer.render("screen")["screen"], expected)
        draw.count = "number"
        assert not renderer.render("screen")["screen"].any()
        renderer.write("number", np.array([2], np.uint32))
        assert_alike(renderer.render("screen")["screen"], expected)
        renderer.report(tmp_path / "report.html")


def one(body="", declarations="", layout="triangles, max_vertices = 3, max_primitives = 1", size=1, counts="3, 1"):
    """A mesh stage that covers the target."""
    return glsl(f"""{EXTENSION} layout(local_size_x = {size}) in; layout({layout}) out; {declarations}
        void main() {{
            SetMeshOutputsEXT({counts});
            for (int i = 0; i < 3; i++)
                gl_MeshVerticesEXT[i].gl_Position = vec4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2); {body}
        }}""")


def task(body, declarations=""):
    return glsl(f"{EXTENSION} layout(local_size_x = 1) in; {declarations} void main() {{ {body} }}")


WHITE = glsl("out vec4 color; void main() { color = vec4(1); }")


def drawn(device, size=(1, 1), *, groups=1, bind=None, **shaders):
    graph = rg.Graph()
    graph.render_pass("p", color="screen").draw(rg.Pipeline(**{"fragment": WHITE} | shaders), groups=groups, bind=bind)
    return rg.render(graph, size, device=device)


@pytest.mark.parametrize(
    "fragment",
    [
        glsl(f"""{EXTENSION} perprimitiveEXT flat in uint kind; readonly buffer G {{ float greys[]; }}; out vec4 color;
            void main() {{ color = vec4(greys[kind], gl_PrimitiveID / 255.0, 0, 0); }}"""),
        hlsl("""StructuredBuffer<float> greys;
            float4 ps_main(uint kind : KIND, uint id : SV_PrimitiveID) : SV_Target {
                return float4(greys[kind], id / 255.0, 0, 0);
            }"""),
    ],
    ids=["glsl", "hlsl"],
)
def test_a_primitive_has_outputs_of_its_own(capable, fragment):
    mesh = one("kind[0] = 1; gl_MeshPrimitivesEXT[0].gl_PrimitiveID = 7;", "perprimitiveEXT out uint kind[];")
    assert drawn(capable, mesh=mesh, fragment=fragment, bind={"greys": [0.0, 0.2]}).tolist() == [[[51, 7, 0, 0]]]


@needs_slang
def test_slangs_own_spelling_and_an_unread_payload(capable):
    shader = rg.Shader(
        language="slang",
        source="""
        struct Unused { uint nothing; }; groupshared Unused unused;
        struct V { float4 at : SV_Position; float near : NEAR; }; struct P { float grey : GREY; };
        [shader("amplification")] [numthreads(1, 1, 1)] void spawn() { DispatchMesh(1, 1, 1, unused); }
        [shader("mesh")] [numthreads(1, 1, 1)] [outputtopology("triangle")]
        void make(OutputVertices<V, 3> v, OutputIndices<uint3, 1> faces, OutputPrimitives<P, 1> p) {
            SetMeshOutputCounts(3, 1);
            for (uint i = 0; i < 3; i++) v[i] = { float4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1), 0.4 };
            faces[0] = uint3(0, 1, 2); p[0] = { 0.2 };
        }
        [shader("fragment")] float4 paint(float grey : GREY, float near : NEAR) : SV_Target {
            return float4(grey, near, 0, 0);
        }""",
    )
    assert drawn(capable, shader=shader, fragment=None).tolist() == [[[51, 102, 0, 0]]]


def test_points_are_one_pixel(capable):
    points = glsl(f"""{EXTENSION} layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out;
        void main() {{
            SetMeshOutputsEXT(1, 1); gl_MeshVerticesEXT[0].gl_Position = vec4(0, 0, 0, 1);
            gl_PrimitivePointIndicesEXT[0] = 0;
        }}""")
    assert np.argwhere(drawn(capable, (5, 5), mesh=points)[..., 0]).tolist() == [[2, 2]]


def test_counts_that_only_running_shows_to_be_too_large_draw_nothing(capable):
    spawn = task("EmitMeshTasksEXT(n.x, n.y, n.z);", "uniform B { uvec3 n; };")
    for n, expected in (((1, 1, 1), 255), ((2**31, 1, 1), 0), ((2**15, 2**15, 4), 0)):
        assert drawn(capable, task=spawn, mesh=one(), bind={"n": n})[0, 0, 0] == expected
    mesh = one(declarations="uniform B { uvec2 n; };", counts="n.x, n.y")
    for n, expected in (((3, 1), 255), ((4000, 1), 0), ((3, 4000), 0)):
        assert drawn(capable, mesh=mesh, bind={"n": n})[0, 0, 0] == expected


SPAWN = "EmitMeshTasksEXT(1, 1, 1);"
LARGE = "triangles, max_vertices = 256, max_primitives = 1"


@pytest.mark.parametrize(
    ("limit", "options"),
    [
        ("maxMeshWorkGroupCount", {"groups": (1, 2**30)}),
        ("maxMeshWorkGroupTotalCount", {"groups": (60_000, 60_000)}),
        ("maxTaskWorkGroupCount", {"groups": (1, 2**30), "task": task(SPAWN)}),
        ("maxMeshWorkGroupCount", {"task": task("EmitMeshTasksEXT(1, 1 << 30, 1);")}),
        ("maxMeshWorkGroupInvocations", {"mesh": one(size="128, local_size_y = 128")}),
        ("maxTaskPayloadSize", {"task": task("p[0] = 0;" + SPAWN, "taskPayloadSharedEXT uint p[99999];")}),
        ("maxTaskSharedMemorySize", {"task": task("s[0] = 0;" + SPAWN, "shared uint s[99999];")}),
        ("maxMeshSharedMemorySize", {"mesh": one("s[0] = 0;", "shared uint s[99999];")}),
        ("maxMeshOutputComponents", {"mesh": one("v[0][0] = vec4(0);", "out vec4 v[][60];")}),
        ("maxMeshOutputMemorySize", {"mesh": one("v[0][0] = vec4(0);", "out vec4 v[][28];", LARGE)}),
    ],
)
def test_a_limit_is_named_before_the_driver_meets_it(capable, limit, options):
    with pytest.raises(rg.DeviceError, match=f'pass "p".*{limit}'):
        drawn(capable, **{"mesh": one()} | options)


def test_multiview_draws_or_names_what_the_device_lacks(capable):
    graph = rg.Graph()
    graph.image("eyes", layers=2)
    graph.render_pass("p", color="eyes", multiview=True).draw(rg.Pipeline(mesh=one(), fragment=WHITE), groups=1)
    with rg.Renderer(graph, (1, 1), device=capable) as renderer:
        if "multiviewMeshShader" in capable._gpu.adapter.features:
            assert renderer.render("eyes")["eyes"].min() == 255
        else:
            with pytest.raises(rg.DeviceError, match="needs the feature multiviewMeshShader"):
                renderer.render("eyes")


def plan_of(*mesh, arguments=None, **shaders):
    graph = rg.Graph()
    pipeline = rg.Pipeline(**{"fragment": WHITE} | shaders)
    graph.render_pass("p", color="screen").draw(pipeline, *mesh, **{"groups": 1} if arguments is None else arguments)
    return rg.plan(graph, (1, 1))


def fullscreen(pipeline):
    graph = rg.Graph()
    graph.fullscreen_pass("p", pipeline, color="screen")
    return graph


READS_PAYLOAD = one(declarations="taskPayloadSharedEXT uint n;", counts="3, n")


@pytest.mark.parametrize(
    ("message", "shaders"),
    [
        ("no task stage", {"mesh": READS_PAYLOAD}),
        ("sends none", {"mesh": READS_PAYLOAD, "task": task(SPAWN)}),
        (
            "different payloads",
            {"mesh": READS_PAYLOAD, "task": task("n.x = 1;" + SPAWN, "taskPayloadSharedEXT vec2 n;")},
        ),
        ("no mesh stage", {"task": task(SPAWN)}),
        ("outputs 4 vertices, and declares 3", {"mesh": one(counts="4, 1")}),
        ("reads its output", {"mesh": one("gl_MeshVerticesEXT[0].gl_Position.y *= -1;")}),
        ("primitive's id", {"mesh": one(), "fragment": glsl("out vec4 c; void main() { c = vec4(gl_PrimitiveID); }")}),
        ('reads "shade"', {"mesh": one(), "fragment": FRAGMENT}),
    ],
)
def test_stages_that_do_not_fit_are_refused(message, shaders):
    with pytest.raises(rg.ShaderError, match=message):
        plan_of(**shaders)


@pytest.mark.parametrize(
    ("message", "make"),
    [
        ("needs groups=", lambda: plan_of(mesh=one(), arguments={})),
        ("needs groups=", lambda: plan_of(mesh=one(), arguments={"groups": 1, "indirect": "commands"})),
        ("instances=", lambda: plan_of(mesh=one(), arguments={"groups": 1, "instances": 2})),
        ("count=", lambda: plan_of(mesh=one(), arguments={"groups": 1, "count": 3})),
        ("whole numbers", lambda: plan_of(mesh=one(), arguments={"groups": (1, -1)})),
        ("takes no Mesh", lambda: plan_of(SHAPE, mesh=one())),
        ("no mesh stage", lambda: plan_of(SHAPE, vertex=VERTEX)),
        ("in a render_pass", lambda: rg.plan(fullscreen(rg.Pipeline(mesh=one(), fragment=WHITE)), (1, 1))),
        ("vertex", lambda: rg.Pipeline(vertex=VERTEX, mesh=one())),
        ("topology", lambda: rg.Pipeline(mesh=one(), topology="lines")),
    ],
)
def test_arguments_of_the_other_kind_of_draw_are_refused(message, make):
    with pytest.raises(rg.GraphError, match=message):
        make()


@pytest.mark.parametrize("stage", ["task", "mesh"])
def test_the_checker_accepts_the_barriers_and_objects_to_one_without_the_stage(stage):
    graph = rg.Graph()
    for name in "abc":
        graph.buffer(name, np.ones(1, np.uint32))
    fill = glsl("layout(local_size_x = 1) in; buffer A { uint a; }; buffer B { uint b; }; void main() { a = b = 1; }")
    graph.compute_pass("fill", fill, threads=1)
    spawn = task("c = 1; EmitMeshTasksEXT(a, 1, 1);", "readonly buffer A { uint a; }; buffer C { uint c; };")
    mesh = one(declarations="readonly buffer B { uint b; };", counts="3, b")
    graph.render_pass("p", color="screen").draw(rg.Pipeline(task=spawn, mesh=mesh, fragment=WHITE), groups=1)
    schedule, others = rg.plan(graph, (1, 1))._schedule, ~spec.SHADERS[stage]
    checker.check([schedule] * 2)

    def weakened(barrier):
        stages = barrier.target_stages
        return (
            barrier
            if stages & others == stages
            else barrier._replace(target_stages=stages & others | spec.VERTEX_SHADER)
        )

    waves = tuple(wave._replace(barriers=tuple(map(weakened, wave.barriers))) for wave in schedule.waves)
    with pytest.raises(checker.Fault):
        checker.check([replace(schedule, waves=waves)] * 2)


def test_a_device_without_them_says_so_before_it_records_a_barrier(device, monkeypatch):
    adapter = device._gpu.adapter
    monkeypatch.setattr(adapter, "features", adapter.features - {"meshShader"})
    graph = rg.Graph()
    graph.buffer("n", np.ones(1, np.uint32))
    graph.compute_pass(
        "c", glsl("layout(local_size_x = 1) in; buffer N { uint n; }; void main() { n = 1; }"), threads=1
    )
    mesh = one(declarations="readonly buffer N { uint n; };", counts="3, n")
    graph.render_pass("p", color="screen").draw(rg.Pipeline(mesh=mesh, fragment=WHITE), groups=1)
    with pytest.raises(rg.DeviceError, match=r'pass "p".*"mesh_shaders"'):
        rg.render(graph, (1, 1), device=device)


@needs_slang
def test_files_are_known_by_their_suffix_and_can_be_baked(tmp_path):
    (tmp_path / "all.hlsl").write_text(HLSL)
    (tmp_path / "pieces.mesh").write_text("#version 450\n" + MESH)
    subprocess.run([sys.executable, "-m", "rendergraph", "bake", "."], cwd=tmp_path, check=True, capture_output=True)
    program = """if True:
        import rendergraph as rg, rendergraph.graph.pipeline as p
        from rendergraph.spirv import slang
        from rendergraph.spirv.programs import build
        slang.find_library = lambda: None
        for name in "all.hlsl", "pieces.mesh":
            print(*(code.stage for code in build([p.recipe_of(rg.Pipeline(name))])[0].stages))"""
    env = os.environ | {"PATH": "", "RENDERGRAPH_CACHE": str(tmp_path / "empty")}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["task mesh fragment", "mesh"], done.stderr
