"""One `DeviceResource` for each kind of resource."""

from collections.abc import Callable
from typing import Any

from rendergraph.core.accesses import Role
from rendergraph.core.specs import BufferSpec, ImageSpec, ResourceSpec
from rendergraph.core.structures import BuildInputSpec, ScratchSpec, StructureSpec
from rendergraph.engine.resources import DeviceResource, GraphBuffer, GraphImage
from rendergraph.engine.structures.resources import BuildBuffer, GraphStructure
from rendergraph.vk.gpu import Gpu

RESOURCE_KINDS: dict[type[ResourceSpec], Callable[[Gpu, Any, frozenset[Role] | None, str], DeviceResource]] = {
    ImageSpec: GraphImage,
    BufferSpec: GraphBuffer,
    StructureSpec: GraphStructure,
    BuildInputSpec: BuildBuffer,
    ScratchSpec: BuildBuffer,
}


def create_resource(gpu: Gpu, spec: ResourceSpec, roles: frozenset[Role] | None, label: str) -> DeviceResource:
    """Without `roles` it is fit for all of them, as a retained one must be: it outlives changes to the graph."""
    return RESOURCE_KINDS[type(spec)](gpu, spec, roles, label)
