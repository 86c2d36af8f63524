"""Exact integer products, against NumPy's in int64."""

import numpy as np
import pytest
from program import assert_same, bitmill, computed, refusal, saved, written

RANGES = (
    {f"u{bits}": range(2**bits) for bits in range(1, 9)}
    | {f"s{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in range(2, 9)}
    | {"pm1": range(-1, 2, 2)}
)


def values(name, *shape):
    """Random values of a type, among them both its ends."""
    drawn = np.random.default_rng([len(RANGES[name]), *shape]).choice(RANGES[name], shape)
    drawn.flat[[0, -1]] = RANGES[name][0], RANGES[name][-1]
    return drawn


def exact(a, b):
    return np.asarray(a.astype(np.int64) @ b.astype(np.int64), np.int32)


def files(a, b):
    return "matmul", saved("a.npy", a), saved("b.npy", b)


def test_each_file_is_taken_as_its_narrowest_type():
    names = list(RANGES)
    for a_type, b_type in zip(names[:8], names[:7:-1], strict=True):
        a, b = values(a_type, 19, 70), values(b_type, 70, 21)
        run = bitmill(*files(a, b), "-o", "c.npy", "--verify")
        assert f"a.npy: taken as {a_type}\n" in run.err
        assert f"b.npy: taken as {b_type}\n" in run.err
        assert "verified" in run.err
        assert_same(np.load("c.npy"), exact(a, b))


@pytest.mark.parametrize(
    ("row", "name"),
    [([0, 0], "u1"), ([1, 1], "u1"), ([-1, -1], "pm1"), ([-1, 0], "s2"), ([-1, 2], "s3")],
)
def test_types_at_the_borders(row, name):
    run = bitmill(*files(np.int8([row]), np.int8([[3], [5]])))
    assert f"a.npy: taken as {name}\n" in run.err
    assert int(run.out) == 3 * row[0] + 5 * row[1]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "u4", "u8"])
def test_any_integer_dtype_and_order(dtype):
    a, b = np.asfortranarray(values("u1", 5, 33).astype(dtype)), values("s8", 33, 4)
    assert_same(computed(*files(a, b)), exact(a, b))


def test_true_is_one_whatever_its_byte():
    a = np.uint8([[0, 1, 2, 255]]).view(bool)
    assert bitmill(*files(a, np.int8([1, 2, 4, 8]))).out == "14\n"


@pytest.mark.parametrize("flags", [["--transa"], ["--transb"], ["--transa", "--transb"]])
def test_transposition(flags):
    a, b = values("s3", 23, 41), values("u2", 41, 18)
    stored = a.T.copy() if "--transa" in flags else a, b.T.copy() if "--transb" in flags else b
    assert_same(computed(*files(*stored), *flags), exact(a, b))


@pytest.mark.parametrize(
    ("left", "right"),
    [((9,), (9, 4)), ((4, 9), (9,)), ((9,), (9,)), ((0, 3), (3, 2)), ((2, 0), (0, 3))],
)
def test_vectors_and_empty_matrices_follow_numpy(left, right):
    random = np.random.default_rng(1)
    a, b = random.integers(-128, 128, left), random.integers(0, 256, right)
    assert_same(computed(*files(a, b)), exact(a, b))


def test_named_types_make_tables_and_whole_floats_exact():
    table = written("a.csv", "1,-2\n3,4\n")
    assert bitmill("matmul", table, table, "--a-type", "S4").out == "-5 -10\n15 10\n"
    signs = values("pm1", 6, 50).astype(np.float32)
    product = computed(*files(signs, signs), "--transb", "--a-type", "pm1", "--b-type", "pm1")
    assert_same(product, exact(signs, signs.T))


@pytest.mark.parametrize(("dtype", "value", "most"), [("i1", -128, 131071), ("u1", 255, 33025)])
def test_extremes_up_to_the_largest_k(dtype, value, most):
    row = np.full((2, most + 1), value, dtype)
    product = computed(*files(row[:, 1:], row[:, 1:]), "--transb")
    assert_same(product, np.full((2, 2), value * value * most, np.int32))
    message = refusal(*files(row, row), "--transb", "--quiet")
    assert f"K is {most + 1}" in message
    assert f"more than {most} products" in message


@pytest.mark.parametrize(
    ("a_type", "b_type", "bits", "order"),
    [("u1", "u1", 64, "big"), ("pm1", "pm1", 1021, "big"), ("pm1", "u1", 3, "little")],
)
def test_packed_rows(a_type, b_type, bits, order):
    a, b = values(a_type, 20, bits), values(b_type, 31, bits)
    packed = [np.packbits(side > 0, axis=1, bitorder=order) for side in (a, b)]
    options = ["--packed", "--a-type", a_type, "--b-type", b_type]
    options += ["--bits", bits] if bits % 8 else []
    options += ["--bit-order", order] if order == "little" else []
    assert_same(computed(*files(*packed), *options), exact(a, b.T))
    assert_same(computed(*files(packed[0], packed[1][2]), *options), exact(a, b[2]))


def test_set_padding_is_refused():
    rows = np.uint8([[0x07], [0x01]])
    words = *files(rows, rows), "--packed", "--a-type", "u1", "--b-type", "u1", "--bits", 3
    assert "a.npy: row 0 has a bit set beyond the first 3" in refusal(*words)
    assert bitmill(*words, "--bit-order", "little").out == "3 1\n1 1\n"


def test_math_fma_multiplies_any_integers_in_fp32():
    a = np.int32([[1000, -2000]])
    assert_same(computed(*files(a, a.T), "--math", "fma", "--alpha", 2), np.float32([[1e7]]))


def test_math_split_says_when_it_gives_way():
    run = bitmill(*files(np.int32([[1000, 3]]), np.int32([2, 5])), "--math", "split", "--verify")
    assert run.out == "2015\n"
    assert run.err.count("fma ran") == 1


SMALL = np.int8([[1, 0, 1], [1, -1, 4]])
BYTES = np.uint8([[1, 2], [3, 4]])
PACKED = "--packed --a-type u1 --b-type u1"


@pytest.mark.parametrize(
    ("a", "b", "options", "words"),
    [
        (SMALL, SMALL.T, "--a-type u8", "a.npy: row 1, column 1 is -1; u8 holds"),
        (SMALL, SMALL.T, "--b-type s3", "b.npy: row 2, column 1 is 4; s3 holds"),
        (SMALL, SMALL, "--transb --b-type pm1", "b.npy: row 0, column 1 is 0; pm1 holds only"),
        (np.uint8([200, 1]), BYTES, "--a-type s8", "element 0 is 200"),
        (np.int64([1, 257]), BYTES, "--a-type u1", "element 1 is 257"),
        (np.float32([1, 0.5]), BYTES, "--a-type u4", "element 1 is 0.5"),
        (np.float32([1, np.nan]), BYTES, "--a-type u4", "element 1 is nan"),
        (np.int16([-1, 200]), BYTES, "", "from -1 to 200"),
        (np.int16([0, 256]), BYTES, "", "--math fma"),
        (np.float32([1, 2]), BYTES, "", "--math fma"),
        (np.float32([1, 2]), BYTES, "--b-type u3", "a.npy: holds floats; pass --a-type"),
        (BYTES, BYTES, "--alpha 2", "--math fma"),
        (BYTES, BYTES, "--add a.npy", "--math fma"),
        (BYTES, BYTES, "--a-type u3 --math fma", "cannot go with --a-type"),
        (BYTES, BYTES, "--a-type s1", "'s1'; it must be u1 to u8"),
        (SMALL, BYTES, "", "a.npy is 2 x 3 and b.npy is 2 x 2"),
        (BYTES, BYTES, "--bits 3", "--bits needs --packed"),
        (BYTES, BYTES, "--packed --a-type u1", "--packed needs --b-type"),
        (BYTES, BYTES, "--packed --a-type u2 --b-type u1", "u1 or pm1"),
        (BYTES, BYTES, PACKED + " --bits 17", "--bits is 17, but rows of 2 bytes hold only 16"),
        (BYTES, BYTES, PACKED + " --transb", "cannot go with --packed"),
        (BYTES, np.uint8([[1, 2, 3]]), PACKED, "rows of 2 bytes and b.npy of 3"),
        (BYTES, BYTES.view("i1"), PACKED, "b.npy: holds int8"),
    ],
)
def test_bad_input_is_named(a, b, options, words):
    assert words in refusal(*files(a, b), *options.split(), "--quiet")


def test_bench_times_each_pair_and_reports_packing_apart():
    pairs = ["--a-type", "u2", "--b-type", "s8", "--a-type", "pm1", "--b-type", "s8"]
    results = bitmill("bench", "igemm", "--quick", "--shape", "24x40x300", *pairs, "--json").json
    cases = [(r["operation"], r["case"], r["unit"]) for r in results["results"] if r["verified"]]
    assert cases == [("igemm", f"24x40x300,{name}*s8", "OP/s") for name in ("u2", "pm1")] + [
        ("pack", f"40x300,{name}{way}", "B/s")
        for name in ("u2", "s8", "pm1")
        for way in ("", ",transposed")
    ]
    first = results["results"][0]
    assert first["rate"] * first["seconds"] == pytest.approx(2 * 24 * 40 * 300, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            "--shape 4x4x40000 --a-type u8",
            "K = 40000; u8 times u8 could overflow int32 beyond 33025",
        ),
        ("--a-type u1 --a-type u2 --b-type u1 --b-type u2 --b-type u3", "in pairs"),
        ("--shape 4x4", "it must be MxNxK"),
    ],
)
def test_bench_refuses_bad_cases(options, words):
    assert words in refusal("bench", "igemm", *options.split())
