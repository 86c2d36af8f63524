/* The size of a request, as the estimates of time in plan.c and head_plan.c take it. */
#ifndef SEARCH_WORK_H
#define SEARCH_WORK_H

#include "index/codes.h"
#include "request.h"

/* The most threads that parallel_for has. */
#define MOST_HOST_THREADS 16

struct work {
    double queries, rows, segments, k;
    double dimensions;             /* 0 for bits */
    double code_bytes, host_bytes; /* of a row: on the device, and in the host's copy */
    double units;
    double passing_fraction; /* of the rows, by the filters that the scan applies */
    bool is_filtered;
    bool on_cpu;
};

static inline struct work work_of(const struct request *request, const struct device *device) {
    const struct row_format *format = &request->facts->format;
    bool are_vectors = holds_vectors(format);
    struct work work = {.queries = (double)request->args.query_count,
                        .k = (double)request->k,
                        .dimensions = are_vectors ? (double)format->length : 0,
                        .code_bytes = (double)round_up(code_bytes(format), CHUNK_BYTES),
                        .host_bytes = (double)(are_vectors ? 4 * round_up(format->length, 4)
                                                           : round_up(row_bytes_of(format), 4)),
                        .units = (double)larger(device->info.compute_units, 1),
                        .passing_fraction = request->passing_fraction,
                        .is_filtered = request->filter_count > 0,
                        .on_cpu = device->info.type == BITMILL_DEVICE_CPU};
    for (size_t s = 0; s < request->shard_count; s++) {
        work.rows += (double)request->shards[s].rows;
        work.segments += (double)request->shards[s].segment_count;
    }
    return work;
}

static inline double least(double a, double b) {
    return a < b ? a : b;
}

static inline double greatest(double a, double b) {
    return a > b ? a : b;
}

static inline double host_threads(const struct work *work) {
    return work->on_cpu ? least(work->units, MOST_HOST_THREADS) : 1;
}

static inline double launch_time(const struct work *work) {
    return work->on_cpu ? 4000 + 3000 * work->units : 6000;
}

#endif
