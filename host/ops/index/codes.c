#include "codes.h"

#include "parallel.h"
#include "rabitq.h"

#include <stdlib.h>

enum {
    TILE_BYTES = 4 * sizeof(uint32_t),

    /* The counting sort keeps a histogram for each run of rows. A shorter run would not repay its
     * histogram. */
    SHORTEST_RUN = 2048
};

#define LARGEST_SORT_TABLE (16 * MIB)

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

static const struct variant encoders[] = {
    {.name = "cpu",
     .source = "search/vectors/encode.cl",
     .geometry = {.group = 1},
     .audience = FOR_CPUS},
    {.name = "portable", .source = "search/vectors/encode.cl", .geometry = {.group = 64}},
};

const struct operation search_encode_helper = {"search-encode", encoders, COUNT_OF(encoders),
                                               .helps = "search"};

/* ---- Sorting rows ---- */

/* The number of sort keys for vectors. See KEY_SHIFT in cl/search/vectors/encode.cl. */
#define SORT_KEYS (1 << 16)

/* The order of vectors within a tile does not matter, so a single tile needs no sort keys. A small
 * add then avoids the cost of a full histogram. */
static size_t keys_needed(const struct row_range *range) {
    return range->count <= TILE_ROWS ? 1 : SORT_KEYS;
}

/* Fills the ordinals and the positions by a counting sort on each row's key. Keys from
 * `key_count` - 1 up count as equal. */
static void sort_rows(struct job *job, const struct row_range *range, struct view keys,
                      size_t key_count, const struct tiled_rows *tiled) {
    const struct program *program = job_helper(job, &search_sort_helper, NULL);
    if (!job_ok(job))
        return;
    size_t groups = resident_groups(job, program);
    size_t bins = key_count + 1; /* the last is for deleted rows */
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

/* ---- Bits, sorted by weight ---- */

static void tile_bits(struct job *job, const struct row_range *range,
                      const struct tiled_rows *tiled) {
    const struct row_format *format = &range->facts->format;
    const struct program *program = job_helper(job, &search_rows_helper, ROW_WORK(TILING_BITS));
    sort_rows(job, range, weigh_bits(job, format, range->raw), format->length + 1, tiled);
    arrange_bits(job, format, range->raw, tiled->ordinals, range->first, tiled->packed);
    LAUNCH(job, program, "describe_tiles", groups_for(program, tile_count(tiled)),
           PACKED(tiled->packed), VIEW(tiled->ordinals), VIEW(tiled->tiles));
}

/* ---- Bytes, sorted by distance from the centre ---- */

struct view send_centre(struct job *job, const struct index_facts *facts) {
    size_t bytes = facts->format.length * sizeof *facts->centre;
    struct view centre = job_scratch(job, bytes);
    job_send(job, centre, facts->centre, bytes);
    return centre;
}

static void tile_bytes(struct job *job, const struct row_range *range,
                       const struct tiled_rows *tiled) {
    const struct row_format *format = &range->facts->format;
    const struct program *program = job_helper(job, &search_encode_helper, ROW_WORK(TILING_BYTES));
    struct view centre = send_centre(job, range->facts);
    struct view measures = job_scratch(job, range->count * sizeof(cl_float2));
    struct view keys = job_scratch(job, range->count * sizeof(uint32_t));
    size_t step = rows_per_launch(job, program, range->count, format->length * sizeof(float));

    for (size_t first = 0; first < range->count && job_pace(job); first += step)
        LAUNCH(job, program, "measure_rows",
               groups_for(program, smaller(step, range->count - first)),
               VECTORS(format, range->raw), VIEW(centre), U32(first), U32(range->count),
               VIEW(measures), VIEW(keys));
    sort_rows(job, range, keys, keys_needed(range), tiled);
    LAUNCH(job, program, "scale_tiles", groups_for(program, tile_count(tiled)), VIEW(measures),
           VIEW(tiled->ordinals), U32(range->first), U32(tiled->packed.lines), VIEW(tiled->tiles));

    size_t lines = round_up(tiled->packed.lines, GROUP_LINES);
    for (size_t first = 0; first < lines && job_progress(job, first, lines); first += step)
        LAUNCH(job, program, "encode_rows", groups_for(program, smaller(step, lines - first)),
               VECTORS(format, range->raw), VIEW(centre), U32(first), VIEW(tiled->ordinals),
               U32(range->first), VIEW(measures), PACKED(tiled->packed), VIEW(tiled->tiles));
}

/* ---- Signs, which the host computes, sorted by RaBitQ's offset and factor ---- */

struct sign_encoder {
    struct rabitq rabitq;
    struct host_vectors vectors;
    uint8_t *lines;
    size_t line_bytes;
    struct row_terms *row_terms;
};

static void encode_signs(void *user, size_t first, size_t end) {
    const struct sign_encoder *sign_encoder = user;
    for (size_t row = first; row < end; row++)
        sign_encoder->row_terms[row] =
            code_row(&sign_encoder->rabitq, &sign_encoder->vectors, row,
                     sign_encoder->lines + row * sign_encoder->line_bytes);
}

static void encode_range(struct job *job, const struct row_range *range, uint8_t *lines,
                         struct row_terms *terms) {
    const struct row_format *format = &range->facts->format;
    struct sign_encoder sign_encoder = {.rabitq = rabitq_open(range->facts, &job->error),
                                        .line_bytes = sign_bytes(format)};
    size_t step = job_chunk(job, range->count, format->length * sizeof(float));
    for (size_t done = 0; done < range->count && job_progress(job, done, range->count);
         done += step) {
        struct selection part = {.first = range->first + done,
                                 .count = smaller(step, range->count - done)};
        void *copy = NULL;
        sign_encoder.vectors = vectors_on_host(job, format, range->segment, part, &copy);
        sign_encoder.lines = lines + done * sign_encoder.line_bytes;
        sign_encoder.row_terms = terms + done;
        if (job_ok(job))
            parallel_for(part.count, rabitq_grain(format), encode_signs, &sign_encoder);
        free(copy);
    }
    rabitq_close(&sign_encoder.rabitq);
}

/* Rows whose offsets agree in their first 16 bits. */
struct offset_class {
    bool is_used;
    float lowest_factor, highest_factor;
    uint32_t first_key;
};

static struct offset_class *class_of(struct offset_class *classes, struct row_terms terms) {
    return &classes[key_of_float(terms.offset) / SORT_KEYS];
}

/* Computes the sort keys. A tile's bound uses its best offset and its best factor, so its rows
 * should be alike in both. Each class of offsets that occurs gets an equal range of keys, and a
 * row's factor chooses its key within that range. */
static void find_keys(const struct row_terms *terms, size_t count, struct offset_class *classes,
                      uint32_t *keys) {
    uint32_t used = 0;
    for (size_t row = 0; row < count; row++) {
        struct offset_class *class = class_of(classes, terms[row]);
        float factor = terms[row].factor;
        if (!class->is_used || factor < class->lowest_factor)
            class->lowest_factor = factor;
        if (!class->is_used || factor > class->highest_factor)
            class->highest_factor = factor;
        used += !class->is_used;
        class->is_used = true;
    }
    uint32_t keys_per_class = SORT_KEYS / (uint32_t)larger(used, 1), next_key = 0;
    for (struct offset_class *class = classes; class < classes + SORT_KEYS; class ++) {
        class->first_key = next_key;
        next_key += class->is_used ? keys_per_class : 0;
    }
    for (size_t row = 0; row < count; row++) {
        const struct offset_class *class = class_of(classes, terms[row]);
        float place = (terms[row].factor - class->lowest_factor) /
                      (class->highest_factor - class->lowest_factor);
        keys[row] = class->first_key +
                    (place > 0 && place <= 1 ? (uint32_t)(place * (float)(keys_per_class - 1)) : 0);
    }
}

static void tile_signs(struct job *job, const struct row_range *range,
                       const struct tiled_rows *tiled) {
    const struct program *program = job_helper(job, &search_encode_helper, ROW_WORK(TILING_SIGNS));
    struct row_format bits = signs_as_bits(&range->facts->format);
    size_t count = range->count, pitch = row_bytes_of(&bits);
    uint8_t *lines = allocate(&job->error, count, pitch);
    struct row_terms *terms = allocate(&job->error, count, sizeof *terms);
    uint32_t *keys = allocate(&job->error, count, sizeof *keys);
    struct offset_class *classes = allocate(&job->error, SORT_KEYS, sizeof *classes);
    if (lines && terms && keys && classes) {
        encode_range(job, range, lines, terms);
        find_keys(terms, count, classes, keys);
    }

    sort_rows(job, range, job_read_host(job, keys, count * sizeof *keys), keys_needed(range),
              tiled);
    struct raw_rows raw = {
        .view = job_read_host(job, lines, count * pitch), .count = count, .pitch = pitch};
    arrange_bits(job, &bits, raw, tiled->ordinals, range->first, tiled->packed);
    struct view given = job_read_host(job, terms, count * sizeof *terms);
    LAUNCH(job, program, "arrange_terms", groups_for(program, tile_count(tiled)), VIEW(given),
           VIEW(tiled->ordinals), U32(range->first), PACKED(tiled->packed), VIEW(tiled->terms),
           VIEW(tiled->tiles));
    free(lines);
    free(terms);
    free(keys);
    free(classes);
}

/* ---- The table of quantisers ---- */

struct quantiser {
    size_t (*code_bytes)(const struct row_format *format);
    size_t term_bytes;  /* of tiled_rows.terms, for each row */
    bool has_positions; /* the code is a row's only copy, so reads must locate it */
    bool runs_on_host;

    /* Fills `tiled`, whose memory is laid out already, with the live rows of the range. */
    void (*tile)(struct job *job, const struct row_range *range, const struct tiled_rows *tiled);
};

static size_t one_byte_each(const struct row_format *format) {
    return format->length;
}

static const struct quantiser *quantiser_for(const struct row_format *format) {
    static const struct quantiser bits = {row_bytes_of, .has_positions = true, .tile = tile_bits};
    static const struct quantiser bytes = {one_byte_each, .tile = tile_bytes};
    static const struct quantiser signs = {sign_bytes, .term_bytes = sizeof(float),
                                           .runs_on_host = true, .tile = tile_signs};
    if (!holds_vectors(format))
        return &bits;
    return format->code_bits == 1 ? &signs : &bytes;
}

size_t code_bytes(const struct row_format *format) {
    return quantiser_for(format)->code_bytes(format);
}

/* Places the arrays one after another from `memory`. Returns their end. */
static struct view lay_out(const struct row_format *format, size_t count, size_t live,
                           struct view memory, struct tiled_rows *tiled) {
    const struct quantiser *quantiser = quantiser_for(format);
    *tiled = (struct tiled_rows){
        .packed = packed_place(packed_shape(live, 1, code_bytes(format)), memory)};
    tiled->tiles = view_at(memory, packed_bytes(tiled->packed));
    tiled->terms = view_at(tiled->tiles, tile_count(tiled) * TILE_BYTES);
    tiled->ordinals = view_at(tiled->terms, live * quantiser->term_bytes);
    struct view end = view_at(tiled->ordinals, live * sizeof(uint32_t));
    if (!quantiser->has_positions)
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
    if (!quantiser_for(&facts->format)->runs_on_host)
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
        quantiser_for(format)->tile(job, range, &tiled);
    job_release(job, mark);
    return tiled;
}

size_t resident_tiled_bytes(const struct row_format *format, const struct segment *segment) {
    if (!is_resident(segment))
        return 0;
    return sparse_tiled_bytes(format, segment->block.count, segment->tiled.packed.lines);
}

size_t resident_bytes(const struct row_format *format, const struct segment *segment) {
    bool keeps_raw = holds_vectors(format) && segment->raw_owner;
    return resident_tiled_bytes(format, segment) +
           (is_resident(segment) ? extras_of(segment)->head_bytes : 0) +
           (keeps_raw ? raw_bytes(format, segment->block.count) : 0);
}
