"""Values that nobody binds, because the binder knows them: a uniform's initialiser, for one."""

from functools import lru_cache
from typing import Any

from rendergraph.binding.bound import ValueSource
from rendergraph.graph.dirty import Watchers
from rendergraph.graph.scope import ValueStore
from rendergraph.graph.values import capture


@lru_cache(4096, typed=True)
def constant(key: str, value: Any) -> ValueSource:
    """Equal constants are one source, so that a pass which is bound again keeps its recorded commands."""
    store = ValueStore(Watchers())
    store.values[key] = capture(value, key, "a constant")
    return ValueSource(store, key)
