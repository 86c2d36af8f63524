/* Grows buffers of bytes and of strings. */
#include "store.h"

#include <stdlib.h>
#include <string.h>

bool store_reserve(struct store *store, size_t bytes, struct input *input) {
    if (bytes <= store->capacity)
        return true;
    /* Geometric growth keeps the time linear, and a small factor lets a file nearly fill memory. */
    size_t capacity = size_sum(bytes, bytes / 8 + 256);
    char *grown = realloc(store->bytes, capacity);
    if (!grown)
        return input_fail(input, "does not fit in memory");
    store->bytes = grown;
    store->capacity = capacity;
    return true;
}

char *store_text(struct text_store *store, const char *text, size_t length, struct input *input) {
    size_t *start = store_extend(&store->starts, sizeof *start, input);
    char *copy = start ? store_extend(&store->texts, length + 1, input) : NULL;
    if (!copy)
        return NULL;
    *start = (size_t)(copy - store->texts.bytes);
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

void text_store_free(struct text_store *store) {
    free(store->texts.bytes);
    free(store->starts.bytes);
}
