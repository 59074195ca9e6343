"""Which extensions are read, and what becomes of the others."""

from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.gltf.document import JsonObject

MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
DRACO = "KHR_draco_mesh_compression"
_MATERIALS = "unlit emissive_strength ior specular clearcoat sheen transmission volume pbrSpecularGlossiness"
_READ = {
    *MESHOPT,
    DRACO,
    *(f"KHR_materials_{name}" for name in _MATERIALS.split()),
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "KHR_xmp",  # These two only hold notes on authors and licences.
    "KHR_xmp_json_ld",
}
_NOT_IN_PARTS = ("KHR_materials_", "KHR_animation_", "EXT_lights_")


def check_extensions(document: JsonObject, folder: ModelFolder) -> None:
    required = document.texts("extensionsRequired")
    unknown = [name for name in dict.fromkeys(required + document.texts("extensionsUsed")) if name not in _READ]
    if folder.parts_only:  # Parts are whole without these, and their triangles are right without a picture.
        unknown = [name for name in unknown if not name.startswith(_NOT_IN_PARTS)]
        required = [name for name in required if "_texture_" not in name]
    if needed := [name for name in unknown if name in required]:
        raise ValueError(f"it requires {', '.join(needed)}, which is not supported. Export it without")
    if unknown:
        folder.warn(f"it is read without {', '.join(unknown)}")
