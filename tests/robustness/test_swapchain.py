from robustness.faults import run_python


def test_a_window_recovers_from_every_result_of_its_swapchain(desktop, device):
    run_python("from robustness.swapchain_story import main; main()", desktop)


def test_a_program_may_end_with_its_window_and_renderer_open(desktop, device):
    script = """
    import rendergraph as rg
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    renderer = rg.Renderer(graph, rg.Window((40, 30)))
    for _ in range(5):
        renderer.render()
    """
    run_python(script, desktop)
