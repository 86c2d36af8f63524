#include "mask.h"

#include <stdlib.h>
#include <string.h>

static size_t mask_bytes(size_t count) {
    return divide_up(count, MASK_WORD_BITS) * sizeof(uint32_t);
}

static void destroy_mask(struct shared *shared) {
    struct mask *mask = (struct mask *)shared;
    if (mask->on_device.buffer)
        clReleaseMemObject(mask->on_device.buffer);
    free(mask);
}

struct mask *mask_of_none(bitmill_error *error, size_t count) {
    struct mask *mask = allocate(error, sizeof *mask + mask_bytes(count), 1);
    if (mask) {
        shared_init(&mask->shared, destroy_mask);
        mask->count = count;
    }
    return mask;
}

struct mask *mask_copy(bitmill_error *error, const struct mask *mask, size_t first, size_t count) {
    struct mask *copy = mask_of_none(error, count);
    if (!copy)
        return NULL;
    if (mask)
        memcpy(copy->words, mask->words + first / MASK_WORD_BITS, mask_bytes(count));
    else
        memset(copy->words, 0xFF, mask_bytes(count));
    copy->live_count = live_among(mask, first, count);
    return copy;
}

void mask_set(struct mask *mask, size_t ordinal, bool live) {
    if (is_live(mask, ordinal) == live)
        return;
    mask->words[ordinal / MASK_WORD_BITS] ^= 1U << ordinal % MASK_WORD_BITS;
    mask->live_count = live ? mask->live_count + 1 : mask->live_count - 1;
}

size_t live_among(const struct mask *mask, size_t first, size_t count) {
    if (!mask)
        return count;
    if (count == mask->count)
        return mask->live_count;
    size_t live = 0;
    for (size_t ordinal = first, end = first + count; ordinal < end;) {
        if (ordinal % MASK_WORD_BITS == 0 && end - ordinal >= MASK_WORD_BITS) {
            live += (size_t)__builtin_popcount(mask->words[ordinal / MASK_WORD_BITS]);
            ordinal += MASK_WORD_BITS;
        } else {
            live += is_live(mask, ordinal++);
        }
    }
    return live;
}

void mask_upload(struct job *job, struct mask *mask) {
    if (!mask || mask->on_device.buffer)
        return;
    mask->on_device = job_lasting(job, mask_bytes(mask->count));
    job_send(job, mask->on_device, mask->words, mask_bytes(mask->count));
}
