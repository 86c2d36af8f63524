#include "rerank.h"

#include "parallel.h"

#include <stdlib.h>

bool can_score_on_device(const struct raw_queries *queries, const struct raw_rows *rows) {
    return rows->view.buffer && !rows->has_tiny && !queries->rows.has_tiny;
}

void reserve_unit_queries(struct job *job, struct pass *pass) {
    size_t count = round_up(pass->count, GROUP_LINES);
    pass->encoded.units =
        job_scratch(job, count * round_up(pass->queries->format.length, LANES) * sizeof(float));
    pass->encoded.unit_scales = job_scratch(job, count * sizeof(float));
}

void normalise_queries(struct job *job, struct pass *pass) {
    if (pass->encoded.units.buffer)
        return;
    reserve_unit_queries(job, pass);
    LAUNCH(job, job_helper(job, &search_encode_helper, NULL), "normalise_queries", pass->count,
           QUERIES(pass));
}

struct host_vectors queries_on_host(struct job *job, struct raw_queries *queries) {
    if (!queries->on_host.at) {
        size_t bytes = rows_extent(&queries->format, queries->rows.count, queries->rows.pitch);
        queries->copy = allocate(&job->error, bytes, 1);
        job_receive(job, queries->rows.view, queries->copy, bytes);
        queries->on_host = (struct host_vectors){.format = queries->format,
                                                 .at = queries->copy,
                                                 .count = queries->rows.count,
                                                 .pitch = queries->rows.pitch};
    }
    return queries->on_host;
}

size_t slices_to_rerank(const struct job *job, const struct request *request,
                        const struct pass *pass) {
    return rerank_slices(&request->facts->format, job->device, pass->select->geometry.group,
                         pass->count, hits_per_list(request, pass));
}

static void rerank_on_device(struct job *job, const struct request *request,
                             const struct pass *pass, const struct row_set *rows, bool only_top) {
    size_t slices = slices_to_rerank(job, request, pass), shortest = 0;
    if (slices == 1 && pass->has_loose_bounds) {
        struct uneven_slices uneven =
            slices_for_heads(pass->select->geometry.group, hits_per_list(request, pass), only_top);
        slices = uneven.most;
        shortest = uneven.shortest;
    }
    size_t group_steps =
        divide_up(hits_per_list(request, pass), slices) * rerank_steps(job, request);
    size_t step = groups_per_launch(job, group_steps);
    for (size_t first = 0; first < pass->count * slices && job_pace(job); first += step) {
        size_t groups = smaller(step, pass->count * slices - first);
        LAUNCH(job, pass->select, "rerank", groups, SEARCH(request, pass, rows), U32(first),
               SCORER(request, pass, rows), U32(slices), U32(shortest), U32(only_top));
        job_limit_backlog(job, groups * group_steps);
    }
}

/* ---- On the host: for vectors that the device lacks, or whose subnormals it would flush ---- */

/* The candidates of all the lists, end to end. */
struct candidates {
    const uint32_t *members; /* as in the pass */
    size_t list_count;
    uint32_t *starts; /* of each list's candidates, and then their end */
    uint32_t *words;  /* each is a place in the row set at first, and a score's key afterwards */
    size_t row_count; /* of the row set */

    struct host_vectors queries, rows;
    size_t first;      /* of the candidates that are being scored */
    bool are_gathered; /* `rows` has just their rows, in turn; otherwise it has the whole set */
};

static size_t list_holding(const struct candidates *candidates, size_t at) {
    size_t low = 0, high = candidates->list_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (candidates->starts[middle] <= at)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void score_range(void *user, size_t first, size_t end) {
    const struct candidates *candidates = user;
    for (size_t at = candidates->first + first; at < candidates->first + end;) {
        size_t list = list_holding(candidates, at);
        size_t query = candidates->members ? candidates->members[list] : list;
        size_t list_end = smaller(candidates->starts[list + 1], candidates->first + end);
        struct scale scale = scale_of(&candidates->queries, query);
        for (; at < list_end; at++) {
            size_t row = candidates->are_gathered ? at - candidates->first : candidates->words[at];
            if (candidates->words[at] < candidates->row_count)
                candidates->words[at] =
                    score_key(&candidates->queries, query, scale, &candidates->rows, row);
        }
    }
}

/* Copies the rows of `count` candidates from the device, and returns the memory to free. Row 0
 * stands in for a hit that is not to be reranked, whose key is not used. */
static void *gather_candidates(struct job *job, const struct row_format *format,
                               const struct row_set *rows, struct candidates *candidates,
                               size_t count) {
    uint32_t *ordinals = allocate(&job->error, count, sizeof *ordinals);
    void *copy = NULL;
    for (size_t i = 0; ordinals && i < count; i++) {
        uint32_t place = candidates->words[candidates->first + i];
        ordinals[i] = (uint32_t)rows->first + (place < rows->count ? place : 0);
    }
    struct selection selection = {.count = count, .ordinals = ordinals};
    if (ordinals)
        candidates->rows = vectors_on_host(job, format, rows->segment, selection, &copy);
    free(ordinals);
    return copy;
}

static void score_candidates(struct job *job, const struct row_format *format,
                             const struct row_set *rows, struct candidates *candidates,
                             size_t total) {
    const struct row_block *block = &rows->segment->block;
    size_t step = job_chunk(job, total, format->length * sizeof(float));
    candidates->are_gathered = !block->rows;
    if (block->rows)
        candidates->rows = some_vectors(block_vectors(format, block), rows->first, rows->count);
    for (size_t first = 0; first < total && job_poll(job); first += step) {
        size_t count = smaller(step, total - first);
        candidates->first = first;
        void *copy = block->rows ? NULL : gather_candidates(job, format, rows, candidates, count);
        if (job_ok(job))
            parallel_for(count, divide_up(vector_grain(format), 4), score_range, candidates);
        free(copy);
    }
}

/* Fills `starts`, and returns the number of candidates. A list that overflowed has none. */
static size_t count_candidates(struct job *job, const struct pass *pass, uint32_t *starts) {
    struct query_state *states = allocate(&job->error, pass->count, sizeof *states);
    job_receive(job, pass->states, states, pass->count * sizeof *states);
    size_t total = 0;
    for (size_t i = 0; states && starts && i < pass->count && job_ok(job); i++) {
        bool has_overflowed = states[i].overflowed || states[i].count > states[i].capacity;
        total += has_overflowed ? 0 : states[i].count;
        starts[i + 1] = (uint32_t)total;
    }
    free(states);
    return total;
}

static void rerank_on_host(struct job *job, const struct request *request, const struct pass *pass,
                           const struct row_set *rows, bool only_top) {
    struct candidates candidates = {
        .members = pass->members, .list_count = pass->count, .row_count = rows->count};
    candidates.starts = allocate(&job->error, pass->count + 1, sizeof *candidates.starts);
    size_t total = count_candidates(job, pass, candidates.starts), mark = job_mark(job);
    size_t bytes = total * sizeof *candidates.words;
    if (total > 0) {
        candidates.words = allocate(&job->error, total, sizeof *candidates.words);
        candidates.queries = queries_on_host(job, pass->queries);
        struct view words = job_scratch(job, bytes);
        struct view starts = job_scratch(job, pass->count * sizeof *candidates.starts);
        job_send(job, starts, candidates.starts, pass->count * sizeof *candidates.starts);
#define EXCHANGE(takes_keys)                                                                       \
    LAUNCH(job, pass->select, "exchange", pass->count, SEARCH(request, pass, rows),                \
           U32(rows->first), U32(rows->count), U32(only_top), VIEW(starts), VIEW(words),           \
           U32(takes_keys))
        EXCHANGE(false);
        job_receive(job, words, candidates.words, bytes);
        score_candidates(job, &request->facts->format, rows, &candidates, total);
        job_send(job, words, candidates.words, bytes);
        EXCHANGE(true);
    }
    job_release(job, mark);
    free(candidates.starts);
    free(candidates.words);
}

void rerank(struct job *job, const struct request *request, const struct pass *pass,
            const struct row_set *rows, bool only_top) {
    if (!job_ok(job))
        return;
    if (can_score_on_device(pass->queries, &rows->raw))
        rerank_on_device(job, request, pass, rows, only_top);
    else
        rerank_on_host(job, request, pass, rows, only_top);
}
