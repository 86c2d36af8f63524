#include "rounds.h"

#include "plan.h"
#include "scans.h"

/* In the steps of job_launch_steps, which are about a cycle each. */
enum {
    BYTES_PER_STEP = 2,
    TENSOR_BYTES_PER_STEP = 256,
    STEPS_PER_SORTED_HIT = 256
};

#define PAIR(x, y) ((struct kernel_argument){sizeof(cl_uint2), &(cl_uint2){{x, y}}})

void scanner_open(struct scanner *scanner, const struct pass *pass) {
    const struct request *request = pass->request;
    struct job *job = request->job;
    *scanner = (struct scanner){.pass = pass, .scan = choose_scan(request, pass->count)};
    scanner->select = choose_select(request, scanner->scan, pass->count);
    scanner->lists = job_scratch(job, pass->places * sizeof(uint64_t));
    scanner->states = job_scratch(job, pass->count * sizeof *pass->states);
    job_send(job, scanner->states, pass->states, pass->count * sizeof *pass->states);
    if (pass->members) {
        scanner->members = job_scratch(job, pass->count * sizeof *pass->members);
        job_send(job, scanner->members, pass->members, pass->count * sizeof *pass->members);
    }
    struct share outer = job_enter_share(job, 0, 0, 1);
    scanner->queries =
        coding_for(&request->facts->format)
            ->code_queries(job, request->facts, pass->queries, scanner->members, pass->count);
    job_leave_share(job, outer);
}

static void scan(struct scanner *scanner, const struct visit *visit, const struct program *program,
                 size_t first_turn, size_t end_turn, size_t step) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    if (!job_ok(job))
        return;
    struct grid_problem grid = {.query_blocks = divide_up(pass->count, program->geometry.tile_m),
                                .tile_bytes = TILE_ROWS * packed_line_bytes(visit->tiled.packed),
                                .resident_groups = resident_groups(job, program),
                                .is_uneven = pass->request->scoring.has_bands};
    size_t step_bytes = program->variant->tensor_cores ? TENSOR_BYTES_PER_STEP : BYTES_PER_STEP;
    size_t turn_steps = pass->count * grid.tile_bytes / step_bytes;
    size_t most_turns = job_launch_items(job, program, turn_steps);
    for (size_t turn = first_turn; turn < end_turn && job_ok(job); turn += grid.turns) {
        grid.turns = smaller(end_turn - turn, most_turns);
        LAUNCH(job, program, "scan", grid.query_blocks * slice_count(grid), SEARCH(scanner, visit),
               U32(turn), U32(turn + grid.turns), U32(step));
        job_progress(job, turn + grid.turns, tile_count(&visit->tiled));
    }
    scanner->needs_tightening = true;
}

/* How many lists one launch may work through. */
static size_t lists_per_launch(const struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->k, longest = pass->places / pass->count + 1;
    size_t likely = k ? smaller(k * round_growth(k, pass->count), longest) : longest;
    return larger(job_launch_steps(pass->request->job) / (likely * STEPS_PER_SORTED_HIT), 1);
}

static void tighten(struct scanner *scanner, const struct visit *visit, size_t keep) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    const struct geometry *geometry = &scanner->select->geometry;
    size_t shares = tighten_shares(keep, geometry->group, geometry->steps);
    size_t step = smaller(lists_per_launch(scanner), pass->count);
    for (size_t first = 0; first < pass->count && scanner->needs_tightening; first += step)
        LAUNCH(job, scanner->select, "tighten", smaller(step, pass->count - first),
               SEARCH(scanner, visit), U32(first), U32(keep), U32(shares));
    scanner->needs_tightening = false;
}

/* The first tiles of a pass, which it scans without a limit. Only they are known to be a fair
 * sample of the rest of their visit, so only here can it guess. */
static void scan_from_scratch(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->k, tiles = tile_count(&visit->tiled), step = tile_step(tiles);
    size_t growth = round_growth(k, pass->count);
    size_t first_keep = pass->guesses ? guess_hits_to_keep(k, 2, tiles) : k;
    size_t seen = smaller(first_round_turns(first_keep), tiles);
    scan(scanner, visit, choose_first_scan(pass->request, scanner->scan), 0, seen, step);
    while (seen < tiles) {
        size_t end = next_round_end(seen, tiles, growth);
        tighten(scanner, visit, pass->guesses ? guess_hits_to_keep(k, seen, tiles) : k);
        scan(scanner, visit, scanner->scan, seen, end, step);
        seen = end;
    }
}

/* Later tiles are most likely no better than the earlier ones, and their rounds can be long. */
static void scan_with_limit(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->k, tiles = tile_count(&visit->tiled), step = tile_step(tiles);
    size_t growth = round_growth(k, pass->count);
    size_t end = smaller(probing_turns(pass->places / pass->count), tiles);
    bool is_small = visit->tiled.packed.lines <= scanner->rows_seen;
    for (size_t seen = 0; seen < tiles;) {
        tighten(scanner, visit, k);
        scan(scanner, visit, scanner->scan, seen, end, step);
        seen = end;
        end = next_round_end(seen, tiles, is_small ? growth * growth : growth);
    }
}

void scan_tiles(struct scanner *scanner, const struct visit *visit) {
    const struct request *request = scanner->pass->request;
    struct rank cutoff = request->scoring.cutoff;
    if (visit->tiled.packed.lines == 0 || !job_ok(request->job))
        return;
    if (request->scoring.has_bands)
        LAUNCH(request->job, scanner->select, "find_bands",
               divide_up(scanner->pass->count, scanner->select->geometry.group),
               SEARCH(scanner, visit), PAIR(cutoff.numerator, cutoff.denominator));
    if (!request->k)
        scan(scanner, visit, scanner->scan, 0, tile_count(&visit->tiled), 1);
    else if (scanner->rows_seen == 0)
        scan_from_scratch(scanner, visit);
    else
        scan_with_limit(scanner, visit);
    scanner->rows_seen += visit->tiled.packed.lines;
}

static void publish(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    const struct request *request = pass->request;
    struct job *job = request->job;
    const struct visit *none = &(struct visit){0};
    /* One item picks the best k as it sorts, but a group would sort the whole list. */
    if (request->k && scanner->select->geometry.group > 1)
        tighten(scanner, none, request->k);

    struct view used = {0};
    if (!pass->pitch) {
        used = job_scratch(job, sizeof(uint32_t));
        job_zero(job, used, sizeof(uint32_t));
    }
    bitmill_score missing = request->metric->missing.of_bits.score;
    size_t step = smaller(lists_per_launch(scanner), pass->count);
    for (size_t first = 0; first < pass->count && job_pace(job); first += step)
        LAUNCH(job, scanner->select, "publish", smaller(step, pass->count - first),
               SEARCH(scanner, none), U32(first), U32(request->k), VIEW(scanner->members),
               VIEW(pass->answers), U32(pass->pitch), VIEW(used), U32(pass->answer_room),
               U64(pass->shard->first_number), PAIR(missing.numerator, missing.denominator));
}

void scanner_finish(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    if (pass->answers.buffer)
        publish(scanner);
    job_receive_later(pass->request->job, scanner->states, pass->states,
                      pass->count * sizeof *pass->states);
    feed_close(&scanner->feed);
}
