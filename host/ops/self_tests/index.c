/* The self-test of the kernels that tile and move an index's rows. These kernels run before any
 * scan has been built, so no search can test them. Instead, the host checks their output against
 * the input rows, which needs no stored answer. */
#include "index/codes.h"
#include "index/rabitq.h"
#include "self_tests.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = TILE_ROWS + 45,
    LENGTH = 137, /* dimensions, or bytes of bits */
    TILES = 2
};

struct arrays {
    uint8_t noise[ROWS][LENGTH], copies[ROWS][LENGTH];
    float vectors[ROWS][LENGTH], centre[LENGTH];
    struct scale scales[2][ROWS];

    /* The tiled rows, as they are on the device. */
    uint8_t codes[64 * 1024];
    uint32_t ordinals[ROWS], positions[ROWS];
    union word {
        uint32_t bits;
        float value;
    } sums[ROWS], terms[ROWS], tiles[TILES][4];
};

static unsigned pick(const struct operation *table, const struct program *program,
                     const void *problem) {
    (void)table;
    (void)program;
    return problem ? *(const enum row_work *)problem : NO_CASE;
}

static struct raw_rows send_rows(struct job *job, const void *rows, size_t pitch) {
    return (struct raw_rows){job_read_host(job, rows, ROWS * pitch), ROWS, pitch};
}

/* Tiles the segment, and reads the result. False unless each row has exactly one position. */
static bool tile(struct trial_run *trial, const struct index_facts *facts,
                 struct segment *segment) {
    struct arrays *arrays = trial->memory;
    struct job *job = &trial->job;
    struct row_range range = {facts, segment, 0, ROWS, segment->raw};
    struct view memory = job_scratch(job, tiled_bytes(&facts->format, ROWS));
    struct tiled_rows tiled = segment->tiled = tile_rows(job, &range, memory);
    job_receive_later(job, tiled.packed.data, arrays->codes, packed_data_bytes(tiled.packed));
    job_receive_later(job, tiled.packed.sums, arrays->sums, sizeof arrays->sums);
    job_receive_later(job, tiled.terms, arrays->terms, sizeof arrays->terms);
    job_receive_later(job, tiled.tiles, arrays->tiles, sizeof arrays->tiles);
    if (tiled.positions.buffer)
        job_receive_later(job, tiled.positions, arrays->positions, sizeof arrays->positions);
    job_receive(job, tiled.ordinals, arrays->ordinals, sizeof arrays->ordinals);

    bool is_placed[ROWS] = {false};
    for (size_t position = 0; position < ROWS && !trial->is_wrong; position++) {
        uint32_t ordinal = arrays->ordinals[position];
        expect(trial, ordinal < ROWS && !is_placed[ordinal]);
        is_placed[ordinal % ROWS] = true;
    }
    return job_ok(job) && !trial->is_wrong;
}

/* Checks that the line at `position` holds `bits`, padded with zeros. Returns its number of set
 * bits. */
static uint32_t expect_line(struct trial_run *trial, struct packed matrix, size_t position,
                            const uint8_t *bits, size_t bytes) {
    const struct arrays *arrays = trial->memory;
    uint32_t weight = 0;
    for (size_t byte = 0; byte < matrix.chunks * CHUNK_BYTES; byte++) {
        uint8_t given = byte < bytes ? bits[byte] : 0;
        expect(trial, packed_byte(arrays->codes, matrix, 0, position, byte) == given);
        weight += (uint32_t)__builtin_popcount(given);
    }
    return weight;
}

/* Checks tiled rows of bits. cl/search/tile.cl defines the four words that describe each tile. */
static void expect_bits(struct trial_run *trial, struct packed matrix) {
    const struct arrays *arrays = trial->memory;
    for (size_t position = 0; position < ROWS; position++) {
        uint32_t ordinal = arrays->ordinals[position];
        uint32_t weight = expect_line(trial, matrix, position, arrays->noise[ordinal], LENGTH);
        const union word *words = arrays->tiles[position / TILE_ROWS];
        expect(trial, arrays->positions[ordinal] == position);
        expect(trial, arrays->sums[position].bits == weight);
        expect(trial, position == 0 || arrays->sums[position - 1].bits <= weight);
        expect(trial, words[0].bits <= weight && weight <= words[2].bits);
        expect(trial, words[1].bits <= ordinal && ordinal <= words[3].bits);
    }
}

/* Checks the byte codes of vectors. cl/search/vectors/terms.cl defines the four words that describe
 * each tile. */
static void expect_bytes(struct trial_run *trial, struct packed matrix) {
    const struct arrays *arrays = trial->memory;
    const float slack = 1.001F; /* for rounding */
    for (size_t position = 0; position < ROWS; position++) {
        const union word *words = arrays->tiles[position / TILE_ROWS];
        float scale = words[0].value, error = words[1].value;
        float shortest = words[2].value, longest = words[3].value, squares = 0, errors = 0;
        for (size_t i = 0; i < LENGTH; i++) {
            float value = arrays->vectors[arrays->ordinals[position]][i] - arrays->centre[i];
            float left =
                value - scale * (float)(int8_t)packed_byte(arrays->codes, matrix, 0, position, i);
            expect(trial, 2 * fabsf(left) <= scale * slack);
            squares += value * value;
            errors += left * left;
        }
        float sum = arrays->sums[position].value;
        expect(trial, sum <= squares * slack && squares <= sum * slack);
        expect(trial, errors <= error * error * slack);
        expect(trial, shortest * shortest <= squares * slack);
        expect(trial, squares <= longest * longest * slack);
    }
}

static void expect_signs(struct trial_run *trial, const struct index_facts *facts,
                         const struct segment *segment) {
    struct arrays *arrays = trial->memory;
    struct rabitq rabitq = rabitq_open(facts, &trial->job.error);
    struct host_vectors vectors = block_vectors(&facts->format, &segment->block);
    for (size_t position = 0; position < ROWS && job_ok(&trial->job); position++) {
        uint8_t *signs = arrays->copies[0];
        struct row_terms terms = code_row(&rabitq, &vectors, arrays->ordinals[position], signs);
        const union word *words = arrays->tiles[position / TILE_ROWS];
        expect_line(trial, segment->tiled.packed, position, signs, sign_bytes(&facts->format));
        expect(trial, terms.offset <= words[0].value);
        expect(trial, words[2].value <= terms.factor && terms.factor <= words[1].value);
    }
    rabitq_close(&rabitq);
}

/* Copies the rows in a permuted order, and checks the copies. */
static void expect_copies(struct trial_run *trial, const struct row_format *format,
                          const struct segment *segment) {
    struct arrays *arrays = trial->memory;
    struct job *job = &trial->job;
    for (uint32_t i = 0; i < ROWS; i++)
        arrays->ordinals[i] = i * 100 % ROWS;
    struct raw_rows to = {job_scratch(job, sizeof arrays->copies), ROWS, LENGTH};
    copy_rows_on_device(job, format, segment,
                        (struct selection){.count = ROWS, .ordinals = arrays->ordinals}, to);
    job_receive(job, to.view, arrays->copies, sizeof arrays->copies);
    for (size_t i = 0; i < ROWS; i++)
        expect(trial, !memcmp(arrays->copies[i], arrays->noise[arrays->ordinals[i]], LENGTH));
}

/* Finite rows must pass validation, and get the same scales as on the host. A NaN must be
 * rejected. */
static void expect_inspection(struct trial_run *trial, const struct row_format *format,
                              const struct segment *segment) {
    struct arrays *arrays = trial->memory;
    struct job *job = &trial->job;
    struct raw_rows raw = send_rows(job, arrays->vectors, sizeof arrays->vectors[0]);
    if (has_scales(format))
        raw.scales = job_scratch(job, sizeof arrays->scales[0]);
    if (inspect_vectors(job, format, raw, "rows", 0) && has_scales(format)) {
        struct host_vectors vectors = block_vectors(format, &segment->block);
        find_scales(&vectors, arrays->scales[0]);
        job_receive(job, raw.scales, arrays->scales[1], sizeof arrays->scales[1]);
        expect(trial, !memcmp((const char *)arrays->scales[0], (const char *)arrays->scales[1],
                              sizeof arrays->scales[0]));
    }
    job_send(job, view_at(raw.view, sizeof arrays->vectors - sizeof(float)), &(float){NAN},
             sizeof(float));
    if (!job_ok(job))
        return;
    expect(trial, !inspect_vectors(job, format, raw, "rows", 0));
    if (job->error.status == BITMILL_INVALID_ARGUMENT)
        job->error = (bitmill_error){0};
}

static void run(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    struct job *job = &trial->job;
    enum row_work work = trial->number;
    for (size_t i = 0; i < LENGTH; i++) {
        arrays->centre[i] = (float)i / 8;
        for (size_t row = 0; row < ROWS; row++)
            arrays->vectors[row][i] = (float)(arrays->noise[row][i] - 128) * (float)(1 + row % 3);
    }
    struct index_facts facts = {
        .format = {BITMILL_ELEMENT_FLOAT32, LENGTH,
                   .metric = work == INSPECTING_FOR_COSINE ? BITMILL_COSINE : BITMILL_L2,
                   .code_bits = work == TILING_SIGNS ? 1 : 8},
        .centre = arrays->centre};
    struct segment segment = {
        .block = {ROWS, .rows = (char *)arrays->vectors, .pitch = sizeof arrays->vectors[0]}};
    switch (work) {
    case TILING_BITS:
    case EXTRACTING_BITS:
        facts.format = (struct row_format){BITMILL_ELEMENT_BIT, (size_t)8 * LENGTH};
        segment.raw = send_rows(job, arrays->noise, LENGTH);
        if (tile(trial, &facts, &segment))
            expect_bits(trial, segment.tiled.packed);
        if (work == EXTRACTING_BITS && !trial->is_wrong)
            expect_copies(trial, &facts.format, &segment);
        break;
    case TILING_BYTES:
        segment.raw = send_rows(job, arrays->vectors, sizeof arrays->vectors[0]);
        if (tile(trial, &facts, &segment))
            expect_bytes(trial, segment.tiled.packed);
        break;
    case TILING_SIGNS:
        if (tile(trial, &facts, &segment))
            expect_signs(trial, &facts, &segment);
        break;
    case GATHERING_ROWS:
        facts.format.element = BITMILL_ELEMENT_UINT8;
        segment.raw = send_rows(job, arrays->noise, LENGTH);
        expect_copies(trial, &facts.format, &segment);
        break;
    case INSPECTING_VECTORS:
    case INSPECTING_FOR_COSINE:
        expect_inspection(trial, &facts.format, &segment);
        break;
    }
}

const struct self_test index_self_test = {
    "index",
    {&search_rows_helper, &search_sort_helper, &search_encode_helper, &search_inspect_helper},
    pick,
    run,
    sizeof(struct arrays)};
