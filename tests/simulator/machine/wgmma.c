/* wgmma. Issuing one only notes its operands. It reads local memory and writes its accumulators
 * as late as it may: in the wait that completes it. */
#include "group.h"
#include "tensor_core.h"

#include <string.h>

enum {
    ROWS = 64,
    MOST_PENDING = 64
};

/* An item's instructions in flight, oldest first. */
static struct queue {
    unsigned count, commits;
    bool fenced;
    struct pending {
        struct twin_wgmma operands;
        unsigned commits_before;
    } at[MOST_PENDING];
} queues[MOST_ITEMS];

static bool in_use;

void twin_scattered_accumulators(void) {
    fault("wgmma's accumulators must be consecutive elements of one array");
}

void twin_wgmma_fence(void) {
    in_use = queues[current->id].fenced = true;
}

void twin_wgmma(const struct twin_wgmma *operands) {
    struct queue *queue = &queues[current->id];
    if (!queue->fenced)
        fault("wgmma.fence must come before the first wgmma");
    if (queue->count == MOST_PENDING)
        fault("more than %d wgmma are in flight", MOST_PENDING);
    queue->at[queue->count++] = (struct pending){*operands, queue->commits};
}

void twin_wgmma_commit(void) {
    in_use = true;
    queues[current->id].commits++;
}

/* A descriptor has three fields of 14 bits, in units of 16 bytes. A core matrix is 16 bytes of each
 * of 8 lines. */
static void read_lines(uint64_t descriptor, unsigned count, union line *lines) {
    unsigned start = (descriptor & 0x3FFF) * 16;
    unsigned to_next_terms = (descriptor >> 16 & 0x3FFF) * 16; /* "leading byte offset" */
    unsigned to_next_lines = (descriptor >> 32 & 0x3FFF) * 16; /* "stride byte offset" */
    if (descriptor >> 46)
        fault("a descriptor asks for swizzling, which is not simulated");
    for (unsigned first = 0; first < count; first += 8) {
        for (size_t half = 0; half < 2; half++) {
            unsigned address = start + first / 8 * to_next_lines + half * to_next_terms;
            const unsigned char *core = local_memory(address, 128, 16);
            for (size_t line = 0; line < 8; line++)
                memcpy(lines[first + line].bytes + 16 * half, core + 16 * line, 16);
        }
    }
}

/* Warp w has rows 16w on, and within them the fragments are those of mma.c. */
static unsigned row_of(unsigned item, unsigned lower) {
    return item / WARP_LANES * 16 + item % WARP_LANES / 4 + 8 * lower;
}

static void check_agreement(const struct twin_wgmma *a, const struct twin_wgmma *b) {
    if (a->product != b->product || a->n != b->n || a->accumulates != b->accumulates ||
        a->a_descriptor != b->a_descriptor || a->b_descriptor != b->b_descriptor)
        fault("the items of a warpgroup gave one wgmma different operands");
}

/* Instruction `at` of the warpgroup whose queues these are. */
static void execute(const struct queue *warpgroup, unsigned at) {
    const struct twin_wgmma *common = &warpgroup[0].at[at].operands;
    unsigned *accumulators[WARPGROUP_ITEMS];
    union line a[ROWS], b[256];
    for (unsigned item = 0; item < WARPGROUP_ITEMS; item++) {
        const struct twin_wgmma *own = &warpgroup[item].at[at].operands;
        check_agreement(own, common);
        accumulators[item] = own->accumulators;
        for (unsigned i = 0; own->a_in_registers && i < 4; i++)
            a[row_of(item, i % 2)].words[i / 2 * 4 + item % 4] = own->a[i];
    }
    if (!common->a_in_registers)
        read_lines(common->a_descriptor, ROWS, a);
    read_lines(common->b_descriptor, common->n, b);

    const size_t pair_bytes = 2 * sizeof(uint32_t);
    for (size_t tile = 0; tile < common->n / TILE_COLUMNS; tile++) {
        uint32_t sums[ROWS][TILE_COLUMNS] = {0};
        for (size_t item = 0; common->accumulates && item < WARPGROUP_ITEMS; item++)
            for (size_t lower = 0; lower < 2; lower++)
                memcpy(&sums[row_of(item, lower)][item % 4 * 2],
                       accumulators[item] + 4 * tile + 2 * lower, pair_bytes);
        multiply_lines(common->product, a, ROWS, b + tile * TILE_COLUMNS, sums);
        for (size_t item = 0; item < WARPGROUP_ITEMS; item++)
            for (size_t lower = 0; lower < 2; lower++)
                memcpy(accumulators[item] + 4 * tile + 2 * lower,
                       &sums[row_of(item, lower)][item % 4 * 2], pair_bytes);
    }
}

void twin_wgmma_wait(unsigned pending) {
    static struct waiters meetings[MOST_ITEMS / WARPGROUP_ITEMS];
    size_t number = current->id / WARPGROUP_ITEMS;
    if (!meet(&meetings[number], WARPGROUP_ITEMS, "wgmma.wait_group"))
        return;
    struct queue *warpgroup = &queues[number * WARPGROUP_ITEMS];
    for (unsigned item = 1; item < WARPGROUP_ITEMS; item++)
        if (warpgroup[item].count != warpgroup->count ||
            warpgroup[item].commits != warpgroup->commits)
            fault("the items of a warpgroup issued different numbers of wgmma or commits");

    unsigned done = 0;
    while (done < warpgroup->count &&
           warpgroup->at[done].commits_before + pending < warpgroup->commits)
        execute(warpgroup, done++);
    for (struct queue *queue = warpgroup; queue < warpgroup + WARPGROUP_ITEMS; queue++) {
        queue->count -= done;
        memmove(queue->at, queue->at + done, queue->count * sizeof *queue->at);
    }
}

void finish_wgmma(unsigned items) {
    for (unsigned id = 0; in_use && id < items; id++) {
        if (queues[id].count > 0)
            fault("item %u ended with a wgmma in flight", id);
        queues[id].commits = 0;
        queues[id].fenced = false;
    }
    in_use = false;
}
