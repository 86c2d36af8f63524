/* Creates an index from a caller's rows, from a file's blocks, or by adding to or removing from
 * another index. These functions only edit the list of segments. `divide_segments` and `reorganise`
 * then put the rows on the devices. */
#include "chain.h"
#include "deferred.h"
#include "ids.h"
#include "index/vectors.h"
#include "lookup.h"
#include "placement.h"

#include <stdlib.h>

/* Whether rows in a caller's device buffer can be indexed without a copy to the host. They must
 * certainly fit on the device, together with all of the index's other rows. */
static bool may_stay_on_device(const struct job *job, const bitmill_index *index,
                               struct raw_rows rows) {
    const struct row_format *format = &index->facts.format;
    bool are_vectors = holds_vectors(format);
    size_t bytes = 0;
    for (size_t i = 0; i <= index->segment_count; i++) {
        size_t count = i < index->segment_count ? index->segments[i].block.count : rows.count;
        bytes += tiled_bytes(format, count) + (are_vectors ? raw_bytes(format, count) : 0);
    }
    return job_device_count(job) == 1 && bytes <= device_allowance(job, index) &&
           (!are_vectors || can_inspect_vectors(job, format, rows));
}

/* The segment's raw rows are in the caller's buffer. Bits are tiled from that buffer before the
 * call returns. Vectors are copied, because the index also keeps them in their original form. */
static void append_from_buffer(struct job *job, bitmill_index *index, struct segment whole) {
    const struct row_format *format = &index->facts.format;
    size_t count = whole.block.count, step = most_resident_rows(job, format);
    for (size_t first = 0; first < count && job_ok(job); first += step) {
        struct segment piece = segment_slice(job, &whole, first, smaller(step, count - first));
        if (holds_vectors(format)) {
            own_raw_rows(job, format, &piece);
            inspect_vectors(job, format, piece.raw, "input", first);
        }
        index_append(job, index, piece);
    }
}

/* Rows that are in a buffer are copied to the host first. */
static void append_from_host(struct job *job, bitmill_index *index, const bitmill_rows *rows,
                             struct segment segment) {
    const struct row_format *format = &index->facts.format;
    if (rows->input.host) {
        segment.block.rows = (const char *)rows->input.host + rows->input.offset;
    } else {
        size_t bytes = rows_extent(format, rows->count, rows->row_bytes);
        char *copy = share_memory(&job->error, bytes, &segment.rows_owner);
        job_receive(job, (struct view){rows->input.buffer, rows->input.offset}, copy, bytes);
        segment.block.rows = copy;
        segment.ownership = OWNED;
    }
    if (holds_vectors(format))
        validate_vectors(job, block_vectors(format, &segment.block), "input");
    shared_retain(segment.block.owner);
    index_append(job, index, segment);
}

/* Reads the live rows that find_centre would sample if all live rows were contiguous. */
static void read_sample(struct job *job, const bitmill_index *index, size_t count, char *to) {
    const struct row_format *format = &index->facts.format;
    uint32_t ordinals[CENTRE_SAMPLE];
    size_t stride = index_live_rows(index) / count, seen = 0, taken = 0;
    for (size_t i = 0; i < index->segment_count; i++) {
        const struct segment *segment = &index->segments[i];
        size_t first = taken;
        for (size_t ordinal = 0; ordinal < segment->block.count && taken < count; ordinal++)
            if (is_live(segment->mask, ordinal) && seen++ == taken * stride)
                ordinals[taken++] = (uint32_t)ordinal;
        read_rows(job, format, segment,
                  (struct selection){.count = taken - first, .ordinals = ordinals + first},
                  to + first * row_bytes_of(format));
    }
}

static bool needs_new_centre(const bitmill_index *index) {
    return holds_vectors(&index->facts.format) &&
           centre_is_stale(&index->facts, index_live_rows(index));
}

/* Recomputes the centre. All codes are relative to the centre, so this drops them, and `reorganise`
 * makes them again. */
static void recompute_centre(struct job *job, bitmill_index *index) {
    struct index_facts *facts = &index->facts;
    mask_listed_removals(job, index);
    struct host_vectors sample = {.format = facts->format,
                                  .count = smaller(index_live_rows(index), CENTRE_SAMPLE),
                                  .pitch = row_bytes_of(&facts->format)};
    if (sample.count == 0 || !job_ok(job))
        return;
    char *rows = allocate(&job->error, sample.count, sample.pitch);
    float *centre = allocate(&job->error, facts->format.length, sizeof *centre);
    sample.at = rows;
    if (rows && centre)
        read_sample(job, index, sample.count, rows);
    if (job_ok(job))
        find_centre(&sample, centre, &job->error);
    free(rows);
    free((void *)facts->centre);
    facts->centre = centre;
    facts->centre_row = facts->next_row;
    for (size_t i = 0; i < index->segment_count; i++)
        drop_tiled_rows(&index->segments[i]);
}

/* With `is_small`, the placement of the rows is deferred, unless the centre must be recomputed. */
static void append_rows(struct job *job, bitmill_index *index, const bitmill_rows *rows,
                        const struct row_block *labels, enum ownership ownership, bool is_small) {
    struct index_facts *facts = &index->facts;
    /* The caller's wait list guards host memory too. */
    if (rows->count == 0 || !job_reach_host(job))
        return;
    size_t old_count = index->segment_count;
    struct segment segment = {.block = *labels, .ownership = ownership};
    segment.block.pitch = rows->row_bytes;
    struct raw_rows in_buffer = {.view = {rows->input.buffer, rows->input.offset},
                                 .count = rows->count,
                                 .pitch = rows->row_bytes};
    if (rows->input.buffer && !is_small && may_stay_on_device(job, index, in_buffer))
        append_from_buffer(job, index, (struct segment){.block = segment.block, .raw = in_buffer});
    else
        append_from_host(job, index, rows, segment);
    facts->next_row += rows->count;
    if (needs_new_centre(index)) {
        recompute_centre(job, index);
    } else if (is_small) {
        defer_last_segment(job, index);
        return;
    }
    divide_segments(job, index, old_count);
    reorganise(job, index);
}

static bitmill_index *create(struct job *job, const bitmill_index_args *args) {
    struct index_facts facts = {
        .metadata = args->metadata, .offset = args->offset, .rotation_seed = DEFAULT_ROTATION_SEED};
    bitmill_rows rows = {.count = args->rows,
                         .input = args->input,
                         .row_bytes = args->row_bytes,
                         .ids = args->ids,
                         .integer_ids = args->integer_ids};
    adopt_kind_of_ids(&facts, &rows);
    if (args->may_stream && args->input.buffer)
        REJECT(&job->error, "may_stream is set; the input must then be host memory");
    if (!job_ok(job) || !format_from_args(args, &facts.format, &job->error) ||
        !validate_offset(&facts.format, facts.offset, &job->error) ||
        !validate_rows(job, &facts.format, "input", rows.input, rows.count, "row_bytes",
                       &rows.row_bytes))
        return NULL;
    bitmill_index *index = index_begin(job, &facts, args->max_device_bytes);
    if (!index)
        return NULL;
    size_t needed = tiled_bytes(&facts.format, rows.count);
    size_t allowed = total_allowance(job, index, rows.count);
    if (needed > allowed && !args->may_stream)
        fail(&job->error, BITMILL_OUT_OF_MEMORY,
             "the index needs %zu bytes of the device and may take %zu; set may_stream", needed,
             allowed);
    struct row_block labels = label_rows(&job->error, 0, &rows, facts.has_integer_ids);
    append_rows(job, index, &rows, &labels, args->may_stream ? BORROWED : BORROWED_FOR_CALL, false);
    shared_release(labels.owner);
    return index;
}

bitmill_status bitmill_index_create(bitmill_context *context, const bitmill_index_args *args,
                                    bitmill_index **index, const bitmill_call *call,
                                    bitmill_error *error) {
    struct job job;
    bitmill_index_args own;
    bitmill_index *made = NULL;
    if (index_job_begin_with(&job, context, call, &own, sizeof own, args) &&
        validate_handle(&job, index, "index"))
        made = create(&job, &own);
    return index_job_end(&job, made, index, error);
}

static bool validate_new_rows(struct job *job, const struct index_facts *facts, bitmill_rows *rows,
                              bool replaces) {
    if (replaces && rows->count > 0 && !rows->ids && !rows->integer_ids)
        return REJECT(&job->error, "ids is NULL; an upsert needs the id of each row");
    return validate_kind_of_ids(facts, rows, &job->error) &&
           (rows->count == 0 || validate_offset_of_rows(facts, rows->offset, &job->error)) &&
           validate_rows(job, &facts->format, "input", rows->input, rows->count, "row_bytes",
                         &rows->row_bytes);
}

/* Adds rows to `changed`, a fresh copy of `index`. With `replaces`, they take the place of the rows
 * that have their ids. */
static void insert_rows(struct job *job, const bitmill_index *index, const bitmill_rows *rows,
                        bool replaces, bitmill_index *changed) {
    struct index_facts *facts = &changed->facts;
    adopt_kind_of_ids(facts, rows);
    if (!facts->offset)
        index_set_offset(job, changed, rows->offset);
    struct row_block labels =
        label_rows(&job->error, facts->next_row, rows, facts->has_integer_ids);
    struct row_list taken = {0};
    if (replaces || facts->has_integer_ids)
        taken = rows_with_ids_of(changed, &labels, &job->error);
    if (taken.count > 0 && !replaces)
        REJECT(&job->error, "the index has a row with the id %s already; upsert would replace it",
               bitmill_index_id(index, taken.rows[0]));
    bool is_small = may_defer(job, changed, rows->count + taken.count);
    (is_small ? defer_removal : mask_rows)(job, index, taken.rows, taken.count, changed);
    append_rows(job, changed, rows, &labels, BORROWED_FOR_CALL, is_small);
    free(taken.rows);
    shared_release(labels.owner);
}

static bitmill_status insert(bitmill_context *context, const bitmill_index *index,
                             const bitmill_rows *rows, bool replaces, bitmill_index **changed,
                             const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_rows own;
    bitmill_index *made = NULL;
    if (index_job_begin(&job, context, call) && validate_handle(&job, changed, "changed") &&
        validate_index(&job, index) && import_struct(&own, sizeof own, rows, "rows", &job.error) &&
        validate_new_rows(&job, &index->facts, &own, replaces))
        made = index_copy(&job, index);
    if (made && own.count > 0)
        insert_rows(&job, index, &own, replaces, made);
    return index_job_end(&job, made, changed, error);
}

bitmill_status bitmill_index_add(bitmill_context *context, const bitmill_index *index,
                                 const bitmill_rows *rows, bitmill_index **changed,
                                 const bitmill_call *call, bitmill_error *error) {
    return insert(context, index, rows, false, changed, call, error);
}

bitmill_status bitmill_index_upsert(bitmill_context *context, const bitmill_index *index,
                                    const bitmill_rows *rows, bitmill_index **changed,
                                    const bitmill_call *call, bitmill_error *error) {
    return insert(context, index, rows, true, changed, call, error);
}

static bitmill_index *remove_rows(struct job *job, const bitmill_index *index, const uint64_t *rows,
                                  size_t count) {
    bitmill_index *changed = index_copy(job, index);
    if (changed && may_defer(job, changed, count)) {
        defer_removal(job, index, rows, count, changed);
    } else if (changed) {
        mask_rows(job, index, rows, count, changed);
        reorganise(job, changed);
    }
    return changed;
}

bitmill_status bitmill_index_remove(bitmill_context *context, const bitmill_index *index,
                                    const uint64_t *rows, size_t count, bitmill_index **changed,
                                    const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_index *made = NULL;
    if (index_job_begin(&job, context, call) && validate_handle(&job, changed, "changed") &&
        validate_index(&job, index))
        made = remove_rows(&job, index, rows, count);
    return index_job_end(&job, made, changed, error);
}

bitmill_index *index_with_changes(struct job *job, const bitmill_index *base,
                                  const struct stored_changes *changes) {
    bitmill_index *whole = index_copy(job, base);
    if (!whole)
        return NULL;
    size_t old_count = whole->segment_count, rows = changes->removed_count;
    for (size_t i = 0; i < changes->block_count; i++)
        rows += changes->blocks[i].count;
    bool is_small = old_count > 0 && may_defer(job, whole, rows);
    whole->facts.next_row = changes->next_row;
    if (whole->facts.centre_row == 0)
        whole->facts.centre_row = changes->next_row;
    for (size_t i = 0; i < changes->block_count; i++) {
        struct segment segment = {.block = changes->blocks[i],
                                  .ownership = changes->may_stream ? BORROWED : BORROWED_FOR_CALL,
                                  .rows_owner = changes->rows_owner};
        index_append(job, whole, segment_retain(&segment));
        if (is_small)
            defer_last_segment(job, whole);
    }
    if (!is_small)
        divide_segments(job, whole, old_count);
    bitmill_index *index = job_ok(job) ? index_copy(job, whole) : NULL;
    if (index) {
        (is_small ? defer_removal : mask_rows)(job, whole, changes->removed, changes->removed_count,
                                               index);
        bool recomputes = changes->block_count > 0 && needs_new_centre(index);
        if (recomputes)
            recompute_centre(job, index);
        if (recomputes || !is_small)
            reorganise(job, index);
    }
    bitmill_index_destroy(whole);
    if (job_ok(job))
        return index;
    job_wait(job); /* kernels may be reading the blocks */
    bitmill_index_destroy(index);
    return NULL;
}
