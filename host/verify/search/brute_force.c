/* The reference for search and for the matrix of scores: scores every row, and sorts. */
#include "brute_force.h"

#include "basics.h"
#include "parallel.h"
#include "true_scores.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = 1 << 20,   /* scored at a time, by all threads */
    GRAIN_BYTES = 1 << 20,  /* the size of the rows in one thread's chunk */
    RECALL_QUERIES = 100,   /* enough at k = 10 to measure a recall of 0.98 to within 0.01 */
    LEAST_CANDIDATES = 100, /* the default is 10 k but at least this, as the header states */
};

/* A hit among bits or vectors. The score field that does not apply is zero. */
struct any_hit {
    uint64_t row;
    bitmill_score fraction;
    float value;
};

/* One query's search. */
struct scan {
    const struct searched_rows *searched;
    const bitmill_search_args *args;
    uint64_t query;
    const uint8_t *query_row; /* NULL in an all-pairs search if the query's row was removed */
    struct scored_vector query_vector;
    bool only_counts; /* every hit is counted and none is compared, so their order is not needed */

    size_t block_start;
    struct any_hit *block;

    struct any_hit *best;
    size_t best_count;
    size_t target_count; /* the rows that are neither removed nor filtered out */
};

static const uint8_t *row_at(const struct searched_rows *searched, size_t position) {
    return (const uint8_t *)searched->rows.input.host + position * searched->rows.row_bytes;
}

static uint64_t number_of(const struct searched_rows *searched, size_t position) {
    return searched->numbers ? searched->numbers[position] : position;
}

static int by_number(const void *x, const void *y) {
    uint64_t left = *(const uint64_t *)x, right = *(const uint64_t *)y;
    return (left > right) - (left < right);
}

/* SIZE_MAX if no live row has the number. */
static size_t position_of(const struct searched_rows *searched, uint64_t row) {
    size_t count = searched->rows.rows, position = row;
    if (searched->numbers) {
        const uint64_t *found = bsearch(&row, searched->numbers, count, sizeof row, by_number);
        position = found ? (size_t)(found - searched->numbers) : count;
    }
    return position < count && !(searched->removed && searched->removed[position]) ? position
                                                                                   : SIZE_MAX;
}

static bool is_target(const struct searched_rows *searched, size_t position) {
    return !(searched->removed && searched->removed[position]) &&
           !(searched->filtered_out && searched->filtered_out[position]);
}

static struct any_hit score_row(const struct scan *scan, size_t position) {
    const struct searched_rows *searched = scan->searched;
    const bitmill_index_args *rows = &searched->rows;
    struct any_hit hit = {.row = number_of(searched, position)};
    if (holds_vectors(rows)) {
        struct scored_vector row;
        load_scored_vector(scan->args->metric, rows->element, row_at(searched, position),
                           rows->dimensions, &row);
        hit.value = true_float_score(scan->args->metric, &scan->query_vector, &row);
    } else {
        hit.fraction =
            true_bit_score(rows, scan->args, scan->query_row, row_at(searched, position));
    }
    return hit;
}

static void score_range(void *user, size_t first, size_t end) {
    const struct scan *scan = user;
    for (size_t i = first; i < end; i++)
        if (is_target(scan->searched, scan->block_start + i))
            scan->block[i] = score_row(scan, scan->block_start + i);
}

/* Negative if x has the better score. */
static int rank_scores(bitmill_metric metric, const struct any_hit *x, const struct any_hit *y) {
    uint64_t left = (uint64_t)x->fraction.numerator * y->fraction.denominator;
    uint64_t right = (uint64_t)y->fraction.numerator * x->fraction.denominator;
    int order = x->fraction.denominator ? (left > right) - (left < right)
                                        : (x->value > y->value) - (x->value < y->value);
    return metric == BITMILL_HAMMING || metric == BITMILL_L2 ? order : -order;
}

static int rank_hits(bitmill_metric metric, const struct any_hit *x, const struct any_hit *y) {
    int order = rank_scores(metric, x, y);
    return order ? order : by_number(&x->row, &y->row);
}

static int by_distance(const void *x, const void *y) {
    return rank_hits(BITMILL_L2, x, y);
}

static int by_similarity(const void *x, const void *y) {
    return rank_hits(BITMILL_DOT, x, y);
}

static bool has_cutoff(const bitmill_search_args *args) {
    return args->cutoff.denominator || args->float_cutoff;
}

static bool qualifies(const struct scan *scan, const struct any_hit *hit) {
    const bitmill_search_args *args = scan->args;
    if (args->all_pairs && (args->earlier ? hit->row >= scan->query : hit->row == scan->query))
        return false;
    if (!has_cutoff(args))
        return true;
    struct any_hit cutoff = {.fraction = args->cutoff,
                             .value = args->float_cutoff ? *args->float_cutoff : 0};
    int order = rank_scores(args->metric, hit, &cutoff);
    return args->exclusive ? order < 0 : order <= 0;
}

static void keep_best(struct scan *scan, size_t k) {
    bitmill_metric metric = scan->args->metric;
    qsort(scan->best, scan->best_count, sizeof *scan->best,
          metric == BITMILL_HAMMING || metric == BITMILL_L2 ? by_distance : by_similarity);
    scan->best_count = smaller(scan->best_count, k);
}

/* `best` has room for 2k hits. Whenever it fills, the worse half is dropped, and the k-th hit
 * becomes the threshold. */
static void select_best(struct scan *scan, size_t k) {
    const bitmill_index_args *rows = &scan->searched->rows;
    const struct any_hit *bar = NULL;
    for (size_t start = 0; start < rows->rows; start += BLOCK_ROWS) {
        size_t count = smaller(rows->rows - start, BLOCK_ROWS);
        scan->block_start = start;
        parallel_for(count, divide_up(GRAIN_BYTES, rows->row_bytes), score_range, scan);
        for (size_t i = 0; i < count; i++) {
            const struct any_hit *hit = &scan->block[i];
            if (!is_target(scan->searched, start + i))
                continue;
            scan->target_count++;
            if (!qualifies(scan, hit) || (bar && rank_hits(scan->args->metric, hit, bar) > 0))
                continue;
            scan->best[scan->best_count++] = *hit;
            if (scan->best_count == 2 * k) {
                keep_best(scan, k);
                bar = &scan->best[k - 1];
            }
        }
    }
    if (!scan->only_counts)
        keep_best(scan, k);
}

static void load_query(struct scan *scan) {
    const bitmill_search_args *args = scan->args;
    const bitmill_index_args *rows = &scan->searched->rows;
    bitmill_element element = rows->element;
    if (args->all_pairs) {
        size_t position = position_of(scan->searched, scan->query);
        scan->query_row = position == SIZE_MAX ? NULL : row_at(scan->searched, position);
    } else {
        scan->query_row = (const uint8_t *)args->queries.host + scan->query * args->query_bytes;
        element = args->query_element ? args->query_element : BITMILL_ELEMENT_FLOAT32;
    }
    if (scan->query_row && holds_vectors(rows))
        load_scored_vector(args->metric, element, scan->query_row, rows->dimensions,
                           &scan->query_vector);
}

/* Whether the row at `position` has the scan's query among its own best k. The loop stops at the
 * k-th better row, which comes early for most pairs. */
static bool has_query_among_best(const struct scan *scan, size_t position) {
    const struct searched_rows *searched = scan->searched;
    struct scan other = {
        .searched = searched, .args = scan->args, .query = number_of(searched, position)};
    size_t own_place = position_of(searched, scan->query), better = 0;
    load_query(&other);
    if (!other.query_row || !is_target(searched, own_place))
        return false;
    struct any_hit own = score_row(&other, own_place);
    if (!qualifies(&other, &own))
        return false;
    for (size_t i = 0; i < searched->rows.rows && better < scan->args->k; i++) {
        struct any_hit rival = score_row(&other, i);
        better += is_target(searched, i) && qualifies(&other, &rival) &&
                  rank_hits(scan->args->metric, &rival, &own) < 0;
    }
    return better < scan->args->k;
}

static bool has_arrays(const bitmill_search_args *args) {
    return args->hits || args->float_hits || args->hit_rows;
}

/* Whether a query's unique pairs include those that only the higher row has among its best k. */
static bool needs_reverse_pairs(const bitmill_search_args *args) {
    return args->unique_pairs && args->k && !has_arrays(args);
}

static void drop_lower_rows(struct scan *scan) {
    bool keeps_own_finds = scan->args->k && has_arrays(scan->args);
    size_t kept = 0;
    for (size_t i = 0; i < scan->best_count; i++) {
        uint64_t row = scan->best[i].row;
        if (row > scan->query ||
            (keeps_own_finds && !has_query_among_best(scan, position_of(scan->searched, row))))
            scan->best[kept++] = scan->best[i];
    }
    scan->best_count = kept;
}

static void add_reverse_pairs(struct scan *scan) {
    size_t own_count = scan->best_count;
    for (size_t position = position_of(scan->searched, scan->query) + 1;
         position < scan->searched->rows.rows; position++) {
        bool is_own = false;
        for (size_t i = 0; i < own_count; i++)
            is_own |= scan->best[i].row == number_of(scan->searched, position);
        if (!is_own && has_query_among_best(scan, position))
            scan->best[scan->best_count++] = score_row(scan, position);
    }
    keep_best(scan, SIZE_MAX);
}

/* Fills `best`, for the caller to free. False if there was no memory. */
static bool find_hits(struct scan *scan, struct comparison *comparison) {
    size_t rows = scan->searched->rows.rows;
    size_t k = scan->args->k ? smaller(scan->args->k, rows) : rows;
    scan->best =
        reference_memory(comparison, needs_reverse_pairs(scan->args) ? rows : smaller(2 * k, rows),
                         sizeof *scan->best);
    scan->block = reference_memory(comparison, smaller(rows, BLOCK_ROWS), sizeof *scan->block);
    bool has_memory = scan->best && scan->block;
    load_query(scan);
    if (has_memory && scan->query_row)
        select_best(scan, k);
    if (scan->args->unique_pairs)
        drop_lower_rows(scan);
    if (has_memory && scan->query_row && needs_reverse_pairs(scan->args))
        add_reverse_pairs(scan);
    free(scan->block);
    return has_memory;
}

static struct any_hit hit_at(struct hit_list list, size_t position) {
    if (list.float_hits)
        return (struct any_hit){list.float_hits[position].row,
                                .value = list.float_hits[position].score};
    return (struct any_hit){list.hits[position].row, .fraction = list.hits[position].score};
}

static bool is_same_hit(bitmill_metric metric, const struct any_hit *expected,
                        const struct any_hit *hit) {
    if (expected->row != hit->row)
        return false;
    if (!expected->fraction.denominator)
        return expected->value == hit->value && !signbit(expected->value) == !signbit(hit->value);
    if (metric == BITMILL_HAMMING && hit->fraction.denominator != 1)
        return false;
    return hit->fraction.denominator != 0 && rank_scores(metric, expected, hit) == 0;
}

static void describe_hit(char text[VALUE_BYTES], size_t position, const struct any_hit *hit) {
    if (hit->fraction.denominator)
        snprintf(text, VALUE_BYTES, "row %" PRIu64 " at %" PRIu32 "/%" PRIu32 " in place %zu",
                 hit->row, hit->fraction.numerator, hit->fraction.denominator, position);
    else
        snprintf(text, VALUE_BYTES, "row %" PRIu64 " at %.9g in place %zu", hit->row,
                 (double)hit->value, position);
}

static void expect_hit(const struct scan *scan, size_t position, const struct any_hit *expected,
                       const struct any_hit *hit, struct comparison *comparison) {
    if (comparison->failed || is_same_hit(scan->args->metric, expected, hit))
        return;
    describe_hit(comparison->expected, position, expected);
    describe_hit(comparison->actual, position, hit);
    comparison->failed = true;
}

static void expect_count(size_t expected, size_t count, struct comparison *comparison) {
    if (comparison->failed || count == expected)
        return;
    snprintf(comparison->expected, VALUE_BYTES, "%zu hits", expected);
    snprintf(comparison->actual, VALUE_BYTES, "%zu hits", count);
    comparison->failed = true;
}

static void compare_exactly(const struct scan *scan, struct hit_list list,
                            struct comparison *comparison) {
    size_t shared = list.hits || list.float_hits ? smaller(list.count, scan->best_count) : 0;
    for (size_t position = 0; position < shared; position++) {
        struct any_hit hit = hit_at(list, position);
        expect_hit(scan, position, &scan->best[position], &hit, comparison);
    }
    expect_count(scan->best_count, list.count, comparison);
}

/* For a list that may miss hits: returns what was expected instead of this hit, or NULL if it is
 * valid. */
static const char *expected_instead(const struct scan *scan, struct hit_list list,
                                    size_t position) {
    struct any_hit hit = hit_at(list, position);
    size_t stored_at = position_of(scan->searched, hit.row);
    /* With a k, either row of a unique pair may have found it, under that row's own filter. */
    bool is_mutual = scan->args->unique_pairs && scan->args->k;
    bool must_be_higher = scan->args->unique_pairs && !has_arrays(scan->args);
    if (!scan->query_row || stored_at == SIZE_MAX ||
        !(is_mutual || is_target(scan->searched, stored_at)) || !qualifies(scan, &hit) ||
        (must_be_higher && hit.row < scan->query))
        return "a row that can be a hit";
    if (position == 0)
        return NULL;
    struct any_hit before = hit_at(list, position - 1);
    return rank_hits(scan->args->metric, &before, &hit) < 0 ? NULL : "a worse hit than the last";
}

static void compare_candidates(const struct scan *scan, struct hit_list list,
                               struct comparison *comparison) {
    const bitmill_search_args *args = scan->args;
    for (size_t position = 0;
         (list.hits || list.float_hits) && position < list.count && !comparison->failed;
         position++) {
        struct any_hit hit = hit_at(list, position);
        const char *wanted = expected_instead(scan, list, position);
        if (wanted) {
            snprintf(comparison->expected, VALUE_BYTES, "%s", wanted);
            describe_hit(comparison->actual, position, &hit);
            comparison->failed = true;
            return;
        }
        struct any_hit expected = score_row(scan, position_of(scan->searched, hit.row));
        expect_hit(scan, position, &expected, &hit, comparison);
    }
    /* Without a cutoff or unique pairs, there are enough candidates to fill the list. */
    if (!needs_reverse_pairs(args) &&
        (list.count > args->k || !(has_cutoff(args) || args->unique_pairs)))
        expect_count(scan->best_count, list.count, comparison);
}

/* A hit that ties with the last true hit counts as found. */
static void tally_recall(const struct scan *scan, struct hit_list list,
                         struct comparison *comparison) {
    comparison->hits_expected += scan->best_count;
    for (size_t position = 0; position < smaller(list.count, scan->best_count); position++) {
        struct any_hit hit = hit_at(list, position);
        const struct any_hit *last = &scan->best[scan->best_count - 1];
        comparison->hits_found += rank_scores(scan->args->metric, &hit, last) <= 0;
    }
}

static size_t candidates_of(const bitmill_search_args *args) {
    return args->candidates ? args->candidates
                            : larger(size_product(10, args->k), LEAST_CANDIDATES);
}

void compare_search(const struct searched_rows *searched, const bitmill_search_args *args,
                    uint64_t query, struct hit_list list, struct comparison *comparison) {
    if (comparison->failed)
        return;
    struct scan scan = {.searched = searched, .args = args, .query = query};
    scan.only_counts = !args->k && !list.hits && !list.float_hits;
    if (find_hits(&scan, comparison)) {
        bool has_one_bit = searched->rows.code_bits == 1;
        bool needs_other_filters = args->unique_pairs && args->k && searched->filter_varies;
        if (needs_other_filters || (has_one_bit && candidates_of(args) < scan.target_count))
            compare_candidates(&scan, list, comparison);
        else
            compare_exactly(&scan, list, comparison);
        if (has_one_bit && list.float_hits)
            tally_recall(&scan, list, comparison);
        comparison->index = query;
    }
    free(scan.best);
}

bitmill_scores_args scores_args_of(const bitmill_search_args *args) {
    return (bitmill_scores_args){sizeof(bitmill_scores_args),
                                 args->index,
                                 args->metric,
                                 args->alpha_thousandths,
                                 args->beta_thousandths,
                                 args->query_element,
                                 args->query_count,
                                 args->queries,
                                 args->query_bytes,
                                 args->all_pairs};
}

static double score_in_column(const struct scan *scan, uint64_t row) {
    bitmill_metric metric = scan->args->metric;
    size_t position = position_of(scan->searched, row);
    if (!scan->query_row || position == SIZE_MAX)
        return metric == BITMILL_HAMMING ? (double)INT32_MAX
               : metric == BITMILL_L2    ? INFINITY
                                         : -INFINITY;
    struct any_hit hit = score_row(scan, position);
    return hit.fraction.denominator ? (double)hit.fraction.numerator / hit.fraction.denominator
                                    : hit.value;
}

static void expect_same_score(struct comparison *comparison, size_t index, double expected,
                              double score) {
    if (expected == score && !signbit(expected) == !signbit(score))
        return;
    snprintf(comparison->expected, VALUE_BYTES, "%.17g", expected);
    snprintf(comparison->actual, VALUE_BYTES, "%.17g", score);
    comparison->index = index;
    comparison->failed = true;
}

void compare_score_line(const struct searched_rows *searched, const bitmill_search_args *args,
                        uint64_t query, const void *line, size_t columns,
                        struct comparison *comparison) {
    struct scan scan = {.searched = searched, .args = args, .query = query};
    load_query(&scan);
    for (size_t row = 0; row < columns && !comparison->failed; row++) {
        double score = holds_vectors(&searched->rows)    ? (double)((const float *)line)[row]
                       : args->metric == BITMILL_HAMMING ? (double)((const int32_t *)line)[row]
                                                         : ((const double *)line)[row];
        expect_same_score(comparison, query * columns + row, score_in_column(&scan, row), score);
    }
}

size_t queries_within_budget(const struct searched_rows *searched,
                             const struct comparison *comparison) {
    const bitmill_index_args *rows = &searched->rows;
    double steps = holds_vectors(rows) ? (double)rows->dimensions / 2 : (double)rows->bits / 32;
    size_t queries = count_within_budget(comparison, (double)rows->rows * (steps + 8));
    return rows->code_bits == 1 ? larger(queries, RECALL_QUERIES) : queries;
}

float last_float_score(const struct searched_rows *searched, const bitmill_search_args *args,
                       uint64_t query, struct comparison *comparison) {
    struct scan scan = {.searched = searched, .args = args, .query = query};
    bool has_hits = find_hits(&scan, comparison) && scan.best_count > 0;
    float score = has_hits ? scan.best[scan.best_count - 1].value : 0;
    free(scan.best);
    return score;
}
