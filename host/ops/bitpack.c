/* bitmill_bitpack and bitmill_bitunpack. */
#include "streams.h"

#include <bitmill/bitpack.h>
#include <inttypes.h>

/* A tile must be a multiple of 64 words, so that it ends on a word of the stream. */
#define VARIANTS(file, ...)                                                                        \
    {.name = "cpu",                                                                                \
     .source = (file),                                                                             \
     .audience = FOR_CPUS,                                                                         \
     .geometry = {.group = 1, .vector = 8, .steps = 8192}},                                        \
    {                                                                                              \
        .name = "portable", .source = (file), .geometry = { __VA_ARGS__ }                          \
    }

static const struct variant pack_variants[] = {
    VARIANTS("bitpack/pack.cl", .group = 64, .vector = 4, .steps = 8)};
static const struct variant unpack_variants[] = {
    VARIANTS("bitpack/unpack.cl", .group = 256, .vector = 4, .steps = 4)};

const struct operation bitpack_operation = {"bitpack", pack_variants, COUNT_OF(pack_variants)};
const struct operation bitunpack_operation = {"bitunpack", unpack_variants,
                                              COUNT_OF(unpack_variants)};

/* The sizes that both operations have. */
struct fields {
    size_t count;
    unsigned width, value_bits;
};

static bool validate(struct job *job, struct fields *fields, bitmill_input values,
                     bitmill_input stream) {
    if (fields->width < 1 || fields->width > 64)
        return REJECT(&job->error, "width is %u; it must be 1 to 64", fields->width);
    if (fields->value_bits == 0)
        fields->value_bits = word_bits_for(fields->width);
    unsigned bits = fields->value_bits;
    if (bits != word_bits_for(bits) || bits < fields->width)
        return REJECT(&job->error,
                      "value_bits is %u; it must be 8, 16, 32 or 64, and at least the width, %u",
                      bits, fields->width);
    return job_check_operand(job, "values", values, fields->count, bits / 8) &&
           job_check_operand(job, "stream", stream,
                             divide_up(size_product(fields->count, fields->width), 8), 1);
}

/* The most values in one launch. It is a multiple of 64, so that a chunk ends on a word of the
 * stream. It is at most 2^31, because a kernel reports a bad value's position in 32 bits. */
static size_t values_per_chunk(const struct job *job, const struct program *program,
                               struct fields fields) {
    size_t bytes = fields.value_bits / 8;
    size_t most = smaller(job_chunk(job, 2 * GIB, job->stages ? bytes : 0),
                          job_launch_items(job, program, 2 * bytes));
    return larger(most / 64, 1) * 64;
}

struct chunk {
    size_t count, groups;
    struct region values, stream;
};

static struct chunk chunk_at(const struct program *program, struct fields fields, size_t first,
                             size_t most) {
    size_t count = smaller(most, fields.count - first), bytes = fields.value_bits / 8;
    return (struct chunk){.count = count,
                          .groups = divide_up(count * bytes, tile_bytes(program)),
                          .values = span(first * bytes, count * bytes),
                          .stream =
                              span(first / 8 * fields.width, divide_up(count * fields.width, 8))};
}

/* The values that fit both the input type and a field, given as the range of an integer type. */
struct range {
    unsigned bits;
    bool is_signed;
};

static struct range range_of(const bitmill_bitpack_args *args, unsigned value_bits) {
    if (args->fields_are_signed && args->values_are_signed)
        return (struct range){args->width, true};
    return (struct range){(unsigned)smaller(args->width - args->fields_are_signed,
                                            value_bits - args->values_are_signed)};
}

static void reject_value(struct job *job, const bitmill_bitpack_args *args, struct view value,
                         unsigned value_bits, size_t position) {
    uint64_t bits = 0, all = UINT64_MAX >> (64 - value_bits);
    job_receive(job, value, &bits, value_bits / 8);
    bool is_negative = args->values_are_signed && bits > all / 2;
    uint64_t most = UINT64_MAX >> (64 - args->width) >> args->fields_are_signed;
    REJECT(&job->error,
           "element %zu is %s%" PRIu64 "; %s fields of width %u hold %s%" PRIu64 " to %" PRIu64,
           position, is_negative ? "-" : "", is_negative ? (0 - bits) & all : bits,
           args->fields_are_signed ? "signed" : "unsigned", args->width,
           args->fields_are_signed ? "-" : "", args->fields_are_signed ? most + 1 : 0, most);
}

static void pack(struct job *job, const bitmill_bitpack_args *args) {
    struct fields fields = {args->count, args->width, args->value_bits};
    if (!validate(job, &fields, args->values, as_input(args->stream)))
        return;
    const struct program *program = job_choose(job, &bitpack_operation, args);
    struct range range = range_of(args, fields.value_bits);
    size_t most = values_per_chunk(job, program, fields), mark = job_mark(job);
    for (size_t first = 0; first < fields.count && job_ok(job); first += most) {
        struct chunk chunk = chunk_at(program, fields, first, most);
        struct view values = job_borrow(job, args->values, chunk.values);
        size_t mark_after_values = job_mark(job);
        struct view stream = job_borrow_output(job, args->stream, chunk.stream);

        /* Reading `misfit` waits for the device, so skip it if every value must fit. */
        _Alignas(uint64_t) uint32_t misfit = UINT32_MAX;
        bitmill_output place = {.host = range.bits < fields.value_bits ? &misfit : NULL};
        struct view first_misfit = job_borrow_update(job, place, span(0, sizeof misfit));
        LAUNCH(job, program, "pack", chunk.groups, VIEW(values), VIEW(stream), U64(chunk.count),
               U32(fields.width), U32(fields.value_bits), U32(args->high_bit_first),
               U32(range.bits), U32(range.is_signed), VIEW(first_misfit));
        job_release(job, mark_after_values);
        if (misfit != UINT32_MAX)
            reject_value(job, args, view_at(values, (size_t)misfit * fields.value_bits / 8),
                         fields.value_bits, args->first_position + first + misfit);
        job_release(job, mark);
        job_progress(job, first + chunk.count, fields.count);
    }
}

static void unpack(struct job *job, const bitmill_bitunpack_args *args) {
    struct fields fields = {args->count, args->width, args->value_bits};
    if (!validate(job, &fields, as_input(args->values), args->stream))
        return;
    const struct program *program = job_choose(job, &bitunpack_operation, args);
    size_t most = values_per_chunk(job, program, fields), mark = job_mark(job);
    for (size_t first = 0; first < fields.count && job_ok(job); first += most) {
        struct chunk chunk = chunk_at(program, fields, first, most);
        struct view stream = job_borrow(job, args->stream, chunk.stream);
        struct view values = job_borrow_output(job, args->values, chunk.values);
        LAUNCH(job, program, "unpack", chunk.groups, VIEW(stream), VIEW(values), U64(chunk.count),
               U32(fields.width), U32(fields.value_bits), U32(args->high_bit_first),
               U32(args->fields_are_signed));
        job_release(job, mark);
        job_progress(job, first + chunk.count, fields.count);
    }
}

bitmill_status bitmill_bitpack(bitmill_context *context, const bitmill_bitpack_args *args,
                               const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bitpack_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args))
        pack(&job, &own);
    return job_end(&job, error);
}

bitmill_status bitmill_bitunpack(bitmill_context *context, const bitmill_bitunpack_args *args,
                                 const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_bitunpack_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args))
        unpack(&job, &own);
    return job_end(&job, error);
}
