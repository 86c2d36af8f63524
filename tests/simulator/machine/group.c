/* Schedules a group's work-items, as unkindly as a GPU might.
 *
 * The item that was woken last runs first. So a warp runs on until it meets a barrier, far ahead
 * of the others, and a missing barrier shows. Groups start from their first and their last item
 * by turns. */
#include "group.h"

#include "fibre.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NAMED_BARRIERS = 16,
    EXIT_FAULT = 70, /* EX_SOFTWARE, which bitmill itself never gives */
};

struct item *current;

static const struct launch *launch;
static unsigned group_id;
static struct item items[MOST_ITEMS], *ready;
static struct waiters warps[MOST_ITEMS / WARP_LANES], barriers[NAMED_BARRIERS];
static void *scheduler;

void fault(const char *format, ...) {
    fprintf(stderr, "simulator: kernel %s, group %u", launch->name, group_id);
    if (current)
        fprintf(stderr, ", item %u", current->id);
    fputs(": ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAULT);
}

/* Runs the next ready item or, if there is none, the scheduler. */
static void switch_from(void **stack) {
    current = ready;
    if (current)
        ready = current->next;
    fibre_switch(stack, current ? current->stack : scheduler);
}

static void make_ready(struct item *item) {
    item->next = ready;
    ready = item;
}

void wait_among(struct waiters *waiters, const char *instruction) {
    if (waiters->count++ == 0)
        waiters->last = current;
    current->next = waiters->first;
    waiters->first = current;
    waiters->instruction = current->waits_for = instruction;
    switch_from(&current->stack);
}

void wake(struct waiters *waiters) {
    if (waiters->count == 0)
        return;
    waiters->last->next = ready;
    ready = waiters->first;
    *waiters = (struct waiters){0};
}

void yield_to(struct waiters *waiters) {
    if (waiters->count == 0)
        return;
    make_ready(current);
    wake(waiters);
    switch_from(&current->stack);
}

bool meet(struct waiters *waiters, unsigned count, const char *instruction) {
    if (waiters->count > 0 && waiters->instruction != instruction)
        fault("reached %s while others of its warp wait at %s", instruction, waiters->instruction);
    bool is_last = waiters->count + 1 == count;
    if (is_last)
        wake(waiters);
    else
        wait_among(waiters, instruction);
    return is_last;
}

struct item *meet_warp(const char *instruction, void *operands) {
    size_t warp = current->id / WARP_LANES;
    current->operands = operands;
    return meet(&warps[warp], WARP_LANES, instruction) ? &items[warp * WARP_LANES] : NULL;
}

void twin_bar_sync(unsigned barrier, unsigned count) {
    if (barrier >= NAMED_BARRIERS)
        fault("there is no barrier %u", barrier);
    meet(&barriers[barrier], count ? count : launch->group_items, "a barrier");
}

void twin_trap(void) {
    fault("trap");
}

/* A kernel keeps the low 32 bits of a local pointer, and a matrix descriptor only 18. Those are
 * enough to tell its distance from the start. */
void *local_memory(unsigned address, size_t bytes, unsigned alignment) {
    size_t offset = (address - (uintptr_t)launch->local.start) % ((size_t)1 << 18);
    if (offset + bytes > launch->local.bytes)
        fault("%zu bytes at %zu are outside its %zu of local memory", bytes, offset,
              launch->local.bytes);
    if (address & (alignment - 1))
        fault("local address %zu is not aligned to %u bytes", offset, alignment);
    return launch->local.start + offset;
}

const void *global_memory(unsigned long address, size_t bytes, unsigned alignment) {
    if (address & (alignment - 1))
        fault("global address %#lx is not aligned to %u bytes", address, alignment);
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        struct extent buffer = launch->buffers[i];
        size_t offset = address - (uintptr_t)buffer.start;
        if (offset < buffer.bytes && bytes <= buffer.bytes - offset)
            return buffer.start + offset;
    }
    fault("%zu bytes at %#lx are outside every buffer", bytes, address);
}

void spoil(void *memory, size_t bytes) {
    memset(memory, 0xDB, bytes);
}

/* Names each run of items that wait at the same instruction. */
_Noreturn static void report_deadlock(void) {
    for (unsigned first = 0, end = 0; first < launch->group_items; first = end) {
        const char *instruction = items[first].waits_for;
        while (end < launch->group_items && items[end].waits_for == instruction)
            end++;
        fprintf(stderr, "simulator: items %u to %u %s%s\n", first, end - 1,
                instruction ? "wait at " : "have ended", instruction ? instruction : "");
    }
    fault("deadlock");
}

static void run_item(void) {
    launch->kernel(launch->arguments);
    current->waits_for = NULL;
    switch_from(&current->stack);
}

static void run_group(void) {
    static bool backwards;
    unsigned count = launch->group_items;
    backwards = !backwards;
    if (launch->local.bytes)
        spoil(launch->local.start, launch->local.bytes);
    for (unsigned i = 0; i < count; i++) {
        unsigned id = backwards ? i : count - 1 - i;
        items[id] = (struct item){.stack = fibre_start(id, run_item), .id = id};
        make_ready(&items[id]);
    }

    /* Bulk copies land only when nothing else can happen. */
    while (ready || land_awaited_copy())
        if (ready)
            switch_from(&scheduler);

    for (unsigned id = 0; id < count; id++)
        if (items[id].waits_for)
            report_deadlock();
    finish_bulk_copies();
    finish_copies(count);
    finish_wgmma(count);
}

void run_launch(const struct launch *next) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    launch = next;
    for (group_id = 0; group_id < launch->groups; group_id++)
        run_group();
    pthread_mutex_unlock(&lock);
}

/* The intrinsics on which libclc builds get_local_id, barrier and the like, as compiler/compile.py
 * renames them. Ranges have one dimension. */
#define INTRINSIC(type, name, body)                                                                \
    EXPORTED type nvvm_##name(void);                                                               \
    type nvvm_##name(void) {                                                                       \
        body;                                                                                      \
    }
#define SPECIAL_REGISTER(name, x, y_and_z)                                                         \
    INTRINSIC(unsigned, read_ptx_sreg_##name##_x, return (x))                                      \
    INTRINSIC(unsigned, read_ptx_sreg_##name##_y, return (y_and_z))                                \
    INTRINSIC(unsigned, read_ptx_sreg_##name##_z, return (y_and_z))

SPECIAL_REGISTER(tid, current->id, 0)
SPECIAL_REGISTER(ntid, launch->group_items, 1)
SPECIAL_REGISTER(ctaid, group_id, 0)
SPECIAL_REGISTER(nctaid, launch->groups, 1)
INTRINSIC(void, barrier0, twin_bar_sync(0, 0))
INTRINSIC(void, membar_cta, )
