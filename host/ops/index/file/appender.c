#include "appender.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The head says how large the data and the ids' starts will be. */
static void begin_record(struct appender *appender, struct record_head head) {
    size_t start = appender->header.file_bytes;
    struct record_offsets offsets = record_offsets_of(&head);
    appender->head = head;
    appender->runs.count = 0;
    section_move(&appender->data, start + offsets.data);
    section_move(&appender->id_starts, start + offsets.id_starts);
    section_move(&appender->tail, start + offsets.id_text);
}

static void put_runs(struct section *section, const struct runs *runs) {
    struct run before = {0};
    for (size_t i = 0; i < runs->count; i++) {
        uint8_t bytes[MOST_RUN_BYTES];
        section_put(section, bytes, encode_run(runs->items[i], before, bytes));
        before = runs->items[i];
    }
}

static void end_record(struct appender *appender, const struct runs *runs) {
    struct file_header *header = &appender->header;
    struct record_head *head = &appender->head;
    head->id_text_bytes = section_bytes(&appender->tail);
    put_runs(&appender->tail, runs);
    head->run_bytes = section_bytes(&appender->tail) - head->id_text_bytes;

    size_t start = header->file_bytes;
    struct record_offsets offsets = record_offsets_of(head);
    section_end_at(&appender->data, start + offsets.id_starts);
    section_end_at(&appender->id_starts, start + offsets.id_text);
    section_end_at(&appender->tail, start + offsets.end);
    write_at(appender->work, appender->descriptor, head, sizeof *head, start);

    /* A checksum can be continued, so the records before need not be read. */
    const struct section *sections[] = {&appender->data, &appender->id_starts, &appender->tail};
    uint32_t checksum = crc32c(header->records_checksum, head, sizeof *head);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        checksum = crc32c_shift(checksum, sections[i]->written) ^ sections[i]->checksum;
    header->records_checksum = checksum;
    header->file_bytes += offsets.end;
}

static void append_data(struct appender *appender, enum record_kind kind, const void *data,
                        size_t bytes) {
    begin_record(appender, (struct record_head){.kind = kind, .data_bytes = bytes});
    section_put(&appender->data, data, bytes);
    end_record(appender, &(struct runs){0});
}

void append_centre(struct appender *appender, const float *centre) {
    append_data(appender, RECORD_CENTRE, centre, appender->format.length * sizeof *centre);
}

void append_removal(struct appender *appender, const struct runs *removed) {
    begin_record(appender, (struct record_head){.kind = RECORD_REMOVAL});
    end_record(appender, removed);
}

void begin_rows(struct appender *appender, size_t count) {
    bool has_ids = appender->header.flags & FLAG_HAS_IDS;
    struct record_head head = {.kind = RECORD_ROWS,
                               .data_bytes = count * row_bytes_of(&appender->format),
                               .id_start_bytes = has_ids ? count * sizeof(uint64_t) : 0};
    begin_record(appender, head);
}

static void put_data(struct appender *appender, const char *rows, size_t count, size_t pitch) {
    size_t row_bytes = row_bytes_of(&appender->format);
    unsigned mask = last_byte_mask(&appender->format);
    uint8_t *room = (uint8_t *)section_claim(&appender->data, count * row_bytes);
    if (room && pitch == row_bytes && mask == 0xFF) {
        memcpy(room, rows, count * row_bytes);
        return;
    }
    for (size_t row = 0; room && row < count; row++, room += row_bytes) {
        memcpy(room, rows + row * pitch, row_bytes);
        room[row_bytes - 1] &= mask;
    }
}

static void put_id(struct appender *appender, const char *id) {
    uint64_t start = section_bytes(&appender->tail);
    section_put(&appender->id_starts, &start, sizeof start);
    section_put(&appender->tail, id, strlen(id) + 1);
}

static void put_numbers(struct appender *appender, const struct row_block *block) {
    bitmill_error *error = &appender->work->job.error;
    if (!block->numbers && block->count > 0)
        runs_append(&appender->runs, (struct run){block->first_row, block->count}, error);
    for (size_t row = 0; block->numbers && row < block->count; row++)
        if (!runs_append(&appender->runs, (struct run){block->numbers[row], 1}, error))
            return;
}

void put_rows(struct appender *appender, const struct row_block *block, const char *const *ids) {
    struct job *job = &appender->work->job;
    bool has_ids = appender->header.flags & FLAG_HAS_IDS;
    size_t rows_at_once = SECTION_BUFFER_BYTES / row_bytes_of(&appender->format);
    put_numbers(appender, block);
    for (size_t first = 0; first < block->count && job_ok(job); first += rows_at_once) {
        size_t end = smaller(first + rows_at_once, block->count);
        size_t written_before = appender->data.written;
        put_data(appender, block->rows + first * block->pitch, end - first, block->pitch);
        for (size_t row = first; has_ids && row < end; row++)
            put_id(appender, ids ? ids[row] : id_at(block, row));
        if (appender->reports_progress && appender->data.written > written_before)
            job_progress(job, appender->data.written, appender->head.data_bytes);
    }
}

void end_rows(struct appender *appender) {
    if (appender->head.data_bytes > 0)
        end_record(appender, &appender->runs);
}

static void set_up(struct appender *appender, struct file_job *work, int descriptor,
                   const struct file_header *header, const struct row_format *format) {
    *appender = (struct appender){.work = work,
                                  .descriptor = descriptor,
                                  .format = *format,
                                  .header = *header,
                                  .committed_bytes = header->file_bytes,
                                  .data = section_open(work, descriptor),
                                  .id_starts = section_open(work, descriptor),
                                  .tail = section_open(work, descriptor),
                                  .reports_progress = true};
}

void appender_start_file(struct appender *appender, struct file_job *work, int descriptor,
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
                                 .flags = (format->high_bit_first ? FLAG_HIGH_BIT_FIRST : 0) |
                                          (facts->has_ids ? FLAG_HAS_IDS : 0)};
    memcpy(header.magic, BITMILL_INDEX_FILE_MAGIC, sizeof header.magic);
    set_up(appender, work, descriptor, &header, format);
    if (facts->metadata && *facts->metadata)
        append_data(appender, RECORD_METADATA, facts->metadata, strlen(facts->metadata) + 1);
    if (format->code_bits == 1 && facts->centre)
        append_centre(appender, facts->centre);
}

/* No reader looks beyond the last commit, so what lies there can go at any time. */
static void drop_uncommitted(const struct appender *appender) {
    if (ftruncate(appender->descriptor, (off_t)appender->committed_bytes) != 0)
        file_cannot_be(appender->work, "written");
}

void appender_resume(struct appender *appender, struct file_job *work, int descriptor,
                     const struct file_header *header, const struct row_format *format) {
    set_up(appender, work, descriptor, header, format);
    drop_uncommitted(appender);
}

/* The records reach the disk before the header that speaks of them. The header lies within one
 * sector, which a disk writes whole or not at all. */
static void commit(struct appender *appender) {
    struct file_job *work = appender->work;
    struct file_header *header = &appender->header;
    header->checksum = header_checksum(header);
    if (file_job_ok(work) && fdatasync(appender->descriptor) != 0)
        file_cannot_be(work, "written");
    if (!write_at(work, appender->descriptor, header, sizeof *header, 0))
        drop_uncommitted(appender);
    else if (fdatasync(appender->descriptor) != 0)
        file_cannot_be(work, "flushed to the disk, so it may or may not have changed");
}

void appender_finish(struct appender *appender) {
    commit(appender);
    section_close(&appender->data);
    section_close(&appender->id_starts);
    section_close(&appender->tail);
    free(appender->runs.items);
}
