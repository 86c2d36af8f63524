#include "rescoring.h"

#include "lists.h"
#include "parallel.h"
#include "scans.h"
#include "vectors/score.h"

#include <stdlib.h>

bool can_score_on_device(const struct scanner *scanner, const struct visit *visit) {
    return visit->raw.view.buffer && !visit->raw.has_tiny && !scanner->pass->queries->rows.has_tiny;
}

static void rescore_on_device(const struct scanner *scanner, const struct visit *visit,
                              const struct program *program) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    size_t step = lists_per_launch(scanner, 4 * pass->request->facts->format.length);
    /* Few queries share their lists out, so that they too fill the device. */
    size_t most_slices = groups_for(program, (pass->places / pass->count + 1) * LANES);
    size_t slices = smaller(divide_up(resident_groups(job, program), step), most_slices);
    for (size_t first = 0; first < pass->count && job_pace(job); first += step) {
        size_t count = smaller(step, pass->count - first);
        LAUNCH(job, program, "rescore", count * slices, SEARCH(scanner, visit),
               SCORER(scanner, visit), U32(visit->count), U32(first), U32(count));
    }
}

/* The hits of all the lists, end to end. */
struct survivors {
    const struct pass *pass;
    uint32_t *starts; /* of each line's, and then their end */
    uint32_t *words;  /* each is a place in the visit, and becomes a key */
    size_t row_count; /* of the visit */

    struct host_vectors queries, rows;
    size_t first;       /* of the survivors that are being scored */
    bool rows_are_ours; /* `rows` has just those, in turn; otherwise it has the whole visit */
};

static size_t line_of(const struct survivors *survivors, size_t at) {
    size_t low = 0, high = survivors->pass->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (survivors->starts[middle] <= at)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void score_range(void *user, size_t first, size_t end) {
    const struct survivors *survivors = user;
    const uint32_t *members = survivors->pass->members;
    for (size_t at = survivors->first + first; at < survivors->first + end;) {
        size_t line = line_of(survivors, at), query = members ? members[line] : line;
        size_t line_end = smaller(survivors->starts[line + 1], survivors->first + end);
        struct scale scale = scale_of(&survivors->queries, query);
        for (; at < line_end; at++) {
            size_t row = survivors->rows_are_ours ? at - survivors->first : survivors->words[at];
            if (survivors->words[at] < survivors->row_count)
                survivors->words[at] =
                    score_key(&survivors->queries, query, scale, &survivors->rows, row);
        }
    }
}

/* Copies the rows of some survivors from the device. Any row will do in place of one that is not
 * the visit's, since its key is not taken. */
static void *fetch_rows(struct job *job, const struct visit *visit, struct survivors *survivors,
                        size_t count) {
    uint32_t *ordinals = allocate(&job->error, count, sizeof *ordinals);
    void *copy = NULL;
    for (size_t i = 0; ordinals && i < count; i++) {
        uint32_t place = survivors->words[survivors->first + i];
        ordinals[i] = (uint32_t)visit->first + (place < visit->count ? place : 0);
    }
    struct selection selection = {.count = count, .ordinals = ordinals};
    if (ordinals)
        survivors->rows = vectors_on_host(job, &survivors->pass->request->facts->format,
                                          visit->segment, selection, &copy);
    free(ordinals);
    return copy;
}

static void score_survivors(struct job *job, const struct visit *visit, struct survivors *survivors,
                            size_t total) {
    const struct row_format *format = &survivors->pass->request->facts->format;
    const struct row_block *block = &visit->segment->block;
    size_t step = job_chunk(job, total, format->length * sizeof(float));
    survivors->rows_are_ours = !block->rows;
    if (block->rows)
        survivors->rows = some_vectors(block_vectors(format, block), visit->first, visit->count);
    for (size_t first = 0; first < total && job_poll(job); first += step) {
        size_t count = smaller(step, total - first);
        survivors->first = first;
        void *copy = block->rows ? NULL : fetch_rows(job, visit, survivors, count);
        if (job_ok(job))
            parallel_for(count, divide_up(vector_grain(format), 4), score_range, survivors);
        free(copy);
    }
}

/* Fills `starts`, and returns the number of survivors. */
static size_t count_survivors(const struct scanner *scanner, uint32_t *starts) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    struct query_state *states = allocate(&job->error, pass->count, sizeof *states);
    job_receive(job, scanner->states, states, pass->count * sizeof *states);
    size_t total = 0;
    for (size_t line = 0; states && starts && line < pass->count && job_ok(job); line++) {
        total += states[line].overflowed || states[line].count > states[line].capacity
                     ? 0
                     : states[line].count;
        starts[line + 1] = (uint32_t)total;
    }
    free(states);
    return total;
}

static void rescore_on_host(const struct scanner *scanner, const struct visit *visit,
                            const struct program *program) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    struct survivors survivors = {.pass = pass, .row_count = visit->count};
    survivors.starts = allocate(&job->error, pass->count + 1, sizeof *survivors.starts);
    size_t total = count_survivors(scanner, survivors.starts), mark = job_mark(job);
    size_t bytes = total * sizeof *survivors.words;
    if (total > 0) {
        survivors.words = allocate(&job->error, total, sizeof *survivors.words);
        survivors.queries = queries_on_host(job, pass->queries);
        struct view words = job_scratch(job, bytes);
        struct view starts = job_scratch(job, pass->count * sizeof *survivors.starts);
        job_send(job, starts, survivors.starts, pass->count * sizeof *survivors.starts);
#define EXCHANGE(takes_keys)                                                                       \
    LAUNCH(job, program, "exchange", pass->count, SEARCH(scanner, visit), U32(visit->first),       \
           U32(visit->count), VIEW(starts), VIEW(words), U32(takes_keys))
        EXCHANGE(false);
        job_receive(job, words, survivors.words, bytes);
        score_survivors(job, visit, &survivors, total);
        job_send(job, words, survivors.words, bytes);
        EXCHANGE(true);
    }
    job_release(job, mark);
    free(survivors.starts);
    free(survivors.words);
}

void rescore_hits(const struct scanner *scanner, const struct visit *visit) {
    const struct request *request = scanner->pass->request;
    const struct program *program = choose_rescorer(request, scanner->scan);
    if (!job_ok(request->job))
        return;
    if (can_score_on_device(scanner, visit))
        rescore_on_device(scanner, visit, program);
    else
        rescore_on_host(scanner, visit, program);
}
