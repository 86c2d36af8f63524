/* Memory probes. The peak ones move whole tiles (see lib/stream.cl), and fall back to single words
 * for a ragged or misaligned tile. The strided ones make single-word accesses, neighbouring items
 * taking neighbouring ones. Reads feed a checksum, so that none can be optimised away. */
#include "lib/stream.cl"

#include <bitmill/reduce.cl>

INLINE bool is_whole_tile(global const uint *words, ulong first, ulong count) {
    return count - first >= TILE_WORDS && IS_ALIGNED(words, sizeof(vector_t));
}

#define FOR_WORDS_OF_TILE(at, first, count)                                                        \
    for (ulong at = first + get_local_id(0); at < min(first + TILE_WORDS, count); at += GROUP)

INLINE void add_to_checksum(global uint *checksum, uint sum, local uint *exchange) {
    sum = bitmill_team_sum32(sum, GROUP, exchange);
    if (get_local_id(0) == 0)
        atomic_add(checksum, sum);
}

/* The tiles are dealt out in one slice for each group. A group reads `passes` slices, starting
 * with its own, so no two groups are ever in the same place to share a cache miss. */
KERNEL void read_peak(INPUT(source), OUTPUT(checksum), ulong count, ulong passes) {
    local uint exchange[GROUP];
    global const uint *words = AT(const uint, source);
    ulong tiles = DIVIDE_UP(count, TILE_WORDS), tile = get_group_id(0), turns = passes;
    if (get_num_groups(0) != tiles) {
        tile = get_group_id(0) * tiles / get_num_groups(0);
        turns = (get_group_id(0) + passes) * tiles / get_num_groups(0) - tile;
    }
    union {
        vector_t vector;
        uint words[VECTOR];
    } sums = {0};
    uint sum = 0;
    for (; turns > 0; turns--, tile = tile + 1 == tiles ? 0 : tile + 1) {
        ulong first = tile * TILE_WORDS;
        global const vector_t *from = (global const vector_t *)(words + first);
        if (!is_whole_tile(words, first, count)) {
            /* A small working set is all ragged tile, so this path must be fast too. */
            uint vectors = IS_ALIGNED(words, sizeof(vector_t)) ? (count - first) / VECTOR : 0;
            UNROLL_BY(4)
            for (uint at = get_local_id(0); at < vectors; at += GROUP)
                sums.vector += from[at];
            first += vectors * VECTOR;
            FOR_WORDS_OF_TILE(at, first, count)
                sum += words[at];
            continue;
        }
        for (uint batch = 0; batch < BATCHES; batch++) {
            UNROLL
            for (uint i = 0; i < BATCH; i++)
                sums.vector += load_vector(from + vector_in_tile(batch, i));
        }
    }
    UNROLL
    for (uint i = 0; i < VECTOR; i++)
        sum += sums.words[i];
    add_to_checksum(AT(uint, checksum), sum, exchange);
}

KERNEL void write_peak(OUTPUT(destination), ulong count, uint value) {
    global uint *words = AT(uint, destination);
    ulong first = get_group_id(0) * (ulong)TILE_WORDS;
    if (!is_whole_tile(words, first, count)) {
        FOR_WORDS_OF_TILE(at, first, count)
            words[at] = value;
        return;
    }
    for (uint at = get_local_id(0); at < TILE_VECTORS; at += GROUP)
        store_vector((global vector_t *)(words + first) + at, value);
    finish_stores();
}

KERNEL void copy_peak(INPUT(source), OUTPUT(destination), ulong count) {
    global const uint *restrict from = AT(const uint, source);
    global uint *restrict to = AT(uint, destination);
    ulong first = get_group_id(0) * (ulong)TILE_WORDS;
    if (!is_whole_tile(from, first, count) || !is_whole_tile(to, first, count)) {
        FOR_WORDS_OF_TILE(at, first, count)
            to[at] = from[at];
        return;
    }
    for (uint batch = 0; batch < BATCHES; batch++) {
        vector_t loaded[BATCH];
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            loaded[i] =
                load_vector((global const vector_t *)(from + first) + vector_in_tile(batch, i));
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            store_vector((global vector_t *)(to + first) + vector_in_tile(batch, i), loaded[i]);
    }
    finish_stores();
}

/* A group makes TILE_WORDS accesses, from access `first` on. In a plain tile all of them exist, and
 * none wraps around the end. */
INLINE bool is_plain_tile(ulong first, ulong count, ulong accesses, ulong stride, ulong offset) {
    return first + TILE_WORDS <= accesses && (first + TILE_WORDS - 1) * stride + offset < count;
}

/* With offset < count, one subtraction is the modulo. */
INLINE ulong wrapped_word(ulong access, ulong count, ulong stride, ulong offset) {
    ulong word = access * stride + offset;
    return word < count ? word : word - count;
}

#if GROUP == 1
/* One access after another would time a CPU's loop, and not its memory. So it takes runs of VECTOR
 * accesses, in several streams. At stride 1 a run is one vector, as a GPU would coalesce it. */
#define FOR_RUNS(run)                                                                              \
    for (uint batch = 0; batch < BATCHES; batch++)                                                 \
        UNROLL                                                                                     \
    for (uint i = 0, run; run = vector_in_tile(batch, i) * VECTOR, i < BATCH; i++)

/* Asks for the cache lines that the stream will reach 512 bytes on, or one run on. */
INLINE void prefetch_run(global const uint *words, ulong stride) {
    const ulong line_words = 16, spacing = max(stride, line_words), span = VECTOR * stride;
    for (ulong at = 0; at < span; at += spacing)
        prefetch_line(words + max(span, 128ul) + at);
}

INLINE uint read_runs(global const uint *words, ulong stride) {
    uint sum = 0;
    FOR_RUNS(run) {
        global const uint *word = words + run * stride;
        prefetch_run(word, stride);
        UNROLL
        for (uint lane = 0; lane < VECTOR; lane++, word += stride)
            sum += *word;
    }
    return sum;
}

INLINE uint read_plain_tile(global const uint *words, ulong stride) {
    /* The shortest strides have the least time for each load, so their addresses are constants. */
    if (stride > 1)
        return stride == 2   ? read_runs(words, 2)
               : stride == 4 ? read_runs(words, 4)
                             : read_runs(words, stride);
    union {
        vector_t vector;
        uint words[VECTOR];
    } sums = {0};
    FOR_RUNS(run) {
        prefetch_run(words + run, 1);
        sums.vector += PASTE(vload, VECTOR)(0, words + run);
    }
    uint sum = 0;
    UNROLL
    for (uint lane = 0; lane < VECTOR; lane++)
        sum += sums.words[lane];
    return sum;
}

INLINE void write_plain_tile(global uint *words, ulong stride, uint value) {
    FOR_RUNS(run) {
        if (stride == 1) {
            PASTE(vstore, VECTOR)((vector_t)value, 0, words + run);
        } else {
            UNROLL
            for (uint lane = 0; lane < VECTOR; lane++)
                (words + run * stride)[lane * stride] = value;
        }
    }
}
#else
INLINE uint read_plain_tile(global const uint *words, ulong stride) {
    uint sum = 0;
    UNROLL_BY(16)
    for (uint step = 0; step < STEPS * VECTOR; step++)
        sum += words[(get_local_id(0) + step * GROUP) * stride];
    return sum;
}

INLINE void write_plain_tile(global uint *words, ulong stride, uint value) {
    UNROLL_BY(16)
    for (uint step = 0; step < STEPS * VECTOR; step++)
        words[(get_local_id(0) + step * GROUP) * stride] = value;
}
#endif

KERNEL void read_strided(INPUT(source), OUTPUT(checksum), ulong count, ulong accesses, ulong stride,
                         ulong offset) {
    local uint exchange[GROUP];
    global const uint *words = AT(const uint, source);
    ulong first = get_group_id(0) * (ulong)TILE_WORDS;
    uint sum = 0;
    if (is_plain_tile(first, count, accesses, stride, offset))
        sum = read_plain_tile(words + first * stride + offset, stride);
    else
        FOR_WORDS_OF_TILE(access, first, accesses)
            sum += words[wrapped_word(access, count, stride, offset)];
#if GROUP == 1
    barrier(
        CLK_LOCAL_MEM_FENCE); /* or PoCL 7.1 runs the second branch twice, to the kernel's end */
#endif
    add_to_checksum(AT(uint, checksum), sum, exchange);
}

KERNEL void write_strided(OUTPUT(destination), ulong count, ulong accesses, ulong stride,
                          ulong offset, uint value) {
    global uint *words = AT(uint, destination);
    ulong first = get_group_id(0) * (ulong)TILE_WORDS;
    if (is_plain_tile(first, count, accesses, stride, offset))
        write_plain_tile(words + first * stride + offset, stride, value);
    else
        FOR_WORDS_OF_TILE(access, first, accesses)
            words[wrapped_word(access, count, stride, offset)] = value;
}
