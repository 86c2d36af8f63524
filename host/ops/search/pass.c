/* How a pass is launched.
 *
 * For the best k, tiles are taken in a scattered order, in rounds that each cover several times
 * what came before. What was seen is then a fair sample, and its k-th best lets only a few times k
 * hits through in the next round. The host waits only at the end. */
#include "problem.h"

#include <string.h>

/* Longer rounds mean more hits to score and sort, and shorter ones more launches. */
static size_t growth(size_t k, size_t queries) {
    size_t hits = size_product(k, queries);
    return hits <= 256 && k <= 32 ? 32 : hits <= 64 * KIB && k <= 256 ? 8 : 4;
}

/* Similar rows share tiles, so a round can bring a few tiles of hits whatever k is. */
size_t top_k_capacity(size_t k, size_t queries) {
    return larger(size_product(k, 2 * growth(k, queries)), queries <= 4 * KIB ? 8 * KIB : 2 * KIB);
}

static size_t common_divisor(size_t a, size_t b) {
    while (b != 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Steps of the golden ratio spread any run of turns evenly over the tiles. */
static size_t scattering_stride(size_t tiles) {
    size_t stride = larger((size_t)(0.6180339887 * (double)tiles), 1);
    while (common_divisor(stride, tiles) != 1)
        stride++;
    return stride;
}

struct launch {
    const struct pass *pass;
    struct packed queries;
    struct view states, lists;
    size_t stride;
};

static size_t count_slices(const struct job *job, const struct launch *launch, size_t across,
                           size_t turns) {
    const struct needs *needs = &job->program->variant->needs;
    size_t resident = (size_t)job->device->info.compute_units * (needs->hopper ? 1
                                                                 : needs->ptx  ? 2
                                                                               : 16);
    size_t groups = resident * (launch->pass->skips_tiles ? 4 : 1);
    /* Where groups cannot all run abreast, a slice must stay in the cache until the last has come.
     */
    if (4 * across > resident)
        groups = larger(
            groups,
            across * divide_up(turns * TILE_ROWS * packed_line_bytes(launch->queries), 8 * MIB));
    return smaller(larger(round_up(groups, resident) / across, 1), turns);
}

static void scan(struct job *job, const struct launch *launch, size_t first_turn, size_t end_turn) {
    const struct pass *pass = launch->pass;
    const struct segment *segment = pass->segment;
    size_t turn_steps = pass->count * TILE_ROWS * packed_line_bytes(launch->queries) / 2;
    size_t most = larger(job_launch_steps(job) / turn_steps, 1);
    for (size_t turns = 0; first_turn < end_turn && job_ok(job); first_turn += turns) {
        size_t across = divide_up(pass->count, job_geometry(job)->tile_m);
        turns = smaller(end_turn - first_turn, most);
        LAUNCH(job, "scan", across * count_slices(job, launch, across, turns),
               PACKED(launch->queries), PACKED(segment->rows), VIEW(segment->row_numbers),
               VIEW(segment->tiles), VIEW(launch->states), VIEW(launch->lists),
               U32(pass->metric == BITMILL_HAMMING ? pass->format->bits : 0), U32(launch->stride),
               U32(first_turn), U32(turns));
    }
}

/* In the first round nearly every pair is a hit, which is a tensor-core scan's slow case. */
static void scan_first_round(struct job *job, const struct launch *launch, size_t turns) {
    const struct variant *portable = &search_operation.variants[search_operation.variant_count - 1];
    struct program *caller =
        job_borrow(job, &search_operation, job->variant->needs.ptx ? portable : job->variant, NULL);
    scan(job, launch, 0, turns);
    job->program = caller;
}

static void select_hits(struct job *job, const struct launch *launch, struct view delivered) {
    const struct pass *pass = launch->pass;
    LAUNCH(job, "select_hits", pass->count, VIEW(launch->states), VIEW(launch->lists), U32(pass->k),
           VIEW(delivered), VIEW(view_at(launch->states, pass->count * sizeof *pass->states)));
}

static void scan_in_rounds(struct job *job, const struct launch *launch) {
    const struct pass *pass = launch->pass;
    size_t tiles = tile_count(pass->segment),
           seen = smaller(divide_up(pass->k + 1, TILE_ROWS), tiles);
    size_t factor = growth(pass->k, pass->count);
    scan_first_round(job, launch, seen);
    while (seen < tiles) {
        /* A short last round would not repay its launches. */
        size_t end = 4 * tiles <= 5 * factor * seen ? tiles : factor * seen;
        select_hits(job, launch, (struct view){0});
        scan(job, launch, seen, end);
        seen = end;
    }
}

uint64_t *run_pass(struct job *job, const struct pass *pass) {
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
    struct view delivered = job_scratch(
        job, (pass->k ? smaller(places, pass->count * pass->k) : places) * sizeof(uint64_t));
    size_t kept_mark = job_mark(job);
    struct launch launch = {pass,
                            .stride = pass->k ? scattering_stride(tile_count(pass->segment)) : 1};
    launch.states = job_update(job, (bitmill_output){.host = pass->states}, span(0, state_bytes));
    launch.lists = job_scratch(job, places * sizeof(uint64_t));
    launch.queries = packed_place(shape, job_scratch(job, packed_bytes(shape)));

    arrange_rows(job, pass->format, pass->raw, order, launch.queries);
    if (pass->tightens)
        scan_in_rounds(job, &launch);
    else
        scan(job, &launch, 0, tile_count(pass->segment));
    if (places > 0)
        select_hits(job, &launch, delivered);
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
