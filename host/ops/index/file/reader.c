/* A snapshot is taken in four steps: read the header, map the committed bytes, verify their
 * checksum, and parse the records. Every size and offset is validated even if the checksum matches,
 * because a faulty or hostile writer can produce a correct checksum. */
#include "reader.h"

#include "index/ids.h"
#include "os_files.h"
#include "os_memory.h"
#include "os_threads.h"
#include "parallel.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* ---- The header ---- */

static bool read_header_bytes(struct file_job *work, int descriptor, struct file_header *header) {
    ptrdiff_t got = os_read_at(descriptor, header, sizeof *header, 0);
    if (got < 0)
        return file_cannot_be(work, "read");
    if (got == 0)
        return file_fail(work, BITMILL_BAD_FILE, "is empty, not a bitmill index");
    size_t compared = smaller((size_t)got, sizeof header->magic);
    if (memcmp(header->magic, BITMILL_INDEX_FILE_MAGIC, compared) != 0)
        return file_fail(work, BITMILL_BAD_FILE, "is not a bitmill index, or its start is damaged");
    if ((size_t)got < sizeof *header)
        return file_fail(work, BITMILL_BAD_FILE, "is cut short: it has only %td bytes", got);
    return true;
}

bool read_header(struct file_job *work, int descriptor, unsigned flags,
                 struct file_header *header) {
    if (!read_header_bytes(work, descriptor, header))
        return false;
    /* A read that races with a commit can see a torn header. Only in that case does a reader take
     * the lock, and read the header again. */
    if (header->checksum != header_checksum(header) && !(flags & HOLDS_LOCK) &&
        wait_for_lock(work, descriptor, OS_SHARED_LOCK)) {
        read_header_bytes(work, descriptor, header);
        os_unlock(descriptor);
    }
    bool is_intact = header->checksum == header_checksum(header);
    if (header->version > FILE_VERSION)
        return file_fail(work, BITMILL_BAD_FILE,
                         "is %sfrom a later version of bitmill: its format is %" PRIu32
                         ", and bitmill %s reads up to %d",
                         is_intact ? "" : "damaged, or ", header->version, bitmill_version(),
                         FILE_VERSION);
    return is_intact ? file_job_ok(work) : DAMAGED(work, "its header's checksum does not match");
}

static bool parse_facts(struct file_job *work, const struct file_header *header,
                        struct index_facts *facts) {
    bool is_bits = header->element == BITMILL_ELEMENT_BIT;
    bitmill_index_args args = {.element = (bitmill_element)header->element,
                               .bits = is_bits ? header->length : 0,
                               .dimensions = is_bits ? 0 : header->length,
                               .high_bit_first = header->flags & FLAG_HIGH_BIT_FIRST,
                               .metric = (bitmill_metric)header->metric,
                               .code_bits = header->code_bits};
    *facts = (struct index_facts){.has_ids = header->flags & FLAG_HAS_IDS,
                                  .has_integer_ids = header->flags & FLAG_INTEGER_IDS,
                                  .next_row = header->next_row,
                                  .metadata = "",
                                  .rotation_seed = header->rotation_seed};
    bitmill_error refusal = {0};
    if (!format_from_args(&args, &facts->format, &refusal))
        return file_fail(work, BITMILL_BAD_FILE, "is damaged, or from a later version: %.200s",
                         refusal.message);
    uint32_t allowed = FLAG_HIGH_BIT_FIRST | FLAG_HAS_IDS |
                       (facts->has_ids && header->version >= 2 ? FLAG_INTEGER_IDS : 0);
    if (header->version == 0 || header->flags & ~allowed || header->next_row > INT64_MAX ||
        header->file_bytes < sizeof *header)
        return DAMAGED(work, "its header holds impossible values");
    return true;
}

/* A copy of more than this would take too much memory and time. */
#define MOST_COPIED_BYTES (256 * MIB)

/* Maps the file, or only allocates memory for a copy. The checksum pass fills the copy.
 *
 * The file's size must be read after its header. A writer extends the file before it commits, so in
 * this order a concurrent append never makes the file look truncated. */
static bool map_file(struct file_job *work, int descriptor, unsigned flags,
                     bitmill_index_file *file) {
    uint64_t bytes = file->header.file_bytes;
    struct os_status status;
    if (!os_status_of(descriptor, &status))
        return file_cannot_be(work, "read");
    if (status.bytes < bytes)
        return file_fail(work, BITMILL_BAD_FILE,
                         "is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes", status.bytes,
                         bytes);
    bytes -= file->start;
    file->is_copy = flags & PREFER_COPY && bytes <= MOST_COPIED_BYTES;
    file->bytes = file->is_copy ? os_map_memory(bytes)
                                : os_map_file(descriptor, file->start, bytes, OS_MAP_SHARED);
    return file->bytes || file_cannot_be(work, "mapped into memory");
}

/* ---- The records ---- */

struct record {
    struct record_head head;
    const char *data, *id_text;
    const uint64_t *id_starts;
    const uint8_t *runs, *runs_end;
};

static bool append_extent(struct extents *extents, struct extent extent, bitmill_error *error) {
    struct extent *items = grow_array(extents->items, extents->count, sizeof extent, error);
    if (!items)
        return false;
    items[extents->count++] = extent;
    extents->items = items;
    extents->rows += extent.run.count;
    return true;
}

static bool has_only_data(const struct record_head *head) {
    return !head->id_start_bytes && !head->id_text_bytes && !head->run_bytes;
}

static bool has_ids_for(const struct record *record, size_t rows) {
    const struct record_head *head = &record->head;
    if (head->id_start_bytes != rows * sizeof(uint64_t))
        return false;
    if (rows == 0)
        return head->id_text_bytes == 0;
    return head->id_text_bytes >= rows && record->id_text[head->id_text_bytes - 1] == '\0';
}

static bool parse_metadata(bitmill_index_file *file, const struct record *record) {
    size_t bytes = record->head.data_bytes;
    file->facts.metadata = record->data;
    return has_only_data(&record->head) && strnlen(record->data, bytes) + 1 == bytes;
}

static bool parse_centre(bitmill_index_file *file, const struct record *record) {
    const struct row_format *format = &file->facts.format;
    if (format->code_bits != 1 || file->facts.centre || !has_ids_for(record, 0) ||
        record->head.data_bytes != format->length * sizeof(float))
        return false;
    const uint8_t *at = record->runs;
    struct run before = {0};
    if (at < record->runs_end &&
        (file->header.version == 1 ||
         !decode_run(&at, record->runs_end, file->facts.next_row, &before) ||
         at < record->runs_end))
        return false;
    file->facts.centre_row = end_of_run(before);
    file->facts.centre = (const float *)record->data;
    for (size_t i = 0; i < format->length; i++)
        if (!isfinite(file->facts.centre[i]))
            return false;
    return true;
}

static bool parse_offset(bitmill_index_file *file, const struct record *record) {
    const struct row_format *format = &file->facts.format;
    if (file->facts.offset || file->block_count > 0 || !has_only_data(&record->head) ||
        record->head.data_bytes != format->length * sizeof(double))
        return false;
    file->facts.offset = (const double *)record->data;
    return validate_offset(format, file->facts.offset, &(bitmill_error){0});
}

/* Parses the row numbers of the next block into extents. They must increase through the whole file.
 */
static bool parse_row_numbers(bitmill_index_file *file, const struct record *record, size_t rows,
                              bitmill_error *error) {
    struct extents *stored = &file->stored;
    uint64_t lowest =
        stored->count ? end_of_run(stored->items[stored->count - 1].run) : file->first_row;
    struct extent extent = {.block = file->block_count};
    for (const uint8_t *at = record->runs; at < record->runs_end;) {
        if (!decode_run(&at, record->runs_end, file->facts.next_row, &extent.run) ||
            extent.run.first < lowest || !append_extent(stored, extent, error))
            return false;
        extent.place += extent.run.count;
    }
    return extent.place == rows;
}

static bool parse_rows(bitmill_index_file *file, const struct record *record,
                       bitmill_error *error) {
    const struct index_facts *facts = &file->facts;
    size_t row_bytes = row_bytes_of(&facts->format);
    size_t rows = record->head.data_bytes / row_bytes;
    if (rows == 0 || record->head.data_bytes % row_bytes != 0 ||
        (facts->format.code_bits == 1 && !facts->centre && file->start == 0) ||
        !has_ids_for(record, facts->has_ids ? rows : 0) ||
        !parse_row_numbers(file, record, rows, error))
        return false;
    struct row_block *blocks = grow_array(file->blocks, file->block_count, sizeof *blocks, error);
    if (!blocks)
        return false;
    blocks[file->block_count++] =
        (struct row_block){.count = rows,
                           .rows = record->data,
                           .pitch = row_bytes,
                           .id_text = facts->has_ids ? record->id_text : NULL,
                           .id_starts = facts->has_ids ? record->id_starts : NULL};
    file->blocks = blocks;
    if (facts->centre && facts->centre_row == 0) /* the default: the centre of the first rows */
        file->facts.centre_row = end_of_run(file->stored.items[file->stored.count - 1].run);
    return true;
}

static bool parse_removal(bitmill_index_file *file, const struct record *record,
                          bitmill_error *error) {
    struct run run = {0};
    for (const uint8_t *at = record->runs; at < record->runs_end;)
        if (!decode_run(&at, record->runs_end, file->facts.next_row, &run) ||
            !runs_append(&file->removed, run, error))
            return false;
    return record->head.data_bytes == 0 && has_ids_for(record, 0);
}

static bool parse_contents(struct file_job *work, bitmill_index_file *file,
                           const struct record *record) {
    uint64_t kind = record->head.kind;
    if (kind == 0 || (file->header.version == 1 && kind > RECORD_REMOVAL))
        return false;
    if (file->start > 0 && kind != RECORD_ROWS && kind != RECORD_REMOVAL)
        return kind >= FIRST_OPTIONAL_RECORD;
    switch (kind) {
    case RECORD_METADATA:
        return parse_metadata(file, record);
    case RECORD_CENTRE:
        return parse_centre(file, record);
    case RECORD_ROWS:
        return parse_rows(file, record, &work->job.error);
    case RECORD_REMOVAL:
        return parse_removal(file, record, &work->job.error);
    case RECORD_OFFSET:
        return parse_offset(file, record);
    default:
        return kind >= FIRST_OPTIONAL_RECORD ||
               file_fail(work, BITMILL_BAD_FILE,
                         "is from a later version of bitmill: it has a record of kind %" PRIu64
                         ", which bitmill %s does not know and may not skip",
                         kind, bitmill_version());
    }
}

/* Returns the record's size, or 0 if the record is invalid. */
static size_t parse_record(struct file_job *work, bitmill_index_file *file, size_t position) {
    const char *start = file->bytes + (position - file->start);
    size_t room = file->header.file_bytes - position;
    struct record record = {0};
    memcpy(&record.head, start, smaller(sizeof record.head, room));
    struct record_offsets offsets = record_offsets_of(&record.head);
    if (offsets.end > room || record.head.zeros[0] || record.head.zeros[1] || record.head.zeros[2])
        return 0;
    record.data = start + offsets.data;
    record.id_starts = (const uint64_t *)(start + offsets.id_starts);
    record.id_text = start + offsets.id_text;
    record.runs = (const uint8_t *)start + offsets.runs;
    record.runs_end = (const uint8_t *)start + offsets.padding;
    return parse_contents(work, file, &record) ? offsets.end : 0;
}

static void drop_front(struct extent *extent, uint64_t rows) {
    extent->run.first += rows;
    extent->run.count -= rows;
    extent->place += rows;
}

/* Computes the set difference live = stored - removed, by merging the two sorted lists of runs. */
static bool find_live_rows(struct file_job *work, bitmill_index_file *file) {
    runs_sort(&file->removed);
    size_t next_removed = 0;
    struct run gone = {0}; /* the part of the current removed run that is not yet matched */
    for (size_t i = 0; i < file->stored.count; i++) {
        struct extent rest = file->stored.items[i];
        while (rest.run.count > 0) {
            if (gone.count == 0 && next_removed < file->removed.count)
                gone = file->removed.items[next_removed++];
            if (gone.count > 0 && gone.first == rest.run.first) {
                uint64_t rows = smaller(gone.count, rest.run.count);
                gone = (struct run){.first = gone.first + rows, .count = gone.count - rows};
                drop_front(&rest, rows);
                continue;
            }
            struct extent kept = rest;
            if (gone.count > 0 && gone.first > rest.run.first)
                kept.run.count = smaller(rest.run.count, gone.first - rest.run.first);
            if (!append_extent(&file->live, kept, &work->job.error))
                return false;
            drop_front(&rest, kept.run.count);
        }
    }
    if (gone.count == 0 && next_removed == file->removed.count)
        return true;
    return DAMAGED(work, "it removes a row that it does not have");
}

static bool parse_records(struct file_job *work, bitmill_index_file *file) {
    size_t position = larger(file->start, sizeof file->header);
    while (position < file->header.file_bytes) {
        size_t bytes = parse_record(work, file, position);
        if (bytes == 0)
            return DAMAGED(work, "the record at byte %zu makes no sense", position);
        if (!job_poll(&work->job))
            return false;
        position += bytes;
        file->record_count++;
    }
    return file->start > 0 || find_live_rows(work, file);
}

/* ---- Verification, which reads the whole file ---- */

/* Threads checksum the file in pieces. A piece is long enough that combining checksums costs
 * nothing in comparison, and short enough to be read from a disk in 0.1 s, so that cancelling is
 * prompt. */
#define PIECE_BYTES (2 * MIB)

struct checksum_pass {
    const bitmill_index_file *file;
    int source; /* the descriptor from which to fill a copy first, or -1 */
    struct job *job;
    uintptr_t caller; /* only this thread may touch the job */
    atomic_uint_least32_t checksum;
    atomic_size_t done;
    atomic_bool is_cancelled, is_unreadable;
};

/* `first` and `end` count from the snapshot's start. If the file has been truncated, the rest of a
 * copy stays zero, and the checksum does not match. */
static void checksum_piece(void *user, size_t first, size_t end) {
    struct checksum_pass *pass = user;
    const bitmill_index_file *file = pass->file;
    size_t total = file->header.file_bytes - file->start;
    if (pass->is_cancelled || pass->is_unreadable)
        return;
    if (pass->source >= 0 ? os_read_at(pass->source, (char *)file->bytes + first, end - first,
                                       file->start + first) < 0
                          : !os_prefault(file->bytes + first, end - first)) {
        pass->is_unreadable = true;
        return;
    }
    if (file->start + first == 0)
        first = sizeof(struct file_header);
    pass->checksum ^= crc32c_shift(crc32c(0, file->bytes + first, end - first), total - end);
    pass->done += end - first;
    if (os_thread_id() == pass->caller && !job_progress(pass->job, pass->done, total))
        pass->is_cancelled = true;
}

static bool verify_checksum(struct file_job *work, const bitmill_index_file *file, int source) {
    size_t bytes = file->header.file_bytes - file->start;
    struct checksum_pass pass = {.file = file,
                                 .source = source,
                                 .job = &work->job,
                                 .caller = os_thread_id(),
                                 .checksum = crc32c_shift(file->checksum_before, bytes)};
    parallel_for(bytes, PIECE_BYTES, checksum_piece, &pass);
    if (pass.is_unreadable) {
        errno = EIO;
        return file_cannot_be(work, "read");
    }
    if (pass.checksum != file->header.records_checksum)
        return DAMAGED(work, "its checksum does not match");
    return file_job_ok(work);
}

static bool is_id_start(const struct row_block *block, size_t text_bytes, size_t row) {
    uint64_t start = block->id_starts[row];
    if (row == 0)
        return start == 0;
    return start > block->id_starts[row - 1] && start < text_bytes && !block->id_text[start - 1];
}

bool verify_ids(struct file_job *work, const bitmill_index_file *file) {
    for (size_t i = 0; file->facts.has_ids && i < file->block_count; i++) {
        const struct row_block *block = &file->blocks[i];
        const struct record_head *head = head_of_block(block);
        for (size_t row = 0; row < block->count; row++) {
            if (!is_id_start(block, head->id_text_bytes, row))
                return DAMAGED(work, "an id does not start where the one before it ends");
            if (file->facts.has_integer_ids && parse_integer_id(id_at(block, row)) < 0)
                return DAMAGED(work, "one of its integer ids is not an integer");
            if (row % ROWS_BETWEEN_POLLS == 0 && !job_poll(&work->job))
                return false;
        }
    }
    return true;
}

/* ---- Snapshots ---- */

static void destroy_snapshot(struct shared *shared) {
    bitmill_index_file *file = (bitmill_index_file *)shared;
    if (file->bytes)
        os_unmap((void *)file->bytes, file->header.file_bytes - file->start);
    free(file->absolute_path);
    free(file->blocks);
    free(file->stored.items);
    free(file->live.items);
    free(file->removed.items);
    free(file);
}

/* `earlier` is NULL for a snapshot of the whole file. */
static bitmill_index_file *read_snapshot(struct file_job *work, int descriptor, unsigned flags,
                                         const struct file_header *earlier,
                                         const struct file_header *header) {
    size_t path_bytes = strlen(work->path) + 1;
    bitmill_index_file *file = allocate(&work->job.error, 1, sizeof *file + path_bytes);
    if (!file)
        return NULL;
    shared_init(&file->shared, destroy_snapshot);
    memcpy(file->path, work->path, path_bytes);
    file->header = *header;
    file->flags = flags;
    file->is_verified = !(flags & SKIP_CHECKSUM);
    if (earlier) {
        file->start = earlier->file_bytes;
        file->checksum_before = earlier->records_checksum;
        file->first_row = earlier->next_row;
    }
    file->absolute_path = absolute_path_of(work);
    if (file->absolute_path && parse_facts(work, header, &file->facts) &&
        map_file(work, descriptor, flags, file) &&
        (!file->is_verified || verify_checksum(work, file, file->is_copy ? descriptor : -1)) &&
        parse_records(work, file) && (!file->is_verified || verify_ids(work, file)))
        return file;
    shared_release(&file->shared);
    return NULL;
}

bitmill_index_file *snapshot_take(struct file_job *work, int descriptor, unsigned flags) {
    struct file_header header;
    if (!file_job_ok(work) || !read_header(work, descriptor, flags, &header))
        return NULL;
    bitmill_index_file *file = read_snapshot(work, descriptor, flags, NULL, &header);
    if (!file || !file->facts.offset || flags & APPLIES_OFFSET)
        return file;
    file_fail(work, BITMILL_UNSUPPORTED,
              "its rows are stored relative to an offset; set args->applies_offset, and subtract "
              "the offset in bitmill_index_info from every query");
    shared_release(&file->shared);
    return NULL;
}

/* The checksum of all records is computed from the earlier one and the new bytes. So if it matches,
 * the file still starts with the earlier records, whichever inode now has its name. */
bitmill_index_file *snapshot_take_since(struct file_job *work, int descriptor, unsigned flags,
                                        const struct file_header *earlier,
                                        const struct file_header *header) {
    struct file_header expected = *earlier;
    expected.records_checksum = header->records_checksum;
    expected.file_bytes = header->file_bytes;
    expected.next_row = header->next_row;
    expected.checksum = header->checksum;
    if (header->file_bytes > earlier->file_bytes && header->next_row >= earlier->next_row &&
        same_header(&expected, header))
        return read_snapshot(work, descriptor, flags, earlier, header);
    file_fail(work, BITMILL_BAD_FILE, "does not continue the index that was read from it");
    return NULL;
}

bitmill_index_file *snapshot_open(struct file_job *work, unsigned flags) {
    int descriptor = open_regular_file(work, OS_READ);
    if (descriptor < 0)
        return NULL;
    bitmill_index_file *file = snapshot_take(work, descriptor, flags);
    os_close(descriptor);
    return file;
}

bool snapshot_verify(struct file_job *work, const bitmill_index_file *file) {
    return file->is_verified || (verify_checksum(work, file, -1) && verify_ids(work, file));
}

/* A program that overwrites the file changes its header first. A commit changes the header too, but
 * leaves the older records as they are, so their checksum tells the two cases apart.
 */
bool snapshot_confirm(struct file_job *work, const bitmill_index_file *file) {
    if (file->is_copy ||
        (file->start == 0 && !memcmp(file->bytes, &file->header, sizeof file->header)))
        return true;
    struct file_job check = {.job.progress.phase.width = 1, .path = work->path};
    return verify_checksum(&check, file, -1) ||
           file_fail(work, BITMILL_BAD_FILE, "was overwritten while it was being read");
}

struct row_block rows_of_extent(const bitmill_index_file *file, const struct extent *extent) {
    struct row_block block =
        block_slice(&file->blocks[extent->block], extent->place, extent->run.count);
    block.first_row = extent->run.first;
    return block;
}

/* ---- The public calls that only read, and need no device ---- */

bitmill_status bitmill_index_file_open(const bitmill_index_file_open_args *callers_args,
                                       bitmill_index_file **file, const bitmill_call *call,
                                       bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_open_args args;
    file_job_begin(&work, call);
    if (file)
        *file = NULL;
    if (!file)
        REJECT(&work.job.error, "file is NULL");
    else if (import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
             file_job_set_path(&work, args.path, "args->path"))
        *file = snapshot_open(&work, (args.skip_checksum ? SKIP_CHECKSUM : 0) |
                                         (args.applies_offset ? APPLIES_OFFSET : 0));
    return file_job_end(&work, error);
}

bitmill_status bitmill_index_file_confirm(const bitmill_index_file *file, bitmill_error *error) {
    struct file_job work;
    file_job_begin(&work, NULL);
    if (!file)
        REJECT(&work.job.error, "file is NULL");
    else if (file_job_set_path(&work, file->path, "the file's path"))
        snapshot_confirm(&work, file);
    return file_job_end(&work, error);
}

void bitmill_index_file_close(bitmill_index_file *file) {
    if (file)
        shared_release(&file->shared);
}

bitmill_status bitmill_index_file_describe(const bitmill_index_file *file,
                                           bitmill_index_info *index, bitmill_index_file_info *info,
                                           bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!file) {
        REJECT(&outcome, "file is NULL");
        return conclude(&outcome, error);
    }
    bitmill_index_info of_index = {.rows = file->live.rows,
                                   .next_row = file->facts.next_row,
                                   .has_ids = file->facts.has_ids,
                                   .has_integer_ids = file->facts.has_integer_ids,
                                   .metadata = file->facts.metadata,
                                   .offset = file->facts.offset};
    describe_format(&file->facts.format, &of_index);
    bitmill_index_file_info of_file = {.version = file->header.version,
                                       .bytes = file->header.file_bytes,
                                       .removed_rows = file->stored.rows - file->live.rows};
    if (index)
        export_struct(&of_index, sizeof of_index, index, "index", &outcome);
    if (info)
        export_struct(&of_file, sizeof of_file, info, "info", &outcome);
    return conclude(&outcome, error);
}

void bitmill_index_file_visit(const bitmill_index_file *file,
                              bool (*on_rows)(void *user, uint64_t first_row, const void *rows,
                                              size_t count),
                              void *user) {
    for (size_t i = 0; file && on_rows && i < file->live.count; i++) {
        struct row_block block = rows_of_extent(file, &file->live.items[i]);
        if (!on_rows(user, block.first_row, block.rows, block.count))
            return;
    }
}
