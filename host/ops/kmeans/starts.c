#include "starts.h"

#include "splitmix.h"

#include <stdlib.h>
#include <string.h>

/* The rows that have been drawn so far. */
struct draw {
    struct lloyd *lloyd;
    uint64_t random;
    size_t count;
    float *rows; /* in fp32, side by side */

    /* The same rows in the form that is scored, `padded` floats apart. The candidate row follows
     * them. */
    float *scored;
    size_t padded;

    void *batch; /* candidate rows, in their stored element type */
};

static bool draw_open(struct draw *draw, struct lloyd *lloyd, uint64_t seed, size_t batch_rows) {
    bitmill_error *error = &lloyd->job->error;
    size_t padded = round_up(lloyd->format->length, LANES);
    *draw = (struct draw){.lloyd = lloyd,
                          .random = seed,
                          .rows = allocate(error, lloyd->k, padded * sizeof(float)),
                          .scored = allocate(error, lloyd->k, padded * sizeof(float)),
                          .padded = padded,
                          .batch = allocate(error, batch_rows, row_bytes_of(lloyd->format))};
    return draw->rows && draw->scored && draw->batch && job_ok(lloyd->job);
}

/* Frees the draw. Fails the job and returns false unless k rows were drawn. */
static bool draw_close(struct draw *draw, bool sets_centres) {
    struct lloyd *lloyd = draw->lloyd;
    if (draw->count < lloyd->k)
        REJECT(&lloyd->job->error, "k is %zu, but the %zu rows have only %zu distinct %s%s",
               lloyd->k, lloyd->rows, draw->count, lloyd->scales ? "direction" : "value",
               draw->count == 1 ? "" : "s");
    else if (sets_centres)
        set_centres(lloyd, draw->rows, draw->count);
    free(draw->rows);
    free(draw->scored);
    free(draw->batch);
    return job_ok(lloyd->job);
}

static float *scored_row(const struct draw *draw, size_t nth) {
    return draw->scored + nth * draw->padded;
}

/* Makes a row of the batch the candidate. Returns false for a row of zeros under cosine. */
static bool load_candidate(struct draw *draw, const struct host_vectors *batch, size_t row) {
    return write_unit_vector(batch, row, scored_row(draw, draw->count));
}

static void accept_candidate(struct draw *draw, const struct host_vectors *batch, size_t row) {
    size_t length = batch->format.length;
    for (size_t first = 0; first < length; first += STRIP)
        load_strip(batch, row, first, draw->rows + draw->count * length + first);
    draw->count++;
}

/* ---- A sample of distinct rows ---- */

/* Turns -0 into +0, so that equal rows have equal bytes. */
static uint64_t hash_of_row(float *values, size_t count) {
    uint64_t sums[LANES] = {0}, hash = 0;
    for (size_t step = 0; step < count; step += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            values[step + lane] += 0.0F;
            sums[lane] = sums[lane] * 33 + (union float_bits){.value = values[step + lane]}.bits;
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        hash = splitmix64(&(uint64_t){hash + sums[lane]});
    return hash;
}

/* Inserts the candidate into a hash table of 2 k slots. Returns false if an equal row is there. A
 * slot holds 0 if it is empty, and otherwise a drawn row's position plus 1. */
static bool is_new_row(const struct draw *draw, uint32_t *slots) {
    float *row = scored_row(draw, draw->count);
    size_t slot_count = 2 * draw->lloyd->k, slot = hash_of_row(row, draw->padded) % slot_count;
    for (; slots[slot] != 0; slot = (slot + 1) % slot_count)
        if (!memcmp(scored_row(draw, slots[slot] - 1), (void *)row, draw->padded * sizeof *row))
            return false;
    slots[slot] = (uint32_t)draw->count + 1;
    return true;
}

/* Visits the rows in the order of a Fisher-Yates shuffle, and skips duplicates of drawn rows. */
static bool draw_sample(struct lloyd *lloyd, uint64_t seed, bool sets_centres) {
    struct job *job = lloyd->job;
    size_t rows = lloyd->rows, k = lloyd->k;
    size_t step = job_chunk(job, larger(k, 1024), row_bytes_of(lloyd->format));
    uint32_t *places = allocate(&job->error, rows, sizeof *places);
    uint32_t *slots = allocate(&job->error, 2 * k, sizeof *slots);
    struct draw draw;
    bool is_open = draw_open(&draw, lloyd, seed, step) && places && slots;
    for (size_t place = 0; is_open && place < rows; place++)
        places[place] = (uint32_t)place;

    for (size_t first = 0; is_open && first < rows && draw.count < k && job_poll(job);
         first += step) {
        size_t count = smaller(step, rows - first);
        for (size_t at = first; at < first + count; at++) {
            size_t other = at + splitmix64(&draw.random) % (rows - at);
            uint32_t drawn = places[other];
            places[other] = places[at];
            places[at] = drawn;
        }
        struct host_vectors batch = read_places(lloyd, places + first, count, draw.batch);
        for (size_t row = 0; row < count && draw.count < k && job_ok(job); row++)
            if (load_candidate(&draw, &batch, row) && is_new_row(&draw, slots))
                accept_candidate(&draw, &batch, row);
    }
    free(places);
    free(slots);
    return draw_close(&draw, sets_centres);
}

void start_from_sample(struct lloyd *lloyd, uint64_t seed) {
    draw_sample(lloyd, seed, true);
}

bool require_distinct_rows(struct lloyd *lloyd) {
    return draw_sample(lloyd, 0, false);
}

bool refuse_close_rows(const struct lloyd *lloyd) {
    return REJECT(&lloyd->job->error,
                  "k is %zu, but the rows are too close together for float32 to tell that many "
                  "apart; %s",
                  lloyd->k,
                  lloyd->scales ? "use a smaller k, or the metric l2"
                                : "multiply them by a large constant, or use a smaller k");
}

/* ---- k-means++ ----
 *
 * Each centre is a row, drawn in proportion to its squared distance from the nearest centre so far.
 * Updating all distances after each draw would take k passes over the rows. So one pass serves
 * PROPOSALS draws, by rejection sampling. A row is proposed by its distance as of that pass, and
 * accepted with the probability of its present distance over that one. The distribution is the
 * same. */

enum {
    PROPOSALS = 256
};

/* In [0, 1). */
static double random_fraction(struct draw *draw) {
    return (double)(splitmix64(&draw->random) >> 11) * 0x1p-53;
}

/* `totals` are the running sums of the rows' weights. */
static uint32_t propose_row(struct draw *draw, const double *totals) {
    size_t low = 0, high = draw->lloyd->rows - 1;
    double target = random_fraction(draw) * totals[high];
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (totals[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

/* Whether the candidate is further than `distance` from every drawn row from `first` on. */
static bool is_beyond(const struct draw *draw, size_t first, double distance) {
    bitmill_metric metric = draw->lloyd->format->metric;
    for (size_t nth = first; nth < draw->count; nth++) {
        float score = score_of_scaled(metric, scored_row(draw, draw->count), scored_row(draw, nth),
                                      draw->padded);
        if ((metric == BITMILL_COSINE ? 2 - 2 * score : score) <= distance)
            return false;
    }
    return true;
}

/* Makes one pass over the rows, and tests PROPOSALS candidates. For the first centre, all rows have
 * equal weight. Returns false if every row lies on a centre. */
static bool draw_some_centres(struct draw *draw, double *totals) {
    struct lloyd *lloyd = draw->lloyd;
    size_t known = draw->count;
    if (known > 0) {
        set_centres(lloyd, draw->rows, known);
        assign_rows(lloyd, false);
        fetch_labels(lloyd);
    }
    double total = 0;
    for (size_t place = 0; place < lloyd->rows; place++)
        totals[place] = total += known > 0 ? lloyd->distances[place] : 1;
    if (total == 0 || !job_poll(lloyd->job))
        return false;

    uint32_t places[PROPOSALS];
    for (size_t i = 0; i < PROPOSALS; i++)
        places[i] = propose_row(draw, totals);
    struct host_vectors batch = read_places(lloyd, places, PROPOSALS, draw->batch);
    size_t wanted = known > 0 ? lloyd->k : 1;
    for (size_t i = 0; i < PROPOSALS && draw->count < wanted && job_ok(lloyd->job); i++) {
        double least = random_fraction(draw) * lloyd->distances[places[i]];
        if (load_candidate(draw, &batch, i) && is_beyond(draw, known, least))
            accept_candidate(draw, &batch, i);
    }
    return job_ok(lloyd->job);
}

void start_by_plus_plus(struct lloyd *lloyd, uint64_t seed) {
    double *totals = allocate(&lloyd->job->error, lloyd->rows, sizeof *totals);
    struct draw draw;
    /* Count the distinct rows first. That guarantees a row to draw, and gives the error message an
     * exact count. */
    bool goes_on =
        draw_open(&draw, lloyd, seed, PROPOSALS) && totals && require_distinct_rows(lloyd);
    while (goes_on && draw.count < lloyd->k)
        goes_on = draw_some_centres(&draw, totals);
    if (draw.count < lloyd->k)
        refuse_close_rows(lloyd); /* unless the job has failed already */
    free(totals);
    draw_close(&draw, true);
}
