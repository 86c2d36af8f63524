/* Integer products: handles, and what is refused. `bitmill check` covers the arithmetic. */
#include "on_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int8_t weights[2][3] = {{1, -2, 3}, {-4, 0, 2}};
static const uint8_t inputs[2][3] = {{10, 20, 200}, {255, 0, 1}};
static const int32_t products[2][2] = {{570, 360}, {258, -1018}};
static int32_t c[2][2];

#define PACK(handle, ...)                                                                          \
    bitmill_pack(context, &(bitmill_pack_args){sizeof(bitmill_pack_args), __VA_ARGS__}, handle,    \
                 NULL, &outcome)
#define IGEMM(...)                                                                                 \
    bitmill_igemm(context, &(bitmill_igemm_args){sizeof(bitmill_igemm_args), __VA_ARGS__}, NULL,   \
                  &outcome)
#define INPUTS .a_type = BITMILL_U8, .a.host = inputs
#define WEIGHTS .b_type = BITMILL_S3, .transpose_b = true, .b.host = weights

static bitmill_packed *packed(bitmill_int_type type, const void *two_by_three) {
    bitmill_packed *handle = NULL;
    assert_ok(PACK(&handle, type, .rows = 2, .k = 3, .input.host = two_by_three));
    return handle;
}

TEST(names_and_the_largest_k) {
    assert_string_equal(bitmill_int_type_name(BITMILL_U3), "u3");
    assert_string_equal(bitmill_int_type_name(BITMILL_S8), "s8");
    assert_string_equal(bitmill_int_type_name(BITMILL_PM1), "pm1");
    assert_null(bitmill_int_type_name(BITMILL_U8 + 1));
    assert_null(bitmill_int_type_name(BITMILL_S2 - 1));
    assert_int_equal(bitmill_igemm_max_k(BITMILL_U8, BITMILL_U8), 33025);
    assert_int_equal(bitmill_igemm_max_k(BITMILL_S8, BITMILL_S8), 131071);
    assert_int_equal(bitmill_igemm_max_k(BITMILL_U8, BITMILL_S8), 65793);
    assert_int_equal(bitmill_igemm_max_k(BITMILL_U1, BITMILL_PM1), INT32_MAX);
    assert_int_equal(bitmill_igemm_max_k(BITMILL_U1, 0), 0);
}

TEST(a_handle_outlives_its_input_and_serves_either_side) {
    int8_t copy[2][3];
    memcpy(copy, weights, sizeof copy);
    bitmill_packed *handle = packed(BITMILL_S3, copy);
    memset(copy, 0, sizeof copy);
    assert_ok(IGEMM(2, 2, 3, INPUTS, .packed_b = handle, .c.host = c));
    assert_memory_equal(c, products, sizeof c);
    assert_ok(IGEMM(2, 2, 3, .packed_a = handle, .packed_b = handle, .c.host = c));
    assert_memory_equal(c, ((int32_t[]){14, 2, 2, 20}), sizeof c);
    bitmill_packed_destroy(handle);
    bitmill_packed_destroy(NULL);
}

TEST(a_handle_takes_about_its_bits) {
    const size_t rows = 512, k = 8192;
    void *zeros = calloc(rows, k);
    for (size_t bits = 1; bits <= 8; bits++) {
        bitmill_packed *handle = NULL;
        assert_ok(PACK(&handle, (bitmill_int_type)bits, .rows = rows, .k = k, .input.host = zeros));
        size_t least = rows * k * (bits == 7 ? 8 : bits) / 8;
        assert_in_range(bitmill_packed_bytes(handle), least, least + least / 20);
        bitmill_packed_destroy(handle);
    }
    free(zeros);
}

TEST(no_type_takes_more_than_bytes) {
    enum {
        ROWS = 8,
        LONGEST = 1100
    };
    static const uint8_t zeros[ROWS * LONGEST];
    for (size_t k = 3; k <= LONGEST; k = 2 * k + 11) {
        size_t wider = SIZE_MAX;
        for (size_t bits = 8; bits >= 1; bits--) {
            bitmill_packed *handle = NULL;
            assert_ok(
                PACK(&handle, (bitmill_int_type)bits, .rows = ROWS, .k = k, .input.host = zeros));
            assert_in_range(bitmill_packed_bytes(handle), 1, wider);
            wider = bitmill_packed_bytes(handle);
            bitmill_packed_destroy(handle);
        }
    }
}

TEST(a_product_of_handles_only_enqueues_and_survives_them) {
    bitmill_packed *a = packed(BITMILL_U8, inputs), *b = packed(BITMILL_S3, weights);
    cl_mem buffer = buffer_of((int32_t[4]){0}, sizeof c);
    cl_event gate = clCreateUserEvent(bitmill_context_opencl(context), NULL), done = NULL;
    bitmill_call call = {sizeof call, .queue = queue_with(0), 1, &gate, &done};
    bitmill_igemm_args args = {sizeof args, 2, 2, 3, a, .packed_b = b, .c.buffer = buffer};
    assert_ok(bitmill_igemm(context, &args, &call, &outcome));
    bitmill_packed_destroy(a);
    bitmill_packed_destroy(b);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_cl(clWaitForEvents(1, &done));
    read_buffer(buffer, sizeof c, c);
    assert_memory_equal(c, products, sizeof c);
    clReleaseEvent(gate);
    clReleaseEvent(done);
    clReleaseCommandQueue(call.queue);
    clReleaseMemObject(buffer);
}

TEST(a_handle_belongs_to_its_context_but_may_outlive_it) {
    bitmill_context *other = NULL;
    bitmill_packed *handle = NULL;
    bitmill_pack_args args = {sizeof args, BITMILL_S3, .rows = 2, .k = 3, .input.host = weights};
    assert_ok(bitmill_context_create(NULL, &other, &outcome));
    assert_ok(bitmill_pack(other, &args, &handle, NULL, &outcome));
    assert_rejected(IGEMM(2, 2, 3, INPUTS, .packed_b = handle, .c.host = c), "another context");
    bitmill_context_destroy(other);
    bitmill_packed_destroy(handle);
}

static void assert_refused(bitmill_int_type type, int value, size_t row, size_t column) {
    enum {
        ROWS = 37,
        COLUMNS = 1100
    };
    static uint8_t stored[ROWS][COLUMNS];
    memset(stored, 1, sizeof stored);
    stored[row][column] = (uint8_t)value;
    char words[64];
    snprintf(words, sizeof words, " %d at row %zu, column %zu", value, row, column);
    for (unsigned transpose = 0; transpose < 2; transpose++) {
        bitmill_packed *handle = (bitmill_packed *)stored;
        assert_rejected(PACK(&handle, type, BITMILL_BYTES, transpose ? COLUMNS : ROWS,
                             transpose ? ROWS : COLUMNS, transpose, {.host = stored}),
                        words);
        assert_null(handle);
    }
}

TEST(a_value_just_outside_its_type_is_named_where_it_is_stored) {
    for (int bits = 1; bits < 8; bits++)
        assert_refused((bitmill_int_type)bits, 1 << bits, 5 * (size_t)bits, 157 * (size_t)bits);
    for (int bits = 2; bits < 8; bits++) {
        bitmill_int_type type = (bitmill_int_type)(BITMILL_S2 + bits - 2);
        assert_refused(type, 1 << (bits - 1), 0, 0);
        assert_refused(type, -(1 << (bits - 1)) - 1, 36, 1099);
    }
    assert_refused(BITMILL_U7, 255, 8, 1024);
    for (int value = -3; value <= 3; value++)
        if (abs(value) != 1)
            assert_refused(BITMILL_PM1, value, 7, 31);
}

TEST(bad_arguments_are_named_with_their_values) {
    assert_rejected(IGEMM(2, 2, 3, .a_type = 9, .a.host = inputs, WEIGHTS, .c.host = c),
                    "type of a is 9");
    assert_rejected(IGEMM(2, 2, 3, INPUTS, .lda = 2, WEIGHTS, .c.host = c), "of a is 2");
    assert_rejected(IGEMM(2, 2, 3, INPUTS, WEIGHTS, .c.host = c, .ldc = 1), "ldc is 1");
    assert_rejected(IGEMM(2, 2, 3, INPUTS, WEIGHTS), "c needs 16 bytes");
    assert_rejected(IGEMM(0, 0, 33026, INPUTS, .b_type = BITMILL_U8), "k is 33026");
    assert_rejected(
        IGEMM(2, 2, 3, INPUTS, .a_storage = BITMILL_BITS_LOW_FIRST, WEIGHTS, .c.host = c),
        "u1 or pm1");
    assert_rejected(IGEMM(2, 2, 3, INPUTS, .b_type = BITMILL_U1,
                          .b_storage = BITMILL_BITS_LOW_FIRST, .b.host = weights, .c.host = c),
                    "must run along k");
    assert_rejected(PACK(NULL, BITMILL_U1), "packed is NULL");

    bitmill_packed *handle = packed(BITMILL_S3, weights);
    assert_rejected(IGEMM(2, 2, 2, INPUTS, .packed_b = handle, .c.host = c), "packed_b is 2 x 3");
    assert_rejected(IGEMM(2, 2, 3, INPUTS, .packed_b = handle, WEIGHTS, .c.host = c),
                    "packed_b is set");
    bitmill_packed_destroy(handle);
}

TEST(no_terms_give_zeros_and_no_rows_give_nothing) {
    memcpy(c, products, sizeof c);
    assert_ok(IGEMM(0, 2, 3, .a_type = BITMILL_U8, WEIGHTS, .c.host = c));
    assert_memory_equal(c, products, sizeof c);
    assert_ok(IGEMM(2, 2, 0, .a_type = BITMILL_PM1, .b_type = BITMILL_PM1, .c.host = c));
    assert_memory_equal(c, (int32_t[4]){0}, sizeof c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_the_largest_k),
        cmocka_unit_test(a_handle_outlives_its_input_and_serves_either_side),
        cmocka_unit_test(a_handle_takes_about_its_bits),
        cmocka_unit_test(no_type_takes_more_than_bytes),
        cmocka_unit_test(a_product_of_handles_only_enqueues_and_survives_them),
        cmocka_unit_test(a_handle_belongs_to_its_context_but_may_outlive_it),
        cmocka_unit_test(a_value_just_outside_its_type_is_named_where_it_is_stored),
        cmocka_unit_test(bad_arguments_are_named_with_their_values),
        cmocka_unit_test(no_terms_give_zeros_and_no_rows_give_nothing),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
