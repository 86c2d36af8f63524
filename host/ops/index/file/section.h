/* A stretch of a file that is written in order, through a buffer, with its checksum. */
#ifndef FILE_SECTION_H
#define FILE_SECTION_H

#include "file_job.h"

#define SECTION_BUFFER_BYTES MIB /* holds many of the longest rows, and stays in the cache */

struct section {
    struct file_job *work;
    int descriptor;
    char *buffer;
    size_t start;             /* in the file */
    size_t written, buffered; /* bytes */
    uint32_t checksum;        /* of those written */
};

static inline size_t section_bytes(const struct section *section) {
    return section->written + section->buffered;
}

/* Close it even if the job fails. */
struct section section_open(struct file_job *work, int descriptor);
void section_close(struct section *section);

/* Starts afresh at another place. */
void section_move(struct section *section, size_t start);

/* Room for the next bytes, at most SECTION_BUFFER_BYTES, for the caller to fill. NULL once the job
 * has failed. */
char *section_claim(struct section *section, size_t bytes);

void section_put(struct section *section, const void *data, size_t bytes);

/* Writes zeros up to a place in the file, and all that is buffered. */
void section_end_at(struct section *section, size_t end);

/* Unbuffered. */
bool write_at(struct file_job *work, int descriptor, const void *data, size_t bytes,
              size_t position);

#endif
