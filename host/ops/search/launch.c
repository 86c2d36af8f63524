#include "launch.h"

#include "tables.h"

#include <stdlib.h>
#include <string.h>

const struct row_set no_rows = {0};

/* ---- The inputs of a pass ---- */

/* Some memory on the host, and where to note its place on the device. */
struct input {
    const void *host;
    size_t bytes;
    struct view *view;
};

/* Sends the inputs to one buffer, with room for `extra_bytes` behind the last. Small inputs go in
 * one command. Each starts at a multiple of BUFFER_ALIGNMENT. */
static void send_inputs(struct job *job, const struct input *inputs, size_t count,
                        size_t extra_bytes) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total = round_up(total, BUFFER_ALIGNMENT) + inputs[i].bytes;
    struct view buffer = job_scratch(job, total + extra_bytes);
    char *joined =
        total <= 3 * small_copy_bytes(job->device) ? allocate(&job->error, total, 1) : NULL;
    for (size_t i = 0, at = 0; i < count && job_ok(job);
         at = round_up(at + inputs[i++].bytes, BUFFER_ALIGNMENT)) {
        if (inputs[i].bytes == 0)
            continue;
        *inputs[i].view = view_at(buffer, at);
        if (joined)
            memcpy(joined + at, inputs[i].host, inputs[i].bytes);
        else
            job_send(job, *inputs[i].view, inputs[i].host, inputs[i].bytes);
    }
    if (joined)
        job_send(job, buffer, joined, total);
    free(joined);
}

/* Queries that are still on the host become two inputs. Returns memory to free once those are sent.
 */
static void *add_raw_queries(struct job *job, struct pass *pass, struct input inputs[2]) {
    const struct host_vectors *queries = &pass->queries->on_host;
    size_t scale_count = has_scales(&queries->format) ? queries->count : 0;
    struct scale *scales = allocate(&job->error, scale_count, sizeof *scales);
    if (scales && scale_count)
        find_scales(queries, scales);
    inputs[0] =
        (struct input){queries->at, rows_extent(&queries->format, queries->count, queries->pitch),
                       &pass->raw_queries.view};
    inputs[1] = (struct input){scales, scale_count * sizeof *scales, &pass->raw_queries.scales};
    return scales;
}

/* The same where only their fp32 form is needed. The host then spares the device a launch. */
static void *add_unit_queries(struct job *job, struct pass *pass, struct input inputs[2]) {
    const struct host_vectors *queries = &pass->queries->on_host;
    size_t length = round_up(queries->format.length, LANES);
    float *units = allocate(&job->error, pass->count * (length + 1), sizeof *units);
    float *scales = units ? units + pass->count * length : NULL;
    for (size_t i = 0; units && i < pass->count; i++)
        scales[i] =
            write_unit_vector(queries, pass->members ? pass->members[i] : i, units + i * length);
    inputs[0] = (struct input){units, pass->count * length * sizeof *units, &pass->encoded.units};
    inputs[1] = (struct input){scales, pass->count * sizeof *scales, &pass->encoded.unit_scales};
    return units;
}

void open_pass(struct job *job, const struct request *request, struct pass *pass) {
    const struct index_facts *facts = request->facts;
    pass->scan = choose_scan(job, request, pass->strategy, pass->count);
    pass->select = choose_select(job, request, pass->scan, request->scoring.kernel, pass->count);
    pass->lists = job_scratch(job, larger(pass->padded_places, 1) * sizeof(uint64_t));
    pass->raw_queries = pass->queries->rows;

    bool needs_centre = request->scoring.kernel == VECTOR_KERNEL && !reads_no_codes(pass->strategy);
    size_t state_bytes = pass->count * sizeof *pass->first_states;
    uint32_t *mask_starts =
        pass->filters ? allocate(&job->error, pass->count, sizeof *mask_starts) : NULL;
    if (mask_starts)
        pass->masks = send_filters(job, pass->filters, pass->count, mask_starts);
    struct input inputs[] = {
        [2] = {pass->members, pass->members ? pass->count * sizeof *pass->members : 0,
               &pass->member_list},
        {facts->centre, needs_centre ? facts->format.length * sizeof *facts->centre : 0,
         &pass->centre},
        {mask_starts, mask_starts ? pass->count * sizeof *mask_starts : 0, &pass->mask_starts},
        {&(uint32_t){0}, sizeof(uint32_t), &pass->used},
        {pass->first_states, state_bytes, &pass->states},
    };
    void *memory = NULL;
    if (!pass->raw_queries.view.buffer)
        memory = reads_no_codes(pass->strategy) ? add_unit_queries(job, pass, inputs)
                                                : add_raw_queries(job, pass, inputs);
    size_t table_hits = pass->results.follows_states ? pass->count * pass->results.pitch : 0;
    send_inputs(job, inputs, COUNT_OF(inputs), table_hits * sizeof(any_hit));
    free(memory);
    free(mask_starts);
    if (pass->results.follows_states)
        pass->results.hits = view_at(pass->states, state_bytes);
}

/* ---- Scans ---- */

void find_bands(struct job *job, const struct request *request, const struct pass *pass,
                const struct row_set *rows) {
    struct rank cutoff = request->scoring.cutoff;
    LAUNCH(job, pass->select, "find_bands", groups_for(pass->select, pass->count),
           SEARCH(request, pass, rows), PAIR(cutoff.numerator, cutoff.denominator));
}

static const struct program *scan_program(struct job *job, const struct request *request,
                                          const struct pass *pass, const struct row_set *rows,
                                          struct round round) {
    if (rows->is_raw)
        return choose_direct_scan(job, request, pass->scan, pass->count);
    return round.has_thresholds || pass->scores.buffer
               ? pass->scan
               : choose_first_scan(job, request, pass->scan);
}

static void launch_scans(struct job *job, const struct request *request, const struct pass *pass,
                         const struct row_set *rows, struct round round) {
    const struct program *program = scan_program(job, request, pass, rows, round);
    if (!job_ok(job))
        return;
    struct scan_grid grid = {.query_blocks = divide_up(pass->count, program->geometry.tile_m),
                             .tile_bytes = TILE_ROWS * packed_line_bytes(rows->tiled.packed),
                             .resident_groups = resident_groups(job, program),
                             .is_uneven = request->scoring.has_bands};
    size_t turn_steps =
        scan_steps(job->device, program->variant, pass->count * pass->encoded.packed.planes,
                   grid.tile_bytes, request->scoring.kernel != VECTOR_KERNEL);
    size_t most_turns = job_launch_items(job, program, turn_steps);
    for (size_t turn = round.first_turn; turn < round.end_turn && job_ok(job); turn += grid.turns) {
        grid.turns = smaller(round.end_turn - turn, most_turns);
        size_t groups = grid.query_blocks * slice_count(grid);
#define ROUND U32(turn), U32(turn + grid.turns), U32(round.tile_step)
        if (rows->is_raw)
            LAUNCH(job, program, "scan", groups, SEARCH(request, pass, rows), ROUND,
                   SCORER(request, pass, rows));
        else if (pass->scores.buffer)
            LAUNCH(job, program, "scan", groups, SEARCH(request, pass, rows), ROUND, MATRIX(pass));
        else
            LAUNCH(job, program, "scan", groups, SEARCH(request, pass, rows), ROUND);
        job_limit_backlog(job, job_launch_steps(job) / most_turns * grid.turns);
        job_progress(job, turn + grid.turns, tile_count(&rows->tiled));
    }
}

void scan_round(struct job *job, const struct request *request, struct pass *pass,
                const struct row_set *rows, struct round round) {
    size_t seen = pass->rows_seen + round.first_turn * TILE_ROWS;
    if (rows->heads && seen >= rows->heads->plan.first_row) {
        struct pass with_heads = *pass;
        struct row_set heads = *rows;
        with_heads.encoded = pass->encoded_heads;
        heads.tiled = rows->heads->heads.tiled;
        launch_scans(job, request, &with_heads, &heads, round);
        pass->has_loose_bounds = true;
    } else {
        launch_scans(job, request, pass, rows, round);
    }
    pass->has_new_hits = true;
}

/* ---- The lists ---- */

size_t hits_per_list(const struct request *request, const struct pass *pass) {
    size_t hits = likely_hits(request, pass->strategy, pass->count, pass->shard->rows,
                              pass->places / pass->count);
    return pass->heads ? larger(hits, (size_t)planned_list_length(pass->shard)) : hits;
}

size_t groups_per_launch(const struct job *job, size_t group_steps) {
    return larger(job_launch_steps(job) / larger(group_steps, 1),
                  4 * (size_t)job->device->info.compute_units);
}

bool next_lists(struct job *job, const struct request *request, const struct pass *pass,
                size_t steps_per_hit, struct list_range *range) {
    /* A cutoff's lists are mostly far shorter than their capacity, which is all that is known. */
    size_t hits = hits_per_list(request, pass);
    size_t list_steps = (request->list_k ? hits : divide_up(hits, 8)) * steps_per_hit;
    job_limit_backlog(job, range->count * list_steps);
    range->first += range->count;
    range->count = smaller(groups_per_launch(job, list_steps), pass->count - range->first);
    return range->count > 0 && job_pace(job);
}

size_t sample_size_for(const struct pass *pass, size_t keep) {
    return threshold_sample_size(keep, pass->select->geometry.group, pass->select->geometry.steps);
}

void update_thresholds(struct job *job, const struct request *request, struct pass *pass,
                       size_t keep, bool drops_overflow) {
    LAUNCH_ON_LISTS(job, request, pass, &no_rows, STEPS_PER_SORTED_HIT, "update_thresholds",
                    U32(keep), U32(sample_size_for(pass, keep)), U32(drops_overflow));
    pass->has_new_hits = false;
}

cl_uint2 missing_score(const struct request *request, const struct pass *pass) {
    bitmill_score missing = request->metric->missing.of_bits.score;
    if (pass->results.scores.buffer && request->args.metric == BITMILL_HAMMING)
        missing.numerator = INT32_MAX;
    return (cl_uint2){{missing.numerator, missing.denominator}};
}

void write_results(struct job *job, const struct request *request, struct pass *pass) {
    /* A single item picks the best k as it sorts, but a group sorts the whole list. */
    size_t group = pass->select->geometry.group;
    if (request->k && group > 1 && pass->has_new_hits && hits_per_list(request, pass) > group)
        update_thresholds(job, request, pass, request->k, false);
    LAUNCH_ON_LISTS(job, request, pass, &no_rows, STEPS_PER_SORTED_HIT, "write_results",
                    RESULTS(request, pass, true));
}
