/* The reference for Butina, leader and connected-component clustering. */
#include "basics.h"
#include "pairs.h"
#include "references.h"

#include <stdlib.h>

enum {
    MOST_MATRIX_ROWS = 32768, /* at which the neighbour matrix takes 128 MiB */
    FREE = -1
};

/* The expected clustering, built one cluster at a time. */
struct model {
    size_t rows;
    uint8_t *matrix; /* a bit for each ordered pair: whether they are neighbours */
    size_t *degrees;
    int64_t *labels;
    size_t *members, member_count; /* of the latest cluster, starting with its centre */
};

static bool are_neighbours(const struct model *model, size_t a, size_t b) {
    size_t bit = a * model->rows + b;
    return model->matrix[bit / 8] >> bit % 8 & 1;
}

static void set_neighbour(struct model *model, size_t a, size_t b) {
    size_t bit = a * model->rows + b;
    model->matrix[bit / 8] |= (uint8_t)(1 << bit % 8);
    model->degrees[a]++;
}

static void fill_matrix(struct model *model, const struct live_rows *live,
                        struct pair_score *scores) {
    for (size_t a = 0; a < model->rows; a++) {
        model->labels[a] = FREE;
        score_against_rows(live, a, a, scores);
        for (size_t b = 0; b < a; b++) {
            if (meets_cutoff(live, scores[b])) {
                set_neighbour(model, a, b);
                set_neighbour(model, b, a);
            }
        }
    }
}

/* Returns SIZE_MAX if every row has a label. */
static size_t next_centre(const struct model *model, bitmill_cluster_method method) {
    size_t best = SIZE_MAX;
    for (size_t row = 0; row < model->rows; row++) {
        if (model->labels[row] != FREE)
            continue;
        if (method != BITMILL_CLUSTER_BUTINA)
            return row;
        if (best == SIZE_MAX || model->degrees[row] >= model->degrees[best])
            best = row;
    }
    return best;
}

static void take_free_neighbours(struct model *model, size_t member) {
    for (size_t row = 0; row < model->rows; row++) {
        if (model->labels[row] == FREE && are_neighbours(model, member, row)) {
            model->labels[row] = model->labels[member];
            model->members[model->member_count++] = row;
        }
    }
}

static void form_cluster(struct model *model, const bitmill_cluster_args *args, size_t centre,
                         int64_t label) {
    model->labels[centre] = label;
    model->members[0] = centre;
    model->member_count = 1;
    take_free_neighbours(model, centre);
    for (size_t i = 1; args->method == BITMILL_CLUSTER_COMPONENTS && i < model->member_count; i++)
        take_free_neighbours(model, model->members[i]);
    for (size_t i = 0; args->reorder && i < model->member_count; i++)
        for (size_t row = 0; row < model->rows; row++)
            model->degrees[row] -= are_neighbours(model, model->members[i], row);
}

static void compare_with_model(const struct live_rows *live, const bitmill_cluster_args *args,
                               struct pair_score *scores, struct comparison *comparison) {
    size_t rows = live->count;
    struct model model = {.rows = rows,
                          .matrix = reference_memory(comparison, divide_up(rows * rows, 8), 1),
                          .degrees = reference_memory(comparison, rows, sizeof(size_t)),
                          .labels = reference_memory(comparison, rows, sizeof(int64_t)),
                          .members = reference_memory(comparison, rows, sizeof(size_t))};
    if (model.matrix && model.degrees && model.labels && model.members) {
        fill_matrix(&model, live, scores);
        size_t count = 0;
        for (size_t centre = 0; (centre = next_centre(&model, args->method)) != SIZE_MAX; count++) {
            form_cluster(&model, args, centre, (int64_t)count);
            expect_integer(comparison, count, (int64_t)live->rows[centre].number,
                           (int64_t)args->centres[count]);
        }
        for (size_t row = 0; row < rows; row++)
            expect_integer(comparison, live->rows[row].number, model.labels[row],
                           args->labels[live->rows[row].number]);
        expect_integer(comparison, count, (int64_t)count, (int64_t)*args->cluster_count);
    }
    free(model.matrix);
    free(model.degrees);
    free(model.labels);
    free(model.members);
}

static bool is_centre(const bitmill_cluster_args *args, uint64_t row) {
    uint64_t label = (uint64_t)args->labels[row];
    return label < *args->cluster_count && args->centres[label] == row;
}

/* Checks one row's label. A row must be in the first cluster whose centre is that row or its
 * neighbour. For components, it must have the same label as all its neighbours, and be a centre if
 * it has none. */
static void test_row(const struct live_rows *live, const bitmill_cluster_args *args,
                     size_t position, struct pair_score *scores, struct comparison *comparison) {
    uint64_t row = live->rows[position].number;
    bool by_chains = args->method == BITMILL_CLUSTER_COMPONENTS;
    int64_t expected = is_centre(args, row) ? args->labels[row] : FREE;
    score_against_rows(live, position, live->count, scores);
    for (size_t i = 0; i < live->count; i++) {
        if (i == position || !meets_cutoff(live, scores[i]))
            continue;
        uint64_t neighbour = live->rows[i].number;
        int64_t label = args->labels[neighbour];
        if (by_chains)
            expect_integer(comparison, row, label, args->labels[row]);
        if ((by_chains || is_centre(args, neighbour)) && (expected == FREE || label < expected))
            expected = label;
    }
    /* A row that is near no centre should have started a new cluster. */
    expect_integer(comparison, row, expected == FREE ? (int64_t)*args->cluster_count : expected,
                   args->labels[row]);
}

void compare_clusters(const struct searched_rows *searched, uint64_t next_row,
                      const bitmill_cluster_args *args, struct comparison *comparison) {
    bitmill_search_args criteria = {.metric = args->metric,
                                    .alpha_thousandths = args->alpha_thousandths,
                                    .beta_thousandths = args->beta_thousandths,
                                    .cutoff = args->cutoff,
                                    .float_cutoff = args->float_cutoff,
                                    .exclusive = args->exclusive};
    struct live_rows live = gather_live_rows(searched, &criteria, comparison);
    struct pair_score *scores = reference_memory(comparison, live.count, sizeof *scores);
    if (live.rows && scores) {
        size_t rows_within_budget = queries_within_budget(searched, comparison);
        if (live.count <= MOST_MATRIX_ROWS && live.count / 2 <= rows_within_budget) {
            compare_with_model(&live, args, scores, comparison);
        } else {
            comparison->sampled = true;
            FOR_SAMPLE(position, comparison, live.count, rows_within_budget)
                test_row(&live, args, position, scores, comparison);
        }
        for (uint64_t row = 0; row < next_row; row++)
            if (position_of_row(&live, row) == SIZE_MAX)
                expect_integer(comparison, row, -1, args->labels[row]);
    }
    free(live.rows);
    free(scores);
}
