"""Groups and loops in the drawings of a plan, and in the report."""

import re
from xml.etree import ElementTree

from planner.generator import scenario
from planner.stage import plans
from programs import COPY

import rendergraph as rg
from rendergraph.inspect.drawing import as_svg
from rendergraph.inspect.flow import flow_of
from rendergraph.inspect.placing import rows_of_nodes

NASTY = '"]; } end <b>&amp;'
SVG = "{http://www.w3.org/2000/svg}"
MEMBERS = {"outer": {"before", "relax", "smooth", "after"}, "jacobi (loop": {"relax", "smooth"}}


def nested(outer="outer"):
    graph = rg.Graph()
    graph.image("a", persistent=True)
    for name in "b", "c", "d", "e":
        graph.image(name)
    graph.render_pass("first", color="d")
    with graph.group(outer):
        graph.render_pass("before", color="e")
        with graph.loop("jacobi", 3, swap=("a", "b")):
            graph.fullscreen_pass("relax", COPY, color="c", bind={"src": "a"})
            graph.fullscreen_pass("smooth", COPY, color="b", bind={"src": "c"})
        graph.fullscreen_pass("after", rg.Pipeline(COPY, blend="add"), color="e", bind={"src": "a"})
    graph.fullscreen_pass("last", rg.Pipeline(COPY, blend="add"), color="d", bind={"src": "e"})
    graph.copy_pass("present", "d", "screen")
    return graph


def test_graphviz_and_mermaid_nest_the_passes_and_lead_back_through_the_swap():
    graph = nested()
    plan = rg.plan(graph, (2, 2))
    for text, closing, back in (plan.graphviz(), "}", "style=dashed, constraint"), (plan.mermaid(), "end", "-.->"):
        open_groups, members, names, edges = [], {}, {}, set()
        for line in map(str.strip, text.splitlines()[1:]):
            label = re.search(r'"([^",]*)|$', line)[1]
            if line.startswith("subgraph"):
                open_groups.append(members.setdefault(label, set()))
            elif line == closing:
                del open_groups[-1:]
            elif "->" in line:
                edges.add((*(names[node] for node in re.findall(r"\bn\d+", line)), label, back in line))
            elif node := re.match(r"n\d+", line):
                names[node[0]] = label
                for group in open_groups:
                    group.update({label} & graph.passes.keys())
        assert members == MEMBERS and not open_groups
        assert {edge for edge in edges if edge[0] == "smooth"} == {
            ("smooth", "after", "a", False),
            ("smooth", "relax", "a (next turn)", True),
        }


def test_a_frame_in_the_drawing_holds_its_own_passes_and_no_others():
    graph = nested()
    drawing = ElementTree.fromstring(rg.plan(graph, (2, 2))._repr_svg_())

    def corners(rect):
        x, y, width, height = (float(rect.get(key)) for key in ("x", "y", "width", "height"))
        return x, y, x + width, y + height

    boxes = {g.find(f"{SVG}text").text: corners(rect) for g in drawing for rect in g.findall(f"{SVG}rect")}
    frames = map(corners, drawing.findall(f"{SVG}rect")[1:])
    for (left, top, right, bottom), expected in zip(frames, MEMBERS.values(), strict=True):
        inside = {name for name, b in boxes.items() if left < b[0] and top < b[1] and b[2] < right and b[3] < bottom}
        touching = {name for name, b in boxes.items() if left < b[2] and top < b[3] and b[0] < right and b[1] < bottom}
        assert inside == touching and inside & graph.passes.keys() == expected
    assert "a" not in inside  # it comes from earlier frames, not from earlier turns


def test_in_random_plans_arrows_lead_down_and_each_group_has_its_rows_to_itself():
    backs = 0
    for planned, _ in (each for seed in range(40) for each in plans(scenario(seed, 12, 2))):
        nodes, edges, _ = flow_of(planned)
        rows = rows_of_nodes(nodes, [edge for edge in edges if not edge.back])
        assert all(edge.back or rows[edge.source] < rows[edge.target] for edge in edges)
        for group in {group for node in nodes for group in node.groups}:
            own = [row for row, node in zip(rows, nodes, strict=True) if group in node.groups]
            assert sum(min(own) <= row <= max(own) for row in rows) == len(own)
        ElementTree.fromstring(as_svg(planned))
        backs += sum(edge.back for edge in edges)
    assert backs > 2


def test_the_report_has_sections_and_a_groups_name_stays_text(device, tmp_path):
    with rg.Renderer(nested(NASTY), (2, 2), device=device) as renderer:
        renderer.report(tmp_path / "frame.html")
        plan = renderer.plan
    page = (tmp_path / "frame.html").read_text(encoding="utf-8")
    loop = re.search(r'(?s)<section class="group">.*<section class="loop">(.*?)</section>', page)[1]
    assert "loop of 3 turns" in loop and re.findall(r'id="pass-\d+".*?<span>(\w+)', loop) == ["relax", "smooth"]
    assert NASTY not in page and NASTY in {each.text for each in ElementTree.fromstring(plan._repr_svg_()).iter()}
    assert r'label="\"]; } end <b>&amp;amp;";' in plan.graphviz()
    assert 'subgraph g0 ["#34;#93;#59; #125; end #60;b#62;#38;amp#59;"]' in plan.mermaid()
