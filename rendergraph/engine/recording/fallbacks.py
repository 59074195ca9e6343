"""What stands in for a graph buffer that the device cannot draw from as it is."""

import numpy as np

from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.spirv import Leaf
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.rewrites import Rewrite


def limited(shaders: PassShaders, commands: Buffer, span: range, stride: int, counter: Buffer, where: str) -> Buffer:
    """The commands in `span`, of which only the first `counter` draw anything. MoltenVK has no such draws itself."""
    each = stride // 4
    return _rewritten(shaders, "limit", [len(span) * each, span.start * each, each], where, commands, Counter=counter)


def widened(shaders: PassShaders, buffer: Buffer, leaf: Leaf, is_fraction: bool, where: str) -> tuple[Buffer, Leaf]:
    """A vertex attribute with four components and no gaps, which every device reads."""
    dtype, (count, components, *_) = np.dtype(leaf.dtype), (*leaf.shape, 1)
    size = dtype.itemsize
    one = int.from_bytes(np.array(255 if is_fraction else 1, dtype).tobytes(), "little")
    layout = [count * size, leaf.offset, leaf.strides[0], components * size, size, one]
    return _rewritten(shaders, "widen", layout, where, buffer), Leaf(
        (), leaf.dtype, 0, (count, 4), (4 * size, size), 1, ()
    )


def _rewritten(
    shaders: PassShaders, shader: str, layout: list[int], where: str, source: Buffer, **more: Buffer
) -> Buffer:
    """Draws of one pass that need the same copy share it."""
    key, device = (shader, *layout, source, *more.values()), shaders.context.device
    if key not in shaders.rewrites:
        shaders.rewrites[key] = Rewrite(
            device.allocator, device.pipelines, shader, layout, where, Source=source, **more
        )
        shaders.counted.append(shaders.rewrites[key])
    return shaders.rewrites[key].buffer
