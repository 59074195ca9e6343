"""A scene's materials as the shaders read them, and the textures that each draw binds."""

from collections.abc import Iterable

import numpy as np

from rendergraph.core.state import Sampler
from rendergraph.graph.texture import Texture
from rendergraph.scene.drawing.parts import record
from rendergraph.scene.materials import MAPS, Material, TextureMap

_PAGE = 16  # textures that one draw binds, where there is no table
_AS_GIVEN = {
    "color": "4f4",
    **dict.fromkeys(("emissive", "specular_color", "sheen_color"), "3f4"),
    **dict.fromkeys(("metallic", "roughness", "specular", "ior", "normal_scale", "occlusion_strength"), "f4"),
    **dict.fromkeys(("sheen_roughness", "transmission", "thickness"), "f4"),
    **dict.fromkeys(("clearcoat", "clearcoat_roughness", "clearcoat_normal_scale"), "f4"),
    "unlit": "u4",
}
_MATERIAL = record(**_AS_GIVEN, alpha_cutoff="f4", absorption="3f4", maps="u4", first_map="u4")
_MAP_USE = record(u="3f4", v="3f4", index="u4", texcoord="u4")

Entry = tuple[Texture, Sampler]


class Palette:
    """With `tables`, all textures are on one page."""

    def __init__(self, materials: Iterable[Material], tables: bool) -> None:
        # The blended ones come first, so that they share a page if they can: they are drawn in any order.
        self.materials = sorted({id(each): each for each in materials}.values(), key=lambda m: m.alpha_mode != "blend")
        self._tables = tables
        self.pages: list[dict[Entry, int]] = [{}]
        self.page_of: list[int] = []
        rows: list[tuple[object, ...]] = []
        uses: list[tuple[object, ...]] = []
        for material in self.materials:
            maps: dict[int, TextureMap] = {at: use for at, name in enumerate(MAPS) if (use := getattr(material, name))}
            entries = [(use.texture, use.sampler) for use in maps.values()]
            if not tables and len(self.pages[-1].keys() | entries) > _PAGE:
                self.pages.append({})
            page = self.pages[-1]
            self.page_of.append(len(self.pages) - 1)
            cutoff = material.alpha_cutoff if material.alpha_mode == "mask" else 0
            given = (getattr(material, name) for name in _AS_GIVEN)
            rows.append((*given, cutoff, _absorption(material), sum(1 << at for at in maps), len(uses)))
            for use, entry in zip(maps.values(), entries, strict=True):
                uses.append((*use.transform, page.setdefault(entry, len(page)), use.texcoord))
        self.buffers = {"materials": np.array(rows, _MATERIAL), "map_uses": np.array(uses, _MAP_USE)}

    @property
    def constants(self) -> dict[str, int]:
        """Those of materials.glsl."""
        return {
            "PAGE": 0 if self._tables else 1 << max(max(map(len, self.pages)) - 1, 0).bit_length(),
            "USED_MAPS": int(np.bitwise_or.reduce(self.buffers["materials"]["maps"])),
            "LAYERED": any(m.clearcoat or m.transmission or any(m.sheen_color) for m in self.materials),
        }

    @property
    def bumpy(self) -> bool:
        return any(each.normal_map or each.clearcoat_normal_map for each in self.materials)


def _absorption(material: Material) -> list[float]:
    return [min(-np.log(max(left, 1e-30)) / material.attenuation_distance, 1e30) for left in material.attenuation_color]
