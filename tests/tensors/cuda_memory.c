/* Memory that is shared with CUDA, against the mock of its driver. */
#include "mock_cuda.h"
#include "on_device.h"

#include <unistd.h>

static struct CUstream_st *const stream = (struct CUstream_st *)&outcome; /* any address will do */

static void *in_cuda(const void *host) {
    return (void *)((uintptr_t)host + DEVICE_TAG); /* NOLINT(*-no-int-to-ptr) */
}

/* The lowest that is free, which rises if one is leaked. */
static int next_descriptor(void) {
    int files[] = {dup(0), dup(0), dup(0)};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        close(files[i]);
    return files[2];
}

/* Counts the bits of a word that the caller's stream has yet to write. */
static bitmill_status count_bits(uint64_t *total) {
    static const uint64_t word = 0x0F0F0F;
    static uint64_t arriving;
    bitmill_cuda_memory *memory = NULL;
    bitmill_status status = bitmill_cuda_memory_create(context, 16, &memory, &outcome);
    assert_int_equal(memory != NULL, status == BITMILL_OK);
    arriving = 0;
    if (!status) {
        mock_cuda_enqueue((uintptr_t)in_cuda(&arriving), (uintptr_t)in_cuda(&word), 8, stream);
        status = bitmill_cuda_memory_write(memory, in_cuda(&arriving), 8, stream, &outcome);
    }
    cl_mem buffer = bitmill_cuda_memory_buffer(memory);
    bitmill_popcount_args args = {sizeof args, {.buffer = buffer}, 1, 8, {NULL, buffer, 8}};
    uint64_t both[2] = {0};
    if (!status) {
        assert_ok(bitmill_popcount(context, &args, NULL, &outcome));
        status = bitmill_cuda_memory_read(memory, in_cuda(both), sizeof both, NULL, &outcome);
    }
    *total = both[1];
    bitmill_cuda_memory_destroy(memory);
    return status;
}

TEST(data_goes_there_and_back_after_the_streams_earlier_work) {
    uint64_t total = 0;
    assert_int_equal(bitmill_cuda_ordinal(&device), SHARED_GPU);
    assert_ok(count_bits(&total));
    assert_int_equal(total, 12);
    assert_int_equal(mock_cuda.objects, 0);
}

TEST(a_fault_in_any_call_of_the_driver_is_reported_and_leaks_nothing) {
    int descriptor = next_descriptor();
    long faults = 0;
    uint64_t total = 0;
    mock_cuda.fault = 801;
    for (mock_cuda.calls_until_fault = 1; count_bits(&total) != BITMILL_OK;
         mock_cuda.calls_until_fault = ++faults + 1) {
        /* The first nine calls make the memory. */
        assert_int_equal(outcome.status, faults < 9 ? BITMILL_UNSUPPORTED : BITMILL_DEVICE_FAILED);
        assert_int_equal(mock_cuda.objects, 0);
        assert_int_equal(next_descriptor(), descriptor);
    }
    assert_true(faults > 9 && mock_cuda.calls_until_fault > 0);
    assert_int_equal(total, 12);

    mock_cuda = (struct mock_cuda){.calls_until_fault = 4, .fault = 2};
    assert_fails(count_bits(&total), BITMILL_OUT_OF_MEMORY, "cuMemCreate");
}

TEST(bad_arguments_are_named_with_their_values) {
    bitmill_cuda_memory *memory = NULL;
    assert_int_equal(bitmill_cuda_ordinal(NULL), -1);
    assert_rejected(bitmill_cuda_memory_create(NULL, 1, &memory, &outcome), "context is NULL");
    assert_rejected(bitmill_cuda_memory_create(context, 1, NULL, &outcome), "memory is NULL");
    assert_fails(bitmill_cuda_memory_create(context, SIZE_MAX, &memory, &outcome),
                 BITMILL_OUT_OF_MEMORY, "largest allocation");
    assert_rejected(bitmill_cuda_memory_read(NULL, &memory, 1, NULL, &outcome), "memory is NULL");
    assert_ok(bitmill_cuda_memory_create(context, 1, &memory, &outcome));
    assert_rejected(bitmill_cuda_memory_write(memory, NULL, 1, NULL, &outcome), "from is NULL");
    assert_rejected(bitmill_cuda_memory_read(memory, &memory, 3 * MIB, NULL, &outcome),
                    "bytes is 3145728, but the memory has 2097152");
    bitmill_cuda_memory_destroy(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_goes_there_and_back_after_the_streams_earlier_work),
        cmocka_unit_test(a_fault_in_any_call_of_the_driver_is_reported_and_leaks_nothing),
        cmocka_unit_test(bad_arguments_are_named_with_their_values),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
