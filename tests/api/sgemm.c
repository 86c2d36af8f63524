/* The corners of the BLAS contract that only a caller of the API can reach. */
#include "on_device.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    M = 3,
    N = 5,
    K = 7
};

static void assert_minimum(bitmill_sgemm_args *args, size_t *ld, const char *name, size_t minimum) {
    char rule[64];
    snprintf(rule, sizeof rule, "%s is %zu; it must be at least %zu", name, minimum - 1, minimum);
    *ld = minimum - 1;
    assert_rejected(bitmill_sgemm(context, args, NULL, &outcome), rule);
    *ld = minimum;
    assert_ok(bitmill_sgemm(context, args, NULL, &outcome));
}

TEST(each_leading_dimension_is_taken_at_its_minimum_and_refused_below) {
    const float a[M * K] = {0}, b[K * N] = {0};
    float c[M * N];
    for (unsigned way = 0; way < 8; way++) {
        bool by_columns = way & 4, transpose_a = way & 1, transpose_b = way & 2;
        bitmill_sgemm_args args = {sizeof args,
                                   by_columns ? BITMILL_COLUMN_MAJOR : BITMILL_ROW_MAJOR,
                                   .transpose_a = transpose_a,
                                   .transpose_b = transpose_b,
                                   .m = M,
                                   .n = N,
                                   .k = K,
                                   .alpha = 1,
                                   .a.host = a,
                                   .b.host = b,
                                   .c.host = c};
        assert_minimum(&args, &args.lda, "lda", by_columns == transpose_a ? K : M);
        assert_minimum(&args, &args.ldb, "ldb", by_columns == transpose_b ? N : K);
        assert_minimum(&args, &args.ldc, "ldc", by_columns ? M : N);
    }
}

/* Only the rows are ever touched, so the buffer takes little real memory. */
TEST(rows_more_than_four_gibibytes_apart_are_found) {
    const size_t ld = GIB + 4, bytes = (ld + 16) * sizeof(float);
    if (device.max_allocation_bytes < bytes)
        skip();
    cl_mem buffer = clCreateBuffer(bitmill_context_opencl(context), 0, bytes, NULL, NULL);
    cl_command_queue queue = queue_with(0);
    const float rows[2][2] = {{1, 2}, {3, 4}}, squared[2][2] = {{7, 10}, {15, 22}};
    const char *const variants[] = {"cpu", "gpu-small", "portable"};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        const size_t c_offset = (v + 1) * 4 * sizeof(float);
        for (size_t i = 0; i < 2; i++)
            assert_cl(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, i * ld * sizeof(float),
                                           sizeof *rows, rows[i], 0, NULL, NULL));
        /* A blocking write need not be complete, and the product runs on another queue. */
        assert_cl(clFinish(queue));
        bitmill_sgemm_args args = {sizeof args, .m = 2,
                                   .n = 2,      .k = 2,
                                   .alpha = 1,  .a.buffer = buffer,
                                   .lda = ld,   .b.buffer = buffer,
                                   .ldb = ld,   .c = {.buffer = buffer, .offset = c_offset},
                                   .ldc = ld};
        assert_ok(bitmill_sgemm(context, &args, &(bitmill_call){sizeof(bitmill_call), variants[v]},
                                &outcome));
        float found[2][2];
        for (size_t i = 0; i < 2; i++)
            assert_cl(clEnqueueReadBuffer(queue, buffer, CL_TRUE, c_offset + i * ld * sizeof(float),
                                          sizeof *found, found[i], 0, NULL, NULL));
        assert_memory_equal(found, squared, sizeof found);
    }
    clReleaseCommandQueue(queue);
    clReleaseMemObject(buffer);
}

/* Long sums are cut into slices or blocks, so these calls have many passes. */
TEST(many_passes_give_one_event_and_the_same_bits_each_time) {
    const size_t side = 24, k = 100000, c_bytes = side * side * sizeof(float);
    unsigned char *bytes = noise(side * k, 5);
    float *values = malloc(side * k * sizeof(float)), expected[24 * 24], found[24 * 24];
    for (size_t i = 0; i < side * k; i++)
        values[i] = (float)bytes[i] / 255;
    cl_mem factor = buffer_of(values, side * k * sizeof(float));
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const char *const variants[] = {NULL, "gpu-small"};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        bitmill_sgemm_args args = {
            sizeof args, .m = side,          .n = side,          .k = k,
            .alpha = 1,  .a.buffer = factor, .b.buffer = factor, .c.host = expected};
        bitmill_call call = {sizeof call, variants[v]};
        assert_ok(bitmill_sgemm(context, &args, &call, &outcome));

        cl_event done = NULL;
        args.c = (bitmill_output){.buffer = buffer_of(values, c_bytes)};
        call.queue = queue;
        call.event = &done;
        assert_ok(bitmill_sgemm(context, &args, &call, &outcome));
        assert_cl(clWaitForEvents(1, &done));
        read_buffer(args.c.buffer, c_bytes, found);
        assert_memory_equal(found, expected, c_bytes);
        clReleaseEvent(done);
        clReleaseMemObject(args.c.buffer);
    }
    clReleaseCommandQueue(queue);
    clReleaseMemObject(factor);
    free(values);
    free(bytes);
}

TEST(results_of_a_batch_may_lie_side_by_side_but_not_overlap) {
    const float a[] = {1, 2, 3, 4}, b[] = {10}, side_by_side[] = {10, 30, 20, 40};
    float c[4];
    bitmill_batch batch = {.count = 2, .stride_a = 2, .stride_c = 1};
    bitmill_sgemm_args args = {sizeof args, .m = 2,      .n = 1,      .k = 1,   .alpha = 1,
                               .a.host = a, .b.host = b, .c.host = c, .ldc = 2, .batch = &batch};
    assert_ok(bitmill_sgemm(context, &args, NULL, &outcome));
    assert_memory_equal(c, side_by_side, sizeof c);
    args.ldc = 1;
    assert_rejected(bitmill_sgemm(context, &args, NULL, &outcome),
                    "stride_c is 1, so results overlap");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_leading_dimension_is_taken_at_its_minimum_and_refused_below),
        cmocka_unit_test(rows_more_than_four_gibibytes_apart_are_found),
        cmocka_unit_test(many_passes_give_one_event_and_the_same_bits_each_time),
        cmocka_unit_test(results_of_a_batch_may_lie_side_by_side_but_not_overlap),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
