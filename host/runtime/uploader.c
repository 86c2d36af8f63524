#include "uploader.h"

#include "operands.h"

#include <string.h>

/* Small enough to stay in the host's cache between being filled and being sent. */
#define STAGE_BYTES (4 * MIB)

static bool open_uploader(struct job *job, struct uploader *uploader) {
    cl_context opencl = job->context->opencl;
    cl_int code = CL_SUCCESS;
    uploader->queue = clCreateCommandQueue(opencl, job->device->info.id, 0, &code);
    opencl_ok(&job->error, code, "clCreateCommandQueue");
    for (struct stage *stage = uploader->stages; stage < uploader->stages + 2 && job_ok(job);
         stage++) {
        stage->pinned = clCreateBuffer(opencl, CL_MEM_ALLOC_HOST_PTR, STAGE_BYTES, NULL, &code);
        if (!opencl_ok(&job->error, code, "clCreateBuffer"))
            break;
        stage->host = clEnqueueMapBuffer(uploader->queue, stage->pinned, CL_TRUE, CL_MAP_WRITE, 0,
                                         STAGE_BYTES, 0, NULL, NULL, &code);
        opencl_ok(&job->error, code, "clEnqueueMapBuffer");
    }
    return job_ok(job);
}

static bool await_stage(struct job *job, struct stage *stage) {
    if (stage->sent) {
        OPENCL(&job->error, clWaitForEvents, 1, &stage->sent);
        clReleaseEvent(stage->sent);
        stage->sent = NULL;
    }
    return job_ok(job);
}

static void send(struct job *job, struct uploader *uploader, cl_mem buffer, const char *host,
                 size_t bytes) {
    double start = wall_seconds();
    for (size_t at = 0; at < bytes; at += STAGE_BYTES) {
        struct stage *stage = &uploader->stages[at / STAGE_BYTES % 2];
        size_t piece = smaller(bytes - at, STAGE_BYTES);
        if (!await_stage(job, stage))
            break;
        memcpy(stage->host, host + at, piece);
        if (OPENCL(&job->error, clEnqueueWriteBuffer, uploader->queue, buffer, CL_FALSE, at, piece,
                   stage->host, 0, NULL, &stage->sent))
            OPENCL(&job->error, clFlush, uploader->queue);
    }
    await_stage(job, &uploader->stages[0]);
    await_stage(job, &uploader->stages[1]);
    job->report.transfer_seconds += wall_seconds() - start;
}

cl_mem upload(struct job *job, struct uploader *uploader, const void *host, size_t bytes) {
    /* Only the first command of a job carries the caller's wait list. */
    struct waits waits = job->last ? (struct waits){0} : job_waits(job);
    if (!job_ok(job) ||
        (waits.count && !OPENCL(&job->error, clWaitForEvents, waits.count, waits.events)))
        return NULL;
    bool in_place = job->device->info.unified_memory;
    if (in_place || bytes <= 2 * STAGE_BYTES) {
        cl_int code = CL_SUCCESS;
        cl_mem_flags flags =
            CL_MEM_READ_ONLY | (in_place ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR);
        cl_mem buffer = clCreateBuffer(job->context->opencl, flags, bytes, (void *)host, &code);
        opencl_ok(&job->error, code, "clCreateBuffer");
        return buffer;
    }
    cl_mem buffer = job_lasting(job, bytes).buffer;
    if (buffer && (uploader->queue || open_uploader(job, uploader)))
        send(job, uploader, buffer, host, bytes);
    if (buffer && !job_ok(job))
        clReleaseMemObject(buffer);
    return job_ok(job) ? buffer : NULL;
}

void uploader_close(struct uploader *uploader) {
    if (!uploader->queue)
        return;
    for (struct stage *stage = uploader->stages; stage < uploader->stages + 2; stage++)
        if (stage->host)
            clEnqueueUnmapMemObject(uploader->queue, stage->pinned, stage->host, 0, NULL, NULL);
    clFinish(uploader->queue);
    for (struct stage *stage = uploader->stages; stage < uploader->stages + 2; stage++)
        if (stage->pinned)
            clReleaseMemObject(stage->pinned);
    clReleaseCommandQueue(uploader->queue);
}
