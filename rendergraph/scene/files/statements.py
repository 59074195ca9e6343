"""The lines of OBJ and MTL files."""

import re
from collections.abc import Iterator

_COMMENT = re.compile(r"(^|\s)#.*")


def statements(content: bytes) -> Iterator[tuple[int, str, str]]:
    """The number, the keyword and the rest of each line, without comments and with continued lines joined."""
    text = content.decode("utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        raise OSError("OBJ and MTL files must be UTF-8 text")
    begun: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        if "#" in line:
            line = _COMMENT.sub("", line)
        if (line := line.rstrip()).endswith("\\"):
            begun.append(line[:-1])
            continue
        if begun:
            line, begun = " ".join([*begun, line]).rstrip(), []
        if words := line.split(None, 1):
            yield number, words[0], words[1] if len(words) > 1 else ""


def damaged(number: int, text: str, expected: str) -> ValueError:
    return ValueError(f"it is damaged: line {number} needs {expected}, but has {text[:60]!r}")
