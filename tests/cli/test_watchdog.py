"""On a GPU that may drive a display, long work is cut into launches and gives the same result."""

import numpy as np
from program import bitmill, shimmed

PLAIN = shimmed(list_launches=1)
DISPLAY = shimmed(list_launches=1, display=1) | {"BITMILL_DEVICE": "gpu"}


def assert_cut_up(kernel, *args):
    whole, cut = (bitmill(*args, "--variant", "cpu", env=env) for env in (PLAIN, DISPLAY))
    assert cut.out == whole.out
    assert cut.err.count(f"launch {kernel}\n") > 2 * whole.err.count(f"launch {kernel}\n") > 0


def save_integers(name, shape, dtype):
    np.save(name, np.random.default_rng(len(name)).integers(-100, 100, shape).astype(dtype))
    return name


def test_fp32_products():
    a = save_integers("a.npy", (1100, 700), np.float32)
    assert_cut_up("multiply", "matmul", a, save_integers("bb.npy", (700, 600), np.float32))


def test_integer_products():
    a = save_integers("a.npy", (700, 2400), np.int8)
    assert_cut_up("multiply", "matmul", a, save_integers("bb.npy", (2400, 600), np.int8))


def test_search():
    rows = save_integers("rows.npy", (20000, 128), np.uint8)
    assert_cut_up(
        "scan", "search", rows, save_integers("q.npy", (400, 128), np.uint8), "--radius", 450
    )
