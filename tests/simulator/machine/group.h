/* The running group, for the twins. Each work-item is a fibre, which runs until it must wait. */
#ifndef GROUP_H
#define GROUP_H

#include "basics.h"
#include "machine.h"
#include "twins.h"

enum {
    WARP_LANES = 32,
    WARPGROUP_ITEMS = 128,
};

struct item {
    void *stack;
    struct item *next;     /* in the list that it is on */
    const char *waits_for; /* an instruction; NULL once it has ended */
    void *operands;        /* of that instruction, for the last item that reaches it */
    unsigned id;
};

/* Items that wait for the same thing. */
struct waiters {
    struct item *first, *last;
    const char *instruction;
    unsigned count;
};

extern struct item *current;

/* Suspends the current item until `wake`. */
void wait_among(struct waiters *waiters, const char *instruction);

/* They run as soon as the current item waits or ends. */
void wake(struct waiters *waiters);

/* The same, but they run at once. */
void yield_to(struct waiters *waiters);

/* Waits until `count` items have come. Returns true to the last of them, which then does the
 * instruction's work for all, before any other runs again. */
bool meet(struct waiters *waiters, unsigned count, const char *instruction);

/* The same for the current item's warp. The last lane gets the first of the warp's items. */
struct item *meet_warp(const char *instruction, void *operands);

/* Checked accesses to memory. */
void *local_memory(unsigned address, size_t bytes, unsigned alignment);
const void *global_memory(unsigned long address, size_t bytes, unsigned alignment);

/* Fills memory whose contents a GPU would leave undefined. */
void spoil(void *memory, size_t bytes);

_Noreturn void fault(const char *format, ...) PRINTF_LIKE(1, 2);

/* What the group needs of the asynchronous units, whose state lasts for one group. */
bool land_awaited_copy(void); /* false if there is none */
void finish_bulk_copies(void);
void finish_copies(unsigned items);
void finish_wgmma(unsigned items);

#endif
