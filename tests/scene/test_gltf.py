import math
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scene.builder import TRIANGLE, UP, UV, corners, encoded, first_texel, moved

import rendergraph as rg


def test_interleaved_normalised_and_quantised_accessors(gltf):
    rows = np.zeros(3, [("position", "i2", 4), ("normal", "i1", 4), ("uv", "u2", 2), ("color", "u1", 4)])
    rows["position"][:, :3], rows["normal"], rows["uv"], rows["color"] = (
        TRIANGLE * -300,
        (0, -128, 0, 0),
        UV * 65535,
        51,
    )
    view = gltf.view(rows.tobytes(), byteStride=rows.itemsize)

    def accessor(name, width, **more):
        place = {"bufferView": view, "byteOffset": rows.dtype.fields[name][1]}
        return gltf.accessor(rows[name][:, :width], rows[name].dtype, stored=False, **place, **more)

    named = {"NORMAL": ("normal", 3), "TEXCOORD_1": ("uv", 2), "COLOR_0": ("color", 3)}
    gltf.node({"POSITION": accessor("position", 3)} | {k: accessor(*v, normalized=True) for k, v in named.items()})
    got = gltf.first().mesh.attributes
    assert_array_equal(got["position"], TRIANGLE * -300)
    assert_array_equal(got["normal"], [(0, -1, 0)] * 3)
    assert_array_equal(got["texcoord1"], UV)
    assert_allclose(got["color"], np.full((3, 3), 0.2))


@pytest.mark.parametrize("stored", [True, False])
def test_a_sparse_accessor_replaces_rows(gltf, stored):
    sparse = {"count": 1, "indices": {"bufferView": gltf.view(b"\0\0\2\0"), "byteOffset": 2, "componentType": 5123}}
    sparse["values"] = {"bufferView": gltf.view(np.float32([7, 8, 9]).tobytes())}
    gltf.node({"POSITION": gltf.accessor(TRIANGLE, stored=stored, sparse=sparse)})
    assert gltf.first().mesh.attributes["position"].tolist() == [[0, 0, 0], [stored, 0, 0], [7, 8, 9]]


@pytest.mark.parametrize(
    ("mode", "topology", "indices"),
    [
        (0, "points", "43210"),
        (1, "lines", "43 21"),
        (2, "lines", "43 32 21 10 04"),
        (3, "lines", "43 32 21 10"),
        (4, "triangles", "432"),
        (5, "triangles", "432 312 210"),
        (6, "triangles", "432 421 410"),
    ],
)
def test_every_mode_becomes_a_list(gltf, mode, topology, indices):
    gltf.node({"POSITION": np.arange(15).reshape(5, 3), "indices": gltf.accessor([4, 3, 2, 1, 0], "u1"), "mode": mode})
    primitive = gltf.first()
    assert (primitive.topology, "".join(map(str, primitive.mesh.indices))) == (topology, indices.replace(" ", ""))


def test_primitives_share_a_mesh_or_keep_only_their_piece_of_a_large_one(gltf):
    shape = gltf.primitive(POSITION=np.arange(90).reshape(30, 3), indices=gltf.accessor([29, 4, 7], "u4"))
    red = gltf.add("materials", pbrMetallicRoughness={"baseColorFactor": [1, 0, 0, 1]})
    gltf.add("nodes", mesh=gltf.add("meshes", primitives=[shape, shape | {"material": red}]))
    scene = gltf.scene()
    (mesh,) = scene.meshes
    assert corners(mesh)[:, 0].tolist() == [87, 12, 21] and len(mesh.attributes["position"]) == 3
    assert [(m.color, m.metallic, m.roughness) for m in scene.materials] == [((1, 1, 1, 1), 1, 1), ((1, 0, 0, 1), 1, 1)]


def test_every_number_of_a_material(gltf):
    extensions = {
        "unlit": {},
        "emissive_strength": {"emissiveStrength": 4},
        "ior": {"ior": 1.3},
        "specular": {"specularFactor": 0.1, "specularColorFactor": [2, 1, 0]},
        "clearcoat": {"clearcoatFactor": 0.2, "clearcoatRoughnessFactor": 0.3},
        "sheen": {"sheenColorFactor": [0, 1, 0], "sheenRoughnessFactor": 0.4},
        "transmission": {"transmissionFactor": 0.6},
        "volume": {"thicknessFactor": 2, "attenuationColor": [0, 0, 1], "attenuationDistance": 3},
    }
    pbr = {"baseColorFactor": [0.001, 0.5, 1, 0.25], "metallicFactor": 0.7, "roughnessFactor": 1.0001}
    core = {"emissiveFactor": [1, 0.5, 0], "alphaMode": "MASK", "alphaCutoff": 0.8, "doubleSided": True, "name": "all"}
    named = {f"KHR_materials_{name}": values for name, values in extensions.items()}
    gltf.tree["extensionsUsed"] = gltf.tree["extensionsRequired"] = list(named)
    gltf.node({"material": gltf.add("materials", pbrMetallicRoughness=pbr, extensions=named, **core)})
    assert gltf.first().material == rg.Material(
        (0.001, 0.5, 1, 0.25), metallic=0.7, roughness=1, emissive=(4, 2, 0), alpha_mode="mask", alpha_cutoff=0.8,
        double_sided=True, unlit=True, ior=1.3, specular=0.1, specular_color=(2, 1, 0), clearcoat=0.2,
        clearcoat_roughness=0.3, sheen_color=(0, 1, 0), sheen_roughness=0.4, transmission=0.6, thickness=2,
        attenuation_color=(0, 0, 1), attenuation_distance=3, name="all",
    )  # fmt: skip


def test_every_map_of_a_material_and_which_are_srgb(gltf, device):
    texture, names = gltf.texture(), []

    def info(name, **more):
        names.append(name)
        return {"index": texture, "extensions": {"KHR_texture_transform": {"offset": [len(names), 0]}}, **more}

    extensions = {
        "specular": {"specularTexture": info("specular"), "specularColorTexture": info("specular_color")},
        "clearcoat": {
            "clearcoatTexture": info("clearcoat"),
            "clearcoatRoughnessTexture": info("clearcoat_roughness"),
            "clearcoatNormalTexture": info("clearcoat_normal", scale=3),
        },
        "sheen": {"sheenColorTexture": info("sheen_color"), "sheenRoughnessTexture": info("sheen_roughness")},
        "transmission": {"transmissionTexture": info("transmission")},
        "volume": {"thicknessTexture": info("thickness")},
    }
    source = {
        "pbrMetallicRoughness": {
            "baseColorTexture": info("color"),
            "metallicRoughnessTexture": info("metallic_roughness"),
        },
        "normalTexture": info("normal", scale=2),
        "occlusionTexture": info("occlusion", strength=0.5),
        "emissiveTexture": info("emissive"),
        "extensions": {f"KHR_materials_{name}": values for name, values in extensions.items()},
    }
    gltf.node({"material": gltf.add("materials", **source)})
    material = gltf.first().material
    assert (material.normal_scale, material.clearcoat_normal_scale, material.occlusion_strength) == (2, 3, 0.5)
    colors, numbers = material.color_map.texture, material.normal_map.texture
    for offset, name in enumerate(names, 1):
        got = getattr(material, f"{name}_map")
        assert got.transform[0][2] == offset
        assert got.texture is (colors if name.endswith(("color", "emissive")) else numbers)
    assert_allclose(first_texel(colors, device), (1, 0.216, 0, 0.251), atol=0.004)
    assert_allclose(first_texel(numbers, device), (1, 0.502, 0, 0.251), atol=0.004)


def test_a_texture_transform_turns_as_in_the_specification_and_may_pick_any_set(gltf):
    transform = {"offset": [0, 1], "rotation": math.pi / 2, "scale": [0.5, 0.25], "texCoord": 3}
    info = {"index": gltf.texture(), "extensions": {"KHR_texture_transform": transform}}
    material = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": info})
    gltf.node({"TEXCOORD_0": UV * 0, "TEXCOORD_3": UV, "material": material})
    primitive = gltf.first()
    assert primitive.material.color_map.texcoord == 1
    assert_array_equal(primitive.mesh.attributes["texcoord1"], UV)
    assert_allclose(corners(gltf.parts()[0].mesh, "texcoord"), [(0.25, 1), (0.25, 0.5), (0, 1)], atol=1e-7)


LOOK = """
Texture2D picture;
SamplerState how;
float3 at;
float4 ps_main() : SV_Target { return picture.SampleLevel(how, at.xy, at.z); }
"""


@pytest.mark.parametrize(
    ("sampler", "at", "want"),
    [
        ({}, (1.25, 1.75, 0), 0.4),
        ({"wrapS": 33071}, (1.25, 1.25, 0), 0.2),
        ({"wrapT": 33648}, (1.25, 1.25, 0), 0.4),
        ({}, (0.25, 0.25, 0.5), 0.2),
        ({"minFilter": 9985}, (0.25, 0.25, 0.4), 0),
        ({"minFilter": 9986}, (0.4, 0.4, 0.5), 0.2),
        ({"minFilter": 9729}, (0.25, 0.25, 1), 0),
        ({"magFilter": 9728}, (0.6, 0.6, 0), 1),
        ({"magFilter": 9728, "minFilter": 9729}, (0.6, 0.6, 0), 1),
        ({"magFilter": 9728, "minFilter": 9729}, (0.5, 0.5, 1), 0.4),
        ({"magFilter": 9729, "minFilter": 9728}, (0.5, 0.5, 0), 0.4),
        ({"magFilter": 9729, "minFilter": 9728}, (0.6, 0.6, 1), 1),
    ],
)
def test_a_sampler_wraps_and_filters_as_the_file_says(gltf, device, sampler, at, want):
    texture = gltf.texture([(0, 51), (102, 255)], sampler=gltf.add("samplers", **sampler))
    gltf.node({"material": gltf.add("materials", occlusionTexture={"index": texture})})
    got, graph = gltf.first().material.occlusion_map, rg.Graph()
    values = {"picture": got.texture, "how": got.sampler, "at": at}
    graph.fullscreen_pass("look", rg.Shader(source=LOOK, language="hlsl"), color="screen", bind=values)
    assert rg.render(graph, (1, 1), device=device)[0, 0, 0] == pytest.approx(255 * want, abs=4)


def test_webp_is_preferred_to_its_fallback(gltf, device):
    webp = {"source": gltf.add("images", bufferView=gltf.view(encoded([[(0, 0, 255)]], "webp")))}
    texture = gltf.texture(extensions={"EXT_texture_webp": webp})
    gltf.node({"material": gltf.add("materials", emissiveTexture={"index": texture})})
    assert first_texel(gltf.first().material.emissive_map.texture, device).tolist() == [0, 0, 1, 1]


def test_specular_and_glossiness_become_their_equivalent(gltf, device):
    glossy = {"diffuseFactor": [1, 0, 0, 1], "specularFactor": [0, 0.5, 0], "glossinessFactor": 0.5}
    glossy["specularGlossinessTexture"] = {"index": gltf.texture([[(0, 0, 0, 102)]])}
    gltf.node({"material": gltf.add("materials", extensions={"KHR_materials_pbrSpecularGlossiness": glossy})})
    got = gltf.first().material
    assert (got.color, got.specular_color, got.metallic) == ((1, 0, 0, 1), (0, 0.5, 0), 0)
    assert ((got.ior - 1) / (got.ior + 1)) ** 2 > 0.99
    assert got.roughness * first_texel(got.metallic_roughness_map.texture, device)[1] == pytest.approx(0.8, abs=0.004)


@pytest.mark.parametrize(("given", "want"), [({}, (1, 0, 0, 1)), ({"TANGENT": [(0, 1, 0, -1)] * 3}, (0, 1, 0, -1))])
def test_a_normal_map_gets_the_files_tangents_or_those_of_its_own_set(gltf, given, want):
    material = gltf.add("materials", normalTexture={"index": gltf.texture(), "texCoord": 1})
    gltf.node({"NORMAL": UP, "TEXCOORD_0": -UV, "TEXCOORD_1": UV, "material": material} | given)
    assert_allclose(gltf.first().mesh.attributes["tangent"], [want] * 3)


def test_nodes_keep_their_indices_and_other_scenes_are_hidden(gltf):
    gltf.node(name="child", translation=[1, 0, 0])
    gltf.add("nodes", children=[0], rotation=[0, 0, 0.5**0.5, 0.5**0.5], scale=[2, 3, 4])
    gltf.node(matrix=moved(5, 6, 7).T.ravel().tolist(), children=[3])
    gltf.node(extensions={"KHR_node_visibility": {"visible": False}})
    gltf.add("scenes", nodes=[2], name="other")
    gltf.tree["scene"] = gltf.add("scenes", nodes=[1])
    scene = gltf.scene()
    assert scene.find("child").parent is scene.nodes[1]
    assert_allclose(scene.pose().world[[0, 2], :3, 3], [(0, 2, 0), (5, 6, 7)], atol=1e-12)
    assert scene.pose().visible.tolist() == [True, True, False, False]
    for which in (0, "other"):
        assert gltf.scene(scene=which).pose().visible.tolist() == [False, False, True, False]
    with pytest.raises(rg.GraphError, match='Did you mean "other"'):
        gltf.scene(scene="otter")


def test_cameras_and_lights(gltf):
    gltf.add("cameras", type="perspective", perspective={"yfov": 0.7, "znear": 0.5, "aspectRatio": 2})
    gltf.add("cameras", type="orthographic", orthographic={"xmag": 3, "ymag": 2, "znear": 0, "zfar": 9})
    spot = {"type": "spot", "color": [1, 0, 0], "intensity": 5, "range": 7, "spot": {"innerConeAngle": 0.25}}
    gltf.tree["extensions"] = {"KHR_lights_punctual": {"lights": [spot, {"type": "directional"}]}}
    for index in range(2):
        gltf.add("nodes", camera=index, extensions={"KHR_lights_punctual": {"light": index}})
    scene = gltf.scene()
    lenses = [rg.Lens(0.7, 0.5, math.inf, aspect=2), rg.Lens(near=0, far=9, height=4, aspect=1.5)]
    assert [node.camera for node in scene.cameras] == lenses
    lights = [rg.Light("spot", (1, 0, 0), 5, range=7, inner_angle=0.25), rg.Light("directional")]
    assert [node.light for node in scene.lights] == lights


def test_an_animation_keeps_the_rotation_of_a_node_whose_scale_starts_at_zero(gltf):
    gltf.animate(gltf.node(scale=[0, 0, 0], rotation=[0, 0, 1, 0]), "scale", [0, 2], [(0, 0, 0), (2, 2, 2)])
    assert_allclose(gltf.scene().pose(1).world[0], np.diag([-1, -1, 1, 1]), atol=1e-12)


def test_cubic_weights_and_quantised_rotations(gltf):
    gltf.node({"targets": [{"POSITION": gltf.accessor(UP)}, {}]}, weights=[0.5, 0.25])
    gltf.animate(0, "weights", [0, 2], [9, 9, 0, 1, 4, 0, 0, 0, 1, 3, 9, 9], "CUBICSPLINE")
    gltf.animate(0, "rotation", [0], [(0, -32768, 0, 0)], "STEP", dtype="i2", normalized=True)
    scene = gltf.scene()
    assert (scene.pose().weights.tolist(), scene.pose(1).weights.tolist()) == ([0.5, 0.25], [1.5, 2])
    assert_allclose(scene.pose(1).world[0], np.diag([-1, 1, -1, 1]), atol=1e-12)
    assert_array_equal(scene.nodes[0].primitives[0].targets["position"], [UP, UP * 0])


def test_an_unknown_extension_is_an_error_if_required_and_else_one_warning(gltf):
    gltf.node()
    gltf.tree["extensionsUsed"] = ["ACME_fur", "KHR_materials_iridescence", "ACME_fur"]
    with pytest.warns(UserWarning, match=r"model.glb.*without ACME_fur, KHR_materials_iridescence") as said:
        gltf.scene()
    assert [warning.filename.endswith("builder.py") for warning in said] == [True]
    gltf.tree["extensionsRequired"] = gltf.tree["extensionsUsed"] = ["KHR_materials_iridescence"]
    with pytest.raises(rg.GraphError, match="requires KHR_materials_iridescence"):
        gltf.scene()
    assert len(gltf.parts()) == 1


def with_draco(gltf, data):
    packed = {"bufferView": gltf.view(data), "attributes": {"POSITION": 0, "COLOR_0": 7}}
    attributes = {"POSITION": gltf.accessor(TRIANGLE, stored=False)}
    attributes["COLOR_0"] = gltf.accessor(UP, "u1", stored=False, normalized=True)
    gltf.node(attributes | {"extensions": {"KHR_draco_mesh_compression": packed}})
    return packed


def test_draco(gltf):
    draco = pytest.importorskip("DracoPy")
    colors = np.uint8(TRIANGLE * 255)
    data = draco.encode(TRIANGLE, np.uint32([(0, 1, 2)]), preserve_order=True, generic_attributes={7: colors})
    ids = with_draco(gltf, data)["attributes"]
    ids["POSITION"] = draco.decode(data).get_attribute_by_type(0)["unique_id"]
    assert_allclose(corners(gltf.first().mesh), TRIANGLE, atol=1e-3)
    assert_array_equal(corners(gltf.first().mesh, "color"), TRIANGLE)
    gltf.tree["bufferViews"][0]["byteLength"] = 20
    with pytest.raises(rg.GraphError, match=r"draco.*cannot be decoded"):
        gltf.scene()


def test_without_a_decoder_the_error_names_the_extra_unless_there_is_a_fallback(gltf, monkeypatch):
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with_draco(gltf, b"DRACO")
    with pytest.raises(rg.Error, match=r"model.glb.*Draco.*\[models\]"):
        gltf.scene()
    gltf.tree["accessors"][0]["bufferView"] = gltf.view(TRIANGLE.tobytes())
    assert_array_equal(corners(gltf.first().mesh), TRIANGLE)


@pytest.mark.parametrize("mode", ["TRIANGLES", "INDICES"])
def test_meshopt_with_a_filter_and_no_fallback(gltf, mode):
    meshopt = pytest.importorskip("meshopt")
    gltf.add("buffers", byteLength=99)

    def accessor(rows, stored, mode, **more):
        view = gltf.view(meshopt.encode_gltf_buffer(stored, mode))
        packed = gltf.tree["bufferViews"][view]
        packed |= {"count": 3, "byteStride": stored.nbytes // 3, "mode": mode, **more}
        extensions = {"EXT_meshopt_compression": packed}
        gltf.tree["bufferViews"][view] = {"buffer": 1, "byteLength": stored.nbytes, "extensions": extensions}
        return gltf.accessor(rows, rows.dtype, stored=False, bufferView=view)

    position = accessor(TRIANGLE, meshopt.encode_filter_exp(TRIANGLE * 3, 16), "ATTRIBUTES", filter="EXPONENTIAL")
    gltf.node({"POSITION": position, "indices": accessor(order := np.uint32([0, 1, 2]), order, mode)})
    assert_array_equal(corners(gltf.first().mesh), TRIANGLE * 3)
    gltf.tree["bufferViews"][0]["extensions"]["EXT_meshopt_compression"]["byteLength"] -= 9
    with pytest.raises(rg.GraphError, match=r"meshopt.*cannot be decoded"):
        gltf.scene()
