/* A binary heap of integers, with the highest at keys[0]. Its user provides the room. */
#ifndef CLUSTER_HEAP_H
#define CLUSTER_HEAP_H

#include <stddef.h>
#include <stdint.h>

struct heap {
    uint64_t *keys;
    size_t count;
};

/* Makes a heap of the first `count` keys. */
void heap_arrange(struct heap *heap, size_t count);

void heap_push(struct heap *heap, uint64_t key);
void heap_pop(struct heap *heap);
void heap_replace_top(struct heap *heap, uint64_t key);

#endif
