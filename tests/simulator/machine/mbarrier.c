/* mbarrier, and the bulk copies (TMA) that report to one.
 *
 * A copy spoils its destination at once. It lands only when some item waits for its barrier and no
 * item can run. An arrival that completes a phase lets the waiters run first, so a stage that is
 * released too early is overwritten at once. */
#include "group.h"

#include <string.h>

enum {
    MOST_BARRIERS = 128,
    MOST_COPIES = 1024,
    MOST_COUNT = (1 << 20) - 1, /* of arrivals, and of bytes */
};

/* A phase completes when no arrivals and no bytes are outstanding. */
static struct mbarrier {
    unsigned address, arrivals, parity;
    long arrivals_left, bytes_left;
    struct waiters waiters;
} barriers[MOST_BARRIERS];

static struct copy {
    void *to;
    const void *from;
    unsigned bytes;
    struct mbarrier *barrier;
} copies[MOST_COPIES];

static unsigned barrier_count, copy_count;

/* A barrier's word in local memory holds its place in `barriers`. */
static uint64_t *word_at(unsigned address) {
    return local_memory(address, sizeof(uint64_t), sizeof(uint64_t));
}

static bool is_barrier(unsigned address) {
    uint64_t place = *word_at(address);
    return place < barrier_count && barriers[place].address == address;
}

static struct mbarrier *barrier_at(unsigned address) {
    if (!is_barrier(address))
        fault("an mbarrier was never initialised, or has been overwritten");
    return &barriers[*word_at(address)];
}

void twin_mbarrier_init(unsigned address, unsigned arrivals) {
    if (arrivals == 0 || arrivals > MOST_COUNT)
        fault("an mbarrier cannot count %u arrivals", arrivals);
    if (!is_barrier(address)) {
        if (barrier_count == MOST_BARRIERS)
            fault("more than %d mbarriers", MOST_BARRIERS);
        *word_at(address) = barrier_count++;
    }
    barriers[*word_at(address)] =
        (struct mbarrier){.address = address, .arrivals = arrivals, .arrivals_left = arrivals};
}

static bool completes_phase(struct mbarrier *barrier) {
    if (barrier->arrivals_left > 0 || barrier->bytes_left != 0)
        return false;
    barrier->parity ^= 1;
    barrier->arrivals_left = barrier->arrivals;
    return true;
}

void twin_mbarrier_expect(unsigned address, unsigned bytes) {
    struct mbarrier *barrier = barrier_at(address);
    barrier->bytes_left += bytes;
    if (barrier->bytes_left > MOST_COUNT)
        fault("an mbarrier cannot expect %ld bytes", barrier->bytes_left);
}

void twin_mbarrier_arrive(unsigned address, unsigned arrivals) {
    struct mbarrier *barrier = barrier_at(address);
    barrier->arrivals_left -= arrivals;
    if (barrier->arrivals_left < 0)
        fault("an mbarrier got more than its %u arrivals in one phase", barrier->arrivals);
    if (completes_phase(barrier))
        yield_to(&barrier->waiters);
}

/* try_wait may give up after a time. This one never does, and a deadlock is reported instead. */
void twin_mbarrier_wait(unsigned address, unsigned parity) {
    struct mbarrier *barrier = barrier_at(address);
    if (parity > 1)
        fault("%u is not a parity", parity);
    while (barrier->parity == parity)
        wait_among(&barrier->waiters, "mbarrier.try_wait");
}

void twin_cp_async_bulk(unsigned address, unsigned long source, unsigned bytes, unsigned mbarrier) {
    if (bytes % 16)
        fault("a bulk copy of %u bytes is not a multiple of 16", bytes);
    if (copy_count == MOST_COPIES)
        fault("more than %d bulk copies are in flight", MOST_COPIES);
    struct copy copy = {.to = local_memory(address, bytes, 16),
                        .from = global_memory(source, bytes, 16),
                        .bytes = bytes,
                        .barrier = barrier_at(mbarrier)};
    spoil(copy.to, bytes);
    copies[copy_count++] = copy;
}

/* Just one, and the newest: copies keep no order. */
bool land_awaited_copy(void) {
    for (unsigned at = copy_count; at-- > 0;) {
        struct copy copy = copies[at];
        if (copy.barrier->waiters.count == 0)
            continue;
        memmove(copies + at, copies + at + 1, (--copy_count - at) * sizeof copy);
        memcpy(copy.to, copy.from, copy.bytes);
        copy.barrier->bytes_left -= copy.bytes;
        if (completes_phase(copy.barrier))
            wake(&copy.barrier->waiters);
        return true;
    }
    return false;
}

void finish_bulk_copies(void) {
    if (copy_count > 0)
        fault("ended with a bulk copy in flight, which could land in the next group's memory");
    barrier_count = 0;
}
