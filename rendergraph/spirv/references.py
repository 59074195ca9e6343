"""Buffer references. Each one in a uniform block moves to a buffer of its own, which the recorder fills with the
address of whatever is bound to its name. So passes that share the block may refer to different buffers."""

from collections.abc import Iterator
from dataclasses import replace

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code, value_types
from rendergraph.spirv.interface import Block, ShaderResource
from rendergraph.spirv.layout import block_of, is_storage, member_name, named_path, packed_size
from rendergraph.spirv.module import WHOLE, Instruction, Module, UnsupportedError
from rendergraph.spirv.patches import prune
from rendergraph.spirv.spec import Decoration, Op, StorageClass

_NON_WRITABLE, _NON_READABLE = 24, 25
_POINTER_CHAIN = 67
_Place = tuple[int, tuple[int, ...]]  # a block's variable, and the indices of a member


def separate_references(module: Module) -> None:
    blocks = [v for v in module.variables(StorageClass.UNIFORM) if not is_storage(module, v)]
    members = [(v, path) for v in blocks for path in _references_in(module, module.pointee(v), module.name(v))]
    if not members:
        return
    holders = {place: _holder(module, *place) for place in members}
    places: dict[int, _Place] = {variable: (variable, ()) for variable, _ in members}

    def address(out: Emitter, place: _Place) -> int:
        type_ = module.pointee(holders[place]).args[1]
        return out.value(Op.LOAD, type_, out.chain(StorageClass.UNIFORM, type_, holders[place], out.integer(0)))

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op in Op.CHAINS and i.args[2] in places:
            variable, path = places[i.args[2]]
            indices = (module.constant(index) if index in module.globals else -1 for index in i.args[3:])
            places[i.args[1]] = variable, (*path, *indices)
        elif i.op == Op.LOAD and places.get(i.args[2]) in holders:
            i = Instruction(Op.COPY_OBJECT, [*i.args[:2], address(out, places[i.args[2]])])
        elif i.op == Op.LOAD and i.args[2] in places:
            variable, path = places[i.args[2]]
            for inner in (each for owner, each in holders if owner == variable and each[: len(path)] == path):
                whole = out.value(i.op, i.args[0], *i.args[2:])
                inserted = address(out, (variable, inner)), whole, *inner[len(path) :]
                i = Instruction(Op.COMPOSITE_INSERT, [*i.args[:2], *inserted])
        out.code.append(i)

    rewrite_code(module, edit)
    used = {id_ for i in module.code() if i.op not in Op.CHAINS for id_ in i.ids()}
    used |= {i.args[2] for i in module.code() if i.op in Op.CHAINS and i.args[1] not in places}
    for body in module.functions.values():
        for i in reversed(body):
            if i.op in Op.CHAINS and i.args[1] in used:
                used.add(i.args[2])
        body[:] = [i for i in body if i.op not in Op.CHAINS or i.args[1] not in places or i.args[1] in used]
    prune(module)


def _references_in(module: Module, type_: Instruction, name: str) -> Iterator[tuple[int, ...]]:
    if type_.op == Op.TYPE_POINTER:
        yield ()
    elif type_.op == Op.TYPE_STRUCT:
        for member, id_ in enumerate(type_.args[1:]):
            inner = _references_in(module, module.globals[id_], member_name(module, type_.result, member) or name)
            yield from ((member, *path) for path in inner)
    elif type_.op in Op.ARRAYS and any(True for _ in _references_in(module, module.element(type_), name)):
        raise UnsupportedError(f'"{name}" is an array that holds buffer references. Give each a member of its own.')


def _holder(module: Module, variable: int, path: tuple[int, ...]) -> int:
    """A uniform block with that reference alone."""
    block = type_ = module.pointee(variable)
    for index in path:
        type_ = module.globals[type_.args[1 + index]]
    struct = module.new_id()
    module.globals[struct] = Instruction(Op.TYPE_STRUCT, [struct, type_.result])
    module.decorate(struct, Decoration.BLOCK)
    module.decorations[struct].append(Instruction(Op.MEMBER_DECORATE, [struct, 0, Decoration.OFFSET, 0]))
    pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.UNIFORM, struct)
    holder = module.declare(Op.VARIABLE, pointer, StorageClass.UNIFORM)
    name = module.names[holder, WHOLE] = ".".join(filter(None, named_path(module, block, path)))
    owners = [module.name(variable), module.name(block.result)]
    module.references[holder] = (name, *(f"{owner}.{name}" for owner in owners if owner))
    return holder


def describe_reference(module: Module, holder: int) -> ShaderResource:
    """As the buffer that it refers to."""
    pointer = module.element(module.pointee(holder))
    target, keys = module.globals[pointer.args[2]], module.references[holder]
    if module.like_hlsl:  # a pointer is to the first of many, and says nothing of its access
        block, reads, writes = _array_of(module, pointer, target), True, _may_be_written(module, holder)
    else:
        block, members = block_of(module, target, uniform=False), range(len(target.args) - 1)
        reads, writes = (
            any(module.decoration(target.result, kind, member) is None for member in members)
            for kind in (_NON_READABLE, _NON_WRITABLE)
        )
    resource = ShaderResource(keys[0], keys, "storage", -1, frozenset({module.stage}), reads=reads, writes=writes)
    return replace(resource, block=block, used=frozenset(leaf.path for leaf in block.leaves), by_address=True)


def _array_of(module: Module, pointer: Instruction, target: Instruction) -> Block:
    """The layout of a structured buffer of `target`, worked out on types that never become part of the module."""
    array, struct = module.new_id(), module.new_id()
    module.globals[array] = Instruction(Op.TYPE_RUNTIME_ARRAY, [array, target.result])
    stride = module.number(pointer.result, Decoration.ARRAY_STRIDE) or packed_size(module, target, {})
    module.decorate(array, Decoration.ARRAY_STRIDE, stride)
    decorations = [[Decoration.OFFSET, 0]]
    if target.op == Op.TYPE_MATRIX:
        decorations.append([Decoration.MATRIX_STRIDE, stride // target.args[2]])
    module.decorations[struct] = [Instruction(Op.MEMBER_DECORATE, [struct, 0, *each]) for each in decorations]
    module.names[struct, 0] = "@data"
    block = block_of(module, Instruction(Op.TYPE_STRUCT, [struct, array]), uniform=False)
    del module.globals[array], module.decorations[array], module.decorations[struct], module.names[struct, 0]
    return block


def _may_be_written(module: Module, holder: int) -> bool:
    """Whether a store goes through this reference, or through one whose origin is out of sight."""
    types, origins = value_types(module), {each: each for each in module.references}
    for i in module.code():
        is_address = i.op == Op.LOAD and i.args[2] in origins and types[i.args[2]].args[1] != StorageClass.PHYSICAL
        if is_address or (i.op in (*Op.CHAINS, _POINTER_CHAIN, Op.COPY_OBJECT) and i.args[2] in origins):
            origins[i.args[1]] = origins[i.args[2]]
    stored = (i.args[0] for i in module.code() if i.op in (Op.STORE, Op.ATOMIC_STORE, Op.COPY_MEMORY))
    updated = (i.args[2] for i in module.code() if i.op in Op.ATOMIC_UPDATES)
    pointers = (each for each in (*stored, *updated) if types[each].args[1] == StorageClass.PHYSICAL)
    return any(origins.get(pointer, holder) == holder for pointer in pointers)
