"""Renders a sample, and works out from geometry what each of its pixels should show."""

import dataclasses

import numpy as np
import pytest

import rendergraph as rg
from rendergraph.tools import samples

SIZE = (320, 180)


class Lesson:
    """A sample's graph and module, with the ray through each pixel of its camera."""

    def __init__(self, device, name, size=SIZE, camera=None, **options):
        sample = samples.load(name)
        self.sample = dataclasses.replace(sample, camera=camera or sample.camera)
        self.device, self.size, self.module = device, size, sample.build.__globals__
        self.graph, self.update = self.sample.start(**options)

        camera, (width, height) = self.sample.camera, size
        forward, right = np.array(camera.forward), np.array([-np.sin(camera.yaw), 0, np.cos(camera.yaw)])
        y, x = np.mgrid[:height, :width, :1][:2] + 0.5
        offsets = (2 * x - width) * right + (height - 2 * y) * np.cross(right, forward)
        self.eye, self.rays = np.array(camera.position), forward + offsets * np.tan(camera.fov_y / 2) / height

    def pose(self, mode=None, time=0.0, switches=()):
        self.update(next(self.sample.moments(self.size, mode=mode, time=time, switches=switches)))

    def render(self, mode=None, *, time=0.0, read=(), without=()):
        """The screen in linear RGB, then whatever `read` lists. `without` names passes to switch off."""
        self.pose(mode, time)
        paused = [self.graph.passes[name] for name in without]
        for each in paused:
            each.enabled = False
        try:
            with rg.Renderer(self.graph, self.size, device=self.device) as renderer:
                frame = renderer.render(read=["screen", *read])
        except rg.DeviceError as error:
            if " lacks" in str(error):
                pytest.skip(str(error))
            raise
        for each in paused:
            each.enabled = True
        screen = linear(frame["screen"])
        return (screen, *(frame[name] for name in read)) if read else screen

    def along(self, ahead):
        return self.eye + self.rays * ahead[..., None]

    def ahead(self, depth):
        """How far in front of the camera a stored depth is."""
        near, far = self.sample.camera.near, self.sample.camera.far
        return near * far / (far - depth.astype(float) * (far - near))

    def to_plane(self, axis, at=0.0):
        return (at - self.eye[axis]) / self.rays[..., axis]

    def to_ball(self, center, radius, side=-1):
        """Where each ray enters a ball, or leaves it; NaN if it misses, or all but does."""
        square, middle = np.vecdot(self.rays, self.rays), self.rays @ (center - self.eye)
        inside = radius**2 - np.sum((center - self.eye) ** 2) + middle**2 / square
        return middle / square + side * np.sqrt(np.where(inside > 0.15 * radius**2, inside, np.nan) / square)

    def shows(self, depth, ahead, within=0.01):
        """The pixels where the surface at that distance is the one that was drawn."""
        return np.abs(self.ahead(depth) - ahead) < within


def linear(pixels):
    stored = pixels[..., :3] / 255
    return np.where(stored < 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)


def encoded(color):
    return np.where(color < 0.0031308, 12.92 * color, 1.055 * np.maximum(color, 0) ** (1 / 2.4) - 0.055)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def assert_close(found, expected, where, tolerance, least=200):
    assert where.sum() > least
    assert np.abs(found - expected)[where].max() < tolerance
