"""Subpass inputs. Every pass is a rendering of its own, so each becomes a fetch at the fragment's pixel."""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import (
    DIM,
    DIM_2D,
    DIM_SUBPASS,
    FETCH,
    LOD,
    MULTISAMPLED,
    SAMPLED,
    images_of,
    merge_equal_types,
    rewrite_code,
    value_types,
    variables_of,
)
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.spec import BuiltIn, Capability, Decoration, Op, StorageClass

_ATTACHMENT_INDEX = 43  # a decoration
_CAPABILITY = 40
_ARRAY_CAPABILITIES = {5303: 29, 5310: 5307}  # indexing arrays of them, and the same for textures
_TO_SIGNED = 110


def fetch_subpass_inputs(module: Module) -> None:
    inputs = images_of(module, DIM_SUBPASS)
    if not inputs:
        return
    types = value_types(module)
    for variable in variables_of(module, inputs):
        if module.stage != "fragment":
            name = module.name(variable)
            raise UnsupportedError(f'"{name}" is a subpass input, which only a fragment shader can read.')
        module.undecorate(variable, _ATTACHMENT_INDEX)
        module.shapes[variable] = "pixel"

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == Op.IMAGE_READ and types[i.args[2]] in inputs:
            _fetch(out, i, types[i.args[2]])
        else:
            out.code.append(i)

    rewrite_code(module, edit)
    for image in inputs:
        image.args[DIM], image.args[SAMPLED] = DIM_2D, 1
    for old in module.capabilities & _ARRAY_CAPABILITIES.keys():
        module.require(_ARRAY_CAPABILITIES[old])
    module.release(_CAPABILITY, *_ARRAY_CAPABILITIES)
    if not any(i.op == Op.IMAGE_READ for i in module.code()):  # Slang asks for it on their behalf
        module.release(Capability.STORAGE_IMAGE_READ_WITHOUT_FORMAT)
    merge_equal_types(module)


def _fetch(out: Emitter, read: Instruction, image: Instruction) -> None:
    module, (result_type, result, source, _, *operands) = out.module, read.args
    float1 = module.declare_type(Op.TYPE_FLOAT, 32)
    float2, float4 = (module.declare_type(Op.TYPE_VECTOR, float1, count) for count in (2, 4))
    position = out.value(Op.LOAD, float4, _position(module, float4))
    int2 = module.declare_type(Op.TYPE_VECTOR, module.declare_type(Op.TYPE_INT, 32, 1), 2)
    pixel = out.value(_TO_SIGNED, int2, out.value(Op.VECTOR_SHUFFLE, float2, position, position, 0, 1))
    wanted = module.globals[result_type]
    scalar, count = wanted.args[1:] if wanted.op == Op.TYPE_VECTOR else (result_type, 1)
    operands = operands if image.args[MULTISAMPLED] else [LOD, out.integer(0)]
    texel = out.value(FETCH, module.declare_type(Op.TYPE_VECTOR, scalar, 4), source, pixel, *operands)
    op, parts = (Op.VECTOR_SHUFFLE, [texel, *range(count)]) if count > 1 else (Op.COMPOSITE_EXTRACT, [0])
    out.code.append(Instruction(op, [result_type, result, texel, *parts]))


def _position(module: Module, float4: int) -> int:
    for variable in module.variables(StorageClass.INPUT):
        if module.number(variable, Decoration.BUILT_IN) == BuiltIn.FRAG_COORD:
            return variable
    pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.INPUT, float4)
    variable = module.declare(Op.VARIABLE, pointer, StorageClass.INPUT)
    module.decorate(variable, Decoration.BUILT_IN, BuiltIn.FRAG_COORD)
    return variable
