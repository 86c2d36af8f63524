"""The operations in NumPy and Python integers, sharing nothing with the program's references."""

import numpy as np


def random_array(shape, dtype, seed=0):
    """Every bit of an integer is random."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)
    values = np.asarray(rng.uniform(-4, 4, shape))
    return np.asarray(values > 0) if dtype.kind == "b" else values.astype(dtype)


def popcount(array):
    as_bytes = np.frombuffer(array.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)
    return np.unpackbits(as_bytes, axis=-1).sum(axis=-1, dtype=np.uint8)


def each_word(function, result_type, *operands):
    results = np.vectorize(function, otypes=[object])(*(np.asarray(x, object) for x in operands))
    return results.astype(result_type)


def bitextract(words, offsets, widths, signed=False):
    bits = 8 * words.itemsize
    kind = f"{'i' if signed else 'u'}{words.itemsize}"

    def extract(word, offset, width):
        width %= bits
        field = (word >> offset % bits) % 2**width
        return field - 2**width if signed and width and field >> (width - 1) else field

    return each_word(extract, kind, words.view(kind), offsets, widths)


def bitinsert(words, offsets, widths, fields):
    bits = 8 * words.itemsize

    def insert(word, offset, width, field):
        mask = (2 ** (width % bits) - 1) << offset % bits
        return (word & ~mask | field << offset % bits & mask) % 2**bits

    return each_word(insert, words.dtype, words, offsets, widths, fields)


def bsmad_words(in_bits, out_bits):
    return -(-4 * (32 // in_bits) // (32 // out_bits))


def bsmad(warp, in_bits, out_bits):
    def narrow(value):
        value %= 2**32
        return value >> max(value.bit_length() - out_bits, 0)

    def digit(word, position, bits):
        return (word >> position * bits) % 2**bits

    lanes, per_input, per_output = warp.tolist(), 32 // in_bits, 32 // out_bits
    words = [0] * bsmad_words(in_bits, out_bits)
    for e in range(4 * per_input):
        (source, place), (target, slot) = divmod(e, per_input), divmod(e, per_output)
        total = sum(narrow(digit(lane[source], place, in_bits) * lane[4]) for lane in lanes)
        previous = digit(lanes[target][5], slot, out_bits)
        words[target] |= narrow(narrow(total) + previous) << slot * out_bits
    return np.array(words, np.uint32)


def assert_product(actual, a, b, alpha=1.0, beta=0.0, c=0.0):
    """Each element is within the rounding error that fp32 allows."""
    a, b, c = (np.asarray(x, np.float32).astype(np.float64) for x in (a, b, c))
    expected = alpha * (a @ b) + beta * c
    bound = (a.shape[-1] + 2) * 2.0**-23 * (abs(alpha) * (abs(a) @ abs(b)) + abs(beta * c))
    assert (actual.dtype, actual.shape) == (np.float32, np.shape(expected))
    assert np.all(abs(actual - expected) <= bound)


BIT_OPS = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "andnot": lambda a, b: a & ~b,
}


def bits_of(array):
    """A row for each element, the low bit first."""
    as_bytes = np.frombuffer(array.tobytes(), np.uint8).reshape(-1, array.itemsize)
    return np.unpackbits(as_bytes, axis=1, bitorder="little")


def popcount_positions(array):
    return bits_of(array).sum(axis=0, dtype=np.uint64)


def bitpack(values, width, bit_order="little"):
    fields = bits_of(values.astype(np.uint64))[:, :width]
    return np.packbits(fields if bit_order == "little" else fields[:, ::-1], bitorder=bit_order)


def random_fields(count, width, signed, seed=0):
    """Values that fill their fields, in the narrowest type that holds them."""
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= width)
    return random_array(count, f"{'i' if signed else 'u'}{size}", seed) >> 8 * size - width
