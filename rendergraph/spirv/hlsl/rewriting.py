"""Puts formulas into the text: in place where that is safe, and otherwise as calls of functions put before it."""

import re
from collections.abc import Sequence
from functools import partial

from rendergraph.core.records import record
from rendergraph.spirv.hlsl.datatypes import Numeric, Symbol
from rendergraph.spirv.hlsl.expressions import ExpressionReader
from rendergraph.spirv.hlsl.formulas import FUNCTION_PREFIX, OPERAND, Expression, Formula
from rendergraph.spirv.hlsl.names import Names
from rendergraph.spirv.hlsl.reader import StatementReader
from rendergraph.spirv.hlsl.resources import DISCARDED
from rendergraph.spirv.hlsl.tokens import Tokens

_LONGEST_REPEATED = 400  # characters of an operand; nested formulas would otherwise grow without bound


@record
class Corrected:
    text: str | None  # None if nothing needs correcting
    beyond_glslc: tuple[int, int, str] | None  # the file and line of the first thing that no formula can give it


def correct(preprocessed: str, *, slang: bool) -> Corrected:
    rewriter = _Rewriter(slang)
    reader = rewriter.reader(preprocessed, Names())
    StatementReader(reader).read_all()
    tokens, beyond = reader.tokens, reader.beyond_glslc
    body = str(tokens)
    head = [DISCARDED] * ("rg_discarded" in body) + rewriter.definitions
    text = "\n".join([*head, '#line 1 "0.src"', body]) if tokens.changed else None
    return Corrected(text, beyond and (*tokens.place(beyond[0]), beyond[1]))


def needs_correcting(text: str) -> bool:
    try:
        return correct(text, slang=False).text is not None
    except RecursionError:
        return False


class _Rewriter:
    def __init__(self, slang: bool) -> None:
        self._slang = slang
        self._functions: dict[str, str] = {}  # names, by all of the definition that follows the name
        self.definitions: list[str] = []

    def reader(self, text: str, names: Names) -> ExpressionReader:
        tokens = Tokens(text)
        return ExpressionReader(tokens, names, partial(self._spell, tokens), slang=self._slang)

    def _spell(self, tokens: Tokens, formula: Formula, result: Numeric | None, operands: Sequence[Expression]) -> str:
        given = dict(zip("abc", zip(operands, formula.parameters, strict=True), strict=False))
        texts = {name: tokens.text(each.start, each.end) for name, (each, _) in given.items()}
        # The operands are corrected already, so the formula is read with stand-ins for them.
        casts = {name: f"(({wanted}){name})" if each.type != wanted else name for name, (each, wanted) in given.items()}
        chooses = self._slang and re.search(r"\?|&&|\|\|", formula.code)  # which it cannot in a global's value
        if not chooses and _fits_in_place(formula, operands, list(texts.values())):
            code = OPERAND.sub(lambda match: casts[match[0]], formula.code)
        else:
            code = f"{self._function(formula, result)}({', '.join(casts.values())})"
        stand_ins = Names()
        for name, (each, _) in given.items():
            stand_ins.declare(name, Symbol(each.type, each.constant))
        reader = self.reader(code, stand_ins)
        reader.sequence()
        return "(" + OPERAND.sub(lambda match: f"({texts[match[0]]})", str(reader.tokens)) + ")"

    def _function(self, formula: Formula, result: Numeric | None) -> str:
        parameters = (
            f"{'inout ' * (name in formula.written)}{type_} {name}"
            for name, type_ in zip("abc", formula.parameters, strict=False)
        )
        statements, end, value = formula.code.rpartition(";")
        body = statements + end + (f" return {value};" if value.strip() else "")
        rest = re.sub(r"\s+", " ", f"({', '.join(parameters)}) {{ {body} }}")
        if rest not in self._functions:
            name = self._functions[rest] = f"{FUNCTION_PREFIX}{len(self._functions)}"
            reader = self.reader(f"{result or 'void'} {name}{rest}", Names())
            StatementReader(reader).read_all()
            self.definitions.append(str(reader.tokens))
        return self._functions[rest]


def _fits_in_place(formula: Formula, operands: Sequence[Expression], texts: Sequence[str]) -> bool:
    """A constant must stay one, since it may be an array's length. Anything else must be evaluated once."""
    if ";" in formula.code:
        return False
    uses = OPERAND.findall(formula.code)
    return all(
        uses.count(name) == 1
        or (len(text) < _LONGEST_REPEATED and not each.effects and (each.constant or name in formula.written))
        for name, each, text in zip("abc", operands, texts, strict=False)
    )
