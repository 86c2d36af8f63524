/* cp.async. A copy spoils its destination at once, and lands only in the wait that completes it.
 * So reading too early gives garbage, and so does overwriting what another warp still needs. */
#include "group.h"

#include <string.h>

enum {
    MOST_PENDING = 128
};

/* An item's copies in flight, oldest first. */
static struct queue {
    unsigned count, commits;
    struct copy {
        unsigned char *to;
        const void *from;
        unsigned bytes, source_bytes, commits_before;
    } at[MOST_PENDING];
} queues[MOST_ITEMS];

static bool in_use;

void twin_cp_async(unsigned address, unsigned long source, unsigned bytes, unsigned source_bytes) {
    struct queue *queue = &queues[current->id];
    if (queue->count == MOST_PENDING)
        fault("more than %d cp.async are in flight", MOST_PENDING);
    if (source_bytes > bytes)
        fault("cp.async reads %u bytes to write %u", source_bytes, bytes);
    unsigned alignment = bytes;
    struct copy copy = {.to = local_memory(address, bytes, alignment),
                        .from =
                            source_bytes ? global_memory(source, source_bytes, alignment) : NULL,
                        .bytes = bytes,
                        .source_bytes = source_bytes,
                        .commits_before = queue->commits};
    spoil(copy.to, bytes);
    queue->at[queue->count++] = copy;
    in_use = true;
}

void twin_cp_async_commit(void) {
    queues[current->id].commits++;
    in_use = true;
}

void twin_cp_async_wait(unsigned pending) {
    struct queue *queue = &queues[current->id];
    unsigned done = 0;
    while (done < queue->count && queue->at[done].commits_before + pending < queue->commits) {
        const struct copy *copy = &queue->at[done++];
        memset(copy->to, 0, copy->bytes);
        if (copy->from)
            memcpy(copy->to, copy->from, copy->source_bytes);
    }
    queue->count -= done;
    memmove(queue->at, queue->at + done, queue->count * sizeof *queue->at);
}

void finish_copies(unsigned items) {
    for (unsigned id = 0; in_use && id < items; id++)
        queues[id].count = queues[id].commits = 0;
    in_use = false;
}
