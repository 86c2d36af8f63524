/* Maps a file's bytes, or collects them in memory or in a temporary file. */
#include "spool.h"

#include "os_files.h"
#include "os_memory.h"
#include "temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Smaller data is read, because a mapping would cost more than it saves. */
#define FEWEST_MAPPED_BYTES MIB

void (*on_file_mapped)(int descriptor);

static bool map(struct input *input, int descriptor, size_t start, size_t bytes,
                struct array *array) {
    array->data = os_map_file(descriptor, start, bytes, OS_MAP_PRIVATE);
    if (!array->data)
        return input_fail(input, "cannot be mapped into memory: %s", strerror(errno));
    array->mapped_bytes = bytes;
    if (on_file_mapped)
        on_file_mapped(descriptor);
    return true;
}

struct spool spool_for(struct input *input, size_t expected) {
    return (struct spool){.input = input, .expected = expected, .descriptor = -1};
}

/* A trial mapping checks before the copy that the address space has room. */
static bool open_file(struct spool *spool) {
    struct array trial = {0};
    spool->descriptor = temporary_open(spool->input, spool->expected);
    if (spool->descriptor >= 0 && spool->expected > 0)
        map(spool->input, spool->descriptor, 0, spool->expected, &trial);
    array_free(&trial);
    return input_ok(spool->input);
}

static bool spill(struct spool *spool) {
    if ((spool->descriptor < 0 && !open_file(spool)) ||
        !temporary_write(spool->input, spool->descriptor, spool->buffer, spool->used,
                         spool->written))
        return false;
    spool->written += spool->used;
    spool->used = 0;
    return true;
}

static bool reserve(struct spool *spool, size_t bytes) {
    if (spool->buffer && bytes <= spool->capacity)
        return true;
    size_t capacity = larger(bytes, smaller(2 * spool->capacity, MOST_SPOOLED_IN_MEMORY));
    unsigned char *grown = realloc(spool->buffer, larger(capacity, 1));
    if (!grown)
        return input_fail(spool->input, "does not fit in memory");
    spool->buffer = grown;
    spool->capacity = capacity;
    return true;
}

void *spool_extend(struct spool *spool, size_t bytes) {
    size_t total = larger(spool->expected, spool->written + spool->used + bytes);
    bool spills = total > MOST_SPOOLED_IN_MEMORY && spool->used >= SPOOL_PIECE_BYTES;
    if (!input_ok(spool->input) || (spills && !spill(spool)) ||
        !reserve(spool, spool->used + bytes))
        return NULL;
    spool->used += bytes;
    return spool->buffer + spool->used - bytes;
}

bool spool_finish(struct spool *spool, struct array *array) {
    struct input *input = spool->input;
    if (spool->descriptor >= 0) {
        bool is_whole = input_ok(input) && spill(spool);
        free(spool->buffer);
        if (is_whole)
            map(input, spool->descriptor, 0, spool->written, array);
        os_close(spool->descriptor);
    } else if (input_ok(input) && reserve(spool, spool->used)) {
        array->data = spool->buffer;
    } else {
        free(spool->buffer);
    }
    return input_ok(input);
}

size_t take_bytes(struct input *input, size_t bytes, struct array *array) {
    size_t start = input->position;
    if (input->size != UNKNOWN_SIZE) {
        bytes = smaller(bytes, input->size - smaller(start, input->size));
        if (bytes >= FEWEST_MAPPED_BYTES && start % array->type.bytes == 0)
            return map(input, input->descriptor, start, bytes, array) && input_skip(input, bytes)
                       ? bytes
                       : 0;
    }
    struct spool spool = spool_for(input, bytes == UNKNOWN_SIZE ? 0 : bytes);
    size_t done = 0;
    for (size_t missing = 0; done < bytes && missing == 0;) {
        size_t wanted = smaller(bytes - done, SPOOL_PIECE_BYTES);
        void *to = spool_extend(&spool, wanted);
        if (!to)
            break;
        missing = wanted - input_read(input, to, wanted);
        spool.used -= missing;
        done += wanted - missing;
    }
    return spool_finish(&spool, array) ? done : 0;
}
