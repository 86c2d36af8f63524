/* Packs a caller's matrix (see lib/packed.cl and igemm/problem.cl), and converts between the two
 * packed forms.
 *
 * An item works on runs: 32 terms of a line, held as eight words of byte codes. A run becomes two
 * chunks of bytes, or one word of each plane. */
#include "igemm/planes.cl"
#include "lib/packed.cl"

INLINE global uint *plane_word(struct packed matrix, uint plane, uint line, uint run) {
    return (global uint *)chunk_at(matrix, plane, line, run / 4) + run % 4;
}

INLINE void store_bytes(struct packed matrix, uint line, uint run, const uint codes[WORDS]) {
    global uint4 *to = chunk_at(matrix, 0, line, 2 * run);
    to[0] = (uint4)(codes[0], codes[1], codes[2], codes[3]);
    to[GROUP_LINES] = (uint4)(codes[4], codes[5], codes[6], codes[7]);
}

/* A code is (byte + bias) >> shift, where byte + bias may have only the `allowed` bits set. It is
 * stored as a byte if `bits` is 8, and else in so many planes. */
struct coding {
    uint bits, bias, allowed, shift;
};

/* What is being packed: `terms` of `lines`, which start at `first_run` of the matrix's. Where
 * they end a line, `runs` includes its padding. `ways` items share a line. */
#define PIECE                                                                                      \
    INPUT(source), ulong ld, uint terms, PACKED(to), uint first_run, uint runs, uint ways,         \
        uint bits, uint bias, uint allowed, uint shift, OUTPUT(fault)
#define CODING ((struct coding){bits, bias * EACH_BYTE, allowed * EACH_BYTE, shift})

/* Turns a run's first `terms` bytes into codes and stores them. Returns their sum. */
INLINE uint pack_run(uint words[WORDS], int terms, struct coding coding, struct packed to,
                     uint line, uint run, global uint *fault) {
    UNROLL
    for (int i = 0; i < WORDS; i++)
        words[i] = ((words[i] & 0x7F7F7F7F) + coding.bias) ^ (words[i] & 0x80808080);
    if (terms < 32) {
        UNROLL
        for (int i = 0; i < WORDS; i++)
            words[i] &= terms >= 4 * i + 4 ? ~0u
                        : terms > 4 * i    ? (1u << 8 * (terms - 4 * i)) - 1
                                           : 0;
    }
    uint seen = 0, sum = 0;
    UNROLL
    for (uint i = 0; i < WORDS; i++)
        seen |= words[i];
    if (seen & ~coding.allowed)
        atomic_min(fault, line);

    if (coding.bits == 8) {
        UNROLL
        for (uint i = 0; i < WORDS; i++)
            words[i] >>= coding.shift;
        store_bytes(to, line, run, words);
        UNROLL
        for (uint i = 0; i < WORDS; i++)
            sum += (words[i] & 0x00FF00FF) + (words[i] >> 8 & 0x00FF00FF);
        return (sum & 0xFFFF) + (sum >> 16);
    }
    global uint *word = plane_word(to, 0, line, run);
    for (uint plane = 0; plane < coding.bits;
         plane++, word += (ulong)to.chunks * to.groups * CORE_BYTES / 4) {
        uint bits = plane_of(words, plane + coding.shift);
        *word = bits;
        sum += popcount(bits) << plane;
    }
    return sum;
}

/* Up to four bytes as one word. */
INLINE uint gather_bytes(global const uchar *from, int count) {
    uint word = 0;
    UNROLL
    for (int i = 0; i < 4; i++)
        word |= i < count ? (uint)from[i] << 8 * i : 0;
    return word;
}

INLINE void load_bytes(uint words[WORDS], global const uchar *from, int terms) {
    if (terms >= 32 && IS_ALIGNED(from, 16)) {
        vstore4(((global const uint4 *)from)[0], 0, words);
        vstore4(((global const uint4 *)from)[1], 1, words);
        return;
    }
    UNROLL
    for (int i = 0; i < WORDS; i++)
        words[i] = gather_bytes(from + 4 * i, terms - 4 * i);
}

/* Each multiplier spreads a nibble's bits over four bytes, in one order or the other. */
INLINE void load_bits(uint words[WORDS], global const uchar *from, int terms, bool high_first) {
    uint bits = gather_bytes(from, DIVIDE_UP(terms, 8));
    UNROLL
    for (uint i = 0; i < WORDS; i++) {
        uint nibble = bits >> 4 * (i ^ high_first) & 15;
        words[i] = (high_first ? nibble * 0x08040201 >> 3 : nibble * 0x00204081) & EACH_BYTE;
    }
}

/* For a source whose rows are the lines; `storage` is a bitmill_storage. Each 32 items take four
 * neighbouring runs of a line group, and so write one whole core of each plane. */
KERNEL void pack_rows(PIECE, uint storage) {
    struct packed to = PACKED_OF(to);
    uint item = get_global_id(0) % 32, unit = get_global_id(0) / 32, sum = 0;
    uint line = unit / (ways / 4) * GROUP_LINES + item / 4;
    if (line >= group_count(to) * GROUP_LINES)
        return;
    global const uchar *row = AT(const uchar, source) + line * ld;
    for (uint run = unit % (ways / 4) * 4 + item % 4; run < runs; run += ways) {
        uint words[WORDS];
        int present = line < to.lines ? clamp((long)terms - 32L * run, 0L, 32L) : 0;
        if (storage == 0)
            load_bytes(words, row + 32 * run, present);
        else
            load_bits(words, row + 4 * run, present, storage == 1);
        sum += pack_run(words, present, CODING, to, line, first_run + run, AT(uint, fault));
    }
    atomic_add(to.sums + line, sum);
}

/* Of a line group's eight bytes, those of the even or of the odd lines, in the order of OWN_LINE.
 */
#define OWN_LINE(j) ((j) % 2 * 4 + (j) / 2 * 2)
INLINE uint alternate_bytes(uint2 bytes, uint odd) {
    uint2 own = bytes >> 8 * odd & 0x00FF00FF;
    return own.x | own.y << 8;
}

/* For a source whose columns are the lines. Two items read the same eight lines at once,
 * and turn four each in registers. Taking alternate lines makes their stores meet in
 * whole sectors. */
KERNEL void pack_columns(PIECE) {
    struct packed to = PACKED_OF(to);
    uint halves = group_count(to) * 2, odd = get_global_id(0) / 4 % 2;
    uint first_line = get_global_id(0) / 4 % halves / 2 * GROUP_LINES;
    uint way = get_global_id(0) / 4 / halves * 4 + get_global_id(0) % 4, sums[4] = {0};
    int lines = to.lines - first_line;
    if (way >= ways)
        return;
    for (uint run = way; run < runs; run += ways) {
        global const uchar *from = AT(const uchar, source) + 32 * run * ld + first_line;
        int present = clamp((long)terms - 32L * run, 0L, 32L);
        uint loaded[32], words[4][WORDS];
        if (present == 32 && lines >= 8 && IS_ALIGNED(from, 8) && ld % 8 == 0) {
            UNROLL
            for (int term = 0; term < 32; term++)
                loaded[term] = alternate_bytes(*(global const uint2 *)(from + term * ld), odd);
        } else {
            UNROLL
            for (int term = 0; term < 32; term++) {
                loaded[term] = 0;
                UNROLL
                for (int j = 0; j < 4; j++)
                    if (term < present && OWN_LINE(j) + (int)odd < lines)
                        loaded[term] |= (uint)from[term * ld + OWN_LINE(j) + odd] << 8 * j;
            }
        }
        UNROLL
        for (uint i = 0; i < WORDS; i++) {
            uint4 turned = transpose_bytes(
                (uint4)(loaded[4 * i], loaded[4 * i + 1], loaded[4 * i + 2], loaded[4 * i + 3]));
            words[0][i] = turned.x;
            words[1][i] = turned.y;
            words[2][i] = turned.z;
            words[3][i] = turned.w;
        }
        UNROLL
        for (int j = 0; j < 4; j++)
            sums[j] += pack_run(words[j], OWN_LINE(j) + (int)odd < lines ? present : 0, CODING, to,
                                first_line + OWN_LINE(j) + odd, first_run + run, AT(uint, fault));
    }
    UNROLL
    for (uint j = 0; j < 4; j++)
        atomic_add(to.sums + first_line + OWN_LINE(j) + odd, sums[j]);
}

/* One group finds the first bad value of a line, and writes its term and its byte. */
KERNEL void find_fault(INPUT(line), ulong stride, uint terms, uint bias, uint allowed,
                       OUTPUT(found)) {
    local uint first;
    if (get_local_id(0) == 0)
        first = terms - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint term = get_local_id(0);
    while (term < terms && !((AT(const uchar, line)[term * stride] + bias) & 255 & ~allowed))
        term += GROUP;
    atomic_min(&first, term);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        vstore2((uint2)(first, AT(const uchar, line)[first * stride]), 0, AT(uint, found));
}

/* The line (x) and run (y) of an item that converts one run. Neighbours take the same core
 * of the planes, and then the same block, which keeps reads and writes together. */
INLINE uint2 own_run(struct packed matrix) {
    uint item = get_global_id(0) % 32, unit = get_global_id(0) / 32, groups = group_count(matrix);
    uint chunk = unit / BLOCK_CHUNKS / groups * BLOCK_CHUNKS + unit % BLOCK_CHUNKS;
    return (uint2)(unit / BLOCK_CHUNKS % groups * GROUP_LINES + item % GROUP_LINES,
                   4 * chunk + item / GROUP_LINES);
}

KERNEL void planes_to_bytes(PACKED(from), PACKED(to)) {
    struct packed from = PACKED_OF(from), to = PACKED_OF(to);
    uint2 own = own_run(to);
    if (own.y >= to.chunks / 2)
        return;
    uint words[WORDS] = {0};
    UNROLL
    for (uint plane = 0; plane < 7; plane++)
        words[plane] = plane < from.planes ? *plane_word(from, plane, own.x, own.y) : 0;
    planes_to_codes(words, 7);
    store_bytes(to, own.x, own.y, words);
}

/* From either form. With `spreads`, plane i of line r becomes line 8r + i of a single plane. */
KERNEL void make_planes(PACKED(from), uint from_bytes, PACKED(to), uint spreads) {
    struct packed from = PACKED_OF(from), to = PACKED_OF(to);
    uint2 own = own_run(from);
    uint codes[WORDS] = {0};
    if (own.y >= 4 * to.chunks || (spreads && own.x >= from.lines))
        return;
    if (from_bytes && own.y < from.chunks / 2) {
        global const uint4 *bytes = chunk_at(from, 0, own.x, 2 * own.y);
        vstore4(bytes[0], 0, codes);
        vstore4(bytes[GROUP_LINES], 1, codes);
    }
    for (uint plane = 0; plane < (spreads ? 8 : to.planes); plane++) {
        uint bits = from_bytes            ? plane_of(codes, plane)
                    : plane < from.planes ? *plane_word(from, plane, own.x, own.y)
                                          : 0;
        *plane_word(to, spreads ? 0 : plane, spreads ? 8 * own.x + plane : own.x, own.y) = bits;
    }
}
