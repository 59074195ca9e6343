"""The CPU time of moving 500 of a scene's 5,000 nodes and finding its pose: python benchmarks/scene_pose.py"""

import time
import timeit

import numpy as np

import rendergraph as rg

NODES, MOVING, KEYS = 5000, 500, 30


def ways_to_move(tree):
    rng, scene, cube = np.random.default_rng(0), rg.Scene(), rg.shapes.cube()
    nodes = []
    for index in range(NODES):
        nodes.append(scene.add(cube, parent=nodes[(index - 1) // 4] if tree and index else None))
    moving, matrices = np.arange(MOVING), np.tile(np.eye(4, dtype="f4"), (MOVING, 1, 1))
    animation = rg.Animation(
        rg.Track(node, name, np.sort(rng.random(KEYS)), rng.random((KEYS, width)))
        for node in moving
        for name, width in (("translation", 3), ("rotation", 4))
    )

    def set_transforms():
        scene.set_transforms(moving, matrices)
        scene.pose()

    def animated():
        scene.pose(0.5, animation)

    def assigned():
        for node, matrix in zip(nodes, matrices, strict=False):
            node.transform = matrix
        scene.pose()

    return set_transforms, animated, assigned


if __name__ == "__main__":
    for tree in (False, True):
        for frame in ways_to_move(tree):
            seconds = np.median(timeit.repeat(frame, timer=time.process_time, number=10, repeat=15)) / 10
            print(f"{'tree' if tree else 'flat'} {frame.__name__:15} {seconds * 1e3:.2f} ms")
