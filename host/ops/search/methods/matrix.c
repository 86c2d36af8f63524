/* The best k from a matrix of all scores. One launch stores a float for every pair of a query and a
 * row, and one more takes each query's best rows from those (cl/search/matrix/matrix.cl).
 *
 * That costs a few bytes of traffic for each pair, which rounds do not. In return it takes a fixed
 * and small number of launches, guesses nothing, and lists hardly more rows than are hits. So it
 * serves a few queries against any index, many queries against a small one, and a large k. */
#include "search/rerank.h"
#include "search/shard.h"
#include "search/tables.h"

/* Reading a row's score takes about a step of job_launch_steps. */
static size_t steps_per_hit(const struct request *request, const struct pass *pass,
                            const struct row_set *rows) {
    return STEPS_PER_SORTED_HIT + rows->count / hits_per_list(request, pass);
}

static void write_fp32_matrix(struct job *job, const struct request *request,
                              const struct pass *pass, const struct row_set *rows) {
    size_t spans = tile_count(&rows->tiled) * TILE_ROWS / SPAN_ROWS;
    size_t span_steps = pass->count * SPAN_ROWS * rerank_steps(job, request);
    size_t step = job_launch_items(job, pass->scan, span_steps);
    for (size_t first = 0; first < spans && job_progress(job, first, spans); first += step) {
        size_t count = smaller(step, spans - first);
        LAUNCH(job, pass->scan, "scan", count * pass->count, SEARCH(request, pass, rows),
               U32(first), MATRIX(pass), SCORER(request, pass, rows));
        job_limit_backlog(job, count * span_steps);
    }
}

/* The matrix lasts until the job is released to an earlier mark. */
static void write_matrix(struct job *job, const struct request *request, struct pass *pass,
                         const struct row_set *rows) {
    size_t tiles = tile_count(&rows->tiled),
           bytes = pass->count * tiles * TILE_ROWS * sizeof(float);
    pass->scores = job_scratch(job, bytes);
    pass->maxima = job_scratch(job, bytes / SPAN_ROWS);
    if (rows->is_raw)
        write_fp32_matrix(job, request, pass, rows);
    else
        scan_round(job, request, pass, rows, (struct round){.end_turn = tiles, .tile_step = 1});
}

static void select_in_steps(struct job *job, const struct request *request, struct pass *pass,
                            const struct row_set *rows, bool has_candidates) {
    size_t steps = steps_per_hit(request, pass, rows);
    LAUNCH_ON_LISTS(job, request, pass, rows, steps, "list_top_candidates", MATRIX(pass),
                    U32(top_candidates_for(request->k, pass->has_loose_bounds)), U32(rows->first),
                    U32(has_candidates));
    if (has_candidates) {
        rerank(job, request, pass, rows, false);
        LAUNCH_ON_LISTS(job, request, pass, rows, steps, "list_other_candidates", MATRIX(pass),
                        U32(request->k));
        rerank(job, request, pass, rows, false);
    }
    update_thresholds(job, request, pass, request->k, has_candidates);
}

static void rerank_matrix(struct job *job, const struct request *request, const struct pass *pass,
                          const struct row_set *rows, size_t group_spans, bool only_top) {
    size_t groups = divide_up(rows->tiled.packed.lines, group_spans * SPAN_ROWS);
    size_t group_steps =
        divide_up(pass->count * hits_per_list(request, pass), groups) * rerank_steps(job, request);
    size_t step = groups_per_launch(job, group_steps);
    for (size_t first = 0; first < groups && job_pace(job); first += step) {
        size_t count = smaller(step, groups - first);
        LAUNCH(job, pass->select, "rerank_matrix", count, SEARCH(request, pass, rows),
               U32(first * group_spans), MATRIX(pass), SCORER(request, pass, rows),
               U32(group_spans), U32(only_top));
        job_limit_backlog(job, count * group_steps);
    }
}

static void select_row_by_row(struct job *job, const struct request *request, struct pass *pass,
                              const struct row_set *rows, size_t group_spans) {
    LAUNCH_ON_LISTS(job, request, pass, rows, steps_per_hit(request, pass, rows), "find_top_keys",
                    MATRIX(pass), U32(top_candidates_for(request->k, pass->has_loose_bounds)));
    rerank_matrix(job, request, pass, rows, group_spans, true);
    LAUNCH_ON_LISTS(job, request, pass, rows, STEPS_PER_SORTED_HIT, "prune_candidates",
                    U32(request->k));
    rerank_matrix(job, request, pass, rows, group_spans, false);
    if (!rows->is_last)
        update_thresholds(job, request, pass, request->k, false);
}

static void select_at_once(struct job *job, const struct request *request, struct pass *pass,
                           const struct row_set *rows) {
    size_t steps = steps_per_hit(request, pass, rows),
           sample_size = sample_size_for(pass, request->k);
#define SELECTION MATRIX(pass), U32(sample_size), RESULTS(request, pass, rows->is_last)
    if (request->metric->for_vectors)
        LAUNCH_ON_LISTS(job, request, pass, rows, steps + rerank_steps(job, request), "select_rows",
                        SELECTION, SCORER(request, pass, rows),
                        U32(top_candidates_for(request->k, pass->has_loose_bounds)));
    else
        LAUNCH_ON_LISTS(job, request, pass, rows, steps, "select_rows", SELECTION);
    pass->is_written = rows->is_last;
}

static bool lists_candidates(const struct request *request, const struct row_set *rows) {
    return request->metric->for_vectors && !rows->is_raw;
}

static size_t spans_together(const struct request *request, const struct pass *pass,
                             const struct row_set *rows) {
    return spans_to_rerank_together(&request->facts->format, pass->select->geometry.group,
                                    pass->count, hits_per_list(request, pass), rows->count);
}

static enum selection_way choose_way(const struct job *job, const struct request *request,
                                     const struct pass *pass, const struct row_set *rows) {
    bool is_serial = pass->select->geometry.group == 1;
    const struct search_problem *original = original_problem(job);
    if (original && (original->way == SELECT_IN_STEPS || (original->way && is_serial)))
        return original->way;
    bool has_candidates = lists_candidates(request, rows);
    bool reranks_here = has_candidates && can_score_on_device(pass->queries, &rows->raw);
    if (reranks_here && spans_together(request, pass, rows))
        return SELECT_ROW_BY_ROW;
    bool reranks_apart =
        has_candidates && (!reranks_here || slices_to_rerank(job, request, pass) > 1);
    /* PoCL's time to compile a kernel doubles with each loop that holds a barrier. */
    bool needs_short_kernels = job->device->compiles_at_launch && !is_serial;
    return reranks_apart || needs_short_kernels ? SELECT_IN_STEPS : SELECT_AT_ONCE;
}

static void scan_rows(struct job *job, const struct request *request, struct pass *pass,
                      const struct row_set *rows) {
    /* The last matrix is released with the pass, after a command that has an event. */
    size_t mark = job_mark(job);
    write_matrix(job, request, pass, rows);

    /* The way's kernels may fail their self-test, and the next variant may need another way. */
    enum selection_way way = SELECT_AT_ONCE;
    for (const struct program *select = NULL; select != pass->select;) {
        select = pass->select;
        way = choose_way(job, request, pass, rows);
        pass->select = choose_matrix_select(job, request, pass->scan, way, pass->count);
    }
    if (way == SELECT_ROW_BY_ROW)
        select_row_by_row(job, request, pass, rows, larger(spans_together(request, pass, rows), 1));
    else if (way == SELECT_IN_STEPS)
        select_in_steps(job, request, pass, rows, lists_candidates(request, rows));
    else
        select_at_once(job, request, pass, rows);
    if (!rows->is_last)
        job_release(job, mark);
}

const struct method bit_matrix_method = {.description =
                                             "count common bits into a matrix, and select",
                                         .search_shard = search_on_device,
                                         .strategy = BY_MATRIX,
                                         .start_pass = pack_queries,
                                         .scan_rows = scan_rows,
                                         .lists = TRUE_SCORES};

const struct method byte_matrix_method = {
    .description = "bound scores by int8 codes into a matrix, select, and rerank in fp32",
    .search_shard = search_on_device,
    .strategy = BY_MATRIX,
    .start_pass = quantise_queries,
    .scan_rows = scan_rows,
    .lists = UPPER_BOUNDS,
    .fallback = &floats_method};

const struct method head_matrix_method = {
    .description = "bound scores by leading components into a matrix, select, and rerank in fp32",
    .search_shard = search_on_device,
    .strategy = BY_MATRIX,
    .start_pass = quantise_queries,
    .start_heads = quantise_query_heads,
    .scan_rows = scan_rows,
    .lists = UPPER_BOUNDS,
    .fallback = &byte_matrix_method};

const struct method fp32_matrix_method = {.description =
                                              "score every pair in fp32 into a matrix, and select",
                                          .search_shard = search_on_device,
                                          .strategy = BY_FP32_MATRIX,
                                          .start_pass = keep_queries_in_fp32,
                                          .scan_rows = scan_rows,
                                          .lists = FP32_SCORES};
