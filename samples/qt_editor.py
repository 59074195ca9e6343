"""Two views of one graph in a Qt program, beside Qt's own sliders.

Each view is a rendercanvas widget with a `Renderer` and a camera of its own. The graph and the device are shared, so
meshes and pipelines exist once, and a view only sets its camera before it renders. Nothing is drawn until a slider or
a camera moves. In a view, a right drag looks round, the wheel zooms, and WASD, Space and Shift fly.

Its window needs the extra [qt].
"""

import math
from dataclasses import replace

from _scenery import AMBER, BLUE, place, rainbow, thing, tiles

import rendergraph as rg

SLIDERS = {"hue": (0, 0.02, 1), "gloss": (0, 0.6, 1), "tilt": (0, 0.9, math.pi), "light": (0, 1, math.tau)}
STEPS = 1000  # a QSlider counts in whole numbers


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb", clear=(0.02, 0.025, 0.04, 1))
    graph.image("depth", "depth")
    glaze = rg.Pipeline(shaders / "qt_editor/glaze.hlsl")
    scene = graph.render_pass("scene", color="screen", depth="depth")
    scene.draw(glaze, rg.shapes.plane(6, repeat=3), bind=thing(place((0, 0, 0)), (0.4, 0.4, 0.4), tiles()))
    scene.draw(glaze, rg.shapes.sphere(0.45), bind=thing(place((-1.7, 0.45, 0.9)), BLUE))
    scene.draw(glaze, rg.shapes.cube(0.7), bind=thing(place((1.7, 0.35, 0.9), turn=0.5), AMBER))
    ring = scene.draw(glaze, rg.shapes.torus(0.85, 0.3), bind=thing(place((0, 0, 0))))

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["to_light"] = 0.6 * math.cos(now.sliders["light"]), 0.8, 0.6 * math.sin(now.sliders["light"])
        graph["gloss"] = now.sliders["gloss"]
        ring["tint"] = rainbow(now.sliders["hue"])
        ring["model"] = place((0, 1.2, 0), turn=now.sliders["tilt"], axis=(1, 0, 0))

    return update


def editor(graph, update, now):
    try:  # here, so that --out needs no Qt
        from PySide6 import QtCore, QtWidgets
        from rendercanvas.qt import QRenderWidget
    except ImportError as error:
        raise rg.Error(f'The editor needs the extra [qt]: pip install ".[qt]". {error}') from error

    app = QtWidgets.QApplication([])
    values, canvases = dict(now.sliders), []

    def view(camera, device):
        canvas = QRenderWidget(max_fps=60)
        renderer, controls = rg.Renderer(graph, canvas, device=device, reload=True), rg.CanvasInput(canvas)

        def draw():
            camera.update(controls.tick())
            update(replace(now, camera=camera, size=canvas.get_physical_size(), sliders=values))
            renderer.render()

        canvas.request_draw(draw)
        canvas.add_event_handler(lambda _: app.quit(), "close")  # as Ctrl-C closes it
        canvases.append(canvas)
        return canvas

    def slider(name, low, high):
        def moved(step):
            values[name] = low + (high - low) * step / STEPS
            for canvas in canvases:
                canvas.request_draw()

        widget = QtWidgets.QSlider(QtCore.Qt.Orientation.Horizontal, maximum=STEPS, pageStep=STEPS // 10)
        widget.setValue(round((values[name] - low) / (high - low) * STEPS))
        widget.setFixedWidth(130)
        widget.valueChanged.connect(moved)
        return widget

    with rg.Device() as device:
        window = QtWidgets.QWidget(windowTitle="qt_editor")
        row, form = QtWidgets.QHBoxLayout(window), QtWidgets.QFormLayout()
        for camera in now.camera, rg.Camera((0, 8, 0.8)).look_at((0, 0, 0)):
            row.addWidget(view(camera, device), stretch=1)
        for name, (low, _, high) in SLIDERS.items():
            form.addRow(name, slider(name, low, high))
        row.addLayout(form)
        window.resize(*now.size)
        window.show()
        app.exec()
        for canvas in canvases:
            canvas.close()


camera = rg.Camera((0, 2.8, 6)).look_at((0, 0.7, 0))
sample = rg.Sample(build, size=(1280, 560), camera=camera, sliders=SLIDERS, window=editor)

if __name__ == "__main__":
    sample.main()
