"""Giving each storage image the format of the image that is bound to it."""

from collections.abc import Mapping

from rendergraph.spirv.emitting import Emitter, clone_function
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.patches import prune
from rendergraph.spirv.spec import Capability, Decoration, Op, StorageClass

_BASIC_FORMATS = {0, 1, 2, 3, 4, 5, 21, 22, 23, 24, 30, 31, 32, 33}


def set_formats(module: Module, formats: Mapping[int, int]) -> None:
    """`formats` maps bindings to SPIR-V's ImageFormat."""
    changed = {}
    for variable in module.variables(StorageClass.UNIFORM_CONSTANT):
        binding = module.number(variable, Decoration.BINDING)
        if binding is not None and binding in formats:
            changed[variable] = formats[binding]
            declaration = module.globals.pop(variable)
            declaration.args[0] = _with_format(module, declaration.args[0], formats[binding])
            module.globals[variable] = declaration  # now after its type
    if changed and all(_formats(module).values()):
        module.release(Capability.STORAGE_IMAGE_READ_WITHOUT_FORMAT, Capability.STORAGE_IMAGE_WRITE_WITHOUT_FORMAT)
    if not _BASIC_FORMATS.issuperset(changed.values()):
        module.require(Capability.STORAGE_IMAGE_EXTENDED_FORMATS)
    _retype_code(module, changed)
    if changed:
        _store_whole_texels(module)


def _store_whole_texels(module: Module) -> None:
    """A store needs all the channels of its image's format. Those that the shader lacks become (0, 0, 1)."""
    for body in module.functions.values():
        for at, store in reversed([(at, i) for at, i in enumerate(body) if i.op == Op.IMAGE_WRITE]):
            texel = store.args[2]
            maker = module.globals.get(texel) or next(
                i for i in body if i.args[1:2] == [texel] and i.args[0] in module.globals
            )
            type_ = module.globals[maker.args[0]]
            scalar, count = type_.args[1:] if type_.op == Op.TYPE_VECTOR else (type_.args[0], 1)
            if count < 4 and module.globals[scalar].args[1] == 32:
                emit, is_float = Emitter(module), module.globals[scalar].op == Op.TYPE_FLOAT
                zero, one = (
                    emit.constant(Op.CONSTANT, scalar, 0),
                    emit.real(1) if is_float else emit.constant(Op.CONSTANT, scalar, 1),
                )
                whole = module.declare_type(Op.TYPE_VECTOR, scalar, 4)
                store.args[2] = emit.value(Op.COMPOSITE_CONSTRUCT, whole, texel, *[zero, zero, one][count - 1 :])
                body[at:at] = emit.code


def pass_formats_to_functions(module: Module) -> None:
    """A GLSL parameter cannot have a format, so glslang passes images to functions as the wrong type."""
    _retype_code(module, {variable: format_ for variable, format_ in _formats(module).items() if format_})


def _formats(module: Module) -> dict[int, int]:
    """The format of each storage image, by variable."""
    formats = {}
    for variable in module.variables(StorageClass.UNIFORM_CONSTANT):
        type_ = module.pointee(variable)
        image = module.element(type_) if type_.op in Op.ARRAYS else type_
        if image.op == Op.TYPE_IMAGE and image.args[6] == 2:
            formats[variable] = image.args[7]
    return formats


def _retype_code(module: Module, formats: dict[int, int]) -> None:
    if formats:
        _Retyper(module, formats).run()
        prune(module)


def _with_format(module: Module, type_id: int, format_: int) -> int:
    """The like of a type that is, holds or points to an image."""
    type_ = module.globals[type_id]
    operands = type_.args[1:]
    if type_.op == Op.TYPE_IMAGE:
        operands[6] = format_
    else:
        at = 1 if type_.op == Op.TYPE_POINTER else 0
        operands[at] = _with_format(module, operands[at], format_)
    return module.declare_type(type_.op, *operands)


class _Retyper:
    """Carries the variables' new types through the code. A function gets a copy for each set of formats it is given."""

    def __init__(self, module: Module, variables: dict[int, int]) -> None:
        self.module, self.variables = module, variables
        self.originals = {id_: [Instruction(i.op, [*i.args]) for i in body] for id_, body in module.functions.items()}
        self.copies: dict[tuple[int, tuple[int | None, ...]], int] = {}

    def run(self) -> None:
        for body in list(self.module.functions.values()):
            self._retype(body, dict(self.variables))

    def _retype(self, body: list[Instruction], formats: dict[int, int]) -> None:
        for i in body:
            if (i.op in Op.CHAINS or i.op in (Op.LOAD, Op.COPY_OBJECT)) and i.args[2] in formats:
                formats[i.args[1]] = formats[i.args[2]]
                i.args[0] = _with_format(self.module, i.args[0], formats[i.args[1]])
            elif i.op == Op.FUNCTION_CALL and not formats.keys().isdisjoint(i.args[3:]):
                i.args[2] = self._copy(i.args[2], tuple(formats.get(argument) for argument in i.args[3:]))

    def _copy(self, function: int, arguments: tuple[int | None, ...]) -> int:
        if (function, arguments) not in self.copies:
            body = clone_function(self.module, self.originals[function])
            self.copies[function, arguments] = body[0].args[1]
            self.module.functions[body[0].args[1]] = body
            formats = dict(self.variables)
            parameters = body[1 : 1 + len(arguments)]
            for parameter, format_ in zip(parameters, arguments, strict=True):
                if format_ is not None:
                    formats[parameter.args[1]] = format_
                    parameter.args[0] = _with_format(self.module, parameter.args[0], format_)
            signature = [body[0].args[0], *(parameter.args[0] for parameter in parameters)]
            body[0].args[3] = self.module.declare_type(Op.TYPE_FUNCTION, *signature)
            self._retype(body, formats)
        return self.copies[function, arguments]
