/* Builds a case's index with its adds, removals and filters, and records for the reference which
 * rows remain. */
#include "search_state.h"

#include <CL/cl.h>
#include <stdlib.h>

enum {
    REMOVALS_BETWEEN_ADDS = 3
};

static bool has_chance(double fraction, struct random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53 < fraction;
}

/* Returns `count` rows from `first`, in host memory or a buffer as the case asks. Call release_rows
 * afterwards. */
static bitmill_input offer_rows(struct trial *trial, const struct search_case *test, size_t first,
                                size_t count) {
    const char *rows = (const char *)test->rows.input.host + first * test->rows.row_bytes;
    if (!test->rows_in_buffer)
        return (bitmill_input){.host = rows};
    cl_int code = CL_SUCCESS;
    cl_mem buffer =
        clCreateBuffer(bitmill_context_opencl(trial->workspace->context), CL_MEM_COPY_HOST_PTR,
                       count * test->rows.row_bytes, (void *)rows, &code);
    opencl_succeeded(&trial->error, code, "clCreateBuffer");
    return (bitmill_input){.buffer = buffer};
}

static void release_rows(bitmill_input rows) {
    if (rows.buffer)
        clReleaseMemObject(rows.buffer);
}

bitmill_index *add_rows(struct trial *trial, const struct search_case *test,
                        const bitmill_index *index, size_t first) {
    bitmill_rows rows = {.struct_size = sizeof rows,
                         .count = test->history.rows_per_add,
                         .input = offer_rows(trial, test, first, test->history.rows_per_add),
                         .row_bytes = test->rows.row_bytes};
    bitmill_index *changed = NULL;
    if (!trial->error.status)
        bitmill_index_add(trial->workspace->context, index, &rows, &changed, NULL, &trial->error);
    release_rows(rows.input);
    return changed;
}

static void replace_index(struct search_state *state, bitmill_index *changed) {
    bitmill_index_destroy(state->index);
    state->index = changed;
}

/* Removes the history's fraction of rows `first` to `end`, listing them in descending order. */
static void remove_fraction(struct trial *trial, struct search_case *test, size_t first,
                            size_t end) {
    struct search_state *state = test->state;
    const struct history *history = &test->history;
    uint64_t *rows = state->removed ? trial_memory(trial, (end - first) * sizeof *rows) : NULL;
    if (!rows)
        return;
    size_t count = 0;
    for (size_t row = end; row-- > first;) {
        state->removed[row] = history->oldest_removed
                                  ? (double)row < history->removed * (double)test->rows.rows
                                  : has_chance(history->removed, &trial->random);
        if (state->removed[row])
            rows[count++] = row;
    }
    bitmill_index *changed = NULL;
    bitmill_index_remove(trial->workspace->context, state->index, rows, count, &changed, NULL,
                         &trial->error);
    replace_index(state, changed);
    free(rows);
}

static void create_index(struct trial *trial, struct search_case *test, size_t rows) {
    bitmill_index_args args = test->rows;
    args.rows = rows;
    args.input = offer_rows(trial, test, 0, rows);
    bitmill_report report = {sizeof report};
    bitmill_call call = {sizeof call, .report = &report};
    double start = wall_seconds();
    if (!trial->error.status)
        bitmill_index_create(trial->workspace->context, &args, &test->state->index, &call,
                             &trial->error);
    release_rows(args.input);
    test->state->index_seconds = wall_seconds() - start - report.build_seconds;
}

void build_index(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    const struct history *history = &test->history;
    if (history->removed > 0)
        state->searched.removed = state->removed = trial_memory(trial, test->rows.rows);
    if (trial->error.status)
        return;

    size_t row_count = test->rows.rows - history->adds * history->rows_per_add;
    create_index(trial, test, row_count);

    size_t adds = history->adds - (test->step == TIME_ADD);
    size_t adds_per_removal = adds / (REMOVALS_BETWEEN_ADDS + 1) + 1, thinned = 0;
    for (size_t add = 1; add <= adds && !trial->error.status; add++) {
        replace_index(state, add_rows(trial, test, state->index, row_count));
        row_count += history->rows_per_add;
        if (add % adds_per_removal == 0 && add < adds) {
            remove_fraction(trial, test, thinned, row_count);
            thinned = row_count;
        }
    }
    remove_fraction(trial, test, thinned, row_count);
}

/* The filter's list may include removed rows. */
static bitmill_filter *draw_listed_filter(struct trial *trial, const struct search_case *test,
                                          const bitmill_index *index, bool *filtered_out) {
    uint64_t *listed = trial_memory(trial, test->rows.rows * sizeof *listed);
    bitmill_filter_args args = {sizeof args, index, test->filter.kind == EXCEPT_LISTED, listed};
    for (size_t row = 0; listed && row < test->rows.rows; row++) {
        filtered_out[row] = !has_chance(test->filter.fraction, &trial->random);
        if (filtered_out[row] == args.exclude)
            listed[args.count++] = row;
    }
    bitmill_filter *filter = NULL;
    if (listed)
        bitmill_filter_create(trial->workspace->context, &args, &filter, NULL, &trial->error);
    free(listed);
    return filter;
}

/* Each mask is shorter than the one before, and every third mask allows very few rows. */
static bitmill_filter *draw_mask_filter(struct trial *trial, const struct search_case *test,
                                        const bitmill_index *index, size_t turn,
                                        bool *filtered_out) {
    size_t rows = test->rows.rows;
    uint8_t *mask = trial_memory(trial, divide_up(rows, 8));
    bitmill_filter_args args = {sizeof args, index, .exclude = turn % 2,
                                .count = rows - rows * turn / 32, .mask = mask};
    double fraction = test->filter.fraction / (turn % 3 == 2 ? 100 : 1);
    for (size_t row = 0; mask && row < rows; row++) {
        bool is_drawn = has_chance(fraction, &trial->random);
        mask[row / 8] |= (uint8_t)((is_drawn != args.exclude) << row % 8);
        filtered_out[row] = !is_drawn || row >= args.count;
    }
    bitmill_filter *filter = NULL;
    if (mask)
        bitmill_filter_create(trial->workspace->context, &args, &filter, NULL, &trial->error);
    free(mask);
    return filter;
}

void build_filters(struct trial *trial, struct search_case *test, const bitmill_index *index) {
    struct search_state *state = test->state;
    if (test->filter.kind == NO_FILTER)
        return;
    size_t rows = test->rows.rows,
           count = test->filter.kind == FOR_EACH_QUERY ? FILTERS_IN_TURN : 1;
    state->searched.filtered_out = state->filtered_out = trial_memory(trial, count * rows);
    if (!state->filtered_out)
        return;
    state->filter_count = count;
    if (count == 1) {
        state->filters[0] = draw_listed_filter(trial, test, index, state->filtered_out);
        test->args.filter = state->filters[0];
        return;
    }
    for (size_t turn = 0; turn < count; turn++)
        state->filters[turn] =
            draw_mask_filter(trial, test, index, turn, state->filtered_out + turn * rows);
    state->query_filters = trial_memory(trial, queries_of(test) * sizeof(bitmill_filter *));
    for (size_t query = 0; state->query_filters && query < queries_of(test); query++)
        state->query_filters[query] = state->filters[query % count];
    test->args.filters = state->query_filters;
}
