/* An index's list of segments, and the calls that only read it. */
#include "index.h"

#include "codes.h"
#include "os_memory.h"
#include "side_job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Creating, copying and describing ---- */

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

bool validate_index(struct job *job, const bitmill_index *index) {
    if (!index)
        return REJECT(&job->error, "index is NULL");
    if (index->opencl != job->context->opencl || index->device_count != job_device_count(job))
        return REJECT(&job->error, "index belongs to another context");
    return true;
}

bool validate_handle(struct job *job, const void *handle, const char *name) {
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
    static atomic_uint_fast64_t last_lineage;
    bitmill_index *index = allocate(&job->error, 1, sizeof *index);
    if (!index)
        return NULL;
    const char *metadata = facts->metadata ? facts->metadata : "";
    index->opencl = job->context->opencl;
    index->lineage = atomic_fetch_add(&last_lineage, 1) + 1;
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

/* Returns false on failure. */
static bool reserve_segments(struct job *job, bitmill_index *index, size_t room) {
    struct segment *segments = allocate(&job->error, room, sizeof *segments);
    if (!segments)
        return false;
    for (size_t i = 0; i < index->segment_count; i++)
        segments[i] = index->segments[i];
    free(index->segments);
    index->segments = segments;
    index->segment_room = room;
    return true;
}

bitmill_index *index_copy(struct job *job, const bitmill_index *index) {
    bitmill_index *copy = index_begin(job, &index->facts, index->max_device_bytes);
    const bitmill_index *latest = latest_form(index);
    if (copy) {
        shared_retain(copy->file_state = index->file_state);
        struct shared *saved_files = index->saved_files;
        shared_retain(saved_files);
        copy->saved_files = saved_files;
        copy->lineage = index->lineage;
        copy->deferred = latest->deferred;
        shared_retain(copy->deferred.removed.owner);
        reserve_segments(job, copy, latest->segment_count + 1);
    }
    for (size_t i = 0; copy && i < latest->segment_count; i++)
        index_append(job, copy, segment_retain(&latest->segments[i]));
    if (job_ok(job))
        return copy;
    bitmill_index_destroy(copy);
    return NULL;
}

void index_append(struct job *job, bitmill_index *index, struct segment segment) {
    if (segment.block.id_text && !segment.id_table)
        segment.id_table = lazy_memory_create(&job->error);
    if (index->segment_count < index->segment_room ||
        reserve_segments(job, index, 2 * index->segment_room + 8))
        index->segments[index->segment_count++] = segment;
    else
        segment_release(&segment);
}

struct segment *index_take_segments(bitmill_index *index, size_t *count) {
    struct segment *segments = index->segments;
    *count = index->segment_count;
    index->segments = NULL;
    index->segment_count = index->segment_room = 0;
    return segments;
}

static void free_index(bitmill_index *index) {
    shared_release(index->deferred.removed.owner);
    for (size_t i = 0; i < index->segment_count; i++)
        segment_release(&index->segments[i]);
    free(index->segments);
    shared_release(index->file_state);
    shared_release(index->saved_files);
    free((void *)index->facts.metadata);
    free((void *)index->facts.centre);
    free((void *)index->facts.offset);
    free(index);
}

void bitmill_index_destroy(bitmill_index *index) {
    if (!index || in_forked_child())
        return;
    if (index->twin)
        free_index(index->twin);
    free_index(index);
}

uint64_t index_live_rows(const bitmill_index *index) {
    uint64_t rows = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        rows += live_rows(&index->segments[i]);
    return rows - index->deferred.removed.count;
}

size_t live_rows_of(const bitmill_index *index, const struct segment *segment) {
    const struct row_block *removed = &index->deferred.removed, *block = &segment->block;
    return live_rows(segment) - (rows_below(removed, number_at(block, block->count - 1) + 1) -
                                 rows_below(removed, number_at(block, 0)));
}

size_t bitmill_index_bytes(const bitmill_index *index) {
    size_t bytes = 0;
    index = index ? latest_form(index) : NULL;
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
                              .has_integer_ids = facts->has_integer_ids,
                              .metadata = facts->metadata,
                              .offset = facts->offset,
                              .lineage = index->lineage};
    describe_format(&facts->format, &own);
    const bitmill_index *latest = latest_form(index);
    for (size_t i = 0; i < latest->segment_count - latest->deferred.tail_segments; i++) {
        const struct segment *segment = &latest->segments[i];
        own.code_bytes += resident_tiled_bytes(&facts->format, segment);
        own.streamed_rows += is_resident(segment) ? 0 : live_rows_of(latest, segment);
    }
    export_struct(&own, sizeof own, info, "info", &outcome);
    return conclude(&outcome, error);
}

/* ---- Finding rows by number, and reading them back ---- */

size_t segment_of_row(const bitmill_index *index, uint64_t row) {
    size_t low = 0, high = index->segment_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (number_at(&index->segments[middle].block, 0) <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool is_live_at(const bitmill_index *index, struct row_place place) {
    const struct segment *segment = &index->segments[place.segment];
    const struct row_block *removed = &index->deferred.removed;
    if (!is_live(segment->mask, place.ordinal))
        return false;
    if (removed->count == 0)
        return true;
    uint64_t row = number_at(&segment->block, place.ordinal);
    size_t at = rows_below(removed, row);
    return at == removed->count || number_at(removed, at) != row;
}

bool locate_row(const bitmill_index *index, uint64_t row, struct row_place *place) {
    if (index->segment_count == 0)
        return false;
    size_t at = segment_of_row(index, row);
    const struct segment *segment = &index->segments[at];
    size_t ordinal = rows_below(&segment->block, row);
    *place = (struct row_place){.segment = at, .ordinal = ordinal};
    return ordinal < segment->block.count && number_at(&segment->block, ordinal) == row &&
           is_live_at(index, *place);
}

bool locate_listed_row(const bitmill_index *index, const uint64_t *rows, size_t at,
                       struct row_place *place, bitmill_error *error) {
    if (rows && locate_row(index, rows[at], place))
        return true;
    if (!rows)
        REJECT(error, "rows is NULL, but count is not 0");
    else if (rows[at] < index->facts.next_row)
        REJECT(error, "rows[%zu] is %" PRIu64 ", which was removed from the index", at, rows[at]);
    else
        REJECT(error, "rows[%zu] is %" PRIu64 "; the index's numbers are below %" PRIu64, at,
               rows[at], index->facts.next_row);
    return false;
}

bool bitmill_index_has_row(const bitmill_index *index, uint64_t row) {
    return index && locate_row(index, row, &(struct row_place){0});
}

/* Reads rows of any segments, with one gather from each. */
static void read_scattered(struct job *job, const bitmill_index *index,
                           const struct row_place *places, size_t count, char *output) {
    size_t row_bytes = row_bytes_of(&index->facts.format);
    uint32_t *ordinals = allocate(&job->error, count, sizeof *ordinals);
    bool is_in_order = index->segment_count == 1;
    char *gathered = is_in_order ? output : allocate(&job->error, count, row_bytes);
    for (size_t s = 0; ordinals && output && gathered && s < index->segment_count; s++) {
        struct selection selection = {.ordinals = ordinals};
        for (size_t i = 0; i < count; i++)
            if (places[i].segment == s)
                ordinals[selection.count++] = (uint32_t)places[i].ordinal;
        read_rows(job, &index->facts.format, &index->segments[s], selection, gathered);
        for (size_t i = 0, taken = 0; !is_in_order && taken < selection.count; i++)
            if (places[i].segment == s)
                memcpy(output + i * row_bytes, gathered + taken++ * row_bytes, row_bytes);
    }
    free(ordinals);
    if (!is_in_order)
        free(gathered);
}

static void read_listed(struct job *job, const bitmill_index *index, const uint64_t *rows,
                        size_t count, char *output) {
    size_t row_bytes = row_bytes_of(&index->facts.format);
    size_t step = job_chunk(job, count, row_bytes + sizeof(struct row_place));
    struct row_place *places = allocate(&job->error, step, sizeof *places);
    for (size_t first = 0; places && first < count && job_progress(job, first, count);
         first += step) {
        size_t taken = smaller(step, count - first);
        for (size_t i = 0; i < taken && job_ok(job); i++)
            locate_listed_row(index, rows, first + i, &places[i], &job->error);
        if (job_ok(job))
            read_scattered(job, index, places, taken, output + first * row_bytes);
    }
    free(places);
}

bitmill_status bitmill_index_read(bitmill_context *context, const bitmill_index *index,
                                  const uint64_t *rows, size_t count, void *output,
                                  const bitmill_call *call, bitmill_error *error) {
    struct job job;
    if (index_job_begin(&job, context, call) && validate_index(&job, index) && count > 0 &&
        (output || REJECT(&job.error, "output is NULL")))
        read_listed(&job, index, rows, count, output);
    return job_end(&job, error);
}

/* ---- Marking rows deleted ---- */

void own_mask(struct job *job, struct segment *segment) {
    struct mask *old = segment->mask;
    if (old && old->shared.references == 1 && !old->on_device.buffer)
        return;
    struct mask *copy = mask_copy(&job->error, old, 0, segment->block.count);
    if (copy) {
        segment->mask = copy;
        shared_release(mask_owner(old));
    }
}

void mask_row(struct job *job, bitmill_index *index, struct row_place place) {
    struct segment *segment = &index->segments[place.segment];
    own_mask(job, segment);
    if (job_ok(job))
        mask_set(segment->mask, place.ordinal, false);
}

void mask_listed_removals(struct job *job, bitmill_index *index) {
    struct row_block removed = index->deferred.removed;
    index->deferred.removed = (struct row_block){0};
    struct row_place place;
    for (size_t i = 0; i < removed.count && job_ok(job); i++)
        if (locate_row(index, number_at(&removed, i), &place))
            mask_row(job, index, place);
    shared_release(removed.owner);
}

void mask_rows(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
               bitmill_index *changed) {
    struct row_place place;
    mask_listed_removals(job, changed);
    for (size_t i = 0;
         i < count && job_ok(job) && locate_listed_row(index, rows, i, &place, &job->error); i++)
        if (locate_row(changed, rows[i], &place)) /* false if the caller listed the row twice */
            mask_row(job, changed, place);
}

/* ---- Exporting the live rows, for the index file ---- */

static void export_part(struct job *job, const struct row_format *format,
                        const struct segment *segment, size_t first, size_t count,
                        void (*take)(void *user, const struct row_block *block), void *user) {
    struct segment part = {.block = block_slice(&segment->block, first, count)};
    struct shared *rows_owner = NULL;
    char *rows = share_memory(&job->error, count * row_bytes_of(format), &rows_owner);
    read_rows(job, format, segment, (struct selection){.first = first, .count = count}, rows);
    part.block.rows = rows;
    part.block.pitch = row_bytes_of(format);
    if (live_among(segment->mask, first, count) < count)
        part.mask = mask_copy(&job->error, segment->mask, first, count);

    if (job_ok(job) && !part.mask) {
        take(user, &part.block);
    } else if (job_ok(job) && live_rows(&part) > 0) {
        struct segment live = join_segments(job, format, &part, 1);
        if (job_ok(job))
            take(user, &live.block);
        segment_release(&live);
    }
    shared_release(mask_owner(part.mask));
    shared_release(rows_owner);
}

void index_export(struct job *job, const bitmill_index *source, uint64_t first_row,
                  void (*take)(void *user, const struct row_block *block), void *user) {
    bitmill_index *index = index_copy(job, source);
    if (!index)
        return;
    mask_listed_removals(job, index);
    const struct row_format *format = &index->facts.format;
    size_t step = MOST_ROW_BYTES_IN_RAM / row_bytes_of(format) / MASK_WORD_BITS * MASK_WORD_BITS;
    size_t total = index_live_rows(index), done = 0;
    for (size_t i = 0; i < index->segment_count; i++) {
        const struct segment *segment = &index->segments[i];
        for (size_t first = rows_below(&segment->block, first_row), count = 0;
             first < segment->block.count && job_progress(job, done, total); first += count) {
            /* A mask can be cut only between words, so export single rows up to the next word. */
            bool is_aligned = !segment->mask || first % MASK_WORD_BITS == 0;
            count = is_aligned ? smaller(step, segment->block.count - first) : 1;
            if (!is_aligned && !is_live(segment->mask, first))
                continue;
            export_part(job, format, segment, first, count, take, user);
            done += live_among(segment->mask, first, count);
        }
    }
    bitmill_index_destroy(index);
}
