"""What import-linter cannot hold of the package's structure."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2] / "rendergraph"
NAMED_TUPLES = {"_replace", "_asdict", "_fields", "_field_defaults", "_make"}
OF_PYTHON = {"_getframe", "_is_owned"}
OF_RENDERCANVAS = {"_rc_close", "_draw_and_present", "_present_method", "_canvas_context"}  # its interface for backends
OF_RENDERCANVAS |= {"_rc_request_draw", "_time_to_draw", "_key_event"}  # to mend its backend for wx


def trees():
    files = (file for file in sorted(ROOT.rglob("*.py")) if "_bundled" not in file.parts)
    return {file.relative_to(ROOT): ast.parse(file.read_text(encoding="utf-8")) for file in files}


def own_private_names(tree):
    """The private names that a module gives to attributes, methods and fields."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_self(node.value):
            yield node.attr
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                yield getattr(member, "name", None) or getattr(getattr(member, "target", None), "id", None)


def is_self(node):
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def trespasses(trees):
    own = defaultdict(lambda: NAMED_TUPLES | OF_PYTHON)
    own["present"] |= OF_RENDERCANVAS
    for file, tree in trees.items():
        own[file.parts[0]].update(own_private_names(tree))
    for file, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_":
                if not is_self(node.value) and node.attr not in own[file.parts[0]]:
                    yield f"{file}:{node.lineno} {node.attr}"
            elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("rendergraph."):
                foreign = node.module.split(".")[1] != file.parts[0]
                yield from (
                    f"{file}:{node.lineno} {each.name}" for each in node.names if foreign and each.name[0] == "_"
                )


def test_no_package_reaches_into_the_private_attributes_of_another():
    assert list(trespasses(trees())) == []


def test_a_trespass_is_noticed():
    sources = {"graph/a.py": "class A:\n def f(self): self._x = 1", "graph/b.py": "a._x", "engine/c.py": "a._x"}
    assert list(trespasses({Path(name): ast.parse(text) for name, text in sources.items()})) == ["engine/c.py:1 _x"]


def test_each_class_name_is_defined_once():
    homes = defaultdict(list)
    for file, tree in trees().items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and node.name[0] != "_":
                homes[node.name].append(str(file))
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
