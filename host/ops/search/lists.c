#include "lists.h"

#include "plan.h"
#include "rescoring.h"
#include "scans.h"

enum {
    STEPS_PER_SORTED_HIT = 256, /* of job_launch_steps, which are about a cycle each */
    FEW_LISTS = 4
};

/* A pivot lets a few more hits through than were asked for. */
size_t leader_room(const struct pass *pass) {
    size_t k = pass->request->k;
    return smaller(k + k / 2 + 16, pass->places / pass->count);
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

void tighten(struct scanner *scanner, const struct visit *visit, size_t keep) {
    if (!scanner->needs_tightening)
        return;
    if (scans_bytes(scanner->pass) && !visit->is_direct)
        tighten_by_leaders(scanner, visit, keep);
    else
        tighten_settled(scanner, visit, keep);
}

void settle_hits(struct scanner *scanner, const struct visit *visit) {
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

/* For kernels that look only at the lists. */
static const struct visit no_rows = {.is_direct = true};

void rescore_candidates(struct scanner *scanner) {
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

void publish(struct scanner *scanner) {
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
