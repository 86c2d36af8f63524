/* A scan is an integer product that is never stored, so such a product is what is timed. It needs
 * no rows, and can grow until it fills any device. */
#include "speeds.h"

#include "search/codings/coding.h"
#include "side_job.h"

#include <bitmill/igemm.h>

enum {
    PROBE_ROW_BYTES = 1024,
    FEWEST_PROBE_ROWS = 128,
    PROBE_RUNS = 3, /* the first may compile, and another may be disturbed */

    /* A device that is this many times slower than the fastest gets no rows. It could save a few
     * per cent at best, and would hold the others up wherever it is slower than was measured. */
    NEGLIGIBLE_FACTOR = 16
};

/* Long beside a launch. */
#define ENOUGH_SECONDS 2e-3

/* A CPU scans this much for one query in about the time that sharing a search out takes. */
#define SMALLEST_DIVIDED_BYTES (4 * MIB)

/* Of a square product with `rows` rows on each side. */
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

/* In pairs of rows a second. */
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

/* Devices take turns, since those that share cores or a bus would disturb each other. */
static double speed_of(struct job *job, size_t device, enum product product) {
    _Atomic double *speed = &job->context->team->members[device]->speeds[product];
    if (*speed == 0) {
        struct side_job side;
        struct job *there = job_move_to(job, device, &side);
        *speed = measure_speed(there, product);
        job_move_back(job, there);
    }
    return *speed;
}

void find_speeds(struct job *job, const struct row_format *format, size_t rows,
                 size_t first_allowance, double speeds[MOST_DEVICES]) {
    const struct team *team = job->context->team;
    enum product product = format->code_bits == 8 ? BYTE_PRODUCT : BIT_PRODUCT;
    bool is_small = tiled_bytes(format, rows) <= smaller(first_allowance, SMALLEST_DIVIDED_BYTES);
    double fastest = 0;
    for (size_t device = 0; device < team->count; device++) {
        if (team->has_weights)
            speeds[device] = team->weights[device];
        else if (team->count == 1 || is_small)
            speeds[device] = device == 0;
        else
            speeds[device] = speed_of(job, device, product);
        fastest = speeds[device] > fastest ? speeds[device] : fastest;
    }
    for (size_t device = 0; device < team->count && !team->has_weights; device++)
        if (speeds[device] * NEGLIGIBLE_FACTOR < fastest)
            speeds[device] = 0;
}
