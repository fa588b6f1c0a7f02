"""Three of Warp's examples give the same on the CUDA device as on Warp's own CPU device."""

import unittest

import numpy as np
import warp as wp
from support import print_time
from warp.examples.core import example_graph_capture, example_raymarch, example_wave

TOLERANCE = 1e-4


def noise():
    example = example_graph_capture.Example()
    for _ in range(3):
        example.step()
    return example.pixel_values


def picture():
    # Its normals are differences of nearly equal distances, so both devices must round alike.
    wp.set_module_options({"fuse_fp": False}, example_raymarch)
    example = example_raymarch.Example(height=64, width=128)
    example.render()
    return example.pixels


def wave():
    example = example_wave.Example(stage_path=None)
    for _ in range(10):
        example.step()
    return example.sim_grid0


def speed():
    with wp.ScopedDevice("cuda"):
        print_time("graph_capture", example_graph_capture.Example().step, wp.synchronize)
        print_time("raymarch", example_raymarch.Example(height=1024, width=2048).render, wp.synchronize)
        print_time("wave", example_wave.Example(stage_path=None).step, wp.synchronize)


class Examples(unittest.TestCase):
    def compare(self, compute):
        results = []
        for device in ["cuda", "cpu"]:
            with wp.ScopedDevice(device):
                results.append(compute().numpy())
        self.assertGreater(results[1].std(), 100 * TOLERANCE)
        np.testing.assert_allclose(*results, atol=TOLERANCE)

    def test_graph_capture_on_cuda(self):
        self.compare(noise)

    def test_raymarch_on_cuda(self):
        self.compare(picture)

    def test_wave_on_cuda(self):
        self.compare(wave)
