"""The names in scope, and the reading of types."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rendergraph.spirv.hlsl.datatypes import Container, DataType, Namespace, Numeric, Signature, Symbol, numeric
from rendergraph.spirv.hlsl.tokens import Tokens

_RESOURCE = re.compile(
    r"(?:RW|RasterizerOrdered|Append|Consume)?(?:Texture(?:[123]D|Cube)(?:MS)?(?:Array)?|(?:Structured|ByteAddress)?Buffer)"
    r"|(?:Input|Output)Patch|SubpassInput(?:MS)?"
)
_DEFAULTS = {"vector": Numeric("float", (4,)), "matrix": Numeric("float", (4, 4))}
_PREFIXES = {"const", "unorm", "snorm", "unsigned", "row_major", "column_major"}


class Names:
    def __init__(self) -> None:
        truth = Symbol(Numeric("bool"), constant=True)
        self.scopes = [Namespace({"true": truth, "false": truth})]

    @contextmanager
    def scope(self, names: Namespace | None = None) -> Iterator[None]:
        self.scopes.append(names or Namespace())
        try:
            yield
        finally:
            self.scopes.pop()

    def declare(self, name: str, symbol: Symbol) -> None:
        """Namespaces are read as one, so a name that they declare differently has no known type."""
        variables = self.scopes[-1].variables
        variables[name] = symbol if variables.get(name, symbol) == symbol else Symbol(None)

    def define(self, name: str, type_: DataType, written: str) -> None:
        """A typedef."""
        self.scopes[-1].types[name] = type_
        if isinstance(type_, Container):
            self.scopes[-1].array_typedefs[name] = self.element_and_lengths(written)

    def element_and_lengths(self, written: str) -> list[str]:
        """Of a type such as `float[2][3]`, seen through typedefs."""
        name, *lengths = map(str.strip, written.removeprefix("const ").replace("]", "").split("["))
        last = name.rpartition("::")[2].strip()
        scope = next((each for each in reversed(self.scopes) if last in each.types), Namespace())
        element, *inner = scope.array_typedefs.get(last, [name])
        return [element, *lengths, *inner]

    def variable(self, name: str) -> Symbol:
        return next((each.variables[name] for each in reversed(self.scopes) if name in each.variables), Symbol(None))

    def functions(self, name: str) -> list[Signature]:
        return next((each.functions[name] for each in reversed(self.scopes) if name in each.functions), [])

    def starts_type(self, tokens: Tokens) -> bool:
        last = 0  # of a name such as `shapes::Box`
        while tokens.peek(last + 1) == "::":
            last += 2
        word = tokens.peek(last)
        for each in reversed(self.scopes):
            if word in each.variables or word in each.types:
                return word not in each.variables
        return numeric(word) is not None or word in _DEFAULTS or word in _PREFIXES

    def read_name(self, tokens: Tokens) -> str:
        """The last part of a name such as `lighting::ambient`."""
        tokens.accept("::")
        name = tokens.take()
        while tokens.accept("::"):
            name = tokens.take()
        return name

    def read_type(self, tokens: Tokens) -> DataType:
        while tokens.peek() in _PREFIXES:
            tokens.take()
        sign = "u" * (tokens.peek(-1) == "unsigned")
        name = sign + self.read_name(tokens)
        if tokens.peek() == "<":
            return self._read_template(tokens, name)
        if _RESOURCE.fullmatch(name):
            return Container(_DEFAULTS["vector"], name)
        declared = (each.types[name] for each in reversed(self.scopes) if name in each.types)
        return next(declared, numeric(name) or _DEFAULTS.get(name))

    def read_arrays(self, tokens: Tokens, type_: DataType) -> DataType:
        while tokens.peek() == "[":
            tokens.skip()
            type_ = Container(type_)
        return type_

    def _read_template(self, tokens: Tokens, name: str) -> DataType:
        start = tokens.at
        tokens.take()
        element = self.read_type(tokens)
        tokens.at, depth, sizes = start + 1, 1, []
        while depth > 0:
            word = tokens.take()
            depth += {"<": 1, ">": -1, ">>": -2}.get(word, 0)
            if word == ",":
                sizes.append(tokens.peek() if tokens.peek(1) in (",", ">", ">>") else "?")
        if name in _DEFAULTS:
            return numeric(f"{element}{'x'.join(sizes)}") if isinstance(element, Numeric) else None
        if name in ("ConstantBuffer", "TextureBuffer"):
            return element
        return Container(element, name) if _RESOURCE.fullmatch(name) else None
