"""Gives a bound pass real pipelines and descriptors, for one slot."""

from collections.abc import Hashable, Mapping
from typing import Any

from rendergraph.binding.batches import role_of
from rendergraph.binding.bound import Batch, BoundDraw, Values
from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.tables import table_uses
from rendergraph.binding.texel_buffers import texel_format
from rendergraph.core.accesses import Role
from rendergraph.core.errors import DeviceError, GraphError
from rendergraph.core.formats import Format
from rendergraph.core.state import Sampler, unfiltered
from rendergraph.core.structures import RayGroups
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import View
from rendergraph.engine.recording.context import RecordingContext, image_region_of
from rendergraph.engine.recording.indirections import Indirections
from rendergraph.engine.shares import shared_region
from rendergraph.engine.texture_tables import ResidentTable
from rendergraph.engine.textures import ResidentTexture
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.texture import Texture
from rendergraph.graph.values import OwnTexture, Ref
from rendergraph.planner.model import Step, Use
from rendergraph.spirv import ShaderResource
from rendergraph.vk import lavapipe
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Region
from rendergraph.vk.counting import Prelude
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.gpu import Handle
from rendergraph.vk.pipelines import DevicePipeline, Formats, PipelineKey, VertexInput

Elements = tuple[tuple[Any, ...], ...]
OwnTextures = Mapping[tuple[int, int], ResidentTexture]  # by binding, and by their place among the draw's
_NO_TEXTURES: OwnTextures = {}


class PassShaders:
    """`needs` collects all that the recorded commands refer to."""

    def __init__(self, context: RecordingContext, step: Step, slot: int) -> None:
        self.context, self.bound, self.slot, self.gpu = (
            context,
            context.graph.passes[step.name],
            slot,
            context.device.gpu,
        )
        self.is_async = step.queue == "async"
        self._uses = {(use.view, use.role, use.resolved): use for use in step.uses}
        self._sets = DescriptorSets(self.gpu, f'pass "{step.name}"')
        self._fixed: dict[Hashable, list[Elements]] = {}
        self._samplers: set[Handle] = set()
        self._tables: dict[int, dict[int, ResidentTable]] = {}
        self._indirections = Indirections(context.device.allocator)
        self.counted: list[Prelude] = []
        self.rewrites: dict[object, Prelude] = {}
        self.needs: list[object] = [self._sets, self._indirections, self._tables, self._samplers]
        self.draws = self.bound.draws

    def buffer(self, view: View, role: Role) -> tuple[Buffer, BufferLayout]:
        buffer = self.context.physical[self._uses[view, role, False].resource].held
        assert isinstance(buffer, Buffer)
        return buffer, self.context.graph.layouts[view.name]

    def arguments(self, view: View, where: str, role: Role = Role.INDIRECT) -> Buffer:
        """The buffer of an indirect command."""
        buffer, layout = self.buffer(view, role)
        if layout.packing and layout.packing.leaves[0].dtype not in ("uint32", "int32"):
            raise GraphError(f"{where}: {view} holds {layout.packing.leaves[0].dtype}. Indirect arguments are uint32.")
        return buffer

    def pipeline(
        self,
        batch: Batch,
        formats: Formats | None = None,
        inputs: tuple[VertexInput, ...] = (),
        split: bool = False,
        rays: RayGroups | None = None,
    ) -> DevicePipeline:
        images, storage_formats = self.context.graph.images, []
        for resource, refs in batch.pairs():
            if resource.kind == "image" and isinstance(refs, tuple):
                numbers = {images[ref.target.name].format.storage for ref in refs if isinstance(ref.target, View)}
                if len(numbers) > 1:
                    raise GraphError(f'{batch.where}: the storage images of "{resource.name}" need the same format.')
                storage_formats.append((resource.binding, numbers.pop()))
            elif resource.texels == "stored":
                first = resource.binding - (resource.element.at if resource.element else 0)
                number = self._texel_format(batch, resource).storage
                if dict(storage_formats).get(first, number) != number:
                    raise GraphError(
                        f'{batch.where}: "{resource.name}" needs the same format as the rest of its array.'
                    )
                storage_formats.append((first, number))
        key = PipelineKey(batch.program, tuple(storage_formats), batch.state, formats, inputs, split, rays)
        self.needs.append(pipeline := self.context.device.pipelines.get(key, batch.where))
        return pipeline

    def own_textures(self, batch: Batch, draw: BoundDraw) -> OwnTextures:
        """They are not among `needs`, so that one which is swapped out can go while the other draws stay recorded."""
        return {
            (resource.binding, at): self._resident(resource, draw.textures[at].texture)
            for resource, at in batch.own_textures
        }

    def descriptors(
        self, index: int, draw: int, pipeline: DevicePipeline, own: OwnTextures = _NO_TEXTURES
    ) -> tuple[list[Any], list[int]]:
        """The sets and their dynamic offsets, for a draw of the batch `index`."""
        batch = self.bound.batches[index]
        if index not in self._tables:
            resident, device = self.context.value_buffers.texture_tables.get, self.context.device
            uses = table_uses(batch).items()
            self._tables[index] = {at: resident(device, use, self.slot, concurrent=self.is_async) for at, use in uses}
        tables, key = self._tables[index], (index, *own.values())
        if key not in self._fixed:
            self._fixed[key] = [
                (tables[at].length(self.slot),) if at in tables else self._elements(batch, *pair, own)
                for at, pair in enumerate(batch.pairs())
            ]
        contents, offsets = self._fixed[key].copy(), []
        for binding, values in enumerate(batch.bindings):
            offset = 0
            if isinstance(values, Values):
                group = self.context.value_buffers.places[self.bound.spec.name, index, binding]
                offset, nbytes = group.locate(values, draw, self.slot, self.context.turn)
                span = group.table.buffer.raw, 0 if binding in pipeline.layout.dynamic else offset, nbytes
                contents[binding] = (self._described(batch, batch.program.resources[binding], span),)
            if binding in pipeline.layout.dynamic:
                offsets.append(offset)
        tables_sets = [table.sets.raw[self.slot] for table in tables.values()]
        return self._sets.get(pipeline.layout, tuple(contents)) + tables_sets, offsets

    def _elements(self, batch: Batch, resource: ShaderResource, binding: object, own: OwnTextures) -> Elements:
        if isinstance(binding, tuple) and resource.kind in ("structure", "storage"):
            return tuple(self._structure(batch, resource, ref) for ref in binding)
        if isinstance(binding, tuple):
            return tuple(self._picture(batch, resource, ref, own) for ref in binding)
        if not isinstance(binding, View) or not resource.block:
            return ()
        use = self._uses[binding, role_of(resource), False]
        span = self.context.physical[use.resource].descriptor(use, resource, batch.where)
        return (self._described(batch, resource, span),)

    def _described(self, batch: Batch, resource: ShaderResource, span: tuple[Any, ...]) -> tuple[Any, ...]:
        if resource.texels:
            return self._indirections.texels(resource, self._texel_format(batch, resource), span, batch.where)
        return self._indirections.address(resource, span) if resource.by_address else span

    def _texel_format(self, batch: Batch, resource: ShaderResource) -> Format:
        binding = batch.bindings[resource.binding]
        layout = self.context.graph.layouts[binding.name] if isinstance(binding, View) else None
        return texel_format(resource, layout, batch.where)

    def _structure(self, batch: Batch, resource: ShaderResource, ref: Ref) -> tuple[Any, ...]:
        name = next(name for name, each in self.context.graph.structures.items() if each.identity is ref.target)
        use = self._uses[View(name), Role.TRACED if resource.kind == "structure" else Role.STORAGE, False]
        return self.context.physical[name].descriptor(use, resource, batch.where)

    def _picture(self, batch: Batch, resource: ShaderResource, ref: Ref, own: OwnTextures) -> tuple[Any, ...]:
        samples = resource.kind in ("sampler", "combined")
        sampler = self._sampler(batch, resource, ref.sampler, own) if ref.sampler and samples else vk.NULL
        if ref.target is None:
            return sampler, vk.NULL, 0
        if isinstance(ref.target, View):
            use = self._use(resource, ref)
            return sampler, *self.context.physical[use.resource].descriptor(use, resource, batch.where)
        image, part, layout, _ = self._region(resource, ref, own)
        return sampler, image.view(part, resource.dimension, image.read_aspect()), layout

    def _region(self, resource: ShaderResource, ref: Ref, own: OwnTextures) -> Region:
        if isinstance(ref.target, View):
            return image_region_of(self._use(resource, ref), self.context.physical)
        if isinstance(ref.target, SharedImage):
            self.needs.append(region := shared_region(ref.target))
            return region
        if isinstance(ref.target, OwnTexture):
            image = own[resource.binding, ref.target.at].target
        else:
            assert isinstance(ref.target, Texture)
            self.needs.append(resident := self._resident(resource, ref.target))
            image = resident.target
        return Region(image, image.whole, Layout.READ_ONLY)

    def _resident(self, resource: ShaderResource, texture: Texture) -> ResidentTexture:
        return self.context.device.assets.texture(texture, resource.scalar, resource.name, concurrent=self.is_async)

    def _use(self, resource: ShaderResource, ref: Ref) -> Use:
        assert isinstance(ref.target, View)
        role = Role.STORAGE if resource.kind == "image" else Role.SAMPLED
        return self._uses[ref.target, role, role is Role.SAMPLED and not resource.multisampled]

    def _sampler(self, batch: Batch, resource: ShaderResource, sampler: Sampler, own: OwnTextures) -> Any:
        textures = [
            (r, refs) for r, refs in batch.pairs() if resource.binding in r.samplers and isinstance(refs, tuple)
        ]
        images = [
            self._region(texture, ref, own).image for texture, refs in textures if not texture.capacity for ref in refs
        ]
        rough = [image for image in images if not image.stored.can("SAMPLED_IMAGE_FILTER_LINEAR")]
        if rough and "linear" in (sampler.filter, sampler.mip_filter, sampler.mag_filter) and not sampler.compare:
            only_depth = all(image.format.depth for image in rough)  # Vulkan leaves the filtering of depth optional
            if only_depth and rough == images:
                sampler = unfiltered(sampler)
            elif not (only_depth and lavapipe.drives(self.gpu)):  # Mesa 22 does it without saying so
                fix = 'Sample it with a Sampler("nearest") of its own.'
                lack = f'{self.gpu.adapter.info.name} lacks linear filtering of "{rough[0].format.name}"'
                raise DeviceError(f"{batch.where}: {lack}, so it cannot filter {rough[0].name}. {fix}")
        integer = any(texture.scalar != "float" for texture, _ in textures)
        made = self.context.device.assets.sampler(sampler, integer, batch.where)
        self._samplers.add(made)
        return made.raw
