/* A copy goes through the slots of a ring (staging.h), in pieces, so that the host's threads and
 * the bus work at once:
 *
 * host fill 0 fill 1 fill 2 fill 3 fill 0 ... bus send 0 send 1 send 2 send 3 ...
 *
 * A job has one ring for the copies in its chain, and one for uploads, which must not wait for a
 * slot behind a kernel. Where the device works in the host's memory, a second copy would gain
 * nothing, so reads and large writes go directly. No write is blocking, because on Intel's CPU
 * runtime a blocking write can return before it is complete. */
#include "transfer.h"

#include "chain.h"

/* A smaller copy takes less time than the synchronisation that a separate queue would need. */
#define SMALL_BYTES (512 * KIB)

/* How much a direct copy moves between two chances to cancel: about 30 ms if every page is new. */
#define DIRECT_PIECE_BYTES (32 * MIB)

static size_t bytes_of(struct region rows) {
    return rows.rows * rows.row_bytes;
}

static bool is_contiguous(struct region rows) {
    return rows.rows == 1 || rows.pitch == rows.row_bytes;
}

static struct host_rows rows_at(const void *host, struct region rows) {
    size_t row_bytes = is_contiguous(rows) ? bytes_of(rows) : rows.row_bytes;
    return (struct host_rows){(char *)host + rows.offset, row_bytes, rows.pitch};
}

/* Finds staging memory for the next piece of a copy that has `bytes` left. */
static struct copy next_piece(struct job *job, struct ring *ring, size_t bytes) {
    enum {
        CACHE_LINE = 64
    };
    bytes = smaller(bytes, ring->slot_bytes);
    if (ring->end - ring->oldest == RING_COPIES)
        job_retire_copy(job, ring);
    if (ring->oldest == ring->end)
        ring->slot = ring->used_bytes = 0;
    if (ring->used_bytes > 0 && ring->used_bytes + bytes > ring->slots[ring->slot].bytes) {
        ring->slot = (ring->slot + 1) % RING_SLOTS;
        ring->used_bytes = 0;
        while (ring->oldest < ring->end && copy_at(ring, ring->oldest)->slot == ring->slot)
            job_retire_copy(job, ring);
    }
    char *memory = ring_memory(ring, bytes, job->context->opencl, &job->error);
    struct copy copy = {.slot = ring->slot,
                        .staged = memory ? memory + ring->used_bytes : NULL,
                        .bytes = bytes,
                        .fence = job->fence_count};
    ring->used_bytes += round_up(bytes, CACHE_LINE);
    return copy;
}

static bool has_ring(struct job *job, struct ring **ring) {
    if (!*ring && job_ok(job))
        *ring =
            ring_take(&job->context->owner->rings, job->context->opencl, job->device, &job->error);
    return job_ok(job);
}

/* Puts an enqueued copy in the job's chain and in its ring. */
static void chain(struct job *job, struct copy copy) {
    job_extend(job, copy.done);
    if (OPENCL(&job->error, clRetainEvent, copy.done))
        *copy_at(job->chain_ring, job->chain_ring->end++) = copy;
    else
        job_wait_for(job, job->queue, copy.done);
}

static void send_in_chain(struct job *job, struct view to, struct host_rows from, size_t bytes) {
    for (size_t at = 0; at < bytes && has_ring(job, &job->chain_ring);) {
        struct copy copy = next_piece(job, job->chain_ring, bytes - at);
        if (!job_poll(job))
            return;
        gather_rows(copy.staged, from, at, copy.bytes);
        struct waits waits = job_waits(job);
        if (OPENCL(&job->error, clEnqueueWriteBuffer, job->queue, to.buffer, CL_FALSE,
                   to.offset + at, copy.bytes, copy.staged, waits.count, waits.events, &copy.done))
            chain(job, copy);
        at += copy.bytes;
        if (at < bytes)
            OPENCL(&job->error, clFlush, job->queue);
    }
}

/* A scratch buffer's previous user may still be running. The job's queue would wait for it, but the
 * upload queue does not. */
static void await_last_holder(struct job *job, cl_mem buffer) {
    for (const struct held *held = job->held; held < job->held + job->held_count; held++)
        if (held->scratch.buffer == buffer && held->scratch.last_use)
            job_wait_for(job, job->queue, held->scratch.last_use);
}

static void send_beside(struct job *job, struct view to, struct host_rows from, size_t bytes) {
    await_last_holder(job, to.buffer);
    for (size_t at = 0; at < bytes && has_ring(job, &job->upload_ring);) {
        struct ring *ring = job->upload_ring;
        struct copy copy = next_piece(job, ring, bytes - at);
        if (!job_poll(job))
            break;
        gather_rows(copy.staged, from, at, copy.bytes);
        if (!OPENCL(&job->error, clEnqueueWriteBuffer, ring->queue, to.buffer, CL_FALSE,
                    to.offset + at, copy.bytes, copy.staged, 0, NULL, &copy.done))
            break;
        *copy_at(ring, ring->end++) = copy;
        OPENCL(&job->error, clFlush, ring->queue);
        at += copy.bytes;
    }
    job_retire_copies(job, job->upload_ring);
}

static void send_directly(struct job *job, struct view to, const char *from, size_t bytes) {
    for (size_t at = 0; at < bytes && job_poll(job); at += DIRECT_PIECE_BYTES) {
        struct waits waits = job_waits(job);
        cl_event event = NULL;
        if (!OPENCL(&job->error, clEnqueueWriteBuffer, job->queue, to.buffer, CL_FALSE,
                    to.offset + at, smaller(bytes - at, DIRECT_PIECE_BYTES), from + at, waits.count,
                    waits.events, &event))
            return;
        job_extend(job, event);
        job_wait_for(job, job->queue, event);
    }
}

static void send_rows(struct job *job, struct view to, const void *from, struct region rows) {
    if (bytes_of(rows) == 0 || !job_reach_host(job))
        return;
    double start = wall_seconds();
    send_in_chain(job, to, rows_at(from, rows), bytes_of(rows));
    job->report.transfer_seconds += wall_seconds() - start;
}

void job_send(struct job *job, struct view to, const void *from, size_t bytes) {
    send_rows(job, to, from, span(0, bytes));
}

bool job_uploads_beside(const struct job *job, size_t bytes) {
    return bytes >= SMALL_BYTES && !job->device->info.unified_memory;
}

void job_upload_rows(struct job *job, struct view to, const void *from, struct region rows) {
    size_t bytes = bytes_of(rows);
    bool beside = job_uploads_beside(job, bytes);
    if (!beside && (bytes < SMALL_BYTES || !is_contiguous(rows))) {
        send_rows(job, to, from, rows);
        return;
    }
    if (!job_reach_host(job) || !(beside ? job_run_ahead(job) : job_wait(job)))
        return;
    double start = wall_seconds();
    if (beside)
        send_beside(job, to, rows_at(from, rows), bytes);
    else
        send_directly(job, to, rows_at(from, rows).first, bytes);
    job->report.transfer_seconds += wall_seconds() - start;
}

void job_upload(struct job *job, struct view to, const void *from, size_t bytes) {
    job_upload_rows(job, to, from, span(0, bytes));
}

static void receive_staged(struct job *job, struct view from, struct host_rows to, size_t bytes) {
    for (size_t at = 0; at < bytes && has_ring(job, &job->chain_ring);) {
        struct copy copy = next_piece(job, job->chain_ring, bytes - at);
        copy.to = to;
        copy.first_byte = at;
        struct waits waits = job_waits(job);
        if (job_ok(job) && OPENCL(&job->error, clEnqueueReadBuffer, job->queue, from.buffer,
                                  CL_FALSE, from.offset + at, copy.bytes, copy.staged, waits.count,
                                  waits.events, &copy.done))
            chain(job, copy);
        at += copy.bytes;
        if (at < bytes)
            OPENCL(&job->error, clFlush, job->queue);
    }
}

static void receive_directly(struct job *job, struct view from, char *to, size_t bytes) {
    for (size_t at = 0; at < bytes && job_ok(job); at += DIRECT_PIECE_BYTES) {
        struct waits waits = job_waits(job);
        cl_event event = NULL;
        if (OPENCL(&job->error, clEnqueueReadBuffer, job->queue, from.buffer, CL_FALSE,
                   from.offset + at, smaller(bytes - at, DIRECT_PIECE_BYTES), to + at, waits.count,
                   waits.events, &event))
            job_extend(job, event);
        if (bytes > DIRECT_PIECE_BYTES)
            job_pace(job);
    }
}

void job_receive_rows(struct job *job, struct view from, void *to, struct region rows) {
    if (bytes_of(rows) == 0 || !job_ok(job))
        return;
    job->blocking = job->receives = true;
    double start = wall_seconds();
    if (job->device->info.unified_memory && is_contiguous(rows))
        receive_directly(job, from, rows_at(to, rows).first, bytes_of(rows));
    else
        receive_staged(job, from, rows_at(to, rows), bytes_of(rows));
    job->report.transfer_seconds += wall_seconds() - start;
}

void job_receive_later(struct job *job, struct view from, void *to, size_t bytes) {
    job_receive_rows(job, from, to, span(0, bytes));
}

void job_receive(struct job *job, struct view from, void *to, size_t bytes) {
    job_receive_later(job, from, to, bytes);
    job_wait(job);
}

void job_copy(struct job *job, struct view to, struct view from, size_t bytes) {
    struct waits waits = job_waits(job);
    cl_event event = NULL;
    if (job_ok(job) && bytes > 0 &&
        OPENCL(&job->error, clEnqueueCopyBuffer, job->queue, from.buffer, to.buffer, from.offset,
               to.offset, bytes, waits.count, waits.events, &event))
        job_extend(job, event);
}
