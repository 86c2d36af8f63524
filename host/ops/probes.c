#include "probes.h"

#include "streams.h"

const struct variant literal_bsmad_variant = {.name = "literal",
                                              .source = "lib/literal_bsmad.cl",
                                              .needs = {.ptx = ANY_NVIDIA},
                                              .geometry = {.group = 32}};

static bool has_wide_vectors(const struct device *device, const void *problem) {
    (void)problem;
    return device->cpu_features & CPU_AVX512;
}

/* The ceiling must use vectors as wide as those of the products that are held against it. */
static const struct variant variants[] = {
    {.name = "cpu-wide",
     .source = "arithmetic.cl",
     .geometry = {.group = 1, .vector = 16, .steps = 12},
     .audience = FOR_CPUS,
     .suits = has_wide_vectors},
    {.name = "cpu",
     .source = "arithmetic.cl",
     .geometry = {.group = 1, .vector = 8, .steps = 12},
     .audience = FOR_CPUS},
    {.name = "portable",
     .source = "arithmetic.cl",
     .geometry = {.group = 256, .vector = 1, .steps = 8}},
};

const struct operation arithmetic_helper = {"arithmetic", variants, COUNT_OF(variants),
                                            .helps = "bandwidth"};

size_t wall_clock_laps(const bitmill_context *context) {
    return context->wall_clock_laps;
}

bitmill_status probe_arithmetic(bitmill_context *context, const struct arithmetic_probe *args,
                                const bitmill_call *call, bitmill_error *error) {
    struct job job;
    struct arithmetic_probe own;
    if (job_begin(&job, context, call, &own, sizeof own, args)) {
        const struct program *program = job_choose(&job, &arithmetic_helper, &own);
        const struct geometry *geometry = &program->geometry;
        size_t groups = (size_t)job.device->info.compute_units * 64;
        size_t rounds = geometry->group > 1 ? 4096 : 65536;
        struct view miscounts =
            job_update(&job, (bitmill_output){.host = own.miscounts}, span(0, sizeof(uint32_t)));
        LAUNCH(&job, program, "multiply_add", groups, VIEW(miscounts), U32(rounds), F32(1));
        *own.operations =
            2.0 * (double)(groups * geometry->group * geometry->steps * geometry->vector * rounds);
    }
    return job_end(&job, error);
}
