#include "devices.h"

#include "codes.h"

#include <bitmill/igemm.h>
#include <stdlib.h>

/* ---- How fast each device scans ---- */

/* A device's speed is measured with an integer matrix product, since a scan is such a product
 * without the stores. The product needs no rows, and can grow until it fills any device. */

enum {
    PROBE_ROW_BYTES = 1024,
    FEWEST_PROBE_ROWS = 128,
    PROBE_RUNS = 3, /* the first run may compile, and another may be disturbed */

    /* A device that is this many times slower than the fastest gets no rows. It could save a few
     * per cent at best, and would delay the others whenever it ran slower than measured. */
    NEGLIGIBLE_FACTOR = 16
};

/* Much longer than the overhead of a launch. */
#define ENOUGH_SECONDS 2e-3

/* A CPU scans this much for one query in about the time that it takes to divide a search among
 * devices. */
#define SMALLEST_DIVIDED_BYTES (4 * MIB)

/* Times a square product with `rows` rows on each side. */
static double product_seconds(struct job *job, enum product product, size_t rows) {
    bool of_bits = product == BIT_PRODUCT;
    size_t mark = job_mark(job);
    struct view factor = job_scratch(job, rows * PROBE_ROW_BYTES);
    struct view result = job_scratch(job, rows * rows * sizeof(int32_t));
    job_zero(job, factor, rows * PROBE_ROW_BYTES);
    bitmill_pack_args packing = {.struct_size = sizeof packing,
                                 .type = of_bits ? BITMILL_U1 : BITMILL_S8,
                                 .storage = of_bits ? BITMILL_BITS_LOW_FIRST : BITMILL_BYTES,
                                 .rows = rows,
                                 .k = of_bits ? 8 * PROBE_ROW_BYTES : PROBE_ROW_BYTES,
                                 .input.buffer = factor.buffer};
    bitmill_packed *packed = NULL;
    if (job_wait(job))
        bitmill_pack(job->context, &packing, &packed, NULL, &job->error);

    bitmill_igemm_args args = {.struct_size = sizeof args,
                               .m = rows,
                               .n = rows,
                               .k = packing.k,
                               .packed_a = packed,
                               .packed_b = packed,
                               .c.buffer = result.buffer};
    bitmill_report report = {.struct_size = sizeof report};
    bitmill_call call = {.struct_size = sizeof call, .report = &report};
    double shortest = 0;
    for (size_t run = 0; run < PROBE_RUNS && job_poll(job); run++) {
        bitmill_igemm(job->context, &args, &call, &job->error);
        job->report.build_seconds += report.build_seconds;
        if (run == 0 || report.device_seconds < shortest)
            shortest = report.device_seconds;
    }
    bitmill_packed_destroy(packed);
    job_release(job, mark);
    return shortest;
}

/* Returns pairs of rows per second. */
static double measure_speed(struct job *job, enum product product) {
    size_t most_pairs = job_budget(job, 256 * MIB) / sizeof(int32_t);
    size_t rows = FEWEST_PROBE_ROWS;
    double seconds = product_seconds(job, product, rows);
    while (seconds < ENOUGH_SECONDS && 4 * rows * rows <= most_pairs && job_ok(job)) {
        rows *= 2;
        seconds = product_seconds(job, product, rows);
    }
    return job_ok(job) ? (double)(rows * rows) / seconds : 0;
}

/* Devices are measured one at a time, since those that share cores or a bus would slow each
 * other. */
static double speed_of(struct job *job, size_t device, enum product product) {
    _Atomic double *speed = &job->context->set->members[device]->speeds[product];
    if (*speed == 0) {
        struct side_job side;
        struct job *there = job_move_to(job, device, &side);
        *speed = measure_speed(there, product);
        job_move_back(job, there);
    }
    return *speed;
}

/* Fills in each device's relative speed: the caller's weight, or else a speed that is measured once
 * per context. A device with the speed 0 must get no rows. */
static void find_speeds(struct job *job, const struct row_format *format, size_t rows,
                        size_t first_allowance, double speeds[MOST_DEVICES]) {
    const struct context_set *set = job->context->set;
    enum product product = format->code_bits == 8 ? BYTE_PRODUCT : BIT_PRODUCT;
    bool is_small = tiled_bytes(format, rows) <= smaller(first_allowance, SMALLEST_DIVIDED_BYTES);
    double fastest = 0;
    for (size_t device = 0; device < set->count; device++) {
        if (set->has_weights)
            speeds[device] = set->weights[device];
        else if (set->count == 1 || is_small)
            speeds[device] = device == 0;
        else
            speeds[device] = speed_of(job, device, product);
        fastest = speeds[device] > fastest ? speeds[device] : fastest;
    }
    for (size_t device = 0; device < set->count && !set->has_weights; device++)
        if (speeds[device] * NEGLIGIBLE_FACTOR < fastest)
            speeds[device] = 0;
}

/* ---- How many rows each device gets ---- */

/* A search waits for the busiest device, which may exceed its fair share of rows by this factor.
 * With two devices, new rows then switch device about twenty times while an index grows tenfold. */
#define TOLERATED_EXCESS 1.125

enum {
    LOTS = 4096 /* rows are assigned in this many equal lots */
};

/* Where a device would keep its next row, from best to worst. */
enum residency {
    RESIDENT,
    CODE_RESIDENT,
    STREAMED,
};

static size_t rows_of(const struct portion *portion) {
    return portion->held + portion->added;
}

static enum residency next_residency(const struct portion *portion) {
    if (rows_of(portion) < portion->room)
        return RESIDENT;
    return rows_of(portion) < portion->code_room ? CODE_RESIDENT : STREAMED;
}

/* How many more rows the device can take before its residency gets worse. */
static size_t free_rows(const struct portion *portion) {
    const size_t limits[] = {
        [RESIDENT] = portion->room, [CODE_RESIDENT] = portion->code_room, [STREAMED] = SIZE_MAX};
    return limits[next_residency(portion)] - rows_of(portion);
}

static double scan_time(const struct portion *portion, size_t more_rows) {
    return (double)(rows_of(portion) + more_rows) / portion->speed;
}

static bool is_better_for(size_t lot, const struct portion *a, const struct portion *b) {
    if (a->speed == 0 || b->speed == 0)
        return a->speed > 0;
    if (next_residency(a) != next_residency(b))
        return next_residency(a) < next_residency(b);
    return scan_time(a, lot) < scan_time(b, lot);
}

static struct portion *best_for(size_t lot, struct portion *portions, size_t count) {
    struct portion *best = portions;
    for (struct portion *portion = portions + 1; portion < portions + count; portion++)
        if (is_better_for(lot, portion, best))
            best = portion;
    return best;
}

static bool may_take_all(const struct portion *last, struct portion *portions, size_t count,
                         size_t rows) {
    double all_rows = (double)rows, all_speed = 0;
    for (size_t i = 0; i < count; i++) {
        all_rows += (double)portions[i].held;
        all_speed += portions[i].speed;
    }
    return last->held > 0 && last->speed > 0 && free_rows(last) >= rows &&
           next_residency(last) == next_residency(best_for(rows, portions, count)) &&
           scan_time(last, rows) <= TOLERATED_EXCESS * all_rows / all_speed;
}

void apportion(struct portion *portions, size_t count, size_t last, size_t rows) {
    if (may_take_all(&portions[last], portions, count, rows)) {
        portions[last].added = rows;
        return;
    }
    size_t lot = divide_up(rows, LOTS);
    while (rows > 0) {
        struct portion *best = best_for(lot, portions, count);
        size_t taken = smaller(smaller(lot, rows), free_rows(best));
        best->added += taken;
        rows -= taken;
    }
}

/* ---- Dividing segments ---- */

static size_t allowance_on(const struct device *device, const bitmill_index *index) {
    return index->max_device_bytes ? index->max_device_bytes : device->info.memory_bytes / 2;
}

size_t device_allowance(const struct job *job, const bitmill_index *index) {
    return allowance_on(job->device, index);
}

size_t total_allowance(struct job *job, const bitmill_index *index, size_t rows) {
    double speeds[MOST_DEVICES] = {0};
    find_speeds(job, &index->facts.format, rows, device_allowance(job, index), speeds);
    size_t bytes = 0;
    for (size_t device = 0; device < job_device_count(job); device++)
        if (speeds[device] > 0)
            bytes = size_sum(bytes, allowance_on(job_device_at(job, device), index));
    return bytes;
}

static struct portion empty_portion(const struct row_format *format, double speed, size_t bytes) {
    size_t raw = holds_vectors(format) ? raw_bytes(format, TILE_ROWS) : 0;
    size_t tiles = bytes / (tiled_bytes(format, TILE_ROWS) + raw);
    return (struct portion){
        .speed = speed, .room = tiles * TILE_ROWS, .code_room = rows_that_fit(format, bytes)};
}

static void plan_portions(struct job *job, const bitmill_index *index, size_t first_new,
                          size_t last, struct portion *portions) {
    const struct row_format *format = &index->facts.format;
    size_t all_rows = index_live_rows(index), new_rows = all_rows;
    double speeds[MOST_DEVICES] = {0};
    find_speeds(job, format, all_rows, device_allowance(job, index), speeds);
    for (size_t device = 0; device < job_device_count(job); device++) {
        size_t bytes = allowance_on(job_device_at(job, device), index);
        portions[device] = empty_portion(format, speeds[device], bytes);
    }
    for (size_t i = 0; i < first_new; i++) {
        const struct segment *old = &index->segments[i];
        portions[old->device].held += live_rows(old);
        new_rows -= live_rows(old);
    }
    if (job_ok(job))
        apportion(portions, job_device_count(job), last, new_rows);
}

/* Assigns the segment's rows to the devices whose portions are not yet full, from `*device` on. */
static void assign_to_devices(struct job *job, bitmill_index *index, const struct segment *segment,
                              struct portion *portions, size_t *device) {
    for (size_t first = 0; first < segment->block.count && job_ok(job);) {
        while (portions[*device].added == 0)
            *device = *device + 1 < job_device_count(job) ? *device + 1 : 0;
        size_t rows = smaller(portions[*device].added, segment->block.count - first);
        struct segment piece = segment_slice(job, segment, first, rows);
        piece.device = *device;
        index_append(job, index, piece);
        portions[*device].added -= rows;
        first += rows;
    }
}

void divide_segments(struct job *job, bitmill_index *index, size_t first_new) {
    if (!job_ok(job) || job_device_count(job) < 2)
        return;
    size_t device = first_new > 0 ? index->segments[first_new - 1].device : 0;
    struct portion portions[MOST_DEVICES] = {0};
    plan_portions(job, index, first_new, device, portions);

    size_t count = 0;
    struct segment *old = index_take_segments(index, &count);
    for (size_t i = 0; i < count; i++) {
        if (i < first_new)
            index_append(job, index, segment_retain(&old[i]));
        else
            assign_to_devices(job, index, &old[i], portions, &device);
        segment_release(&old[i]);
    }
    free(old);
}

static size_t stored_rows_on(const bitmill_index *index, size_t device) {
    size_t rows = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        rows += index->segments[i].device == device ? index->segments[i].block.count : 0;
    return rows;
}

void for_each_device(struct job *job, const bitmill_index *index, device_function *function,
                     void *user) {
    size_t total = 0, done = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        total += index->segments[i].block.count;
    for (size_t device = 0; device < job_device_count(job) && job_ok(job); device++) {
        size_t rows = stored_rows_on(index, device);
        if (rows == 0)
            continue;
        struct phase outer = job_enter_phase(job, done, rows, total);
        struct side_job side;
        struct job *there = job_move_to(job, device, &side);
        function(there, user);
        job_move_back(job, there);
        job_leave_phase(job, outer);
        done += rows;
    }
}

uint64_t bitmill_index_rows_for_device(const bitmill_index *index, size_t position) {
    uint64_t rows = 0;
    for (size_t i = 0; index && i < index->segment_count; i++)
        rows +=
            index->segments[i].device == position ? live_rows_of(index, &index->segments[i]) : 0;
    return rows;
}
