/* A launch as native kernels, which gives it its place in PoCL's queues.
 *
 * PoCL tells a native kernel where its buffers are, but 3.1 mixes up the addresses of several. So
 * one small kernel finds each buffer, and a last one runs the launch. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

struct finding {
    struct launch *launch;
    size_t argument;
    unsigned char *address; /* from PoCL */
};

static void find_buffer(void *copy) {
    const struct finding *finding = copy;
    struct launch *launch = finding->launch;
    launch->buffers[finding->argument].start = finding->address;
    memcpy(&launch->arguments[finding->argument], &finding->address, sizeof finding->address);
}

struct running {
    struct launch *launch;
    void *addresses[MOST_ARGUMENTS]; /* unread: the buffers are listed to keep them alive */
};

static void run(void *copy) {
    struct launch *launch = ((struct running *)copy)->launch;
    run_launch(launch);
    free(launch);
}

static bool is_among(cl_mem buffer, const cl_mem *buffers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (buffers[i] == buffer)
            return true;
    return false;
}

cl_int enqueue_launch(cl_command_queue queue, struct launch *launch,
                      const struct parameter *parameters, cl_uint wait_count,
                      const cl_event *wait_list, cl_event *event) {
    struct running running = {launch};
    cl_mem buffers[MOST_ARGUMENTS];
    const void *places[MOST_ARGUMENTS];
    cl_event steps[MOST_ARGUMENTS + 1];
    cl_uint buffer_count = 0, step_count = 0;
    cl_int code = clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, &steps[0]);
    step_count += code == CL_SUCCESS;

    for (size_t i = 0; i < MOST_ARGUMENTS && code == CL_SUCCESS; i++) {
        cl_mem buffer = NULL;
        memcpy(&buffer, &launch->arguments[i], sizeof(cl_mem));
        if (!parameters[i].is_buffer || !buffer)
            continue;
        struct finding finding = {.launch = launch, .argument = i};
        const void *place = &finding.address;
        clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_t), &launch->buffers[i].bytes, NULL);
        code = clEnqueueNativeKernel(queue, find_buffer, &finding, sizeof finding, 1, &buffer,
                                     &place, 0, NULL, &steps[step_count]);
        step_count += code == CL_SUCCESS;
        if (!is_among(buffer, buffers, buffer_count)) {
            places[buffer_count] = &running.addresses[buffer_count];
            buffers[buffer_count++] = buffer;
        }
    }
    if (code == CL_SUCCESS)
        code = clEnqueueNativeKernel(queue, run, &running, sizeof running, buffer_count,
                                     buffer_count ? buffers : NULL, buffer_count ? places : NULL,
                                     step_count, steps, event);
    while (step_count > 0)
        clReleaseEvent(steps[--step_count]);
    return code;
}
