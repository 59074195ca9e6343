"""Image formats: their short names, and what each means to numpy, SPIR-V and Vulkan."""

from dataclasses import dataclass
from typing import Literal

FormatName = Literal[
    "r8", "rg8", "rgba8", "rgba8_srgb", "bgra8", "bgra8_srgb", "r16", "rg16", "rgba16",
    "r16f", "rg16f", "rgba16f", "r32f", "rg32f", "rgba32f",
    "r8ui", "rg8ui", "rgba8ui", "r16ui", "rg16ui", "rgba16ui", "r32ui", "rg32ui", "rgba32ui",
    "r32i", "rg32i", "rgba32i", "depth", "depth_stencil",
]  # fmt: skip


@dataclass(frozen=True)
class Format:
    name: str
    dtype: str  # of one channel, as it is read back
    channels: int
    scalar: Literal["float", "int", "uint"]  # as a shader sees it
    vulkan: tuple[str, ...]  # VkFormats that can stand for it, best first
    storage: int = 0  # SPIR-V's ImageFormat; 0 where shaders cannot write it directly

    @property
    def depth(self) -> bool:
        return self.name.startswith("depth")

    @property
    def stencil(self) -> bool:
        return self.name == "depth_stencil"

    @property
    def srgb(self) -> bool:
        return self.name.endswith("_srgb")

    @property
    def bgra(self) -> bool:
        return self.name.startswith("bgra")

    @property
    def texel_bytes(self) -> int:
        return self.channels * int(self.dtype.lstrip("floatuin")) // 8


def _family(bits: int, suffix: str, dtype: str, encoding: str, storage: tuple[int, int, int]) -> list[Format]:
    """The formats with one, two and four channels of one type."""
    scalar: Literal["float", "int", "uint"] = "uint" if suffix == "ui" else "int" if suffix == "i" else "float"
    return [
        Format(
            f"{channels}{bits}{suffix}",
            dtype,
            len(channels),
            scalar,
            ("".join(f"{channel.upper()}{bits}" for channel in channels) + "_" + encoding,),
            number,
        )
        for channels, number in zip(("r", "rg", "rgba"), storage, strict=True)
    ]


FORMATS = {
    format.name: format
    for format in (
        *_family(8, "", "uint8", "UNORM", (15, 13, 4)),
        *_family(16, "", "uint16", "UNORM", (14, 12, 10)),
        *_family(16, "f", "float16", "SFLOAT", (9, 7, 2)),
        *_family(32, "f", "float32", "SFLOAT", (3, 6, 1)),
        *_family(8, "ui", "uint8", "UINT", (39, 37, 32)),
        *_family(16, "ui", "uint16", "UINT", (38, 36, 31)),
        *_family(32, "ui", "uint32", "UINT", (33, 35, 30)),
        *_family(32, "i", "int32", "SINT", (24, 25, 21)),
        Format("rgba8_srgb", "uint8", 4, "float", ("R8G8B8A8_SRGB",)),
        Format("bgra8", "uint8", 4, "float", ("B8G8R8A8_UNORM",)),
        Format("bgra8_srgb", "uint8", 4, "float", ("B8G8R8A8_SRGB",)),
        Format("depth", "float32", 1, "float", ("D32_SFLOAT", "X8_D24_UNORM_PACK32")),
        Format("depth_stencil", "float32", 1, "float", ("D32_SFLOAT_S8_UINT", "D24_UNORM_S8_UINT")),
    )
}
