#include "segment.h"

#include "os_files.h"
#include "os_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reference-counted memory ---- */

void shared_init(struct shared *shared, void (*destroy)(struct shared *)) {
    atomic_init(&shared->references, 1);
    shared->destroy = destroy;
}

void shared_retain(struct shared *shared) {
    if (shared)
        atomic_fetch_add(&shared->references, 1);
}

void shared_release(struct shared *shared) {
    if (shared && atomic_fetch_sub(&shared->references, 1) == 1)
        shared->destroy(shared);
}

struct shared_memory {
    struct shared shared;
    max_align_t contents[];
};

static void destroy_memory(struct shared *shared) {
    free(shared);
}

void *share_memory(bitmill_error *error, size_t bytes, struct shared **owner) {
    struct shared_memory *memory = allocate(error, size_sum(sizeof *memory, bytes), 1);
    if (!memory)
        return NULL;
    shared_init(&memory->shared, destroy_memory);
    *owner = &memory->shared;
    return memory->contents;
}

static void destroy_lazy_memory(struct shared *shared) {
    free(((struct lazy_memory *)shared)->contents);
    free(shared);
}

struct lazy_memory *lazy_memory_create(bitmill_error *error) {
    struct lazy_memory *memory = allocate(error, 1, sizeof *memory);
    if (memory)
        shared_init(&memory->shared, destroy_lazy_memory);
    return memory;
}

struct shared_mapping {
    struct shared shared;
    void *start;
    size_t bytes;
};

static void destroy_mapping(struct shared *shared) {
    struct shared_mapping *mapping = (struct shared_mapping *)shared;
    os_unmap(mapping->start, mapping->bytes);
    free(mapping);
}

/* If no temporary file can be made, as in a read-only container, the rows may take up to an eighth
 * of the RAM instead. */
void *share_host_rows(bitmill_error *error, size_t bytes, struct shared **owner) {
    void *start = bytes > MOST_ROW_BYTES_IN_RAM ? os_map_private_file(bytes) : NULL;
    int cause = errno;
    if (!start && (bytes <= MOST_ROW_BYTES_IN_RAM || bytes <= os_ram_bytes() / 8))
        return share_memory(error, bytes, owner);
    if (!start) {
        fail(error, BITMILL_OUT_OF_MEMORY,
             "%zu MiB of rows do not fit on the device, and cannot be copied to a temporary file "
             "in %.200s: %s; set TMPDIR to a folder with room",
             bytes / MIB, os_temporary_folder(OS_LASTING), strerror(cause));
        return NULL;
    }
    struct shared_mapping *mapping = allocate(error, 1, sizeof *mapping);
    if (!mapping) {
        os_unmap(start, bytes);
        return NULL;
    }
    *mapping = (struct shared_mapping){.start = start, .bytes = bytes};
    shared_init(&mapping->shared, destroy_mapping);
    *owner = &mapping->shared;
    return start;
}

struct shared_buffer {
    struct shared shared;
    cl_mem buffer;
    struct segment_extras extras;
};

struct segment_extras *extras_of(const struct segment *segment) {
    return &((struct shared_buffer *)segment->tiled_owner)->extras;
}

static void destroy_buffer(struct shared *shared) {
    struct shared_buffer *memory = (struct shared_buffer *)shared;
    if (memory->buffer)
        clReleaseMemObject(memory->buffer);
    if (memory->extras.numbers)
        clReleaseMemObject(memory->extras.numbers);
    aligned_free(memory->extras.host_copy);
    shared_release(memory->extras.head_record);
    free(memory);
}

struct view share_buffer(struct job *job, size_t bytes, struct shared **owner) {
    struct shared_buffer *memory = allocate(&job->error, 1, sizeof *memory);
    if (!memory)
        return (struct view){0};
    shared_init(&memory->shared, destroy_buffer);
    *owner = &memory->shared;
    memory->buffer = job_new_buffer(job, bytes).buffer;
    return (struct view){.buffer = memory->buffer};
}

/* ---- Numbers and ids ---- */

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

/* ---- Masks ---- */

static size_t mask_bytes(size_t count) {
    return divide_up(count, MASK_WORD_BITS) * sizeof(uint32_t);
}

static void destroy_mask(struct shared *shared) {
    struct mask *mask = (struct mask *)shared;
    if (mask->on_device.buffer)
        clReleaseMemObject(mask->on_device.buffer);
    free(mask);
}

struct mask *mask_of_none(bitmill_error *error, size_t count) {
    struct mask *mask = allocate(error, sizeof *mask + mask_bytes(count), 1);
    if (mask) {
        shared_init(&mask->shared, destroy_mask);
        mask->count = count;
    }
    return mask;
}

struct mask *mask_copy(bitmill_error *error, const struct mask *mask, size_t first, size_t count) {
    struct mask *copy = mask_of_none(error, count);
    if (!copy)
        return NULL;
    if (mask)
        memcpy(copy->words, mask->words + first / MASK_WORD_BITS, mask_bytes(count));
    else
        memset(copy->words, 0xFF, mask_bytes(count));
    copy->live_count = live_among(mask, first, count);
    return copy;
}

void mask_set(struct mask *mask, size_t ordinal, bool live) {
    if (is_live(mask, ordinal) == live)
        return;
    mask->words[ordinal / MASK_WORD_BITS] ^= 1U << ordinal % MASK_WORD_BITS;
    mask->live_count = live ? mask->live_count + 1 : mask->live_count - 1;
}

size_t live_among(const struct mask *mask, size_t first, size_t count) {
    if (!mask)
        return count;
    if (count == mask->count)
        return mask->live_count;
    size_t live = 0;
    for (size_t ordinal = first, end = first + count; ordinal < end;) {
        if (ordinal % MASK_WORD_BITS == 0 && end - ordinal >= MASK_WORD_BITS) {
            live += (size_t)__builtin_popcount(mask->words[ordinal / MASK_WORD_BITS]);
            ordinal += MASK_WORD_BITS;
        } else {
            live += is_live(mask, ordinal++);
        }
    }
    return live;
}

void mask_upload(struct job *job, struct mask *mask) {
    if (!mask || mask->on_device.buffer)
        return;
    mask->on_device = job_new_buffer(job, mask_bytes(mask->count));
    job_send(job, mask->on_device, mask->words, mask_bytes(mask->count));
}

/* ---- Segments ---- */

enum {
    VECTOR_ALIGNMENT = 16
};

struct segment segment_retain(const struct segment *segment) {
    shared_retain(segment->block.owner);
    shared_retain(mask_owner(segment->mask));
    shared_retain((struct shared *)segment->id_table);
    shared_retain(segment->rows_owner);
    shared_retain(segment->raw_owner);
    shared_retain(segment->tiled_owner);
    shared_retain(segment->spare_owner);
    return *segment;
}

void drop_host_rows(struct segment *segment) {
    shared_release(segment->rows_owner);
    segment->rows_owner = NULL;
    segment->block.rows = NULL;
    segment->ownership = OWNED;
}

void drop_raw_rows(struct segment *segment) {
    shared_release(segment->raw_owner);
    segment->raw_owner = NULL;
    segment->raw = (struct raw_rows){0};
}

void drop_tiled_rows(struct segment *segment) {
    shared_release(segment->tiled_owner);
    segment->tiled_owner = NULL;
    segment->tiled = (struct tiled_rows){0};
    shared_release(segment->spare_owner);
    segment->spare_owner = NULL;
    segment->spare_rows = NULL;
}

void segment_release(struct segment *segment) {
    drop_host_rows(segment);
    drop_raw_rows(segment);
    drop_tiled_rows(segment);
    shared_release(mask_owner(segment->mask));
    shared_release((struct shared *)segment->id_table);
    shared_release(segment->block.owner);
    *segment = (struct segment){0};
}

struct segment segment_slice(struct job *job, const struct segment *segment, size_t first,
                             size_t count) {
    struct segment slice = segment_retain(segment);
    if (count == segment->block.count)
        return slice;
    slice.block = block_slice(&segment->block, first, count);
    slice.spare_rows = NULL;
    shared_release((struct shared *)slice.id_table);
    slice.id_table = NULL;
    slice.raw = raw_slice(segment->raw, first, count);
    if (segment->mask) {
        shared_release(mask_owner(slice.mask));
        slice.mask = mask_copy(&job->error, segment->mask, first, count);
    }
    return slice;
}

static size_t bytes_before_scales(const struct row_format *format, size_t count) {
    return round_up(count * row_bytes_of(format), VECTOR_ALIGNMENT);
}

size_t raw_bytes(const struct row_format *format, size_t count) {
    return bytes_before_scales(format, count) +
           (has_scales(format) ? count * sizeof(struct scale) : 0);
}

void allocate_raw_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    size_t count = segment->block.count;
    struct view memory = share_buffer(job, raw_bytes(format, count), &segment->raw_owner);
    segment->raw = (struct raw_rows){.view = memory, .count = count, .pitch = row_bytes_of(format)};
    if (has_scales(format))
        segment->raw.scales = view_at(memory, bytes_before_scales(format, count));
}
