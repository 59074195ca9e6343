"""The format in which a shader sees a texel buffer."""

import numpy as np

from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.names import leaves_of
from rendergraph.core.errors import BindingError
from rendergraph.core.formats import FORMATS, Format, plain_format
from rendergraph.spirv import Leaf, ShaderResource


def texel_format(resource: ShaderResource, layout: BufferLayout | None, where: str) -> Format:
    """The declared one or else, for a graph buffer, that of a row of its content. Values are converted to fit."""
    if resource.format:
        return next(format for format in FORMATS.values() if format.storage == resource.format)
    (leaf,) = leaves_of(resource)
    if leaf.any_width and layout:
        leaf = _only_array(layout) or leaf
    size = np.dtype(leaf.dtype).itemsize
    channels = 1 if len(leaf.shape) < 2 else leaf.strides[-2] // size
    if format := plain_format(leaf.dtype, channels, resource.scalar):
        return format
    raise BindingError(
        f'{where}: "{resource.name}" has {resource.scalar} texels, and {layout and layout.where} holds rows of '
        f"{channels} {leaf.dtype}. Give it 1, 2 or 4 numbers of that kind in each row."
    )


def _only_array(layout: BufferLayout) -> Leaf | None:
    declared = (leaves for leaves in map(leaves_of, layout.users) if not any(leaf.any_width for leaf in leaves))
    leaves = layout.packing.leaves if layout.packing else next(declared, ())
    return leaves[0] if len(leaves) == 1 and not leaves[0].untyped else None
