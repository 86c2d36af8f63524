/* Scores pairs of rows for the references of clustering, picking and k-means. */
#include "pairs.h"

#include "basics.h"
#include "parallel.h"
#include "search/true_scores.h"

#include <stdlib.h>

struct live_rows gather_live_rows(const struct searched_rows *searched,
                                  const bitmill_search_args *criteria,
                                  struct comparison *comparison) {
    const bitmill_index_args *format = &searched->rows;
    struct live_rows live = {.format = format, .criteria = criteria};
    live.rows = reference_memory(comparison, format->rows, sizeof *live.rows);
    for (size_t i = 0; live.rows && i < format->rows; i++)
        if (!searched->removed || !searched->removed[i])
            live.rows[live.count++] = (struct live_row){
                .number = searched->numbers ? searched->numbers[i] : i,
                .contents = (const uint8_t *)format->input.host + i * format->row_bytes};
    return live;
}

static int by_number(const void *wanted, const void *row) {
    uint64_t left = *(const uint64_t *)wanted, right = ((const struct live_row *)row)->number;
    return (left > right) - (left < right);
}

size_t position_of_row(const struct live_rows *live, uint64_t number) {
    const struct live_row *found =
        bsearch(&number, live->rows, live->count, sizeof *live->rows, by_number);
    return found ? (size_t)(found - live->rows) : SIZE_MAX;
}

static void load(const struct live_rows *live, size_t position, struct scored_vector *vector) {
    if (holds_vectors(live->format))
        load_scored_vector(live->criteria->metric, live->format->element,
                           live->rows[position].contents, live->format->dimensions, vector);
}

/* For vectors, `loaded` holds row `a`. */
static struct pair_score score_loaded(const struct live_rows *live, size_t a,
                                      const struct scored_vector *loaded, size_t b) {
    if (!holds_vectors(live->format))
        return (struct pair_score){.fraction = true_bit_score(live->format, live->criteria,
                                                              live->rows[a].contents,
                                                              live->rows[b].contents)};
    struct scored_vector other;
    load(live, b, &other);
    return (struct pair_score){.value = true_float_score(live->criteria->metric, loaded, &other)};
}

struct pair_score score_pair(const struct live_rows *live, size_t a, size_t b) {
    struct scored_vector loaded;
    load(live, a, &loaded);
    return score_loaded(live, a, &loaded, b);
}

struct scoring_task {
    const struct live_rows *live;
    size_t position;
    struct pair_score *scores;
};

static void score_range(void *user, size_t first, size_t end) {
    const struct scoring_task *task = user;
    struct scored_vector loaded;
    load(task->live, task->position, &loaded);
    for (size_t other = first; other < end; other++)
        task->scores[other] = score_loaded(task->live, task->position, &loaded, other);
}

void score_against_rows(const struct live_rows *live, size_t position, size_t count,
                        struct pair_score *scores) {
    struct scoring_task task = {.live = live, .position = position, .scores = scores};
    parallel_for(count, divide_up(MIB, live->format->row_bytes), score_range, &task);
}

static bool is_higher(struct pair_score a, struct pair_score b) {
    return a.value > b.value || (uint64_t)a.fraction.numerator * b.fraction.denominator >
                                    (uint64_t)b.fraction.numerator * a.fraction.denominator;
}

bool is_better(const struct live_rows *live, struct pair_score a, struct pair_score b) {
    bitmill_metric metric = live->criteria->metric;
    return metric == BITMILL_HAMMING || metric == BITMILL_L2 ? is_higher(b, a) : is_higher(a, b);
}

bool meets_cutoff(const struct live_rows *live, struct pair_score score) {
    const bitmill_search_args *criteria = live->criteria;
    struct pair_score cutoff = {.fraction = criteria->cutoff,
                                .value = criteria->float_cutoff ? *criteria->float_cutoff : 0};
    return criteria->exclusive ? is_better(live, score, cutoff) : !is_better(live, cutoff, score);
}
