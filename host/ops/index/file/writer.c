#include "writer.h"

#include "os_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* ---- Buffered sections ---- */

#define SECTION_BUFFER_BYTES MIB /* holds many of the longest rows, and stays in the cache */

/* How far writing may run ahead of the disk: a tenth of a second of a hard disk's work. */
#define WRITE_BEHIND_BYTES (16 * MIB)

static size_t section_bytes(const struct section *section) {
    return section->written + section->buffered;
}

static struct section section_open(struct file_job *work, int descriptor) {
    char *buffer =
        malloc(SECTION_BUFFER_BYTES); /* zeroing it would take longer than a small change */
    if (!buffer)
        fail(&work->job.error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu bytes",
             (size_t)SECTION_BUFFER_BYTES);
    return (struct section){.work = work, .descriptor = descriptor, .buffer = buffer};
}

static void section_close(struct section *section) {
    free(section->buffer);
}

/* Starts an empty section at another position in the file. */
static void section_move(struct section *section, size_t start) {
    section->start = start;
    section->written = section->buffered = 0;
    section->checksum = 0;
}

/* Starts writeback of the latest bytes, and waits for older ones, which bounds the dirty pages.
 * Otherwise the commit's flush could wait for gigabytes, with no way to cancel. The kernel
 * reports a write error only once, so an error seen here must be recorded here. */
static void write_behind(const struct section *section, size_t latest_bytes) {
    size_t latest = section->start + section->written - latest_bytes;
    os_write_back(section->descriptor, latest, latest_bytes, false);
    if (section->written > WRITE_BEHIND_BYTES + latest_bytes &&
        !os_write_back(section->descriptor, latest - WRITE_BEHIND_BYTES, latest_bytes, true))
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

/* Returns room for the next bytes, at most SECTION_BUFFER_BYTES, which the caller fills. Returns
 * NULL once the job has failed. */
static char *section_reserve(struct section *section, size_t bytes) {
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

static void section_put(struct section *section, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += SECTION_BUFFER_BYTES) {
        size_t piece = smaller(bytes - done, SECTION_BUFFER_BYTES);
        char *room = section_reserve(section, piece);
        if (!room)
            return;
        memcpy(room, (const char *)data + done, piece);
    }
}

/* Pads the section with zeros up to the file position `end`, and flushes it. */
static void section_end_at(struct section *section, size_t end) {
    if (!file_job_ok(section->work))
        return;
    size_t padding = end - section->start - section_bytes(section);
    char *room = section_reserve(section, padding);
    if (room)
        memset(room, 0, padding);
    flush(section);
}

/* ---- Records ---- */

/* `head` must already hold the sizes of the data and of the id offsets. */
static void begin_record(struct index_writer *writer, struct record_head head) {
    size_t start = writer->header.file_bytes;
    struct record_offsets offsets = record_offsets_of(&head);
    writer->head = head;
    writer->runs.count = 0;
    section_move(&writer->data, start + offsets.data);
    section_move(&writer->id_starts, start + offsets.id_starts);
    section_move(&writer->tail, start + offsets.id_text);
}

static void put_runs(struct section *section, const struct runs *runs) {
    struct run before = {0};
    for (size_t i = 0; i < runs->count; i++) {
        uint8_t bytes[MOST_RUN_BYTES];
        section_put(section, bytes, encode_run(runs->items[i], before, bytes));
        before = runs->items[i];
    }
}

static void end_record(struct index_writer *writer, const struct runs *runs) {
    struct file_header *header = &writer->header;
    struct record_head *head = &writer->head;
    head->id_text_bytes = section_bytes(&writer->tail);
    put_runs(&writer->tail, runs);
    head->run_bytes = section_bytes(&writer->tail) - head->id_text_bytes;

    size_t start = header->file_bytes;
    struct record_offsets offsets = record_offsets_of(head);
    section_end_at(&writer->data, start + offsets.id_starts);
    section_end_at(&writer->id_starts, start + offsets.id_text);
    section_end_at(&writer->tail, start + offsets.end);
    write_at(writer->work, writer->descriptor, head, sizeof *head, start);

    /* CRCs can be combined, so the file's checksum is extended without reading earlier records. */
    const struct section *sections[] = {&writer->data, &writer->id_starts, &writer->tail};
    uint32_t checksum = crc32c(header->records_checksum, head, sizeof *head);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        checksum = crc32c_shift(checksum, sections[i]->written) ^ sections[i]->checksum;
    header->records_checksum = checksum;
    header->file_bytes += offsets.end;
    writer->record_count++;
}

static void append_data(struct index_writer *writer, enum record_kind kind, const void *data,
                        size_t bytes) {
    begin_record(writer, (struct record_head){.kind = kind, .data_bytes = bytes});
    section_put(&writer->data, data, bytes);
    end_record(writer, &(struct runs){0});
}

/* Version 1 cannot record when the centre was computed. Readers then assume that it is the centre
 * of the first record of rows. */
static void append_centre(struct index_writer *writer, const struct index_facts *facts) {
    size_t bytes = writer->format.length * sizeof *facts->centre;
    struct run before = {.count = facts->centre_row};
    begin_record(writer, (struct record_head){.kind = RECORD_CENTRE, .data_bytes = bytes});
    section_put(&writer->data, facts->centre, bytes);
    end_record(writer, &(struct runs){&before, before.count > 0 && writer->header.version >= 2});
}

static void append_offset(struct index_writer *writer, const double *offset) {
    writer->header.version = FILE_VERSION; /* version 1 has no such record */
    append_data(writer, RECORD_OFFSET, offset, writer->format.length * sizeof *offset);
}

void prepare_for_rows(struct index_writer *writer, const struct index_facts *stored,
                      const struct index_facts *facts) {
    writer->header.flags &= ~(uint32_t)(FLAG_HAS_IDS | FLAG_INTEGER_IDS);
    writer->header.flags |= facts->has_ids ? FLAG_HAS_IDS : 0;
    if (facts->has_integer_ids) {
        writer->header.flags |= FLAG_INTEGER_IDS;
        writer->header.version = FILE_VERSION; /* version 1 has no such flag */
    }
    if (facts->offset && !stored->offset)
        append_offset(writer, facts->offset);
    if (writer->format.code_bits == 1 && facts->centre && !stored->centre)
        append_centre(writer, facts);
}

void append_removal(struct index_writer *writer, const struct runs *removed) {
    begin_record(writer, (struct record_head){.kind = RECORD_REMOVAL});
    end_record(writer, removed);
}

void begin_rows(struct index_writer *writer, size_t count) {
    bool has_ids = writer->header.flags & FLAG_HAS_IDS;
    struct record_head head = {.kind = RECORD_ROWS,
                               .data_bytes = count * row_bytes_of(&writer->format),
                               .id_start_bytes = has_ids ? count * sizeof(uint64_t) : 0};
    begin_record(writer, head);
}

static void put_data(struct index_writer *writer, const char *rows, size_t count, size_t pitch) {
    size_t row_bytes = row_bytes_of(&writer->format);
    unsigned mask = last_byte_mask(&writer->format);
    uint8_t *room = (uint8_t *)section_reserve(&writer->data, count * row_bytes);
    if (room && pitch == row_bytes && mask == 0xFF) {
        memcpy(room, rows, count * row_bytes);
        return;
    }
    for (size_t row = 0; room && row < count; row++, room += row_bytes) {
        memcpy(room, rows + row * pitch, row_bytes);
        room[row_bytes - 1] &= mask;
    }
}

static void put_id(struct index_writer *writer, const char *id) {
    uint64_t start = section_bytes(&writer->tail);
    section_put(&writer->id_starts, &start, sizeof start);
    section_put(&writer->tail, id, strlen(id) + 1);
}

static void put_numbers(struct index_writer *writer, const struct row_block *block) {
    bitmill_error *error = &writer->work->job.error;
    if (!block->numbers && block->count > 0)
        runs_append(&writer->runs, (struct run){block->first_row, block->count}, error);
    for (size_t row = 0; block->numbers && row < block->count; row++)
        if (!runs_append(&writer->runs, (struct run){block->numbers[row], 1}, error))
            return;
}

void put_rows(struct index_writer *writer, const struct row_block *block) {
    struct job *job = &writer->work->job;
    bool has_ids = writer->header.flags & FLAG_HAS_IDS;
    size_t rows_at_once = SECTION_BUFFER_BYTES / row_bytes_of(&writer->format);
    put_numbers(writer, block);
    for (size_t first = 0; first < block->count && job_ok(job); first += rows_at_once) {
        size_t end = smaller(first + rows_at_once, block->count);
        size_t written_before = writer->data.written;
        put_data(writer, block->rows + first * block->pitch, end - first, block->pitch);
        for (size_t row = first; has_ids && row < end; row++)
            put_id(writer, id_at(block, row));
        if (writer->reports_progress && writer->data.written > written_before)
            job_progress(job, writer->data.written, writer->head.data_bytes);
    }
}

void end_rows(struct index_writer *writer) {
    if (writer->head.data_bytes > 0)
        end_record(writer, &writer->runs);
}

static void put_block(void *writer, const struct row_block *block) {
    put_rows(writer, block);
}

void append_rows_of(struct index_writer *writer, const bitmill_index *index, uint64_t first_row,
                    size_t count) {
    writer->reports_progress = false;
    begin_rows(writer, count);
    index_export(&writer->work->job, index, first_row, put_block, writer);
    end_rows(writer);
}

/* ---- Starting and committing ---- */

static void index_writer_init(struct index_writer *writer, struct file_job *work, int descriptor,
                              const struct file_header *header, const struct row_format *format) {
    *writer = (struct index_writer){.work = work,
                                    .descriptor = descriptor,
                                    .format = *format,
                                    .header = *header,
                                    .committed_bytes = header->file_bytes,
                                    .data = section_open(work, descriptor),
                                    .id_starts = section_open(work, descriptor),
                                    .tail = section_open(work, descriptor),
                                    .reports_progress = true};
}

void index_writer_start_file(struct index_writer *writer, struct file_job *work, int descriptor,
                             const struct index_facts *facts) {
    const struct row_format *format = &facts->format;
    struct file_header header = {.version = FILE_VERSION,
                                 .file_bytes = sizeof header,
                                 .next_row = facts->next_row,
                                 .rotation_seed = facts->rotation_seed,
                                 .element = format->element,
                                 .length = (uint32_t)format->length,
                                 .metric = format->metric,
                                 .code_bits = (uint32_t)format->code_bits,
                                 .flags = format->high_bit_first ? FLAG_HIGH_BIT_FIRST : 0};
    memcpy(header.magic, BITMILL_INDEX_FILE_MAGIC, sizeof header.magic);
    index_writer_init(writer, work, descriptor, &header, format);
    if (facts->metadata && *facts->metadata)
        append_data(writer, RECORD_METADATA, facts->metadata, strlen(facts->metadata) + 1);
    prepare_for_rows(writer, &(struct index_facts){0}, facts);
}

void drop_uncommitted(const struct index_writer *writer) {
    if (!os_truncate(writer->descriptor, writer->committed_bytes) && errno != EBUSY)
        file_cannot_be(writer->work, "written");
}

void index_writer_resume(struct index_writer *writer, struct file_job *work, int descriptor,
                         const struct file_header *header, const struct row_format *format) {
    index_writer_init(writer, work, descriptor, header, format);
    drop_uncommitted(writer);
}

/* The first flush makes the records durable before the header that refers to them is written. The
 * header lies within one sector, which a disk writes atomically. After a crash the file is
 * therefore either the old index or the new one. */
static void commit(struct index_writer *writer) {
    struct file_job *work = writer->work;
    struct file_header *header = &writer->header;
    header->checksum = header_checksum(header);
    if (file_job_ok(work) && !os_flush(writer->descriptor))
        file_cannot_be(work, "written");
    if (!write_at(work, writer->descriptor, header, sizeof *header, 0)) {
        drop_uncommitted(writer);
        return;
    }
    writer->committed_bytes = header->file_bytes;
    if (!os_flush(writer->descriptor))
        file_cannot_be(work, "flushed to the disk, so it may or may not have changed");
}

void index_writer_finish(struct index_writer *writer) {
    commit(writer);
    section_close(&writer->data);
    section_close(&writer->id_starts);
    section_close(&writer->tail);
    free(writer->runs.items);
}
