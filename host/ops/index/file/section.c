#include "section.h"

#include "crc32c.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How far writing may run ahead of the disk: a tenth of a second of a hard disk's work. */
#define WRITE_BEHIND_BYTES (16 * MIB)

struct section section_open(struct file_job *work, int descriptor) {
    return (struct section){.work = work,
                            .descriptor = descriptor,
                            .buffer = allocate(&work->job.error, SECTION_BUFFER_BYTES, 1)};
}

void section_close(struct section *section) {
    free(section->buffer);
}

void section_move(struct section *section, size_t start) {
    section->start = start;
    section->written = section->buffered = 0;
    section->checksum = 0;
}

bool write_at(struct file_job *work, int descriptor, const void *data, size_t bytes,
              size_t position) {
    for (size_t done = 0; done < bytes && file_job_ok(work);) {
        ssize_t wrote =
            pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(position + done));
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            file_cannot_be(work, "written");
    }
    return file_job_ok(work);
}

/* Keeps the disk busy, and the backlog short. Otherwise the commit would wait for gigabytes at
 * once, with no way to cancel. A fault that is reported here is not reported again there. */
static void write_behind(const struct section *section, size_t latest_bytes) {
    const unsigned wait =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    off_t latest = (off_t)(section->start + section->written - latest_bytes);
    sync_file_range(section->descriptor, latest, (off_t)latest_bytes, SYNC_FILE_RANGE_WRITE);
    if (section->written > WRITE_BEHIND_BYTES + latest_bytes &&
        sync_file_range(section->descriptor, latest - (off_t)WRITE_BEHIND_BYTES,
                        (off_t)latest_bytes, wait) != 0 &&
        errno != ENOSYS && errno != EINVAL)
        file_cannot_be(section->work, "written");
}

static void flush(struct section *section) {
    size_t bytes = section->buffered;
    if (!write_at(section->work, section->descriptor, section->buffer, bytes,
                  section->start + section->written))
        return;
    section->checksum = crc32c(section->checksum, section->buffer, bytes);
    section->written += bytes;
    section->buffered = 0;
}

char *section_claim(struct section *section, size_t bytes) {
    size_t buffered = section->buffered;
    if (buffered + bytes > SECTION_BUFFER_BYTES) {
        flush(section);
        if (job_poll(&section->work->job))
            write_behind(section, buffered);
    }
    if (!file_job_ok(section->work))
        return NULL;
    char *room = section->buffer + section->buffered;
    section->buffered += bytes;
    return room;
}

void section_put(struct section *section, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += SECTION_BUFFER_BYTES) {
        size_t piece = smaller(bytes - done, SECTION_BUFFER_BYTES);
        char *room = section_claim(section, piece);
        if (!room)
            return;
        memcpy(room, (const char *)data + done, piece);
    }
}

void section_end_at(struct section *section, size_t end) {
    if (!file_job_ok(section->work))
        return;
    size_t padding = end - section->start - section_bytes(section);
    char *room = section_claim(section, padding);
    if (room)
        memset(room, 0, padding);
    flush(section);
}
