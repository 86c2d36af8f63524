#include "launch.h"

#include "plan.h"
#include "tables.h"

const struct row_set no_rows = {0};

void open_pass(struct job *job, const struct request *request, struct pass *pass) {
    pass->scan = choose_scan(job, request, pass->count);
    pass->select = choose_select(job, request, pass->scan, request->scoring.kernel, pass->count);
    pass->lists = job_scratch(job, pass->places * sizeof(uint64_t));
    pass->states = job_scratch(job, pass->count * sizeof *pass->first_states);
    job_send(job, pass->states, pass->first_states, pass->count * sizeof *pass->first_states);
    if (pass->members) {
        pass->member_list = job_scratch(job, pass->count * sizeof *pass->members);
        job_send(job, pass->member_list, pass->members, pass->count * sizeof *pass->members);
    }
}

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
    return round.has_thresholds ? pass->scan : choose_first_scan(job, request, pass->scan);
}

void scan_round(struct job *job, const struct request *request, struct pass *pass,
                const struct row_set *rows, struct round round) {
    const struct program *program = scan_program(job, request, pass, rows, round);
    if (!job_ok(job))
        return;
    struct scan_grid grid = {.query_blocks = divide_up(pass->count, program->geometry.tile_m),
                             .tile_bytes = TILE_ROWS * packed_line_bytes(rows->tiled.packed),
                             .resident_groups = resident_groups(job, program),
                             .is_uneven = request->scoring.has_bands};
    size_t turn_bytes = pass->count * pass->encoded.packed.planes * grid.tile_bytes;
    size_t most_turns = job_launch_items(job, program, scan_steps(program->variant, turn_bytes));
    for (size_t turn = round.first_turn; turn < round.end_turn && job_ok(job); turn += grid.turns) {
        grid.turns = smaller(round.end_turn - turn, most_turns);
        size_t groups = grid.query_blocks * slice_count(grid);
#define ROUND U32(turn), U32(turn + grid.turns), U32(round.tile_step)
        if (rows->is_raw)
            LAUNCH(job, program, "scan", groups, SEARCH(request, pass, rows), ROUND,
                   SCORER(request, pass, rows));
        else
            LAUNCH(job, program, "scan", groups, SEARCH(request, pass, rows), ROUND);
        job_progress(job, turn + grid.turns, tile_count(&rows->tiled));
    }
    pass->has_new_hits = true;
}

size_t lists_at_a_time(const struct job *job, const struct request *request,
                       const struct pass *pass, size_t steps_per_hit) {
    return lists_per_launch(job_launch_steps(job), request->list_k, pass->count, pass->places,
                            steps_per_hit);
}

void launch_on_lists(struct job *job, const struct request *request, const struct pass *pass,
                     const struct row_set *rows, const char *kernel, size_t keep, size_t setting,
                     bool with_top_candidates) {
    const struct geometry *geometry = &pass->select->geometry;
    size_t sample_size = threshold_sample_size(keep, geometry->group, geometry->steps);
    size_t step = lists_at_a_time(job, request, pass, STEPS_PER_SORTED_HIT);
    struct view top_states = with_top_candidates ? pass->top_states : (struct view){0};
    struct view top_candidates = with_top_candidates ? pass->top_candidates : (struct view){0};
    for (size_t first = 0; first < pass->count; first += step)
        LAUNCH(job, pass->select, kernel, smaller(step, pass->count - first),
               SEARCH(request, pass, rows), U32(first), U32(keep), U32(sample_size), U32(setting),
               VIEW(top_states), VIEW(top_candidates));
}

void update_thresholds(struct job *job, const struct request *request, struct pass *pass,
                       const struct row_set *rows, size_t keep) {
    launch_on_lists(job, request, pass, rows, "update_thresholds", keep, false, false);
    pass->has_new_hits = false;
}

void write_results(struct job *job, const struct request *request, struct pass *pass) {
    /* A single item picks the best k as it sorts, but a group sorts the whole list. */
    size_t group = pass->select->geometry.group;
    if (request->k && group > 1 && pass->has_new_hits &&
        likely_hits(request->list_k, pass->count, pass->places) > group)
        update_thresholds(job, request, pass, &no_rows, request->k);

    struct result_buffer results = pass->results;
    struct view used = {0};
    if (!results.pitch) {
        used = job_scratch(job, sizeof(uint32_t));
        job_zero(job, used, sizeof(uint32_t));
    }
    bitmill_score missing = request->metric->missing.of_bits.score;
    size_t step = lists_at_a_time(job, request, pass, STEPS_PER_SORTED_HIT);
    for (size_t first = 0; first < pass->count && job_pace(job); first += step)
        LAUNCH(job, pass->select, "write_results", smaller(step, pass->count - first),
               SEARCH(request, pass, &no_rows), U32(first), U32(request->k),
               VIEW(pass->member_list), VIEW(results.hits), U32(results.pitch), VIEW(used),
               U32(results.room), U64(pass->shard->first_number),
               PAIR(missing.numerator, missing.denominator));
}
