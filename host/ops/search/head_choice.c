#include "head_choice.h"

#include "head_plan.h"
#include "index/codes.h"
#include "index/devices.h"
#include "os_threads.h"

#include <stdlib.h>

/* A search that avoids heads because too many rows survived forgets that by this factor, so that
 * heads are tried again after some dozens of searches. */
#define FORGETTING 0.95

/* The observed lists of so many queries count as much as all the earlier ones. */
#define QUERIES_PER_ESTIMATE 32

/* One segment in one search. */
struct choice {
    const struct request *request;
    struct head_problem problem;
    struct head_record *record;
    size_t longest;
};

/* What heads of this length would save, or 0 if they would cost time. */
static double saving_of(const struct choice *choice, size_t length) {
    double saving = length ? plan_heads(&choice->problem, length).saving : 0;
    return saving > 0 ? saving : 0;
}

/* Adds this search to the record. Returns whether finding the spectrum is now worth the risk. */
static bool is_spectrum_due(const struct choice *choice) {
    choice->record->hoped_for += saving_of(choice, choice->longest);
    return choice->record->hoped_for >= spectrum_time(&choice->problem, choice->longest) +
                                            head_making_time(&choice->problem, choice->longest);
}

/* Adds this search to the record, with the earlier ones that it stands for. Returns the length of
 * the heads that are now worth making, or 0. */
static size_t due_length(const struct choice *choice) {
    struct head_record *record = choice->record;
    double searches = 1, present = saving_of(choice, record->heads.length), best_gain = 0;
    if (record->hoped_for > 0) {
        struct choice hopeful = *choice;
        hopeful.problem.spectrum = NULL;
        searches = record->hoped_for / (saving_of(&hopeful, choice->longest) + 1);
        record->hoped_for = 0;
    }
    size_t best = 0;
    for (size_t length = HEAD_STEP; length <= record->spectrum->longest_head; length += HEAD_STEP) {
        double gain = saving_of(choice, length) - present;
        double *missed = &record->missed[length / HEAD_STEP - 1];
        *missed = *missed + searches * gain > 0 ? *missed + searches * gain : 0;
        if (gain > best_gain) {
            best_gain = gain;
            best = length;
        }
    }
    bool is_paid_for =
        best && record->missed[best / HEAD_STEP - 1] >= head_making_time(&choice->problem, best);
    return is_paid_for ? best : 0;
}

static bool has_room_for(const struct job *job, const struct choice *choice, size_t length) {
    const bitmill_index *index = choice->request->args.index;
    const struct segment *segment = choice->problem.segment;
    size_t bytes = heads_bytes(&index->facts.format, segment, length);
    for (size_t i = 0; i < index->segment_count; i++)
        if (index->segments[i].device == segment->device)
            bytes += resident_bytes(&index->facts.format, &index->segments[i]);
    return bytes - extras_of(segment)->head_bytes <= device_allowance(job, index);
}

/* Finds the spectrum if the record has none, and otherwise makes heads of this length. Other
 * searches go on meanwhile with what the record has. A lack of memory only leaves it as it is. */
static void extend_record(struct job *job, struct choice *choice, size_t length) {
    const struct index_facts *facts = choice->request->facts;
    const struct segment *segment = choice->problem.segment;
    struct head_record *record = choice->record;
    struct spectrum *spectrum = record->spectrum;
    struct heads heads = {0};
    record->is_busy = true;
    os_mutex_unlock(&record->lock);

    struct side_job side;
    struct job *attempt = job_begin_attempt(job, segment->device, &side);
    if (!spectrum)
        spectrum = find_spectrum(attempt, facts, segment, length);
    else if (has_room_for(attempt, choice, length))
        heads = make_heads(attempt, facts, segment, spectrum, length);
    bool has_succeeded = job_end_attempt(job, attempt, facts->always_uses_heads);

    os_mutex_lock(&record->lock);
    record->is_busy = false;
    if (!has_succeeded) {
        shared_release(heads.owner);
        /* The next attempt must be paid for anew. */
        record->hoped_for = record->missed[length / HEAD_STEP - 1] = 0;
    } else if (heads.length) {
        replace_heads(&facts->format, segment, heads);
    }
    choice->problem.spectrum = record->spectrum = spectrum;
}

/* The caller holds the record's lock. */
static void update_record(struct job *job, struct choice *choice) {
    struct head_record *record = choice->record;
    bool is_forced = choice->request->facts->always_uses_heads;
    if (!record->spectrum && !record->is_busy && (is_forced || is_spectrum_due(choice)))
        extend_record(job, choice, choice->longest);
    if (!record->spectrum || record->is_busy)
        return;
    size_t length = is_forced ? choice->longest : due_length(choice);
    if (length && length != record->heads.length)
        extend_record(job, choice, length);
}

static struct head_use choose_for_segment(struct job *job, const struct request *request,
                                          const struct variant *scan,
                                          const struct segment *segment) {
    struct choice choice = {request,
                            {request, job_device_at(job, segment->device), scan, segment},
                            .longest = longest_head(request->facts, segment)};
    struct head_use use = {0};
    choice.record = choice.longest ? head_record_of(segment, &job->error) : NULL;
    if (!choice.record)
        return use;
    struct head_record *record = choice.record;
    os_mutex_lock(&record->lock);
    choice.problem.spectrum = record->spectrum;
    choice.problem.surplus = 1 + record->excess;
    update_record(job, &choice);
    bool is_forced = request->facts->always_uses_heads;
    if (record->heads.length && (is_forced || saving_of(&choice, record->heads.length) > 0)) {
        use = (struct head_use){record->heads};
        if (!is_forced)
            use.plan = plan_heads(&choice.problem, record->heads.length);
        shared_retain(use.heads.owner);
    } else {
        record->excess *= FORGETTING;
    }
    os_mutex_unlock(&record->lock);
    return use;
}

void choose_heads(struct job *job, struct request *request, const struct variant *scan) {
    bool scans_codes = scan->strategy == IN_ROUNDS || scan->strategy == BY_MATRIX;
    if (!scans_codes || request->scoring.kernel != VECTOR_KERNEL || request->gathered)
        return;
    for (struct shard *shard = request->shards; shard < request->shards + request->shard_count;
         shard++) {
        for (size_t i = 0; i < shard->segment_count && job_ok(job); i++) {
            struct head_use use = choose_for_segment(job, request, scan, &shard->segments[i]);
            if (use.heads.length && !shard->heads)
                shard->heads = allocate(&job->error, shard->segment_count, sizeof *shard->heads);
            if (shard->heads)
                shard->heads[i] = use;
            else
                shared_release(use.heads.owner);
        }
    }
}

void record_list_lengths(const struct shard *shard, const struct query_state *states,
                         size_t queries) {
    double planned = planned_list_length(shard), mean_length = 0;
    /* A list that overflowed stopped growing, and its query must be searched again. */
    for (const struct query_state *state = states; state < states + queries; state++)
        mean_length +=
            (state->overflowed ? 2.0 * state->capacity : state->longest) / (double)queries;
    double weight = (double)queries / (double)(queries + QUERIES_PER_ESTIMATE);
    for (size_t i = 0; i < shard->segment_count && planned > 0; i++) {
        if (!shard->heads[i].heads.length)
            continue;
        struct head_record *record = head_record_of(&shard->segments[i], NULL);
        /* A few dozen rows more or fewer mean nothing. */
        double surplus = shard->heads[i].plan.surplus * (mean_length + 64) / (planned + 64);
        os_mutex_lock(&record->lock);
        record->excess += weight * (surplus - 1 - record->excess);
        os_mutex_unlock(&record->lock);
    }
}
