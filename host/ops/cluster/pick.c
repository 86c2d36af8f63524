/* bitmill_pick: MaxMin picking, also known as farthest-first traversal, by lazy evaluation.
 *
 * A row's closeness is its best score against the picks so far, negated for a distance so that
 * higher always means nearer. The next pick is the row with the lowest closeness. New picks can
 * only raise a closeness, so an outdated value is a lower bound. A row whose bound is already too
 * high for the next pick need not be scored again yet, and most rows are in that state.
 *
 * The host picks from a few thousand rows at a time, the finalists, and scores only the pairs that
 * it needs. If the index is small, all its rows are finalists. Otherwise each round
 *   1. updates bounds by a search on the device: all of them, or those that are low;
 *   2. sets a frontier, such that only a few updated rows are below it;
 *   3. copies these finalists to the host;
 *   4. picks from them, until the best one's closeness has risen past the frontier.
 * Every other row was past the frontier already, so the picks are exactly those of plain MaxMin. */
#include "row_copies.h"

#include <bitmill/cluster.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOT_ELIGIBLE INFINITY /* the closeness of a row that was picked or removed */

/* A row's place in the order of picking: by lower closeness, and then by lower number. */
struct priority {
    double closeness;
    row_number row;
};

#define NO_FRONTIER ((struct priority){.closeness = DBL_MAX})

struct finalists {
    struct row_copies copies;
    size_t count;
    row_number *rows;
    double *closeness; /* the picker's values, side by side so that scanning them is fast */

    uint32_t *picked; /* the places of this round's picks, in order */
    size_t picked_count;
    uint32_t *scored; /* for each finalist, how many of those picks its closeness covers */
};

struct picker {
    struct space *space;
    const row_number *live;  /* all rows, sorted */
    const row_number *first; /* the distinct rows to start from: at least one */
    size_t first_count;
    any_hit *picks;
    size_t count, wanted;

    /* Optional. Picking ends once the farthest row's score meets this cutoff. */
    const any_hit *cutoff;
    bool exclusive;

    /* For each row number: a lower bound of its closeness, and the hit that gave the bound. */
    double *closeness;
    any_hit *nearest;

    struct finalists finalists;

    /* The rest is for rounds. */
    size_t round;
    size_t batch;                /* the target number of bounds below the next frontier */
    row_number *listed;          /* working space, with room for every row */
    struct priority *contenders; /* likewise */

    /* For updating all bounds. */
    any_hit *hits;          /* for each row number */
    size_t picks_in_bounds; /* every bound covers at least this many picks */

    /* For updating some bounds. */
    bitmill_index *pick_index; /* copies of the first `indexed_picks` picks */
    size_t indexed_picks;
    uint32_t *updated_at; /* for each row number, the count of picks at its last such update */
};

/* ---- Sizes. They decide the time that picking takes, and never the picks. ---- */

enum {
    SAMPLE_ROWS = 1024, /* from which a frontier is chosen */

    /* At most one row in this many is below a frontier. With more, rows would be updated long
     * before they could be picked. With fewer, a round would not repay its pass over all bounds. */
    ROWS_PER_CONTENDER = 32,

    FEWEST_FINALISTS = 64,
    USUAL_FINALISTS = 1024,
    MOST_FINALISTS = 4096,
    FIRST_ROWS_PER_ROUND = 256, /* the host scores all their pairs */
    FINALISTS_PER_POLL = 256,   /* between checks for cancellation */
    MOST_COPY_BYTES = 32 << 20
};

/* Whether the host alone is faster than rounds. A row is typically scored against a third of the
 * picks, and its bound is compared once for each pick. */
static bool all_rows_are_finalists(const struct picker *picker) {
    const struct space *space = picker->space;
    double rows = (double)space->info.rows, picks = (double)picker->wanted;
    double first = (double)picker->first_count, bytes = (double)copy_bytes(space);
    double pairs = rows * (4 + picks / 3) + first * first / 2;
    double nanoseconds = pairs * (8 + bytes / 20) + rows * picks;
    double most_nanoseconds = space->job->device->info.type == BITMILL_DEVICE_CPU ? 1e8 : 2e7;
    bool must_search = space->job->call.variant != NULL; /* the caller has named a kernel */
    return !must_search && rows * bytes <= MOST_COPY_BYTES && nanoseconds <= most_nanoseconds;
}

/* While there are few picks, each round multiplies their number and outdates most bounds. Scoring a
 * row against those picks is then faster than fetching it, so all rows are updated on the
 * device. */
static bool updates_all_rows(const struct picker *picker) {
    return picker->count <
           (picker->space->job->device->info.type == BITMILL_DEVICE_CPU ? 128 : 256);
}

static size_t finalist_capacity(const struct space *space) {
    return smaller(MOST_FINALISTS,
                   larger(MOST_COPY_BYTES / copy_bytes(space), FIRST_ROWS_PER_ROUND));
}

static size_t most_batch(const struct picker *picker) {
    return larger(picker->space->info.rows / ROWS_PER_CONTENDER, FEWEST_FINALISTS);
}

/* More finalists mean fewer rounds. If all rows are updated anyway, the only limit is the host's
 * work, which grows with finalists x picks x bytes. Otherwise each finalist needs its own update,
 * which is wasted unless the finalist is picked soon, and early rounds make few picks. */
static size_t wanted_finalists(const struct picker *picker) {
    const struct space *space = picker->space;
    size_t affordable = larger(512 * MIB / picker->count / copy_bytes(space), USUAL_FINALISTS);
    size_t wanted = updates_all_rows(picker)
                        ? smaller(affordable, most_batch(picker))
                        : smaller(larger(picker->count, FEWEST_FINALISTS), USUAL_FINALISTS);
    return smaller(wanted, finalist_capacity(space));
}

/* Adjusts `batch`, so that just enough contenders remain below the frontier after their update. */
static void resize_batch(struct picker *picker, size_t contenders) {
    size_t wanted = wanted_finalists(picker);
    if (contenders > 2 * wanted)
        picker->batch = larger(picker->batch * wanted / contenders, wanted);
    else if (contenders < wanted)
        picker->batch = smaller(2 * picker->batch, larger(most_batch(picker), wanted));
}

/* ---- Bounds ---- */

static struct priority priority_of(const struct picker *picker, row_number row) {
    return (struct priority){.closeness = picker->closeness[row], .row = row};
}

static bool precedes(struct priority a, struct priority b) {
    return a.closeness < b.closeness || (a.closeness == b.closeness && a.row < b.row);
}

static int compare_priorities(const void *left, const void *right) {
    const struct priority *a = left, *b = right;
    return precedes(*b, *a) - precedes(*a, *b);
}

/* Raises the row's bound with its score against one pick. */
static void raise_bound(struct picker *picker, row_number row, const any_hit *hit) {
    double closeness = closeness_of(picker->space, hit);
    if (closeness > picker->closeness[row]) {
        picker->closeness[row] = closeness;
        picker->nearest[row] = *hit;
    }
}

/* ---- Picking from the finalists, on the host ---- */

/* The finalists' rows must be listed, and their bounds must cover all picks so far. */
static bool load_finalists(struct picker *picker, size_t count) {
    struct finalists *finalists = &picker->finalists;
    finalists->count = count;
    finalists->picked_count = 0;
    for (size_t place = 0; place < count; place++) {
        finalists->closeness[place] = picker->closeness[finalists->rows[place]];
        finalists->scored[place] = 0;
    }
    struct phase outer = job_enter_phase(picker->space->job, picker->count, 0, picker->wanted);
    row_copies_load(&finalists->copies, finalists->rows, count);
    job_leave_phase(picker->space->job, outer);
    return job_ok(picker->space->job);
}

static struct priority finalist_priority(const struct finalists *finalists, size_t place) {
    return (struct priority){finalists->closeness[place], finalists->rows[place]};
}

/* Scores a finalist against the round's picks, and stops once `rival` precedes it. Returns true if
 * that never happens. The finalist's closeness is then exact. */
static bool update_until_behind(struct picker *picker, size_t place, struct priority rival) {
    struct finalists *finalists = &picker->finalists;
    while (!precedes(rival, finalist_priority(finalists, place))) {
        if (finalists->scored[place] == finalists->picked_count)
            return true;
        struct pair_scan scan = {.place = place,
                                 .others = finalists->picked,
                                 .next = finalists->scored[place],
                                 .end = finalists->picked_count,
                                 .closeness = finalists->closeness[place]};
        row_number row = finalists->rows[place];
        if (find_closer_copy(&finalists->copies, &scan, &picker->nearest[row]))
            picker->closeness[row] = finalists->closeness[place] = scan.closeness;
        finalists->scored[place] = (uint32_t)scan.next;
    }
    return false;
}

static void pick_finalist(struct picker *picker, size_t place) {
    struct finalists *finalists = &picker->finalists;
    row_number row = finalists->rows[place];
    any_hit *entry = &picker->picks[picker->count];
    *entry = picker->count > 0 ? picker->nearest[row] : picker->space->metric->missing;
    entry->row = row;
    picker->count++;
    picker->closeness[row] = finalists->closeness[place] = NOT_ELIGIBLE;
    finalists->picked[finalists->picked_count++] = (uint32_t)place;
    job_progress(picker->space->job, picker->count, picker->wanted);
}

/* The caller's first rows are picked whatever their closeness, but are reported with it. */
static void pick_first_row(struct picker *picker, size_t place) {
    update_until_behind(picker, place, NO_FRONTIER);
    pick_finalist(picker, place);
}

static bool meets_cutoff(const struct picker *picker, row_number row) {
    int order =
        picker->cutoff ? picker->space->metric->compare(&picker->nearest[row], picker->cutoff) : -1;
    return picker->exclusive ? order > 0 : order >= 0;
}

static void pick_up_to_frontier(struct picker *picker, struct priority frontier) {
    const struct finalists *finalists = &picker->finalists;
    const double *closeness = finalists->closeness;
    const size_t count = finalists->count;
    struct job *job = picker->space->job;
    while (picker->count < picker->wanted && job_ok(job)) {
        struct priority best = frontier;
        size_t best_place = SIZE_MAX;
        for (size_t place = 0; place < count; place++) {
            if (closeness[place] > best.closeness)
                continue;
            if (place % FINALISTS_PER_POLL == 0 && !job_poll(job))
                return;
            if (update_until_behind(picker, place, best)) {
                best = finalist_priority(finalists, place);
                best_place = place;
            }
        }
        if (best_place == SIZE_MAX)
            return;
        if (meets_cutoff(picker, finalists->rows[best_place]))
            picker->wanted = picker->count;
        else
            pick_finalist(picker, best_place);
    }
}

static int compare_rows(const void *left, const void *right) {
    const row_number *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static void pick_from_all_rows(struct picker *picker) {
    size_t rows = picker->space->info.rows;
    memcpy(picker->finalists.rows, picker->live, rows * sizeof *picker->live);
    load_finalists(picker, rows);
    while (picker->count < picker->first_count && job_ok(picker->space->job)) {
        const row_number *found =
            bsearch(&picker->first[picker->count], picker->live, rows, sizeof *found, compare_rows);
        pick_first_row(picker, (size_t)(found - picker->live));
    }
    pick_up_to_frontier(picker, NO_FRONTIER);
}

/* ---- Updating bounds, on the device ---- */

/* Lists the rows of the picks from `first` on, for the caller to free. */
static row_number *list_picks(const struct picker *picker, size_t first) {
    row_number *rows = allocate(&picker->space->job->error, picker->count - first, sizeof *rows);
    for (size_t i = first; rows && i < picker->count; i++)
        rows[i - first] = (row_number)picker->picks[i].row;
    return rows;
}

/* One all-pairs search, filtered to the new picks, finds each row's nearest among them. */
static void update_all_rows(struct picker *picker) {
    struct space *space = picker->space;
    row_number *new_picks = list_picks(picker, picker->picks_in_bounds);
    bitmill_filter *filter =
        filter_of_rows(space, new_picks, new_picks ? picker->count - picker->picks_in_bounds : 0);
    bitmill_search_args args = space->criteria;
    args.all_pairs = true;
    args.filter = filter;
    args.k = 1;
    if (space->metric->for_vectors)
        args.float_hits = &picker->hits->of_vectors;
    else
        args.hits = &picker->hits->of_bits;
    space_search(space, args, NO_HANDLER);
    for (size_t i = 0; i < space->info.rows && job_ok(space->job); i++)
        raise_bound(picker, picker->live[i], &picker->hits[picker->live[i]]);
    picker->picks_in_bounds = picker->count;
    bitmill_filter_destroy(filter);
    free(new_picks);
}

struct update {
    struct picker *picker;
    const row_number *rows; /* the queries */
};

static bool record_nearest_pick(void *user, size_t query, const any_hit *hits, size_t count) {
    const struct update *update = user;
    if (count > 0)
        raise_bound(update->picker, update->rows[query], hits);
    update->picker->updated_at[update->rows[query]] = (uint32_t)update->picker->count;
    return true;
}

/* A pick can change one of these rows' bounds only if it beats the lowest bound. So the lowest
 * bound serves as an exclusive cutoff, which removes most of the search's hits. */
static void set_cutoff(const struct picker *picker, const row_number *rows, size_t count,
                       any_hit *cutoff, bitmill_search_args *args) {
    row_number lowest = rows[0];
    for (size_t i = 1; i < count; i++)
        if (picker->closeness[rows[i]] < picker->closeness[lowest])
            lowest = rows[i];
    if (picker->closeness[lowest] < -DBL_MAX) /* the row has no bound yet */
        return;
    *cutoff = picker->nearest[lowest];
    if (picker->space->metric->for_vectors)
        args->float_cutoff = &cutoff->of_vectors.score;
    else
        args->cutoff = cutoff->of_bits.score;
    args->exclusive = true;
}

/* Fetches these rows, and searches for each one's nearest in an index of all picks. */
static void update_rows(struct picker *picker, const row_number *rows, size_t count) {
    struct space *space = picker->space;
    row_number *new_picks = list_picks(picker, picker->indexed_picks);
    if (new_picks && picker->indexed_picks < picker->count)
        copy_to_index(space, new_picks, picker->count - picker->indexed_picks, &picker->pick_index);
    picker->indexed_picks = picker->count;
    free(new_picks);

    size_t step = most_batch_rows(space);
    for (size_t done = 0; done < count && job_ok(space->job); done += step) {
        size_t taken = smaller(step, count - done);
        struct update update = {.picker = picker, .rows = rows + done};
        bitmill_search_args args = space->criteria;
        any_hit cutoff;
        args.index = picker->pick_index;
        args.k = 1;
        set_cutoff(picker, update.rows, taken, &cutoff, &args);
        search_from_rows(space, args, update.rows, taken,
                         (struct hit_handler){record_nearest_pick, &update});
    }
}

/* ---- Rounds ---- */

/* Chooses a frontier with about `rows_below` bounds before it. Any frontier gives the right picks,
 * so a sample is enough. The frontier is a row's own priority, so at least that row is not past
 * it. */
static struct priority choose_frontier(struct picker *picker, size_t rows_below) {
    size_t rows = picker->space->info.next_row;
    size_t stride = rows / SAMPLE_ROWS + 1, count = 0;
    struct priority sample[SAMPLE_ROWS];
    for (size_t row = picker->round++ % stride; row < rows; row += stride)
        if (picker->closeness[row] != NOT_ELIGIBLE)
            sample[count++] = priority_of(picker, (row_number)row);
    size_t rank = rows_below / stride;
    if (rank >= count)
        return NO_FRONTIER;
    qsort(sample, count, sizeof *sample, compare_priorities);
    return sample[rank];
}

/* Lists the rows that are not past the frontier once their bounds are up to date, best first.
 * Returns how many there are. */
static size_t find_contenders(struct picker *picker, struct priority frontier) {
    struct priority *contenders = picker->contenders;
    size_t below = 0, outdated = 0, count = 0;
    for (row_number row = 0; row < picker->space->info.next_row; row++) {
        if (precedes(frontier, priority_of(picker, row)))
            continue;
        contenders[below++].row = row;
        if (picker->picks_in_bounds < picker->count && picker->updated_at[row] < picker->count)
            picker->listed[outdated++] = row;
    }
    if (outdated > 0)
        update_rows(picker, picker->listed, outdated);
    for (size_t i = 0; i < below; i++) {
        struct priority priority = priority_of(picker, contenders[i].row);
        if (!precedes(frontier, priority))
            contenders[count++] = priority;
    }
    qsort(contenders, count, sizeof *contenders, compare_priorities);
    return count;
}

static void run_round(struct picker *picker) {
    struct job *job = picker->space->job;
    struct phase outer = job_enter_phase(job, picker->count, 0, picker->wanted);
    bool updates_all = updates_all_rows(picker);
    size_t wanted = wanted_finalists(picker);
    if (updates_all)
        update_all_rows(picker);
    /* The sample is coarse, so it is safer to find too many contenders and drop the last ones. */
    struct priority frontier =
        choose_frontier(picker, updates_all ? 3 * wanted / 2 : picker->batch);
    size_t contenders = find_contenders(picker, frontier);
    if (!updates_all)
        resize_batch(picker, contenders);
    job_leave_phase(job, outer);

    size_t count = smaller(contenders, wanted);
    if (count < contenders)
        frontier = picker->contenders[count - 1];
    for (size_t place = 0; place < count; place++)
        picker->finalists.rows[place] = picker->contenders[place].row;
    if (load_finalists(picker, count))
        pick_up_to_frontier(picker, frontier);
}

/* A round whose finalists are the next of the caller's first rows. */
static void run_round_of_first_rows(struct picker *picker) {
    struct job *job = picker->space->job;
    row_number *rows = picker->finalists.rows;
    size_t count = smaller(picker->first_count - picker->count, FIRST_ROWS_PER_ROUND);
    memcpy(rows, picker->first + picker->count, count * sizeof *rows);
    struct phase outer = job_enter_phase(job, picker->count, 0, picker->wanted);
    if (picker->count > 0)
        update_rows(picker, rows, count);
    job_leave_phase(job, outer);
    load_finalists(picker, count);
    for (size_t place = 0; place < count && job_ok(job); place++)
        pick_first_row(picker, place);
}

static void pick_in_rounds(struct picker *picker) {
    struct job *job = picker->space->job;
    size_t numbers = picker->space->info.next_row, rows = picker->space->info.rows;
    picker->batch = most_batch(picker);
    picker->listed = allocate(&job->error, rows, sizeof *picker->listed);
    picker->contenders = allocate(&job->error, rows, sizeof *picker->contenders);
    picker->hits = allocate(&job->error, numbers, sizeof *picker->hits);
    picker->updated_at = allocate(&job->error, numbers, sizeof *picker->updated_at);
    while (picker->count < picker->first_count && job_ok(job))
        run_round_of_first_rows(picker);
    while (picker->count < picker->wanted && job_ok(job))
        run_round(picker);
    bitmill_index_destroy(picker->pick_index);
    free(picker->listed);
    free(picker->contenders);
    free(picker->hits);
    free(picker->updated_at);
}

static void reset_bounds(struct picker *picker) {
    const bitmill_index_info *info = &picker->space->info;
    for (size_t row = 0; row < info->next_row; row++)
        picker->closeness[row] = NOT_ELIGIBLE;
    for (size_t i = 0; i < info->rows; i++)
        picker->closeness[picker->live[i]] = -INFINITY;
}

static void pick_by_maxmin(struct picker *picker) {
    const struct space *space = picker->space;
    bitmill_error *error = &space->job->error;
    bool needs_rounds = !all_rows_are_finalists(picker);
    size_t capacity = smaller(space->info.rows, needs_rounds ? finalist_capacity(space) : SIZE_MAX);
    struct finalists *finalists = &picker->finalists;
    row_copies_allocate(&finalists->copies, space, capacity);
    finalists->rows = allocate(error, capacity, sizeof *finalists->rows);
    finalists->closeness = allocate(error, capacity, sizeof *finalists->closeness);
    finalists->picked = allocate(error, capacity, sizeof *finalists->picked);
    finalists->scored = allocate(error, capacity, sizeof *finalists->scored);
    picker->closeness = allocate(error, space->info.next_row, sizeof *picker->closeness);
    picker->nearest = allocate(error, space->info.next_row, sizeof *picker->nearest);
    if (job_ok(space->job)) {
        reset_bounds(picker);
        (needs_rounds ? pick_in_rounds : pick_from_all_rows)(picker);
    }
    row_copies_free(&finalists->copies);
    free(finalists->rows);
    free(finalists->closeness);
    free(finalists->picked);
    free(finalists->scored);
    free(picker->closeness);
    free(picker->nearest);
}

/* ---- The public call ---- */

static bool validate_pick(struct job *job, const bitmill_pick_args *args, struct space *space) {
    bitmill_search_args criteria = {.index = args->index,
                                    .metric = args->metric,
                                    .alpha_thousandths = args->alpha_thousandths,
                                    .beta_thousandths = args->beta_thousandths,
                                    .cutoff = args->cutoff,
                                    .float_cutoff = args->float_cutoff,
                                    .exclusive = args->exclusive};
    if (!space_open(space, job, criteria, false))
        return false;
    if (space->scoring.has_cutoff && !args->pick_count)
        return REJECT(&job->error, "pick_count is NULL; a cutoff needs it");
    /* The cutoff only ends the picking, whose searches must see all scores. */
    space->criteria.cutoff = (bitmill_score){0};
    space->criteria.float_cutoff = NULL;
    space->criteria.exclusive = false;
    bool for_vectors = space->metric->for_vectors;
    if (args->count > space->info.rows)
        return REJECT(&job->error, "count is %zu; the index has only %" PRIu64 " rows to pick from",
                      args->count, space->info.rows);
    if (for_vectors ? args->picks != NULL : args->float_picks != NULL)
        return REJECT(&job->error, "%s is set, but the index holds %s",
                      for_vectors ? "picks" : "float_picks", for_vectors ? "vectors" : "bits");
    if (args->count > 0 && !args->picks && !args->float_picks)
        return REJECT(&job->error, "%s is NULL", for_vectors ? "float_picks" : "picks");
    if (args->first_count > 0 && !args->first)
        return REJECT(&job->error, "first is NULL, but first_count is %zu", args->first_count);
    return true;
}

/* Writes the caller's first rows without repeats, and returns how many they are. */
static size_t list_first_rows(const bitmill_pick_args *args, const struct space *space,
                              row_number *first) {
    struct job *job = space->job;
    bool *is_listed = allocate(&job->error, space->info.next_row, sizeof *is_listed);
    size_t count = 0;
    for (size_t i = 0; is_listed && i < args->first_count && job_ok(job); i++) {
        uint64_t row = args->first[i];
        if (!bitmill_index_has_row(space->index, row)) {
            REJECT(&job->error, "first[%zu] is %" PRIu64 ", which %s", i, row,
                   row < space->info.next_row ? "was removed from the index"
                                              : "is not a row of the index");
        } else if (!is_listed[row]) {
            is_listed[row] = true;
            first[count++] = (row_number)row;
        }
    }
    free(is_listed);
    if (count > args->count)
        REJECT(&job->error, "first has %zu rows, but count, which includes them, is %zu", count,
               args->count);
    return count;
}

static void pick_rows(const bitmill_pick_args *args, struct space *space) {
    struct job *job = space->job;
    row_number *live = list_live_rows(space);
    row_number *first =
        allocate(&job->error, smaller(args->first_count, space->info.rows), sizeof *first);
    size_t first_count = first ? list_first_rows(args, space, first) : 0;
    any_hit cutoff = {.of_bits.score = args->cutoff};
    if (args->float_cutoff)
        cutoff.of_vectors.score = *args->float_cutoff;
    struct picker picker = {.space = space,
                            .live = live,
                            .first = first_count > 0 ? first : live,
                            .first_count = larger(first_count, 1),
                            .picks =
                                args->picks ? (any_hit *)args->picks : (any_hit *)args->float_picks,
                            .wanted = args->count,
                            .cutoff = space->scoring.has_cutoff ? &cutoff : NULL,
                            .exclusive = args->exclusive};
    if (job_ok(job) && args->count > 0)
        pick_by_maxmin(&picker);
    if (job_ok(job) && args->pick_count)
        *args->pick_count = picker.count;
    free(first);
    free(live);
}

bitmill_status bitmill_pick(bitmill_context *context, const bitmill_pick_args *args,
                            const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_pick_args own;
    struct space space = {.job = &job};
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate_pick(&job, &own, &space))
        pick_rows(&own, &space);
    return job_end(&job, error);
}
