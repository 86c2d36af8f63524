#include "rounds.h"

#include "plan.h"
#include "rescoring.h"
#include "scans.h"

/* In the steps of job_launch_steps, which are about a cycle each. */
enum {
    BYTES_PER_STEP = 2,
    TENSOR_BYTES_PER_STEP = 256,
    STEPS_PER_SORTED_HIT = 256
};

enum {
    FEW_LISTS = 4
};

#define PAIR(x, y) ((struct kernel_argument){sizeof(cl_uint2), &(cl_uint2){{x, y}}})

/* Whether some hits may be provisional. */
static bool scans_bytes(const struct pass *pass) {
    return pass->request->scoring.kernel == VECTOR_KERNEL && !pass->is_direct;
}

/* A pivot lets a few more hits through than were asked for. */
static size_t leader_room(const struct pass *pass) {
    size_t k = pass->request->k;
    return smaller(k + k / 2 + 16, pass->places / pass->count);
}

void scanner_open(struct scanner *scanner, const struct pass *pass) {
    const struct request *request = pass->request;
    struct job *job = request->job;
    *scanner = (struct scanner){.pass = pass, .scan = choose_scan(request, pass->count)};
    scanner->select = choose_select(request, scanner->scan, request->scoring.kernel, pass->count);
    scanner->lists = job_scratch(job, pass->places * sizeof(uint64_t));
    scanner->states = job_scratch(job, pass->count * sizeof *pass->states);
    job_send(job, scanner->states, pass->states, pass->count * sizeof *pass->states);
    if (scans_bytes(pass) && request->k) {
        scanner->leader_states = job_scratch(job, pass->count * sizeof *pass->states);
        scanner->leaders = job_scratch(job, pass->count * leader_room(pass) * sizeof(uint64_t));
    }
    if (pass->members) {
        scanner->members = job_scratch(job, pass->count * sizeof *pass->members);
        job_send(job, scanner->members, pass->members, pass->count * sizeof *pass->members);
    }
    struct query_lines lines = {.queries = pass->queries,
                                .members = pass->members,
                                .members_on_device = scanner->members,
                                .count = pass->count,
                                .scoring = &request->scoring,
                                .are_small = scanner->scan->geometry.group == 1};
    struct share outer = job_enter_share(job, 0, 0, 1);
    if (job_ok(job))
        scanner->queries =
            coding_for(&request->facts->format)->code_queries(job, request->facts, &lines);
    job_leave_share(job, outer);
}

size_t used_chunks(const struct scanner *scanner) {
    const struct row_format *format = &scanner->pass->request->facts->format;
    return divide_up(coding_for(format)->line_bytes(format), CHUNK_BYTES);
}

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

/* How long a list gets in a round. */
static size_t likely_hits(const struct pass *pass) {
    size_t k = pass->request->list_k, longest = pass->places / pass->count + 1;
    return k ? smaller(k * round_growth(k, pass->count), longest) : longest;
}

size_t lists_per_launch(const struct scanner *scanner, size_t steps_per_hit) {
    const struct pass *pass = scanner->pass;
    size_t lists = job_launch_steps(pass->request->job) / (likely_hits(pass) * steps_per_hit);
    return smaller(larger(lists, 1), pass->count);
}

/* Launches a kernel of cl/search/tighten.cl on every list. `setting` is the one argument in which
 * they differ. */
static void launch_on_lists(const struct scanner *scanner, const struct visit *visit,
                            const char *kernel, size_t keep, size_t setting, bool with_leaders) {
    const struct pass *pass = scanner->pass;
    const struct geometry *geometry = &scanner->select->geometry;
    size_t shares = tighten_shares(keep, geometry->group, geometry->steps);
    size_t step = lists_per_launch(scanner, STEPS_PER_SORTED_HIT);
    struct view leader_states = with_leaders ? scanner->leader_states : (struct view){0};
    struct view leaders = with_leaders ? scanner->leaders : (struct view){0};
    for (size_t first = 0; first < pass->count; first += step)
        LAUNCH(pass->request->job, scanner->select, kernel, smaller(step, pass->count - first),
               SEARCH(scanner, visit), U32(first), U32(keep), U32(shares), U32(setting),
               VIEW(leader_states), VIEW(leaders));
}

/* For lists whose hits all have their true scores. */
static void tighten_settled(struct scanner *scanner, const struct visit *visit, size_t keep) {
    launch_on_lists(scanner, visit, "tighten", keep, scans_bytes(scanner->pass), false);
    scanner->needs_tightening = false;
}

static void tighten_by_leaders(struct scanner *scanner, const struct visit *visit, size_t keep) {
    launch_on_lists(scanner, visit, "pick_leaders", keep, leader_room(scanner->pass), true);
    struct scanner leaders = *scanner;
    leaders.states = scanner->leader_states;
    leaders.lists = scanner->leaders;
    rescore_hits(&leaders, visit);
    launch_on_lists(scanner, visit, "tighten", keep, true, true);
    scanner->needs_tightening = false;
}

static void tighten(struct scanner *scanner, const struct visit *visit, size_t keep) {
    if (!scanner->needs_tightening)
        return;
    if (scans_bytes(scanner->pass) && !visit->is_direct)
        tighten_by_leaders(scanner, visit, keep);
    else
        tighten_settled(scanner, visit, keep);
}

/* The first tiles of a pass, which it scans without a limit. Only they are known to be a fair
 * sample of the rest of their visit, so only here can it guess. */
static void scan_from_scratch(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    size_t k = pass->request->list_k, tiles = tile_count(&visit->tiled);
    size_t growth = round_growth(k, pass->count);
    size_t first_keep = pass->guesses ? guess_hits_to_keep(k, 2, tiles) : k;
    struct round round = {.end_turn = smaller(first_round_turns(first_keep), tiles),
                          .tile_step = tile_step(tiles)};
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

/* The vectors may be gone after the visit, so no provisional hit may outlast it. */
static void settle_hits(struct scanner *scanner, const struct visit *visit) {
    const struct pass *pass = scanner->pass;
    /* A GPU scores a few queries' hits in less time than it takes to thin them out. */
    bool are_few = pass->count <= FEW_LISTS && scanner->select->geometry.group > 1 &&
                   can_score_on_device(scanner, visit);
    if (!visit->is_direct) {
        if (pass->request->k && !are_few)
            tighten(scanner, visit, pass->request->k);
        rescore_hits(scanner, visit);
    }
    tighten_settled(scanner, visit, pass->request->k);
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

/* For kernels that look only at the lists. */
static const struct visit no_rows = {.is_direct = true};

/* Turns lists of estimates into lists of their best rows' true scores, with fresh states. */
static void rescore_candidates(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    const struct request *request = pass->request;
    struct job *job = request->job;
    struct rank cutoff = request->scoring.candidate_cutoff;
    struct view fresh = job_scratch(job, pass->count * sizeof *pass->results);
    size_t step = lists_per_launch(scanner, STEPS_PER_SORTED_HIT);
    tighten(scanner, &no_rows, request->list_k);
    for (size_t first = 0; first < pass->count && job_pace(job); first += step)
        LAUNCH(job, scanner->select, "keep_candidates", smaller(step, pass->count - first),
               SEARCH(scanner, &no_rows), U32(first), U32(request->list_k), U32(cutoff.numerator),
               U32(cutoff.row), VIEW(fresh));
    job_receive_later(job, scanner->states, pass->states, pass->count * sizeof *pass->states);
    scanner->states = fresh;
    scanner->select = choose_select(request, scanner->scan, VECTOR_KERNEL, pass->count);

    struct visit visit = {0};
    for (size_t i = 0; i < pass->shard->segment_count; i++) {
        visit.segment = &pass->shard->segments[i];
        visit.raw = visit.segment->raw;
        visit.count = visit.segment->block.count;
        rescore_hits(scanner, &visit);
        visit.base_row += visit.segment->block.count;
    }
    tighten_settled(scanner, &no_rows, request->k);
}

static void publish(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    const struct request *request = pass->request;
    struct job *job = request->job;
    /* One item picks the best k as it sorts, but a group sorts the whole list. */
    size_t group = scanner->select->geometry.group;
    if (request->k && group > 1 && likely_hits(pass) > group)
        tighten(scanner, &no_rows, request->k);

    struct view used = {0};
    if (!pass->pitch) {
        used = job_scratch(job, sizeof(uint32_t));
        job_zero(job, used, sizeof(uint32_t));
    }
    bitmill_score missing = request->metric->missing.of_bits.score;
    size_t step = lists_per_launch(scanner, STEPS_PER_SORTED_HIT);
    for (size_t first = 0; first < pass->count && job_pace(job); first += step)
        LAUNCH(job, scanner->select, "publish", smaller(step, pass->count - first),
               SEARCH(scanner, &no_rows), U32(first), U32(request->k), VIEW(scanner->members),
               VIEW(pass->answers), U32(pass->pitch), VIEW(used), U32(pass->answer_room),
               U64(pass->shard->first_number), PAIR(missing.numerator, missing.denominator));
}

void scanner_finish(struct scanner *scanner) {
    const struct pass *pass = scanner->pass;
    if (rescores_candidates(pass->request))
        rescore_candidates(scanner);
    if (pass->answers.buffer)
        publish(scanner);
    job_receive_later(pass->request->job, scanner->states, pass->results,
                      pass->count * sizeof *pass->results);
    feed_close(&scanner->feed);
}
