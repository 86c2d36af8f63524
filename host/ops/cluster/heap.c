#include "heap.h"

static void sift_down(struct heap *heap, size_t place, uint64_t key) {
    uint64_t *keys = heap->keys;
    for (size_t child = 2 * place + 1; child < heap->count; child = 2 * place + 1) {
        child += child + 1 < heap->count && keys[child + 1] > keys[child];
        if (keys[child] <= key)
            break;
        keys[place] = keys[child];
        place = child;
    }
    keys[place] = key;
}

void heap_arrange(struct heap *heap, size_t count) {
    heap->count = count;
    for (size_t place = count / 2; place-- > 0;)
        sift_down(heap, place, heap->keys[place]);
}

void heap_push(struct heap *heap, uint64_t key) {
    size_t place = heap->count++;
    for (; place > 0 && heap->keys[(place - 1) / 2] < key; place = (place - 1) / 2)
        heap->keys[place] = heap->keys[(place - 1) / 2];
    heap->keys[place] = key;
}

void heap_pop(struct heap *heap) {
    heap->count--;
    sift_down(heap, 0, heap->keys[heap->count]);
}

void heap_replace_top(struct heap *heap, uint64_t key) {
    sift_down(heap, 0, key);
}
