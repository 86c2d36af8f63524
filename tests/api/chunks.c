/* Host memory many times the device's largest allocation, which the driver shim enforces. */
#include "on_device.h"

#include <stdlib.h>

#define LARGEST (256 * KIB)

TEST(the_device_is_small) {
    assert_int_equal(device.max_allocation_bytes, LARGEST);
    assert_null(clCreateBuffer(bitmill_context_opencl(context), 0, LARGEST + 1, NULL, NULL));
}

TEST(popcount_of_rows_shorter_and_longer_than_a_chunk) {
    const size_t bytes = 5 * LARGEST + 77, lengths[] = {1, 8, 1001, 2 * LARGEST + 3, bytes};
    uint8_t *input = noise(bytes, 1);
    uint64_t *counts = calloc(bytes, sizeof *counts);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        bitmill_popcount_args args = {
            sizeof args, {.host = input}, bytes / lengths[i], lengths[i], {.host = counts}};
        assert_ok(bitmill_popcount(context, &args, NULL, &outcome));
        for (size_t row = 0; row < args.rows; row++)
            assert_int_equal(counts[row], bits_in(input + row * lengths[i], lengths[i]));
    }
    free(input);
    free(counts);
}

/* One operand is in host memory and the other may be in a buffer, if it fits. */
static void assert_counts_columns_of_xor(size_t batches, size_t rows, size_t row_bytes) {
    const size_t bytes = batches * rows * row_bytes;
    uint8_t *a = noise(bytes, 1), *b = noise(bytes, 2);
    uint64_t *counts = calloc(batches * row_bytes, sizeof *counts);
    bitmill_popcount_args args = {sizeof args,     {.host = a},      rows,
                                  row_bytes,       {.host = counts}, .op = BITMILL_OP_XOR,
                                  .other.host = b, .column_bits = 8, .batches = batches};
    if (bytes <= LARGEST)
        args.other =
            (bitmill_input){.buffer = clCreateBuffer(bitmill_context_opencl(context),
                                                     CL_MEM_COPY_HOST_PTR, bytes, b, NULL)};
    assert_ok(bitmill_popcount(context, &args, NULL, &outcome));
    for (size_t at = 0; at < bytes; at++)
        counts[at / row_bytes / rows * row_bytes + at % row_bytes] -=
            bits_in(&(uint8_t){a[at] ^ b[at]}, 1);
    for (size_t i = 0; i < batches * row_bytes; i++)
        assert_int_equal(counts[i], 0);
    if (args.other.buffer)
        clReleaseMemObject(args.other.buffer);
    free(a);
    free(b);
    free(counts);
}

TEST(columns_are_cut_along_each_axis) {
    assert_counts_columns_of_xor(2, LARGEST / 3, 7);
    assert_counts_columns_of_xor(LARGEST / 10, 5, 7);
    assert_counts_columns_of_xor(2, 19, LARGEST / 4 + 3);
    assert_counts_columns_of_xor(1, 3, LARGEST / 4 + 3);
}

TEST(a_stream_of_fields_goes_on_across_chunks) {
    const size_t count = LARGEST + 5;
    uint16_t *values = noise(2 * count, 1), *unpacked = calloc(count, 2);
    uint8_t *stream = calloc(count, 2);
    for (size_t i = 0; i < count; i++)
        values[i] %= 1 << 11;
    bitmill_bitpack_args pack = {sizeof pack, count, 11, .values.host = values,
                                 .stream.host = stream};
    assert_ok(bitmill_bitpack(context, &pack, NULL, &outcome));
    assert_int_equal(stream[LARGEST / 8 * 11], values[LARGEST] % 256);
    bitmill_bitunpack_args unpack = {sizeof unpack, count, 11, .stream.host = stream,
                                     .values.host = unpacked};
    assert_ok(bitmill_bitunpack(context, &unpack, NULL, &outcome));
    assert_memory_equal(unpacked, values, 2 * count);

    values[LARGEST + 1] = 2048;
    assert_int_equal(bitmill_bitpack(context, &pack, NULL, &outcome), BITMILL_INVALID_ARGUMENT);
    assert_contains(outcome.message, "element 262145 is 2048");
    free(values);
    free(unpacked);
    free(stream);
}

TEST(bitinsert_keeps_its_five_operands_in_step) {
    const size_t count = LARGEST + 5;
    uint64_t *input = noise(8 * count, 1), *fields = noise(8 * count, 2),
             *output = noise(8 * count, 3);
    uint8_t *offsets = noise(count, 4), *widths = noise(count, 5);
    bitmill_bitinsert_args args = {sizeof args,
                                   count,
                                   64,
                                   .input.host = input,
                                   .offsets.host = offsets,
                                   .widths.host = widths,
                                   .fields.host = fields,
                                   .output.host = output};
    assert_ok(bitmill_bitinsert(context, &args, NULL, &outcome));
    for (size_t i = 0; i < count; i++) {
        uint64_t mask = (((uint64_t)1 << widths[i] % 64) - 1) << offsets[i] % 64;
        assert_int_equal(output[i], (input[i] & ~mask) | (fields[i] << offsets[i] % 64 & mask));
    }
    free(input);
    free(fields);
    free(output);
    free(offsets);
    free(widths);
}

TEST(bsmad_gives_each_warp_what_it_gets_alone) {
    const size_t warps = 2003, lanes = 31;
    bitmill_bsmad_lane *input = noise(warps * lanes * sizeof *input, 1);
    uint32_t *output = calloc(warps * 4, sizeof *output), alone[4];
    bitmill_bsmad_args args = {sizeof args, warps, lanes, 4, 4, {.host = input}, {.host = output}};
    assert_ok(bitmill_bsmad(context, &args, NULL, &outcome));
    for (size_t warp = 0; warp < warps; warp += 7) {
        args = (bitmill_bsmad_args){sizeof args,    1, lanes, 4, 4, {.host = input + warp * lanes},
                                    {.host = alone}};
        assert_ok(bitmill_bsmad(context, &args, NULL, &outcome));
        assert_memory_equal(output + 4 * warp, alone, sizeof alone);
    }
    free(input);
    free(output);
}

/* From -2 to 1, so that every sum is exact. */
static float *small_integers(size_t count, uint64_t seed) {
    uint8_t *bytes = noise(count, seed);
    float *floats = calloc(count, sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)(bytes[i] % 4 - 2);
    free(bytes);
    return floats;
}

static void assert_product(size_t m, size_t n, size_t k, bool transposed) {
    float *a = small_integers(m * k, 1), *b = small_integers(k * n, 2);
    float *c = small_integers(m * n, 3), *before = small_integers(m * n, 3);
    bitmill_sgemm_args args = {sizeof args,
                               .transpose_a = transposed,
                               .transpose_b = transposed,
                               .m = m,
                               .n = n,
                               .k = k,
                               .alpha = 2,
                               .beta = 3,
                               .a.host = a,
                               .b.host = b,
                               .c.host = c};
    assert_ok(bitmill_sgemm(context, &args, NULL, &outcome));
    for (size_t at = 0; at < m * n; at++) {
        size_t row = at / n, column = at % n;
        float sum = 0;
        for (size_t i = 0; i < k; i++)
            sum += transposed ? a[i * m + row] * b[column * k + i]
                              : a[row * k + i] * b[i * n + column];
        if (c[at] != 2 * sum + 3 * before[at])
            fail_msg("%zux%zux%zu, transposed %d: element %zu is %g, not %g", m, n, k, transposed,
                     at, c[at], 2 * sum + 3 * before[at]);
    }
    free(a);
    free(b);
    free(c);
    free(before);
}

TEST(sgemm_splits_whichever_dimensions_are_too_long) {
    for (int transposed = 0; transposed < 2; transposed++) {
        assert_product(401, 397, 389, transposed);
        assert_product(100003, 3, 2, transposed);
        assert_product(2, 100003, 3, transposed);
        assert_product(3, 2, 100003, transposed);
    }
}

/* Random values from -2 to 1, times those of another matrix, in all four transpositions. */
static void assert_integer_products(size_t m, size_t n, size_t k) {
    int8_t *a = noise(m * k, 1), *b = noise(k * n, 2);
    int32_t *c = calloc(m * n, sizeof *c);
    for (size_t i = 0; i < m * k; i++)
        a[i] = (int8_t)((a[i] & 3) - 2);
    for (unsigned way = 0; way < 4; way++) {
        bitmill_igemm_args args = {sizeof args,
                                   m,
                                   n,
                                   k,
                                   .a_type = BITMILL_S2,
                                   .transpose_a = way & 1,
                                   .a.host = a,
                                   .b_type = BITMILL_S8,
                                   .transpose_b = way & 2,
                                   .b.host = b,
                                   .c.host = c};
        assert_ok(bitmill_igemm(context, &args, NULL, &outcome));
        for (size_t at = 0; at < m * n; at++) {
            size_t i = at / n, j = at % n;
            int32_t sum = 0;
            for (size_t t = 0; t < k; t++)
                sum += a[way & 1 ? t * m + i : i * k + t] * b[way & 2 ? j * k + t : t * n + j];
            assert_int_equal(c[at], sum);
        }
    }
    free(a);
    free(b);
    free(c);
}

TEST(igemm_splits_its_factors_and_its_result) {
    assert_integer_products(601, 503, 9);
    assert_integer_products(3001, 3, 700);
    assert_integer_products(3, 3001, 700);
    assert_integer_products(41, 37, 20011);
}

TEST(a_bad_value_in_a_late_chunk_has_its_place_in_the_whole) {
    const size_t side = 1000;
    uint8_t *a = calloc(side, side), b[1000] = {0};
    int32_t c[1000];
    a[987 * side + 654] = 2;
    for (unsigned transpose = 0; transpose < 2; transpose++) {
        bitmill_igemm_args args = {sizeof args,
                                   side,
                                   1,
                                   side,
                                   .a_type = BITMILL_U1,
                                   .transpose_a = transpose,
                                   .a.host = a,
                                   .b_type = BITMILL_U1,
                                   .b.host = b,
                                   .c.host = c};
        assert_rejected(bitmill_igemm(context, &args, NULL, &outcome), "row 987, column 654");
    }
    free(a);
}

TEST(search_finds_each_row_of_a_database_of_many_allocations) {
    enum {
        ROWS = 20011,
        ROW_BYTES = 64,
        STEP = 50,
        QUERIES = ROWS / STEP + 1,
        K = 100
    };
    uint8_t *rows = noise((size_t)ROWS * ROW_BYTES, 1);
    bitmill_hit *hits = calloc((size_t)QUERIES * K, sizeof *hits);
    bitmill_index *index = NULL;
    bitmill_index_args database = {sizeof database, ROWS, 8 * (size_t)ROW_BYTES, {.host = rows}};
    assert_ok(bitmill_index_create(context, &database, &index, NULL, &outcome));
    bitmill_search_args args = {sizeof args, index,          BITMILL_HAMMING,
                                QUERIES,     {.host = rows}, (size_t)STEP * ROW_BYTES,
                                .k = K,      .hits = hits};
    assert_ok(bitmill_search(context, &args, NULL, &outcome));
    for (size_t query = 0; query < QUERIES; query++) {
        assert_int_equal(hits[query * K].row, query * STEP);
        assert_in_range(hits[query * K + K - 1].row, 0, ROWS - 1);
    }
    bitmill_index_destroy(index);
    free(rows);
    free(hits);
}

TEST(a_probe_that_cannot_be_split_says_so) {
    void *floats = calloc(LARGEST, sizeof(float));
    bitmill_bandwidth_args args = {sizeof args, BITMILL_ACCESS_WRITE, .count = LARGEST,
                                   .destination.host = floats};
    assert_fails(bitmill_bandwidth(context, &args, NULL, &outcome), BITMILL_OUT_OF_MEMORY,
                 "largest allocation is 262144");
    free(floats);
}

int main(void) {
    setenv("SHIM_ALLOCATION_BYTES", "262144", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_is_small),
        cmocka_unit_test(popcount_of_rows_shorter_and_longer_than_a_chunk),
        cmocka_unit_test(columns_are_cut_along_each_axis),
        cmocka_unit_test(a_stream_of_fields_goes_on_across_chunks),
        cmocka_unit_test(bitinsert_keeps_its_five_operands_in_step),
        cmocka_unit_test(bsmad_gives_each_warp_what_it_gets_alone),
        cmocka_unit_test(sgemm_splits_whichever_dimensions_are_too_long),
        cmocka_unit_test(igemm_splits_its_factors_and_its_result),
        cmocka_unit_test(a_bad_value_in_a_late_chunk_has_its_place_in_the_whole),
        cmocka_unit_test(search_finds_each_row_of_a_database_of_many_allocations),
        cmocka_unit_test(a_probe_that_cannot_be_split_says_so),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
