/* For tests of the public API: one context for the whole file, and OpenCL without ceremony. */
#ifndef ON_DEVICE_H
#define ON_DEVICE_H

#include "testing.h"

#include <CL/cl.h>
#include <bitmill/bitmill.h>

extern bitmill_context *context;
extern bitmill_device_info device;
extern bitmill_error outcome; /* for the assertions below to read */

/* cmocka's group set-up and teardown. */
int open_context(void **state);
int close_context(void **state);

#define assert_ok(call)                                                                            \
    (_assert_string_equal((call) == BITMILL_OK ? "OK" : outcome.message, "OK", __FILE__, __LINE__))

#define assert_fails(call, wanted, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, wanted);                                                            \
        assert_int_equal(outcome.status, wanted);                                                  \
        assert_contains(outcome.message, words);                                                   \
    } while (0)
#define assert_rejected(call, words) assert_fails(call, BITMILL_INVALID_ARGUMENT, words)

#define assert_cl(call) assert_int_equal(call, CL_SUCCESS)

/* In the shared context. The caller releases them. */
cl_mem buffer_of(const void *contents, size_t bytes);
cl_command_queue queue_with(cl_command_queue_properties properties);

/* Reads through a queue of its own, so it waits for nothing. */
void read_buffer(cl_mem buffer, size_t bytes, void *to);

uint64_t bits_in(const void *bytes, size_t count);

#endif
