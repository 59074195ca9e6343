"""Reads declarations and statements, to know the type of each name and to reach every expression."""

import re

from rendergraph.spirv.hlsl.datatypes import DataType, Namespace, Signature, Symbol, holds_only_numbers
from rendergraph.spirv.hlsl.expressions import ExpressionReader
from rendergraph.spirv.hlsl.formulas import FUNCTION_PREFIX
from rendergraph.spirv.hlsl.tokens import NotUnderstoodError

_QUALIFIERS = frozenset(
    """const static uniform extern volatile precise shared groupshared globallycoherent inline export in out inout
    linear centroid nointerpolation noperspective sample point line triangle lineadj triangleadj row_major
    column_major""".split()  # noqa: SIM905
)
_JUMPS = {"return", "break", "continue", "discard", "case", "default"}


class StatementReader:
    def __init__(self, expressions: ExpressionReader) -> None:
        self.expressions, self.tokens, self.names = expressions, expressions.tokens, expressions.names
        self._computed: set[str] = set()  # constants that have become variables

    def read_all(self) -> None:
        while self.tokens.peek():
            if not self.tokens.accept("}"):
                self._statement()

    def _block(self) -> None:
        self.tokens.expect("{")
        while self.tokens.peek() and not self.tokens.accept("}"):
            self._statement()

    def _statement(self) -> None:
        """What is not understood is passed over, up to the next statement or block."""
        tokens, start = self.tokens, self.tokens.at
        try:
            self._understood_statement()
        except NotUnderstoodError:
            while tokens.peek() not in ("", "}") and (tokens.peek() != "{" or tokens.at == start):
                if tokens.take() == ";":
                    break

    def _understood_statement(self) -> None:
        tokens = self.tokens
        self._attributes()
        word = tokens.peek()
        if word == "{":
            with self.names.scope():
                self._block()
        elif word in ("else", "do", ";"):  # what they govern is read as the next statement
            tokens.take()
        elif word in ("if", "while", "switch", "for"):
            self._control()
        elif word in ("cbuffer", "tbuffer", "namespace"):
            while tokens.peek() != "{":
                tokens.skip()
            self._block()
        elif word in _JUMPS:
            if tokens.take() and tokens.peek() not in (";", ":"):
                self.expressions.sequence()
            tokens.accept(":")
        else:
            self._simple()

    def _control(self) -> None:
        tokens = self.tokens
        tokens.take()
        tokens.expect("(")
        with self.names.scope():
            while not tokens.accept(")"):
                if not tokens.accept(";"):
                    self._simple()
            self._statement()
            while tokens.peek() == "else" and tokens.peek(1) != "if":
                tokens.take()
                self._statement()

    def _simple(self) -> None:
        if self._at_declaration():
            self._declaration()
        else:
            self.expressions.sequence()

    def _at_declaration(self) -> bool:
        """Only a declaration has a name right after a type."""
        tokens, start = self.tokens, self.tokens.at
        if not tokens.peek().isidentifier():
            return False
        if self.names.variable(tokens.peek()).type and not tokens.peek(1).isidentifier():
            return False
        try:
            self.names.read_type(tokens)
            return tokens.peek().isidentifier() or tokens.peek(-1) in ("struct", "class")
        except NotUnderstoodError:
            return False
        finally:
            tokens.at = start

    def _declaration(self) -> None:
        tokens, start = self.tokens, self.tokens.at
        is_typedef = tokens.accept("typedef")
        qualifiers, base = self._qualified_type()
        base_end = tokens.at
        while tokens.peek().isidentifier():
            name, name_end = self.names.read_name(tokens), tokens.at
            type_ = self.names.read_arrays(tokens, base)
            if tokens.peek() == "(":
                self._function(name, base)
                return
            self._semantics()
            constant = False
            if tokens.accept("="):
                constant = self.expressions.assignment().constant and "const" in qualifiers
                if self.expressions.slang and {"static", "const"} <= qualifiers:
                    self._allow_calls(name, start)
            elif "static" in qualifiers and holds_only_numbers(type_) and not self.names.scopes[-1].is_struct:
                tokens.replace(tokens.at - 1, tokens.at, tokens.peek(-1) + " = {}")  # it starts at zero
            if is_typedef:
                written = tokens.text(start + 1, base_end) + tokens.text(name_end, tokens.at)
                self.names.define(name, type_, written)
            else:
                self.names.declare(name, Symbol(type_, constant, "static" in qualifiers))
            if not tokens.accept(","):
                return

    def _allow_calls(self, name: str, start: int) -> None:
        """Slang takes no call of a formula's function in the value of a `static const`, but does in a `static`'s."""
        tokens = self.tokens
        words = re.findall(r"\w+", tokens.text(start, tokens.at))
        if any(word.startswith(FUNCTION_PREFIX) or word in self._computed for word in words):
            self._computed.add(name)
            for at in range(start, tokens.at):
                if tokens.text(at, at + 1) == "const":
                    tokens.replace(at, at + 1, "")

    def _qualified_type(self) -> tuple[set[str], DataType]:
        tokens, qualifiers = self.tokens, set()
        self._attributes()
        while tokens.peek() in _QUALIFIERS:
            qualifiers.add(tokens.take())
        start = tokens.at
        type_ = self._struct() if tokens.peek() in ("struct", "class") else self.names.read_type(tokens)
        self.expressions.note_type(type_, start)
        return qualifiers, type_

    def _struct(self) -> DataType:
        tokens, members = self.tokens, Namespace(is_struct=True)
        tokens.take()
        if tokens.peek(1) not in ("{", ":") and tokens.peek() != "{":
            return self.names.read_type(tokens)
        if tokens.peek() != "{":
            self.names.scopes[-1].types[tokens.take()] = members
        if tokens.accept(":") and isinstance(parent := self.names.read_type(tokens), Namespace):
            members.variables.update(parent.variables)
        members.brace = tokens.at
        with self.names.scope(members):
            self._block()
        return members

    def _function(self, name: str, result: DataType) -> None:
        tokens, overloads = self.tokens, self.names.scopes[-1].functions.setdefault(name, [])
        parameters = []
        tokens.expect("(")
        with self.names.scope():
            while not tokens.accept(")"):
                if tokens.accept("void"):
                    continue
                _, type_ = self._qualified_type()
                parameter = tokens.take() if tokens.peek().isidentifier() else ""
                parameters.append(self.names.read_arrays(tokens, type_))
                self.names.declare(parameter, Symbol(parameters[-1]))
                while not tokens.accept(",") and tokens.peek() != ")":
                    tokens.skip()
            overloads.append(Signature(tuple(parameters), result))
            self._semantics()
            if tokens.peek() == "{":
                self._statement()

    def _attributes(self) -> None:
        while self.tokens.peek() == "[":
            self.tokens.skip()

    def _semantics(self) -> None:
        while self.tokens.accept(":"):
            self.tokens.take()
            if self.tokens.peek() == "(":
                self.tokens.skip()
