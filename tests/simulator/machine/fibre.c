#include "fibre.h"

#include "group.h"

#include <sys/mman.h>

enum {
    STACK_BYTES = 256 * 1024,
    PAGE_BYTES = 4096,
    SAVED_REGISTERS = 6,
    /* Stacks that all began at the same place in a page would share a few sets of the cache. */
    STAGGER_BYTES = 9 * 64
};

__asm__(".text\n"
        ".globl fibre_switch\n"
        ".hidden fibre_switch\n"
        "fibre_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi)\n"
        "mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n");

/* Its lowest page stays closed, to catch an overflow. */
static char *map_stack(void) {
    char *stack = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED ||
        mprotect(stack + PAGE_BYTES, STACK_BYTES - PAGE_BYTES, PROT_READ | PROT_WRITE))
        fault("no memory for a work-item's stack");
    return stack;
}

void *fibre_start(unsigned number, void (*entry)(void)) {
    static char *stacks[MOST_ITEMS];
    if (!stacks[number])
        stacks[number] = map_stack();
    char *top = stacks[number] + STACK_BYTES - (size_t)(number % 64) * STAGGER_BYTES;

    /* As fibre_switch would have left it, had `entry` been about to begin. */
    struct frame {
        void *registers[SAVED_REGISTERS];
        void (*resume_at)(void);
        void *entrys_caller;
    } *frame = (struct frame *)top - 1;
    *frame = (struct frame){.resume_at = entry};
    return frame;
}
