/* Extracts or inserts a bit field in each word of WORD bits.
 *
 * A group takes one tile (see lib/stream.cl). The arithmetic hides behind the memory traffic, so
 * the job is to move whole vectors. A ragged or misaligned tile goes word by word. */
#include "lib/stream.cl"

#include <bitmill/bits.cl>

#if WORD == 64
typedef ulong word_t;
#else
typedef uint word_t;
#endif

#define LANES (VECTOR * 32 / WORD)
#define TILE (TILE_VECTORS * LANES)

/* Lets a CPU's compiler use vectors even where the output is the input. */
#if GROUP == 1 && defined(__clang__)
#define TURNS_ARE_INDEPENDENT PRAGMA(clang loop vectorize(assume_safety))
#else
#define TURNS_ARE_INDEPENDENT
#endif

enum action {
    EXTRACT,
    EXTRACT_SIGNED,
    INSERT
};

/* Each array that is given stands in for the single value. An absent array points to the input and
 * is not null: a compiler may read it by a masked load, which is very slow on an unmapped page. */
struct operands {
    uint offset, width;
    word_t field;
    bool has_offsets, has_widths, has_fields;
    global const uchar *offsets, *widths;
    global const word_t *fields;
};

INLINE word_t apply(enum action action, word_t word, struct operands with, ulong at) {
    uint offset = with.has_offsets ? with.offsets[at] : with.offset;
    uint width = with.has_widths ? with.widths[at] : with.width;
    if (action == INSERT)
        return PASTE(bitmill_bitinsert, WORD)(word, with.has_fields ? with.fields[at] : with.field,
                                              offset, width);
    return action == EXTRACT ? PASTE(bitmill_bitextract, WORD)(word, offset, width)
                             : (word_t)PASTE(bitmill_bitextract_signed, WORD)(word, offset, width);
}

INLINE void apply_to_tile(enum action action, global const vector_t *from, global vector_t *to,
                          struct operands with, ulong first) {
    for (uint batch = 0; batch < BATCHES; batch++) {
        union {
            vector_t vector;
            word_t words[LANES];
        } loaded[BATCH];
        /* All loads come first: `to` may be `from`, so the compiler cannot move them up itself. */
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            loaded[i].vector = load_vector(from + vector_in_tile(batch, i));
        UNROLL
        for (uint i = 0; i < BATCH; i++) {
            uint at = vector_in_tile(batch, i);
            UNROLL
            for (uint lane = 0; lane < LANES; lane++)
                loaded[i].words[lane] =
                    apply(action, loaded[i].words[lane], with, first + at * LANES + lane);
            store_vector(to + at, loaded[i].vector);
        }
    }
    finish_stores();
}

INLINE void apply_to_words(enum action action, global const word_t *input, global word_t *output,
                           ulong count, struct operands with) {
    ulong first = get_group_id(0) * (ulong)TILE, end = min(first + TILE, count);
    global const vector_t *from = (global const vector_t *)(input + first);
    global vector_t *to = (global vector_t *)(output + first);
    if (end - first < TILE || !IS_ALIGNED(from, sizeof *from) || !IS_ALIGNED(to, sizeof *to)) {
        TURNS_ARE_INDEPENDENT
        for (ulong at = first + get_local_id(0); at < end; at += GROUP)
            output[at] = apply(action, input[at], with, at);
    } else {
        apply_to_tile(action, from, to, with, first);
    }
}

INLINE void apply_to_group(enum action action, global const word_t *input, global word_t *output,
                           ulong count, struct operands with) {
    if (with.has_offsets || with.has_widths || with.has_fields)
        apply_to_words(action, input, output, count, with);
    else /* spelling out the absent arrays lets the compiler drop their tests */
        apply_to_words(action, input, output, count,
                       (struct operands){with.offset, with.width, with.field});
}

#define ARRAY_OR_INPUT(type, name) (IS_GIVEN(name) ? AT(const type, name) : AT(const type, input))

KERNEL void apply_fields(uint is_signed, INPUT(input), OUTPUT(output), ulong count, uint offset,
                         uint width, ulong field, INPUT(offsets), INPUT(widths), INPUT(fields)) {
    struct operands with = {offset,
                            width,
                            (word_t)field,
                            IS_GIVEN(offsets),
                            IS_GIVEN(widths),
                            IS_GIVEN(fields),
                            ARRAY_OR_INPUT(uchar, offsets),
                            ARRAY_OR_INPUT(uchar, widths),
                            ARRAY_OR_INPUT(word_t, fields)};
    global const word_t *from = AT(const word_t, input);
    global word_t *to = AT(word_t, output);
#ifdef INSERTS
    apply_to_group(INSERT, from, to, count, with);
#else
    if (!is_signed)
        apply_to_group(EXTRACT, from, to, count, with);
    else
        apply_to_group(EXTRACT_SIGNED, from, to, count, with);
#endif
}
