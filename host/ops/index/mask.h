/* Which of a segment's rows are live: a bit for each ordinal. NULL stands for all of them.
 *
 * A mask is edited only by the call that makes it, and never changes once that call has ended. */
#ifndef INDEX_MASK_H
#define INDEX_MASK_H

#include "shared.h"

enum {
    MASK_WORD_BITS = 32
};

struct mask {
    struct shared shared;
    size_t count, live_count;
    struct view on_device; /* absent until mask_upload */
    uint32_t words[];
};

static inline bool is_live(const struct mask *mask, size_t ordinal) {
    return !mask || mask->words[ordinal / MASK_WORD_BITS] >> ordinal % MASK_WORD_BITS & 1;
}

/* A new mask in which no row is live. NULL on failure, as for the next. */
struct mask *mask_of_none(bitmill_error *error, size_t count);

/* A new mask for `count` of the rows, from `first` on, which is a multiple of MASK_WORD_BITS. */
struct mask *mask_copy(bitmill_error *error, const struct mask *mask, size_t first, size_t count);

void mask_set(struct mask *mask, size_t ordinal, bool live);

size_t live_among(const struct mask *mask, size_t first, size_t count);

/* Does nothing for NULL, or for a mask that is on the device already. */
void mask_upload(struct job *job, struct mask *mask);

static inline struct view mask_view(const struct mask *mask) {
    return mask ? mask->on_device : (struct view){0};
}

static inline struct shared *mask_owner(struct mask *mask) {
    return mask ? &mask->shared : NULL;
}

#endif
