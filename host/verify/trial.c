/* Allocates, uploads and downloads a test case's operands, and checks their guard bytes. */
#include "trial.h"

#include "variants.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GUARD_BYTES ((size_t)256)
#define KEPT_BLOCK_BYTES (4 * MIB)

bool opencl_succeeded(bitmill_error *error, int code, const char *what) {
    if (code != CL_SUCCESS && !error->status) {
        error->status = BITMILL_DEVICE_FAILED;
        snprintf(error->message, sizeof error->message, "%s failed with OpenCL error %d", what,
                 code);
    }
    return code == CL_SUCCESS;
}

bool workspace_open(struct workspace *workspace, bitmill_context *context, bitmill_error *error) {
    skip_self_tests(context);
    *workspace = (struct workspace){.context = context};
    workspace->device.struct_size = sizeof workspace->device;
    if (bitmill_context_device(context, &workspace->device, error))
        return false;
    cl_int code = CL_SUCCESS;
    workspace->queue =
        clCreateCommandQueue(bitmill_context_opencl(context), workspace->device.id, 0, &code);
    return opencl_succeeded(error, code, "creating a queue");
}

static void free_block(struct block *block) {
    if (block->buffer)
        clReleaseMemObject(block->buffer);
    free(block->host);
    *block = (struct block){0};
}

void workspace_close(struct workspace *workspace) {
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        free_block(&workspace->blocks[i]);
    if (workspace->queue)
        clReleaseCommandQueue(workspace->queue);
}

static size_t whole_bytes(const struct operand *operand) {
    return round_up(operand->lead + operand->bytes + GUARD_BYTES, sizeof(uint32_t));
}

static void poison(unsigned char *bytes, size_t count) {
    for (size_t i = 0; i < count / sizeof(uint32_t); i++)
        ((uint32_t *)bytes)[i] = POISON;
}

void trial_too_large(struct trial *trial) {
    if (!trial->error.status)
        trial->error =
            (bitmill_error){BITMILL_UNSUPPORTED, "the operands do not fit in the device's memory"};
}

void *trial_memory(struct trial *trial, size_t bytes) {
    if (trial->error.status)
        return NULL;
    void *memory = bytes < PTRDIFF_MAX ? calloc(larger(bytes, 1), 1) : NULL;
    if (!memory)
        trial->error = (bitmill_error){BITMILL_OUT_OF_MEMORY, "no host memory for the operands"};
    return memory;
}

static unsigned char *add_operand(struct trial *trial, struct operand operand, size_t count,
                                  size_t element_bytes) {
    const bitmill_device_info *device = &trial->workspace->device;
    operand.lead = GUARD_BYTES + trial->test.skew * element_bytes;
    operand.bytes = smaller(size_product(count, element_bytes), PTRDIFF_MAX);
    size_t bytes = whole_bytes(&operand);
    if (!trial->test.on_host &&
        (bytes > device->max_allocation_bytes || trial_bytes(trial) + bytes > device->memory_bytes))
        trial_too_large(trial);
    if (trial->error.status)
        return NULL;

    struct block *block = &trial->workspace->blocks[trial->operand_count];
    if (block->bytes < bytes || block->bytes / 2 > bytes || bytes < KEPT_BLOCK_BYTES) {
        free_block(block);
        block->host = trial_memory(trial, bytes);
        if (!block->host)
            return NULL;
        block->bytes = bytes;
    }
    trial->operands[trial->operand_count++] = operand;
    poison(block->host, bytes);
    return block->host + operand.lead;
}

void *trial_input(struct trial *trial, const char *name, bitmill_input *field, size_t count,
                  size_t element_bytes) {
    return add_operand(trial, (struct operand){name, .input = field}, count, element_bytes);
}

void *trial_random_input(struct trial *trial, const char *name, bitmill_input *field, size_t count,
                         size_t element_bytes) {
    void *input = trial_input(trial, name, field, count, element_bytes);
    if (input)
        random_bytes(&trial->random, input, count * element_bytes);
    return input;
}

void trial_output(struct trial *trial, const char *name, bitmill_output *field, size_t count,
                  size_t element_bytes) {
    add_operand(trial, (struct operand){name, .output = field}, count, element_bytes);
}

void *trial_update(struct trial *trial, const char *name, bitmill_output *field, size_t count,
                   size_t element_bytes) {
    void *contents =
        add_operand(trial, (struct operand){name, .output = field}, count, element_bytes);
    if (!contents)
        return NULL;
    struct operand *operand = &trial->operands[trial->operand_count - 1];
    operand->before = trial_memory(trial, operand->bytes);
    return operand->before ? contents : NULL;
}

const void *trial_before(const struct trial *trial, const bitmill_output *field) {
    for (size_t i = 0; i < trial->operand_count; i++)
        if (trial->operands[i].output == field)
            return trial->operands[i].before;
    return NULL;
}

static void bind(const struct operand *operand, bitmill_output memory) {
    if (operand->input)
        *operand->input = (bitmill_input){memory.host, memory.buffer, memory.offset};
    if (operand->output)
        *operand->output = memory;
}

void trial_rebind(struct trial *trial) {
    for (size_t i = 0; i < trial->operand_count; i++) {
        const struct block *block = &trial->workspace->blocks[i];
        bind(&trial->operands[i],
             (bitmill_output){.host = trial->test.on_host ? block->host : NULL,
                              .buffer = trial->test.on_host ? NULL : block->buffer,
                              .offset = trial->operands[i].lead});
    }
}

bool trial_upload(struct trial *trial) {
    struct workspace *workspace = trial->workspace;
    for (size_t i = trial->operand_count; i < MOST_OPERANDS; i++)
        free_block(&workspace->blocks[i]);
    for (size_t i = 0; i < trial->operand_count && !trial->error.status; i++) {
        const struct operand *operand = &trial->operands[i];
        struct block *block = &workspace->blocks[i];
        if (operand->before)
            memcpy(operand->before, block->host + operand->lead, operand->bytes);
        if (trial->test.on_host)
            continue;
        cl_int code = CL_SUCCESS;
        if (!block->buffer)
            block->buffer = clCreateBuffer(bitmill_context_opencl(workspace->context),
                                           CL_MEM_READ_WRITE, block->bytes, NULL, &code);
        if (code == CL_SUCCESS)
            code = clEnqueueWriteBuffer(workspace->queue, block->buffer, CL_TRUE, 0,
                                        whole_bytes(operand), block->host, 0, NULL, NULL);
        /* A blocking write may still be in flight to the device, and the call uses another
         * queue. */
        if (code == CL_SUCCESS)
            code = clFinish(workspace->queue);
        opencl_succeeded(&trial->error, code, "uploading an operand");
    }
    trial_rebind(trial);
    return !trial->error.status;
}

static void download(struct trial *trial, const struct block *block, size_t bytes, void *to) {
    opencl_succeeded(&trial->error,
                     clEnqueueReadBuffer(trial->workspace->queue, block->buffer, CL_TRUE, 0, bytes,
                                         to, 0, NULL, NULL),
                     "downloading an operand");
}

static void compare_guards(const struct operand *operand, const unsigned char *block,
                           struct comparison *comparison) {
    const uint32_t pattern = POISON;
    for (size_t at = 0; at < whole_bytes(operand); at++) {
        at += at == operand->lead ? operand->bytes : 0;
        expect_bits(comparison, at, ((const unsigned char *)&pattern)[at % 4], block[at]);
    }
}

static void compare_input(struct trial *trial, const struct block *block, size_t bytes,
                          struct comparison *comparison) {
    unsigned char *after = trial_memory(trial, bytes);
    if (after)
        download(trial, block, bytes, after);
    if (after && !trial->error.status && memcmp(after, block->host, bytes) != 0)
        for (size_t at = 0; at < bytes; at++)
            expect_bits(comparison, at, block->host[at], after[at]);
    free(after);
}

const char *trial_download(struct trial *trial, struct comparison *comparison) {
    for (size_t i = 0; i < trial->operand_count && !trial->error.status; i++) {
        const struct operand *operand = &trial->operands[i];
        const struct block *block = &trial->workspace->blocks[i];
        size_t bytes = whole_bytes(operand);
        if (!trial->test.on_host && operand->output)
            download(trial, block, bytes, block->host);
        else if (!trial->test.on_host && bytes < KEPT_BLOCK_BYTES)
            compare_input(trial, block, bytes, comparison);
        compare_guards(operand, block->host, comparison);
        if (comparison->failed)
            return operand->name;
        bind(operand, (bitmill_output){.host = block->host + operand->lead});
    }
    return NULL;
}

size_t trial_bytes(const struct trial *trial) {
    size_t bytes = trial->held_bytes;
    for (size_t i = 0; i < trial->operand_count; i++)
        bytes += trial->operands[i].bytes;
    return bytes;
}

void trial_release(struct trial *trial) {
    for (size_t i = 0; i < trial->operand_count; i++)
        free(trial->operands[i].before);
}
