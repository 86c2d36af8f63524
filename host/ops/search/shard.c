#include "shard.h"

#include "index/upkeep.h"

static void extend(struct shard *shard, const struct row_block *block) {
    shard->is_consecutive &=
        !block->numbers && block->first_row == shard->first_number + shard->rows;
    if (!shard->is_consecutive)
        shard->first_number = 0;
    shard->rows += block->count;
    shard->segment_count++;
}

/* Adds shards for segments of one device. Returns the place after the last. */
static struct shard *add_shards(const struct device *device, const struct segment *segments,
                                size_t count, struct shard *next) {
    struct shard *shard = NULL;
    for (const struct segment *segment = segments; segment < segments + count; segment++) {
        if (!shard || shard->rows + segment->block.count > most_shard_rows(device)) {
            shard = next++;
            *shard = (struct shard){.segments = segment,
                                    .is_consecutive = true,
                                    .first_number = segment->block.first_row};
        }
        extend(shard, &segment->block);
    }
    return next;
}

struct shard *list_shards(struct job *job, const bitmill_index *index, size_t *count) {
    /* Behind the shards lie their segments, sorted by device. */
    struct shard *shards =
        allocate(&job->error, index->segment_count, sizeof(struct shard) + sizeof(struct segment));
    *count = 0;
    if (!shards)
        return NULL;
    struct segment *sorted = (struct segment *)(shards + index->segment_count);
    struct shard *next = shards;
    for (size_t device = 0; device < job_device_count(job); device++) {
        size_t own = 0;
        for (size_t i = 0; i < index->segment_count; i++)
            if (index->segments[i].device == device)
                sorted[own++] = index->segments[i];
        next = add_shards(job_device_at(job, device), sorted, own, next);
        sorted += own;
    }
    *count = (size_t)(next - shards);
    return shards;
}

size_t shard_rows_below(const struct shard *shard, uint64_t number, bool *is_here) {
    *is_here = shard->is_consecutive && number - shard->first_number < shard->rows;
    if (*is_here)
        return number - shard->first_number;
    size_t below = 0;
    for (size_t i = 0; i < shard->segment_count; i++) {
        const struct row_block *block = &shard->segments[i].block;
        size_t own = rows_below(block, number);
        below += own;
        if (own < block->count) {
            *is_here = number_at(block, own) == number;
            break;
        }
    }
    return below;
}

void number_hits(const struct shard *shard, any_hit *hits, size_t count) {
    for (size_t i = 0; !shard->is_consecutive && i < count; i++) {
        const struct segment *segment = shard->segments;
        size_t ordinal = hits[i].row;
        while (ordinal >= segment->block.count)
            ordinal -= segment++->block.count;
        hits[i].row = number_at(&segment->block, ordinal);
    }
}
