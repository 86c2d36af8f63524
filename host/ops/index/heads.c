#include "heads.h"

#include "codes.h"
#include "index.h"
#include "probes.h"
#include "sgemm/problem.h"

#include <stdlib.h>

/* ---- Memory ---- */

/* The second moments of longer vectors would take more than 64 MiB. */
#define MOST_DIMENSIONS 4096

static size_t basis_bytes(const struct row_format *format, size_t length) {
    return length * padded_length(format) * sizeof(float);
}

/* Places the arrays one after another from `memory`. Returns their end. */
static struct view lay_out(const struct row_format *format, const struct segment *segment,
                           struct view memory, struct heads *heads) {
    heads->tiled = segment->tiled;
    heads->tiled.packed = packed_shape(segment->tiled.packed.lines, 1, heads->length);
    heads->tiled.packed.data = memory;
    heads->tiled.packed.sums = segment->tiled.packed.sums;
    heads->basis = view_at(memory, packed_data_bytes(heads->tiled.packed));
    heads->tiled.tiles = view_at(heads->basis, basis_bytes(format, heads->length));
    return view_at(heads->tiled.tiles, tile_count(&segment->tiled) * sizeof(cl_float4));
}

size_t heads_bytes(const struct row_format *format, const struct segment *segment, size_t length) {
    return lay_out(format, segment, (struct view){0}, &(struct heads){length}).offset;
}

size_t longest_head(const struct index_facts *facts, const struct segment *segment) {
    const struct row_format *format = &facts->format;
    /* A scan of heads leaves many candidates, so the raw vectors must be on the device. */
    if (format->code_bits != 8 || format->length > MOST_DIMENSIONS || !is_resident(segment) ||
        !segment->raw_owner || segment->tiled.packed.lines == 0)
        return 0;
    size_t length = smaller(format->length / 2, LONGEST_HEAD) / HEAD_STEP * HEAD_STEP;
    while (length > 0 && !facts->always_uses_heads &&
           2 * heads_bytes(format, segment, length) > resident_tiled_bytes(format, segment))
        length -= HEAD_STEP;
    return length;
}

void always_use_heads(bitmill_index *index) {
    index->facts.always_uses_heads = true;
}

/* ---- Making heads ---- */

float projection_error(const struct row_format *format, size_t length) {
    return (float)(format->length + 8) * 0x1p-24F * __builtin_sqrtf((float)length);
}

struct view project(struct job *job, const struct row_format *format, const struct heads *heads,
                    struct view vectors, size_t count) {
    struct view components = job_scratch(job, count * heads->length * sizeof(float));
    multiply_rows(job, vectors, count, heads->basis, heads->length, padded_length(format),
                  components);
    return components;
}

/* How many tiles are made at a time. A CPU's vectors should stay in its cache from one launch to
 * the next. */
static size_t tiles_at_a_time(const struct job *job, const struct row_format *format) {
    size_t units = larger(job->device->info.compute_units, 1);
    size_t bytes = job->device->info.type == BITMILL_DEVICE_CPU ? 4 * MIB * units : 256 * MIB;
    return larger(job_budget(job, bytes) / (TILE_ROWS * padded_length(format) * sizeof(float)), 1);
}

struct heads make_heads(struct job *job, const struct index_facts *facts,
                        const struct segment *segment, const struct spectrum *spectrum,
                        size_t length) {
    const struct row_format *format = &facts->format;
    const struct program *program = job_helper(job, &search_encode_helper, NULL);
    const struct tiled_rows *codes = &segment->tiled;
    struct heads heads = {length};
    lay_out(format, segment, share_buffer(job, heads_bytes(format, segment, length), &heads.owner),
            &heads);
    float *basis = allocate(&job->error, basis_bytes(format, length), 1);
    if (job_ok(job) && write_basis(spectrum, format, length, basis, &job->error))
        job_send(job, heads.basis, basis, basis_bytes(format, length));
    free(basis);

    size_t outer_mark = job_mark(job), lines = codes->packed.groups * GROUP_LINES;
    size_t step = smaller(tiles_at_a_time(job, format) * TILE_ROWS, lines);
    struct view centre = send_centre(job, facts);
    struct view residuals = job_scratch(job, step * padded_length(format) * sizeof(float));
    for (size_t first = 0; first < lines && job_pace(job); first += step) {
        size_t mark = job_mark(job), count = smaller(step, lines - first);
        LAUNCH(job, program, "write_residuals", count, VECTORS(format, segment->raw), VIEW(centre),
               U32(first), U32(codes->packed.lines), VIEW(codes->ordinals), VIEW(residuals));
        struct view components = project(job, format, &heads, residuals, count);
        LAUNCH(job, program, "encode_row_heads", divide_up(count, TILE_ROWS), VIEW(components),
               F32(projection_error(format, length)), U32(first), VIEW(codes->tiles),
               PACKED(heads.tiled.packed), VIEW(heads.tiled.tiles));
        job_release(job, mark);
    }
    job_release(job, outer_mark);
    return heads;
}

/* ---- A segment's record ---- */

static void destroy_record(struct shared *shared) {
    struct head_record *record = (struct head_record *)shared;
    os_mutex_destroy(&record->lock);
    shared_release(record->heads.owner);
    free(record->spectrum);
    free(record);
}

/* If two threads make a record at once, both use the first that is finished. */
struct head_record *head_record_of(const struct segment *segment, bitmill_error *error) {
    struct shared *known = extras_of(segment)->head_record;
    struct head_record *made = known ? NULL : allocate(error, 1, sizeof *made);
    if (made) {
        shared_init(&made->shared, destroy_record);
        os_mutex_init(&made->lock);
        if (atomic_compare_exchange_strong(&extras_of(segment)->head_record, &known, &made->shared))
            return made;
        shared_release(&made->shared);
    }
    return (struct head_record *)known;
}

void replace_heads(const struct row_format *format, const struct segment *segment,
                   struct heads heads) {
    struct segment_extras *extras = extras_of(segment);
    struct head_record *record = (struct head_record *)atomic_load(&extras->head_record);
    shared_release(record->heads.owner);
    record->heads = heads;
    extras->head_bytes = heads.length ? heads_bytes(format, segment, heads.length) : 0;
    record->hoped_for = 0;
    for (size_t i = 0; i < HEAD_LENGTHS; i++)
        record->missed[i] = 0;
}

void drop_heads(const struct row_format *format, const struct segment *segment) {
    if (!is_resident(segment) || extras_of(segment)->head_bytes == 0)
        return;
    struct head_record *record =
        (struct head_record *)atomic_load(&extras_of(segment)->head_record);
    os_mutex_lock(&record->lock);
    replace_heads(format, segment, (struct heads){0});
    os_mutex_unlock(&record->lock);
}
