/* Brings large host arrays to the device at full speed, beside whatever the job is computing. */
#ifndef UPLOADER_H
#define UPLOADER_H

#include "job.h"

/* Starts out zero. It copies through two pinned buffers on a queue of its own, filling one while
 * the other is in flight. */
struct uploader {
    cl_command_queue queue;
    struct stage {
        cl_mem pinned;
        void *host;
        cl_event sent;
    } stages[2];
};

/* A new buffer with these bytes, for the caller to release; NULL on failure. It does not wait for
 * the job's commands. A device that works in the host's memory gets the array itself, which must
 * then outlive the buffer's last use. */
cl_mem upload(struct job *job, struct uploader *uploader, const void *host, size_t bytes);

void uploader_close(struct uploader *uploader);

#endif
