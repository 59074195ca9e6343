"""The descriptors of a pipeline: described per stage, merged by name, and renumbered into one set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rendergraph.core.declarations import COUNT
from rendergraph.spirv.counters import counted_buffer
from rendergraph.spirv.declarations import Declarations, binding_point
from rendergraph.spirv.image_code import DIM, DIM_BUFFER, image_type
from rendergraph.spirv.interface import Dimension, Element, ShaderResource
from rendergraph.spirv.layout import block_of, is_storage, is_wrapper, named_path, scalar_kind
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.references import describe_reference
from rendergraph.spirv.spec import Decoration, Op, StorageClass
from rendergraph.spirv.texel_buffers import describe_texel_buffer
from rendergraph.spirv.usage import VariableUse, find_uses

MAX_BLOCKS = 4096  # in one array
_DIMENSIONS: dict[tuple[int, int], Dimension] = {
    (1, 0): "2d",
    (1, 1): "array",
    (2, 0): "3d",
    (3, 0): "cube",
    (3, 1): "cube_array",
}
# The formats that HLSL compilers make up from a storage image's element type: 32 bits a channel.
_GUESSED_FORMATS = {1, 3, 6, 21, 24, 25, 30, 33, 35}


@dataclass
class Found:
    """A resource of one stage, before it has its binding."""

    module: Module
    variable: int
    resource: ShaderResource
    samplers: set[int]  # variables


def find_resources(module: Module, declarations: Declarations) -> list[Found]:
    uses = find_uses(module)
    variables = module.variables(StorageClass.UNIFORM_CONSTANT, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)
    described = ((v, _describe(module, v, uses[v], declarations)) for v in variables)
    return [Found(module, v, each, uses[v].samplers) for v, resource in described for each in _elements(resource)]


def _elements(resource: ShaderResource) -> list[ShaderResource]:
    """An array of blocks with no length stays whole until binding gives it one."""
    return blocks_of(resource) if resource.block and resource.count > 1 else [resource]


def blocks_of(resource: ShaderResource) -> list[ShaderResource]:
    """Each block of an array is bound like any other, as "name[index]"."""
    if resource.count > MAX_BLOCKS:
        raise UnsupportedError(f'"{resource.name}" has more than {MAX_BLOCKS:,} blocks. Put the array inside one.')
    names = [key for key in resource.keys if key.isidentifier()] or [resource.name]
    return [
        replace(
            resource,
            name=f"{resource.name}[{at}]",
            keys=tuple(f"{name}[{at}]" for name in names),
            count=1,
            element=Element(at, resource.count, resource.keys),
        )
        for at in range(resource.count)
    ]


def assign_bindings(found: Sequence[Found]) -> tuple[ShaderResource, ...]:
    """Give each resource its binding in set 0. Stages share the one that they declare alike."""
    merged: list[ShaderResource] = []
    bindings: dict[tuple[Module, int], int] = {}
    for item in found:
        new = item.resource
        own = {binding for (module, _), binding in bindings.items() if module is item.module}
        alike = (r for r in merged if r.binding not in own and _shape(r) == _shape(new))
        if (old := next(alike, None)) is None:
            binding = len(merged)
            merged.append(replace(new, binding=binding))
        else:
            binding = old.binding
            merged[binding] = _union(old, new)
        binding = bindings.setdefault((item.module, item.variable), binding)
        item.module.decorate(item.variable, Decoration.DESCRIPTOR_SET, 0)
        item.module.decorate(item.variable, Decoration.BINDING, binding)
    for item in found:
        resource = merged[bindings[item.module, item.variable]]
        samplers = [item.variable] if resource.kind == "combined" else item.samplers
        numbers = {bindings[item.module, sampler] for sampler in samplers}
        merged[resource.binding] = replace(resource, samplers=resource.samplers | numbers)
    return tuple(merged)


def _shape(r: ShaderResource) -> tuple[object, ...]:
    return (
        r.name,
        r.kind,
        r.descriptor,
        r.element.length if r.element else r.count,
        r.unsized,
        r.block,
        r.dimension,
        r.shape,
        r.scalar,
        r.multisampled,
        r.state,
        r.format,
    )


def _union(a: ShaderResource, b: ShaderResource) -> ShaderResource:
    return replace(
        a,
        keys=tuple(dict.fromkeys(a.keys + b.keys)),
        stages=a.stages | b.stages,
        reads=a.reads or b.reads,
        writes=a.writes or b.writes,
        used=a.used | b.used,
        measured=a.measured or b.measured,
        by_instance=a.by_instance or b.by_instance,
        compares=a.compares or b.compares,
    )


def _describe(module: Module, variable: int, use: VariableUse, declarations: Declarations) -> ShaderResource:
    if variable in module.references:
        return describe_reference(module, variable)
    type_ = module.pointee(variable)
    keys = _keys(module, variable, type_, declarations)
    name = keys[0] if keys else "push constants"  # all that lacks both a name and a binding
    keys = keys or (name,)
    resource = ShaderResource(name, keys, "sampler", -1, frozenset({module.stage}), compares=use.compares)
    resource = replace(resource, state=declarations.states.get(name, ""))
    resource = replace(resource, shape=module.shapes.get(variable, "any"))
    if type_.op in Op.ARRAYS:
        unsized = type_.op == Op.TYPE_RUNTIME_ARRAY
        resource = replace(resource, unsized=unsized, count=1 if unsized else module.constant(type_.args[2]))
        type_ = module.element(type_)
        use = replace(use, paths={path[1:] for path in use.paths})
        if type_.op in Op.ARRAYS:
            raise UnsupportedError(f'"{name}" is an array of arrays. Give it one axis, and compute the index.')
    if type_.op == Op.TYPE_STRUCT:
        resource = _block(module, variable, type_, use, resource, untyped=name in declarations.untyped)
        if counted := counted_buffer(name):
            counts = (counted, *declarations.registers.get(counted, ()))
            resource = replace(resource, name=counted + COUNT, keys=(counted + COUNT,), counts=counts)
    elif (image := image_type(module, type_)) and image.args[DIM] == DIM_BUFFER:
        resource = describe_texel_buffer(module, image, resource)
    elif type_.op == Op.TYPE_SAMPLED_IMAGE:
        resource = replace(_image(module, module.element(type_), resource), kind="combined")
    elif type_.op == Op.TYPE_IMAGE:
        resource = _image(module, type_, resource)
    elif type_.op == Op.TYPE_STRUCTURE:
        resource = replace(resource, kind="structure")
    elif type_.op != Op.TYPE_SAMPLER:
        raise UnsupportedError(f'"{name}" is not a block, buffer, texture, image or sampler, so nothing can bind it.')
    if resource.kind in ("storage", "image") and use.writes:
        return replace(resource, reads=use.reads, writes=True)
    return resource


def _keys(module: Module, variable: int, type_: Instruction, declarations: Declarations) -> tuple[str, ...]:
    names = [module.name(variable)]
    type_ = module.element(type_) if type_.op in Op.ARRAYS else type_
    # HLSL's buffers of one element type share a block type, which is named after the first of them.
    if type_.op == Op.TYPE_STRUCT and not (module.like_hlsl and names[0]):
        names.append(module.name(type_.result))
    points = [point for name in names for point in declarations.registers.get(name, ())]
    binding = module.number(variable, Decoration.BINDING)
    if binding is not None:
        numbered = binding_point(binding, module.number(variable, Decoration.DESCRIPTOR_SET) or 0)
        if declarations.precompiled or numbered[0] in declarations.names:  # or else the compiler made it up
            points += numbered
    return tuple(dict.fromkeys(key for key in names + points if key))


def _block(
    module: Module, variable: int, struct: Instruction, use: VariableUse, resource: ShaderResource, untyped: bool
) -> ShaderResource:
    if resource.name.endswith(("@count", ".counter")):
        raise UnsupportedError(
            f'"{resource.name}" is a counter that cannot be bound. Declare its buffer as a global, '
            "not in a macro, a struct or an array."
        )
    storage = is_storage(module, variable)
    struct, inside = _unwrap(module, struct)
    block = block_of(module, struct, uniform=not storage)
    moved = {keys[0] for keys in module.references.values()}
    block = replace(block, leaves=tuple(leaf for leaf in block.leaves if storage or ".".join(leaf.path) not in moved))
    notes = module.notes
    leaves = (
        replace(leaf, dtype="uint32") if bool_note((resource.name, *leaf.path)) in notes else leaf
        for leaf in block.leaves
    )
    members = range(len(struct.args) - 1)
    touched = {named_path(module, struct, path[len(inside) :]) for path in use.paths}
    tail, inside_tail = _unwrap(module, module.globals[struct.args[-1]])
    has_one_array = tail.op in Op.ARRAYS and (block.stride > 0 or len(members) == 1)
    return replace(
        resource,
        kind="storage" if storage else "uniform",
        block=replace(block, leaves=tuple(replace(leaf, untyped=untyped) for leaf in leaves)),
        used=frozenset(leaf.path for leaf in block.leaves if not touched.isdisjoint(_prefixes(leaf.path))),
        measured=use.measured,
        by_instance=has_one_array and use.by_instance(*inside, members[-1], *inside_tail),
    )


def _prefixes(path: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [path[:length] for length in range(len(path) + 1)]


def bool_note(path: Sequence[str]) -> str:
    """The note in a module which says that a block's member is a bool."""
    return "bool " + ".".join(name for name in path if name not in ("", "$Global"))


def _unwrap(module: Module, type_: Instruction) -> tuple[Instruction, tuple[int, ...]]:
    """The type that the source names, and the indices that lead to it."""
    return (module.element(type_), (0,)) if is_wrapper(module, type_) else (type_, ())


def _image(module: Module, image: Instruction, resource: ShaderResource) -> ShaderResource:
    _, _, dim, _, arrayed, multisampled, sampled, format_ = image.args[:8]
    if (dim, arrayed) not in _DIMENSIONS:
        raise UnsupportedError(f'"{resource.name}" is an unknown kind of texture.')
    storage = sampled == 2
    guessed = module.like_hlsl and format_ in _GUESSED_FORMATS
    return replace(
        resource,
        kind="image" if storage else "texture",
        dimension=_DIMENSIONS[dim, arrayed],
        scalar=scalar_kind(module.element(image)),
        multisampled=bool(multisampled),
        format=format_ if storage and not guessed else 0,
    )
