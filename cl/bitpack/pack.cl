/* Packs values into a stream of fields; see bitpack/runs.cl.
 *
 * An item loads whole vectors of values, checks that they fit, and squeezes them into runs. Where a
 * vector's runs fit in one word together, it joins them. A CPU then appends each run to the stream.
 * On a GPU the runs go to local memory, and each item gathers whole words of the stream from there.
 */
#include "bitpack/runs.cl"

/* The values that fit are those of an integer of so many bits. */
struct range {
    uint bits;
    bool is_signed;
};

/* Has bits set in the values that do not fit. Above its range, each bit of a signed value must
 * equal the bit below it. */
INLINE words_t misfits_of(struct format format, struct range range, words_t values) {
    ulong above = ~(low_bits(range.bits) * lane_starts(format.value_bits));
    return (values ^ (values << 1 & (range.is_signed ? ~0ul : 0))) & above;
}

INLINE ulong or_words(words_t words) {
#if WORDS == 4
    words.lo |= words.hi;
#endif
    return words.x | words.y;
}

/* Vector number `at` of a tile's values. Any beyond the tile's end are zero. */
INLINE words_t load_values(global const uchar *values, uint at, uint bytes, bool is_whole) {
    at *= sizeof(words_t);
#define RAGGED(i) load_within(values, at + 8 * (i), bytes)
    if (!is_whole)
        return EACH_WORD(RAGGED);
#if VECTOR == 8
    prefetch_line(values + at + 1024);
    return as_ulong4(load_32_bytes(values + at));
#else
    return *(global const words_t *)(values + at);
#endif
}

/* Each word of the result starts with a run. If they are joined, only the first word counts. */
INLINE words_t runs_of(struct format format, words_t values) {
    words_t runs = squeeze(format, values);
    if (format.high_first)
        runs <<= 64 - format.run_bits;
#define START(i) (i) * format.run_bits
    return joins_runs(format) ? (words_t)or_words(LATER(format, runs, EACH_WORD(START))) : runs;
}

/* Lowers `*first_misfit` to the position of this item's first value that does not fit. */
INLINE void report_misfit(struct format format, struct range range, struct tile tile,
                          global const uchar *values, global uint *first_misfit) {
    KEEP_SCALAR
    for (uint at = get_local_id(0); at < TILE_VECTORS; at += GROUP) {
        for (uint byte = at * sizeof(words_t); byte < (at + 1) * sizeof(words_t); byte += 8) {
            ulong misfits =
                misfits_of(format, range, load_within(values, byte, tile.value_bytes)).x;
            if (misfits) {
                ulong bit = (tile.values_at + byte) * 8 + 63 - clz(misfits & -misfits);
                atomic_min(first_misfit, (uint)(bit / format.value_bits));
                return;
            }
        }
    }
}

#if VECTOR == 8
/* The stream's word that is being filled: where it goes, its bits, and how many of them are set. */
struct appender {
    uint at;
    ulong word;
    uint filled;
};

INLINE void append(struct format format, struct appender *appender, global uchar *stream, ulong run,
                   uint bits) {
    appender->word |= LATER(format, run, appender->filled);
    appender->filled += bits;
    if (appender->filled >= 64) {
        store_8_bytes(stream + appender->at, as_uint2(in_stream_order(format, appender->word)));
        appender->at += 8;
        appender->filled -= 64;
        appender->word = EARLIER(format, EARLIER(format, run, 1), bits - appender->filled - 1);
    }
}

/* Single bits from bytes, which x86 gathers in one instruction. Returns the vectors that it took:
 * an even number, so that the stream goes on at a whole word. */
INLINE uint pack_single_bits(struct format format, struct range range, global const uchar *values,
                             global uchar *stream, uint vectors, words_t *misfits) {
#ifdef AVX2
    if (format.run_bits != 8 || format.width != 1 || range.bits != 1 || range.is_signed)
        return 0;
    const ulong4 reversal = (ulong2)(0x0001020304050607ul, 0x08090A0B0C0D0E0Ful).xyxy;
    words_t seen = 0;
    for (uint at = 0; at + 2 <= vectors; at += 2) {
        words_t low = load_values(values, at, 0, true), high = load_values(values, at + 1, 0, true);
        seen |= low | high;
        if (format.high_first) {
            low = AS_LONGS(vpshufb(AS_BYTES(low), AS_BYTES(reversal)));
            high = AS_LONGS(vpshufb(AS_BYTES(high), AS_BYTES(reversal)));
        }
        store_8_bytes(stream + 4 * at,
                      (uint2)(vpmovmskb(AS_BYTES(low << 7)), vpmovmskb(AS_BYTES(high << 7))));
    }
    *misfits = misfits_of(format, range, seen);
    return vectors / 2 * 2;
#else
    return 0;
#endif
}

/* Returns the bits of misfits_of, for all the item's values. */
INLINE ulong pack_tile(struct format format, struct range range, struct tile tile,
                       global const uchar *values, global uchar *stream, local ulong *unused) {
    words_t misfits = 0;
    uint vectors = tile.value_bytes / sizeof(words_t), bits = format.run_bits;
    uint done = pack_single_bits(format, range, values, stream, vectors, &misfits);
    struct appender appender = {.at = 4 * done};
    for (uint at = done; at < vectors; at++) {
        words_t own = load_values(values, at, tile.value_bytes, true), runs = runs_of(format, own);
        misfits |= misfits_of(format, range, own);
        append(format, &appender, stream, runs.x, joins_runs(format) ? WORDS * bits : bits);
        if (!joins_runs(format)) {
            append(format, &appender, stream, runs.y, bits);
            append(format, &appender, stream, runs.z, bits);
            append(format, &appender, stream, runs.w, bits);
        }
    }
    /* The last values go one at a time, so that no word is stored beyond the stream's end. */
    KEEP_SCALAR
    for (uint at = vectors * sizeof(words_t); at < tile.value_bytes; at += format.value_bits / 8) {
        words_t own = load_within(values, at, at + format.value_bits / 8);
        misfits |= misfits_of(format, range, own);
        ulong field = own.x & low_bits(format.width);
        append(format, &appender, stream, format.high_first ? field << (64 - format.width) : field,
               format.width);
    }
    store_within(stream, appender.at, tile.stream_bytes, in_stream_order(format, appender.word));
    return or_words(misfits);
}

#define LOCAL_RUNS 1
#else
/* Items gather runs that are a fixed distance apart. The gaps spread those over all banks. */
#define PADDED(run) ((run) + (run) / 16)
#define LOCAL_RUNS PADDED(TILE_VECTORS *WORDS)

INLINE void gather_words(struct format format, struct tile tile, local const ulong *runs,
                         global uchar *stream) {
    uint bits = joins_runs(format) ? WORDS * format.run_bits : format.run_bits;
    uint whole_bytes = IS_ALIGNED(stream, 8) ? tile.stream_bytes / 8 * 8 : 0;
    for (uint at = 8 * get_local_id(0); at < tile.stream_bytes; at += 8 * GROUP) {
        uint run = 8 * at / bits, skipped = 8 * at - run * bits;
        ulong word = EARLIER(format, runs[PADDED(run)], skipped);
        for (uint filled = bits - skipped; filled < 64; filled += bits) {
            run++;
            word |= LATER(format, runs[PADDED(run)], filled);
        }
        word = in_stream_order(format, word);
        if (at < whole_bytes)
            *(global ulong *)(stream + at) = word;
        else
            store_within(stream, at, tile.stream_bytes, word);
    }
}

/* Returns the bits of misfits_of, for all the item's values. */
INLINE ulong pack_tile(struct format format, struct range range, struct tile tile,
                       global const uchar *values, global uchar *stream, local ulong *runs) {
    words_t own[STEPS], misfits = 0;
    if (tile.value_bytes == TILE_BYTES && IS_ALIGNED(values, sizeof(words_t))) {
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            own[i] = load_values(values, i * GROUP + get_local_id(0), TILE_BYTES, true);
    } else {
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            own[i] = load_values(values, i * GROUP + get_local_id(0), tile.value_bytes, false);
    }
    UNROLL
    for (uint i = 0; i < STEPS; i++) {
        uint at = i * GROUP + get_local_id(0);
        words_t own_runs = runs_of(format, own[i]);
        misfits |= misfits_of(format, range, own[i]);
        if (joins_runs(format)) {
            runs[PADDED(at)] = own_runs.x;
        } else {
            runs[PADDED(2 * at)] = own_runs.x;
            runs[PADDED(2 * at + 1)] = own_runs.y;
        }
    }
    return or_words(misfits);
}
#endif

KERNEL void pack(INPUT(values), OUTPUT(stream), ulong count, uint width, uint value_bits,
                 uint high_first, uint range_bits, uint range_is_signed, OUTPUT(first_misfit)) {
    local ulong runs[LOCAL_RUNS];
    struct format format = format_of(width, value_bits, high_first);
    struct range range = {range_bits, range_is_signed};
    struct tile tile = own_tile(format, count);
    global const uchar *from = AT(const uchar, values) + tile.values_at;
    global uchar *to = AT(uchar, stream) + tile.stream_at;
    /* With the order spelled out, the compiler drops its tests from the loop. */
    ulong misfits =
        high_first ? pack_tile(format_of(width, value_bits, true), range, tile, from, to, runs)
                   : pack_tile(format_of(width, value_bits, false), range, tile, from, to, runs);
    if (misfits)
        report_misfit(format, range, tile, from, AT(uint, first_misfit));
#if VECTOR != 8
    barrier(CLK_LOCAL_MEM_FENCE);
    if (high_first)
        gather_words(format_of(width, value_bits, true), tile, runs, to);
    else
        gather_words(format_of(width, value_bits, false), tile, runs, to);
#endif
}
