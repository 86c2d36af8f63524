/* bitmill_bandwidth: the probes that read, write or copy an array of floats. */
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
    return job_check_operand(job, "source", args->source, writes ? 0 : args->count,
                             sizeof(float)) &&
           job_check_operand(job, "destination", as_input(args->destination),
                             reads ? 0 : args->count, sizeof(float)) &&
           job_check_operand(job, "checksum", as_input(args->checksum), reads, sizeof(uint32_t));
}

/* A probe with its operands on the device. */
struct probe {
    const bitmill_bandwidth_args *args;
    const struct program *program;
    struct view source, destination, checksum;
};

static size_t tiles_for(const struct probe *probe, size_t accesses) {
    return divide_up(accesses, tile_bytes(probe->program) / sizeof(float));
}

static void launch_peak(struct job *job, const struct probe *probe, size_t first, size_t count,
                        size_t passes) {
    const struct program *program = probe->program;
    struct view source = view_at(probe->source, first * sizeof(float));
    struct view destination = view_at(probe->destination, first * sizeof(float));
    /* With several passes, all groups must be resident at once. Otherwise they would run in waves,
     * each of which rereads a smaller working set. */
    size_t groups = passes > 1 ? resident_groups(job, program) : tiles_for(probe, count);
    if (probe->args->access == BITMILL_ACCESS_READ)
        LAUNCH(job, program, "read_peak", groups, VIEW(source), VIEW(probe->checksum), U64(count),
               U64(passes));
    else if (probe->args->access == BITMILL_ACCESS_COPY)
        LAUNCH(job, program, "copy_peak", groups, VIEW(source), VIEW(destination), U64(count));
    else
        LAUNCH(job, program, "write_peak", groups, VIEW(destination), U64(count),
               F32(probe->args->value));
}

static void run_peak(struct job *job, const struct probe *probe) {
    size_t count = probe->args->count, passes = probe->args->passes;
    size_t most = job_launch_items(job, probe->program, sizeof(float));
    size_t floats_at_once = smaller(most, count), passes_at_once = larger(most / count, 1);
    for (size_t pass = 0; pass < passes && job_ok(job); pass += passes_at_once) {
        size_t passes_now = smaller(passes_at_once, passes - pass);
        struct phase outer = job_enter_phase(job, pass, passes_now, passes);
        for (size_t first = 0; first < count && job_ok(job); first += floats_at_once) {
            size_t floats = smaller(floats_at_once, count - first);
            launch_peak(job, probe, first, floats, passes_now);
            job_progress(job, first + floats, count);
        }
        job_leave_phase(job, outer);
    }
}

static void run_strided(struct job *job, const struct probe *probe) {
    enum {
        CACHE_LINE = 64 /* the most that one access moves */
    };
    const bitmill_bandwidth_args *args = probe->args;
    const struct program *program = probe->program;
    size_t count = args->count, stride = smaller(args->stride, count);
    size_t total = divide_up(count, stride);
    size_t access_steps = smaller(stride * sizeof(float), CACHE_LINE);
    size_t at_once = smaller(job_launch_items(job, program, access_steps), total);
    for (size_t first = 0; first < total && job_ok(job); first += at_once) {
        size_t accesses = smaller(at_once, total - first), groups = tiles_for(probe, accesses);
        size_t offset = (args->offset % count + first * stride) % count;
        if (args->access == BITMILL_ACCESS_READ)
            LAUNCH(job, program, "read_strided", groups, VIEW(probe->source), VIEW(probe->checksum),
                   U64(count), U64(accesses), U64(stride), U64(offset));
        else
            LAUNCH(job, program, "write_strided", groups, VIEW(probe->destination), U64(count),
                   U64(accesses), U64(stride), U64(offset), F32(args->value));
        job_progress(job, first + accesses, total);
    }
}

static void run(struct job *job, const bitmill_bandwidth_args *args) {
    struct probe probe = {args, job_choose(job, &bandwidth_operation, args)};
    if (args->count == 0)
        return;
    struct region all = span(0, args->count * sizeof(float));
    if (args->access != BITMILL_ACCESS_WRITE)
        probe.source = job_read(job, args->source, all);
    if (args->access == BITMILL_ACCESS_READ)
        probe.checksum = job_update(job, args->checksum, span(0, sizeof(uint32_t)));
    else
        probe.destination = (args->stride ? job_update : job_write)(job, args->destination, all);
    (args->stride ? run_strided : run_peak)(job, &probe);
}

bitmill_status bitmill_bandwidth(bitmill_context *context, const bitmill_bandwidth_args *args,
                                 const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bandwidth_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate(&job, &own))
        run(&job, &own);
    return job_end(&job, error);
}
