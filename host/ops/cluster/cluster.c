/* bitmill_cluster: validates the arguments, and runs the method that they name. */
#include "clustering.h"

#include <bitmill/cluster.h>
#include <stdlib.h>

const char *bitmill_cluster_method_name(bitmill_cluster_method method) {
    static const char *const names[] = {[BITMILL_CLUSTER_BUTINA] = "butina",
                                        [BITMILL_CLUSTER_LEADER] = "leader",
                                        [BITMILL_CLUSTER_COMPONENTS] = "components"};
    return (size_t)method < COUNT_OF(names) ? names[method] : NULL;
}

static bool validate_cluster(struct job *job, const bitmill_cluster_args *args,
                             struct space *space) {
    const char *method = bitmill_cluster_method_name(args->method);
    if (!method)
        return REJECT(&job->error, "method is %d; it must be a bitmill_cluster_method",
                      args->method);
    if (args->reorder && args->method != BITMILL_CLUSTER_BUTINA)
        return REJECT(&job->error, "reorder is set; it is for butina, not for %s", method);
    bitmill_search_args criteria = {.index = args->index,
                                    .metric = args->metric,
                                    .alpha_thousandths = args->alpha_thousandths,
                                    .beta_thousandths = args->beta_thousandths,
                                    .cutoff = args->cutoff,
                                    .float_cutoff = args->float_cutoff,
                                    .exclusive = args->exclusive};
    if (!space_open(space, job, criteria, true))
        return false;
    if (!args->labels && !args->centres && !args->cluster_count && space->info.next_row > 0)
        return REJECT(&job->error,
                      "labels, centres and cluster_count are all NULL; set at least one");
    return true;
}

static void run_method(const bitmill_cluster_args *args, struct clustering *clustering) {
    const bitmill_index_info *info = &clustering->space->info;
    for (size_t row = 0; row < info->next_row; row++)
        clustering->labels[row] = NO_CLUSTER;
    if (info->rows == 0)
        return;
    if (args->method == BITMILL_CLUSTER_BUTINA)
        cluster_by_butina(clustering, args->reorder);
    else if (args->method == BITMILL_CLUSTER_LEADER)
        cluster_by_leaders(clustering);
    else
        cluster_by_components(clustering);
}

static void cluster(const bitmill_cluster_args *args, struct space *space) {
    struct job *job = space->job;
    row_number *live = list_live_rows(space);
    int64_t *own_labels =
        args->labels ? NULL : allocate(&job->error, space->info.next_row, sizeof *own_labels);
    struct clustering clustering = {.space = space,
                                    .live = live,
                                    .labels = args->labels ? args->labels : own_labels,
                                    .centres = args->centres};
    if (live && clustering.labels)
        run_method(args, &clustering);
    if (job_ok(job) && args->cluster_count)
        *args->cluster_count = clustering.count;
    free(own_labels);
    free(live);
}

bitmill_status bitmill_cluster(bitmill_context *context, const bitmill_cluster_args *args,
                               const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_cluster_args own;
    struct space space = {.job = &job};
    if (job_begin(&job, context, call, &own, sizeof own, args) &&
        validate_cluster(&job, &own, &space))
        cluster(&own, &space);
    return job_end(&job, error);
}
