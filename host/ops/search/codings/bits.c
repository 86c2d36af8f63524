/* Rows of bits are tiled in order of weight. */
#include "bits.h"

static const struct variant variants[] = {
    {.name = "cpu", .source = "search/rows.cl", .geometry = {.group = 128}, .audience = FOR_CPUS},
    {.name = "portable", .source = "search/rows.cl", .geometry = {.group = 128}},
};

const struct operation search_rows_helper = {"search-rows", variants, COUNT_OF(variants),
                                             .helps = "search"};

#define RAW(format, raw)                                                                           \
    VIEW((raw).view), U64((raw).pitch), U32(row_bytes_of(format)), U32(last_byte_mask(format))

struct view weigh_bits(struct job *job, const struct row_format *format, struct raw_rows raw) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    struct view weights = job_scratch(job, raw.count * sizeof(uint32_t));
    size_t step = rows_per_launch(job, program, raw.count, row_bytes_of(format));
    for (size_t first = 0; first < raw.count && job_pace(job); first += step)
        LAUNCH(job, program, "weigh", groups_for(program, smaller(step, raw.count - first)),
               RAW(format, raw), U32(first), U32(raw.count), VIEW(weights));
    return weights;
}

void arrange_bits(struct job *job, const struct row_format *format, struct raw_rows raw,
                  struct view order, size_t base, struct packed to) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    size_t lines = round_up(to.lines, GROUP_LINES);
    size_t step = rows_per_launch(job, program, lines, packed_line_bytes(to));
    for (size_t first = 0; first < lines && job_progress(job, first, lines); first += step)
        LAUNCH(job, program, "arrange", groups_for(program, smaller(step, lines - first)),
               RAW(format, raw), U32(first), VIEW(order), U32(base), PACKED(to));
}

void extract_bits(struct job *job, const struct row_format *format, const struct tiled_rows *from,
                  struct view wanted, size_t base, struct raw_rows to) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    size_t chunks = divide_up(row_bytes_of(format), CHUNK_BYTES);
    size_t step = rows_per_launch(job, program, to.count, row_bytes_of(format));
    for (size_t first = 0; first < to.count && job_pace(job); first += step)
        LAUNCH(job, program, "extract",
               groups_for(program, smaller(step, to.count - first) * chunks), PACKED(from->packed),
               VIEW(from->positions), VIEW(wanted), U32(base), U32(first), U32(to.count),
               VIEW(to.view), U32(row_bytes_of(format)));
}

void gather_raw(struct job *job, struct raw_rows from, size_t row_bytes, struct view wanted,
                size_t base, struct raw_rows to) {
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    size_t chunks = divide_up(row_bytes, CHUNK_BYTES);
    size_t step = rows_per_launch(job, program, to.count, row_bytes);
    for (size_t first = 0; first < to.count && job_pace(job); first += step)
        LAUNCH(job, program, "gather",
               groups_for(program, smaller(step, to.count - first) * chunks), VIEW(from.view),
               U64(from.pitch), U32(row_bytes), VIEW(wanted), U32(base), U32(first), U32(to.count),
               VIEW(to.view));
}

static void tile(struct job *job, const struct row_range *range, const struct tiled_rows *tiled) {
    const struct row_format *format = &range->facts->format;
    sort_rows(job, range, weigh_bits(job, format, range->raw), format->length + 1, tiled);
    arrange_bits(job, format, range->raw, tiled->ordinals, range->first, tiled->packed);
    const struct program *program = job_helper(job, &search_rows_helper, NULL);
    LAUNCH(job, program, "describe_tiles", groups_for(program, tile_count(tiled)),
           PACKED(tiled->packed), VIEW(tiled->ordinals), VIEW(tiled->tiles));
}

static struct coded_queries code_queries(struct job *job, const struct index_facts *facts,
                                         const struct query_lines *lines) {
    struct packed shape = packed_shape(lines->count, 1, row_bytes_of(&facts->format));
    struct packed packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    arrange_bits(job, &facts->format, lines->queries->rows, lines->members_on_device, 0, packed);
    return (struct coded_queries){.packed = packed};
}

const struct coding bit_coding = {
    .line_bytes = row_bytes_of, .has_positions = true, .tile = tile, .code_queries = code_queries};
