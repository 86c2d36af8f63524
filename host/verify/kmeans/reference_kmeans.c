/* The reference for k-means: Lloyd's algorithm, with exactly rounded means. */
#include "reference_kmeans.h"

#include "basics.h"
#include "cluster/pairs.h"
#include "search/true_scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- The mean of floats, rounded once ---- */

enum {
    /* Digit i of a sum stands for 2^(i - POINT). The lowest three lie below every float. */
    POINT = 152,
    DIGITS = POINT + 55 + 34,
    FLOAT_DIGITS = 24,
    LOWEST_FLOAT_DIGIT = POINT - 149
};

static void add_to_digits(int64_t digits[DIGITS], float value) {
    int exponent = 0;
    frexpf(value, &exponent);
    int lowest_bit = exponent - FLOAT_DIGITS < -149 ? -149 : exponent - FLOAT_DIGITS;
    digits[lowest_bit + POINT] += (int64_t)ldexp(value, -lowest_bit);
}

/* Propagates carries until each digit is 0 or 1. Returns the final carry: -1 if the sum is
 * negative. */
static int64_t carry_digits(int64_t digits[DIGITS]) {
    int64_t carry = 0;
    for (size_t i = 0; i < DIGITS; i++) {
        int64_t total = digits[i] + carry;
        digits[i] = total % 2 != 0;
        carry = (total - digits[i]) / 2;
    }
    return carry;
}

/* Divides by `count` and rounds to the nearest float. The digits are overwritten. */
static float mean_of_digits(int64_t digits[DIGITS], size_t count) {
    bool is_negative = carry_digits(digits) < 0;
    for (size_t i = 0; is_negative && i < DIGITS; i++)
        digits[i] = -digits[i];
    carry_digits(digits);

    uint64_t remainder = 0, kept = 0;
    int at = DIGITS;
    while (at > LOWEST_FLOAT_DIGIT && kept >> (FLOAT_DIGITS - 1) == 0) {
        remainder = 2 * remainder + (uint64_t)digits[--at];
        kept = 2 * kept + (remainder >= count);
        remainder -= remainder >= count ? count : 0;
    }
    remainder = 2 * remainder + (uint64_t)digits[at - 1];
    bool is_odd_or_more = kept % 2 == 1 || remainder > count;
    for (int i = 0; i < at - 1; i++)
        is_odd_or_more |= digits[i] != 0;
    kept += remainder >= count && is_odd_or_more;
    float mean = (float)ldexp((double)kept, at - POINT);
    return is_negative && mean != 0 ? -mean : mean;
}

/* ---- Lloyd's method ---- */

struct model {
    struct live_rows live;
    bitmill_metric metric;
    size_t k, dimensions;
    float *centres;
    /* Large structs, of which only the first pages are touched. */
    struct scored_vector *row, *scored_centres;
    struct row_state {
        size_t label;
        float score, distance;
        bool counts; /* false for a zero vector under cosine, which has no direction */
    } * rows;
    size_t *sizes;
};

static void load_row(const struct model *model, size_t position) {
    load_scored_vector(model->metric, model->live.format->element,
                       model->live.rows[position].contents, model->dimensions, model->row);
}

static void load_centres(const struct model *model, const float *centres) {
    for (size_t i = 0; i < model->k; i++)
        load_scored_vector(model->metric, BITMILL_ELEMENT_FLOAT32, centres + i * model->dimensions,
                           model->dimensions, &model->scored_centres[i]);
}

static struct row_state nearest_centre(const struct model *model, size_t position) {
    load_row(model, position);
    struct row_state best = {.distance = INFINITY, .counts = !model->row->is_zero};
    for (size_t i = 0; i < model->k; i++) {
        float score = true_float_score(model->metric, model->row, &model->scored_centres[i]);
        float distance = model->metric == BITMILL_COSINE ? 2 - 2 * score : score;
        if (distance < best.distance)
            best = (struct row_state){i, score, distance, best.counts};
    }
    return best;
}

/* Returns whether any label changed. */
static bool label_all(const struct model *model) {
    bool has_changed = false;
    load_centres(model, model->centres);
    memset(model->sizes, 0, model->k * sizeof *model->sizes);
    for (size_t position = 0; position < model->live.count; position++) {
        struct row_state state = nearest_centre(model, position);
        has_changed |= state.label != model->rows[position].label;
        model->rows[position] = state;
        model->sizes[state.label] += state.counts;
    }
    return has_changed;
}

static bool fill_if_empty(const struct model *model, size_t cluster) {
    struct row_state *furthest = NULL;
    for (size_t position = 0; model->sizes[cluster] == 0 && position < model->live.count;
         position++) {
        struct row_state *row = &model->rows[position];
        if (row->counts && model->sizes[row->label] > 1 &&
            row->distance > (furthest ? furthest->distance : 0))
            furthest = row;
    }
    if (furthest) {
        model->sizes[furthest->label]--;
        model->sizes[cluster]++;
        furthest->label = cluster;
    }
    return furthest != NULL;
}

/* Under cosine, makes a centre of unit length. */
static void normalise_centre(const struct model *model, float *centre) {
    load_scored_vector(model->metric, BITMILL_ELEMENT_FLOAT32, centre, model->dimensions,
                       model->row);
    memcpy(centre, model->row->values, model->dimensions * sizeof *centre);
}

static void move_to_mean(const struct model *model, size_t cluster, int64_t (*digits)[DIGITS]) {
    memset(digits, 0, model->dimensions * sizeof *digits);
    for (size_t position = 0; position < model->live.count; position++) {
        if (model->rows[position].label != cluster)
            continue;
        load_row(model, position);
        for (size_t i = 0; i < model->dimensions; i++)
            add_to_digits(digits[i], model->row->values[i]);
    }
    float *centre = model->centres + cluster * model->dimensions;
    for (size_t i = 0; i < model->dimensions; i++)
        centre[i] = mean_of_digits(digits[i], model->sizes[cluster]);
    normalise_centre(model, centre);
}

static bitmill_kmeans_summary run_turns(const struct model *model, size_t iterations,
                                        struct comparison *comparison) {
    bitmill_kmeans_summary summary = {0};
    int64_t(*digits)[DIGITS] = reference_memory(comparison, model->dimensions, sizeof *digits);
    for (; digits; summary.iterations++) {
        bool has_changed = label_all(model) || summary.iterations == 0;
        if (summary.iterations == iterations)
            break;
        for (size_t cluster = 0; cluster < model->k; cluster++)
            has_changed |= fill_if_empty(model, cluster);
        summary.converged = !has_changed;
        if (summary.converged)
            break;
        for (size_t cluster = 0; cluster < model->k; cluster++)
            if (model->sizes[cluster] > 0)
                move_to_mean(model, cluster, digits);
    }
    for (size_t position = 0; position < model->live.count; position++)
        summary.inertia += model->rows[position].distance;
    free(digits);
    return summary;
}

/* ---- Comparing ---- */

static bool is_centre(const struct model *model, const float *values, size_t centre) {
    for (size_t i = 0; i < model->dimensions; i++)
        if (values[i] != model->centres[centre * model->dimensions + i])
            return false;
    return true;
}

/* Checks that the centres are distinct rows. Each row marks only the first centre that equals it,
 * so a repeated centre stays unmarked. */
static void expect_distinct_rows(const struct model *model, struct comparison *comparison) {
    for (size_t position = 0; position < model->live.count; position++) {
        load_row(model, position);
        size_t centre = 0;
        while (centre < model->k && !is_centre(model, model->row->values, centre))
            centre++;
        if (centre < model->k && !model->row->is_zero)
            model->sizes[centre] = 1;
    }
    for (size_t centre = 0; centre < model->k; centre++)
        expect_integer(comparison, centre * model->dimensions, 1, (int64_t)model->sizes[centre]);
}

static void find_start(bitmill_context *context, const struct model *model,
                       const bitmill_kmeans_args *args, struct comparison *comparison) {
    if (args->first_centres) {
        memcpy(model->centres, args->first_centres, model->k * model->dimensions * sizeof(float));
        for (size_t centre = 0; centre < model->k; centre++)
            normalise_centre(model, model->centres + centre * model->dimensions);
        return;
    }
    bitmill_kmeans_args drawing = {
        sizeof drawing,     args->index,          args->k,
        .seed = args->seed, .start = args->start, .centres = model->centres};
    bitmill_status status = bitmill_kmeans(context, &drawing, NULL, NULL);
    expect_integer(comparison, 0, BITMILL_OK, status);
    expect_distinct_rows(model, comparison);
}

static void expect_row(const struct model *model, const bitmill_kmeans_args *args, size_t position,
                       struct row_state expected, struct comparison *comparison) {
    uint64_t row = model->live.rows[position].number;
    expect_integer(comparison, row, (int64_t)expected.label, args->labels[row]);
    expect_near(comparison, row, expected.score, 0, args->scores[row]);
}

static void compare_all(const struct model *model, const bitmill_kmeans_args *args,
                        struct comparison *comparison) {
    bitmill_kmeans_summary summary = run_turns(model, args->iterations, comparison);
    for (size_t i = 0; i < model->k * model->dimensions; i++)
        expect_near(comparison, i, model->centres[i], 0, args->centres[i]);
    for (size_t position = 0; position < model->live.count; position++)
        expect_row(model, args, position, model->rows[position], comparison);
    expect_integer(comparison, 0, (int64_t)summary.iterations, (int64_t)args->summary->iterations);
    expect_integer(comparison, 0, (int64_t)summary.converged, (int64_t)args->summary->converged);
    expect_integer(comparison, 0, true, summary.inertia == args->summary->inertia);
}

static void compare_with_model(bitmill_context *context, const struct model *model,
                               const bitmill_kmeans_args *args, struct comparison *comparison) {
    size_t rows = model->live.count;
    size_t labellings = count_within_budget(comparison, (double)(model->k * model->dimensions));
    if (labellings / (args->summary->iterations + 1) >= rows) {
        find_start(context, model, args, comparison);
        compare_all(model, args, comparison);
    } else {
        comparison->sampled = true;
        load_centres(model, args->centres);
        FOR_SAMPLE(position, comparison, rows, labellings)
            expect_row(model, args, position, nearest_centre(model, position), comparison);
    }
    for (uint64_t row = 0; row < model->live.rows[rows - 1].number; row++)
        if (position_of_row(&model->live, row) == SIZE_MAX)
            expect_integer(comparison, row, -1, args->labels[row]);
}

void compare_kmeans(bitmill_context *context, const struct searched_rows *searched,
                    const bitmill_kmeans_args *args, struct comparison *comparison) {
    size_t k = args->k, dimensions = searched->rows.dimensions;
    struct model model = {
        .live = gather_live_rows(searched, NULL, comparison),
        .metric = searched->rows.metric,
        .k = k,
        .dimensions = dimensions,
        .centres = reference_memory(comparison, k * dimensions, sizeof *model.centres),
        .row = reference_memory(comparison, 1, sizeof *model.row),
        .scored_centres = reference_memory(comparison, k, sizeof *model.scored_centres),
        .rows = reference_memory(comparison, searched->rows.rows, sizeof *model.rows),
        .sizes = reference_memory(comparison, k, sizeof *model.sizes)};
    if (model.live.rows && model.centres && model.row && model.scored_centres && model.rows &&
        model.sizes)
        compare_with_model(context, &model, args, comparison);
    free(model.live.rows);
    free(model.centres);
    free(model.row);
    free(model.scored_centres);
    free(model.rows);
    free(model.sizes);
}
