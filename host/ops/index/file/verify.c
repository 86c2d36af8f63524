/* The checks that read all of a file, or all of its ids. */
#include "parallel.h"
#include "snapshot.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Long enough to dwarf the joining of checksums, and short enough to come from a disk in 0.1 s. */
#define PIECE_BYTES (2 * MIB)

struct scan {
    const bitmill_index_file *file;
    struct job *job;
    pthread_t caller; /* which alone may touch the job */
    atomic_uint_least32_t checksum;
    atomic_size_t done;
    atomic_bool is_cancelled, is_unreadable;
};

/* One call maps a piece sooner than a fault for every few pages does. It also reports a failing
 * disk, where a fault would end the process. Linux before 5.14 refuses it, which does no harm. */
static bool bring_in(const char *start, size_t bytes) {
#ifdef MADV_POPULATE_READ
    return madvise((void *)start, bytes, MADV_POPULATE_READ) == 0 || errno != EFAULT;
#else
    return true;
#endif
}

static void scan_piece(void *user, size_t first, size_t end) {
    struct scan *scan = user;
    const char *mapping = scan->file->mapping;
    size_t total = scan->file->header.file_bytes;
    if (scan->is_cancelled || scan->is_unreadable)
        return;
    if (!bring_in(mapping + first, end - first)) {
        scan->is_unreadable = true;
        return;
    }
    first = larger(first, sizeof(struct file_header));
    scan->checksum ^= crc32c_shift(crc32c(0, mapping + first, end - first), total - end);
    scan->done += end - first;
    if (pthread_equal(pthread_self(), scan->caller) && !job_progress(scan->job, scan->done, total))
        scan->is_cancelled = true;
}

bool check_checksum(struct file_job *work, const bitmill_index_file *file) {
    struct scan scan = {.file = file, .job = &work->job, .caller = pthread_self()};
    parallel_for(file->header.file_bytes, PIECE_BYTES, scan_piece, &scan);
    if (scan.is_unreadable) {
        errno = EIO;
        return file_cannot_be(work, "read");
    }
    if (scan.checksum != file->header.records_checksum)
        return DAMAGED(work, "its checksum does not match");
    return file_job_ok(work);
}

static bool is_id_start(const struct row_block *block, size_t text_bytes, size_t row) {
    uint64_t start = block->id_starts[row];
    if (row == 0)
        return start == 0;
    return start > block->id_starts[row - 1] && start < text_bytes && !block->id_text[start - 1];
}

bool check_ids(struct file_job *work, const bitmill_index_file *file) {
    for (size_t i = 0; file->facts.has_ids && i < file->block_count; i++) {
        const struct row_block *block = &file->blocks[i];
        const struct record_head *head = (const struct record_head *)block->rows - 1;
        for (size_t row = 0; row < block->count; row++) {
            if (!is_id_start(block, head->id_text_bytes, row))
                return DAMAGED(work, "an id does not start where the one before it ends");
            if (row % ROWS_BETWEEN_POLLS == 0 && !job_poll(&work->job))
                return false;
        }
    }
    return true;
}
