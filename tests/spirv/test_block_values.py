"""Whole structs and arrays of a block, used as values. Their types in SPIR-V are not those of a function's."""

import numpy as np
import pytest

import rendergraph as rg

SOURCE = """#version 450
struct Inner { bvec2 flags; mat2 turn; };
struct Item { float x; bool on; float list[2]; Inner inner; };
layout(std430) readonly buffer Stored { Item items[2]; float numbers[2]; };
uniform Values { int one; Item item; float others[2]; };
out vec4 color;
struct Pair { Item a, b; };
Item own() { return Item(9, false, float[](9, 9), Inner(bvec2(false), mat2(9))); }
Item same(Item given) { return given; }
Item same_const(const Item given) { return given; }
Item stored(int at) { return items[at]; }
Item either(bool first) { return first ? items[0] : item; }
void main() {
    Item local = own(), i = EXPRESSION;
    color = vec4(i.x, float(i.on) + 2 * float(i.inner.flags.y), i.list[1], i.inner.turn[1][0]);
}"""
CASES = {
    "one > 0 ? items[one] : items[0]": 1,
    "one > 0 ? items[0] : local": 0,
    "one < 0 ? own() : item": 2,
    "one < 0 ? item : one > 0 ? items[1] : local": 1,
    "same(one > 0 ? item : local)": 2,
    "same_const(items[1])": 1,
    "stored(one)": 1,
    "either(one < 0)": 2,
    "(local = item)": 2,
    "(local.x++, items[1])": 1,
    "Pair(items[0], item).b": 2,
    "Item[](item, items[1])[one]": 1,
    "items[1] == items[one] && item != local ? item : local": 2,
    "(local = item) == item && items[0].inner != local.inner ? items[1] : item": 1,
    "items[0].inner == Inner(bvec2(true, false), items[0].inner.turn) ? items[1] : item": 1,
    "(local = item).inner.flags[one] ? items[1] : item": 1,
    "(local = item).inner.flags.yx == bvec2(true) ? items[1] : item": 1,
    "Item(item.x, item.on, one > 0 ? others : numbers, item.inner)": 2,
}


def item(n):
    return {
        "x": n,
        "on": n == 1,
        "list": [0, 10 + n],
        "inner": {"flags": [True, n == 2], "turn": [[0, 20 + n], [0, 0]]},
    }


@pytest.mark.parametrize("expression", CASES)
def test_it_keeps_every_member(device, expression):
    graph, n = rg.Graph(), CASES[expression]
    graph.image("screen", "rgba32f")
    bind = {"items": [item(0), item(1)], "item": item(2), "one": 1, "numbers": np.zeros(2), "others": [0, 12]}
    graph.fullscreen_pass("p", rg.Shader(source=SOURCE.replace("EXPRESSION", expression)), color="screen", bind=bind)
    assert rg.render(graph, (1, 1), device=device)[0, 0].tolist() == [n, n, 10 + n, 20 + n]
