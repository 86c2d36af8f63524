#include "shared.h"

#include <stdlib.h>

void shared_init(struct shared *shared, void (*destroy)(struct shared *)) {
    atomic_init(&shared->references, 1);
    shared->destroy = destroy;
}

void shared_retain(struct shared *shared) {
    if (shared)
        atomic_fetch_add(&shared->references, 1);
}

void shared_release(struct shared *shared) {
    if (shared && atomic_fetch_sub(&shared->references, 1) == 1)
        shared->destroy(shared);
}

struct shared_memory {
    struct shared shared;
    max_align_t contents[];
};

static void destroy_memory(struct shared *shared) {
    free(shared);
}

void *share_memory(bitmill_error *error, size_t bytes, struct shared **owner) {
    struct shared_memory *memory = allocate(error, size_sum(sizeof *memory, bytes), 1);
    if (!memory)
        return NULL;
    shared_init(&memory->shared, destroy_memory);
    *owner = &memory->shared;
    return memory->contents;
}

struct shared_buffer {
    struct shared shared;
    cl_mem buffer;
};

static void destroy_buffer(struct shared *shared) {
    struct shared_buffer *memory = (struct shared_buffer *)shared;
    if (memory->buffer)
        clReleaseMemObject(memory->buffer);
    free(memory);
}

struct view share_buffer(struct job *job, size_t bytes, struct shared **owner) {
    struct shared_buffer *memory = allocate(&job->error, 1, sizeof *memory);
    if (!memory)
        return (struct view){0};
    shared_init(&memory->shared, destroy_buffer);
    *owner = &memory->shared;
    memory->buffer = job_lasting(job, bytes).buffer;
    return (struct view){.buffer = memory->buffer};
}
