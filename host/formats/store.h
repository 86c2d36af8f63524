/* Memory that grows at its end, for readers that learn a file's size only by reading it. */
#ifndef STORE_H
#define STORE_H

#include "input.h"

/* Starts out zero. */
struct store {
    char *bytes; /* for the owner to free */
    size_t used, capacity;
};

/* Room for at least `bytes` in all. Without it, the input fails. */
bool store_reserve(struct store *store, size_t bytes, struct input *input);

/* `bytes` more at the end, or NULL. */
static inline void *store_extend(struct store *store, size_t bytes, struct input *input) {
    if (store->used + bytes > store->capacity && !store_reserve(store, store->used + bytes, input))
        return NULL;
    store->used += bytes;
    return store->bytes + store->used - bytes;
}

/* Texts end to end, each with its NUL, and where each starts. */
struct text_store {
    struct store texts;
    struct store starts; /* of size_t */
};

/* The copy, which lasts until the next is added; or NULL. */
char *store_text(struct text_store *store, const char *text, size_t length, struct input *input);

void text_store_free(struct text_store *store);

#endif
