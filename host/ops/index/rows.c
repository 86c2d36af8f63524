#include "rows.h"

#include "side_job.h"

#include <stdlib.h>
#include <string.h>

/* ---- Launches ---- */

static const struct variant row_movers[] = {
    {.name = "cpu", .source = "search/rows.cl", .geometry = {.group = 128}, .audience = FOR_CPUS},
    {.name = "portable", .source = "search/rows.cl", .geometry = {.group = 128}},
};

const struct operation search_rows_helper = {"search-rows", row_movers, COUNT_OF(row_movers),
                                             .helps = "search"};

static const struct variant inspectors[] = {
    {.name = "portable", .source = "search/vectors/inspect.cl", .geometry = {.group = 64}},
};

const struct operation search_inspect_helper = {"search-inspect", inspectors, COUNT_OF(inspectors),
                                                .helps = "search"};

/* The approximate cost of moving one byte, in the steps of job_launch_steps. It includes a CPU's
 * page faults. */
#define STEPS_PER_BYTE 4

size_t rows_per_launch(const struct job *job, const struct program *program, size_t count,
                       size_t row_bytes) {
    size_t most = job_launch_steps(job) / STEPS_PER_BYTE / larger(row_bytes, CHUNK_BYTES);
    return round_up(larger(smaller(count, most), 1), program->geometry.group);
}

#define RAW(format, raw)                                                                           \
    VIEW((raw).view), U64((raw).pitch), U32(row_bytes_of(format)), U32(last_byte_mask(format))

struct view weigh_bits(struct job *job, const struct row_format *format, struct raw_rows raw) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    struct view weights = job_scratch(job, raw.count * sizeof(uint32_t));
    size_t step = rows_per_launch(job, program, raw.count, row_bytes_of(format));
    for (size_t first = 0; first < raw.count && job_pace(job); first += step)
        LAUNCH(job, program, "weigh", groups_for(program, smaller(step, raw.count - first)),
               RAW(format, raw), U32(first), U32(raw.count), VIEW(weights));
    return weights;
}

void arrange_bits(struct job *job, const struct row_format *format, struct raw_rows raw,
                  struct view order, size_t base, struct packed to) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    size_t lines = round_up(to.lines, GROUP_LINES);
    size_t step = rows_per_launch(job, program, lines, packed_line_bytes(to));
    for (size_t first = 0; first < lines && job_progress(job, first, lines); first += step)
        LAUNCH(job, program, "arrange", groups_for(program, smaller(step, lines - first)),
               RAW(format, raw), U32(first), VIEW(order), U32(base), PACKED(to));
}

/* Unpacks the row with the ordinal `wanted[i]` into raw row i of `to`. Without `wanted`, the
 * ordinal is `base + i`. */
static void extract_bits(struct job *job, const struct row_format *format,
                         const struct tiled_rows *from, struct view wanted, size_t base,
                         struct raw_rows to) {
    const struct program *program = job_helper(job, &search_rows_helper, ROW_WORK(EXTRACTING_BITS));
    size_t chunks = divide_up(row_bytes_of(format), CHUNK_BYTES);
    size_t step = rows_per_launch(job, program, to.count, row_bytes_of(format));
    for (size_t first = 0; first < to.count && job_pace(job); first += step)
        LAUNCH(job, program, "extract",
               groups_for(program, smaller(step, to.count - first) * chunks), PACKED(from->packed),
               VIEW(from->positions), VIEW(wanted), U32(base), U32(first), U32(to.count),
               VIEW(to.view), U32(row_bytes_of(format)));
}

/* Like extract_bits, but copies from raw rows of any element type. If `to` has no pitch, its rows
 * are contiguous. */
static void gather_raw(struct job *job, struct raw_rows from, size_t row_bytes, struct view wanted,
                       size_t base, struct raw_rows to) {
    const struct program *program = job_helper(job, &search_rows_helper, ROW_WORK(GATHERING_ROWS));
    size_t chunks = divide_up(row_bytes, CHUNK_BYTES);
    size_t step = rows_per_launch(job, program, to.count, row_bytes);
    for (size_t first = 0; first < to.count && job_pace(job); first += step)
        LAUNCH(job, program, "gather",
               groups_for(program, smaller(step, to.count - first) * chunks), VIEW(from.view),
               U64(from.pitch), U32(row_bytes), VIEW(wanted), U32(base), U32(first), U32(to.count),
               VIEW(to.view), U64(larger(to.pitch, row_bytes)));
}

void copy_raw_rows(struct job *job, struct raw_rows from, size_t row_bytes, struct raw_rows to) {
    gather_raw(job, from, row_bytes, (struct view){0}, 0, to);
}

/* ---- Copying rows from wherever they are ---- */

void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to) {
    size_t mark = job_mark(job);
    struct view wanted = job_read(job, (bitmill_input){.host = selection.ordinals},
                                  span(0, selection.count * sizeof *selection.ordinals));
    struct raw_rows scales = {.view = segment->raw.scales, .pitch = sizeof(struct scale)};
    if (holds_vectors(format))
        gather_raw(job, segment->raw, row_bytes_of(format), wanted, selection.first, to);
    else
        extract_bits(job, format, &segment->tiled, wanted, selection.first, to);
    if (to.scales.buffer)
        gather_raw(job, scales, scales.pitch, wanted, selection.first,
                   (struct raw_rows){.view = to.scales, .count = to.count});
    job_release(job, mark);
}

static void copy_host_rows(const struct row_format *format, const struct row_block *block,
                           struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    unsigned mask = last_byte_mask(format);
    for (size_t i = 0; i < selection.count; i++) {
        size_t ordinal = selection.ordinals ? selection.ordinals[i] : selection.first + i;
        char *row = to + i * row_bytes;
        memcpy(row, block->rows + ordinal * block->pitch, row_bytes);
        row[row_bytes - 1] = (char)((unsigned char)row[row_bytes - 1] & mask);
    }
}

static void receive_rows(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format), mark = job_mark(job);
    if (holds_vectors(format) && !selection.ordinals) { /* already contiguous */
        job_receive(job, view_at(segment->raw.view, selection.first * row_bytes), to,
                    selection.count * row_bytes);
        return;
    }
    struct raw_rows copy = {.view = job_scratch(job, selection.count * row_bytes),
                            .count = selection.count,
                            .pitch = row_bytes};
    copy_rows_on_device(job, format, segment, selection, copy);
    job_receive(job, copy.view, to, selection.count * row_bytes);
    job_release(job, mark);
}

void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    if (segment->spare_rows && job_ok(job)) {
        struct row_block spare = {.rows = segment->spare_rows, .pitch = row_bytes};
        copy_host_rows(format, &spare, selection, to);
        return;
    }
    struct side_job side;
    struct job *there = job_move_to(job, segment->device, &side);
    size_t step = job_chunk(there, selection.count, row_bytes + sizeof *selection.ordinals);
    for (size_t done = 0; done < selection.count && job_poll(there); done += step) {
        struct selection part = {.first = selection.first + done,
                                 .count = smaller(step, selection.count - done),
                                 .ordinals = selection.ordinals ? selection.ordinals + done : NULL};
        if (segment->block.rows)
            copy_host_rows(format, &segment->block, part, to + done * row_bytes);
        else
            receive_rows(there, format, segment, part, to + done * row_bytes);
    }
    job_move_back(job, there);
}

struct host_vectors vectors_on_host(struct job *job, const struct row_format *format,
                                    const struct segment *segment, struct selection selection,
                                    void **copy) {
    if (segment->block.rows && !selection.ordinals)
        return some_vectors(block_vectors(format, &segment->block), selection.first,
                            selection.count);
    *copy = allocate(&job->error, selection.count, row_bytes_of(format));
    read_rows(job, format, segment, selection, *copy);
    return (struct host_vectors){
        .format = *format, .at = *copy, .count = selection.count, .pitch = row_bytes_of(format)};
}

void send_scales(struct job *job, const struct host_vectors *vectors, struct raw_rows *raw) {
    size_t step = vectors_between_polls(&vectors->format);
    struct scale *scales = NULL;
    if (raw->scales.buffer)
        scales = allocate(&job->error, vectors->count, sizeof *scales);
    for (size_t first = 0; first < vectors->count && job_poll(job); first += step) {
        struct host_vectors part =
            some_vectors(*vectors, first, smaller(step, vectors->count - first));
        if (scales)
            find_scales(&part, scales + first);
        if (!job->device->keeps_subnormals && !raw->has_tiny)
            raw->has_tiny = has_tiny_elements(&part);
    }
    if (scales)
        job_send(job, raw->scales, scales, vectors->count * sizeof *scales);
    free(scales);
}

bool can_inspect_vectors(const struct job *job, const struct row_format *format,
                         struct raw_rows raw) {
    return (job->device->has_fp64 || !has_scales(format)) && job->device->keeps_subnormals &&
           (raw.view.offset | raw.pitch) % larger(element_bytes(format->element), 1) == 0;
}

/* Returns the first row with a value that validate_vectors would refuse, or the number of rows. */
static size_t find_bad_row(struct job *job, const struct row_format *format, struct raw_rows raw) {
    const struct program *program =
        job_helper(job, &search_inspect_helper,
                   ROW_WORK(raw.scales.buffer ? INSPECTING_FOR_COSINE : INSPECTING_VECTORS));
    size_t mark = job_mark(job);
    uint32_t bad_row = (uint32_t)raw.count;
    struct view lowest = job_scratch(job, sizeof bad_row);
    job_send(job, lowest, &bad_row, sizeof bad_row);
    size_t step = rows_per_launch(job, program, raw.count, format->length * sizeof(float));
    for (size_t first = 0; first < raw.count && job_pace(job); first += step)
        LAUNCH(job, program, "inspect", groups_for(program, smaller(step, raw.count - first)),
               VIEW(raw.view), U64(raw.pitch), U32(format->element), U32(format->length),
               U32(first), U32(raw.count), F32(largest_allowed(format)), VIEW(raw.scales),
               VIEW(lowest));
    job_receive(job, lowest, &bad_row, sizeof bad_row);
    job_release(job, mark);
    return bad_row;
}

bool inspect_vectors(struct job *job, const struct row_format *format, struct raw_rows raw,
                     const char *name, size_t first_row) {
    const size_t step = INT32_MAX; /* the kernel numbers its rows in 32 bits */
    for (size_t first = 0; first < raw.count && job_ok(job); first += step) {
        struct raw_rows part = raw_slice(raw, first, smaller(step, raw.count - first));
        size_t row = find_bad_row(job, format, part), bytes = row_bytes_of(format);
        if (row == part.count)
            continue;
        /* The host finds the column, and writes the message. */
        char *copy = allocate(&job->error, bytes, 1);
        struct host_vectors bad = {.format = *format, .at = copy, .count = 1, .pitch = bytes};
        job_receive(job, raw_slice(part, row, 1).view, copy, bytes);
        if (job_ok(job))
            check_vectors(&bad, name, first_row + first + row, &job->error);
        free(copy);
    }
    return job_ok(job);
}

void own_raw_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    struct raw_rows callers = segment->raw;
    allocate_raw_rows(job, format, segment);
    copy_raw_rows(job, callers, row_bytes_of(format), segment->raw);
}

void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    struct shared *owner = NULL;
    size_t count = segment->block.count;
    char *rows = share_host_rows(&job->error, count * row_bytes_of(format), &owner);
    read_rows(job, format, segment, (struct selection){.count = count}, rows);
    drop_host_rows(segment);
    segment->block.rows = rows;
    segment->block.pitch = row_bytes_of(format);
    segment->rows_owner = owner;
}

struct view numbers_on_device(struct job *job, const struct segment *segment) {
    const struct row_block *block = &segment->block;
    size_t bytes = block->numbers ? block->count * sizeof *block->numbers : 0;
    if (!is_resident(segment) || bytes == 0)
        return job_read_host(job, block->numbers, bytes);
    _Atomic(cl_mem) *kept = &extras_of(segment)->numbers;
    if (!*kept) {
        struct view sent = job_new_buffer(job, bytes);
        job_send(job, sent, block->numbers, bytes);
        bool is_kept =
            job_wait(job) && atomic_compare_exchange_strong(kept, &(cl_mem){NULL}, sent.buffer);
        if (sent.buffer && !is_kept)
            clReleaseMemObject(sent.buffer);
    }
    return (struct view){*kept};
}

/* ---- Streaming ---- */

static void empty_slot(struct feed_slot *slot) {
    if (slot->view.buffer)
        clReleaseMemObject(slot->view.buffer);
    *slot = (struct feed_slot){0};
}

static struct view next_slot(struct job *job, struct feed *feed, size_t bytes) {
    feed->slots[feed->turn % 2].fence = job_fence(job);
    struct feed_slot *slot = &feed->slots[++feed->turn % 2];
    job_await(job, slot->fence);
    if (slot->bytes < bytes) {
        empty_slot(slot);
        *slot = (struct feed_slot){.view = job_new_buffer(job, bytes), .bytes = bytes};
    }
    return slot->view;
}

static struct raw_rows feed_from_host(struct job *job, struct feed *feed,
                                      const struct row_format *format, struct row_block block) {
    size_t row_bytes = row_bytes_of(format), alignment = larger(element_bytes(format->element), 1);
    struct raw_rows raw = {.count = block.count, .pitch = block.pitch};
    if ((uintptr_t)block.rows % alignment == 0 && block.pitch % alignment == 0)
        raw.view = job_wrap(job, block.rows, rows_extent(format, block.count, block.pitch));
    if (!raw.view.buffer) {
        raw.view = next_slot(job, feed, block.count * row_bytes);
        raw.pitch = row_bytes;
        struct region rows = {.row_bytes = row_bytes, .rows = block.count, .pitch = block.pitch};
        job_upload_rows(job, raw.view, block.rows, rows);
    }
    if (has_scales(format))
        raw.scales = job_scratch(job, block.count * sizeof(struct scale));
    if (holds_vectors(format)) {
        struct host_vectors vectors = block_vectors(format, &block);
        send_scales(job, &vectors, &raw);
    }
    return raw;
}

struct raw_rows feed_rows(struct job *job, struct feed *feed, const struct row_format *format,
                          const struct segment *segment, size_t first, size_t count) {
    if (segment->raw.view.buffer)
        return raw_slice(segment->raw, first, count);
    if (segment->block.rows)
        return feed_from_host(job, feed, format, block_slice(&segment->block, first, count));
    struct raw_rows raw = {.view = job_scratch(job, count * row_bytes_of(format)),
                           .count = count,
                           .pitch = row_bytes_of(format)};
    copy_rows_on_device(job, format, segment, (struct selection){.first = first, .count = count},
                        raw);
    return raw;
}

void feed_close(struct feed *feed) {
    empty_slot(&feed->slots[0]);
    empty_slot(&feed->slots[1]);
}

/* ---- Joining segments ---- */

static void visit_labels(const struct segment *sources, const struct selection *selections,
                         size_t count, bool keeps_ids,
                         void (*visit)(struct labels *, uint64_t, const char *),
                         struct labels *labels) {
    for (size_t s = 0; s < count; s++) {
        const struct row_block *block = &sources[s].block;
        for (size_t i = 0; i < selections[s].count; i++) {
            size_t ordinal =
                selections[s].ordinals ? selections[s].ordinals[i] : selections[s].first + i;
            visit(labels, number_at(block, ordinal), keeps_ids ? id_at(block, ordinal) : NULL);
        }
    }
}

/* Selects the segment's live rows. The caller frees the selection's `ordinals`. */
static struct selection select_live(struct job *job, const struct segment *segment) {
    uint32_t *ordinals = NULL;
    if (segment->mask)
        ordinals = allocate(&job->error, live_rows(segment), sizeof *ordinals);
    for (size_t ordinal = 0, listed = 0; ordinals && ordinal < segment->block.count; ordinal++)
        if (is_live(segment->mask, ordinal))
            ordinals[listed++] = (uint32_t)ordinal;
    return (struct selection){.count = live_rows(segment), .ordinals = ordinals};
}

struct segment join_selections(struct job *job, const struct row_format *format,
                               const struct segment *sources, const struct selection *selections,
                               size_t count, bool keeps_ids) {
    struct labels labels = {0};
    visit_labels(sources, selections, count, keeps_ids, labels_expect, &labels);
    if (!labels_open(&labels, &job->error))
        return (struct segment){0};
    visit_labels(sources, selections, count, keeps_ids, labels_append, &labels);

    struct segment joined = {.block = labels.block, .device = sources->device};
    size_t row_bytes = row_bytes_of(format);
    bool on_host = false;
    for (size_t i = 0; i < count; i++)
        on_host |= sources[i].block.rows != NULL;
    char *host_rows = NULL;
    if (on_host)
        host_rows =
            share_host_rows(&job->error, joined.block.count * row_bytes, &joined.rows_owner);
    else
        allocate_raw_rows(job, format, &joined);
    joined.block.rows = host_rows;
    joined.block.pitch = row_bytes;

    for (size_t i = 0, done = 0; i < count && job_ok(job); i++) {
        struct selection live = selections[i];
        if (on_host)
            read_rows(job, format, &sources[i], live, host_rows + done * row_bytes);
        else
            copy_rows_on_device(job, format, &sources[i], live,
                                raw_slice(joined.raw, done, live.count));
        joined.raw.has_tiny |= sources[i].raw.has_tiny;
        done += live.count;
    }
    return joined;
}

struct segment join_segments(struct job *job, const struct row_format *format,
                             const struct segment *sources, size_t count) {
    struct selection *live = allocate(&job->error, count, sizeof *live);
    for (size_t i = 0; live && i < count; i++)
        live[i] = select_live(job, &sources[i]);
    struct segment joined = {0};
    if (live && job_ok(job))
        joined = join_selections(job, format, sources, live, count, true);
    for (size_t i = 0; live && i < count; i++)
        free((void *)live[i].ordinals);
    free(live);
    return joined;
}
