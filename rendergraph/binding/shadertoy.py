"""What a Shadertoy shader gets without a binding."""

from rendergraph.binding.names import Spelling, leaves_of
from rendergraph.spirv import Leaf, ShaderResource

TOP_DOWN = "rg_top_down"  # whether a picture's first row is its top; see shaders/builtin/shadertoy.glsl
_BUILTINS: dict[tuple[str, ...], str] = {("iResolution",): "rg_resolution", ("iFrame",): "rg_frame"}


def fallbacks(resource: ShaderResource, leaf: Leaf) -> tuple[Spelling, ...]:
    """The library's own name for one of Shadertoy's inputs."""
    is_input = leaf.path in _BUILTINS and any(other.path == (TOP_DOWN,) for other in leaves_of(resource))
    return (Spelling(_BUILTINS[leaf.path], (), True),) if is_input else ()
