/* An index's life, and its list of segments. */
#include "index.h"

#include "upkeep.h"

#include <stdlib.h>
#include <string.h>

bool index_job_begin(struct job *job, bitmill_context *context, const bitmill_call *call) {
    if (!job_start(job, context, call))
        return false;
    job->blocking = true;
    job->report.variant = "portable";
    if (job->call.variant)
        return REJECT(&job->error,
                      "call->variant is '%s'; an index serves every variant, so leave it NULL",
                      job->call.variant);
    return true;
}

bool index_job_begin_with(struct job *job, bitmill_context *context, const bitmill_call *call,
                          void *args, size_t args_bytes, const void *callers_args) {
    return index_job_begin(job, context, call) &&
           import_struct(args, args_bytes, callers_args, "args", &job->error);
}

bitmill_status index_job_end(struct job *job, bitmill_index *made, bitmill_index **handle,
                             bitmill_error *error) {
    bitmill_status status = job_end(job, error);
    if (status != BITMILL_OK)
        bitmill_index_destroy(made);
    if (handle)
        *handle = status == BITMILL_OK ? made : NULL;
    return status;
}

bool job_admit_index(struct job *job, const bitmill_index *index) {
    if (!index)
        return REJECT(&job->error, "index is NULL");
    if (index->opencl != job->context->opencl || index->device_count != job_device_count(job))
        return REJECT(&job->error, "index belongs to another context");
    return true;
}

bool admit_handle(struct job *job, const void *handle, const char *name) {
    return handle ||
           REJECT(&job->error, "%s is NULL; it must point to where the handle goes", name);
}

static void *copy_of(bitmill_error *error, const void *memory, size_t bytes) {
    void *copy = memory ? allocate(error, bytes, 1) : NULL;
    return copy ? memcpy(copy, memory, bytes) : NULL;
}

void index_set_offset(struct job *job, bitmill_index *index, const double *offset) {
    index->facts.offset = copy_of(&job->error, offset, index->facts.format.length * sizeof *offset);
}

bitmill_index *index_begin(struct job *job, const struct index_facts *facts,
                           size_t max_device_bytes) {
    static atomic_uint_fast64_t last_serial;
    bitmill_index *index = allocate(&job->error, 1, sizeof *index);
    if (!index)
        return NULL;
    const char *metadata = facts->metadata ? facts->metadata : "";
    index->opencl = job->context->opencl;
    index->serial = atomic_fetch_add(&last_serial, 1) + 1;
    index->device_count = job_device_count(job);
    index->max_device_bytes = max_device_bytes;
    index->facts = *facts;
    index->facts.metadata = copy_of(&job->error, metadata, strlen(metadata) + 1);
    index->facts.centre = copy_of(&job->error, facts->centre, facts->format.length * sizeof(float));
    index_set_offset(job, index, facts->offset);
    if (job_ok(job))
        return index;
    bitmill_index_destroy(index);
    return NULL;
}

bitmill_index *index_copy(struct job *job, const bitmill_index *index) {
    bitmill_index *copy = index_begin(job, &index->facts, index->max_device_bytes);
    for (size_t i = 0; copy && i < index->segment_count; i++)
        index_append(job, copy, segment_retain(&index->segments[i]));
    if (job_ok(job))
        return copy;
    bitmill_index_destroy(copy);
    return NULL;
}

void index_append(struct job *job, bitmill_index *index, struct segment segment) {
    if (index->segment_count == index->segment_room) {
        size_t room = 2 * index->segment_room + 8;
        struct segment *segments = allocate(&job->error, room, sizeof *segments);
        if (!segments) {
            segment_release(&segment);
            return;
        }
        for (size_t i = 0; i < index->segment_count; i++)
            segments[i] = index->segments[i];
        free(index->segments);
        index->segments = segments;
        index->segment_room = room;
    }
    index->segments[index->segment_count++] = segment;
}

struct segment *index_take_segments(bitmill_index *index, size_t *count) {
    struct segment *segments = index->segments;
    *count = index->segment_count;
    index->segments = NULL;
    index->segment_count = index->segment_room = 0;
    return segments;
}

void bitmill_index_destroy(bitmill_index *index) {
    if (!index || in_forked_child())
        return;
    for (size_t i = 0; i < index->segment_count; i++)
        segment_release(&index->segments[i]);
    free(index->segments);
    free((void *)index->facts.metadata);
    free((void *)index->facts.centre);
    free((void *)index->facts.offset);
    free(index);
}

uint64_t index_live_rows(const bitmill_index *index) {
    uint64_t rows = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        rows += live_rows(&index->segments[i]);
    return rows;
}

size_t bitmill_index_bytes(const bitmill_index *index) {
    size_t bytes = 0;
    for (size_t i = 0; index && i < index->segment_count; i++)
        bytes += resident_bytes(&index->facts.format, &index->segments[i]);
    return bytes;
}

bitmill_status bitmill_index_describe(const bitmill_index *index, bitmill_index_info *info,
                                      bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!index) {
        REJECT(&outcome, "index is NULL");
        return conclude(&outcome, error);
    }
    const struct index_facts *facts = &index->facts;
    bitmill_index_info own = {.rows = index_live_rows(index),
                              .next_row = facts->next_row,
                              .has_ids = facts->has_ids,
                              .metadata = facts->metadata,
                              .offset = facts->offset};
    describe_format(&facts->format, &own);
    for (size_t i = 0; i < index->segment_count; i++) {
        const struct segment *segment = &index->segments[i];
        own.code_bytes += resident_tiled_bytes(&facts->format, segment);
        own.streamed_rows += is_resident(segment) ? 0 : live_rows(segment);
    }
    export_struct(&own, sizeof own, info, "info", &outcome);
    return conclude(&outcome, error);
}
