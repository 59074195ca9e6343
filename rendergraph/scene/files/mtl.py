"""Wavefront's material files."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.state import Sampler
from rendergraph.scene.files.building import BARE, clamped_material
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.pictures import ModelPictures, as_bytes, has_alpha
from rendergraph.scene.files.statements import statements
from rendergraph.scene.materials import Material, TextureMap

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(
    r"(-(?:blendu|blendv|cc|clamp|imfchan|type|colorspace)\s+\S+"
    rf"|-(?:bm|boost|texres)\s+{_NUMBER}|-mm(?:\s+{_NUMBER}){{1,2}}|-[ost](?:\s+{_NUMBER}){{1,3}})\s+"
)
_PICTURE_KEYWORD = re.compile(r"map_\w+|bump|norm|disp|decal|refl", re.IGNORECASE)


class MaterialLibrary:
    """The materials of an OBJ file's `mtllib` lines. A material's pictures are read when it is first used."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder, self._pictures = folder, ModelPictures(folder)
        self._entries: dict[str, _MtlEntry] = {}
        self._materials: dict[str, Material] = {}
        self._seen: set[str] = set()
        self._complete = True

    def read(self, names: str) -> None:
        """`names` is one file, whose name may hold spaces, or several."""
        several = re.split(r'(?<=\.mtl)"?\s+', names, flags=re.IGNORECASE)
        for name in (name for name in several if name not in self._seen):
            self._seen.add(name)
            self._folder.mention(name)
            try:
                path = self._folder.locate(name)
                lines: dict[str, str] = {}
                for _, keyword, rest in statements(self._folder.read(path)):
                    if keyword.lower() == "newmtl":
                        self._entries[" ".join(rest.split())] = _MtlEntry(path, lines := {})
                    elif _PICTURE_KEYWORD.fullmatch(keyword):
                        self._folder.mention(_file_and_options(rest)[0], path)
                    lines[keyword.lower()] = rest
            except OSError as error:
                self._folder.warn(error)
                self._complete = False

    def material(self, name: str) -> Material:
        if name not in self._entries:
            if self._seen and self._complete and name.lower() not in ("", "none", "(null)", "default"):
                self._folder.warn(f'its material files have no "newmtl {name}"')
            return BARE
        if name not in self._materials:
            self._materials[name] = self._material(name, self._entries[name])
        return self._materials[name]

    def _material(self, name: str, entry: "_MtlEntry") -> Material:
        def numbers(keyword: str, count: int, default: float) -> list[float]:
            words = entry.lines.get(keyword, str(default)).removeprefix("-halo").split()
            if len(words) in (1, 3) and all(re.fullmatch(_NUMBER, word) for word in words):
                return [float(word) for word in (words * count)[:count]]
            self._folder.warn(f'"{keyword} {entry.lines[keyword]}" of "{name}" is not one number or three')
            return [default] * count

        def number(keyword: str, default: float) -> float:
            return numbers(keyword, 1, default)[0]

        color, cutout = self._picture(entry, "map_kd"), self._picture(entry, "map_d")
        glow = self._picture(entry, "map_ke")
        alpha = number("d", 1) if "d" in entry.lines else 1 - number("tr", 0)
        emissive = numbers("ke", 3, 0)
        fields: dict[str, Any] = {
            # Beside a picture, exporters write any Kd, even 0.
            "color": (*((1, 1, 1) if color else numbers("kd", 3, 1)), alpha),
            "color_map": self._map(_with_cutout(color, cutout), srgb=True),
            "alpha_mode": "blend" if alpha < 1 else "mask" if cutout else "opaque",
            "double_sided": True,  # The format has no back faces.
            "emissive": (1, 1, 1) if glow and not any(emissive) else emissive,
            "emissive_map": self._map(glow, srgb=True),
            "metallic": number("pm", 0),
            # This roughness gives a highlight as wide as Phong's exponent does.
            "roughness": number("pr", (2 / (max(number("ns", 30), 0) + 2)) ** 0.25),
            "ior": ior if (ior := number("ni", 1.5)) > 1 else 1.5,  # Many exporters write 1 for "not set".
            "clearcoat": number("pc", 0),
            "clearcoat_roughness": number("pcr", 0),
            "sheen_color": numbers("ps", 3, 0),
        }
        return clamped_material(name=name, **fields | self._surface_maps(entry))

    def _surface_maps(self, entry: "_MtlEntry") -> dict[str, Any]:
        fields: dict[str, Any] = {}
        rough, metal = self._picture(entry, "map_pr"), self._picture(entry, "map_pm")
        if first := rough or metal:
            packed = np.full((*first.pixels.shape[:2], 4), 255, np.uint8)
            for name, channel, picture in (("roughness", 1, rough), ("metallic", 2, metal)):
                if picture:
                    packed[..., channel], fields[name] = _resized(picture.channel(), packed), 1
            fields["metallic_roughness_map"] = self._map(first._replace(pixels=packed), srgb=False)
        # A bump map ought to hold heights, which are grey. Blender and others put normal maps there.
        bumps = self._picture(entry, "norm") or self._picture(entry, "map_bump") or self._picture(entry, "bump")
        if bumps and (bumps.pixels[..., 0] != bumps.pixels[..., 2]).any():
            fields |= {"normal_map": self._map(bumps, srgb=False), "normal_scale": bumps.numbers("bm", 1)[0]}
        return fields

    def _picture(self, entry: "_MtlEntry", keyword: str) -> "_MtlPicture | None":
        if not entry.lines.get(keyword) or (self._folder.parts_only and keyword not in ("map_kd", "map_d")):
            return None
        file, options = _file_and_options(entry.lines[keyword])
        pixels = self._pictures.file(file, entry.path)
        return None if pixels is None else _MtlPicture(pixels, options)

    def _map(self, picture: "_MtlPicture | None", *, srgb: bool) -> TextureMap | None:
        if picture is None:
            return None
        (width, height), (left, bottom) = picture.numbers("s", 1), picture.numbers("o", 0)
        return TextureMap(
            self._pictures.texture(picture.pixels, srgb=srgb),
            Sampler(wrap="clamp" if picture.options.get("clamp") == ["on"] else "repeat"),
            transform=((width, 0, left), (0, height, 1 - height - bottom)),  # The file's v runs up.
        )


class _MtlEntry(NamedTuple):
    path: Path
    lines: dict[str, str]


class _MtlPicture(NamedTuple):
    pixels: Array
    options: dict[str, list[str]]

    def numbers(self, option: str, default: float) -> list[float]:
        given = (float(word) for word in self.options.get(option, ()))
        return [*(number for number in given if math.isfinite(number)), default, default][:2]

    def channel(self, default: str = "r") -> Array:
        """The one channel of a map of plain numbers; "m" is alpha."""
        index = {"g": 1, "b": 2, "m": 3}.get(self.options.get("imfchan", [default])[0], 0)
        return as_bytes(self.pixels[..., index])


def _file_and_options(line: str) -> tuple[str, dict[str, list[str]]]:
    options, at = {}, 0
    while option := _OPTION.match(line, at):
        name, *values = option[1].split()
        options[name[1:]], at = values, option.end()
    return line[at:], options


def _with_cutout(color: _MtlPicture | None, cutout: _MtlPicture | None) -> _MtlPicture | None:
    if cutout is None or (color and color.pixels is cutout.pixels):
        return color
    alpha = cutout.channel("m" if has_alpha(cutout.pixels) else "r")
    pixels = as_bytes(color.pixels).copy() if color else np.full((*alpha.shape, 4), 255, np.uint8)
    pixels[..., 3] = _resized(alpha, pixels)
    return (color or cutout)._replace(pixels=pixels)


def _resized(channel: Array, like: Array) -> Array:
    from PIL import Image

    return np.asarray(Image.fromarray(channel).resize((like.shape[1], like.shape[0]), Image.Resampling.BILINEAR))
