/* Building an index, a segment at a time. */
#include "rows.h"

#include <stdlib.h>

struct tile {
    uint32_t weight, row; /* the lowest of each */
};

size_t segment_bytes(size_t rows, size_t bits) {
    return packed_bytes(packed_shape(rows, 1, divide_up(bits, 8))) +
           round_up(rows, 2) * sizeof(uint32_t) + divide_up(rows, TILE_ROWS) * sizeof(struct tile);
}

struct raw_rows fetch_segment(struct job *job, const bitmill_index_args *args,
                              const struct segment *segment) {
    struct raw_rows raw = {.count = segment->row_count, .stride = args->row_bytes};
    size_t offset = args->input.offset + segment->first_row * raw.stride;
    if (args->input.host) {
        size_t bytes = raw_bytes(args, raw.count, raw.stride);
        raw.view = job_lasting(job, bytes);
        job_upload(job, raw.view, (const char *)args->input.host + offset, bytes);
    } else if (job_ok(job) && OPENCL(&job->error, clRetainMemObject, args->input.buffer)) {
        raw.view = (struct view){args->input.buffer, offset};
    }
    return raw;
}

static void describe_tiles(struct job *job, struct segment *segment, const uint32_t *weights,
                           const uint32_t *order) {
    size_t count = tile_count(segment);
    struct tile *tiles = allocate(&job->error, count, sizeof *tiles);
    segment->tile_weights = allocate(&job->error, count, sizeof(uint32_t));
    for (size_t t = 0; tiles && job_ok(job) && t < count; t++) {
        tiles[t] = (struct tile){weights[order[t * TILE_ROWS]], UINT32_MAX};
        segment->tile_weights[t] = tiles[t].weight;
        for (size_t at = t * TILE_ROWS; at < smaller((t + 1) * TILE_ROWS, segment->row_count); at++)
            tiles[t].row = (uint32_t)smaller(tiles[t].row, order[at]);
    }
    job_send(job, segment->tiles, tiles, count * sizeof *tiles);
    free(tiles);
}

void build_segment(struct job *job, const bitmill_index_args *args, struct segment *segment,
                   struct raw_rows raw) {
    size_t rows = segment->row_count;
    struct view memory = job_lasting(job, segment_bytes(rows, args->bits));
    segment->rows = packed_place(packed_shape(rows, 1, divide_up(args->bits, 8)), memory);
    segment->row_numbers = view_at(memory, packed_bytes(segment->rows));
    segment->tiles = view_at(segment->row_numbers, round_up(rows, 2) * sizeof(uint32_t));

    uint32_t *weights = weigh_rows(job, args, raw),
             *order = order_by_weight(job, weights, args->bits, NULL, rows);
    describe_tiles(job, segment, weights, order);
    job_send(job, segment->row_numbers, order, rows * sizeof *order);
    arrange_rows(job, args, raw, segment->row_numbers, segment->rows);
    job_wait(job);
    free(weights);
    free(order);
    if (raw.view.buffer)
        clReleaseMemObject(raw.view.buffer);
}

void release_segment(struct segment *segment) {
    if (segment->rows.data.buffer)
        clReleaseMemObject(segment->rows.data.buffer);
    free(segment->tile_weights);
    *segment = (struct segment){segment->first_row, segment->row_count};
}

static bool validate(struct job *job, bitmill_index_args *args) {
    if (job->call.variant)
        return REJECT(&job->error,
                      "call->variant is '%s'; an index serves every variant, so leave it NULL",
                      job->call.variant);
    if (args->bits < 1 || args->bits > BITMILL_MAX_SEARCH_BITS)
        return REJECT(&job->error, "bits is %zu; it must be 1 to %d", args->bits,
                      BITMILL_MAX_SEARCH_BITS);
    if (args->may_stream && args->input.buffer)
        return REJECT(&job->error, "may_stream is set; the input must then be host memory");
    if (args->max_device_bytes == 0)
        args->max_device_bytes = job->device->info.memory_bytes / 2;
    return admit_rows(job, args, "input", args->input, args->rows, "row_bytes", &args->row_bytes);
}

/* Segments are as large as may be, since each costs a search its own rounds. Streamed ones are
 * smaller: one is searched while the next arrives. */
static size_t rows_per_segment(const struct job *job, const bitmill_index_args *args,
                               bool streams) {
    size_t room = job_budget(job, streams ? smaller(args->max_device_bytes / 2, GIB) : 8 * GIB);
    size_t tile_bytes =
        larger(segment_bytes(TILE_ROWS, args->bits), size_product(TILE_ROWS, args->row_bytes));
    return smaller(larger(room / tile_bytes * TILE_ROWS, GROUP_LINES), MOST_LINES / 2);
}

static bitmill_index *create(struct job *job, const bitmill_index_args *args) {
    size_t needed = segment_bytes(args->rows, args->bits);
    bool streams = needed > args->max_device_bytes;
    if (streams && !args->may_stream) {
        fail(&job->error, BITMILL_OUT_OF_MEMORY,
             "the index needs %zu bytes of the device and may take %zu; set may_stream", needed,
             args->max_device_bytes);
        return NULL;
    }
    size_t step = rows_per_segment(job, args, streams), count = divide_up(args->rows, step);
    bitmill_index *index = allocate(&job->error, 1, sizeof *index + count * sizeof(struct segment));
    if (!index)
        return NULL;
    *index = (bitmill_index){job->context->opencl, *args, .segment_count = count};

    for (size_t i = 0; i < count; i++) {
        struct segment *segment = &index->segments[i];
        *segment = (struct segment){i * step, smaller(step, args->rows - i * step)};
        size_t bytes = index->device_bytes + segment_bytes(segment->row_count, args->bits);
        if (index->resident_count < i || (streams && bytes > args->max_device_bytes) ||
            !job_ok(job))
            continue;
        build_segment(job, args, segment, fetch_segment(job, args, segment));
        index->device_bytes = bytes;
        index->resident_count++;
    }
    return index;
}

bitmill_status bitmill_index_create(bitmill_context *context, const bitmill_index_args *args,
                                    bitmill_index **index, const bitmill_call *call,
                                    bitmill_error *error) {
    struct job job;
    bitmill_index_args own;
    bitmill_index *made = NULL;
    if (job_begin(&job, context, call, &own, sizeof own, args) &&
        (index || REJECT(&job.error, "index is NULL; it must point to where the handle goes")) &&
        validate(&job, &own))
        made = create(&job, &own);
    job.report.variant = "portable";
    bitmill_status status = job_end(&job, error);
    if (status != BITMILL_OK)
        bitmill_index_destroy(made);
    if (index)
        *index = status == BITMILL_OK ? made : NULL;
    return status;
}

size_t bitmill_index_bytes(const bitmill_index *index) {
    return index ? index->device_bytes : 0;
}

void bitmill_index_destroy(bitmill_index *index) {
    if (in_forked_child())
        return;
    for (size_t i = 0; index && i < index->segment_count; i++)
        release_segment(&index->segments[i]);
    free(index);
}
