"""`Buffer<T>`, `samplerBuffer` and their writable kin. To the rest of the library, each is a block with one array."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rendergraph.core.formats import FORMATS
from rendergraph.spirv.image_code import SAMPLED
from rendergraph.spirv.interface import Block, Leaf, ShaderResource
from rendergraph.spirv.layout import scalar_kind
from rendergraph.spirv.module import Instruction, Module, UnsupportedError

_BY_NUMBER = {format.storage: format for format in FORMATS.values() if format.storage}
_DECLARATION = re.compile(r"\b(?:RW)?Buffer\s*<\s*(?:[us]norm\s+)?(?:float|half|u?int)([1-4]?)\s*>\s*(\w+)")


def note_channels(module: Module, texts: Iterable[str]) -> None:
    """Slang gives a `Buffer<T>` no format, and leaves `T` out of its reflection."""
    for count, name in _DECLARATION.findall("".join(texts)):
        module.note(f"channels {name} {count or 1}")


def describe_texel_buffer(module: Module, image: Instruction, resource: ShaderResource) -> ShaderResource:
    scalar, number = scalar_kind(module.element(image)), image.args[7]
    if number and number not in _BY_NUMBER:
        raise UnsupportedError(f'"{resource.name}" has a format that no array can stand for. Use a buffer block.')
    if format := _BY_NUMBER.get(number):
        dtype, channels = ("uint32", 1) if format.packed else (format.dtype, format.channels)
    else:
        dtype = f"{scalar}32"
        channels = next((n + (n == 3) for n in range(1, 5) if f"channels {resource.name} {n}" in module.notes), 0)
    size, width = np.dtype(dtype).itemsize, channels or 4
    shape, strides = ((0, width), (width * size, size)) if width > 1 else ((0,), (size,))
    leaf = Leaf(("",), dtype, 0, shape, strides, int(width > 1), (1,), any_width=not channels)
    leaf = replace(leaf, normalised=bool(format and format.range))
    return replace(
        resource,
        kind="storage",
        texels="stored" if image.args[SAMPLED] == 2 else "sampled",
        block=Block((leaf,), 0, width * size),
        used=frozenset({leaf.path}),
        measured=True,  # so that its view ends where the array does, and reads past that give zeros
        scalar=scalar,
        format=number,
    )
