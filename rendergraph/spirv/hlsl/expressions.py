"""Reads expressions, finds their types, and replaces those that have a formula."""

from collections.abc import Callable, Sequence

from rendergraph.spirv.hlsl import datatypes, intrinsics, operators, resources
from rendergraph.spirv.hlsl.datatypes import Container, DataType, Namespace, Numeric
from rendergraph.spirv.hlsl.formulas import FUNCTION_PREFIX, Expression, Formula
from rendergraph.spirv.hlsl.names import Names
from rendergraph.spirv.hlsl.tokens import NotUnderstoodError, Tokens

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}

# Gives the text for a formula, from its result's type and its operands.
Speller = Callable[[Formula, Numeric | None, Sequence[Expression]], str]


class ExpressionReader:
    def __init__(self, tokens: Tokens, names: Names, spell: Speller, *, slang: bool) -> None:
        self.tokens, self.names, self.spell, self.slang = tokens, names, spell, slang
        self.beyond_glslc: tuple[int, str] | None = None  # the first token of what it lacks, and what that is

    def sequence(self) -> Expression:
        value = self.assignment()
        while self.tokens.accept(","):
            last = self.assignment()
            value = self._made(value.start, last.type, [value, last])
        return value

    def assignment(self) -> Expression:
        target = self._binary(0)
        if self.tokens.accept("?"):
            return self._conditional(target)
        if self.tokens.peek() not in _ASSIGNMENTS:
            return target
        sign, value = self.tokens.take()[:-1], self.assignment()
        if sign in ("<<", ">>"):
            self._mask_count(target, value)
        whole = self._made(target.start, target.type, [target, value])
        whole.constant, whole.effects = False, True
        if sign and (types := _numeric(target, value)) and operators.compound(sign, *types):
            formula = Formula(f"a = ({types[0]})(a {sign} b)", types, written="a")
            self._replace(whole, formula, [target, value])
        return whole

    def _conditional(self, condition: Expression) -> Expression:
        yes = self.sequence()
        self.tokens.expect(":")
        operands = [condition, yes, no := self.assignment()]
        if not (types := _numeric(*operands)):
            return self._made(condition.start, yes.type if yes.type == no.type else None, operands)
        result, formula = operators.conditional(*types, constant=condition.constant)
        return self._made(condition.start, result, operands, formula or self._eager("a ? b : c", operands))

    def _binary(self, lowest: int) -> Expression:
        left = self._unary()
        while (level := _PRECEDENCE.get(self.tokens.peek(), -1)) >= lowest:
            sign, right = self.tokens.take(), self._binary(level + 1)
            if sign in ("<<", ">>"):
                self._mask_count(left, right)
            types, constant = _numeric(left, right), left.constant and right.constant
            result, formula = operators.binary(sign, *types, constant=constant) if types else (None, None)
            if sign in ("&&", "||"):
                formula = formula or self._eager(f"a {sign} b", [left, right])
            left = self._made(left.start, result, [left, right], formula)
        return left

    def _eager(self, code: str, operands: Sequence[Expression]) -> Formula | None:
        """Slang skips operands of `&&`, `||` and `?:`, which HLSL never does. A function's are all evaluated."""
        types = _numeric(*operands)
        is_needed = self.slang and any(each.effects for each in operands[1:])
        return Formula(f"; {code}", types) if types and is_needed else None

    def _mask_count(self, shifted: Expression, count: Expression) -> None:
        """Only the low bits of a count matter in HLSL. In SPIR-V, the others make the result undefined."""
        types, text = _numeric(shifted, count), self.tokens.text(count.start, count.end)
        if types and not any(each.is_matrix for each in types):  # those are shifted row by row
            mask = {"int64_t": 63, "int16_t": 15}.get(types[0].scalar.removeprefix("u"), 31)
            if text.rstrip("uU") not in map(str, range(mask + 1)):
                self.tokens.replace(count.start, count.end, f"(({text}) & {mask})")

    def _unary(self) -> Expression:
        tokens, start = self.tokens, self.tokens.at
        if tokens.peek() in ("++", "--"):
            tokens.take()
            operand = self._unary()
            return Expression(start, tokens.at, operand.type, effects=True)
        if tokens.peek() in ("-", "+", "!", "~"):
            sign, operand = tokens.take(), self._unary()
            types = _numeric(operand)
            result, formula = operators.unary(sign, *types) if types else (None, None)
            return self._made(start, result, [operand], formula)
        if tokens.accept("(") and self.names.starts_type(tokens):
            type_ = self.names.read_arrays(tokens, self.names.read_type(tokens))
            if tokens.accept(")"):
                written = tokens.text(start + 1, tokens.at - 1)
                types = _numeric(operand := self._unary())
                if isinstance(type_, Container):
                    self._note_beyond_glslc(start, "a cast to an array")
                if self.slang and types and not types[0].shape:
                    self._fill(start, written, type_, operand)
                formula = operators.cast(type_, *types) if types and isinstance(type_, Numeric) else None
                return self._made(start, type_, [operand], formula)
        tokens.at = start
        value = self._primary()
        while tokens.peek() in ("[", ".", "++", "--"):
            value = self._postfix(value)
        return value

    def _fill(self, start: int, written: str, type_: DataType, scalar: Expression) -> None:
        """Slang gives a scalar that is cast to a struct or an array only to the first member."""
        (value,) = self._texts([scalar])
        if value == "0" or isinstance(type_, Numeric) or not datatypes.holds_only_numbers(type_):
            return
        name, *lengths = self.names.element_and_lengths(written)
        for _ in lengths:
            type_ = datatypes.element_of(type_)
        value = (
            f"{name}::{self._filler(type_, scalar.type)}({value})"
            if isinstance(type_, Namespace)
            else f"({name})({value})"
        )
        for length in reversed(lengths):
            value, name = f"makeArrayFromElement<{name}, ({length})>({value})", f"Array<{name}, ({length})>"
        self.tokens.replace(start, self.tokens.at, value)

    def _filler(self, struct: Namespace, scalar: DataType) -> str:
        """The name of a static method that makes the struct from a scalar. It is added if it is new."""
        name, opening = f"{FUNCTION_PREFIX}from_{scalar}", self.tokens.text(struct.brace, struct.brace + 1)
        method = f"static This {name}({scalar} a) {{ This made; {operators.filling('made', struct)} return made; }}"
        if f"{name}(" not in opening:
            self.tokens.replace(struct.brace, struct.brace + 1, f"{opening} {method}")
        return name

    def _postfix(self, value: Expression) -> Expression:
        tokens, sign = self.tokens, self.tokens.take()
        if sign == "[":
            index = self.sequence()
            tokens.expect("]")
            return self._made(value.start, datatypes.element_of(value.type), [value, index])
        if sign != ".":
            return Expression(value.start, tokens.at, value.type, effects=True)
        name = tokens.take()
        if tokens.peek() == "(":
            return self._method(value, name, self._arguments())
        result, formula = datatypes.member_of(value.type, name), None
        if isinstance(value.type, Numeric) and isinstance(result, Numeric) and value.type.is_matrix and result.shape:
            if tokens.peek() not in (*_ASSIGNMENTS, "++", "--"):
                formula = operators.swizzle(value.type, name, result)
            elif tokens.peek() != "=":
                self._note_beyond_glslc(value.start, f"{tokens.peek()} on several elements of a matrix")
        return self._made(value.start, result, [value], formula)

    def _primary(self) -> Expression:
        tokens, start, word = self.tokens, self.tokens.at, self.tokens.peek()
        if tokens.accept("("):
            inner = self.sequence()
            tokens.expect(")")
            return self._made(start, inner.type, [inner])
        if word == "{":
            return self._made(start, None, self._arguments("}"))
        if word[:1].isdigit() or (word[:1] == "." and len(word) > 1):
            return self._literal()
        if self.names.starts_type(tokens):
            return self._made(start, self.names.read_type(tokens), self._arguments())
        if not (word.isidentifier() or word.startswith(('"', "::"))):
            raise NotUnderstoodError
        name = self.names.read_name(tokens)
        if tokens.peek() == "(":
            return self._call(start, name, self._arguments())
        symbol = self.names.variable(name)
        return Expression(start, tokens.at, symbol.type, symbol.constant)

    def _literal(self) -> Expression:
        start, is_negated, word = self.tokens.at, self.tokens.peek(-1) == "-", self.tokens.take()
        type_ = datatypes.literal_type(word)
        is_plain = type_.scalar == "int" and not is_negated and (word.isdigit() or word[:2] in ("0x", "0X"))
        if is_plain and _is_past_int(word):  # glslang would wrap it, so that float(0xFFFFFFFF) is -1
            self.tokens.replace(start, start + 1, word + "u")
            type_ = Numeric("uint")
        return Expression(start, start + 1, type_, constant=True)

    def _arguments(self, closer: str = ")") -> list[Expression]:
        self.tokens.expect("(" if closer == ")" else "{")
        found = []
        while not self.tokens.accept(closer):
            found.append(self.assignment())
            if self.tokens.peek() != closer:
                self.tokens.expect(",")
        return found

    def _call(self, start: int, name: str, arguments: list[Expression]) -> Expression:
        given = [each.type for each in arguments]
        own = self.names.functions(name)
        types, constant = _numeric(*arguments), all(each.constant for each in arguments)
        result, formula = intrinsics.call(name, types, constant=constant) if types else (None, None)
        if result:  # an overload for a struct does not hide the intrinsic
            own = [each for each in own if not any(isinstance(type_, Namespace) for type_ in each.parameters)]
        if own and (result is None or any(len(each.parameters) == len(given) for each in own)):
            return Expression(start, self.tokens.at, datatypes.overload_result(own, given), effects=True)
        if arguments and name.startswith(("Interlocked", "Evaluate", "NonUniform")):
            self._respell(start, resources.respelled_function(name, self._texts(arguments), given[0]))
        if len(arguments) == 1 and formula is None:
            self._respell(start, intrinsics.with_converted_operand(name, self._texts(arguments)[0], given[0]))
        if (name, len(arguments)) == ("asuint", 3):
            self._note_beyond_glslc(start, "asuint of a double")
        whole = self._made(start, result, arguments, formula)
        if result is None or name in ("modf", "frexp"):
            whole.constant, whole.effects = False, True
        return whole

    def _method(self, owner: Expression, name: str, arguments: list[Expression]) -> Expression:
        tokens, type_ = self.tokens, owner.type
        if isinstance(type_, Container):
            text, *texts = self._texts([owner, *arguments])
            self._respell(owner.start, resources.respelled_method(text, type_.name, name, texts))
            effects = name.endswith(("Counter", "Consume")) or any(each.effects for each in [owner, *arguments])
            return Expression(owner.start, tokens.at, datatypes.method_result(type_, name), effects=effects)
        own = type_.functions.get(name) if isinstance(type_, Namespace) else None
        result = datatypes.overload_result(own, [each.type for each in arguments]) if own else None
        return Expression(owner.start, tokens.at, result, effects=True)

    def _texts(self, operands: Sequence[Expression]) -> list[str]:
        return [self.tokens.text(each.start, each.end) for each in operands]

    def _respell(self, start: int, text: str | None) -> None:
        if text and not self.slang:
            self.tokens.replace(start, self.tokens.at, text)

    def _made(
        self, start: int, type_: DataType, operands: Sequence[Expression], formula: Formula | None = None
    ) -> Expression:
        """The expression that ends here."""
        constant, effects = all(each.constant for each in operands), any(each.effects for each in operands)
        whole = Expression(start, self.tokens.at, type_, constant, effects)
        self.note_type(type_, start)
        if formula:
            self._replace(whole, formula, operands)
        return whole

    def _replace(self, whole: Expression, formula: Formula, operands: Sequence[Expression]) -> None:
        result = whole.type if isinstance(whole.type, Numeric) else None
        self.tokens.replace(whole.start, whole.end, self.spell(formula, result, operands))

    def note_type(self, type_: DataType, token: int) -> None:
        if isinstance(type_, Numeric) and type_.is_matrix and not type_.is_float:
            self._note_beyond_glslc(token, "matrices of integers or bools")
        elif isinstance(type_, Numeric) and type_.is_matrix and 1 in type_.shape:
            self._note_beyond_glslc(token, "matrices of one row or column")

    def _note_beyond_glslc(self, token: int, what: str) -> None:
        self.beyond_glslc = self.beyond_glslc or (token, what)


def _numeric(*operands: Expression) -> list[Numeric]:
    """The operands' types, or none unless all are numbers."""
    types = [each.type for each in operands if isinstance(each.type, Numeric)]
    return types if len(types) == len(operands) else []


def _is_past_int(word: str) -> bool:
    try:
        return 2**31 <= int(word, 0) < 2**32
    except ValueError:  # it is octal, or has a suffix
        return False
