#include "transfer.h"

/* Blocks, so that the caller's memory is never touched after a failure has been returned. */
static void transfer(struct job *job, struct view view, struct region region, const char *from_host,
                     char *to_host) {
    if (!job_wait(job))
        return;
    double start = wall_seconds();
    struct waits waits = job_waits(job);
    cl_event event = NULL;
    const size_t origin[3] = {0}, start_in_buffer[3] = {view.offset},
                 extent[3] = {region.row_bytes, region.rows, 1};
    bool contiguous = region.rows == 1 || region.pitch == region.row_bytes;
    size_t bytes = region.rows * region.row_bytes;
    if (from_host && contiguous)
        OPENCL(&job->error, clEnqueueWriteBuffer, job->queue, view.buffer, CL_TRUE, view.offset,
               bytes, from_host, waits.count, waits.events, &event);
    else if (from_host)
        OPENCL(&job->error, clEnqueueWriteBufferRect, job->queue, view.buffer, CL_TRUE,
               start_in_buffer, origin, extent, region.row_bytes, 0, region.pitch, 0, from_host,
               waits.count, waits.events, &event);
    else if (contiguous)
        OPENCL(&job->error, clEnqueueReadBuffer, job->queue, view.buffer, CL_TRUE, view.offset,
               bytes, to_host, waits.count, waits.events, &event);
    else
        OPENCL(&job->error, clEnqueueReadBufferRect, job->queue, view.buffer, CL_TRUE,
               start_in_buffer, origin, extent, region.row_bytes, 0, region.pitch, 0, to_host,
               waits.count, waits.events, &event);
    if (event) {
        OPENCL(&job->error, clWaitForEvents, 1, &event);
        clReleaseEvent(event);
    }
    job->report.transfer_seconds += wall_seconds() - start;
}

void job_upload_rows(struct job *job, struct view to, const void *from, struct region rows) {
    transfer(job, to, rows, from, NULL);
}

void job_receive_rows(struct job *job, struct view from, void *to, struct region rows) {
    transfer(job, from, rows, NULL, to);
}

void job_send(struct job *job, struct view to, const void *from, size_t bytes) {
    if (bytes > 0)
        transfer(job, to, span(0, bytes), from, NULL);
}

void job_upload(struct job *job, struct view to, const void *from, size_t bytes) {
    job_send(job, to, from, bytes);
}

void job_receive_later(struct job *job, struct view from, void *to, size_t bytes) {
    if (bytes > 0)
        transfer(job, from, span(0, bytes), NULL, to);
}

void job_receive(struct job *job, struct view from, void *to, size_t bytes) {
    job_receive_later(job, from, to, bytes);
    job_wait(job);
}
