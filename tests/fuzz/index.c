/* An index file must be refused, or give rows that can be read, added to and removed. Its size and
 * checksums are put right first, or no mutation would get past them. */
#include "index/file/reader.h"
#include "memory_file.h"
#include "require.h"

#include <bitmill/index_file.h>

static void seal(int descriptor, const uint8_t *data, size_t size) {
    struct file_header header;
    if (size < sizeof header)
        return;
    memcpy(&header, data, sizeof header);
    header.file_bytes = smaller(header.file_bytes, size);
    if (header.file_bytes >= sizeof header)
        header.records_checksum =
            crc32c(0, data + sizeof header, header.file_bytes - sizeof header);
    header.checksum = header_checksum(&header);
    REQUIRE(pwrite(descriptor, &header, sizeof header, 0) == sizeof header);
}

struct summary {
    bitmill_index_info info;
    uint64_t rows, next_row;
    double offset[BITMILL_MAX_DIMENSIONS]; /* info.offset points here, since the file is closed */
    uint32_t checksum;                     /* so that every byte is read */
};

static bool summarise_rows(void *user, uint64_t first_row, const void *rows, size_t count) {
    struct summary *summary = user;
    REQUIRE(count > 0 && first_row >= summary->next_row);
    summary->next_row = first_row + count;
    summary->rows += count;
    summary->checksum = crc32c(summary->checksum, rows, count * summary->info.row_bytes);
    return true;
}

static bool summarise_file(const char *path, struct summary *summary) {
    bitmill_index_file_open_args args = {sizeof args, .path = path, .applies_offset = 1};
    bitmill_index_file *file = NULL;
    bitmill_error error;
    if (bitmill_index_file_open(&args, &file, NULL, &error) != BITMILL_OK) {
        REQUIRE(error.status == BITMILL_BAD_FILE && !file && !strpbrk(error.message, "\r\n\033"));
        return false;
    }
    *summary = (struct summary){.info.struct_size = sizeof summary->info};
    REQUIRE(bitmill_index_file_describe(file, &summary->info, NULL, NULL) == BITMILL_OK);
    summary->checksum = crc32c(0, summary->info.metadata, strlen(summary->info.metadata));
    if (summary->info.offset) {
        size_t bytes = summary->info.dimensions * sizeof(double);
        summary->info.offset = memcpy(summary->offset, summary->info.offset, bytes);
        summary->checksum = crc32c(summary->checksum, summary->offset, bytes);
    }
    bitmill_index_file_visit(file, summarise_rows, summary);
    REQUIRE(summary->rows == summary->info.rows && summary->next_row <= summary->info.next_row);
    bitmill_index_file_close(file);
    return true;
}

static uint64_t add_a_row(const char *path, const bitmill_index_info *info, const char *id,
                          uint64_t *replaced) {
    static const char zeros[BITMILL_MAX_DIMENSIONS * sizeof(float)];
    bitmill_rows row = {
        sizeof row, 1, {.host = zeros}, .ids = info->has_ids ? &id : NULL, .offset = info->offset};
    uint64_t number = 0, count = 0;
    bitmill_index_file_add_args args = {.struct_size = sizeof args,
                                        .path = path,
                                        .element = info->element,
                                        .high_bit_first = info->high_bit_first,
                                        .bits = info->bits,
                                        .dimensions = info->dimensions,
                                        .batches = (const bitmill_rows *[]){&row},
                                        .batch_count = 1,
                                        .first_row = &number,
                                        .replaced = &count};
    REQUIRE((info->has_ids ? bitmill_index_file_upsert
                           : bitmill_index_file_add)(&args, NULL, NULL) == BITMILL_OK);
    *replaced = count;
    return number;
}

static void require_round_trip(const char *path, const struct summary *before) {
    const char *id = "7";
    uint64_t replaced = 0, number = add_a_row(path, &before->info, id, &replaced), removed = 0;
    bitmill_index_file_remove_args args = {sizeof args,        path,
                                           .rows = &number,    .row_count = 1,
                                           .ids = &id,         .id_count = before->info.has_ids,
                                           .removed = &removed};
    REQUIRE(bitmill_index_file_remove(&args, NULL, NULL) == BITMILL_OK);
    struct summary after;
    REQUIRE(summarise_file(path, &after) && removed == 1 && after.rows == before->rows - replaced);
    REQUIRE(replaced > 0 || after.checksum == before->checksum);
}

/* Reads the records as a refresh would, if the file had been empty when it was loaded. */
static void read_as_new_records(const struct memory_file *file) {
    struct file_job work = {.path = file->path};
    struct file_header header;
    if (!read_header(&work, file->descriptor, HOLDS_LOCK, &header))
        return;
    struct file_header earlier = header;
    earlier.file_bytes = sizeof header;
    earlier.records_checksum = 0;
    earlier.next_row = header.next_row / 2;
    bitmill_index_file *records =
        snapshot_take_since(&work, file->descriptor, PREFER_COPY, &earlier, &header);
    REQUIRE(records || work.job.error.status == BITMILL_BAD_FILE);
    REQUIRE(!records || !records->stored.count ||
            records->stored.items->run.first >= earlier.next_row);
    bitmill_index_file_close(records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct memory_file file = memory_file(data, size);
    struct summary summary;
    summarise_file(file.path, &summary);
    seal(file.descriptor, data, size);
    read_as_new_records(&file);
    if (summarise_file(file.path, &summary) && summary.info.next_row < INT64_MAX)
        require_round_trip(file.path, &summary);
    close(file.descriptor);
    return 0;
}
