/* The search reference: score every row in turn, and sort. */
#include "reference.h"

#include "basics.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Written out because, without a target's own instruction, the built-in is a call for each word. */
static uint64_t ones(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU;
    word += word >> 8;
    word += word >> 16;
    return (word + (word >> 32)) & 0x7F;
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bitmill_score score_pair(const bitmill_index_args *rows, bitmill_metric metric,
                                const uint8_t *x, const uint8_t *y) {
    uint64_t both = 0, either = 0;
    size_t words = rows->bits / 64;
    for (size_t i = 0; i < words; i++) {
        both += ones(word_at(x + 8 * i) & word_at(y + 8 * i));
        either += ones(word_at(x + 8 * i) | word_at(y + 8 * i));
    }
    for (size_t i = 8 * words; 8 * i < rows->bits; i++) {
        size_t unused = 8 - smaller(rows->bits - 8 * i, 8);
        unsigned used = rows->high_bit_first ? 0xFFU << unused : 0xFFU >> unused;
        both += ones(x[i] & y[i] & used);
        either += ones((x[i] | y[i]) & used);
    }
    return metric == BITMILL_HAMMING ? (bitmill_score){(uint32_t)(either - both), 1}
                                     : (bitmill_score){(uint32_t)both, (uint32_t)larger(either, 1)};
}

/* Negative if x is the better score. */
static int rank_scores(bitmill_metric metric, bitmill_score x, bitmill_score y) {
    uint64_t left = (uint64_t)x.numerator * y.denominator;
    uint64_t right = (uint64_t)y.numerator * x.denominator;
    return ((left > right) - (left < right)) * (metric == BITMILL_HAMMING ? 1 : -1);
}

static int rank_hits(bitmill_metric metric, const bitmill_hit *x, const bitmill_hit *y) {
    int order = rank_scores(metric, x->score, y->score);
    return order ? order : (x->row > y->row) - (x->row < y->row);
}

static int by_hamming(const void *x, const void *y) {
    return rank_hits(BITMILL_HAMMING, x, y);
}

static int by_tanimoto(const void *x, const void *y) {
    return rank_hits(BITMILL_TANIMOTO, x, y);
}

/* Sorts the hits, and returns how many of them are among the best k. */
static size_t keep_best(bitmill_metric metric, bitmill_hit *hits, size_t count, size_t k) {
    qsort(hits, count, sizeof *hits, metric == BITMILL_HAMMING ? by_hamming : by_tanimoto);
    return smaller(count, k);
}

/* `hits` has room for 2k. Whenever it fills, the worse half goes, and the k-th sets a bar. */
static size_t find_hits(const bitmill_index_args *rows, const bitmill_search_args *args,
                        size_t query, size_t k, bitmill_hit *hits) {
    const uint8_t *database = rows->input.host;
    const uint8_t *bits = args->all_pairs
                              ? database + query * rows->row_bytes
                              : (const uint8_t *)args->queries.host + query * args->query_bytes;
    bitmill_hit bar = {BITMILL_NO_ROW, args->cutoff};
    size_t count = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        bitmill_hit hit = {row,
                           score_pair(rows, args->metric, bits, database + row * rows->row_bytes)};
        if ((args->all_pairs && row == query) ||
            (bar.score.denominator && rank_hits(args->metric, &hit, &bar) > 0))
            continue;
        hits[count++] = hit;
        if (count == 2 * k) {
            count = keep_best(args->metric, hits, count, k);
            bar = hits[k - 1];
        }
    }
    size_t best = keep_best(args->metric, hits, count, k), kept = 0;
    for (size_t i = 0; i < best; i++)
        if (!args->unique_pairs || hits[i].row > query)
            hits[kept++] = hits[i];
    return kept;
}

static void describe_hit(char text[VALUE_BYTES], size_t place, const bitmill_hit *hit) {
    snprintf(text, VALUE_BYTES, "row %" PRIu64 " at %" PRIu32 "/%" PRIu32 " in place %zu", hit->row,
             hit->score.numerator, hit->score.denominator, place);
}

static bool is_same_hit(bitmill_metric metric, const bitmill_hit *due, const bitmill_hit *hit) {
    return hit->score.denominator != 0 && rank_hits(metric, due, hit) == 0 &&
           (metric == BITMILL_TANIMOTO || hit->score.denominator == 1);
}

size_t affordable_queries(const bitmill_index_args *rows, const struct comparison *comparison) {
    return affordable(comparison, (double)rows->rows * ((double)rows->bits / 32 + 8));
}

void compare_search(const bitmill_index_args *rows, const bitmill_search_args *args, size_t query,
                    const bitmill_hit *hits, size_t count, struct comparison *comparison) {
    size_t k = args->k ? smaller(args->k, rows->rows) : rows->rows;
    bitmill_hit *due = reference_memory(comparison, smaller(2 * k, rows->rows), sizeof *due);
    if (!due || comparison->failed) {
        free(due);
        return;
    }
    size_t due_count = find_hits(rows, args, query, k, due), same = 0;
    size_t shared = hits ? smaller(count, due_count) : 0;
    while (same < shared && is_same_hit(args->metric, &due[same], &hits[same]))
        same++;
    if (same < shared) {
        describe_hit(comparison->expected, same, &due[same]);
        describe_hit(comparison->actual, same, &hits[same]);
    } else if (count != due_count) {
        snprintf(comparison->expected, VALUE_BYTES, "%zu hits", due_count);
        snprintf(comparison->actual, VALUE_BYTES, "%zu hits", count);
    }
    comparison->failed = same < shared || count != due_count;
    comparison->index = query;
    free(due);
}
