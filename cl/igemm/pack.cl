/* Packs a caller's matrix (see lib/packed.cl and igemm/problem.cl) on any device. An item works on
 * runs (igemm/runs.cl). */
#include "igemm/piece.cl"
#include "igemm/runs.cl"

struct code_format {
    uint bits, bias, allowed, shift;
};

#define CODE_FORMAT ((struct code_format){bits, bias * EACH_BYTE, allowed * EACH_BYTE, shift})

/* Turns a run's first `terms` bytes into codes and stores them. Returns their sum. */
INLINE uint pack_run(uint words[WORDS], int terms, struct code_format format, struct packed to,
                     uint line, uint run, global uint *fault) {
    UNROLL
    for (int i = 0; i < WORDS; i++)
        words[i] = ((words[i] & 0x7F7F7F7F) + format.bias) ^ (words[i] & 0x80808080);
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
    if (seen & ~format.allowed)
        atomic_min(fault, line);

    if (format.bits == 8) {
        UNROLL
        for (uint i = 0; i < WORDS; i++)
            words[i] >>= format.shift;
        store_bytes(to, line, run, words);
        UNROLL
        for (uint i = 0; i < WORDS; i++)
            sum += (words[i] & 0x00FF00FF) + (words[i] >> 8 & 0x00FF00FF);
        return (sum & 0xFFFF) + (sum >> 16);
    }
    global uint *word = plane_word(to, 0, line, run);
    for (uint plane = 0; plane < format.bits;
         plane++, word += (ulong)to.chunks * to.groups * CORE_BYTES / 4) {
        uint bits = plane_of(words, plane + format.shift);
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
        sum += pack_run(words, present, CODE_FORMAT, to, line, first_run + run, AT(uint, fault));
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

#ifdef cl_intel_required_subgroup_size
/* Intel's GPUs lack the registers for four runs, so there an item takes one at a time. */
#define RUNS_AT_ONCE 1

INLINE void load_columns(uint words[1][WORDS], global const uchar *from, ulong ld, int present,
                         int lines, uint odd, int nth) {
    int line = OWN_LINE(nth) + odd;
    UNROLL
    for (int term = 0; term < 32; term++, from += ld) {
        uint byte = term < present && line < lines ? from[line] : 0;
        words[0][term / 4] = term % 4 ? words[0][term / 4] | byte << 8 * (term % 4) : byte;
    }
}
#else
#define RUNS_AT_ONCE 4

/* Loads a run of the item's lines, from its nth on. There are `present` rows of `lines` bytes. */
INLINE void load_columns(uint words[4][WORDS], global const uchar *from, ulong ld, int present,
                         int lines, uint odd, int nth) {
    uint loaded[32];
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
}
#endif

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
        UNROLL_BY(1)
        for (int nth = 0; nth < 4; nth += RUNS_AT_ONCE) {
            uint words[RUNS_AT_ONCE][WORDS];
            load_columns(words, from, ld, present, lines, odd, nth);
            UNROLL
            for (int j = 0; j < RUNS_AT_ONCE; j++) {
                int line = OWN_LINE(nth + j) + odd;
                uint sum = pack_run(words[j], line < lines ? present : 0, CODE_FORMAT, to,
                                    first_line + line, first_run + run, AT(uint, fault));
                /* An index that varies would move the sums from registers to memory. */
                UNROLL
                for (int i = 0; i < 4; i++)
                    sums[i] += i == nth + j ? sum : 0;
            }
        }
    }
    UNROLL
    for (uint j = 0; j < 4; j++)
        atomic_add(to.sums + first_line + OWN_LINE(j) + odd, sums[j]);
}
