"""Specialisation constants. They become plain constants before anything else reads the module, so that the sizes of
arrays and groups, and the layouts that follow from them, are those of the values given."""

import re
import struct
from collections.abc import Iterable

from rendergraph.core.errors import quoted, suggestion
from rendergraph.spirv.folding import fold
from rendergraph.spirv.interface import Constants
from rendergraph.spirv.layout import scalar_kind
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.spec import Mode, Op

GROUP_SIZE = "rg_group_size"

_SPEC_ID = 1
_TRUE, _FALSE, _OPERATION = 48, 49, 52
_PLAIN = {_TRUE: Op.CONSTANT_TRUE, _FALSE: Op.CONSTANT_FALSE, Op.SPEC_CONSTANT: Op.CONSTANT}
_ID = re.compile(r"\b(?:constant_id|local_size_[xyz]_id)\s*[=(]\s*(\d+)")
_DECLARATION = re.compile(r"\b(?:constant_id|SpecializationConstant|specialization_constant)\b[^;]*?(\w+)\s*=[^;=]*;")
_NUMTHREADS = re.compile(r"(\[\s*numthreads\s*\()([^\]]*)(\)\s*\][^{;]*\{)", re.IGNORECASE)


def refuse_unknown(given: Constants, modules: Iterable[Module], texts: Iterable[str]) -> None:
    """`modules` and `texts` are those of one source. A compiler may drop a constant that the code does not use."""
    source = "\n".join(texts)
    ids = {module.name(id_) or number: number for module in modules for id_, number in _spec_ids(module).items()}
    names = {*_DECLARATION.findall(source), *(name for name in ids if isinstance(name, str))}
    numbers = {*map(int, _ID.findall(source)), *ids.values()}
    for key, _ in given:
        if isinstance(key, str) and key not in names:
            hint = suggestion(key, names) if names else "For a macro, use defines=."
            raise UnsupportedError(f'it has no specialisation constant "{key}". {hint}')
        if isinstance(key, int) and key not in numbers:
            raise UnsupportedError(f"no specialisation constant has the id {key}. Its ids are {sorted(numbers)}.")


def freeze_constants(module: Module, given: Constants) -> None:
    ids = _spec_ids(module)
    for id_, number in ids.items():
        keys = {number, *(module.name(other) for other in ids if ids[other] == number)}
        values = {key: value for key, value in given if key in keys}
        if len(set(values.values())) > 1:
            raise UnsupportedError(f"constants= gives {quoted(map(str, values))} different values, and they are one.")
        for key, value in values.items():
            _assign(module, module.globals[id_], key, value)
        module.undecorate(id_, _SPEC_ID)
    for i in list(module.globals.values()):
        if i.op in _PLAIN:
            i.op = _PLAIN[i.op]
        elif i.op == _OPERATION:
            fold(module, i)
        elif i.op == Op.SPEC_CONSTANT_COMPOSITE and all(module.globals[a].op < _TRUE for a in i.args[2:]):
            i.op = Op.CONSTANT_COMPOSITE
    _check_lengths(module, given)
    _settle_group_size(module)


def _spec_ids(module: Module) -> dict[int, int]:
    numbers = {id_: module.number(id_, _SPEC_ID) for id_, i in module.globals.items() if i.op in _PLAIN}
    return {id_: number for id_, number in numbers.items() if number is not None}


def _assign(module: Module, constant: Instruction, key: str | int, value: float) -> None:
    type_ = module.globals[constant.args[0]]
    kind = "bool" if type_.op == Op.TYPE_BOOL else f"{scalar_kind(type_)}{type_.args[1]}"
    try:
        if type_.op == Op.TYPE_FLOAT:
            data = struct.pack("<" + {16: "exx", 32: "f", 64: "d"}[type_.args[1]], value)
        elif value != int(value) or (kind == "bool" and value not in (0, 1)):
            raise OverflowError
        elif kind == "bool":
            constant.op, data = _TRUE if value else _FALSE, b""
        else:
            int(value).to_bytes(type_.args[1] // 8, "little", signed=bool(type_.args[2]))
            data = int(value).to_bytes(max(type_.args[1] // 8, 4), "little", signed=value < 0)
    except (OverflowError, ValueError, struct.error):
        raise UnsupportedError(f"the constant {key!r} is of type {kind}, which cannot hold {value!r}.") from None
    constant.args[2:] = struct.unpack(f"<{len(data) // 4}I", data)


def _check_lengths(module: Module, given: Constants) -> None:
    for i in module.globals.values() if given else ():
        if i.op == Op.TYPE_ARRAY and not 0 < (length := module.constant(i.args[2])) < 2**31:
            length -= 2**32 * (length >= 2**31)
            raise UnsupportedError(f"with constants={dict(given)}, an array has {length} elements. It needs 1 or more.")


def _settle_group_size(module: Module) -> None:
    """A size that is given by ids, or by the stores that `with_constant_groups` added, becomes three numbers."""
    marker = {variable for variable in module.variables() if module.name(variable) == GROUP_SIZE}
    pointers = {i.args[1] for i in module.code() if i.op in Op.CHAINS and i.args[2] in marker}
    stores = [i for i in module.code() if i.op == Op.STORE and i.args[0] in pointers]
    for mode in module.modes:
        if mode.args[1] == Mode.LOCAL_SIZE_ID or (stores and mode.args[1] == Mode.LOCAL_SIZE):
            ids = [store.args[1] for store in stores] or mode.args[2:]
            if not all(id_ in module.globals for id_ in ids):
                raise UnsupportedError("numthreads needs constants, or arithmetic on them.")
            mode.op, mode.args[1:] = Op.EXECUTION_MODE, [Mode.LOCAL_SIZE, *map(module.constant, ids)]
    for body in module.functions.values() if marker else ():
        body[:] = [i for i in body if i not in stores and not (i.op in Op.CHAINS and i.args[1] in pointers)]


def with_constant_groups(files: dict[str, str]) -> dict[str, str]:
    """glslang crashes on a specialisation constant in `numthreads`. Stored to a buffer, the sizes survive it."""
    names = {name for text in files.values() for name in _DECLARATION.findall(text)}

    def rewrite(head: re.Match[str]) -> str:
        sizes = head[2].split(",")
        if names.isdisjoint(re.findall(r"\w+", head[2])) or len(sizes) != 3:
            return head[0]
        stores = (f" {GROUP_SIZE}[{axis}] = {' '.join(size.split())};" for axis, size in enumerate(sizes))
        return head[1] + "1, 1, 1" + "\n" * head[2].count("\n") + head[3] + "".join(stores)

    rewritten = {name: _NUMTHREADS.sub(rewrite, text) for name, text in files.items()}
    if rewritten != files:
        rewritten["0.src"] = f"RWStructuredBuffer<int> {GROUP_SIZE};\n#line 1\n" + rewritten["0.src"]
    return rewritten
