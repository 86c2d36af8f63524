/* Packing on a CPU from a source whose columns are the lines. An item takes TILE_N of them, so that
 * it reads long runs of memory, eight rows side by side. A vector holds one term of a strip of
 * lines.
 *
 * A chunk's sixteen bytes first wait as sixteen such vectors, and are then transposed. For planes,
 * the bits of each eight terms are gathered before that, which leaves less to keep and to move. */
#include "igemm/cpu_span.cl"

#define STRIP_LINES RUN_BYTES
#define STRIPS (TILE_N / STRIP_LINES)
#define STEP_TERMS 8
#define SPAN_STEPS (SPAN_TERMS / STEP_TERMS)

struct strip {
    ulong4 seen;                /* the bits that each line's codes have had */
    struct byte_sums span_sums; /* which would overflow in time */
    uint16 sums[2];             /* of the even lines and of the odd */
};

INLINE void load_step(ulong4 bytes[STEP_TERMS], global const uchar *from, ulong ld, uint terms,
                      uint lines, ulong4 padding, global const uchar *end) {
    if (terms == STEP_TERMS && lines == STRIP_LINES) {
        UNROLL
        for (uint i = 0; i < STEP_TERMS; i++)
            bytes[i] = load_run(from + i * ld);
        return;
    }
    ulong4 ragged[STEP_TERMS];
    UNROLL_BY(1)
    for (uint i = 0; i < STEP_TERMS; i++)
        ragged[i] = load_ragged_run(from + i * ld, i < terms ? lines : 0, padding, end);
    UNROLL
    for (uint i = 0; i < STEP_TERMS; i++)
        bytes[i] = ragged[i];
}

/* Each byte of the eight vectors is a row of an 8 x 8 matrix of bits. This exchanges the
 * off-diagonal corners of each square of twice `size`, within the first `count` rows. */
INLINE void exchange_corners(ulong4 rows[STEP_TERMS], uint count, uint size, uchar low_columns) {
    UNROLL
    for (uint i = 0; i < count; i++) {
        if (i & size)
            continue;
        ulong4 unlike = (rows[i] >> size ^ rows[i + size]) & EVERY_BYTE(low_columns);
        rows[i] ^= unlike << size;
        rows[i + size] ^= unlike;
    }
}

/* Transposes those matrices, so that vector i holds bit i of each code. Narrow codes leave corners
 * empty, and a copy does for an exchange. */
INLINE void codes_to_planes(ulong4 rows[STEP_TERMS], uint width) {
    if (width > 4) {
        exchange_corners(rows, 8, 4, 0x0F);
        exchange_corners(rows, 8, 2, 0x33);
        exchange_corners(rows, 8, 1, 0x55);
        return;
    }
    UNROLL
    for (uint i = 0; i < 4; i++)
        rows[i] |= rows[i + 4] << 4;
    exchange_corners(rows, 4, 2, 0x33);
    exchange_corners(rows, 4, 1, 0x55);
}

/* Turns a step's bytes into codes, tallies them, and leaves them waiting as bytes of chunks. */
INLINE void pack_step(ulong4 waiting[][HALF_BYTES], struct strip *strip, const struct share *own,
                      uint step, ulong4 codes[STEP_TERMS]) {
    ulong4 seen = strip->seen;
    struct byte_sums sums = strip->span_sums;
    UNROLL
    for (uint i = 0; i < STEP_TERMS; i++) {
        codes[i] = add_bytewise(codes[i], own->bias);
        seen |= codes[i];
        add_to_byte_sums(&sums, codes[i]);
    }
    strip->seen = seen;
    strip->span_sums = sums;

    if (own->bits == 8) {
        UNROLL
        for (uint i = 0; i < STEP_TERMS; i++)
            waiting[0][step % 2 * STEP_TERMS + i] = codes[i] >> own->shift;
        return;
    }
    codes_to_planes(codes, own->bits + own->shift);
    waiting[0][step] = own->shift ? codes[1] : codes[0];
    UNROLL
    for (uint plane = 1; plane < 7 && plane < own->bits; plane++)
        waiting[plane][step] = codes[plane];
}

/* Stores a chunk of each of a strip's first `lines`. */
INLINE void store_chunks(global uint4 *to, size_t group_pitch, uint lines,
                         const ulong4 bytes[HALF_BYTES]) {
    UNROLL
    for (uint last = 0; last < 2; last++) {
        ulong4 chunks[GROUP_LINES];
        transpose_halves(chunks, bytes, last);
        UNROLL
        for (uint group = last; group < 4 && group * GROUP_LINES < lines; group += 2) {
            UNROLL
            for (uint i = 0; i < GROUP_LINES; i++)
                to[group * group_pitch + i] = as_uint4(group < 2 ? chunks[i].lo : chunks[i].hi);
            prefetch_core(to + group * group_pitch + GROUP_LINES);
        }
    }
}

KERNEL void pack_columns(PIECE) {
    uint tile = get_group_id(0), across = DIVIDE_UP(to_lines, TILE_N);
    const struct share own = SHARE(tile % across * TILE_N, TILE_N, tile / across);
    global const uchar *rows = AT(const uchar, source), *end = rows + (terms - 1) * ld + to_lines;
    uint count = DIVIDE_UP(own.lines, STRIP_LINES);
    struct strip strips[STRIPS];
    for (uint i = 0; i < count; i++)
        strips[i] = (struct strip){0};

    /* Bytes fill a chunk every two steps, and planes all of theirs at the end of a span. */
    uint planes = bits == 8 ? 1 : bits, chunk_steps = bits == 8 ? 2 : SPAN_STEPS;
    ulong4 waiting[STRIPS * 7][HALF_BYTES];
    struct target targets[STRIPS];
    for (uint span = own.first_span; span < own.end_span; span++) {
        for (uint i = 0; i < count; i++)
            targets[i] = target_of(&own, span, own.top + i * STRIP_LINES);
        uint steps = bits == 8 ? 2 * targets[0].cores : SPAN_STEPS;
        for (uint step = 0; step < steps; step++) {
            uint term = span * SPAN_TERMS + step * STEP_TERMS;
            uint present = count_from(term, terms, STEP_TERMS);
            bool fills_chunks = (step + 1) % chunk_steps == 0;
            global const uchar *from = rows + term * ld + own.top;
            for (uint i = 0, line = own.top; i < count;
                 i++, line += STRIP_LINES, from += STRIP_LINES) {
                /* Two strips share a cache line, so each asks for half of the next step's rows. */
                UNROLL
                for (uint row = 0; row < STEP_TERMS / 2; row++)
                    prefetch_line(from + (STEP_TERMS + 2 * row + i % 2) * ld);
                ulong4 bytes[STEP_TERMS];
                load_step(bytes, from, ld, present, count_from(line, to_lines, STRIP_LINES),
                          own.padding, end);
                pack_step(waiting + i * planes, &strips[i], &own, step, bytes);
                for (uint plane = 0; fills_chunks && plane < planes; plane++) {
                    struct target to = targets[i];
                    uint core = bits == 8 ? step / 2 : plane;
                    store_chunks(to.at + core * to.pitch, to.group_pitch,
                                 own.top + own.lines - line, waiting[i * planes + plane]);
                }
            }
        }
        for (uint i = 0; i < count; i++) {
            strips[i].sums[0] += convert_uint16(even_sums(strips[i].span_sums));
            strips[i].sums[1] += convert_uint16(strips[i].span_sums.odd);
            strips[i].span_sums = (struct byte_sums){0};
        }
    }

    for (uint line = 0; line < own.lines; line++) {
        const struct strip *strip = &strips[line / STRIP_LINES];
        uint within = line % STRIP_LINES;
        hand_in(&own, own.top + line, ((const uint *)&strip->sums[within % 2])[within / 2],
                ((const uchar *)&strip->seen)[within] & ~allowed);
    }
}
