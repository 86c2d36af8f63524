/* The table of benchmarks, and the cases of the bit operations and of sgemm. */
#include "bench_cases.h"

#include "console.h"
#include "popcount/source.h"

static struct test_case popcount_case(const struct options *options, const size_t *shape,
                                      struct scale scale) {
    size_t bytes = shape ? shape[0] : scale.stream_bytes;
    enum scope scope = scope_option(options);
    size_t row_bytes = scope == TOTAL     ? bytes
                       : scope == PER_ROW ? 128
                                          : any_word_option(options, 32) / 8;
    bool counts_words = shape && (scope == PER_ELEMENT || scope == PER_POSITION);
    return (struct test_case){
        .popcount = {.rows = counts_words ? bytes : bytes / larger(row_bytes, 1),
                     .row_bytes = row_bytes,
                     .count_bytes = scope == PER_ELEMENT ? 1 : 8,
                     .op = op_option(options),
                     .column_bits = scope == PER_POSITION}};
}

static struct test_case bitpack_case(const struct options *options, const size_t *shape,
                                     struct scale scale) {
    unsigned width = (unsigned)integer_option(options, OPTION_WIDTH, 1, 64, 12);
    unsigned bits = value_bits_option(options, width);
    bool is_signed = is_set(options, OPTION_SIGNED);
    return (struct test_case){
        .bitpack = {.count = shape ? shape[0] : scale.stream_bytes / (bits / 8),
                    .width = width,
                    .value_bits = bits,
                    .fields_are_signed = is_signed,
                    .high_bit_first = high_bit_option(options, false),
                    .values_are_signed = is_signed}};
}

static struct test_case bitinsert_case(const struct options *options, const size_t *shape,
                                       struct scale scale) {
    unsigned bits = word_option(options, 32);
    return (struct test_case){
        .bitfield.args = {
            .count = shape ? shape[0] : scale.stream_bytes / (bits / 8),
            .word_bits = bits,
            .offset = (unsigned)integer_option(options, OPTION_OFFSET, 0, UINT32_MAX, 4),
            .width = (unsigned)integer_option(options, OPTION_WIDTH, 0, UINT32_MAX, 8)}};
}

static struct test_case bitextract_case(const struct options *options, const size_t *shape,
                                        struct scale scale) {
    struct test_case test = bitinsert_case(options, shape, scale);
    test.bitfield.is_signed = is_set(options, OPTION_SIGNED);
    return test;
}

static struct test_case bsmad_case(const struct options *options, const size_t *shape,
                                   struct scale scale) {
    unsigned in = (unsigned)integer_option(options, OPTION_IN_BITS, 1, 32, 4);
    unsigned out = (unsigned)integer_option(options, OPTION_OUT_BITS, 1, 32, 4);
    if (bitmill_bsmad_words(in, out) > 32)
        quit(EXIT_USAGE, "--in-bits %u and --out-bits %u make %zu output words; a warp holds 32",
             in, out, bitmill_bsmad_words(in, out));
    return (struct test_case){.bsmad = {.warps = shape ? shape[0] : scale.stream_bytes / KIB,
                                        .lanes = 32,
                                        .in_bits = in,
                                        .out_bits = out}};
}

static struct test_case sgemm_case(const struct options *options, const size_t *shape,
                                   struct scale scale) {
    size_t side = scale.matrix_side;
    return (struct test_case){
        .sgemm = {.args = {.math = math_option(options),
                           .transpose_a = is_set(options, OPTION_TRANSA),
                           .transpose_b = is_set(options, OPTION_TRANSB),
                           .m = shape ? shape[0] : side,
                           .n = shape ? shape[1] : side,
                           .k = shape ? shape[2] : side,
                           .alpha = real_option(options, OPTION_ALPHA, 1),
                           .beta = real_option(options, OPTION_BETA, 0)},
                  .batch.count = integer_option(options, OPTION_BATCH, 1, GIB, 0)}};
}

#define OPTIONS(...) ((const enum option_id[]){__VA_ARGS__, NO_OPTION})
#define FIELD_OPTIONS OPTION_OFFSET, OPTION_WIDTH, OPTION_WORD
#define STREAM_OPTIONS OPTION_WIDTH, OPTION_WORD, OPTION_SIGNED, OPTION_BIT_ORDER
#define TYPE_OPTIONS OPTION_A_TYPE, OPTION_B_TYPE
#define ROW_OPTIONS                                                                                \
    OPTION_METRIC, OPTION_ALPHA, OPTION_BETA, OPTION_DATA, OPTION_ELEMENT, OPTION_REMOVED,         \
        OPTION_DEVICES

const struct benchmark benchmarks[] = {
    {&popcount_suite, RANK(1), READ_CEILING, OPTIONS(OPTION_PER, OPTION_OP, OPTION_WORD),
     popcount_case},
    {&bitextract_suite, RANK(1), COPY_CEILING, OPTIONS(FIELD_OPTIONS, OPTION_SIGNED),
     bitextract_case},
    {&bitinsert_suite, RANK(1), COPY_CEILING, OPTIONS(FIELD_OPTIONS), bitinsert_case},
    {&bitpack_suite, RANK(1), COPY_CEILING, OPTIONS(STREAM_OPTIONS), bitpack_case},
    {&bitunpack_suite, RANK(1), COPY_CEILING, OPTIONS(STREAM_OPTIONS), bitpack_case},
    {&bsmad_suite, RANK(1), READ_CEILING, OPTIONS(OPTION_IN_BITS, OPTION_OUT_BITS), bsmad_case},
    {&sgemm_suite, RANK(3), FP32_CEILING,
     OPTIONS(OPTION_TRANSA, OPTION_TRANSB, OPTION_ALPHA, OPTION_BETA, OPTION_BATCH, OPTION_MATH),
     sgemm_case},
    {&igemm_suite, RANK(3), READ_CEILING,
     OPTIONS(OPTION_TRANSA, OPTION_TRANSB, TYPE_OPTIONS, OPTION_UNPACKED_A, OPTION_BATCH),
     igemm_case, vary_igemm, is_thin_product},
    {&pack_suite, RANK(2) | RANK(3), READ_CEILING, OPTIONS(TYPE_OPTIONS), pack_case, vary_pack},
    {&search_suite, RANK(3), READ_CEILING,
     OPTIONS(OPTION_K, OPTION_METRIC, OPTION_RADIUS, OPTION_THRESHOLD, OPTION_COUNT,
             OPTION_ALL_PAIRS, OPTION_UNIQUE_PAIRS, OPTION_EARLIER, OPTION_ALPHA, OPTION_BETA,
             OPTION_DATA, OPTION_QUERIES, OPTION_ELEMENT, OPTION_EXCLUSIVE, OPTION_CODE_BITS,
             OPTION_CANDIDATES, OPTION_DEVICE_MEMORY, OPTION_TIME, OPTION_ADDS, OPTION_ADD_SIZE,
             OPTION_REMOVED, OPTION_FILTER, OPTION_DEVICES),
     search_case, NULL, is_thin_search},
    {&scores_suite, RANK(3), NO_CEILING, OPTIONS(ROW_OPTIONS), scores_case},
    {&cluster_suite, RANK(2), NO_CEILING,
     OPTIONS(ROW_OPTIONS, OPTION_THRESHOLD, OPTION_RADIUS, OPTION_EXCLUSIVE, OPTION_METHOD,
             OPTION_REORDER),
     cluster_case, vary_cluster},
    {&pick_suite, RANK(2), NO_CEILING, OPTIONS(ROW_OPTIONS, OPTION_PICKS), pick_case},
    {&kmeans_suite, RANK(3), NO_CEILING,
     OPTIONS(OPTION_METRIC, OPTION_DATA, OPTION_ELEMENT, OPTION_REMOVED, OPTION_ITERATIONS),
     kmeans_case},
    {0},
};
