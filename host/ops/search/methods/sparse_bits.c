#include "sparse_bits.h"

#include "parallel.h"

#include <bitmill/search.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = 128,     /* whose sums fit in a few registers, and whose columns fit in a cache */
    FEWEST_QUERIES = 128, /* that repay spreading the rows out */
    BITS_PER_SET_BIT = 16 /* at least, on average */
};

#define MOST_COLUMN_BYTES (64 * MIB)

bool are_sparse(const uint32_t *weights, size_t count, size_t length, size_t rows) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    return count >= FEWEST_QUERIES && total * BITS_PER_SET_BIT <= count * length &&
           length * round_up(rows, BLOCK_ROWS) <= MOST_COLUMN_BYTES;
}

/* The set bits of a row, from the byte `first` on, of which it takes at most eight. */
static uint64_t word_at(const struct host_vectors *rows, size_t row, size_t first) {
    const uint8_t *bytes = (const uint8_t *)rows->at + row * rows->pitch + first;
    size_t left = row_bytes_of(&rows->format) - first;
    uint64_t word = 0;
    if (left > sizeof word) {
        memcpy(&word, bytes, sizeof word);
        return word;
    }
    for (size_t i = 0; i < left; i++)
        word |= (uint64_t)(bytes[i] & (i + 1 < left ? 0xFFU : last_byte_mask(&rows->format)))
                << 8 * i;
    return word;
}

/* Includes a last byte's unused bits, since those may be its low ones. */
static size_t column_count(const struct row_format *format) {
    return 8 * row_bytes_of(format);
}

struct sparse_queries sparse_queries_open(const struct host_vectors *queries,
                                          const uint32_t *weights, size_t most_rows,
                                          bitmill_error *error) {
    struct sparse_queries sparse = {.count = queries->count};
    size_t columns = column_count(&queries->format);
    sparse.starts = allocate(error, sparse.count + 1, sizeof *sparse.starts);
    if (!sparse.starts || error->status)
        return sparse;
    for (size_t query = 0; query < sparse.count; query++)
        sparse.starts[query + 1] = sparse.starts[query] + weights[query];
    sparse.bits = allocate(error, sparse.starts[sparse.count], sizeof *sparse.bits);
    if (!sparse.bits)
        return sparse;
    for (size_t query = 0; query < sparse.count; query++) {
        size_t at = sparse.starts[query], end = sparse.starts[query + 1];
        for (size_t first = 0; first < columns; first += 64)
            for (uint64_t word = word_at(queries, query, first / 8); word && at < end;
                 word &= word - 1)
                sparse.bits[at++] = (uint16_t)(first + (size_t)__builtin_ctzll(word));
    }
    sparse.columns = allocate(error, round_up(most_rows, BLOCK_ROWS), columns);
    return sparse;
}

void sparse_queries_close(struct sparse_queries *queries) {
    free(queries->starts);
    free(queries->bits);
    free(queries->columns);
}

/* The arguments of find_keys_of_block. */
struct task {
    const struct sparse_queries *queries;
    const struct host_vectors *rows;
    uint32_t *row_weights;
    float *keys;
    size_t pitch;
};

/* Updates a block's keys for up to 255 more of a query's bits. Each bit raises the key of a row
 * that has it by one, and lowers the others by one. */
WITH_WIDE_VECTORS static void add_query_bits(float *keys, const float *before,
                                             const uint8_t *columns, const uint16_t *bits,
                                             size_t count) {
    typedef uint8_t bytes __attribute__((vector_size(32), aligned(1), may_alias));
    bytes sums[BLOCK_ROWS / sizeof(bytes)] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < COUNT_OF(sums); part++)
            sums[part] += ((const bytes *)(columns + (size_t)bits[i] * BLOCK_ROWS))[part];
    uint8_t common[BLOCK_ROWS];
    memcpy(common, sums, sizeof common);
    for (size_t row = 0; row < BLOCK_ROWS; row++)
        keys[row] = before[row] + (float)(2 * common[row] - (int)count);
}

static void find_keys_of_block(void *user, size_t first_row, size_t end_row) {
    const struct task *task = user;
    const struct sparse_queries *queries = task->queries;
    size_t column_total = column_count(&task->rows->format);
    uint8_t *columns =
        memset(queries->columns + first_row * column_total, 0, BLOCK_ROWS * column_total);
    float empty_keys[BLOCK_ROWS] = {0}; /* of a query that has no set bit */
    for (size_t row = first_row; row < end_row; row++) {
        uint32_t weight = 0;
        for (size_t first = 0; first < column_total; first += 64)
            for (uint64_t word = word_at(task->rows, row, first / 8); word;
                 word &= word - 1, weight++)
                columns[(first + (size_t)__builtin_ctzll(word)) * BLOCK_ROWS + row - first_row] = 1;
        task->row_weights[row] = weight;
        empty_keys[row - first_row] = (float)(BITMILL_MAX_SEARCH_BITS - weight);
    }
    for (size_t query = 0; query < queries->count; query++) {
        float *keys = task->keys + query * task->pitch + first_row;
        const float *before = empty_keys;
        size_t at = queries->starts[query], end = queries->starts[query + 1];
        do {
            size_t count = smaller(end - at, UINT8_MAX);
            add_query_bits(keys, before, columns, queries->bits + at, count);
            before = keys;
            at += count;
        } while (at < end);
    }
}

void find_sparse_keys(const struct sparse_queries *queries, const struct host_vectors *rows,
                      uint32_t *row_weights, float *keys, size_t pitch) {
    struct task task = {.queries = queries, .rows = rows, .pitch = pitch};
    task.row_weights = row_weights;
    task.keys = keys;
    parallel_for(rows->count, BLOCK_ROWS, find_keys_of_block, &task);
}
