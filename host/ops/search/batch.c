#include "batch.h"

#include <stdlib.h>

enum {
    MOST_QUERIES = 65536,
    SHORTEST_LIST = 64
};

/* How many hits the lists of one pass may hold. */
static size_t list_room(const struct search *search) {
    return job_budget(search->job, 256 * MIB) / sizeof(uint64_t);
}

static size_t longest_segment(const struct search *search) {
    return search->index->segment_count ? search->index->segments->row_count : 1;
}

size_t batch_size(const struct search *search) {
    size_t segments = larger(search->index->segment_count, 1), per_query = SHORTEST_LIST * segments;
    if (search->k)
        per_query =
            larger(smaller(top_k_capacity(search->k, MOST_QUERIES), longest_segment(search)),
                   smaller(search->k, longest_segment(search)) * segments);
    size_t by_bytes =
        job_budget(search->job, 64 * MIB) / round_up(divide_up(search->index->args.bits, 8), 32);
    return larger(smaller(smaller(list_room(search) / per_query, by_bytes), MOST_QUERIES), 1);
}

static size_t tiles_lighter_than(const struct segment *segment, uint64_t weight) {
    size_t low = 0, high = tile_count(segment);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (segment->tile_weights[middle] < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A row can meet the cutoff only if its weight is near the query's. */
static void find_band(const struct search *search, const struct segment *segment, uint64_t weight,
                      struct query_state *state) {
    bitmill_score cutoff = score_of(search->cutoff);
    uint64_t radius = search->index->args.bits - cutoff.numerator;
    uint64_t lightest = weight - smaller(weight, radius), heaviest = weight + radius;
    if (search->args.metric == BITMILL_TANIMOTO) {
        lightest = divide_up(weight * cutoff.numerator, cutoff.denominator);
        heaviest = weight * cutoff.denominator / cutoff.numerator;
    }
    state->first_tile = (uint32_t)larger(tiles_lighter_than(segment, lightest), 1) - 1;
    state->end_tile = (uint32_t)tiles_lighter_than(segment, heaviest + 1);
}

/* Some of a batch's queries on their way through the segments. */
struct sweep {
    struct batch *batch;
    const uint32_t *members; /* NULL for all */
    size_t count;
    bool has_counts; /* from an earlier sweep, so each list can be just long enough */
    size_t segment;
    struct raw_rows next; /* the next segment's rows, if they were fetched meanwhile */
};

static size_t first_capacity(const struct sweep *sweep, const struct segment *segment) {
    const struct search *search = sweep->batch->search;
    size_t share = list_room(search) / sweep->count;
    if (search->k)
        return smaller(
            smaller(top_k_capacity(search->k, sweep->count), larger(share, 2 * search->k)),
            segment->row_count);
    return search->keeps_hits
               ? smaller(larger(share / 4 / search->index->segment_count, SHORTEST_LIST),
                         segment->row_count)
               : 0;
}

static void start_states(const struct sweep *sweep, const struct pass *pass) {
    const struct batch *batch = sweep->batch;
    const struct search *search = batch->search;
    const struct segment *segment = pass->segment;
    struct query_state state = {search->cutoff,
                                .capacity = (uint32_t)first_capacity(sweep, segment),
                                .end_tile = (uint32_t)tile_count(segment), .own_row = -1};
    for (size_t i = 0, last_weight = SIZE_MAX; i < pass->count; i++) {
        size_t query = pass->members ? pass->members[i] : i, number = batch->first_query + query;
        if (batch->weights && batch->weights[query] != last_weight) {
            last_weight = batch->weights[query];
            find_band(search, segment, last_weight, &state);
        }
        if (search->args.all_pairs)
            state.own_row = number < segment->first_row
                                ? -1
                                : (int32_t)smaller(number - segment->first_row, segment->row_count);
        /* With k, the rows below still compete for the places, and go only on delivery. */
        if (search->args.unique_pairs && !search->k)
            state.lowest_row = state.own_row;
        if (sweep->has_counts)
            state.capacity = (uint32_t)lists_of(batch, query)[sweep->segment].count;
        pass->states[i] = state;
    }
}

static const uint64_t *keep(struct batch *batch, uint64_t *hits) {
    struct block *block = hits ? allocate(&batch->search->job->error, 1, sizeof *block) : NULL;
    if (!block) {
        free(hits);
        return NULL;
    }
    *block = (struct block){batch->blocks, hits};
    batch->blocks = block;
    return hits;
}

/* Files the finished lists. A top-k list that overflowed may lack hits, but its k-th best is a
 * sound and tighter limit; a guessed limit that left too few hits is void. Such queries move to
 * the front of the pass, to go again. Returns how many. */
static size_t file_lists(const struct sweep *sweep, const struct pass *pass, const uint64_t *hits,
                         uint32_t *members) {
    size_t again = 0, capacity = first_capacity(sweep, pass->segment);
    for (size_t i = 0; i < pass->count; i++) {
        struct query_state state = pass->states[i];
        uint32_t query = pass->members ? pass->members[i] : (uint32_t)i;
        bool complete = !state.overflowed && state.count <= state.capacity;
        lists_of(sweep->batch, query)[sweep->segment] = (struct list){
            complete ? hits + (pass->answers.buffer ? 0 : state.first) : NULL, state.count};
        bool guessed_wrong =
            pass->guesses && state.count < pass->k && state.limit != sweep->batch->search->cutoff;
        if (guessed_wrong || (state.overflowed && pass->k)) {
            state.limit = guessed_wrong ? sweep->batch->search->cutoff : state.limit;
            state.count = state.overflowed = 0;
            members[again] = query;
            pass->states[again++] = state;
        }
    }
    if (again > 0)
        capacity = smaller(
            larger(capacity, smaller(list_room(sweep->batch->search) / again, 4 * capacity)),
            pass->segment->row_count);
    for (size_t i = 0; i < again; i++)
        pass->states[i].capacity = (uint32_t)capacity;
    return again;
}

static void fetch_next(void *user) {
    struct sweep *sweep = user;
    struct search *search = sweep->batch->search;
    const bitmill_index *index = search->index;
    size_t next = sweep->segment + 1;
    if (!sweep->next.view.buffer && next >= index->resident_count && next < index->segment_count)
        sweep->next = fetch_segment(search->job, &index->args, &index->segments[next]);
}

static void search_segment(struct sweep *sweep, const struct segment *segment) {
    struct batch *batch = sweep->batch;
    const struct search *search = batch->search;
    struct job *job = search->job;
    struct pass pass = {.format = &search->index->args,
                        .segment = segment,
                        .metric = search->args.metric,
                        .k = search->k,
                        .guesses = true,
                        .skips_tiles = batch->weights != NULL,
                        .raw = batch->queries,
                        .members = sweep->members,
                        .count = sweep->count,
                        .states = allocate(&job->error, sweep->count + 1, sizeof *pass.states),
                        .answers = batch->answers,
                        .meanwhile = fetch_next,
                        .user = sweep};
    uint32_t *retried = allocate(&job->error, sweep->count, sizeof *retried);
    if (pass.states && job_ok(job))
        start_states(sweep, &pass);
    while (pass.count > 0 && job_ok(job)) {
        const struct program *program =
            job_choose(job, &search_operation, &(struct search_problem){pass.count});
        const uint64_t *hits = keep(batch, run_pass(job, program, &pass));
        pass.count = job_ok(job) ? file_lists(sweep, &pass, hits, retried) : 0;
        pass.members = retried;
        pass.guesses = false;
    }
    free(retried);
    free(pass.states);
}

static void run_sweep(struct sweep sweep) {
    struct search *search = sweep.batch->search;
    struct job *job = search->job;
    const bitmill_index *index = search->index;
    uint32_t *order = sweep.batch->weights
                          ? order_by_weight(job, sweep.batch->weights, index->args.bits,
                                            sweep.members, sweep.count)
                          : NULL;
    sweep.members = order ? order : sweep.members;
    for (; sweep.segment < index->segment_count && job_ok(job); sweep.segment++) {
        struct segment segment = index->segments[sweep.segment];
        bool streamed = sweep.segment >= index->resident_count;
        if (streamed) {
            build_segment(job, &index->args, &segment,
                          sweep.next.view.buffer ? sweep.next
                                                 : fetch_segment(job, &index->args, &segment));
            sweep.next = (struct raw_rows){0};
        }
        search_segment(&sweep, &segment);
        if (streamed)
            release_segment(&segment);
    }
    if (sweep.next.view.buffer)
        clReleaseMemObject(sweep.next.view.buffer);
    free(order);
}

void batch_open(struct batch *batch, struct search *search, size_t first_query, size_t count) {
    struct job *job = search->job;
    const bitmill_search_args *args = &search->args;
    const bitmill_index *index = search->index;
    *batch = (struct batch){search, first_query};
    batch->lists = allocate(&job->error, count * index->segment_count, sizeof *batch->lists);
    if (args->all_pairs) {
        batch->queries = index_rows(job, index, first_query, count);
    } else {
        size_t length = divide_up(index->args.bits, 8);
        struct region region = {first_query * args->query_bytes, length, count, args->query_bytes};
        batch->queries = (struct raw_rows){job_read(job, args->queries, region), count,
                                           args->queries.host ? length : args->query_bytes};
    }
    if (score_of(search->cutoff).numerator > 0)
        batch->weights = weigh_rows(job, &index->args, batch->queries);
    /* With nothing to merge or drop, the device writes the caller's form, and the host
     * only copies. */
    size_t answer_bytes = search->k * sizeof(bitmill_hit), mark = job_mark(job);
    if (args->hits && index->segment_count == 1 && !args->unique_pairs &&
        count * answer_bytes <= job_budget(job, 256 * MIB))
        batch->answers = job_write(job, (bitmill_output){.host = args->hits},
                                   span(first_query * answer_bytes, count * answer_bytes));
    run_sweep((struct sweep){batch, .count = count});
    job_release(job, mark);
}

static size_t missing_hits(const struct batch *batch, size_t query) {
    size_t total = 0;
    bool missing = false;
    for (size_t s = 0; s < batch->search->index->segment_count; s++) {
        total += lists_of(batch, query)[s].count;
        missing |= !lists_of(batch, query)[s].hits;
    }
    return missing && batch->search->keeps_hits ? total : 0;
}

size_t batch_complete(struct batch *batch, size_t first) {
    struct job *job = batch->search->job;
    uint32_t *members = allocate(&job->error, batch->queries.count - first, sizeof *members);
    size_t count = 0, total = 0, end = first;
    for (; members && end < batch->queries.count; end++) {
        size_t hits = missing_hits(batch, end);
        if (hits > 0 && count > 0 && total + hits > list_room(batch->search) / 4)
            break;
        if (hits > 0)
            members[count++] = (uint32_t)end;
        total += hits;
    }
    if (count > 0)
        run_sweep((struct sweep){batch, members, count, .has_counts = true});
    free(members);
    return end;
}

void batch_forget(struct batch *batch, const struct block *newest_kept) {
    while (batch->blocks != newest_kept) {
        struct block *block = batch->blocks;
        batch->blocks = block->next;
        free(block->hits);
        free(block);
    }
}

void batch_close(struct batch *batch) {
    batch_forget(batch, NULL);
    free(batch->lists);
    free(batch->weights);
    job_release(batch->search->job, 0);
}
