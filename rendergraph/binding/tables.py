"""What is bound to arrays that have no length: a list, or a texture table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rendergraph.binding.bound import Batch, Binding
from rendergraph.binding.images import texture_problem
from rendergraph.binding.names import Level
from rendergraph.core.errors import BindingError
from rendergraph.core.state import Sampler
from rendergraph.graph.tables import TableEntry, TextureTable, capacity_of
from rendergraph.graph.values import Refs
from rendergraph.spirv import Program, ShaderResource
from rendergraph.spirv.unsized import Length, with_block_counts, with_lengths


@dataclass(frozen=True)
class TableUse:
    """A table as shaders see it. Equal uses share their descriptors."""

    table: TextureTable
    form: tuple[object, ...]
    samplers: tuple[Sampler, ...]
    resource: ShaderResource = field(compare=False)
    where: str = field(compare=False)

    def check(self, index: int, entry: TableEntry) -> None:
        """Entries are checked as they reach a device, since binding must not look at them all."""
        problem = texture_problem(self.resource, entry.texture)
        if entry.sampler and self.resource.kind != "combined":
            problem = "apart from its sampler, but the entry has one of its own. Give the Texture alone."
        elif entry.sampler and entry.sampler.compare:
            problem = "with an ordinary sampler, but the entry's compares. Leave out compare=."
        if problem:
            declares = f'its shader declares "{self.resource.name}"'
            raise BindingError(f"{self.where}: entry {index} of the TextureTable does not fit: {declares} {problem}")


def table_in(binding: Binding) -> TextureTable | None:
    target = binding[0].target if isinstance(binding, tuple) and binding else None
    return target if isinstance(target, TextureTable) else None


def table_problem(resource: ShaderResource, refs: Refs) -> str | None:
    """It finishes the sentence `it declares "x" ...`."""
    if len(refs) > 1:
        return "as one array, but the list that is bound to it holds a TextureTable. Bind the table alone."
    if not resource.unsized:
        return f"with a length of {resource.count}, and a TextureTable needs an array with none: {resource.name}[]."
    if resource.kind == "image" or resource.multisampled or resource.compares:
        return "as storage, multisampled or depth images, which Textures cannot be. Bind a list of graph images."
    return None


def with_blocks_counted(program: Program, levels: Sequence[Level]) -> Program:
    """An array of blocks with no length has as many as the list that is bound to it."""
    counts = []
    for resource in (each for each in program.resources if each.block and each.unsized):
        given = next((level.values[key] for level in levels for key in resource.keys if key in level.values), ())
        counts.append((resource.binding, max(len(given), 1) if isinstance(given, tuple) or given.ndim else 1))
    return with_block_counts(program, tuple(counts)) if counts else program


def sized(program: Program, bindings: Sequence[Binding]) -> Program:
    """The program, with the length of what is bound to each of its arrays that have none."""
    lengths = tuple(
        Length(resource.binding, max(len(refs), 1) if table is None else capacity_of(table), table is not None)
        for resource, refs in zip(program.resources, bindings, strict=True)
        if resource.unsized and isinstance(refs, tuple)
        for table in [table_in(refs)]
    )
    return with_lengths(program, lengths) if lengths else program


def table_uses(batch: Batch) -> dict[int, TableUse]:
    """By binding, in the order of their descriptor sets."""
    uses = {}
    for resource, binding in batch.pairs():
        if (table := table_in(binding)) is not None:
            sampling = (batch.bindings[at] for at in sorted(resource.samplers))
            samplers = tuple(ref.sampler for refs in sampling if isinstance(refs, tuple) for ref in refs if ref.sampler)
            form = resource.kind, resource.capacity, resource.dimension, resource.scalar
            uses[resource.binding] = TableUse(table, form, samplers, resource, batch.where)
    return uses
