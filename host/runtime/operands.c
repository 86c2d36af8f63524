/* Checks a job's operands, copies them to and from the device, and holds its scratch memory. */
#include "operands.h"

#include "chain.h"
#include "os_memory.h"

static bool check_buffer(struct job *job, const char *name, bitmill_input operand, size_t bytes,
                         size_t element_bytes) {
    cl_context opencl = NULL;
    size_t size = 0;
    if (!OPENCL(&job->error, clGetMemObjectInfo, operand.buffer, CL_MEM_CONTEXT, sizeof(cl_context),
                &opencl, NULL) ||
        !OPENCL(&job->error, clGetMemObjectInfo, operand.buffer, CL_MEM_SIZE, sizeof size, &size,
                NULL))
        return false;
    if (opencl != job->context->opencl)
        return REJECT(&job->error, "%s.buffer belongs to another OpenCL context", name);
    if (operand.offset % element_bytes != 0)
        return REJECT(&job->error, "%s.offset is %zu; it must be a multiple of %zu", name,
                      operand.offset, element_bytes);
    if (operand.offset + bytes > size)
        return REJECT(&job->error, "%s needs %zu bytes from offset %zu, but its buffer has %zu",
                      name, bytes, operand.offset, size);
    return true;
}

bool job_check_operand(struct job *job, const char *name, bitmill_input operand, size_t count,
                       size_t element_bytes) {
    size_t bytes = size_product(count, element_bytes);
    if (size_sum(operand.offset, bytes) > PTRDIFF_MAX)
        return REJECT(&job->error, "the sizes given for %s overflow the address space", name);
    if (operand.host && operand.buffer)
        return REJECT(&job->error, "%s has both host and buffer set; set one", name);
    job->stages |= operand.host != NULL;
    job->blocking |= job->stages;
    if (bytes == 0 || operand.host)
        return true;
    if (!operand.buffer)
        return REJECT(&job->error, "%s needs %zu bytes, but has neither host nor buffer set", name,
                      bytes);
    return check_buffer(job, name, operand, bytes, element_bytes);
}

size_t job_budget(const struct job *job, size_t wanted) {
    return device_budget(job->device, wanted);
}

size_t job_chunk(const struct job *job, size_t count, size_t item_bytes) {
    return larger(item_bytes ? smaller(count, job_budget(job, 64 * MIB) / item_bytes) : count, 1);
}

static struct held *next_held(struct job *job) {
    if (job->held_count == MOST_HELD)
        fail(&job->error, BITMILL_OUT_OF_MEMORY, "a call holds more than %d buffers", MOST_HELD);
    return job_ok(job) ? &job->held[job->held_count] : NULL;
}

static bool check_allocation(struct job *job, size_t bytes) {
    if (bytes > job->device->info.max_allocation_bytes)
        fail(&job->error, BITMILL_OUT_OF_MEMORY,
             "%zu bytes are needed in one piece; the device's largest allocation is %zu", bytes,
             (size_t)job->device->info.max_allocation_bytes);
    return job_ok(job);
}

/* A CPU's buffer is ordinary memory, whose page faults take longer than filling it. Huge pages are
 * only a hint, so the job goes on if it cannot get them. */
static void prefer_huge_pages(struct job *job, cl_mem buffer, size_t bytes) {
    if (job->device->info.type != BITMILL_DEVICE_CPU || !job->device->info.unified_memory ||
        bytes < 16 * MIB || !os_has_huge_pages())
        return;
    struct waits waits = job_waits(job);
    char *memory = clEnqueueMapBuffer(job->queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                                      0, bytes, waits.count, waits.events, NULL, NULL);
    if (!memory)
        return;
    os_prefer_huge_pages(memory, bytes);
    cl_event unmapped = NULL;
    if (OPENCL(&job->error, clEnqueueUnmapMemObject, job->queue, buffer, memory, 0, NULL,
               &unmapped))
        job_extend(job, unmapped);
}

struct view job_new_buffer(struct job *job, size_t bytes) {
    if (!check_allocation(job, bytes))
        return (struct view){0};
    cl_int code = CL_SUCCESS;
    cl_mem buffer =
        clCreateBuffer(job->context->opencl, CL_MEM_READ_WRITE, larger(bytes, 1), NULL, &code);
    if (opencl_ok(&job->error, code, "clCreateBuffer"))
        prefer_huge_pages(job, buffer, bytes);
    return (struct view){buffer, 0};
}

void job_zero(struct job *job, struct view view, size_t bytes) {
    struct waits waits = job_waits(job);
    /* The place and the length must be whole patterns. */
    size_t pattern_bytes = (view.offset | bytes) % sizeof(cl_uint) ? 1 : sizeof(cl_uint);
    cl_event event = NULL;
    if (job_ok(job) && bytes > 0 &&
        OPENCL(&job->error, clEnqueueFillBuffer, job->queue, view.buffer, &(cl_uint){0},
               pattern_bytes, view.offset, bytes, waits.count, waits.events, &event))
        job_follow(job, event);
}

/* If `queue` is NULL, this takes no buffer that a command may still be using. */
static struct view hold_scratch(struct job *job, size_t bytes, cl_command_queue queue) {
    check_allocation(job, bytes);
    struct held *held = next_held(job);
    if (!held)
        return (struct view){0};
    *held = (struct held){.scratch = scratch_take(&job->context->scratch, job->context->opencl,
                                                  queue, bytes, &job->error)};
    job->held_count += job_ok(job);
    return (struct view){held->scratch.buffer, 0};
}

struct view job_scratch(struct job *job, size_t bytes) {
    return hold_scratch(job, bytes, job->queue);
}

struct view job_retain(struct job *job, cl_mem buffer) {
    struct held *held = next_held(job);
    if (!held || !OPENCL(&job->error, clRetainMemObject, buffer))
        return (struct view){0};
    *held = (struct held){.scratch.buffer = buffer};
    job->held_count++;
    return (struct view){buffer};
}

cl_mem job_image(struct job *job, size_t width, size_t height) {
    struct held *held = next_held(job);
    if (!held)
        return NULL;
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
    cl_int code = CL_SUCCESS;
    *held = (struct held){.scratch.buffer = clCreateImage(job->context->opencl, CL_MEM_READ_WRITE,
                                                          &format, &shape, NULL, &code)};
    if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED)
        fail(&job->error, BITMILL_UNSUPPORTED, "the device has no images of single floats");
    job->held_count += opencl_ok(&job->error, code, "clCreateImage");
    return held->scratch.buffer;
}

static bool may_be_unaligned(const void *host) {
    return (uintptr_t)host % BUFFER_ALIGNMENT != 0;
}

/* Intel's GPU driver takes read-only pages only if told that the host will not write either. */
#define READ_ONLY_PAGES (CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY)

static struct view wrap(struct job *job, const void *host, size_t bytes, cl_mem_flags access) {
    const bitmill_device_info *info = &job->device->info;
    struct held *held = next_held(job);
    if (!held || !info->unified_memory || bytes == 0 || bytes > info->max_allocation_bytes ||
        !job_reach_host(job))
        return (struct view){0};
    cl_mem_flags flags = CL_MEM_USE_HOST_PTR | access;
    cl_mem buffer = clCreateBuffer(job->context->opencl, flags, bytes, (void *)host, NULL);
    if (buffer) {
        *held = (struct held){.scratch.buffer = buffer};
        job->held_count++;
    }
    return (struct view){buffer, .may_be_unaligned = may_be_unaligned(host)};
}

struct view job_wrap(struct job *job, const void *host, size_t bytes) {
    return wrap(job, host, bytes, READ_ONLY_PAGES);
}

static struct view view_of_buffer(struct job *job, cl_mem buffer, size_t offset) {
    void *host = NULL; /* stays so unless the buffer was made over the caller's memory */
    if (job_ok(job))
        OPENCL(&job->error, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    return (struct view){buffer, offset, may_be_unaligned(host)};
}

static struct view stage(struct job *job, bitmill_input operand, struct region region, bool upload,
                         char *download_to) {
    size_t bytes = region.rows * region.row_bytes, offset = operand.offset + region.offset;
    if (bytes == 0 || !is_given(operand))
        return (struct view){0};
    if (operand.buffer)
        return view_of_buffer(job, operand.buffer, offset);
    bool beside = upload && job_uploads_beside(job, bytes);
    if (beside && job_ok(job))
        job_run_ahead(job); /* so that the last step but one frees its scratch */
    struct view view = hold_scratch(job, bytes, beside ? NULL : job->queue);
    region.offset = offset;
    if (upload)
        job_upload_rows(job, view, operand.host, region);
    if (download_to && job_ok(job)) {
        job->held[job->held_count - 1].host = download_to;
        job->held[job->held_count - 1].region = region;
    }
    return view;
}

struct view job_read(struct job *job, bitmill_input operand, struct region region) {
    return stage(job, operand, region, true, NULL);
}

/* The view is absent unless the device is a CPU that can use this host memory in place. */
static struct view wrap_region(struct job *job, bitmill_input operand, struct region region,
                               cl_mem_flags access) {
    bool is_contiguous = region.rows == 1 || region.pitch == region.row_bytes;
    if (!operand.host || !is_contiguous || job->device->info.type != BITMILL_DEVICE_CPU)
        return (struct view){0};
    const char *first = (const char *)operand.host + operand.offset + region.offset;
    bool is_aligned = (uintptr_t)first % sizeof(cl_ulong) == 0; /* for any element */
    return wrap(job, first, is_aligned ? region.rows * region.row_bytes : 0, access);
}

struct view job_borrow(struct job *job, bitmill_input operand, struct region region) {
    struct view view = wrap_region(job, operand, region, READ_ONLY_PAGES);
    return view.buffer ? view : job_read(job, operand, region);
}

/* OpenCL lets a driver work on a copy, so the buffer is still read back into its own memory. A
 * driver that made no copy has nothing to do then. */
static struct view borrow_output(struct job *job, bitmill_output operand, struct region region,
                                 bool upload) {
    struct view view = wrap_region(job, as_input(operand), region, CL_MEM_READ_WRITE);
    if (!view.buffer)
        return stage(job, as_input(operand), region, upload, operand.host);
    region.offset += operand.offset;
    job->held[job->held_count - 1].host = operand.host;
    job->held[job->held_count - 1].region = region;
    return view;
}

struct view job_borrow_output(struct job *job, bitmill_output operand, struct region region) {
    return borrow_output(job, operand, region, false);
}

struct view job_borrow_update(struct job *job, bitmill_output operand, struct region region) {
    return borrow_output(job, operand, region, true);
}

struct view job_write(struct job *job, bitmill_output operand, struct region region) {
    return stage(job, as_input(operand), region, false, operand.host);
}

struct view job_update(struct job *job, bitmill_output operand, struct region region) {
    return stage(job, as_input(operand), region, true, operand.host);
}

static void download_outputs(struct job *job, size_t mark) {
    bool any = false;
    for (const struct held *held = job->held + mark; held < job->held + job->held_count; held++) {
        if (!held->host)
            continue;
        /* A long read waits for the kernels. Time them first, or the report would count their time
         * as transfer time. */
        if (held->scratch.bytes > MIB)
            job_time_passes(job);
        job_receive_rows(job, (struct view){held->scratch.buffer}, held->host, held->region);
        any = true;
    }
    if (any)
        job_wait(job);
}

void job_release(struct job *job, size_t mark) {
    download_outputs(job, mark);
    if (job->held_count > mark)
        job_mark_end(job);
    while (job->held_count > mark) {
        const struct held *held = &job->held[--job->held_count];
        /* Allocation can fail as late as the launch, so a failed job's buffers are not kept. */
        if (held->scratch.bytes > 0 && job_ok(job))
            scratch_return(&job->context->scratch, held->scratch, job->last,
                           job->in_order ? job->queue : NULL);
        else
            scratch_release(held->scratch);
    }
}
