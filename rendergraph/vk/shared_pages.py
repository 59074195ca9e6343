"""Gives a forked child its own copy of each array that lies in shared pages, as it has of all other memory.

Else the child would see its parent's later frames in them, and the parent would see what the child writes.
"""

import ctypes
import mmap
import os
import sys
import threading
from typing import Protocol
from weakref import WeakSet

_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs


class Lender(Protocol):
    def lent_pages(self) -> tuple[int, int] | None:
        """The address of a page and a number of bytes, while a user's array may lie there."""


lenders: WeakSet[Lender] = WeakSet()
_copies: dict[int, list[tuple[Lender, int, bytes]]] = {}  # by the thread that forks


def _copy() -> None:
    """Before the fork, since the parent may go on before the child begins."""
    spans = [(lender, span) for lender in list(lenders) if (span := lender.lent_pages())]
    _copies[threading.get_ident()] = [(lender, span[0], ctypes.string_at(*span)) for lender, span in spans]


def _discard() -> None:
    _copies.pop(threading.get_ident(), None)


if sys.platform != "win32":

    def _make_private() -> None:
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
        for _, address, content in _copies.get(threading.get_ident(), ()):
            place = ctypes.c_void_p(address), ctypes.c_size_t(len(content))
            ctypes.CDLL(None).mmap(*place, access, flags, -1, ctypes.c_long(0))
            ctypes.memmove(address, content, len(content))
        _copies.clear()

    os.register_at_fork(before=_copy, after_in_parent=_discard, after_in_child=_make_private)
