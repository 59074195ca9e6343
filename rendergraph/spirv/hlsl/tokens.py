"""Preprocessed HLSL as tokens that can be replaced without moving any line."""

import re

_TOKEN = re.compile(
    r"""((?:\s+?(?=^[ \t]*\#)|^[ \t]*\#[^\n]*|\s+)*)
    ( 0[xX][0-9a-fA-F]+\w* | \d+(?=\.[xr]+\b) | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:\#INF)?\w* | \w+ | "[^"\n]*"
    | <<=? | >>=? | [-+*/%&|^<>=!]= | && | \|\| | \+\+ | -- | :: | \S | \Z )""",
    re.VERBOSE | re.MULTILINE,
)
_LINE = re.compile(r'^#line (\d+) "(\d+)\.src"\n', re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class NotUnderstoodError(Exception):
    """The text is wrong, which the compiler will report, or goes beyond what is read here."""


class Tokens:
    """A cursor. The last token is "", and is never passed."""

    def __init__(self, text: str) -> None:
        found: list[tuple[str, str]] = _TOKEN.findall(text)
        self._gaps = [gap for gap, _ in found]  # the space and the directives before each token
        self._read = [word for _, word in found] + [""] * 2
        self._written = list(self._read)
        self.at = 0
        self.changed = False

    def peek(self, ahead: int = 0) -> str:
        return self._read[self.at + ahead]

    def take(self) -> str:
        if not self.peek():
            raise NotUnderstoodError
        self.at += 1
        return self._read[self.at - 1]

    def accept(self, word: str) -> bool:
        found = self._read[self.at] == word
        self.at += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise NotUnderstoodError

    def skip(self) -> None:
        """Pass one token or, at an opening bracket, all up to its partner."""
        depth = 0
        while (depth := depth + ((word := self.take()) in _CLOSERS) - (word in _CLOSERS.values())) > 0:
            pass

    def text(self, start: int, end: int) -> str:
        return " ".join(filter(None, self._written[start:end]))

    def replace(self, start: int, end: int, text: str) -> None:
        self._written[start:end] = [f" {text} "] + [""] * (end - start - 1)
        self.changed = True

    def place(self, at: int) -> tuple[int, int]:
        """The number of the file and the line that a token came from."""
        *before, rest = _LINE.split("".join(self._gaps[: at + 1]))
        line, file = map(int, before[-2:] or (1, 0))
        return file, line + rest.count("\n")

    def __str__(self) -> str:
        # glslc's preprocessor prints `1 .x` as `1.x` and `1.#INF` as `1.INF`, which it cannot read again.
        words = (word + " " if word.isdigit() else word.replace(".INF", ".#INF") for word in self._written)
        return "".join(gap + word for gap, word in zip(self._gaps, words, strict=False))
