/* Runs a launch on the calling thread, one group after another. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    MOST_ITEMS = 1024,    /* in a group */
    MOST_ARGUMENTS = 128, /* of a kernel */
    MOST_LOCAL_KIB = 227, /* of an H100's kernel */
};

/* Each argument has a slot that fits any type. compiler/kernels.py reads them. */
struct slot {
    _Alignas(16) unsigned char bytes[128];
};

struct extent {
    unsigned char *start;
    size_t bytes;
};

struct launch {
    const char *name;
    void (*kernel)(const struct slot *arguments);
    unsigned groups, group_items;
    struct extent local;
    struct slot arguments[MOST_ARGUMENTS];
    struct extent buffers[MOST_ARGUMENTS]; /* empty for any other argument */
};

/* Ends the process, with a message, if the kernel does what a GPU would not forgive. */
void run_launch(const struct launch *next);

#endif
