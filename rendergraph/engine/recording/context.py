"""All that recording one plan draws on."""

from collections.abc import Mapping
from dataclasses import dataclass

from rendergraph.binding.bound import BoundGraph
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.resources import DeviceResource
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.planner.model import Use
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Region
from rendergraph.vk.statistics import Counters


@dataclass(frozen=True)
class RecordingContext:
    device: DeviceContext
    value_buffers: ValueBuffers
    graph: BoundGraph
    physical: Mapping[str, DeviceResource]
    turn: int = 0  # of the innermost loop
    counters: Counters | None = None


def region_of(use: Use, physical: Mapping[str, DeviceResource]) -> Region | Buffer:
    return physical[use.resource].region(use)


def image_region_of(use: Use, physical: Mapping[str, DeviceResource]) -> Region:
    region = region_of(use, physical)
    assert isinstance(region, Region)
    return region
