"""glTF's materials, textures and samplers."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.state import Filter, Sampler, Wrap
from rendergraph.scene.files.building import clamped_material
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.gltf.accessors import Accessors
from rendergraph.scene.files.gltf.document import JsonObject
from rendergraph.scene.files.pictures import ModelPictures, as_bytes, has_alpha, without_alpha
from rendergraph.scene.materials import COLOR_MAPS, PLAIN, TEXCOORDS, Material, TextureMap

_PBR = "pbrMetallicRoughness"
# The field that each key gives: in the material itself, in its `_PBR`, and in each KHR_materials_ extension.
_FIELDS = {
    "": {
        "normalTexture": "normal_map",
        "occlusionTexture": "occlusion_map",
        "emissiveFactor": "emissive",
        "emissiveTexture": "emissive_map",
        "alphaCutoff": "alpha_cutoff",
    },
    _PBR: {
        "baseColorFactor": "color",
        "baseColorTexture": "color_map",
        "metallicFactor": "metallic",
        "roughnessFactor": "roughness",
        "metallicRoughnessTexture": "metallic_roughness_map",
    },
    "ior": {"ior": "ior"},
    "specular": {
        "specularFactor": "specular",
        "specularTexture": "specular_map",
        "specularColorFactor": "specular_color",
        "specularColorTexture": "specular_color_map",
    },
    "clearcoat": {
        "clearcoatFactor": "clearcoat",
        "clearcoatTexture": "clearcoat_map",
        "clearcoatRoughnessFactor": "clearcoat_roughness",
        "clearcoatRoughnessTexture": "clearcoat_roughness_map",
        "clearcoatNormalTexture": "clearcoat_normal_map",
    },
    "sheen": {
        "sheenColorFactor": "sheen_color",
        "sheenColorTexture": "sheen_color_map",
        "sheenRoughnessFactor": "sheen_roughness",
        "sheenRoughnessTexture": "sheen_roughness_map",
    },
    "transmission": {"transmissionFactor": "transmission", "transmissionTexture": "transmission_map"},
    "volume": {
        "thicknessFactor": "thickness",
        "thicknessTexture": "thickness_map",
        "attenuationColor": "attenuation_color",
        "attenuationDistance": "attenuation_distance",
    },
    "pbrSpecularGlossiness": {
        "diffuseFactor": "color",
        "diffuseTexture": "color_map",
        "specularFactor": "specular_color",
        "specularGlossinessTexture": "specular_color_map",
    },
}
_MAP_FACTORS = {
    "normal_map": ("scale", "normal_scale"),
    "clearcoat_normal_map": ("scale", "clearcoat_normal_scale"),
    "occlusion_map": ("strength", "occlusion_strength"),
}
_MIRROR_IOR = 1000.0  # so high that `specular_color` alone is the reflectance
_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_FIRST_MIP_ONLY = 0.25  # as the highest level. At 0, nothing would count as shrunk.
_FILTERS: dict[int, tuple[Filter, Filter | None]] = {  # within a mip, and between mips if they are used
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}


class GltfMaterials:
    def __init__(self, accessors: Accessors, folder: ModelFolder) -> None:
        self._accessors, self._folder, self._pictures = accessors, folder, ModelPictures(folder)
        self._materials: dict[str, tuple[Material, tuple[int, ...]]] = {}

    def of(self, primitive: JsonObject) -> tuple[Material, tuple[int, ...]]:
        """Its material, and which of the file's sets of texture coordinates are its mesh's first and second."""
        source = primitive.follow("material", "materials") if "material" in primitive else JsonObject(None)
        if source.place not in self._materials:
            self._materials[source.place] = self._material(source)
        return self._materials[source.place]

    def _material(self, source: JsonObject) -> tuple[Material, tuple[int, ...]]:
        fields, maps = _gather(source)
        changes: dict[str, Callable[[Array], Array]] = {}
        if glossy := source.extension("KHR_materials_pbrSpecularGlossiness"):
            glossiness = glossy.number("glossinessFactor", 1)
            fields |= {"metallic": 0, "roughness": 1 - glossiness, "ior": _MIRROR_IOR}
            if "specular_color_map" in maps:
                maps["metallic_roughness_map"], fields["roughness"] = maps["specular_color_map"], 1
                changes["metallic_roughness_map"] = _roughness_from(glossiness)
        if self._folder.parts_only:
            maps = {name: maps[name] for name in maps.keys() & {"color_map"}}

        sets = list(dict.fromkeys(map(_texcoord, maps.values())))
        if len(sets) > len(TEXCOORDS):
            self._folder.warn(f"{source.place} uses {len(sets)} sets of texture coordinates, and only two are read")
        sets = sorted(list(dict.fromkeys([*sets, 0, 1]))[: len(TEXCOORDS)])
        for name, info in maps.items():
            texture = info.follow("index", "textures")
            if _texcoord(info) in sets and (pixels := self._pixels(texture)) is not None:
                if self._folder.parts_only and fields["alpha_mode"] == "opaque" and has_alpha(pixels):
                    changes[name] = without_alpha
                fields[name] = TextureMap(
                    self._pictures.texture(pixels, srgb=name in COLOR_MAPS, change=changes.get(name)),
                    _sampler(texture.follow("sampler", "samplers") if "sampler" in texture else JsonObject(None)),
                    texcoord=sets.index(_texcoord(info)),
                    transform=_transform(info.extension("KHR_texture_transform")),
                )
        return clamped_material(**fields), tuple(sets)

    def _pixels(self, texture: JsonObject) -> Array | None:
        owner = texture.extension("EXT_texture_webp") or texture
        if "source" not in owner:
            self._folder.warn("a texture has no PNG, JPEG or WebP picture")
            return None
        image = owner.follow("source", "images")
        if "uri" not in image:
            return self._pictures.pixels(
                image.whole("bufferView"), image.place, lambda: bytes(self._accessors.view(image))
            )
        if (uri := image.text("uri")).startswith("data:"):
            return self._pictures.pixels(uri, image.place, lambda: self._folder.read_uri(uri))
        return self._pictures.file(uri)


def _gather(source: JsonObject) -> tuple[dict[str, Any], dict[str, JsonObject]]:
    """The fields that are plain values, and the description of each map."""
    fields: dict[str, Any] = {"metallic": 1.0, "roughness": 1.0}
    maps = {}
    for group, keys in _FIELDS.items():
        if group == _PBR and source.extension("KHR_materials_pbrSpecularGlossiness"):
            continue  # It is only a fallback then.
        owner = (
            source.child(group) if group == _PBR else source.extension(f"KHR_materials_{group}") if group else source
        )
        for key, name in ((key, name) for key, name in keys.items() if key in owner):
            if name.endswith("_map"):
                maps[name] = owner.child(key)
            elif isinstance(default := getattr(PLAIN, name), tuple):
                fields[name] = owner.numbers(key, default)
            else:
                fields[name] = owner.number(key)
    for name, (key, factor) in _MAP_FACTORS.items():
        fields[factor] = maps[name].number(key, 1) if name in maps else 1
    strength = source.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
    return fields | {
        "name": source.text("name", ""),
        "emissive": [strength * each for each in fields.get("emissive", PLAIN.emissive)],
        "alpha_mode": source.choice("alphaMode", {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}, "OPAQUE"),
        "double_sided": source.flag("doubleSided"),
        "unlit": bool(source.extension("KHR_materials_unlit")),
        "ior": fields.get("ior", PLAIN.ior) or _MIRROR_IOR,  # 0 stands for infinity.
    }, maps


@cache
def _roughness_from(glossiness: float) -> Callable[[Array], Array]:
    """The same function for the same number, so that materials share the texture."""
    table = np.rint(255 - np.arange(256) * glossiness).clip(0, 255).astype(np.uint8)
    return lambda pixels: table[as_bytes(pixels[..., [3, 3, 3, 3]])]


def _texcoord(info: JsonObject) -> int:
    return info.extension("KHR_texture_transform").whole("texCoord", info.whole("texCoord", 0))


def _transform(source: JsonObject) -> tuple[tuple[float, ...], ...]:
    (x, y), (width, height) = source.numbers("offset", (0, 0)), source.numbers("scale", (1, 1))
    cos, sin = math.cos(angle := source.number("rotation", 0)), math.sin(angle)
    return (cos * width, sin * height, x), (-sin * width, cos * height, y)


def _sampler(source: JsonObject) -> Sampler:
    shrunk, between_mips = source.choice("minFilter", _FILTERS, 9987)
    enlarged = source.choice("magFilter", _FILTERS)[0] if "magFilter" in source else shrunk
    return Sampler(
        shrunk,
        tuple(source.choice(key, _WRAPS, 10497) for key in ("wrapS", "wrapT")),
        mag_filter=None if enlarged == shrunk else enlarged,
        mip_filter=None if (between_mips or "nearest") == shrunk else between_mips or "nearest",
        lod=None if between_mips else (0, _FIRST_MIP_ONLY),
    )
