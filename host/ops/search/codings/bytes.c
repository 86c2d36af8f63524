/* Vectors as bytes, for exact search. Rows are tiled by their distance from the centre, so that a
 * tile's rows can share a scale and a bound. */
#include "vectors.h"

enum {
    NORM_KEYS = 1 << 16, /* see KEY_SHIFT in the kernels */
    ROW_LEVELS = 127,

    /* A CPU adds pairs of products in 16 bits: multiply_small_bytes, in cl/lib/bytes.cl. */
    SMALL_QUERY_LEVELS = 64
};

static const struct variant variants[] = {
    {.name = "cpu",
     .source = "search/vectors/encode.cl",
     .geometry = {.group = 1},
     .audience = FOR_CPUS},
    {.name = "portable", .source = "search/vectors/encode.cl", .geometry = {.group = 64}},
};

const struct operation search_encode_helper = {"search-encode", variants, COUNT_OF(variants),
                                               .helps = "search"};

const struct program *vector_encoder(struct job *job) {
    return job_helper(job, &search_encode_helper, NULL);
}

static size_t line_bytes(const struct row_format *format) {
    return format->length;
}

static struct view send_centre(struct job *job, const struct index_facts *facts) {
    size_t bytes = facts->format.length * sizeof *facts->centre;
    struct view centre = job_scratch(job, bytes);
    job_send(job, centre, facts->centre, bytes);
    return centre;
}

static void tile(struct job *job, const struct row_range *range, const struct tiled_rows *tiled) {
    const struct row_format *format = &range->facts->format;
    const struct program *program = vector_encoder(job);
    struct view centre = send_centre(job, range->facts);
    struct view measures = job_scratch(job, range->count * sizeof(cl_float2));
    struct view keys = job_scratch(job, range->count * sizeof(uint32_t));
    size_t step = rows_per_launch(job, program, range->count, format->length * sizeof(float));

    for (size_t first = 0; first < range->count && job_pace(job); first += step)
        LAUNCH(job, program, "measure_rows",
               groups_for(program, smaller(step, range->count - first)),
               VECTORS(format, range->raw), VIEW(centre), U32(first), U32(range->count),
               VIEW(measures), VIEW(keys));
    sort_rows(job, range, keys, keys_needed(range, NORM_KEYS), tiled);
    LAUNCH(job, program, "scale_tiles", groups_for(program, tile_count(tiled)), VIEW(measures),
           VIEW(tiled->ordinals), U32(range->first), U32(tiled->packed.lines), VIEW(tiled->tiles));

    size_t lines = round_up(tiled->packed.lines, GROUP_LINES);
    for (size_t first = 0; first < lines && job_progress(job, first, lines); first += step)
        LAUNCH(job, program, "encode_rows", groups_for(program, smaller(step, lines - first)),
               VECTORS(format, range->raw), VIEW(centre), U32(first), VIEW(tiled->ordinals),
               U32(range->first), PACKED(tiled->packed), VIEW(tiled->tiles));
}

void normalise_queries(struct job *job, const struct query_lines *lines,
                       struct coded_queries *coded) {
    const struct program *program = vector_encoder(job);
    const struct raw_queries *queries = lines->queries;
    size_t steps = lines->count * divide_up(queries->format.length, LANES);
    coded->units = job_scratch(job, steps * sizeof(cl_float8));
    coded->unit_scales = job_scratch(job, lines->count * sizeof(float));
    LAUNCH(job, program, "normalise_queries", groups_for(program, steps),
           VECTORS(&queries->format, queries->rows), VIEW(lines->members_on_device),
           U32(lines->count), VIEW(coded->units), VIEW(coded->unit_scales));
}

static struct coded_queries code_queries(struct job *job, const struct index_facts *facts,
                                         const struct query_lines *lines) {
    const struct program *program = vector_encoder(job);
    struct packed shape = packed_shape(lines->count, 1, facts->format.length);
    size_t padded = round_up(lines->count, GROUP_LINES);
    struct coded_queries coded = {.packed =
                                      packed_place(shape, job_scratch(job, packed_bytes(shape)))};
    coded.terms = job_scratch(job, padded * sizeof(cl_float4));
    struct view centre = send_centre(job, facts);
    normalise_queries(job, lines, &coded);
    LAUNCH(job, program, "encode_queries", padded, VIEW(coded.units), VIEW(coded.unit_scales),
           U32(facts->format.length), VIEW(centre), PARAMETERS(lines->scoring),
           F32(lines->are_small ? SMALL_QUERY_LEVELS : ROW_LEVELS), PACKED(coded.packed),
           VIEW(coded.terms));
    return coded;
}

const struct coding byte_coding = {
    .line_bytes = line_bytes, .tile = tile, .code_queries = code_queries};
