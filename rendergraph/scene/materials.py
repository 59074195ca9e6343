"""What surfaces are made of: glTF's metallic-roughness model with its extensions."""

import math
from dataclasses import KW_ONLY, dataclass, fields
from typing import Literal, get_args

from rendergraph.core.checks import flag, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.core.state import Sampler
from rendergraph.graph.texture import Texture
from rendergraph.scene.fields import settle, settle_numbers
from rendergraph.scene.transforms import floats

AlphaMode = Literal["opaque", "mask", "blend"]
Rgb = tuple[float, float, float]

TEXCOORDS = ("texcoord", "texcoord1")
"""The names of a mesh's sets of texture coordinates."""


@dataclass(frozen=True)
class TextureMap:
    """A texture as a material uses it."""

    texture: Texture
    sampler: Sampler = Sampler(wrap="repeat")  # noqa: RUF009 (it is frozen)
    _: KW_ONLY
    texcoord: int = 0
    """0 for the mesh's `texcoord`, or 1 for its `texcoord1`. A set that the mesh lacks is all zeros."""
    transform: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    """A 2x3 matrix: the texture is sampled at `transform @ (u, v, 1)`."""

    def __post_init__(self) -> None:
        instance(self.texture, Texture, "TextureMap: texture")
        instance(self.sampler, Sampler, "TextureMap: sampler")
        settle(self, "texcoord", whole(self.texcoord, "TextureMap: texcoord", 0, len(TEXCOORDS) - 1))
        matrix = floats(self.transform, "TextureMap: transform")
        if matrix.shape != (2, 3):
            raise refuse("TextureMap: transform", f"needs the shape (2, 3), not {matrix.shape}.")
        settle(self, "transform", tuple(map(tuple, matrix.tolist())))


@dataclass(frozen=True)
class Material:
    """A glTF material. Colours are linear, and each `..._map` multiplies the number of its name.

    A map is a `TextureMap`, or a `Texture`, which then repeats. `dataclasses.replace` gives a changed copy.
    """

    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    """The base colour as RGBA; RGB is opaque. A mesh's `color` multiplies it too."""
    _: KW_ONLY
    color_map: TextureMap | None = None
    metallic: float = 0.0
    roughness: float = 0.5
    metallic_roughness_map: TextureMap | None = None
    """Roughness in green, and metallic in blue."""
    normal_map: TextureMap | None = None
    """Normals in tangent space, with green towards the picture's top. `normal_scale` multiplies x and y."""
    normal_scale: float = 1.0
    occlusion_map: TextureMap | None = None
    """The share of indirect light, in red. An `occlusion_strength` of 0 turns it off."""
    occlusion_strength: float = 1.0
    emissive: Rgb = (0.0, 0.0, 0.0)
    """The light given off, which may exceed 1."""
    emissive_map: TextureMap | None = None
    alpha_mode: AlphaMode = "opaque"
    """`"opaque"` ignores alpha, `"mask"` leaves out what is below `alpha_cutoff`, and `"blend"` blends."""
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False
    ior: float = 1.5
    specular: float = 1.0
    specular_map: TextureMap | None = None
    """In alpha."""
    specular_color: Rgb = (1.0, 1.0, 1.0)
    specular_color_map: TextureMap | None = None
    clearcoat: float = 0.0
    clearcoat_map: TextureMap | None = None
    """In red."""
    clearcoat_roughness: float = 0.0
    clearcoat_roughness_map: TextureMap | None = None
    """In green."""
    clearcoat_normal_map: TextureMap | None = None
    clearcoat_normal_scale: float = 1.0
    sheen_color: Rgb = (0.0, 0.0, 0.0)
    sheen_color_map: TextureMap | None = None
    sheen_roughness: float = 0.0
    sheen_roughness_map: TextureMap | None = None
    """In alpha."""
    transmission: float = 0.0
    transmission_map: TextureMap | None = None
    """In red."""
    thickness: float = 0.0
    """Of the volume under the surface, in the mesh's units. 0 is a thin wall."""
    thickness_map: TextureMap | None = None
    """In green."""
    attenuation_color: Rgb = (1.0, 1.0, 1.0)
    """What is left of white light after `attenuation_distance` inside the volume, in the scene's units."""
    attenuation_distance: float = math.inf
    name: str = ""

    def __post_init__(self) -> None:
        if len(rgb := items(self.color)) == 3:
            settle(self, "color", (*rgb, 1.0))
        for name, (count, least, most) in NUMBERS.items():
            if getattr(self, name) is not getattr(Material, name):  # Most are left at their defaults.
                settle_numbers(self, name, count, least=least, most=most)
        for name in MAPS:
            if isinstance(given := getattr(self, name), Texture):
                settle(self, name, TextureMap(given))
            elif given is not None:
                instance(given, TextureMap, f"Material: {name}")
        for name in ("double_sided", "unlit"):
            settle(self, name, flag(getattr(self, name), f"Material: {name}"))
        one_of(self.alpha_mode, get_args(AlphaMode), "Material: alpha_mode")
        instance(self.name, str, "Material: name")

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self))
        return f"Material({', '.join(f'{field.name}={value!r}' for field, value in given if value != field.default)})"


MAPS = tuple(field.name for field in fields(Material) if field.name.endswith("_map"))
COLOR_MAPS = ("color_map", "emissive_map", "specular_color_map", "sheen_color_map")
"""The maps whose pictures are sRGB."""

_SHARES = ("metallic", "roughness", "occlusion_strength", "specular", "clearcoat", "transmission")
NUMBERS: dict[str, tuple[int | None, float, float]] = {  # how many, the least and the most
    "color": (4, 0, 1),
    **dict.fromkeys((*_SHARES, "clearcoat_roughness", "sheen_roughness"), (None, 0, 1)),
    **dict.fromkeys(("sheen_color", "attenuation_color"), (3, 0, 1)),
    **dict.fromkeys(("emissive", "specular_color"), (3, 0, 1e37)),
    **dict.fromkeys(("alpha_cutoff", "thickness"), (None, 0, 1e37)),
    **dict.fromkeys(("normal_scale", "clearcoat_normal_scale"), (None, -1e37, 1e37)),
    "ior": (None, 1, 1e37),
    "attenuation_distance": (None, 1e-30, math.inf),
}

PLAIN = Material()
