/* bitmill_pick: its arguments. */
#include "maxmin.h"

#include <bitmill/cluster.h>
#include <inttypes.h>
#include <stdlib.h>

static bool admit(struct job *job, const bitmill_pick_args *args, struct space *space) {
    bitmill_search_args criteria = {.index = args->index,
                                    .metric = args->metric,
                                    .alpha_thousandths = args->alpha_thousandths,
                                    .beta_thousandths = args->beta_thousandths};
    if (!space_open(space, job, criteria, false))
        return false;
    bool for_vectors = space->metric->for_vectors;
    if (args->count > space->info.rows)
        return REJECT(&job->error, "count is %zu; the index has only %" PRIu64 " rows to pick from",
                      args->count, space->info.rows);
    if (for_vectors ? args->picks != NULL : args->float_picks != NULL)
        return REJECT(&job->error, "%s is set, but the index holds %s",
                      for_vectors ? "picks" : "float_picks", for_vectors ? "vectors" : "bits");
    if (args->count > 0 && !args->picks && !args->float_picks)
        return REJECT(&job->error, "%s is NULL", for_vectors ? "float_picks" : "picks");
    if (args->first_count > 0 && !args->first)
        return REJECT(&job->error, "first is NULL, but first_count is %zu", args->first_count);
    return true;
}

/* Writes the caller's first rows without repeats, and returns how many they are. */
static size_t list_first_rows(const bitmill_pick_args *args, const struct space *space,
                              row_number *first) {
    struct job *job = space->job;
    bool *is_listed = allocate(&job->error, space->info.next_row, sizeof *is_listed);
    size_t count = 0;
    for (size_t i = 0; is_listed && i < args->first_count && job_ok(job); i++) {
        uint64_t row = args->first[i];
        if (!bitmill_index_has_row(space->index, row)) {
            REJECT(&job->error, "first[%zu] is %" PRIu64 ", which %s", i, row,
                   row < space->info.next_row ? "was removed from the index"
                                              : "is no row of the index");
        } else if (!is_listed[row]) {
            is_listed[row] = true;
            first[count++] = (row_number)row;
        }
    }
    free(is_listed);
    if (count > args->count)
        REJECT(&job->error, "first has %zu rows, but count, which includes them, is %zu", count,
               args->count);
    return count;
}

static void pick(const bitmill_pick_args *args, struct space *space) {
    struct job *job = space->job;
    row_number *live = list_live_rows(space);
    row_number *first =
        allocate(&job->error, smaller(args->first_count, space->info.rows), sizeof *first);
    size_t first_count = first ? list_first_rows(args, space, first) : 0;
    any_hit *picks = args->picks ? (any_hit *)args->picks : (any_hit *)args->float_picks;
    if (job_ok(job) && args->count > 0)
        pick_by_maxmin(space, live, first_count > 0 ? first : live, larger(first_count, 1), picks,
                       args->count);
    free(first);
    free(live);
}

bitmill_status bitmill_pick(bitmill_context *context, const bitmill_pick_args *args,
                            const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_pick_args own;
    struct space space = {.job = &job};
    if (job_begin(&job, context, call, &own, sizeof own, args) && admit(&job, &own, &space))
        pick(&own, &space);
    return job_end(&job, error);
}
