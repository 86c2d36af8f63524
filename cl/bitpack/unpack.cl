/* Unpacks a stream of fields into values; see bitpack/runs.cl.
 *
 * An item makes whole vectors of values, and loads each word's run from wherever it starts. Its
 * neighbours read the same lines of the stream, which the cache serves. */
#include "bitpack/runs.cl"

/* The most bytes that load_runs touches, from where a vector's last run starts. */
#define REACH 16

/* The 64 bits from bit `shift` of two words of the stream. */
#define WINDOW(format, first, second, shift)                                                       \
    (EARLIER(format, first, shift) | LATER(format, LATER(format, second, 1), 63 - (shift)))

#if VECTOR == 8
/* Each word of the result starts with a run. The first of those is at bit `at` of the stream. */
INLINE words_t load_runs(struct format format, global const uchar *stream, uint at) {
#define START(i) (at + (i)*format.run_bits)
#define FIRST(i) in_stream_order(format, as_ulong(load_8_bytes(stream + START(i) / 8)))
#define SECOND(i) in_stream_order(format, as_ulong(load_8_bytes(stream + START(i) / 8 + 8)))
    words_t starts = (words_t)(0, 1, 2, 3) * format.run_bits;
    /* One load holds all four runs: they start within a byte only if they have at most 60 bits. */
    if (joins_runs(format))
        return EARLIER(format, (words_t)FIRST(0), starts + at % 8);
    words_t shifts = (words_t)at + starts & 7;
    words_t first = EACH_WORD(FIRST);
    if (format.run_bits <= 57 || format.run_bits == 64)
        return EARLIER(format, first, shifts);
    return WINDOW(format, first, EACH_WORD(SECOND), shifts);
}
#else
/* A GPU shifts across two 32-bit words in one instruction. */
INLINE ulong load_run(struct format format, global const uchar *stream, uint at) {
    global const uint *words = (global const uint *)stream + at / 32;
    uint3 own = (uint3)(words[0], words[1], format.run_bits > 32 ? words[2] : 0);
    uint shift = at % 32;
    if (!format.high_first)
        return upsample((uint)(upsample(own.z, own.y) >> shift),
                        (uint)(upsample(own.y, own.x) >> shift));
    own = (rotate(own, (uint3)8) & 0x00FF00FFu) | (rotate(own, (uint3)24) & 0xFF00FF00u);
    return upsample((uint)(upsample(own.x, own.y) << shift >> 32),
                    (uint)(upsample(own.y, own.z) << shift >> 32));
}

INLINE words_t load_runs(struct format format, global const uchar *stream, uint at) {
    return (words_t)(load_run(format, stream, at), load_run(format, stream, at + format.run_bits));
}
#endif

/* Copies each field's top bit into the bits above it. A GPU does that with a multiplier that would
 * otherwise be idle. */
INLINE words_t extend_signs(struct format format, words_t values) {
    uint spare_bits = format.value_bits - format.width;
    words_t signs = values & lane_starts(format.value_bits) << (format.width - 1);
#if VECTOR == 8
    return values | (((signs << spare_bits) - signs) << 1);
#else
    return values + signs * (low_bits(spare_bits) << 1);
#endif
}

INLINE words_t values_of(struct format format, bool is_signed, words_t runs) {
    words_t values = spread(format, format.high_first ? runs >> (64 - format.run_bits) : runs);
    return is_signed ? extend_signs(format, values) : values;
}

/* Unpacks the first so many vectors of a tile. */
INLINE void unpack_vectors(struct format format, bool is_signed, global const uchar *stream,
                           global uchar *values, uint vectors) {
#if VECTOR == 8
    for (uint at = 0; at < vectors; at++) {
        words_t runs = load_runs(format, stream, at * WORDS * format.run_bits);
        store_32_bytes(values + at * sizeof runs, as_uint8(values_of(format, is_signed, runs)));
    }
#else
    for (uint first = get_local_id(0); first < vectors; first += BATCH * GROUP) {
        words_t runs[BATCH];
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            runs[i] = load_runs(format, stream,
                                min(first + i * GROUP, vectors - 1) * WORDS * format.run_bits);
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            if (first + i * GROUP < vectors)
                ((global words_t *)values)[first + i * GROUP] =
                    values_of(format, is_signed, runs[i]);
    }
#endif
}

KERNEL void unpack(INPUT(stream), OUTPUT(values), ulong count, uint width, uint value_bits,
                   uint high_first, uint is_signed) {
    struct format format = format_of(width, value_bits, high_first);
    struct tile tile = own_tile(format, count);
    global const uchar *from = AT(const uchar, stream) + tile.stream_at;
    global uchar *to = AT(uchar, values) + tile.values_at;

    /* Whole vectors, as far as their loads stay within the stream. */
    ulong stream_left = DIVIDE_UP(count * width, 8) - tile.stream_at;
    uint vectors = tile.value_bytes / sizeof(words_t);
    if (stream_left < tile.stream_bytes + REACH)
        vectors =
            min(vectors, sub_sat((uint)stream_left, (uint)REACH) * 8 / WORDS / format.run_bits);
    if (VECTOR != 8 && (!IS_ALIGNED(from, 4) || !IS_ALIGNED(to, sizeof(words_t))))
        vectors = 0;
    /* With the order spelled out, the compiler drops its tests from the loop. */
    if (high_first)
        unpack_vectors(format_of(width, value_bits, true), is_signed, from, to, vectors);
    else
        unpack_vectors(format_of(width, value_bits, false), is_signed, from, to, vectors);

    KEEP_SCALAR
    for (uint word = vectors * WORDS + get_local_id(0); word * 8 < tile.value_bytes;
         word += GROUP) {
        uint at = word * format.run_bits;
        ulong first = in_stream_order(format, load_within(from, at / 8, tile.stream_bytes));
        ulong second = in_stream_order(format, load_within(from, at / 8 + 8, tile.stream_bytes));
        words_t runs = WINDOW(format, first, second, at % 8);
        store_within(to, word * 8, tile.value_bytes, values_of(format, is_signed, runs).x);
    }
}
