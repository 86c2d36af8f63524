/* What the host knows of some rows: their numbers, their ids, and perhaps the rows themselves.
 *
 * A row's ordinal is its place in the block. Numbers rise with ordinals, so either breaks a tie. */
#ifndef INDEX_BLOCK_H
#define INDEX_BLOCK_H

#include "shared.h"

struct row_block {
    size_t count;
    uint64_t first_row;
    const uint64_t *numbers; /* of each row; NULL where they run on from `first_row` */
    const char *rows;        /* any alignment; the ignored bits of a last byte may hold anything */
    size_t pitch;
    const char *id_text; /* NULL without ids */
    const uint64_t
        *id_starts;       /* where each row's id starts in the text; each ends in a zero byte */
    struct shared *owner; /* keeps all of that memory alive; NULL if the caller does */
};

static inline uint64_t number_at(const struct row_block *block, size_t ordinal) {
    return block->numbers ? block->numbers[ordinal] : block->first_row + ordinal;
}

static inline const char *id_at(const struct row_block *block, size_t ordinal) {
    return block->id_text ? block->id_text + block->id_starts[ordinal] : NULL;
}

/* How many of the block's rows have a lower number. */
size_t rows_below(const struct row_block *block, uint64_t number);

/* Some of the block's rows, in the same memory. It takes no reference. */
struct row_block block_slice(const struct row_block *block, size_t first, size_t count);

/* Collects numbers and ids into a block with memory of its own. Announce every row with
 * `labels_expect`, open it, and then append the same rows in the same order. */
struct labels {
    struct row_block block;
    size_t expected, text_bytes;
    uint64_t last_number;
    uint64_t *numbers, *id_starts;
    char *text;
};

void labels_expect(struct labels *labels, uint64_t number, const char *id);
bool labels_open(struct labels *labels, bitmill_error *error);
void labels_append(struct labels *labels, uint64_t number, const char *id);

#endif
