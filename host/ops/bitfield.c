/* bitmill_bitextract and bitmill_bitinsert, which share one kernel source. */
#include "streams.h"

#include <bitmill/bitfield.h>

/* The arguments of either operation. Extraction leaves `field` and `fields` zero, and insertion
 * leaves `is_signed` false. */
struct problem {
    bitmill_bitinsert_args args;
    bool is_signed;
};

static const char *const extract_flavors[] = {"-DWORD=32", "-DWORD=64", NULL};
static const char *const insert_flavors[] = {"-DWORD=32 -DINSERTS", "-DWORD=64 -DINSERTS", NULL};

static unsigned flavor(const struct device *device, const void *problem) {
    (void)device;
    return ((const struct problem *)problem)->args.word_bits == 64;
}

#define VARIANT(variant_name, variant_flavors, ...)                                                \
    {                                                                                              \
        .name = (variant_name), .source = "bitfield.cl", .flavors = (variant_flavors),             \
        .flavor = flavor, __VA_ARGS__                                                              \
    }
#define VARIANTS(flavors, ptx_instruction)                                                         \
    VARIANT("ptx", flavors, .needs = {.ptx = ANY_NVIDIA}, .instruction = (ptx_instruction),        \
            .geometry = {.group = 512, .vector = 4, .steps = 2}),                                  \
        VARIANT("cpu", flavors, .audience = FOR_CPUS,                                              \
                .geometry = {.group = 1, .vector = 16, .steps = 4096}),                            \
        VARIANT("portable", flavors, .geometry = {.group = 256, .vector = 4, .steps = 4})

static const struct variant extract_variants[] = {VARIANTS(extract_flavors, "bfe.u")};
static const struct variant insert_variants[] = {VARIANTS(insert_flavors, "bfi.b")};

const struct operation bitextract_operation = {"bitextract", extract_variants,
                                               COUNT_OF(extract_variants)};
const struct operation bitinsert_operation = {"bitinsert", insert_variants,
                                              COUNT_OF(insert_variants)};

static bool check_optional_operand(struct job *job, const char *name, bitmill_input operand,
                                   size_t count, size_t element_bytes) {
    return !is_given(operand) || job_check_operand(job, name, operand, count, element_bytes);
}

static bool validate(struct job *job, bitmill_bitinsert_args *args) {
    if (args->word_bits == 0)
        args->word_bits = 32;
    if (args->word_bits != 32 && args->word_bits != 64)
        return REJECT(&job->error, "word_bits is %u; it must be 32 or 64", args->word_bits);
    size_t word = args->word_bits / 8;
    return job_check_operand(job, "input", args->input, args->count, word) &&
           check_optional_operand(job, "offsets", args->offsets, args->count, 1) &&
           check_optional_operand(job, "widths", args->widths, args->count, 1) &&
           check_optional_operand(job, "fields", args->fields, args->count, word) &&
           job_check_operand(job, "output", as_input(args->output), args->count, word);
}

/* OpenCL does not allow two buffers over the same host memory. */
static bool is_in_place(const bitmill_bitinsert_args *args) {
    return args->input.host && args->output.host &&
           (const char *)args->input.host + args->input.offset ==
               (char *)args->output.host + args->output.offset;
}

static void run(struct job *job, const struct operation *operation, struct problem *problem) {
    const bitmill_bitinsert_args *args = &problem->args;
    if (!validate(job, &problem->args))
        return;
    const struct program *program = job_choose(job, operation, problem);
    size_t mark = job_mark(job);
    size_t word = args->word_bits / 8;
    size_t chunk = job_chunk(job, args->count, job->stages ? word : 0);
    chunk = smaller(chunk, job_launch_items(job, program, 2 * word));
    for (size_t first = 0; first < args->count && job_ok(job); first += chunk) {
        size_t count = smaller(chunk, args->count - first);
        struct region words = span(first * word, count * word), bytes = span(first, count);
        struct view output =
            (is_in_place(args) ? job_borrow_update : job_borrow_output)(job, args->output, words);
        struct view input = is_in_place(args) ? output : job_borrow(job, args->input, words);
        struct view offsets = job_borrow(job, args->offsets, bytes);
        struct view widths = job_borrow(job, args->widths, bytes);
        struct view fields = job_borrow(job, args->fields, words);
        LAUNCH(job, program, "apply_fields", divide_up(count * word, tile_bytes(program)),
               U32(problem->is_signed), VIEW(input), VIEW(output), U64(count), U32(args->offset),
               U32(args->width), U64(args->field), VIEW(offsets), VIEW(widths), VIEW(fields));
        job_release(job, mark);
        job_progress(job, first + count, args->count);
    }
}

bitmill_status bitmill_bitextract(bitmill_context *context, const bitmill_bitextract_args *args,
                                  const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bitextract_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args))
        run(&job, &bitextract_operation,
            &(struct problem){.args = {.count = own.count,
                                       .word_bits = own.word_bits,
                                       .input = own.input,
                                       .offset = own.offset,
                                       .width = own.width,
                                       .offsets = own.offsets,
                                       .widths = own.widths,
                                       .output = own.output},
                              .is_signed = own.is_signed});
    return job_end(&job, error);
}

bitmill_status bitmill_bitinsert(bitmill_context *context, const bitmill_bitinsert_args *args,
                                 const bitmill_call *call, bitmill_error *error) {
    struct job job;
    struct problem problem = {0};
    if (job_begin(&job, context, call, &problem.args, sizeof problem.args, args))
        run(&job, &bitinsert_operation, &problem);
    return job_end(&job, error);
}
