/* Keeps immutable host data on the device between calls. See upload_cache.h. */
#include "upload_cache.h"

#include "operands.h"
#include "os_threads.h"

#include <stdlib.h>

#define SMALLEST_CACHE_BYTES (8 * MIB)

/* Gives a place in the cache to each upload that has none, and returns the end of the last. */
static size_t place_uploads(const struct upload_cache *cache, struct upload *uploads,
                            size_t count) {
    size_t end = cache->used;
    for (struct upload *upload = uploads; upload < uploads + count; upload++) {
        if (upload->cached->generation != cache->generation) {
            *upload->cached = (struct cached_upload){cache->generation, end};
            end += upload->bytes;
        }
        upload->offset = upload->cached->offset;
    }
    return end;
}

/* Other threads may use the new data as soon as the lock is released, so this waits for the
 * copy. */
static void send_new_uploads(struct job *job, struct upload_cache *cache,
                             const struct upload *uploads, size_t count, size_t end) {
    char *bytes = allocate(&job->error, end - cache->used, 1);
    for (size_t i = 0, next = cache->used; bytes && i < count; i++) {
        if (uploads[i].offset == next) {
            uploads[i].write(uploads[i].source, bytes + (next - cache->used));
            next += uploads[i].bytes;
        }
    }
    job_send(job, (struct view){cache->buffer, cache->used}, bytes, end - cache->used);
    job_wait(job);
    free(bytes);
    cache->used = end;
}

struct view job_upload_once(struct job *job, struct upload *uploads, size_t count) {
    struct upload_cache *cache = &job->context->uploads;
    os_mutex_lock(&cache->lock);
    size_t end = place_uploads(cache, uploads, count);
    if (end > cache->bytes) {
        upload_cache_empty(cache);
        end = place_uploads(cache, uploads, count);
        cache->bytes = larger(end, job_budget(job, larger(4 * end, SMALLEST_CACHE_BYTES)));
        cache->buffer = job_new_buffer(job, cache->bytes).buffer;
    }
    if (end > cache->used)
        send_new_uploads(job, cache, uploads, count, end);
    struct view view = job_retain(job, cache->buffer);
    if (!job_ok(job))
        upload_cache_empty(cache);
    os_mutex_unlock(&cache->lock);
    return view;
}
