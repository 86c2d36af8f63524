/* Reading a file's records into a snapshot. Nothing in them is trusted, whatever the checksum. */
#include "snapshot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct record {
    struct record_head head;
    const char *data, *id_text;
    const uint64_t *id_starts;
    const uint8_t *runs, *runs_end;
};

static bool append_extent(struct extents *extents, struct extent extent, bitmill_error *error) {
    struct extent *items = with_room(extents->items, extents->count, sizeof extent, error);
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

static bool read_metadata(bitmill_index_file *file, const struct record *record) {
    size_t bytes = record->head.data_bytes;
    file->facts.metadata = record->data;
    return has_only_data(&record->head) && strnlen(record->data, bytes) + 1 == bytes;
}

static bool read_centre(bitmill_index_file *file, const struct record *record) {
    const struct row_format *format = &file->facts.format;
    if (format->code_bits != 1 || file->facts.centre || !has_only_data(&record->head) ||
        record->head.data_bytes != format->length * sizeof(float))
        return false;
    file->facts.centre = (const float *)record->data;
    for (size_t i = 0; i < format->length; i++)
        if (!isfinite(file->facts.centre[i]))
            return false;
    return true;
}

static bool has_ids_for(const struct record *record, size_t rows) {
    const struct record_head *head = &record->head;
    if (head->id_start_bytes != rows * sizeof(uint64_t))
        return false;
    if (rows == 0)
        return head->id_text_bytes == 0;
    return head->id_text_bytes >= rows && record->id_text[head->id_text_bytes - 1] == '\0';
}

/* The numbers of the next block, which must rise through the whole file. */
static bool read_numbers(bitmill_index_file *file, const struct record *record, size_t rows,
                         bitmill_error *error) {
    struct extents *stored = &file->stored;
    uint64_t lowest = stored->count ? end_of_run(stored->items[stored->count - 1].run) : 0;
    struct extent extent = {.block = file->block_count};
    for (const uint8_t *at = record->runs; at < record->runs_end;) {
        if (!decode_run(&at, record->runs_end, file->facts.next_row, &extent.run) ||
            extent.run.first < lowest || !append_extent(stored, extent, error))
            return false;
        extent.place += extent.run.count;
    }
    return extent.place == rows;
}

static bool read_block(bitmill_index_file *file, const struct record *record,
                       bitmill_error *error) {
    const struct index_facts *facts = &file->facts;
    size_t row_bytes = row_bytes_of(&facts->format);
    size_t rows = record->head.data_bytes / row_bytes;
    if (rows == 0 || record->head.data_bytes % row_bytes != 0 ||
        (facts->format.code_bits == 1 && !facts->centre) ||
        !has_ids_for(record, facts->has_ids ? rows : 0) || !read_numbers(file, record, rows, error))
        return false;
    struct row_block *blocks = with_room(file->blocks, file->block_count, sizeof *blocks, error);
    if (!blocks)
        return false;
    blocks[file->block_count++] =
        (struct row_block){.count = rows,
                           .rows = record->data,
                           .pitch = row_bytes,
                           .id_text = facts->has_ids ? record->id_text : NULL,
                           .id_starts = facts->has_ids ? record->id_starts : NULL};
    file->blocks = blocks;
    return true;
}

static bool read_removal(bitmill_index_file *file, const struct record *record,
                         bitmill_error *error) {
    struct run run = {0};
    for (const uint8_t *at = record->runs; at < record->runs_end;)
        if (!decode_run(&at, record->runs_end, file->facts.next_row, &run) ||
            !runs_append(&file->removed, run, error))
            return false;
    return record->head.data_bytes == 0 && has_ids_for(record, 0);
}

/* Returns its size, or 0 if it is not as it should be. */
static size_t read_record(bitmill_index_file *file, size_t position, bitmill_error *error) {
    const char *start = file->mapping + position;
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

    bool is_sound = false;
    if (record.head.kind == RECORD_METADATA)
        is_sound = read_metadata(file, &record);
    else if (record.head.kind == RECORD_CENTRE)
        is_sound = read_centre(file, &record);
    else if (record.head.kind == RECORD_ROWS)
        is_sound = read_block(file, &record, error);
    else if (record.head.kind == RECORD_REMOVAL)
        is_sound = read_removal(file, &record, error);
    return is_sound ? offsets.end : 0;
}

static void drop_front(struct extent *extent, uint64_t rows) {
    extent->run.first += rows;
    extent->run.count -= rows;
    extent->place += rows;
}

/* live = stored - removed, walking both in order. */
static bool find_live_rows(struct file_job *work, bitmill_index_file *file) {
    runs_sort(&file->removed);
    size_t next_removed = 0;
    struct run gone = {0}; /* what is left of the present removed run */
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

bool read_records(struct file_job *work, bitmill_index_file *file) {
    for (size_t position = sizeof file->header; position < file->header.file_bytes;) {
        size_t bytes = read_record(file, position, &work->job.error);
        if (bytes == 0)
            return DAMAGED(work, "the record at byte %zu makes no sense", position);
        if (!job_poll(&work->job))
            return false;
        position += bytes;
        file->record_count++;
    }
    return find_live_rows(work, file);
}
