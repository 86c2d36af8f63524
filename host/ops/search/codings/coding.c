#include "coding.h"

enum {
    TILE_BYTES = 4 * sizeof(uint32_t),

    /* Sorting: a shorter run is not worth its line of the table. */
    SHORTEST_RUN = 2048,

    /* Moving a byte takes about so many of job_launch_steps's steps, with a CPU's page faults. */
    STEPS_PER_BYTE = 4
};

#define LARGEST_SORT_TABLE (16 * MIB)

const struct coding *coding_for(const struct row_format *format) {
    if (!holds_vectors(format))
        return &bit_coding;
    return format->code_bits == 1 ? &sign_coding : &byte_coding;
}

struct host_vectors queries_on_host(struct job *job, struct raw_queries *queries) {
    if (!queries->on_host.at) {
        size_t bytes = queries->rows.count * queries->rows.pitch;
        queries->copy = allocate(&job->error, bytes, 1);
        job_receive(job, queries->rows.view, queries->copy, bytes);
        queries->on_host = (struct host_vectors){.format = queries->format,
                                                 .at = queries->copy,
                                                 .count = queries->rows.count,
                                                 .pitch = queries->rows.pitch};
    }
    return queries->on_host;
}

/* Places the arrays one after another from `memory`. Returns their end. */
static struct view lay_out(const struct row_format *format, size_t count, size_t live,
                           struct view memory, struct tiled_rows *tiled) {
    const struct coding *coding = coding_for(format);
    *tiled = (struct tiled_rows){
        .packed = packed_place(packed_shape(live, 1, coding->line_bytes(format)), memory)};
    tiled->tiles = view_at(memory, packed_bytes(tiled->packed));
    tiled->terms = view_at(tiled->tiles, tile_count(tiled) * TILE_BYTES);
    tiled->ordinals = view_at(tiled->terms, live * coding->term_bytes);
    struct view end = view_at(tiled->ordinals, live * sizeof(uint32_t));
    if (!coding->has_positions)
        return end;
    tiled->positions = end;
    return view_at(end, count * sizeof(uint32_t));
}

size_t sparse_tiled_bytes(const struct row_format *format, size_t count, size_t live) {
    return lay_out(format, count, live, (struct view){0}, &(struct tiled_rows){0}).offset;
}

size_t tiled_bytes(const struct row_format *format, size_t count) {
    return sparse_tiled_bytes(format, count, count);
}

size_t rows_that_fit(const struct row_format *format, size_t bytes) {
    size_t tiles = bytes / tiled_bytes(format, TILE_ROWS);
    if (tiles > 0)
        return tiles * TILE_ROWS;
    return bytes / tiled_bytes(format, MASK_WORD_BITS) * MASK_WORD_BITS;
}

struct row_range fetch_range(struct job *job, struct feed *feed, const struct index_facts *facts,
                             const struct segment *segment, size_t first, size_t count) {
    struct row_range range = {.facts = facts, .segment = segment, .first = first, .count = count};
    if (!coding_for(&facts->format)->codes_on_host)
        range.raw = feed_rows(job, feed, &facts->format, segment, first, count);
    return range;
}

struct tiled_rows tile_rows(struct job *job, const struct row_range *range, struct view memory) {
    const struct row_format *format = &range->facts->format;
    size_t live = live_among(range->segment->mask, range->first, range->count);
    size_t mark = job_mark(job);
    struct tiled_rows tiled;
    lay_out(format, range->count, live, memory, &tiled);
    if (live > 0 && job_ok(job))
        coding_for(format)->tile(job, range, &tiled);
    job_release(job, mark);
    return tiled;
}

static const struct variant sorts[] = {
    {.name = "cpu",
     .source = "search/sort_rows.cl",
     .geometry = {.group = 1},
     .audience = FOR_CPUS,
     .groups_per_unit = 2},
    {.name = "portable",
     .source = "search/sort_rows.cl",
     .geometry = {.group = 128},
     .groups_per_unit = 8},
};

const struct operation search_sort_helper = {"search-sort", sorts, COUNT_OF(sorts),
                                             .helps = "search"};

void sort_rows(struct job *job, const struct row_range *range, struct view keys, size_t key_count,
               const struct tiled_rows *tiled) {
    const struct program *program = job_helper(job, &search_sort_helper, NULL);
    if (!job_ok(job))
        return;
    size_t groups = resident_groups(job, program);
    size_t bins = key_count + 1; /* the last is for dead rows */
    size_t line_bytes = bins * sizeof(uint32_t);
    size_t most_runs = smaller(groups, job_budget(job, LARGEST_SORT_TABLE) / line_bytes);
    size_t run_length = larger(divide_up(range->count, larger(most_runs, 1)), SHORTEST_RUN);
    size_t runs = divide_up(range->count, run_length);
    size_t bins_per_group = round_up(divide_up(bins, groups), program->geometry.group);

    size_t mark = job_mark(job);
    struct view table = job_scratch(job, runs * line_bytes);
    struct view starts = job_scratch(job, line_bytes);
#define RUNS                                                                                       \
    VIEW(keys), VIEW(mask_view(range->segment->mask)), U32(range->first), U32(range->count),       \
        U32(run_length), VIEW(table), U32(bins)
    LAUNCH(job, program, "count_keys", runs, RUNS);
    LAUNCH(job, program, "sum_runs", divide_up(bins, bins_per_group), VIEW(table), U32(runs),
           U32(bins), U32(bins_per_group), VIEW(starts));
    LAUNCH(job, program, "sum_keys", 1, VIEW(starts), U32(bins));
    LAUNCH(job, program, "place_rows", runs, RUNS, VIEW(starts), U32(tiled->packed.lines),
           VIEW(tiled->ordinals), VIEW(tiled->positions));
    job_release(job, mark);
}

size_t rows_per_launch(const struct job *job, const struct program *program, size_t count,
                       size_t row_bytes) {
    size_t most = job_launch_steps(job) / STEPS_PER_BYTE / larger(row_bytes, CHUNK_BYTES);
    return round_up(larger(smaller(count, most), 1), program->geometry.group);
}
