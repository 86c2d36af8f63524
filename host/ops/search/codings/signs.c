/* Vectors as one bit to a dimension. The host makes the codes, and the device tiles them as it does
 * rows of bits, but by their terms. */
#include "bits.h"
#include "vectors.h"

#include "parallel.h"
#include "search/vectors/rabitq.h"
#include "search/vectors/score.h"

#include <stdlib.h>

enum {
    KEYS = 1 << 16,
    ROTATION_COST = 8 /* a vector takes so many times longer to code than to survey */
};

static size_t line_bytes(const struct row_format *format) {
    return rotated_length(format->length) / 8;
}

static struct row_format as_bits(const struct row_format *format) {
    return (struct row_format){.length = rotated_length(format->length)};
}

struct coder {
    struct rabitq rabitq;
    struct host_vectors vectors;
    uint8_t *lines;
    size_t line_bytes;
    struct row_terms *row_terms;

    const uint32_t *members;
    size_t plane_pitch;
    struct query_terms *query_terms;
};

static struct coder open_coder(struct job *job, const struct index_facts *facts) {
    struct coder coder = {.rabitq.centre = facts->centre, .line_bytes = line_bytes(&facts->format)};
    rotation_open(&coder.rabitq.rotation, facts->format.length, facts->rotation_seed, &job->error);
    return coder;
}

static size_t grain(const struct row_format *format) {
    return divide_up(vector_grain(format), ROTATION_COST);
}

static void code_rows(void *user, size_t first, size_t end) {
    const struct coder *coder = user;
    for (size_t row = first; row < end; row++)
        coder->row_terms[row] =
            code_row(&coder->rabitq, &coder->vectors, row, coder->lines + row * coder->line_bytes);
}

static void code_range(struct job *job, const struct row_range *range, uint8_t *lines,
                       struct row_terms *terms) {
    const struct row_format *format = &range->facts->format;
    struct coder coder = open_coder(job, range->facts);
    size_t step = job_chunk(job, range->count, format->length * sizeof(float));
    for (size_t done = 0; done < range->count && job_progress(job, done, range->count);
         done += step) {
        struct selection part = {.first = range->first + done,
                                 .count = smaller(step, range->count - done)};
        void *copy = NULL;
        coder.vectors = vectors_on_host(job, format, range->segment, part, &copy);
        coder.lines = lines + done * coder.line_bytes;
        coder.row_terms = terms + done;
        if (job_ok(job))
            parallel_for(part.count, grain(format), code_rows, &coder);
        free(copy);
    }
    rotation_close(&coder.rabitq.rotation);
}

/* Rows whose offsets agree in their first 16 bits. */
struct offset_class {
    bool is_used;
    float lowest_factor, highest_factor;
    uint32_t first_key;
};

static struct offset_class *class_of(struct offset_class *classes, struct row_terms terms) {
    return &classes[key_of_float(terms.offset) / KEYS];
}

/* A tile's bound takes its best offset and its best factor, so rows should be alike in both. The
 * classes of offsets that occur share out the keys, and each deals its own by factor. */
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
    uint32_t share = KEYS / (uint32_t)larger(used, 1), next_key = 0;
    for (struct offset_class *class = classes; class < classes + KEYS; class ++) {
        class->first_key = next_key;
        next_key += class->is_used ? share : 0;
    }
    for (size_t row = 0; row < count; row++) {
        const struct offset_class *class = class_of(classes, terms[row]);
        float place = (terms[row].factor - class->lowest_factor) /
                      (class->highest_factor - class->lowest_factor);
        keys[row] = class->first_key +
                    (place > 0 && place <= 1 ? (uint32_t)(place * (float)(share - 1)) : 0);
    }
}

static struct view upload(struct job *job, const void *host, size_t bytes) {
    return job_read(job, (bitmill_input){.host = host}, span(0, bytes));
}

static void tile(struct job *job, const struct row_range *range, const struct tiled_rows *tiled) {
    struct row_format bits = as_bits(&range->facts->format);
    size_t count = range->count, pitch = row_bytes_of(&bits);
    uint8_t *lines = allocate(&job->error, count, pitch);
    struct row_terms *terms = allocate(&job->error, count, sizeof *terms);
    uint32_t *keys = allocate(&job->error, count, sizeof *keys);
    struct offset_class *classes = allocate(&job->error, KEYS, sizeof *classes);
    if (lines && terms && keys && classes) {
        code_range(job, range, lines, terms);
        find_keys(terms, count, classes, keys);
    }

    sort_rows(job, range, upload(job, keys, count * sizeof *keys), keys_needed(range, KEYS), tiled);
    struct raw_rows raw = {
        .view = upload(job, lines, count * pitch), .count = count, .pitch = pitch};
    arrange_bits(job, &bits, raw, tiled->ordinals, range->first, tiled->packed);
    const struct program *program = vector_encoder(job);
    struct view given = upload(job, terms, count * sizeof *terms);
    LAUNCH(job, program, "arrange_terms", groups_for(program, tile_count(tiled)), VIEW(given),
           VIEW(tiled->ordinals), U32(range->first), PACKED(tiled->packed), VIEW(tiled->terms),
           VIEW(tiled->tiles));
    free(lines);
    free(terms);
    free(keys);
    free(classes);
}

static void code_lines(void *user, size_t first, size_t end) {
    const struct coder *coder = user;
    for (size_t line = first; line < end; line++)
        coder->query_terms[line] = code_query(
            &coder->rabitq, &coder->vectors, coder->members ? coder->members[line] : line,
            coder->lines + line * coder->line_bytes, coder->plane_pitch);
}

static struct coded_queries code_queries(struct job *job, const struct index_facts *facts,
                                         const struct query_lines *lines) {
    struct coded_queries coded = {0};
    normalise_queries(job, lines, &coded);

    struct coder coder = open_coder(job, facts);
    coder.vectors = queries_on_host(job, lines->queries);
    coder.members = lines->members;
    coder.plane_pitch = lines->count * coder.line_bytes;
    coder.lines = allocate(&job->error, QUERY_PLANES, coder.plane_pitch);
    coder.query_terms = allocate(&job->error, lines->count, sizeof *coder.query_terms);
    if (job_ok(job))
        parallel_for(lines->count, grain(&facts->format), code_lines, &coder);

    struct row_format bits = as_bits(&facts->format);
    struct packed shape = packed_shape(lines->count, QUERY_PLANES, coder.line_bytes);
    struct view planes = upload(job, coder.lines, QUERY_PLANES * coder.plane_pitch);
    coded.terms = upload(job, coder.query_terms, lines->count * sizeof *coder.query_terms);
    coded.packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    for (size_t plane = 0; plane < QUERY_PLANES; plane++) {
        struct raw_rows raw = {.view = view_at(planes, plane * coder.plane_pitch),
                               .count = lines->count,
                               .pitch = coder.line_bytes};
        struct packed one = coded.packed;
        one.data = view_at(one.data, plane * packed_data_bytes(shape) / QUERY_PLANES);
        arrange_bits(job, &bits, raw, (struct view){0}, 0, one);
    }
    free(coder.lines);
    free(coder.query_terms);
    rotation_close(&coder.rabitq.rotation);
    return coded;
}

const struct coding sign_coding = {.line_bytes = line_bytes,
                                   .term_bytes = sizeof(float),
                                   .codes_on_host = true,
                                   .tile = tile,
                                   .code_queries = code_queries};
