"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Line breaks and control characters as Python would write them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
