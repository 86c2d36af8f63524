/* How a pass is launched.
 *
 * For the best k, the first round takes a few evenly spaced tiles, and each later one fills in
 * between at several times the density. What was seen is then a fair sample of all weights, and its
 * k-th best lets only a few times k hits through in the next round. The host waits only at
 * the end. */
#include "problem.h"

#include <string.h>

/* Longer rounds mean more hits to score and sort, and shorter ones more launches. */
static size_t growth(size_t k, size_t queries) {
    size_t hits = size_product(k, queries);
    return hits <= 256 && k <= 32 ? 64 : hits <= 64 * KIB && k <= 256 ? 8 : 4;
}

/* Similar rows share tiles, so a round can bring a few tiles of hits whatever k is. */
size_t top_k_capacity(size_t k, size_t queries) {
    return larger(size_product(k, 2 * growth(k, queries)), queries <= 4 * KIB ? 8 * KIB : 2 * KIB);
}

static size_t hamming_bits(const struct pass *pass) {
    return pass->metric == BITMILL_HAMMING ? pass->format->bits : 0;
}

struct launch {
    const struct pass *pass;
    struct packed queries;
    struct view states, lists;
    size_t anchor; /* a tile that every round's spacing goes through */
};

static size_t count_slices(const struct job *job, const struct program *program,
                           const struct launch *launch, size_t across, size_t turns) {
    size_t resident = larger(resident_groups(job, program), 1);
    size_t groups = resident * (launch->pass->skips_tiles ? 4 : 1);
    /* Where groups cannot all run abreast, a slice must stay in the cache until the last
     * has come. */
    if (4 * across > resident)
        groups = larger(
            groups,
            across * divide_up(turns * TILE_ROWS * packed_line_bytes(launch->queries), 8 * MIB));
    size_t slices = smaller(larger(round_up(groups, resident) / larger(across, 1), 1), turns);
    return (slices - 1) | 1;
}

/* Scans the tiles that are a multiple of `stride` from the anchor, but not of `seen_stride` (if not
 * 0). */
static void scan(struct job *job, const struct program *program, const struct launch *launch,
                 size_t stride, size_t seen_stride) {
    const struct pass *pass = launch->pass;
    const struct segment *segment = pass->segment;
    size_t turn_steps = pass->count * TILE_ROWS * packed_line_bytes(launch->queries) / 2;
    size_t most = larger(job_launch_steps(job) / larger(turn_steps, 1), 1),
           tiles = tile_count(segment);
    for (size_t first = launch->anchor % stride, turns = 0; first < tiles && job_ok(job);
         first += turns * stride) {
        size_t across = divide_up(pass->count, program->geometry.tile_m);
        turns = smaller(divide_up(tiles - first, stride), most);
        LAUNCH(job, program, "scan", across * count_slices(job, program, launch, across, turns),
               PACKED(launch->queries), PACKED(segment->rows), VIEW(segment->row_numbers),
               VIEW(segment->tiles), VIEW(launch->states), VIEW(launch->lists),
               U32(hamming_bits(pass)), U32(first), U32(stride), U32(turns), U32(seen_stride),
               U32(seen_stride ? launch->anchor % seen_stride : tiles));
    }
}

/* In the first round nearly every pair is a hit, which is a tensor-core scan's slow case. */
static void scan_first_round(struct job *job, const struct program *program,
                             const struct launch *launch, size_t stride) {
    const struct variant *portable = &search_operation.variants[search_operation.variant_count - 1];
    const struct operation scalar_scan = {"search", portable, 1};
    scan(job, program->variant->tensor_cores ? job_helper(job, &scalar_scan, NULL) : program,
         launch, stride, 0);
}

static void select_hits(struct job *job, const struct program *program, const struct launch *launch,
                        size_t k, bool is_last, struct view delivered) {
    const struct pass *pass = launch->pass;
    LAUNCH(job, program, "select_hits", pass->count, VIEW(launch->states), VIEW(launch->lists),
           U32(k), U32(is_last), VIEW(delivered),
           VIEW(view_at(launch->states, pass->count * sizeof *pass->states)));
}

/* How many hits to keep once one tile in `stride` was seen. Only about that share of the best k are
 * among them, so a pass that may guess keeps so many, and six standard deviations more. */
static size_t hits_to_keep(const struct pass *pass, size_t stride) {
    size_t expected = pass->k / stride + 1, deviation = 1;
    while (deviation * deviation < expected)
        deviation++;
    return pass->guesses ? smaller(expected + 6 * deviation + 10, pass->k) : pass->k;
}

/* The widest spacing that gives a limit. A power of the growth saves a round, if it is cheap. */
static size_t first_stride(const struct pass *pass, size_t factor) {
    size_t tiles = tile_count(pass->segment), stride = 1, power = 1;
    while (stride < tiles &&
           divide_up(tiles, 2 * stride) * TILE_ROWS > hits_to_keep(pass, 2 * stride))
        stride *= 2;
    while (power * factor <= stride)
        power *= factor;
    size_t rows = divide_up(tiles, power) * TILE_ROWS;
    return rows <= pass->states->capacity && rows * pass->count <= MIB ? power : stride;
}

static void scan_in_rounds(struct job *job, const struct program *program,
                           const struct launch *launch) {
    const struct pass *pass = launch->pass;
    size_t factor = growth(pass->k, pass->count), stride = first_stride(pass, factor);
    scan_first_round(job, program, launch, stride);
    for (size_t seen_stride = stride; seen_stride > 1; seen_stride = stride) {
        stride = 1;
        while (stride * factor < seen_stride)
            stride *= factor;
        select_hits(job, program, launch, hits_to_keep(pass, seen_stride), false, (struct view){0});
        scan(job, program, launch, stride, seen_stride);
    }
}

uint64_t *run_pass(struct job *job, const struct program *program, const struct pass *pass) {
    size_t places = 0, mark = job_mark(job), state_bytes = (pass->count + 1) * sizeof *pass->states;
    for (size_t i = 0; i < pass->count; i++) {
        pass->states[i].first = (uint32_t)places;
        places += pass->states[i].capacity;
    }
    /* The extra state's first word counts the hits that are delivered. */
    pass->states[pass->count] = (struct query_state){0};
    struct packed shape = packed_shape(pass->count, 1, divide_up(pass->format->bits, 8));
    struct view order = job_read(job, (bitmill_input){.host = pass->members},
                                 span(0, pass->count * sizeof(uint32_t)));
    size_t most_hits = pass->k ? smaller(places, pass->count * pass->k) : places;
    struct view delivered =
        pass->answers.buffer ? (struct view){0} : job_scratch(job, most_hits * sizeof(uint64_t));
    size_t kept_mark = job_mark(job);
    struct launch launch = {pass, .anchor = tile_count(pass->segment) / 2};
    launch.states = job_update(job, (bitmill_output){.host = pass->states}, span(0, state_bytes));
    launch.lists = job_scratch(job, places * sizeof(uint64_t));
    launch.queries = packed_place(shape, job_scratch(job, packed_bytes(shape)));

    arrange_rows(job, pass->format, pass->raw, order, launch.queries);
    if (pass->k)
        scan_in_rounds(job, program, &launch);
    else
        scan(job, program, &launch, 1, 0);
    if (places > 0)
        select_hits(job, program, &launch, pass->k, true, delivered);
    if (pass->answers.buffer)
        LAUNCH(job, program, "publish", pass->count, VIEW(launch.states), VIEW(launch.lists),
               VIEW(order), U32(pass->k), U32(hamming_bits(pass)), VIEW(pass->answers));
    if (pass->meanwhile && job_ok(job) && OPENCL(&job->error, clFlush, job->queue))
        pass->meanwhile(pass->user);
    job_release(job, kept_mark);

    uint32_t total = 0;
    memcpy(&total, &pass->states[pass->count], sizeof total);
    uint64_t *hits = job_ok(job) ? allocate(&job->error, total, sizeof *hits) : NULL;
    job_receive(job, delivered, hits, total * sizeof *hits);
    job_release(job, mark);
    return hits;
}
