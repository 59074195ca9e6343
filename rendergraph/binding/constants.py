"""Values that nobody binds, because the binder knows them: a uniform's initialiser, for one."""

from functools import lru_cache
from typing import Any

from rendergraph.binding.bound import ValueSource
from rendergraph.graph.changes import Watchers
from rendergraph.graph.values import Scope


class Constants(Scope):
    """No renderer watches it, since it never changes."""

    def __init__(self, key: str, value: Any) -> None:
        super().__init__(Watchers())
        self[key] = value

    def _restructure(self) -> None:
        pass


@lru_cache(4096, typed=True)
def constant(key: str, value: Any) -> ValueSource:
    """Equal constants are one source, so that a pass which is bound again keeps its recorded commands."""
    return ValueSource(Constants(key, value), key)
