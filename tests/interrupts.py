"""Ctrl-C at a chosen line of the library."""

import inspect
import linecache
import os
import sys
from contextlib import contextmanager

import rendergraph

_ROOT = os.path.dirname(rendergraph.__file__) + os.sep


@contextmanager
def ctrl_c(strikes, packages=("",)):
    """Raises KeyboardInterrupt at the first call or line for which `strikes(place)` is true, and swallows it.

    Gives a list that then holds the exception, and so its traceback, as a notebook would.
    """
    roots, caught = tuple(_ROOT + each for each in packages), []

    def trace(frame, event, argument):
        code = frame.f_code
        may_swallow = code.co_name == "__del__" or code.co_flags & inspect.CO_GENERATOR  # as Python collects it
        if may_swallow or not code.co_filename.startswith(roots):
            return None
        # On the line of a `with`, a trace function can raise just before `__exit__` is called. A signal cannot.
        is_a_moment = event == "call" or (event == "line" and not _leaves_a_with(frame))
        if is_a_moment and strikes((code.co_filename.removeprefix(_ROOT), frame.f_lineno, event)):
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield caught
    except KeyboardInterrupt as error:
        caught.append(error)
    finally:
        sys.settrace(before)


def _leaves_a_with(frame):
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with ")
