/* Test cases for bitpack and bitunpack. */
#include "suite.h"

static struct test_case fields(size_t count, unsigned width, unsigned value_bits, size_t turn) {
    return (struct test_case){.bitpack = {.count = count,
                                          .width = width,
                                          .value_bits = value_bits,
                                          .fields_are_signed = turn & 1,
                                          .high_bit_first = turn & 2,
                                          .values_are_signed = (turn & 1) != (turn % 5 == 4)}};
}

static void list_cases(const struct case_request *request) {
    const struct geometry *geometry = &request->geometry;
    size_t tile_bits = (size_t)geometry->group * geometry->steps * geometry->vector * 32;
    size_t sizes[MOST_EDGE_SIZES], turn = 0;
    for (unsigned bits = 8; bits <= 64; bits *= 2) {
        for (size_t i = edge_sizes(request, request->quick ? 300 : tile_bits / bits, sizes);
             i-- > 0;)
            offer(request, fields(sizes[i], i % 2 ? bits - 1 : 3, bits, turn++));
        struct test_case test = fields(211, bits / 2 + 1, bits, turn++);
        test.skew = 1;
        offer(request, test);
        test.on_host = true;
        offer(request, test);
        /* Every width, in both orders. */
        for (unsigned width = 1; width <= bits && !request->quick; width++)
            for (size_t order = 0; order <= 2; order += 2)
                offer(request,
                      fields(400 + 3 * width, width, bits, 4 * turn++ + order + width % 2));
    }
    if (request->quick && tile_bits < 8 * (64 * KIB))
        offer(request, fields(tile_bits / 64 + 5, 37, 64, 1));
}

static void describe(const struct test_case *test, FILE *label) {
    const bitmill_bitpack_args *args = &test->bitpack;
    fprintf(label, "%zu,%c%u,width=%u%s%s", args->count, args->values_are_signed ? 's' : 'u',
            args->value_bits, args->width, args->fields_are_signed ? ",signed" : "",
            args->high_bit_first ? ",big" : "");
}

static size_t stream_bytes(const bitmill_bitpack_args *args) {
    return divide_up(size_product(args->count, args->width), 8);
}

/* Cuts random values down to ones that both their type and the fields can hold. */
static void make_values_fit(const bitmill_bitpack_args *args, uint8_t *values) {
    bool is_signed = args->fields_are_signed && args->values_are_signed;
    size_t bytes = args->value_bits / 8;
    size_t bits = is_signed ? args->width
                            : smaller(args->width - args->fields_are_signed,
                                      args->value_bits - args->values_are_signed);
    uint64_t mask = bits ? UINT64_MAX >> (64 - bits) : 0, lowest = is_signed ? ~(mask / 2) : 0;
    for (size_t i = 0; i < args->count; i++) {
        uint64_t value = lowest + (unsigned_at(values, i, bytes) & mask);
        for (size_t byte = 0; byte < bytes; byte++)
            values[i * bytes + byte] = (uint8_t)(value >> 8 * byte);
    }
}

static void prepare_bitpack(struct trial *trial) {
    bitmill_bitpack_args *args = &trial->test.bitpack;
    args->struct_size = sizeof *args;
    uint8_t *values =
        trial_random_input(trial, "values", &args->values, args->count, args->value_bits / 8);
    if (values)
        make_values_fit(args, values);
    trial_output(trial, "stream", &args->stream, stream_bytes(args), 1);
    trial->work = (double)trial_bytes(trial);
}

static bitmill_status run_bitpack(bitmill_context *context, struct trial *trial,
                                  const bitmill_call *call) {
    return bitmill_bitpack(context, &trial->test.bitpack, call, &trial->error);
}

static void check_bitpack(const struct trial *trial, struct comparison *comparison) {
    compare_bitpack(&trial->test.bitpack, comparison);
}

/* bitunpack reuses bitpack's arguments: `values` holds its input stream, and `stream` its
 * output. */
static void prepare_bitunpack(struct trial *trial) {
    bitmill_bitpack_args *args = &trial->test.bitpack;
    trial_random_input(trial, "stream", &args->values, stream_bytes(args), 1);
    trial_output(trial, "values", &args->stream, args->count, args->value_bits / 8);
    trial->work = (double)trial_bytes(trial);
}

static bitmill_bitunpack_args unpacking(const struct trial *trial) {
    const bitmill_bitpack_args *args = &trial->test.bitpack;
    return (bitmill_bitunpack_args){.struct_size = sizeof(bitmill_bitunpack_args),
                                    .count = args->count,
                                    .width = args->width,
                                    .value_bits = args->value_bits,
                                    .fields_are_signed = args->fields_are_signed,
                                    .high_bit_first = args->high_bit_first,
                                    .stream = args->values,
                                    .values = args->stream};
}

static bitmill_status run_bitunpack(bitmill_context *context, struct trial *trial,
                                    const bitmill_call *call) {
    bitmill_bitunpack_args args = unpacking(trial);
    return bitmill_bitunpack(context, &args, call, &trial->error);
}

static void check_bitunpack(const struct trial *trial, struct comparison *comparison) {
    bitmill_bitunpack_args args = unpacking(trial);
    compare_bitunpack(&args, comparison);
}

const struct suite bitpack_suite = {&bitpack_operation, "B/s",       list_cases,   describe,
                                    prepare_bitpack,    run_bitpack, check_bitpack};
const struct suite bitunpack_suite = {&bitunpack_operation, "B/s",         list_cases,     describe,
                                      prepare_bitunpack,    run_bitunpack, check_bitunpack};
