#include "spread.h"

#include "chain.h"
#include "index/division.h"

#include <stdlib.h>
#include <string.h>

bool is_spread(const struct batch *batch) {
    const struct request *request = batch->request;
    bool is_elsewhere = batch->range.segment && !is_here(request->job, batch->range.segment);
    for (size_t s = 0; s < request->shard_count; s++)
        is_elsewhere |= !is_here(request->job, request->shards[s].segments);
    return is_elsewhere;
}

struct row_block collect_queries(struct batch *batch) {
    const struct request *request = batch->request;
    const struct row_format *format = &request->query_format;
    struct job *job = request->job;
    struct query_range range = batch->range;
    bitmill_input given = request->args.queries;
    size_t pitch = range.segment ? row_bytes_of(format) : request->args.query_bytes;
    size_t offset = given.offset + range.first * pitch;
    struct row_block block = {.count = range.count, .pitch = pitch};
    job_reach_host(job);
    if (given.host) {
        block.rows = (const char *)given.host + offset;
        return block;
    }
    size_t bytes = rows_extent(format, range.count, pitch);
    char *copy = allocate(&job->error, bytes, 1);
    if (range.segment)
        read_rows(job, format, range.segment,
                  (struct selection){.first = range.first, .count = range.count}, copy);
    else
        job_receive(job, (struct view){.buffer = given.buffer, .offset = offset}, copy, bytes);
    block.rows = batch->queries.copy = copy;
    return block;
}

struct joint_sweep {
    const struct batch *batch;
    const uint32_t *members;
    size_t count;
    enum sweep_kind kind;
    struct stash *stashes[MOST_DEVICES]; /* what each device found */
};

/* The device works on copies of the request and the batch, which have its job and its queries. */
static void sweep_own_shards(struct job *job, void *user) {
    struct joint_sweep *sweep = user;
    struct request request = *sweep->batch->request;
    request.job = job;
    struct batch batch = *sweep->batch;
    batch.request = &request;
    batch.stashes = NULL;
    struct segment queries = {.block = batch.waiting_queries};
    batch_load_queries(&batch, &queries, 0);

    uint32_t *members = allocate(&job->error, sweep->count, sizeof *members);
    if (members) {
        memcpy(members, sweep->members, sweep->count * sizeof *members);
        sweep_shards(&batch, members, sweep->count, sweep->kind);
    }
    sweep->stashes[job->context->place] = batch.stashes;
    free(members);
    batch_unload_queries(&batch);
}

static void adopt_stashes(struct batch *batch, struct stash *stashes) {
    while (stashes) {
        struct stash *stash = stashes;
        stashes = stash->next;
        stash->next = batch->stashes;
        batch->stashes = stash;
    }
}

void sweep_devices(struct batch *batch, const uint32_t *members, size_t count,
                   enum sweep_kind kind) {
    const struct request *request = batch->request;
    if (count == 0)
        return;
    bool has_shards[MOST_DEVICES] = {false};
    for (size_t s = 0; s < request->shard_count; s++)
        has_shards[request->shards[s].segments->device] = true;
    struct joint_sweep sweep = {.batch = batch, .members = members, .count = count, .kind = kind};
    job_run_on_devices(request->job, has_shards, sweep_own_shards, &sweep);
    for (size_t device = 0; device < job_device_count(request->job); device++)
        adopt_stashes(batch, sweep.stashes[device]);
}
