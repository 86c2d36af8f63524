#include "streams.h"

#include <bitmill/bandwidth.h>

static const struct variant variants[] = {
    {.name = "ptx",
     .source = "bandwidth.cl",
     .needs = {.ptx = ANY_NVIDIA},
     .geometry = {.group = 1024, .vector = 4, .steps = 4},
     .groups_per_unit = 2,
     .instruction = "shfl.sync|redux.sync"},
    {.name = "cpu",
     .source = "bandwidth.cl",
     .geometry = {.group = 1, .vector = 16, .steps = 4096},
     .audience = FOR_CPUS,
     .groups_per_unit = 1},
    {.name = "portable",
     .source = "bandwidth.cl",
     .geometry = {.group = 256, .vector = 4, .steps = 4},
     .groups_per_unit = 2},
};

const struct operation bandwidth_operation = {"bandwidth", variants, COUNT_OF(variants)};

static bool validate(struct job *job, bitmill_bandwidth_args *args) {
    bool reads = args->access == BITMILL_ACCESS_READ, writes = args->access == BITMILL_ACCESS_WRITE;
    if (args->passes == 0)
        args->passes = 1;
    if (!reads && !writes && args->access != BITMILL_ACCESS_COPY)
        return REJECT(&job->error, "access is %d; it must be a bitmill_access", args->access);
    if (args->stride && !reads && !writes)
        return REJECT(&job->error, "stride is %zu; a copy takes none", args->stride);
    if (args->offset && !args->stride)
        return REJECT(&job->error, "offset is %zu; it needs a stride, such as 1", args->offset);
    if (args->passes > 1 && (args->stride || !reads))
        return REJECT(&job->error, "passes is %zu; only a read without a stride takes more than 1",
                      args->passes);
    if (args->passes > UINT32_MAX)
        return REJECT(&job->error, "passes is %zu; it must be below 2^32", args->passes);
    return job_admit(job, "source", args->source, writes ? 0 : args->count, sizeof(float)) &&
           job_admit(job, "destination", as_input(args->destination), reads ? 0 : args->count,
                     sizeof(float)) &&
           job_admit(job, "checksum", as_input(args->checksum), reads, sizeof(uint32_t));
}

static void run(struct job *job, const bitmill_bandwidth_args *args) {
    const struct program *program = job_choose(job, &bandwidth_operation, args);
    if (args->count == 0)
        return;
    size_t count = args->count, tile = tile_bytes(program) / sizeof(float);
    size_t stride = smaller(args->stride, count), offset = args->offset % count;
    size_t accesses = stride ? divide_up(count, stride) : count, groups = divide_up(accesses, tile);
    struct region all = span(0, count * sizeof(float));

    if (args->access == BITMILL_ACCESS_READ) {
        struct view source = job_read(job, args->source, all);
        struct view checksum = job_update(job, args->checksum, span(0, sizeof(uint32_t)));
        /* Groups that pass over the data again must all be resident, or they would take turns at
         * a smaller working set. */
        size_t resident = resident_groups(job, program);
        if (stride)
            LAUNCH(job, program, "read_strided", groups, VIEW(source), VIEW(checksum), U64(count),
                   U64(accesses), U64(stride), U64(offset));
        else
            LAUNCH(job, program, "read_peak", args->passes > 1 ? resident : groups, VIEW(source),
                   VIEW(checksum), U64(count), U64(args->passes));
    } else if (args->access == BITMILL_ACCESS_COPY) {
        struct view source = job_read(job, args->source, all);
        struct view destination = job_write(job, args->destination, all);
        LAUNCH(job, program, "copy_peak", groups, VIEW(source), VIEW(destination), U64(count));
    } else if (stride) {
        struct view destination = job_update(job, args->destination, all);
        LAUNCH(job, program, "write_strided", groups, VIEW(destination), U64(count), U64(accesses),
               U64(stride), U64(offset), F32(args->value));
    } else {
        struct view destination = job_write(job, args->destination, all);
        LAUNCH(job, program, "write_peak", groups, VIEW(destination), U64(count), F32(args->value));
    }
}

bitmill_status bitmill_bandwidth(bitmill_context *context, const bitmill_bandwidth_args *args,
                                 const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bandwidth_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate(&job, &own))
        run(&job, &own);
    return job_end(&job, error);
}
