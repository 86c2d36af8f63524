/* Measures host transfers and the time to launch a kernel. */
#include "platform_probes.h"

#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

static void set_verdict(struct outcome *outcome, bool right, const char *failure_message) {
    if (!outcome->error.status && !right)
        snprintf(outcome->error.message, sizeof outcome->error.message, "%s", failure_message);
    if (outcome->error.status || !right) {
        outcome->verdict = FAILED;
        outcome->timing = (struct timing){0};
        outcome->rate = 0;
    }
}

static cl_mem create_buffer(const struct harness *harness, cl_mem_flags flags, size_t bytes,
                            bitmill_error *error) {
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(bitmill_context_opencl(harness->workspace.context), flags, bytes,
                                   NULL, &code);
    opencl_succeeded(error, code, "creating a buffer");
    return buffer;
}

struct copying {
    cl_command_queue queue;
    cl_mem buffer;
    void *host;
    struct transfer_case transfer;
    bitmill_error *error;
};

static double copy_once(void *state) {
    const struct copying *c = state;
    size_t bytes = c->transfer.bytes;
    cl_int code =
        c->transfer.to_device
            ? clEnqueueWriteBuffer(c->queue, c->buffer, CL_TRUE, 0, bytes, c->host, 0, NULL, NULL)
            : clEnqueueReadBuffer(c->queue, c->buffer, CL_TRUE, 0, bytes, c->host, 0, NULL, NULL);
    return opencl_succeeded(c->error, code ? code : clFinish(c->queue), "a transfer") ? 0 : -1;
}

/* Whether random bytes are unchanged after an upload and a download. */
static bool round_trip(struct copying copying, uint64_t seed) {
    size_t words = copying.transfer.bytes / sizeof(uint64_t), right = 0;
    struct random sent = {seed}, expected = sent;
    random_bytes(&sent, copying.host, copying.transfer.bytes);
    copying.transfer.to_device = true;
    copy_once(&copying);
    memset(copying.host, 0, copying.transfer.bytes);
    copying.transfer.to_device = false;
    copy_once(&copying);
    while (right < words && ((const uint64_t *)copying.host)[right] == random_next(&expected))
        right++;
    return right == words;
}

struct outcome measure_transfer(struct harness *harness, struct transfer_case transfer,
                                bool *zero_copy) {
    struct outcome outcome = {
        .operation = "bandwidth", .unit = "B/s", .variant = "driver", .bytes = transfer.bytes};
    snprintf(outcome.label, sizeof outcome.label, "%s,%s",
             transfer.to_device ? "upload" : "download", transfer.pinned ? "pinned" : "pageable");
    *zero_copy = transfer.pinned && harness->workspace.device.unified_memory;

    bitmill_error *error = &outcome.error;
    cl_command_queue queue = harness->workspace.queue;
    struct copying copying = {queue, create_buffer(harness, 0, transfer.bytes, error), NULL,
                              transfer, error};
    cl_mem pinned = transfer.pinned
                        ? create_buffer(harness, CL_MEM_ALLOC_HOST_PTR, transfer.bytes, error)
                        : NULL;
    copying.host = pinned ? clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                               0, transfer.bytes, 0, NULL, NULL, NULL)
                          : malloc(transfer.bytes);
    if (!copying.host)
        opencl_succeeded(error, CL_OUT_OF_HOST_MEMORY, "getting host memory");
    bool right = copying.host && !error->status && round_trip(copying, harness->seed);
    if (right && !*zero_copy) {
        outcome.timing = time_repeatedly(copy_once, &copying, harness->seconds_per_case);
        outcome.rate = (double)transfer.bytes / outcome.timing.seconds;
    }
    set_verdict(&outcome, right, "the data came back changed");

    if (pinned && copying.host)
        clEnqueueUnmapMemObject(queue, pinned, copying.host, 0, NULL, NULL);
    else
        free(copying.host);
    clFinish(queue);
    if (pinned)
        clReleaseMemObject(pinned);
    if (copying.buffer)
        clReleaseMemObject(copying.buffer);
    return outcome;
}

struct launching {
    bitmill_context *context;
    bitmill_bandwidth_args args;
    bitmill_error *error;
};

static double launch_once(void *state) {
    struct launching *launching = state;
    launching->args.value++;
    return bitmill_bandwidth(launching->context, &launching->args, NULL, launching->error) ? -1 : 0;
}

struct outcome measure_latency(struct harness *harness) {
    struct outcome outcome = {.operation = "bandwidth", .variant = "driver", .label = "launch"};
    cl_mem buffer = create_buffer(harness, 0, sizeof(float), &outcome.error);
    struct launching launching = {
        harness->workspace.context,
        {sizeof launching.args, BITMILL_ACCESS_WRITE, .count = 1, .destination.buffer = buffer},
        &outcome.error};
    float written = -1;
    if (buffer) {
        outcome.timing = time_repeatedly(launch_once, &launching, harness->seconds_per_case);
        clEnqueueReadBuffer(harness->workspace.queue, buffer, CL_TRUE, 0, sizeof written, &written,
                            0, NULL, NULL);
        clReleaseMemObject(buffer);
    }
    set_verdict(&outcome, written == launching.args.value,
                "the last launch did not write its value");
    return outcome;
}
