#include "rounds.h"

#include "lists.h"
#include "plan.h"
#include "scans.h"

/* In the steps of job_launch_steps, which are about a cycle each. */
enum {
    BYTES_PER_STEP = 2,
    TENSOR_BYTES_PER_STEP = 256
};

static const struct program *scan_for(const struct scanner *scanner, const struct visit *visit,
                                      bool has_limit) {
    const struct pass *pass = scanner->pass;
    if (visit->is_direct)
        return choose_direct_scan(pass->request, scanner->scan, pass->count);
    return has_limit ? scanner->scan : choose_first_scan(pass->request, scanner->scan);
}

struct round {
    size_t first_turn, end_turn, tile_step;
    bool has_limit;
};

static void scan(struct scanner *scanner, const struct visit *visit, struct round round) {
    const struct pass *pass = scanner->pass;
    struct job *job = pass->request->job;
    const struct program *program = scan_for(scanner, visit, round.has_limit);
    if (!job_ok(job))
        return;
    struct grid_problem grid = {.query_blocks = divide_up(pass->count, program->geometry.tile_m),
                                .tile_bytes = TILE_ROWS * packed_line_bytes(visit->tiled.packed),
                                .resident_groups = resident_groups(job, program),
                                .is_uneven = pass->request->scoring.has_bands};
    size_t step_bytes = program->variant->tensor_cores ? TENSOR_BYTES_PER_STEP : BYTES_PER_STEP;
    size_t turn_bytes = pass->count * scanner->queries.packed.planes * grid.tile_bytes;
    size_t most_turns = job_launch_items(job, program, turn_bytes / step_bytes);
    for (size_t turn = round.first_turn; turn < round.end_turn && job_ok(job); turn += grid.turns) {
        grid.turns = smaller(round.end_turn - turn, most_turns);
        size_t groups = grid.query_blocks * slice_count(grid);
#define ROUND U32(turn), U32(turn + grid.turns), U32(round.tile_step)
        if (visit->is_direct)
            LAUNCH(job, program, "scan", groups, SEARCH(scanner, visit), ROUND,
                   SCORER(scanner, visit));
        else
            LAUNCH(job, program, "scan", groups, SEARCH(scanner, visit), ROUND);
        job_progress(job, turn + grid.turns, tile_count(&visit->tiled));
    }
    scanner->needs_tightening = true;
}

/* The first tiles of a pass, which it scans without a limit. Only they are known to be a fair
 * sample of the rest of their visit, so only here can it guess. */
static void scan_from_scratch(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->list_k, tiles = tile_count(&visit->tiled);
    size_t growth = round_growth(k, pass->count);
    size_t first_keep = pass->guesses ? guess_hits_to_keep(k, 2, tiles) : k;
    size_t first_turns = first_round_turns(first_keep);
    if (scanner->scan->geometry.group > 1 && !scans_bytes(pass))
        first_turns = larger(first_turns, turns_worth_a_round(pass->count));
    struct round round = {.end_turn = smaller(first_turns, tiles), .tile_step = tile_step(tiles)};
    scan(scanner, visit, round);
    while (round.end_turn < tiles) {
        size_t seen = round.end_turn;
        tighten(scanner, visit, pass->guesses ? guess_hits_to_keep(k, seen, tiles) : k);
        round.first_turn = seen;
        round.end_turn = next_round_end(seen, tiles, growth);
        round.has_limit = true;
        scan(scanner, visit, round);
    }
}

/* Later tiles are most likely no better than the earlier ones, and their rounds can be long. */
static void scan_with_limit(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->list_k, tiles = tile_count(&visit->tiled);
    size_t growth = round_growth(k, pass->count);
    if (visit->tiled.packed.lines <= scanner->rows_seen)
        growth *= growth;
    struct round round = {.end_turn = smaller(probing_turns(pass->places / pass->count), tiles),
                          .tile_step = tile_step(tiles),
                          .has_limit = true};
    while (round.first_turn < tiles) {
        tighten(scanner, visit, k);
        scan(scanner, visit, round);
        round.first_turn = round.end_turn;
        round.end_turn = next_round_end(round.first_turn, tiles, growth);
    }
}

void scan_tiles(struct scanner *scanner, const struct visit *visit) {
    const struct request *request = scanner->pass->request;
    struct rank cutoff = request->scoring.cutoff;
    if (visit->tiled.packed.lines == 0 || !job_ok(request->job))
        return;
    if (request->scoring.has_bands)
        LAUNCH(request->job, scanner->select, "find_bands",
               groups_for(scanner->select, scanner->pass->count), SEARCH(scanner, visit),
               PAIR(cutoff.numerator, cutoff.denominator));
    struct round whole = {.end_turn = tile_count(&visit->tiled), .tile_step = 1, .has_limit = true};
    if (!request->list_k)
        scan(scanner, visit, whole);
    else if (scanner->rows_seen == 0)
        scan_from_scratch(scanner, visit);
    else
        scan_with_limit(scanner, visit);
    if (scans_bytes(scanner->pass))
        settle_hits(scanner, visit);
    scanner->rows_seen += visit->tiled.packed.lines;
}
