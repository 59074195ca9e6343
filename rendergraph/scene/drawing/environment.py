"""The light that surrounds a scene, and the `once` passes that bake it for surfaces of any roughness."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, refuse
from rendergraph.core.state import Sampler
from rendergraph.core.views import View
from rendergraph.graph.texture import Texture
from rendergraph.scene.drawing.parts import Parts, shader
from rendergraph.scene.transforms import floats, unit

Environment = Texture | str | os.PathLike[str] | float | Sequence[float] | ArrayLike

_ROUGHEST_SIDE = 8  # of the glossy cube's last mip
_WIDEST_SUMMED = 16  # cubes up to this side hold lobes so wide that the whole environment is summed for each texel
_ROUND = Sampler(wrap=("repeat", "clamp"))
# The studio's lamps: where each is, its radius in radians, and its radiance.
_LAMPS = (
    ((-0.55, 0.65, 0.55), 0.36, (7.6, 7.4, 7.0)),
    ((0.85, 0.25, 0.4), 0.42, (1.2, 1.3, 1.45)),
    ((0.2, 0.6, -0.8), 0.3, (4, 4, 4)),
)


def as_texture(environment: Environment) -> Texture:
    """A picture of 8 or 16 bits is taken as sRGB, and floats as they are."""
    what = "SceneView.environment"
    if isinstance(environment, str | os.PathLike):
        return _from_file(environment)
    if isinstance(environment, Texture):
        if environment.kind not in ("2d", "cube"):
            raise refuse(what, f'needs a panorama or a cube, not a Texture of kind "{environment.kind}".')
        return environment
    light = floats(environment, what)
    if light.shape in ((), (3,)) and light.min() >= 0:
        return Texture(np.full((1, 1, 3), light, np.float32))
    if light.ndim != 3 or light.shape[2] not in (3, 4):
        raise refuse(what, "needs a file, a Texture, a panorama of shape (height, width, 3), or a radiance from 0 up.")
    if (given := np.asarray(environment)).dtype == np.uint8:
        return Texture(given, srgb=True)
    if given.dtype == np.uint16:
        light = np.where(light <= 0.04045 * 65535, light / 65535 / 12.92, ((light / 65535 + 0.055) / 1.055) ** 2.4)
    return Texture(light.astype(np.float32))


def _from_file(path: str | os.PathLike[str]) -> Texture:
    is_light = os.fspath(path).lower().endswith((".hdr", ".pic", ".exr", ".pfm", ".dds", ".ktx", ".ktx2"))
    return Texture(path, srgb=None if is_light else True)


@cache
def _studio_light() -> Array:
    down, around = np.meshgrid(
        (np.arange(128) + 0.5) * np.pi / 128, (np.arange(256) - 127.5) * np.pi / 128, indexing="ij"
    )
    directions = np.stack([np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)], axis=-1)
    light: Array = (0.26 + 0.09 * np.tanh(6 * directions[..., 1:2]) + 0.07 * directions[..., 1:2]).repeat(3, axis=2)
    for towards, radius, radiance in _LAMPS:
        angle = np.arccos((directions @ unit(np.array(towards))).clip(-1, 1))
        light += np.clip((radius - angle) / 0.08 + 0.5, 0, 1)[..., None] * radiance
    return light.astype(np.float16)


def studio() -> Texture:
    """A grey room with three soft lamps."""
    return Texture(_studio_light())


class EnvironmentBake:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._blanks = {
            "2d": Texture(np.zeros((1, 1, 4), "f2")),
            "cube": Texture(np.zeros((6, 1, 1, 4), "f2"), kind="cube"),
        }
        self._group = parts.graph.group(parts["environment"])
        self.source: Texture | None = None

    def bake(self, source: Texture) -> dict[str, Any]:
        """Returns what environment.glsl and ambient.glsl need."""
        parts, graph, is_cube = self._parts, self._parts.graph, source.kind == "cube"
        across = source.size[0] // (1 if is_cube else 4)
        side = min(max(1 << max(across - 1, 0).bit_length(), 64), 256) if across > 1 else _ROUGHEST_SIDE
        mips = (side // _ROUGHEST_SIDE).bit_length()
        radiance = parts.image("radiance", "rgba16f", size=(side, side), cube=True, mips=True)
        glossy = parts.image("glossy", "rgba16f", size=(side, side), cube=True, mips=mips)
        diffuse = parts.image("diffuse", "rgba16f", size=(_WIDEST_SUMMED, _WIDEST_SUMMED), cube=True)
        albedos = parts.image("albedos", "rgba16f", size=(32, 32))
        given = {
            "panorama": (self._blanks["2d"] if is_cube else source, _ROUND),
            "cube": source if is_cube else self._blanks["cube"],
            "is_cube": is_cube,
        }

        def fill(part: str, file: str, faces: View, width: int, **bind: Any) -> None:
            graph.compute_pass(
                parts[part], shader(file), threads=(width, width, 6), bind={"faces": faces, **bind}, once=True
            )

        def prefilter(part: str, faces: View, width: int, roughness: float) -> None:
            count = 0 if width <= _WIDEST_SUMMED else 8 * (side // width) ** 2
            lobe = {"roughness": roughness, "sample_count": count, "summed_side": min(side // 8, _WIDEST_SUMMED)}
            fill(part, "prefilter.comp", faces, width, radiance=radiance, **lobe)

        for each in list(self._group.passes.values()):
            each.remove()
        with self._group:
            graph.fullscreen_pass(albedos, shader("albedos.frag"), color=albedos, bind={"sample_count": 256}, once=True)
            fill("radiance", "to_cube.comp", View(radiance, mip=0), side, **given)
            graph.mipmap_pass(parts["radiance mips"], radiance, once=True)
            prefilter("diffuse", View(diffuse), _WIDEST_SUMMED, -1)
            for mip in range(mips):
                roughness = 1 - (1 - mip / max(mips - 1, 1)) ** 0.5  # as ambient.glsl picks the mip
                prefilter(f"glossy {mip}", View(glossy, mip=mip), side >> mip, roughness)
        self.source = source
        return {**given, **parts.named("glossy", "diffuse", "albedos"), "roughest_mip": mips - 1}
