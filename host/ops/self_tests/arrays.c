/* The self-tests of the operations that pass over an array once. Each array is longer than a GPU
 * variant's tile and a CPU variant's unrolled loop, and ends in a partial tile or iteration. */
#include "known_answers.h"
#include "self_tests.h"
#include "streams.h"

#include <string.h>

enum {
    WORDS = 5003
};

struct arrays {
    uint64_t input[WORDS], other[WORDS], output[WORDS];
    uint8_t offsets[WORDS], widths[WORDS];
};

#define STREAM_TEST(operation, picker)                                                             \
    const struct self_test operation##_self_test = {#operation,                                    \
                                                    {&operation##_operation},                      \
                                                    picker,                                        \
                                                    run_##operation,                               \
                                                    sizeof(struct arrays),                         \
                                                    operation##_answers,                           \
                                                    COUNT_OF(operation##_answers)}

static unsigned pick_by_flavor(const struct operation *table, const struct program *program,
                               const void *problem) {
    (void)table;
    (void)problem;
    return program->flavor;
}

/* ---- Popcount ---- */

/* A long row is counted in parts, which another kernel adds up. */
enum {
    LONG_ROW_BYTES = 300 * 1024 + 3
};

static const bitmill_popcount_args popcount_shapes[] = {
    {.rows = WORDS, .row_bytes = 1, .count_bytes = 1},
    {.rows = WORDS, .row_bytes = 2, .count_bytes = 1},
    {.rows = WORDS, .row_bytes = 4, .count_bytes = 1},
    {.rows = WORDS, .row_bytes = 8, .count_bytes = 1},
    {.rows = 97, .row_bytes = 403, .count_bytes = 8},
    {.rows = 1, .row_bytes = LONG_ROW_BYTES, .count_bytes = 8},
    {.rows = 1201, .row_bytes = 72, .count_bytes = 8, .column_bits = 1, .batches = 1},
    {.rows = 1201, .row_bytes = 72, .count_bytes = 8, .column_bits = 16, .batches = 1},
};

enum {
    SHORT_ROWS = 4,
    LONG_ROW,
    COLUMNS_OF_BITS,
    COLUMNS_OF_WORDS,
    POPCOUNT_SHAPE_COUNT
};

static unsigned popcount_shape(const struct program *program, const bitmill_popcount_args *args) {
    if (args->column_bits)
        return args->column_bits == 1 ? COLUMNS_OF_BITS : COLUMNS_OF_WORDS;
    for (unsigned shape = 0; shape < SHORT_ROWS; shape++)
        if (args->count_bytes == 1 && args->row_bytes == popcount_shapes[shape].row_bytes)
            return shape;
    return args->row_bytes > tile_bytes(program) ? LONG_ROW : SHORT_ROWS;
}

/* A case number encodes the shape, and the operator that combines two inputs. */
static unsigned pick_popcount(const struct operation *table, const struct program *program,
                              const void *problem) {
    (void)table;
    const bitmill_popcount_args *args = problem;
    return popcount_shape(program, args) + POPCOUNT_SHAPE_COUNT * args->op;
}

struct popcount_arrays {
    uint64_t counts[WORDS];
    _Alignas(uint64_t) uint8_t input[LONG_ROW_BYTES];
    _Alignas(uint64_t) uint8_t other[LONG_ROW_BYTES];
};

static void run_popcount(struct trial_run *trial) {
    struct popcount_arrays *arrays = trial->memory;
    bitmill_popcount_args args = popcount_shapes[trial->number % POPCOUNT_SHAPE_COUNT];
    args.struct_size = sizeof args;
    args.op = trial->number / POPCOUNT_SHAPE_COUNT;
    args.input.host = arrays->input;
    args.other.host = args.op ? arrays->other : NULL;
    args.counts.host = arrays->counts;
    size_t counts = args.column_bits ? 8 * args.row_bytes / args.column_bits : args.rows;
    EXPECT_OF_CALL(trial, bitmill_popcount, &args, arrays->counts, counts * args.count_bytes);
}

const struct self_test popcount_self_test = {"popcount",
                                             {&popcount_operation},
                                             pick_popcount,
                                             run_popcount,
                                             sizeof(struct popcount_arrays),
                                             popcount_answers,
                                             POPCOUNT_SHAPE_COUNT *(BITMILL_OP_ANDNOT + 1)};

/* ---- Bit fields: a case for each size of word ---- */

/* Reduces the random offsets and widths, so that most fields lie within the word and some reach
 * beyond it. Returns the bits per word. */
static unsigned shorten_fields(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    unsigned word_bits = 32U << trial->number;
    for (size_t i = 0; i < WORDS; i++) {
        arrays->offsets[i] = (uint8_t)(arrays->offsets[i] % (word_bits + 2));
        arrays->widths[i] = (uint8_t)(arrays->widths[i] % (word_bits + 2));
    }
    return word_bits;
}

static void run_bitextract(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    bitmill_bitextract_args args = {sizeof args, .count = WORDS, .offset = 5, .width = 19};
    args.word_bits = shorten_fields(trial);
    args.input.host = arrays->input;
    args.output.host = arrays->output;
    for (unsigned form = 0; form < 4; form++) {
        args.is_signed = form % 2;
        args.offsets.host = form / 2 ? arrays->offsets : NULL;
        args.widths.host = form / 2 ? arrays->widths : NULL;
        EXPECT_OF_CALL(trial, bitmill_bitextract, &args, arrays->output,
                       (size_t)WORDS * args.word_bits / 8);
    }
}

STREAM_TEST(bitextract, pick_by_flavor);

static void run_bitinsert(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    bitmill_bitinsert_args args = {sizeof args, .count = WORDS, .offset = 5, .width = 19,
                                   .field = 0x5A3C96};
    args.word_bits = shorten_fields(trial);
    args.input.host = arrays->input;
    args.output.host = arrays->output;
    for (unsigned has_arrays = 0; has_arrays < 2; has_arrays++) {
        args.offsets.host = has_arrays ? arrays->offsets : NULL;
        args.widths.host = has_arrays ? arrays->widths : NULL;
        args.fields.host = has_arrays ? arrays->other : NULL;
        EXPECT_OF_CALL(trial, bitmill_bitinsert, &args, arrays->output,
                       (size_t)WORDS * args.word_bits / 8);
    }
}

STREAM_TEST(bitinsert, pick_by_flavor);

/* ---- Streams of fields: a case for each size of value, in both orders of bits ---- */

static unsigned size_case(unsigned value_bits, unsigned width) {
    return (unsigned)__builtin_ctz(value_bits ? value_bits : word_bits_for(width)) - 3;
}

static unsigned pick_bitpack(const struct operation *table, const struct program *program,
                             const void *problem) {
    (void)table;
    (void)program;
    const bitmill_bitpack_args *args = problem;
    return size_case(args->value_bits, args->width);
}

static void run_bitpack(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    unsigned bits = 8U << trial->number, width = bits - 3;
    uint64_t lowest_bits = UINT64_MAX / (UINT64_MAX >> (64 - bits)); /* of each value in a word */
    for (size_t i = 0; i < WORDS; i++)
        arrays->input[i] &= lowest_bits * (UINT64_MAX >> (64 - width));
    bitmill_bitpack_args args = {sizeof args,
                                 WORDS,
                                 width,
                                 bits,
                                 .values.host = arrays->input,
                                 .stream.host = arrays->output};
    for (unsigned order = 0; order < 2; order++) {
        args.high_bit_first = order;
        EXPECT_OF_CALL(trial, bitmill_bitpack, &args, arrays->output,
                       divide_up((size_t)WORDS * width, 8));
    }
}

STREAM_TEST(bitpack, pick_bitpack);

static unsigned pick_bitunpack(const struct operation *table, const struct program *program,
                               const void *problem) {
    (void)table;
    (void)program;
    const bitmill_bitunpack_args *args = problem;
    return size_case(args->value_bits, args->width);
}

static void run_bitunpack(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    unsigned bits = 8U << trial->number;
    bitmill_bitunpack_args args = {sizeof args,
                                   WORDS,
                                   bits - 3,
                                   bits,
                                   .stream.host = arrays->input,
                                   .values.host = arrays->output};
    for (unsigned order = 0; order < 2; order++) {
        args.high_bit_first = args.fields_are_signed = order;
        EXPECT_OF_CALL(trial, bitmill_bitunpack, &args, arrays->output, (size_t)WORDS * bits / 8);
    }
}

STREAM_TEST(bitunpack, pick_bitunpack);

/* ---- bsmad: a case for the precisions of each flavor ---- */

static unsigned pick_bsmad(const struct operation *table, const struct program *program,
                           const void *problem) {
    (void)table;
    (void)program;
    const bitmill_bsmad_args *args = problem;
    return args->in_bits != args->out_bits ? 0
           : args->in_bits == 4            ? 1
           : args->in_bits == 8            ? 2
                                           : 0;
}

static void run_bsmad(struct trial_run *trial) {
    static const unsigned precisions[][2] = {{5, 7}, {4, 4}, {8, 8}};
    struct arrays *arrays = trial->memory;
    bitmill_bsmad_args args = {sizeof args,
                               .warps = 37,
                               .lanes = 32,
                               .in_bits = precisions[trial->number][0],
                               .out_bits = precisions[trial->number][1],
                               .input.host = arrays->input,
                               .output.host = arrays->output};
    size_t words = args.warps * bitmill_bsmad_words(args.in_bits, args.out_bits);
    EXPECT_OF_CALL(trial, bitmill_bsmad, &args, arrays->output, words * sizeof(uint32_t));
}

STREAM_TEST(bsmad, pick_bsmad);

/* ---- Bandwidth: a case for each kind of access, without and with a stride ---- */

enum {
    ACCESS_COUNT = BITMILL_ACCESS_COPY + 1
};

static unsigned pick_bandwidth(const struct operation *table, const struct program *program,
                               const void *problem) {
    (void)table;
    (void)program;
    const bitmill_bandwidth_args *args = problem;
    return (args->stride ? ACCESS_COUNT : 0) + args->access;
}

/* The result follows from the definition, so it needs no stored answer. */
static void run_bandwidth(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    uint32_t source[WORDS], destination[WORDS] = {0}, checksum = 0, sum = 0, one = 0x3F800000;
    memcpy(source, arrays->input, sizeof source);
    for (size_t i = 0; i < WORDS; i++)
        source[i] = one | source[i] >> 9; /* a normal float, which copying cannot alter */
    bitmill_bandwidth_args args = {sizeof args,
                                   .access = trial->number % ACCESS_COUNT,
                                   .value = 1,
                                   .count = WORDS,
                                   .stride = trial->number < ACCESS_COUNT ? 0 : 3,
                                   .source.host = source,
                                   .destination.host = destination,
                                   .checksum.host = &checksum};
    if (!TRIAL_CALL(trial, bitmill_bandwidth, &args, NULL))
        return;
    for (size_t i = 0; i < WORDS; i++) {
        bool is_touched = i % larger(args.stride, 1) == 0;
        uint32_t written = args.access == BITMILL_ACCESS_COPY ? source[i] : one;
        sum += is_touched ? source[i] : 0;
        if (args.access != BITMILL_ACCESS_READ)
            expect(trial, destination[i] == (is_touched ? written : 0));
    }
    expect(trial, args.access != BITMILL_ACCESS_READ || checksum == sum);
}

const struct self_test bandwidth_self_test = {
    "bandwidth", {&bandwidth_operation}, pick_bandwidth, run_bandwidth, sizeof(struct arrays)};
