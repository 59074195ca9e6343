"""Integer division that rounds up."""


def ceil_div(count: int, step: int) -> int:
    return -(-count // step)


def round_up(size: int, alignment: int) -> int:
    return ceil_div(size, alignment) * alignment
