"""Image formats: their short names, and what each means to numpy, SPIR-V and Vulkan."""

from dataclasses import replace
from functools import cache
from math import prod
from typing import Any, Literal

import numpy as np

from rendergraph.core.records import record
from rendergraph.core.rounding import ceil_div

FormatName = Literal[
    "r8", "rg8", "rgba8", "rgba8_srgb", "bgra8", "bgra8_srgb", "r16", "rg16", "rgba16",
    "r8_snorm", "rg8_snorm", "rgba8_snorm", "r16_snorm", "rg16_snorm", "rgba16_snorm",
    "r16f", "rg16f", "rgba16f", "r32f", "rg32f", "rgba32f", "rg11b10f", "rgb10a2",
    "r8ui", "rg8ui", "rgba8ui", "r16ui", "rg16ui", "rgba16ui", "r32ui", "rg32ui", "rgba32ui",
    "r8i", "rg8i", "rgba8i", "r16i", "rg16i", "rgba16i", "r32i", "rg32i", "rgba32i", "depth", "depth_stencil",
]  # fmt: skip

_UNORM, _SNORM = (0, 1), (-1, 1)


@record
class Format:
    name: str
    dtype: str  # of one channel, as it is read back
    channels: int
    block_bytes: int
    vulkan: tuple[str, ...]  # VkFormats that can stand for it, best first
    storage: int = 0  # SPIR-V's ImageFormat; 0 where shaders cannot write it directly
    scalar: Literal["float", "int", "uint"] = "float"  # as a shader sees it
    range: tuple[int, int] | None = None  # of the floats that it holds, where that is limited
    blits: Literal["never", "nearest", "linear"] = "nearest"  # what a blit can be relied on for, on any device
    block: tuple[int, int] = (1, 1)  # the texels that are stored together
    packed: tuple[int, ...] = ()  # the bits of each channel in one word, from the lowest
    srgb: bool = False
    bgra: bool = False
    depth: bool = False
    stencil: bool = False

    @property
    def compressed(self) -> bool:
        return self.block != (1, 1)

    @property
    def signed(self) -> bool:
        return self.range[0] < 0 if self.range else self.scalar != "uint"

    @property
    def one(self) -> int:
        """What stands for 1 in an array of `dtype`."""
        return int(np.iinfo(self.dtype).max) if self.scalar == "float" and np.dtype(self.dtype).kind != "f" else 1

    def blocks(self, extent: tuple[int, ...]) -> tuple[int, ...]:
        """How many blocks cover (width, height, ...)."""
        return ceil_div(extent[0], self.block[0]), ceil_div(extent[1], self.block[1]), *extent[2:]

    def nbytes(self, extent: tuple[int, ...]) -> int:
        """The bytes of (width, height, ...) texels, with tight rows."""
        return prod(self.blocks(extent)) * self.block_bytes


def _family(suffix: str, dtype: str, encoding: str, storage: tuple[int, int, int], **traits: Any) -> list[Format]:
    """The formats with one, two and four channels of one type."""
    size = np.dtype(dtype).itemsize
    return [
        Format(
            f"{channels}{8 * size}{suffix}",
            dtype,
            len(channels),
            len(channels) * size,
            ("".join(f"{channel.upper()}{8 * size}" for channel in channels) + "_" + encoding,),
            number,
            **traits,
        )
        for channels, number in zip(("r", "rg", "rgba"), storage, strict=True)
    ]


def _and_srgb(format: Format) -> list[Format]:
    vulkan = tuple(name.replace("UNORM", "SRGB") for name in format.vulkan)
    return [format, replace(format, name=format.name + "_srgb", vulkan=vulkan, storage=0, srgb=True, blits="linear")]


def _compressed(name: str, vulkan: str, nbytes: int, channels: int = 4, block: tuple[int, int] = (4, 4)) -> Format:
    """`dtype` and `channels` are what it decodes to. Without a `vulkan` name it is always decoded."""
    dtype, range_ = (
        ("float16", None) if "FLOAT" in vulkan else ("int8", _SNORM) if "SNORM" in vulkan else ("uint8", _UNORM)
    )
    dtype = dtype.replace("8", "16") if vulkan.startswith("EAC") else dtype
    return Format(name, dtype, channels, nbytes, (vulkan + "_BLOCK",) if vulkan else (), range=range_, block=block)


# A linear blit of these may always round up, which adds up along a chain of mips.
_R8, _RG8, _RGBA8 = _family("", "uint8", "UNORM", (15, 13, 4), range=_UNORM)

FORMATS = {
    format.name: format
    for format in (
        _R8,
        _RG8,
        *_and_srgb(_RGBA8),
        *_and_srgb(replace(_RGBA8, name="bgra8", vulkan=("B8G8R8A8_UNORM",), storage=0, bgra=True)),
        *_family("", "uint16", "UNORM", (14, 12, 10), range=_UNORM, blits="never"),
        *_family("_snorm", "int8", "SNORM", (20, 18, 5), range=_SNORM, blits="never"),
        *_family("_snorm", "int16", "SNORM", (19, 17, 16), range=_SNORM, blits="never"),
        *_family("f", "float16", "SFLOAT", (9, 7, 2), blits="linear"),
        *_family("f", "float32", "SFLOAT", (3, 6, 1)),
        *_family("ui", "uint8", "UINT", (39, 37, 32), scalar="uint"),
        *_family("ui", "uint16", "UINT", (38, 36, 31), scalar="uint"),
        *_family("ui", "uint32", "UINT", (33, 35, 30), scalar="uint"),
        *_family("i", "int8", "SINT", (29, 27, 23), scalar="int"),
        *_family("i", "int16", "SINT", (28, 26, 22), scalar="int"),
        *_family("i", "int32", "SINT", (24, 25, 21), scalar="int"),
        Format(
            "rg11b10f",
            "float32",
            3,
            4,
            ("B10G11R11_UFLOAT_PACK32",),
            8,
            range=(0, 65024),
            blits="never",
            packed=(11, 11, 10),
        ),
        Format(
            "rgb10a2",
            "float32",
            4,
            4,
            ("A2B10G10R10_UNORM_PACK32",),
            11,
            range=_UNORM,
            blits="linear",
            packed=(10, 10, 10, 2),
        ),
        Format("depth", "float32", 1, 4, ("D32_SFLOAT", "X8_D24_UNORM_PACK32"), range=_UNORM, depth=True),
        Format(
            "depth_stencil",
            "float32",
            1,
            4,
            ("D32_SFLOAT_S8_UINT", "D24_UNORM_S8_UINT"),
            range=_UNORM,
            depth=True,
            stencil=True,
        ),
    )
}
"""The formats of a graph's images."""

ASTC_BLOCKS = (
    (4, 4), (5, 4), (5, 5), (6, 5), (6, 6), (8, 5), (8, 6), (8, 8),
    (10, 5), (10, 6), (10, 8), (10, 10), (12, 10), (12, 12),
)  # fmt: skip

BLOCK_FORMATS = {
    format.name: format
    for format in (
        *_and_srgb(_compressed("bc1_rgb", "BC1_RGB_UNORM", 8)),
        *_and_srgb(_compressed("bc1", "BC1_RGBA_UNORM", 8)),
        *_and_srgb(_compressed("bc2", "BC2_UNORM", 16)),
        *_and_srgb(_compressed("bc3", "BC3_UNORM", 16)),
        _compressed("bc4", "BC4_UNORM", 8, 1),
        _compressed("bc4_snorm", "BC4_SNORM", 8, 1),
        _compressed("bc5", "BC5_UNORM", 16, 2),
        _compressed("bc5_snorm", "BC5_SNORM", 16, 2),
        _compressed("bc6h", "BC6H_UFLOAT", 16),
        _compressed("bc6h_signed", "BC6H_SFLOAT", 16),
        *_and_srgb(_compressed("bc7", "BC7_UNORM", 16)),
        *_and_srgb(_compressed("etc2_rgb", "ETC2_R8G8B8_UNORM", 8)),
        *_and_srgb(_compressed("etc2_rgb_a1", "ETC2_R8G8B8A1_UNORM", 8)),
        *_and_srgb(_compressed("etc2_rgba", "ETC2_R8G8B8A8_UNORM", 16)),
        _compressed("eac_r", "EAC_R11_UNORM", 8, 1),
        _compressed("eac_r_snorm", "EAC_R11_SNORM", 8, 1),
        _compressed("eac_rg", "EAC_R11G11_UNORM", 16, 2),
        _compressed("eac_rg_snorm", "EAC_R11G11_SNORM", 16, 2),
        *(
            format
            for x, y in ASTC_BLOCKS
            for format in _and_srgb(_compressed(f"astc_{x}x{y}", f"ASTC_{x}x{y}_UNORM", 16, block=(x, y)))
        ),
        *(_compressed(f"astc_{x}x{y}_hdr", f"ASTC_{x}x{y}_SFLOAT", 16, block=(x, y)) for x, y in ASTC_BLOCKS),
        *_and_srgb(_compressed("atc_rgb", "", 8)),
        *_and_srgb(_compressed("atc_rgba", "", 16)),
        *_and_srgb(_compressed("atc_rgba_explicit", "", 16)),
        *_and_srgb(_compressed("pvrtc_2bpp", "", 8, block=(8, 4))),
        *_and_srgb(_compressed("pvrtc_4bpp", "", 8)),
    )
}
"""The formats that only a texture from a file can have."""


@cache
def plain_format(dtype: str, channels: int, scalar: str = "float", srgb: bool = False) -> Format | None:
    """The format whose memory is an array of `dtype` with that many channels."""
    plain = (f for f in FORMATS.values() if not (f.packed or f.bgra or f.depth))
    return next((f for f in plain if (f.dtype, f.channels, f.scalar, f.srgb) == (dtype, channels, scalar, srgb)), None)
