"""Vertex inputs and colour outputs: what a pipeline takes from a mesh, and gives to its targets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise, product

from rendergraph.core.errors import quoted
from rendergraph.spirv.interface import SECOND_SOURCE, Code, Variable
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.patches import make_private
from rendergraph.spirv.spec import Decoration, Op, StorageClass
from rendergraph.spirv.varyings import Port, place, slots_of

_TRANSPOSE = 84  # the opcode


def vertex_inputs(inputs: list[Port]) -> tuple[Variable, ...]:
    """One for each location, so a matrix or an array gives several."""
    sizes = [len(slots_of(port.module, port.type)) for port in inputs]
    if any(a.location + size > b.location for (a, b), size in zip(pairwise(inputs), sizes, strict=False)):
        starts = accumulate(sizes, initial=0)  # automatic locations ignore the explicit ones
        inputs = [replace(port, location=start) for port, start in zip(inputs, starts, strict=False)]
    return tuple(variable for port in inputs for variable in _vectors_of(port))


def _vectors_of(port: Port) -> Iterator[Variable]:
    module, type_, lengths = port.module, port.type, []
    # Slang makes a matrix a struct that holds an array of its rows.
    while type_.op == Op.TYPE_ARRAY or (type_.op == Op.TYPE_STRUCT and len(type_.args) == 2):
        if type_.op == Op.TYPE_ARRAY:
            lengths.append(module.constant(type_.args[2]))
        type_ = module.element(type_)
    if type_.op == Op.TYPE_STRUCT:
        raise UnsupportedError(f'the vertex input "{port}" is a struct. Declare its members one by one.')
    whole = _variable(port, port.location)
    axes: list[range | list[None]] = [*map(range, lengths)]
    if type_.op == Op.TYPE_MATRIX:
        by_rows = module.like_hlsl or (not lengths and type_.args[2] == whole.components)
        if by_rows and not module.like_hlsl:
            port = _read_by_rows(port)
        axes += [range(type_.args[2]), [None]] if by_rows else [[None], range(type_.args[2])]
    elif lengths and type_.op == Op.TYPE_VECTOR:
        axes.append([None])
    place(port, port.location)
    name, _, subscripts = port.name.partition("[")  # glslc takes an HLSL array apart
    outer = tuple(map(int, re.findall(r"\d+", subscripts)))
    if outer and type_.op == Op.TYPE_VECTOR and not axes:
        axes.append([None])
    for offset, part in enumerate(product(*axes)):
        counts = (*(0 for _ in outer), *(whole.components if None in axis else len(axis) for axis in axes))
        yield replace(whole, name=name, location=port.location + offset, part=(*outer, *part), shape=counts)


def _read_by_rows(port: Port) -> Port:
    """Buffers hold square matrices row by row, and GLSL would take each vector for a column."""
    module, matrix = port.module, port.type.result
    rows = module.declare(Op.VARIABLE, module.globals[port.variable].args[0], StorageClass.INPUT)
    make_private(module, port.variable)
    loaded, turned = module.new_id(), module.new_id()
    module.prepend(
        [
            Instruction(Op.LOAD, [matrix, loaded, rows]),
            Instruction(_TRANSPOSE, [matrix, turned, loaded]),
            Instruction(Op.STORE, [port.variable, turned]),
        ]
    )
    return replace(port, variable=rows)


def colour_outputs(outputs: list[Port]) -> tuple[Variable, ...]:
    found = []
    for port in outputs:
        is_second = port.module.number(port.variable, Decoration.INDEX)
        count = len(slots_of(port.module, port.type))
        if is_second and (port.location or count > 1):
            raise UnsupportedError(f'"{port}" is a second source for blending. Make it one vector at location 0.')
        found += [_variable(port, SECOND_SOURCE if is_second else port.location + i) for i in range(count)]
    if len({variable.location for variable in found}) < len(found):
        raise UnsupportedError(f"two of the outputs {quoted(outputs)} share a location. Give each its own.")
    return tuple(found)


def with_second_source(code: Code) -> Code:
    """The output at location 1, if there is one, made the second source for blending, as Direct3D has it."""
    module = Module(code.spirv, code.stage, code.entry)
    for variable in module.variables(StorageClass.OUTPUT):
        if module.number(variable, Decoration.LOCATION) == 1:
            module.decorate(variable, Decoration.LOCATION, 0)
            module.decorate(variable, Decoration.INDEX, 1)
    return replace(code, spirv=module.to_bytes())


def _variable(port: Port, location: int) -> Variable:
    (scalar, width, components), *_ = slots_of(port.module, port.type)
    if width != 32:
        raise UnsupportedError(f'"{port}" has {width}-bit components. Use 32-bit ones.')
    return Variable(port.name, port.semantic, location, scalar, components)
