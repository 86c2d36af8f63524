"""matmul in fp32."""

import numpy as np
import pytest
from oracles import assert_product, random_array
from program import assert_same, bitmill, computed, refusal, saved, shimmed, written

A, B, C = (random_array(shape, "f4") for shape in [(37, 53), (53, 29), (37, 29)])


@pytest.mark.parametrize("flags", ["", "--transa", "--transb", "--transa --transb"])
def test_transposes_with_alpha_and_beta(flags):
    a = saved("a.npy", A.T.copy() if "--transa" in flags else A)
    b = saved("b.npy", B.T.copy() if "--transb" in flags else B)
    scaling = ["--alpha", -0.5, "--beta", 2, "--add", saved("c.npy", C)]
    assert_product(computed("matmul", a, b, *flags.split(), *scaling, "--verify"), A, B, -0.5, 2, C)


@pytest.mark.parametrize("variant", ["naive", "naive-image", "tiled", "tiled-image", "portable"])
def test_a_named_variant(variant):
    files = [saved("a.npy", A), saved("b.npy", B)]
    run = bitmill("matmul", *files, "--variant", variant, "-o", "c.npy")
    assert f"variant {variant}:" in run.err
    assert_product(np.load("c.npy"), A, B)


def exact_product_on_gpu_kernels(m, n, k, flags="", **device):
    """Checks small integers, whose sums fp32 holds exactly. Returns the kernels launched."""
    a, b, c = (np.float32(random_array(shape, "i1") // 32) for shape in [(m, k), (k, n), (m, n)])
    files = [
        saved("a.npy", a.T.copy() if "--transa" in flags else a),
        saved("b.npy", b.T.copy() if "--transb" in flags else b),
    ]
    options = ["--add", saved("c.npy", c), "--beta", 2, "--variant", "gpu", *flags.split()]
    env = shimmed(list_launches=1, **device) | {"POCL_MAX_PTHREAD_COUNT": "2"}
    run = bitmill("matmul", *files, *options, "-q", "-o", "product.npy", env=env)
    assert_same(np.load("product.npy"), a @ b + 2 * c)
    return run.err.replace("launch ", "").split()


@pytest.mark.parametrize(
    ("shape", "flags", "copies"),
    [
        ((513, 515, 517), "", 2),
        ((513, 515, 517), "--transa --transb", 2),
        ((513, 516, 517), "", 1),
        ((511, 515, 517), "", 0),
    ],
)
def test_large_unaligned_factors_are_copied_first(shape, flags, copies):
    assert exact_product_on_gpu_kernels(*shape, flags).count("align_runs") == copies


def test_copies_that_outgrow_their_scratch_are_made_in_blocks():
    launches = exact_product_on_gpu_kernels(513, 515, 1030, allocation_bytes=515 * 1030 * 4)
    assert launches.count("align_runs") == 4


def test_the_last_wave_of_tiles_is_cut_into_slices():
    """Two compute units hold four tiles at a time."""
    assert exact_product_on_gpu_kernels(4 * 128, 8, 2000) == ["multiply"]
    launches = exact_product_on_gpu_kernels(4 * 128 + 5, 8, 2000)
    assert launches == ["multiply", "multiply", "add_slices"]


def test_an_image_variant_says_why_it_cannot_run():
    args = ["matmul", saved("a.npy", A), saved("b.npy", B), "--variant", "tiled-image"]
    assert "needs images" in refusal(*args, env=shimmed(no_images=1))


@pytest.mark.parametrize(
    ("left", "right"),
    [((5,), (5, 3)), ((3, 5), (5,)), ((5,), (5,)), ((0, 4), (4, 3)), ((2, 0), (0, 3))],
)
def test_vectors_and_empty_matrices_have_numpys_shapes(left, right):
    a, b = random_array(left, "f4", 1), random_array(right, "f4", 2)
    assert_product(computed("matmul", saved("a.npy", a), saved("b.npy", b)), a, b)


def test_text_in_and_out():
    a, b = written("a.txt", "1 2\n3 4\n"), written("b.csv", "5,6\n7,8.5\n")
    assert bitmill("matmul", a, b).out == "19 23\n43 52\n"
    assert bitmill("matmul", "-", b, "--add", a, stdin=b"1 2\n3 4\n").out == "20 25\n46 56\n"


@pytest.mark.parametrize(("name", "separator"), [("c.csv", ","), ("c.tsv", "\t"), ("c.txt", " ")])
def test_text_output_loses_no_digit(name, separator):
    files = [saved("a.npy", A), saved("b.npy", B)]
    bitmill("matmul", *files, "-o", name)
    assert_same(np.loadtxt(name, np.float32, delimiter=separator), computed("matmul", *files))


def test_infinity_and_nan_carry_through():
    run = bitmill("matmul", written("a.txt", "inf\n"), written("b.txt", "-1 0\n"))
    assert run.out == "-inf nan\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a.npy", "two files"),
        ("a.npy a.npy", "a.npy is 37 x 53 and a.npy is 37 x 53"),
        ("scalar.npy b.npy", "scalar.npy: has shape ()"),
        ("a.npy b.npy --add a.npy", "it must match the product's, (37, 29)"),
        ("a.npy b.npy --beta 2", "--beta needs --add"),
        ("a.npy b.npy --alpha 1,5", "--alpha is '1,5'"),
        ("a.npy b.npy --alpha 1e39", "fp32 can hold"),
        ("a.npy integers.npy", "--math fma"),
        ("huge.txt huge.txt", "1e+39, which is beyond fp32's range"),
    ],
)
def test_bad_input(line, words):
    for name, array in {"a": A, "b": B, "scalar": 1.0, "integers": B.astype(int)}.items():
        saved(f"{name}.npy", array)
    written("huge.txt", "1e39")
    assert words in refusal("matmul", *line.split())
