"""Kernels that dispatch gives only to a GPU that is not NVIDIA's, on a CPU that passes for one."""

from pathlib import Path

import numpy as np
import pytest
from program import bitmill, saved, shimmed

GPU = shimmed(display=1) | {"BITMILL_DEVICE": "gpu"}


@pytest.mark.parametrize("metric", ["dot", "l2"])
def test_the_small_direct_tile_scores_as_the_cpu_does(metric):
    # One dimension dwarfs the others, so the bytes rule no row out.
    vectors = np.random.default_rng(1).normal(size=(24041, 75)).astype(np.float32)
    vectors[:, 0] = np.resize([1e4, -1e4], len(vectors))
    files = saved("db.npy", vectors[41:]), saved("q.npy", vectors[:41])
    args = ["search", *files, "--metric", metric, "-k", 3]
    on_gpu = bitmill(*args, "--variant", "gpu", "--dump-kernels", "built", env=GPU)
    assert list(Path("built").glob("search-direct.tiled.*"))
    assert on_gpu.out == bitmill(*args).out
