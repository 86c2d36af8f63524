#include "shard.h"

#include "store/upkeep.h"

static void extend(struct shard *shard, const struct row_block *block) {
    shard->is_consecutive &=
        !block->numbers && block->first_row == shard->first_number + shard->rows;
    if (!shard->is_consecutive)
        shard->first_number = 0;
    shard->rows += block->count;
    shard->segment_count++;
}

struct shard *list_shards(struct job *job, const bitmill_index *index, size_t *count) {
    struct shard *shards = allocate(&job->error, index->segment_count, sizeof *shards);
    *count = 0;
    for (size_t i = 0; shards && i < index->segment_count; i++) {
        const struct row_block *block = &index->segments[i].block;
        if (*count == 0 || shards[*count - 1].rows + block->count > most_shard_rows(job))
            shards[(*count)++] = (struct shard){.segments = &index->segments[i],
                                                .is_consecutive = true,
                                                .first_number = block->first_row};
        extend(&shards[*count - 1], block);
    }
    return shards;
}

size_t shard_rows_below(const struct shard *shard, uint64_t number) {
    size_t below = 0;
    for (size_t i = 0; i < shard->segment_count; i++) {
        size_t own = rows_below(&shard->segments[i].block, number);
        below += own;
        if (own < shard->segments[i].block.count)
            break;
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
