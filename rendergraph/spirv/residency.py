"""Reads that ask whether a texel is resident. No image here is sparse, so each one is, on any device."""

from collections.abc import Iterator

from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op

_CAPABILITY = 41
_TEXELS_RESIDENT = 316
_PLAIN = {305: 87, 306: 88, 307: 89, 308: 90, 313: 95, 314: 96, 315: 97, 320: Op.IMAGE_READ}  # by their sparse forms


def always_resident(module: Module) -> None:
    def plain(i: Instruction) -> Iterator[Instruction]:
        if i.op in _PLAIN:
            pair, result, *operands = i.args
            (code_type, texel_type), texel = module.globals[pair].args[1:], module.new_id()
            yield Instruction(_PLAIN[i.op], [texel_type, texel, *operands])
            yield Instruction(Op.COMPOSITE_CONSTRUCT, [pair, result, module.declare(Op.CONSTANT, code_type, 0), texel])
        elif i.op == _TEXELS_RESIDENT:
            yield Instruction(Op.COPY_OBJECT, [*i.args[:2], module.declare(Op.CONSTANT_TRUE, i.args[0])])
        else:
            yield i

    if _CAPABILITY in module.capabilities:
        module.release(_CAPABILITY)
        for body in module.functions.values():
            body[:] = [new for i in body for new in plain(i)]
