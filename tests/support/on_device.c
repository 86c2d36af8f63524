#include "on_device.h"

bitmill_context *context;
bitmill_device_info device = {.struct_size = sizeof device};
bitmill_error outcome;

int open_context(void **state) {
    (void)state;
    assert_ok(bitmill_context_create(NULL, &context, &outcome));
    assert_ok(bitmill_context_device(context, &device, &outcome));
    return 0;
}

int close_context(void **state) {
    (void)state;
    bitmill_context_destroy(context);
    return 0;
}

cl_mem buffer_of(const void *contents, size_t bytes) {
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(bitmill_context_opencl(context), CL_MEM_COPY_HOST_PTR, bytes,
                                   (void *)contents, &code);
    assert_cl(code);
    return buffer;
}

cl_command_queue queue_with(cl_command_queue_properties properties) {
    cl_int code = CL_SUCCESS;
    cl_command_queue queue =
        clCreateCommandQueue(bitmill_context_opencl(context), device.id, properties, &code);
    if (code == CL_INVALID_QUEUE_PROPERTIES)
        skip();
    assert_cl(code);
    return queue;
}

void read_buffer(cl_mem buffer, size_t bytes, void *to) {
    cl_command_queue queue = queue_with(0);
    assert_cl(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
    clReleaseCommandQueue(queue);
}

uint64_t bits_in(const void *bytes, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (uint64_t)__builtin_popcount(((const uint8_t *)bytes)[i]);
    return total;
}
