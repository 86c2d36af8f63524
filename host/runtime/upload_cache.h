/* Immutable host data that many calls need on the device, and need together in one buffer.
 *
 * The context keeps one buffer, and appends to it whatever a call needs that is not there. When the
 * buffer is full, the context starts a new one. So no single entry is ever moved or freed, and the
 * data's owner can be destroyed without telling the cache. */
#ifndef UPLOAD_CACHE_H
#define UPLOAD_CACHE_H

#include "job.h"

/* Where some data is in the cache. Its owner keeps one for each device, and starts it out zero. */
struct cached_upload {
    uint64_t generation; /* of the cache's buffer */
    size_t offset;
};

struct upload {
    struct cached_upload *cached;
    size_t bytes;                                /* a multiple of 8 */
    void (*write)(const void *source, void *to); /* fills zeroed memory */
    const void *source;
    size_t offset; /* the result */
};

/* Returns a buffer that holds all of the uploads, which may repeat. The job holds the buffer as it
 * holds scratch memory. */
struct view job_upload_once(struct job *job, struct upload *uploads, size_t count);

#endif
