/* Growable buffers, for readers that learn a file's size only by reading it. */
#ifndef STORE_H
#define STORE_H

#include "input.h"

/* Zero it before use. */
struct store {
    char *bytes; /* for the owner to free */
    size_t used, capacity;
};

/* Ensures a capacity of at least `bytes`. If memory runs out, it fails the input. */
bool store_reserve(struct store *store, size_t bytes, struct input *input);

/* Returns space for `bytes` more at the end, or NULL. */
static inline void *store_extend(struct store *store, size_t bytes, struct input *input) {
    if (store->used + bytes > store->capacity && !store_reserve(store, store->used + bytes, input))
        return NULL;
    store->used += bytes;
    return store->bytes + store->used - bytes;
}

/* Consecutive NUL-terminated strings, and the offset of each. */
struct text_store {
    struct store texts;
    struct store starts; /* of size_t */
};

/* Appends a text. Returns the copy, which is valid until the next call, or NULL. */
char *store_text(struct text_store *store, const char *text, size_t length, struct input *input);

void text_store_free(struct text_store *store);

#endif
