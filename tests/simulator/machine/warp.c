/* Instructions that exchange values between the lanes of a warp. */
#include "group.h"

/* Gives every lane the values of all. They last until the caller next waits. */
static const unsigned *gather(const char *instruction, unsigned value, unsigned mask) {
    /* A lane may bring its next value before another has read these, so there are two sets. */
    static unsigned values[MOST_ITEMS / WARP_LANES][2][WARP_LANES];
    static bool turns[MOST_ITEMS / WARP_LANES];
    if (mask != UINT32_MAX)
        fault("%s has the mask %#x; only whole warps are simulated", instruction, mask);
    unsigned warp = current->id / WARP_LANES;
    unsigned *set = values[warp][turns[warp]];
    set[current->id % WARP_LANES] = value;
    if (meet_warp(instruction, NULL))
        turns[warp] = !turns[warp];
    return set;
}

void twin_bar_warp(unsigned mask) {
    gather("bar.warp.sync", 0, mask);
}

unsigned twin_shfl(enum twin_shuffle mode, unsigned value, unsigned lane, unsigned clamp,
                   unsigned mask) {
    const unsigned *values = gather("shfl.sync", value, mask);
    int own = (int)(current->id % WARP_LANES);
    int given = (int)(lane % WARP_LANES);

    /* `clamp` cuts the warp into segments: its second byte has the bits that number them. */
    int segment_bits = (int)(clamp >> 8 & 31);
    int first = own & segment_bits;
    int limit = first | ((int)(clamp & 31) & ~segment_bits);
    const int sources[] = {[TWIN_SHUFFLE_IDX] = first | (given & ~segment_bits),
                           [TWIN_SHUFFLE_BFLY] = own ^ given,
                           [TWIN_SHUFFLE_UP] = own - given,
                           [TWIN_SHUFFLE_DOWN] = own + given};
    int source = sources[mode];
    bool in_range = mode == TWIN_SHUFFLE_UP ? source >= limit : source <= limit;
    return in_range ? values[source] : value;
}

unsigned twin_ballot(unsigned predicate, unsigned mask) {
    const unsigned *votes = gather("vote.sync", predicate, mask);
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        ballot |= votes[lane] << lane;
    return ballot;
}

static unsigned reduce(enum twin_reduction reduction, unsigned a, unsigned b) {
    switch (reduction) {
    case TWIN_REDUCE_ADD:
        return a + b;
    case TWIN_REDUCE_AND:
        return a & b;
    case TWIN_REDUCE_OR:
        return a | b;
    case TWIN_REDUCE_XOR:
        return a ^ b;
    case TWIN_REDUCE_MIN_U32:
        return a < b ? a : b;
    case TWIN_REDUCE_MAX_U32:
        return a > b ? a : b;
    case TWIN_REDUCE_MIN_S32:
        return (int)a < (int)b ? a : b;
    default:
        return (int)a > (int)b ? a : b;
    }
}

unsigned twin_redux(enum twin_reduction reduction, unsigned value, unsigned mask) {
    const unsigned *values = gather("redux.sync", value, mask);
    unsigned result = values[0];
    for (unsigned lane = 1; lane < WARP_LANES; lane++)
        result = reduce(reduction, result, values[lane]);
    return result;
}

struct matrix_load {
    unsigned *registers;
    unsigned address;
};

/* Lane 8i + r names row r of matrix i, and its four words go to register i of lanes 4r on. */
void twin_ldmatrix(unsigned *registers, unsigned matrices, unsigned address) {
    struct matrix_load own = {.address = address};
    own.registers = registers;
    const struct item *lanes = meet_warp("ldmatrix", &own);
    for (unsigned row = 0; lanes && row < 8 * matrices; row++) {
        const struct matrix_load *naming = lanes[row].operands;
        const unsigned *words = local_memory(naming->address, 16, 16);
        for (unsigned word = 0; word < 4; word++) {
            const struct matrix_load *receiving = lanes[row % 8 * 4 + word].operands;
            receiving->registers[row / 8] = words[word];
        }
    }
}
