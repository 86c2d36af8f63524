#include "block.h"

#include <string.h>

size_t rows_below(const struct row_block *block, uint64_t number) {
    if (!block->numbers)
        return number < block->first_row ? 0 : smaller(number - block->first_row, block->count);
    size_t low = 0, high = block->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (block->numbers[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct row_block block_slice(const struct row_block *block, size_t first, size_t count) {
    struct row_block slice = *block;
    slice.count = count;
    slice.first_row = number_at(block, first);
    if (slice.numbers)
        slice.numbers += first;
    if (slice.rows)
        slice.rows += first * block->pitch;
    if (slice.id_starts)
        slice.id_starts += first;
    return slice;
}

void labels_expect(struct labels *labels, uint64_t number, const char *id) {
    if (labels->expected++ == 0)
        labels->block.first_row = number;
    labels->last_number = number;
    labels->text_bytes += id ? strlen(id) + 1 : 0;
}

bool labels_open(struct labels *labels, bitmill_error *error) {
    struct row_block *block = &labels->block;
    bool has_gaps = labels->last_number - block->first_row >= larger(labels->expected, 1);
    size_t number_count = has_gaps ? labels->expected : 0;
    size_t start_count = labels->text_bytes ? labels->expected : 0;
    size_t bytes = (number_count + start_count) * sizeof(uint64_t) + labels->text_bytes;
    uint64_t *memory = share_memory(error, bytes, &block->owner);
    if (!memory)
        return false;
    if (has_gaps)
        block->numbers = labels->numbers = memory;
    if (start_count) {
        block->id_starts = labels->id_starts = memory + number_count;
        block->id_text = labels->text = (char *)(labels->id_starts + start_count);
    }
    labels->text_bytes = 0;
    return true;
}

void labels_append(struct labels *labels, uint64_t number, const char *id) {
    size_t ordinal = labels->block.count++;
    if (labels->numbers)
        labels->numbers[ordinal] = number;
    if (labels->text) {
        size_t bytes = strlen(id) + 1;
        labels->id_starts[ordinal] = labels->text_bytes;
        memcpy(labels->text + labels->text_bytes, id, bytes);
        labels->text_bytes += bytes;
    }
}
