/* The probes of memory latency and of local memory, and the other hooks in private/probes.h. */
#include "probes.h"

#include "streams.h"

const struct variant literal_bsmad_variant = {.name = "literal",
                                              .source = "lib/literal_bsmad.cl",
                                              .needs = {.ptx = ANY_NVIDIA},
                                              .geometry = {.group = 32}};

static const struct variant variants[] = {
    {.name = "cpu",
     .source = "memory_probes.cl",
     .needs = {.local_bytes = LOCAL_PROBE_BYTES},
     .geometry = {.group = 1, .vector = 16},
     .audience = FOR_CPUS},
    {.name = "portable",
     .source = "memory_probes.cl",
     .needs = {.local_bytes = LOCAL_PROBE_BYTES},
     .geometry = {.group = 256, .vector = 4}},
};

const struct operation memory_helper = {"memory", variants, COUNT_OF(variants),
                                        .helps = "bandwidth"};

size_t wall_clock_laps(const bitmill_context *context) {
    return context->wall_clock_laps;
}

bitmill_status probe_memory(bitmill_context *context, const struct memory_probe *args,
                            const bitmill_call *call, bitmill_error *error) {
    static const char *const kernels[] = {[CHASE_GLOBAL] = "chase_global",
                                          [CHASE_LOCAL] = "chase_local",
                                          [READ_LOCAL] = "read_local"};
    struct job job;
    struct memory_probe own;
    if (job_begin(&job, context, call, &own, sizeof own, args) &&
        job_check_operand(&job, "source", own.source, own.bytes, 1) &&
        job_check_operand(&job, "result", as_input(own.result), 1, sizeof(uint32_t))) {
        const struct program *program = job_choose(&job, &memory_helper, &own);
        struct view source = job_read(&job, own.source, span(0, own.bytes));
        struct view result = job_update(&job, own.result, span(0, sizeof(uint32_t)));
        LAUNCH(&job, program, kernels[own.access], own.groups, VIEW(source), VIEW(result),
               U32(own.steps));
    }
    return job_end(&job, error);
}
