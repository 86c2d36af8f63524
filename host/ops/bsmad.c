/* bitmill_bsmad. docs/operations.md defines the result. */
#include "streams.h"

#include <bitmill/bsmad.h>

enum {
    WARP_LANES = 32
};

static const char *const flavors[] = {"", "-DBITS=4", "-DBITS=8", NULL};

static unsigned flavor(const struct device *device, const void *problem) {
    (void)device;
    const bitmill_bsmad_args *args = problem;
    return args->in_bits != args->out_bits ? 0
           : args->in_bits == 4            ? 1
           : args->in_bits == 8            ? 2
                                           : 0;
}

static const struct variant variants[] = {
    {.name = "ptx",
     .source = "bsmad/ptx.cl",
     .needs = {.ptx = ANY_NVIDIA},
     .geometry = {.group = 256},
     .instruction = "bfind.u32",
     .shuffles = true,
     .flavors = flavors,
     .flavor = flavor},
    {.name = "cpu",
     .source = "bsmad/cpu.cl",
     .audience = FOR_CPUS,
     .geometry = {.group = 1, .steps = 64}},
    {.name = "portable",
     .source = "bsmad/portable.cl",
     .geometry = {.group = 128},
     .flavors = flavors,
     .flavor = flavor},
};

const struct operation bsmad_operation = {"bsmad", variants, COUNT_OF(variants)};

static bool is_precision(unsigned bits) {
    return bits >= 1 && bits <= 32;
}

size_t bitmill_bsmad_words(unsigned in_bits, unsigned out_bits) {
    if (!is_precision(in_bits) || !is_precision(out_bits))
        return 0;
    return divide_up((size_t)4 * (32 / in_bits), 32 / out_bits);
}

static bool validate(struct job *job, bitmill_bsmad_args *args) {
    size_t words = bitmill_bsmad_words(args->in_bits, args->out_bits);
    if (args->lanes == 0)
        args->lanes = WARP_LANES;
    if (words == 0)
        return REJECT(&job->error, "in_bits is %u and out_bits is %u; each must be 1 to 32",
                      args->in_bits, args->out_bits);
    if (args->lanes > WARP_LANES)
        return REJECT(&job->error, "lanes is %zu; it must be 1 to 32", args->lanes);
    if (words > args->lanes)
        return REJECT(&job->error,
                      "%u bits in and %u out make %zu output words, and each needs a lane's accum; "
                      "a warp has %zu lanes",
                      args->in_bits, args->out_bits, words, args->lanes);
    size_t warp_words = args->lanes * sizeof(bitmill_bsmad_lane) / sizeof(uint32_t);
    return job_check_operand(job, "input", args->input, size_product(args->warps, warp_words),
                             sizeof(uint32_t)) &&
           job_check_operand(job, "output", as_input(args->output),
                             size_product(args->warps, words), sizeof(uint32_t));
}

static size_t count_groups(const struct program *program, size_t warps, size_t words) {
    const struct geometry *geometry = &program->geometry;
    if (geometry->steps) /* each item takes `steps` warps */
        return divide_up(warps, geometry->steps);
    size_t items_per_warp = program->variant->shuffles ? WARP_LANES : words;
    return divide_up(warps * items_per_warp, geometry->group);
}

static void run(struct job *job, const bitmill_bsmad_args *args) {
    const struct program *program = job_choose(job, &bsmad_operation, args);
    size_t mark = job_mark(job);
    size_t words = bitmill_bsmad_words(args->in_bits, args->out_bits);
    size_t in_bytes = args->lanes * sizeof(bitmill_bsmad_lane),
           out_bytes = words * sizeof(uint32_t);
    size_t chunk = job_chunk(job, args->warps, job->stages ? in_bytes : 0);
    size_t digits = (size_t)4 * (32 / args->in_bits);
    chunk = smaller(chunk, job_launch_items(job, program, digits * WARP_LANES));
    for (size_t first = 0; first < args->warps && job_ok(job); first += chunk) {
        size_t warps = smaller(chunk, args->warps - first);
        struct view input = job_borrow(job, args->input, span(first * in_bytes, warps * in_bytes));
        struct view output =
            job_borrow_output(job, args->output, span(first * out_bytes, warps * out_bytes));
        LAUNCH(job, program, "bsmad", count_groups(program, warps, words), VIEW(input),
               VIEW(output), U64(warps), U32(args->lanes), U32(args->in_bits), U32(args->out_bits));
        job_release(job, mark);
        job_progress(job, first + warps, args->warps);
    }
}

bitmill_status bitmill_bsmad(bitmill_context *context, const bitmill_bsmad_args *args,
                             const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bsmad_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate(&job, &own))
        run(&job, &own);
    return job_end(&job, error);
}
