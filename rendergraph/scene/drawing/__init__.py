"""`draw_scene`: a renderer for scenes, written on the public API of the graph."""
