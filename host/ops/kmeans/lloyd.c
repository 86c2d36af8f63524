/* A turn of k-means on the device. For each piece of the rows:
 *
 *     start_labels    scores each row against its present centre, for a first threshold
 *     scan            multiplies the codes, and marks the centres that could be nearer
 *     finish_labels   scores the marked centres in fp32, and keeps the nearest
 *     update_sums     moves the rows whose label changed from one exact sum to another
 *
 * The means then become the new centres, which are sorted and coded again. Only the clusters' sizes
 * come to the host in each turn, and under cosine the means, whose norms are defined in fp64. */
#include "lloyd.h"

#include "parallel.h"
#include "side_job.h"

#include <stdlib.h>
#include <string.h>

/* ---- The kernels ---- */

/* As in cl/kmeans/. */
enum {
    SPAN = 32,
    TILE_CENTRES = 128,
    KEPT_BLOCKS = 3,
    LIMBS = 8,
    SUM_TEAM = 32,
    SUM_ROWS = 8,
    CPU_COLUMNS = 16,
    FOR_CPU = 1,
    FOR_FRAGMENTS = 2
};

#define BYTE_FLAVOR "-DBYTES -DSIGNED_BYTES"
static const char *const byte_flavor[] = {BYTE_FLAVOR, NULL};
static const char *const hopper_flavors[] = {BYTE_FLAVOR, BYTE_FLAVOR " -DKEEPS_A", NULL};

/* The `problem` of a scan is the rows' format. */
static unsigned keeps_rows(const struct device *device, const void *problem) {
    (void)device;
    const struct row_format *format = problem;
    return format->length <= (size_t)KEPT_BLOCKS * BLOCK_CHUNKS * CHUNK_BYTES;
}

/* A group takes `tile_m` rows, or else one for each item. */
static const struct variant scans[] = {
    {.name = "wgmma",
     .source = "kmeans/wgmma.cl",
     .needs = {.ptx = 90, .wgmma = true, .whole_group = true},
     .geometry = {.group = 544, .tile_m = 256, .tile_n = TILE_CENTRES},
     .instruction = "wgmma.mma_async",
     .tensor_cores = true,
     .flavors = hopper_flavors,
     .flavor = keeps_rows},
    {.name = "mma",
     .source = "kmeans/mma.cl",
     .needs = {.ptx = 75, .whole_group = true},
     .geometry = {.group = 128,
                  .tile_m = 128,
                  .tile_n = TILE_CENTRES,
                  .tile_k = 4,
                  .item_m = 32,
                  .item_n = TILE_CENTRES},
     .instruction = "mma.sync",
     .tensor_cores = true,
     .flavors = byte_flavor},
    {.name = "gpu",
     .source = "kmeans/scalar.cl",
     .geometry = {.group = 128},
     .audience = FOR_GPUS,
     .dot_products = true,
     .flavors = byte_flavor},
    {.name = "cpu",
     .source = "kmeans/cpu.cl",
     .needs = {.large_stack = true},
     .geometry = {.group = 1, .tile_m = 128},
     .audience = FOR_CPUS,
     .flavors = byte_flavor},
    {.name = "portable",
     .source = "kmeans/scalar.cl",
     .geometry = {.group = 128},
     .flavors = byte_flavor},
};

const struct operation kmeans_operation = {"kmeans", scans, COUNT_OF(scans)};

static const char *const step_flavors[] = {"", "-DFLUSHES", NULL};

static unsigned flushes_subnormals(const struct device *device, const void *problem) {
    (void)problem;
    return !device->keeps_subnormals;
}

/* The `problem` of the step kernels is the scan's program. */
static bool follows_cpu_scan(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct program *)problem)->variant->audience == FOR_CPUS;
}

#define STEP_ROW .source = "kmeans/steps.cl", .flavors = step_flavors, .flavor = flushes_subnormals

static const struct variant steps[] = {
    {.name = "cpu",
     .geometry = {.group = 1},
     .audience = FOR_CPUS,
     .suits = follows_cpu_scan,
     STEP_ROW},
    {.name = "portable", .geometry = {.group = 128}, STEP_ROW},
};

const struct operation kmeans_steps_helper = {"kmeans-steps", steps, COUNT_OF(steps),
                                              .helps = "kmeans"};

/* Tells the encoding kernels which scan will read their codes. */
static unsigned target_of(const struct lloyd *lloyd) {
    const struct variant *scan = lloyd->scan->variant;
    if (scan->tensor_cores)
        return FOR_FRAGMENTS;
    return scan->audience == FOR_CPUS ? FOR_CPU : 0;
}

/* Launches a kernel of cl/kmeans/steps.cl with `items` work-items. */
#define STEP(lloyd, kernel, items, ...)                                                            \
    LAUNCH((lloyd)->job, (lloyd)->steps, kernel, groups_for((lloyd)->steps, items), __VA_ARGS__)

#define CENTRES(lloyd)                                                                             \
    VIEW((lloyd)->device.values), VIEW((lloyd)->device.scales), U32((lloyd)->format->length)

static struct packed centre_codes(const struct lloyd *lloyd, size_t count) {
    struct packed shape = packed_shape(round_up(count, TILE_CENTRES), 1, lloyd->format->length);
    return packed_place(shape, lloyd->device.codes);
}

/* ---- Pieces ---- */

static bool streams(const struct segment *segment) {
    return !segment->raw.view.buffer;
}

/* Lays out the rows' codes in `memory`. A float4 of terms for each line follows the codes. */
static struct packed row_codes(const struct lloyd *lloyd, size_t rows, struct view memory) {
    return packed_place(packed_shape(rows, 1, lloyd->format->length), memory);
}

static size_t row_code_bytes(const struct lloyd *lloyd, size_t rows) {
    struct packed codes = row_codes(lloyd, rows, (struct view){0});
    return packed_bytes(codes) + codes.groups * GROUP_LINES * sizeof(cl_float4);
}

/* The bytes of a piece's labels. Its distances take the same size. */
static size_t label_bytes(const struct piece *piece) {
    return round_up(piece->count * sizeof(uint32_t), 2 * (size_t)BUFFER_ALIGNMENT);
}

static size_t mask_bytes(size_t centres) {
    return round_up(centres, TILE_CENTRES) / 8;
}

/* How many multiply-adds of a scan count as one step of job_launch_steps. Under a watchdog, the
 * estimate must allow for rows that are scored in fp32 against every centre. */
static size_t products_per_step(const struct lloyd *lloyd) {
    if (lloyd->job->device->has_watchdog)
        return 2;
    return lloyd->scan->variant->tensor_cores ? 128 : 16;
}

static size_t piece_rows(const struct lloyd *lloyd, const struct segment *segment) {
    struct job *job = lloyd->job;
    size_t length = lloyd->format->length;
    bool on_gpu = job->device->info.type == BITMILL_DEVICE_GPU;
    size_t row_bytes = mask_bytes(lloyd->k) + row_code_bytes(lloyd, GROUP_LINES) / GROUP_LINES +
                       2 * sizeof(cl_float2);
    size_t rows = job_budget(job, on_gpu ? GIB : 64 * MIB) / row_bytes;
    size_t row_steps = length * (round_up(lloyd->k, SPAN) / products_per_step(lloyd) + 16);
    rows = smaller(rows, job_launch_items(job, lloyd->scan, row_steps));
    if (streams(segment))
        rows = job_chunk(job, rows, row_bytes_of(lloyd->format));
    return lines_at_a_time(segment->block.count, 1, rows);
}

/* Uploads the host's labels for a piece. If `are_known` is false, marks its live rows
 * UNLABELLED. */
static void send_labels(struct lloyd *lloyd, const struct piece *piece, bool are_known) {
    uint32_t *labels = allocate(&lloyd->job->error, piece->count, sizeof *labels);
    for (size_t i = 0, place = piece->first_place; labels && i < piece->count; i++) {
        if (!is_live(piece->segment->mask, piece->first + i))
            labels[i] = REMOVED;
        else
            labels[i] = are_known ? lloyd->labels[place++] : UNLABELLED;
    }
    job_send(lloyd->job, piece->memory, labels, piece->count * sizeof *labels);
    free(labels);
}

/* The rows of the context's other devices stream from a copy on the host. */
static void retain_segments(struct lloyd *lloyd) {
    struct job *job = lloyd->job;
    const bitmill_index *index = lloyd->index;
    lloyd->segments = allocate(&job->error, index->segment_count, sizeof *lloyd->segments);
    for (size_t i = 0; i < index->segment_count && job_ok(job); i++) {
        struct segment *segment = &lloyd->segments[lloyd->segment_count++];
        *segment = segment_retain(&index->segments[i]);
        if (job_is_on(job, segment->device))
            continue;
        if (!segment->block.rows)
            own_host_rows(job, lloyd->format, segment);
        drop_raw_rows(segment);
    }
}

static void cut_into_pieces(struct lloyd *lloyd) {
    struct job *job = lloyd->job;
    const struct segment *end = lloyd->segments + lloyd->segment_count;
    size_t count = 0, place = 0;
    for (const struct segment *segment = lloyd->segments; segment < end; segment++)
        count += divide_up(segment->block.count, piece_rows(lloyd, segment));
    lloyd->pieces = allocate(&job->error, count, sizeof *lloyd->pieces);

    for (const struct segment *segment = lloyd->segments; segment < end; segment++) {
        size_t step = piece_rows(lloyd, segment);
        for (size_t first = 0; first < segment->block.count && job_poll(job); first += step) {
            struct piece *piece = &lloyd->pieces[lloyd->piece_count++];
            *piece = (struct piece){.segment = segment,
                                    .first = first,
                                    .count = smaller(step, segment->block.count - first),
                                    .first_place = place};
            size_t codes = streams(segment) ? 0 : row_code_bytes(lloyd, piece->count);
            piece->memory = job_new_buffer(job, 2 * label_bytes(piece) + codes);
            send_labels(lloyd, piece, false);
            for (size_t ordinal = first; ordinal < first + piece->count; ordinal++)
                if (is_live(segment->mask, ordinal))
                    lloyd->numbers[place++] = number_at(&segment->block, ordinal);
        }
    }
}

/* ---- Opening and closing ---- */

static struct view zeroed_scratch(struct job *job, size_t bytes) {
    struct view view = job_scratch(job, bytes);
    job_zero(job, view, bytes);
    return view;
}

static void allocate_centres(struct lloyd *lloyd) {
    struct job *job = lloyd->job;
    size_t k = lloyd->k, length = lloyd->format->length;
    lloyd->centres = allocate(&job->error, k, length * sizeof *lloyd->centres);
    lloyd->sizes = allocate(&job->error, k, sizeof *lloyd->sizes);
    lloyd->changed_in = allocate(&job->error, k, sizeof *lloyd->changed_in);
    if (has_scales(lloyd->format)) {
        lloyd->scales = allocate(&job->error, k, sizeof *lloyd->scales);
        lloyd->device.scales = job_scratch(job, k * sizeof *lloyd->scales);
    }
    lloyd->device.origin = job_read_host(job, lloyd->index->facts.centre, length * sizeof(float));
    lloyd->device.means = job_scratch(job, k * length * sizeof(float));
    lloyd->device.values = job_scratch(job, k * round_up(length, LANES) * sizeof(float));
    lloyd->device.order = job_scratch(job, k * sizeof(uint32_t));
    lloyd->device.spans = job_scratch(job, round_up(k, TILE_CENTRES) / SPAN * sizeof(cl_float4));
    lloyd->device.codes = job_scratch(job, packed_bytes(centre_codes(lloyd, k)));
    lloyd->device.sums =
        zeroed_scratch(job, k * round_up(length, LANES) * LIMBS * sizeof(uint32_t));
    lloyd->device.sizes = zeroed_scratch(job, k * sizeof *lloyd->sizes);
    lloyd->device.changed_in = zeroed_scratch(job, k * sizeof *lloyd->changed_in);
}

bool lloyd_open(struct lloyd *lloyd, struct job *job, const bitmill_index *index, size_t k) {
    /* `turn` starts at 2, so that a zero in `changed_in` never looks like the previous
     * iteration. */
    *lloyd = (struct lloyd){.job = job,
                            .index = index,
                            .format = &index->facts.format,
                            .rows = index_live_rows(index),
                            .k = k,
                            .turn = 2};
    lloyd->scan = job_choose(job, &kmeans_operation, lloyd->format);
    lloyd->steps = job_helper(job, &kmeans_steps_helper, lloyd->scan);
    /* The CPU's scan may need codes that only the CPU's steps write (SHORT_SUMS in
     * kmeans/spans.cl). */
    if (job_ok(job) && follows_cpu_scan(job->device, lloyd->scan) &&
        lloyd->steps->variant->audience != FOR_CPUS)
        fail(&job->error, BITMILL_UNSUPPORTED,
             "the variant cpu needs its own steps of k-means, which this device cannot run");
    size_t stored = 0; /* fetch_labels also reads the labels of removed rows */
    for (size_t i = 0; i < index->segment_count; i++)
        stored += index->segments[i].block.count;
    lloyd->numbers = allocate(&job->error, lloyd->rows, sizeof *lloyd->numbers);
    lloyd->labels = allocate(&job->error, stored, sizeof *lloyd->labels);
    lloyd->distances = allocate(&job->error, stored, sizeof *lloyd->distances);
    allocate_centres(lloyd);
    retain_segments(lloyd);
    if (job_ok(job))
        cut_into_pieces(lloyd);
    return job_ok(job);
}

void lloyd_close(struct lloyd *lloyd) {
    job_wait(lloyd->job); /* the device may be reading the host's rows in place */
    feed_close(&lloyd->feed);
    for (size_t i = 0; i < lloyd->piece_count; i++)
        if (lloyd->pieces[i].memory.buffer)
            clReleaseMemObject(lloyd->pieces[i].memory.buffer);
    for (size_t i = 0; i < lloyd->segment_count; i++)
        segment_release(&lloyd->segments[i]);
    void *arrays[] = {lloyd->pieces, lloyd->segments,   lloyd->numbers,
                      lloyd->labels, lloyd->distances,  lloyd->centres,
                      lloyd->sizes,  lloyd->changed_in, lloyd->scales};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

/* ---- Centres ---- */

static size_t centre_bytes(const struct lloyd *lloyd) {
    return lloyd->centre_count * lloyd->format->length * sizeof *lloyd->centres;
}

/* Scales the means to unit length. The device needs two scales for each centre: that of the mean,
 * and that of the resulting unit vector. */
static void normalise_centres(void *user, size_t first, size_t end) {
    struct lloyd *lloyd = user;
    size_t length = lloyd->format->length;
    struct host_vectors centres = as_vectors(lloyd->format, lloyd->centres, lloyd->centre_count);
    for (size_t centre = first; centre < end; centre++) {
        struct scale of_mean = scale_of(&centres, centre);
        float *values = lloyd->centres + centre * length;
        for (size_t i = 0; i < length; i++)
            values[i] = values[i] * of_mean.power * of_mean.factor;
        struct scale of_unit = scale_of(&centres, centre);
        lloyd->scales[centre] =
            (cl_float4){{of_mean.power, of_mean.factor, of_unit.power, of_unit.factor}};
    }
}

/* Call this after writing new means to `centres`. Under cosine, it normalises them and uploads
 * their scales. */
static void accept_means(struct lloyd *lloyd) {
    size_t count = lloyd->centre_count;
    lloyd->has_centres = true;
    if (!lloyd->scales || !job_ok(lloyd->job))
        return;
    parallel_for(count, vector_grain(lloyd->format) / 2 + 1, normalise_centres, lloyd);
    job_send(lloyd->job, lloyd->device.scales, lloyd->scales, count * sizeof *lloyd->scales);
}

bool fetch_centres(struct lloyd *lloyd) {
    if (!lloyd->has_centres) {
        job_receive(lloyd->job, lloyd->device.means, lloyd->centres, centre_bytes(lloyd));
        accept_means(lloyd);
    }
    return job_ok(lloyd->job);
}

static void encode_centres(struct lloyd *lloyd) {
    struct job *job = lloyd->job;
    size_t count = lloyd->centre_count, mark = job_mark(job);
    struct packed codes = centre_codes(lloyd, count);
    struct view origin = lloyd->device.origin, order = lloyd->device.order;
    struct view squares = job_scratch(job, count * sizeof(float));
    struct view least_scales = job_scratch(job, count * sizeof(float));
    STEP(lloyd, "measure_centres", count, VIEW(lloyd->device.means), CENTRES(lloyd), U32(count),
         VIEW(origin), U32(target_of(lloyd)), VIEW(squares), VIEW(least_scales));
    STEP(lloyd, "sort_centres", count, VIEW(squares), U32(count), VIEW(order));
    STEP(lloyd, "describe_spans", codes.lines / SPAN, VIEW(squares), VIEW(least_scales),
         VIEW(order), U32(count), U32(codes.lines / SPAN), VIEW(lloyd->device.spans));
    STEP(lloyd, "encode_centres", codes.lines, CENTRES(lloyd), U32(count), VIEW(origin),
         U32(target_of(lloyd)), VIEW(squares), VIEW(order), PACKED(codes),
         VIEW(lloyd->device.spans));
    job_release(job, mark);
}

void set_centres(struct lloyd *lloyd, const float *centres, size_t count) {
    lloyd->centre_count = count;
    memcpy(lloyd->centres, centres, centre_bytes(lloyd));
    job_send(lloyd->job, lloyd->device.means, centres, centre_bytes(lloyd));
    accept_means(lloyd);
    encode_centres(lloyd);
}

void move_centres(struct lloyd *lloyd) {
    LAUNCH(lloyd->job, lloyd->steps, "find_means", lloyd->k, VIEW(lloyd->device.sums),
           VIEW(lloyd->device.sizes), VIEW(lloyd->device.changed_in), U32(lloyd->turn),
           U32(lloyd->format->length), VIEW(lloyd->device.means));
    lloyd->turn++;
    lloyd->has_centres = false;
    if (lloyd->scales)
        fetch_centres(lloyd);
    encode_centres(lloyd);
}

/* ---- Labels and sums ---- */

static void update_sums(struct lloyd *lloyd, struct raw_rows raw, struct view labels,
                        struct view previous) {
    size_t group = lloyd->steps->geometry.group;
    size_t items = group > 1 ? divide_up(raw.count, SUM_ROWS) * smaller(group, SUM_TEAM)
                             : smaller(divide_up(lloyd->format->length, CPU_COLUMNS),
                                       lloyd->job->device->info.compute_units);
    STEP(lloyd, "update_sums", items, VECTORS(lloyd->format, raw), U32(raw.count), VIEW(labels),
         VIEW(previous), U32(lloyd->turn), VIEW(lloyd->device.sums), VIEW(lloyd->device.sizes),
         VIEW(lloyd->device.changed_in));
}

/* The margin for rounding is that of docs/bound.md, for a squared distance. That is twice the
 * margin for a cosine. */
static void scan_codes(struct lloyd *lloyd, struct packed rows, struct view terms,
                       struct view thresholds, struct view masks) {
    const struct geometry *geometry = &lloyd->scan->geometry;
    size_t groups = divide_up(rows.lines, geometry->tile_m ? geometry->tile_m : geometry->group);
    float epsilon = (float)(lloyd->format->length + 32) * 0x1p-23F;
    float least_slack = lloyd->scales ? 0x1p-19F : 0x1p-100F;
    LAUNCH(lloyd->job, lloyd->scan, "scan", groups, PACKED(rows), VIEW(terms), VIEW(thresholds),
           PACKED(centre_codes(lloyd, lloyd->centre_count)), VIEW(lloyd->device.spans),
           U32(lloyd->centre_count), F32(epsilon), F32(least_slack), VIEW(masks));
}

static void label_piece(struct lloyd *lloyd, struct piece *piece, bool updates_sums) {
    struct job *job = lloyd->job;
    size_t count = piece->count, mark = job_mark(job);
    struct raw_rows raw =
        feed_rows(job, &lloyd->feed, lloyd->format, piece->segment, piece->first, count);
    struct view labels = piece->memory, distances = view_at(labels, label_bytes(piece));
    struct view memory = streams(piece->segment) ? job_scratch(job, row_code_bytes(lloyd, count))
                                                 : view_at(distances, label_bytes(piece));
    struct packed codes = row_codes(lloyd, count, memory);
    struct view terms = view_at(memory, packed_bytes(codes));
    if (!piece->has_codes)
        STEP(lloyd, "encode_rows", codes.groups * GROUP_LINES, VECTORS(lloyd->format, raw),
             VIEW(lloyd->device.origin), U32(target_of(lloyd)), PACKED(codes), VIEW(terms));
    piece->has_codes = !streams(piece->segment);

    struct view thresholds = job_scratch(job, count * sizeof(float));
    struct view previous = job_scratch(job, count * sizeof(uint32_t));
    struct view masks = job_scratch(job, count * mask_bytes(lloyd->k));
#define ROWS                                                                                       \
    VIEW(raw.view), U64(raw.pitch), VIEW(raw.scales), U32(lloyd->format->element), CENTRES(lloyd), \
        U32(count), VIEW(labels), VIEW(distances)
    STEP(lloyd, "start_labels", count, ROWS, VIEW(terms), VIEW(lloyd->device.changed_in),
         U32(lloyd->turn), VIEW(thresholds), VIEW(previous));
    scan_codes(lloyd, codes, terms, thresholds, masks);
    STEP(lloyd, "finish_labels", count, ROWS, VIEW(masks),
         U32(divide_up(lloyd->centre_count, TILE_CENTRES)), VIEW(lloyd->device.order));
    if (updates_sums)
        update_sums(lloyd, raw, labels, lloyd->has_sums ? previous : (struct view){0});
    job_release(job, mark);
}

void assign_rows(struct lloyd *lloyd, bool updates_sums) {
    for (size_t i = 0; i < lloyd->piece_count && job_progress(lloyd->job, i, lloyd->piece_count);
         i++)
        label_piece(lloyd, &lloyd->pieces[i], updates_sums);
    lloyd->has_sums |= updates_sums;
}

bool fetch_labels(struct lloyd *lloyd) {
    size_t stored = 0;
    for (size_t i = 0; i < lloyd->piece_count; i++) {
        const struct piece *piece = &lloyd->pieces[i];
        size_t bytes = piece->count * sizeof(uint32_t);
        job_receive_later(lloyd->job, piece->memory, lloyd->labels + stored, bytes);
        job_receive_later(lloyd->job, view_at(piece->memory, label_bytes(piece)),
                          lloyd->distances + stored, bytes);
        stored += piece->count;
    }
    if (!job_wait(lloyd->job))
        return false;
    for (size_t i = 0, place = 0; stored > lloyd->rows && i < stored; i++) {
        lloyd->labels[place] = lloyd->labels[i];
        lloyd->distances[place] = lloyd->distances[i];
        place += lloyd->labels[i] != REMOVED;
    }
    return true;
}

bool fetch_sizes(struct lloyd *lloyd) {
    size_t bytes = lloyd->k * sizeof(uint32_t);
    job_receive_later(lloyd->job, lloyd->device.sizes, lloyd->sizes, bytes);
    job_receive(lloyd->job, lloyd->device.changed_in, lloyd->changed_in, bytes);
    return job_ok(lloyd->job);
}

bool has_changed(const struct lloyd *lloyd) {
    for (size_t cluster = 0; cluster < lloyd->k; cluster++)
        if (lloyd->changed_in[cluster] == lloyd->turn)
            return true;
    return false;
}

struct host_vectors read_places(const struct lloyd *lloyd, const uint32_t *places, size_t count,
                                void *memory) {
    struct job *job = lloyd->job;
    uint64_t *numbers = allocate(&job->error, count, sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = lloyd->numbers[places[i]];
    if (job_ok(job))
        bitmill_index_read(job->context, lloyd->index, numbers, count, memory, NULL, &job->error);
    free(numbers);
    return (struct host_vectors){.format = *lloyd->format,
                                 .at = memory,
                                 .count = count,
                                 .pitch = row_bytes_of(lloyd->format)};
}

void move_rows(struct lloyd *lloyd, const uint32_t *places, const uint32_t *clusters,
               size_t count) {
    struct job *job = lloyd->job;
    size_t mark = job_mark(job), row_bytes = row_bytes_of(lloyd->format);
    uint32_t *previous = allocate(&job->error, count, sizeof *previous);
    void *memory = allocate(&job->error, count, row_bytes);
    struct host_vectors rows = read_places(lloyd, places, count, memory);
    for (size_t i = 0; previous && i < count; i++) {
        previous[i] = lloyd->labels[places[i]];
        lloyd->labels[places[i]] = clusters[i];
    }
    struct raw_rows raw = {
        .view = job_read_host(job, memory, count * row_bytes), .count = count, .pitch = row_bytes};
    if (lloyd->scales)
        raw.scales = job_scratch(job, count * sizeof(struct scale));
    send_scales(job, &rows, &raw);
    update_sums(lloyd, raw, job_read_host(job, clusters, count * sizeof *clusters),
                job_read_host(job, previous, count * sizeof *previous));
    for (size_t i = 0; i < lloyd->piece_count && job_ok(job); i++)
        send_labels(lloyd, &lloyd->pieces[i], true);
    job_release(job, mark);
    free(previous);
    free(memory);
}
