#include "snapshot.h"

#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_header_bytes(struct file_job *work, int descriptor, struct file_header *header) {
    ssize_t got = 0;
    do
        got = pread(descriptor, header, sizeof *header, 0);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return file_cannot_be(work, "read");
    if (got == 0)
        return file_fail(work, BITMILL_BAD_FILE, "is empty, not a bitmill index");
    size_t compared = smaller((size_t)got, sizeof header->magic);
    if (memcmp(header->magic, BITMILL_INDEX_FILE_MAGIC, compared) != 0)
        return file_fail(work, BITMILL_BAD_FILE, "is not a bitmill index, or its start is damaged");
    if ((size_t)got < sizeof *header)
        return file_fail(work, BITMILL_BAD_FILE, "is cut short: it has only %zd bytes", got);
    return true;
}

static bool read_header(struct file_job *work, int descriptor, unsigned flags,
                        struct file_header *header) {
    if (!read_header_bytes(work, descriptor, header))
        return false;
    /* A read that meets a commit can see half of it. Only then does a reader wait its turn. */
    if (header->checksum != header_checksum(header) && !(flags & HOLDS_LOCK) &&
        wait_for_lock(work, descriptor, LOCK_SH)) {
        read_header_bytes(work, descriptor, header);
        flock(descriptor, LOCK_UN);
    }
    bool is_whole = header->checksum == header_checksum(header);
    if (header->version > FILE_VERSION)
        return file_fail(work, BITMILL_BAD_FILE,
                         "is %sfrom a later version of bitmill: its format is %" PRIu32
                         ", and bitmill %s reads up to %d",
                         is_whole ? "" : "damaged, or ", header->version, bitmill_version(),
                         FILE_VERSION);
    return is_whole ? file_job_ok(work) : DAMAGED(work, "its header's checksum does not match");
}

static bool read_facts(struct file_job *work, const struct file_header *header,
                       struct index_facts *facts) {
    bool is_bits = header->element == BITMILL_ELEMENT_BIT;
    bitmill_index_args args = {.element = (bitmill_element)header->element,
                               .bits = is_bits ? header->length : 0,
                               .dimensions = is_bits ? 0 : header->length,
                               .high_bit_first = header->flags & FLAG_HIGH_BIT_FIRST,
                               .metric = (bitmill_metric)header->metric,
                               .code_bits = header->code_bits};
    *facts = (struct index_facts){.has_ids = header->flags & FLAG_HAS_IDS,
                                  .next_row = header->next_row,
                                  .metadata = "",
                                  .rotation_seed = header->rotation_seed};
    bitmill_error refusal = {0};
    if (!format_from_args(&args, &facts->format, &refusal))
        return file_fail(work, BITMILL_BAD_FILE, "is damaged, or from a later version: %.200s",
                         refusal.message);
    if (header->version == 0 || header->flags > (FLAG_HIGH_BIT_FIRST | FLAG_HAS_IDS) ||
        header->next_row > INT64_MAX || header->file_bytes < sizeof *header)
        return DAMAGED(work, "its header holds impossible values");
    return true;
}

/* The size is taken after the header: a writer lengthens the file before it commits. */
static bool map_file(struct file_job *work, int descriptor, bitmill_index_file *file) {
    uint64_t bytes = file->header.file_bytes;
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return file_cannot_be(work, "read");
    if ((uint64_t)status.st_size < bytes)
        return file_fail(work, BITMILL_BAD_FILE,
                         "is cut short: it has %jd of its %" PRIu64 " bytes",
                         (intmax_t)status.st_size, bytes);
    void *mapping = mmap(NULL, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return file_cannot_be(work, "mapped into memory");
    file->mapping = mapping;
    return true;
}

static void destroy_snapshot(struct shared *shared) {
    bitmill_index_file *file = (bitmill_index_file *)shared;
    if (file->mapping)
        munmap((void *)file->mapping, file->header.file_bytes);
    free(file->blocks);
    free(file->stored.items);
    free(file->live.items);
    free(file->removed.items);
    free(file);
}

bitmill_index_file *snapshot_take(struct file_job *work, int descriptor, unsigned flags) {
    if (!file_job_ok(work))
        return NULL;
    size_t path_bytes = strlen(work->path) + 1;
    bitmill_index_file *file = allocate(&work->job.error, 1, sizeof *file + path_bytes);
    if (!file)
        return NULL;
    shared_init(&file->shared, destroy_snapshot);
    memcpy(file->path, work->path, path_bytes);
    file->is_verified = !(flags & SKIP_CHECKSUM);
    if (read_header(work, descriptor, flags, &file->header) &&
        read_facts(work, &file->header, &file->facts) && map_file(work, descriptor, file) &&
        (!file->is_verified || check_checksum(work, file)) && read_records(work, file) &&
        (!file->is_verified || check_ids(work, file)))
        return file;
    shared_release(&file->shared);
    return NULL;
}

bitmill_index_file *snapshot_open(struct file_job *work, unsigned flags) {
    int descriptor = open_regular_file(work, O_RDONLY);
    if (descriptor < 0)
        return NULL;
    bitmill_index_file *file = snapshot_take(work, descriptor, flags);
    close(descriptor);
    return file;
}

bool snapshot_verify(struct file_job *work, const bitmill_index_file *file) {
    return file->is_verified || (check_checksum(work, file) && check_ids(work, file));
}

struct row_block rows_of_extent(const bitmill_index_file *file, const struct extent *extent) {
    struct row_block block =
        block_slice(&file->blocks[extent->block], extent->place, extent->run.count);
    block.first_row = extent->run.first;
    return block;
}
