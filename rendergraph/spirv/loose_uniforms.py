"""OpenGL's uniforms outside blocks, which Vulkan lacks.

Their numbers move into one block. Each sampler inside a struct becomes a variable named by its path, such as
"material.diffuse"; the arrays along that path become one array of samplers. No instruction points into the original
variables afterwards: a pointer is followed as a `_Place`, and is only made real where something is loaded through it.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from rendergraph.spirv.emitting import Emitter, clone_function
from rendergraph.spirv.layout import member_name
from rendergraph.spirv.loose_block import LooseBlock, length_of
from rendergraph.spirv.module import WHOLE, Instruction, Module, UnsupportedError
from rendergraph.spirv.patches import prune
from rendergraph.spirv.spec import Decoration, Op, StorageClass

_OPAQUE = {Op.TYPE_IMAGE, Op.TYPE_SAMPLER, Op.TYPE_SAMPLED_IMAGE}
_NUMBERS = {Op.TYPE_BOOL, Op.TYPE_INT, Op.TYPE_FLOAT, Op.TYPE_VECTOR, Op.TYPE_MATRIX}
_MAX_STEPS = 200_000


class _Place(NamedTuple):
    """A part of a loose uniform."""

    variable: int
    indices: tuple[int, ...] = ()  # ids


def gather_loose_uniforms(module: Module) -> None:
    variables = [v for v in module.variables(StorageClass.UNIFORM_CONSTANT) if _is_loose(module, module.pointee(v))]
    if variables:
        _Rewriter(module, variables).call(module.main, ())
        prune(module)
        _drop_structs_of_samplers(module)


def _is_loose(module: Module, type_: Instruction) -> bool:
    depth = 0
    while type_.op == Op.TYPE_ARRAY:
        type_, depth = module.element(type_), depth + 1
    return type_.op in (Op.TYPE_STRUCT, *_NUMBERS) or (type_.op in _OPAQUE and depth > 1)


class _Rewriter:
    def __init__(self, module: Module, variables: list[int]) -> None:
        self.module, self.block = module, LooseBlock(module, variables)
        self.roots = {variable: _Place(variable) for variable in variables}
        self.originals = dict(module.functions)
        self.versions: dict[tuple[int, tuple[_Place | None, ...]], int] = {}
        self.samplers: dict[str, int] = {}
        self.int_type = module.declare_type(Op.TYPE_INT, 32, 1)
        self.steps = 0

    def call(self, function: int, places: tuple[_Place | None, ...]) -> int:
        """The version of a function that knows the places which its parameters point to.

        An index of 0 stands for one that is not constant. Those take the place of the parameter.
        """
        key = function, places if any(places) else ()
        if key not in self.versions:
            body, known = self.originals[function], dict(self.roots)
            self._spend(len(body))
            if any(places):
                body = self._with_parameters(clone_function(self.module, body), places, known)
            self.versions[key] = body[0].args[1]
            self.module.functions[body[0].args[1]] = self._rewrite(body, known)
        return self.versions[key]

    def _with_parameters(
        self, body: list[Instruction], places: tuple[_Place | None, ...], known: dict[int, _Place]
    ) -> list[Instruction]:
        head = Emitter(self.module)
        for parameter, place in zip(body[1:], places, strict=False):
            if place is None:
                head.code.append(parameter)
            else:
                indices = (index or head.value(Op.FUNCTION_PARAMETER, self.int_type) for index in place.indices)
                known[parameter.args[1]] = _Place(place.variable, tuple(indices))
        body[0].args[3] = self.module.declare_type(Op.TYPE_FUNCTION, body[0].args[0], *(i.args[0] for i in head.code))
        return [body[0], *head.code, *body[1 + len(places) :]]

    def _rewrite(self, body: list[Instruction], known: dict[int, _Place]) -> list[Instruction]:
        out = Emitter(self.module)
        for i in body:
            if i.op in Op.CHAINS and i.args[2] in known:
                place = known[i.args[2]]
                known[i.args[1]] = _Place(place.variable, (*place.indices, *i.args[3:]))
            elif i.op == Op.LOAD and i.args[2] in known:
                self._load(out, known[i.args[2]])
                out.code[-1].args[1] = i.args[1]
            elif i.op == Op.FUNCTION_CALL:
                self._pass_arguments(out, i, known)
            elif i.op == Op.IMAGE_TEXEL_POINTER and i.args[2] in known:
                out.code.append(Instruction(i.op, [*i.args[:2], self._sampler(out, known[i.args[2]]), *i.args[3:]]))
            elif known.keys().isdisjoint(i.ids()):
                out.code.append(i)
            else:
                raise ValueError(f"opcode {i.op} takes a pointer to a uniform")
        return out.code

    def _pass_arguments(self, out: Emitter, call: Instruction, known: dict[int, _Place]) -> None:
        arguments: list[int] = []
        places: list[_Place | None] = []
        constants = self.module.globals
        for argument in call.args[3:]:
            place = known.get(argument)
            if place is None or self._type_at(place).op in _OPAQUE:
                arguments.append(self._sampler(out, place) if place else argument)
                places.append(None)
            else:
                varying = (index for index in place.indices if index not in constants)
                # An index may be signed or not, and a sum may mix the two.
                arguments += [out.value(Op.I_ADD, self.int_type, index, out.integer(0)) for index in varying]
                places.append(_Place(place.variable, tuple(i if i in constants else 0 for i in place.indices)))
        out.code.append(Instruction(call.op, [*call.args[:2], self.call(call.args[2], tuple(places)), *arguments]))

    def _load(self, out: Emitter, place: _Place) -> int:
        """The last instruction gives the value."""
        module, type_ = self.module, self._type_at(place)
        if type_.op in _OPAQUE:
            return out.value(Op.LOAD, type_.result, self._sampler(out, place))
        if type_.op in (Op.TYPE_STRUCT, Op.TYPE_ARRAY):  # the block's types are not the code's, so part by part
            count = len(type_.args) - 1 if type_.op == Op.TYPE_STRUCT else length_of(module, type_)
            self._spend(count * len(module.globals) // 100)
            parts = [self._load(out, _Place(place.variable, (*place.indices, out.integer(n)))) for n in range(count)]
            return out.value(Op.COMPOSITE_CONSTRUCT, type_.result, *parts)
        indices = [out.integer(self.block.member_of[place.variable])]
        for outer, index in self._steps(place):
            if outer.op == Op.TYPE_STRUCT:
                indices.append(out.integer(self.block.stored(outer).members.index(module.constant(index))))
            else:
                indices.append(index)
        stored = self.block.stored(type_).type
        value = out.value(Op.LOAD, stored, out.chain(StorageClass.UNIFORM, stored, self.block.variable, *indices))
        if stored == type_.result:
            return value
        return out.value(Op.I_NOT_EQUAL, type_.result, value, out.constant(Op.CONSTANT_NULL, stored))

    def _sampler(self, out: Emitter, place: _Place) -> int:
        """A pointer to a sampler or an image."""
        module, type_ = self.module, self._type_at(place).result
        name, count, flat = module.name(place.variable), 1, None
        for outer, index in self._steps(place):
            if outer.op == Op.TYPE_STRUCT:
                name += "." + member_name(module, outer.result, module.constant(index))
            else:
                length = length_of(module, outer)
                count, flat = count * length, index if flat is None else self._flatten(out, flat, length, index)
        name = name.removesuffix(".rg_texels")  # Shadertoy's samplers are structs only behind the scenes
        if name not in self.samplers:
            whole = type_ if flat is None else module.declare_type(Op.TYPE_ARRAY, type_, out.integer(count))
            pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.UNIFORM_CONSTANT, whole)
            self.samplers[name] = module.declare(Op.VARIABLE, pointer, StorageClass.UNIFORM_CONSTANT)
            module.names[self.samplers[name], WHOLE] = name
            if (binding := module.number(place.variable, Decoration.BINDING)) is not None and "." not in name:
                module.decorate(self.samplers[name], Decoration.BINDING, binding)
        variable = self.samplers[name]
        return variable if flat is None else out.chain(StorageClass.UNIFORM_CONSTANT, type_, variable, flat)

    def _flatten(self, out: Emitter, outer: int, length: int, inner: int) -> int:
        if outer in self.module.globals and inner in self.module.globals:
            return out.integer(self.module.constant(outer) * length + self.module.constant(inner))
        return out.value(Op.I_ADD, self.int_type, out.value(Op.I_MUL, self.int_type, outer, out.integer(length)), inner)

    def _steps(self, place: _Place) -> Iterator[tuple[Instruction, int]]:
        """Each index, with the type that it indexes."""
        type_ = self.module.pointee(place.variable)
        for index in place.indices:
            yield type_, index
            type_ = self._part(type_, index)

    def _type_at(self, place: _Place) -> Instruction:
        return reduce(self._part, place.indices, self.module.pointee(place.variable))

    def _part(self, type_: Instruction, index: int) -> Instruction:
        if type_.op == Op.TYPE_STRUCT:
            return self.module.globals[type_.args[1 + self.module.constant(index)]]
        return self.module.element(type_)

    def _spend(self, steps: int) -> None:
        self.steps += steps + 1
        if self.steps > _MAX_STEPS:
            raise UnsupportedError(
                "it passes too many uniform arrays or structs to functions. Let the functions read the uniforms."
            )


def _drop_structs_of_samplers(module: Module) -> None:
    """Vulkan forbids even their declaration."""
    opaque: set[int] = set()
    dropped: set[int] = set()
    for id_, i in module.globals.items():
        parts = i.args[2:] if i.op == Op.TYPE_POINTER else i.args[1:]
        if i.op in _OPAQUE or (i.op == Op.TYPE_ARRAY and parts[0] in opaque):
            opaque.add(id_)
        elif i.op in (Op.TYPE_STRUCT, Op.TYPE_ARRAY, Op.TYPE_POINTER, Op.TYPE_FUNCTION) and (
            not dropped.isdisjoint(parts) or (i.op == Op.TYPE_STRUCT and not opaque.isdisjoint(parts))
        ):
            dropped.add(id_)
    module.globals = {id_: i for id_, i in module.globals.items() if id_ not in dropped}
    prune(module)
