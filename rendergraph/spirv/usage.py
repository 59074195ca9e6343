"""What a module's code does with each of its variables, followed through pointers, images and calls."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.spec import BuiltIn, Decoration, Op

_INSTANCE = -1  # as a step of a path: the instance index
_UNKNOWN = -2
_DEPTH = 8  # of the paths that are told apart; all that lies deeper counts as touched
_MAX_STEPS = 2_000_000


@dataclass
class VariableUse:
    reads: bool = False
    writes: bool = False
    measured: bool = False
    compares: bool = False
    paths: set[tuple[int, ...]] = field(default_factory=set)  # the first indices of each access
    samplers: set[int] = field(default_factory=set)  # variables

    def touches(self, member: int) -> bool:
        """Whether an access covers the member with this index, or a part of it."""
        return any(path[:1] in ((), (member,)) for path in self.paths)

    def by_instance(self, *array: int) -> bool:
        return any(path[: len(array) + 1] == (*array, _INSTANCE) for path in self.paths)


class _Origin(NamedTuple):
    """Where a pointer or a loaded image came from."""

    variable: int
    path: tuple[int, ...] = ()


_Origins = frozenset[_Origin]
_NONE: _Origins = frozenset()
_INSTANCE_VALUE: _Origins = frozenset({_Origin(_INSTANCE)})
_WRITE_THROUGH_POINTER = {35, 51}  # modf and frexp
_OPAQUE = {Op.TYPE_IMAGE, Op.TYPE_SAMPLER, Op.TYPE_SAMPLED_IMAGE}


def find_uses(module: Module) -> defaultdict[int, VariableUse]:
    tracer = _Tracer(module)
    tracer.call(module.main, ())
    return tracer.uses


class _Tracer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.uses: defaultdict[int, VariableUse] = defaultdict(VariableUse)
        self.roots = {v: frozenset({_Origin(v)}) for v in module.variables()}
        self.instance = {v for v in self.roots if module.number(v, Decoration.BUILT_IN) == BuiltIn.INSTANCE_INDEX}
        self.seen: set[tuple[int, tuple[_Origins, ...]]] = set()
        self.steps = 0

    def call(self, function: int, arguments: tuple[_Origins, ...]) -> None:
        if (function, arguments) in self.seen:
            return
        self.seen.add((function, arguments))
        body = self.module.functions[function]
        self.steps += len(body)
        if self.steps > _MAX_STEPS:
            raise UnsupportedError("its functions pass resources to each other in too many combinations.")
        parameters = [i.args[1] for i in body if i.op == Op.FUNCTION_PARAMETER]
        known = self.roots | dict(zip(parameters, arguments, strict=True))
        constants, parts = _assigned_once(body), _extracted_parts(body)
        held: dict[int, _Origins] = {}  # the content of local variables
        for i in body:
            if i.op == Op.STORE and i.args[0] in constants:
                held[i.args[0]] = known.get(i.args[1], _NONE)
            elif i.op == Op.LOAD and i.args[2] in held:
                known[i.args[1]] = held[i.args[2]]
            elif i.op == Op.FUNCTION_CALL:
                self.call(i.args[2], tuple(known.get(a, _NONE) for a in i.args[3:]))
            elif i.op == Op.LOAD and i.args[1] in parts:
                for part in parts[i.args[1]]:
                    self._touch(_deeper(known.get(i.args[2], _NONE), part), reads=True)
            elif not known.keys().isdisjoint(i.args):
                self._step(i, known)

    def _step(self, i: Instruction, known: dict[int, _Origins]) -> None:
        def operand(index: int) -> _Origins:
            return known.get(i.args[index], _NONE)

        if i.op in Op.CHAINS:
            steps = tuple(self._index(index, known) for index in i.args[3:])
            known[i.args[1]] = _deeper(operand(2), steps)
        elif i.op in (Op.COPY_OBJECT, Op.BITCAST, Op.IMAGE, Op.IMAGE_TEXEL_POINTER):
            known[i.args[1]] = operand(2)
        elif i.op in (Op.SELECT, Op.PHI):
            known[i.args[1]] = _NONE.union(*(known.get(a, _NONE) for a in i.args[2:])) - _INSTANCE_VALUE
        elif i.op == Op.SAMPLED_IMAGE:
            known[i.args[1]] = operand(2) | operand(3)
            for texture in operand(2):
                self.uses[texture.variable].samplers |= {sampler.variable for sampler in operand(3)}
        elif i.op == Op.LOAD and self.module.globals[i.args[0]].op in _OPAQUE:
            known[i.args[1]] = operand(2)
        elif i.op in (Op.LOAD, Op.IMAGE_READ, Op.ATOMIC_LOAD):
            self._touch(operand(2), reads=True)
            if i.args[2] in self.instance:
                known[i.args[1]] = _INSTANCE_VALUE
        elif i.op in (Op.STORE, Op.IMAGE_WRITE, Op.ATOMIC_STORE, Op.COPY_MEMORY):
            self._touch(operand(0), writes=True)
            self._touch(operand(1), reads=True)
        elif i.op in Op.ATOMIC_UPDATES:
            self._touch(operand(2), reads=True, writes=True)
        elif i.op == Op.EXT_INST and i.args[3] in _WRITE_THROUGH_POINTER:
            self._touch(operand(-1), writes=True)
        elif i.op == Op.ARRAY_LENGTH:
            for origin in operand(2):
                self.uses[origin.variable].measured = True
                self.uses[origin.variable].paths.add((*origin.path, i.args[3]))
        elif i.op in Op.DEPTH_COMPARISONS:
            for origin in operand(2):
                self.uses[origin.variable].compares = True

    def _index(self, id_: int, known: dict[int, _Origins]) -> int:
        constant = self.module.globals.get(id_)
        if constant and constant.op == Op.CONSTANT:
            return constant.args[2]
        return _INSTANCE if known.get(id_) == _INSTANCE_VALUE else _UNKNOWN

    def _touch(self, origins: _Origins, *, reads: bool = False, writes: bool = False) -> None:
        for variable, path in origins:
            use = self.uses[variable]
            use.reads |= reads
            use.writes |= writes
            use.paths.add(path)


def _deeper(origins: _Origins, steps: tuple[int, ...]) -> _Origins:
    return frozenset(_Origin(variable, (path + steps)[:_DEPTH]) for variable, path in origins)


def _extracted_parts(body: list[Instruction]) -> dict[int, list[tuple[int, ...]]]:
    """The values that are only ever taken apart, and the indices of the parts that are taken."""
    parts = defaultdict(list)
    for i in body:
        if i.op == Op.COMPOSITE_EXTRACT:
            parts[i.args[2]].append(tuple(i.args[3:]))
    used_whole = {a for i in body if i.op not in (Op.LOAD, Op.COMPOSITE_EXTRACT) for a in i.args}
    return {value: taken for value, taken in parts.items() if value not in used_whole}


def _assigned_once(body: list[Instruction]) -> set[int]:
    """The local variables that one store sets, and that are otherwise only loaded."""
    local = {i.args[1] for i in body if i.op == Op.VARIABLE}
    mentions = Counter(a for i in body if i.op not in (Op.LOAD, Op.VARIABLE) for a in i.args if a in local)
    return {variable for variable, count in mentions.items() if count == 1}
