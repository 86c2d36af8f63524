/* Selection: the kernels that work on the queries' lists, between scans and after them. A group
 * owns one query, and has room for STEPS hits in local memory. search/lists.cl has the rules for
 * barriers. */
#include "search/lists.cl"

#define OPEN_KERNEL                                                                                \
    local struct workspace work;                                                                   \
    const struct search search = SEARCH_ARGUMENTS;                                                 \
    const uint query = first_query + get_group_id(0)

/* Ends a round whose hits all have their true scores. */
KERNEL void update_thresholds(SEARCH, uint first_query, uint keep, uint sample_size,
                              uint drops_overflow) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, drops_overflow);
    raise_threshold(&list, keep, sample_size, &work);
    drop_worse_hits(&list, &work);
    close_list(search, query, list);
}

/* Ends a pass. */
KERNEL void write_results(SEARCH, uint first_query, RESULTS) {
    OPEN_KERNEL;
    write_list(search, query, open_list(search, query, false), RESULTS_ARGUMENTS, &work);
}

#ifdef ESTIMATE
/* Cuts each list down to its best `candidates`, and starts a fresh state for their true scores. The
 * old state stays, for the host to see whether the query must be retried. */
KERNEL void keep_candidates(SEARCH, uint first_query, uint candidates, uint cutoff_key,
                            int cutoff_row, OUTPUT(fresh)) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, true);
    uint kept = min(list.count, candidates);
    sort_list(list, list.count, kept, &work);
    for (uint at = get_local_id(0); at < kept; at += GROUP)
        list.hits[at] = sorted_hit(list, list.count, at, &work) | CANDIDATE;

    if (get_local_id(0) == 0) {
        global struct query_state *fresh = AT(struct query_state, fresh) + query;
        set_threshold(fresh,
                      (struct rank){.numerator = cutoff_key, .denominator = 1, .row = cutoff_row});
        fresh->first = search.states[query].first;
        fresh->capacity = list.capacity;
        fresh->count = kept;
        fresh->overflowed = list.overflowed;
    }
}
#else
#include "search/matrix/matrix.cl"

/* ---- A pivot among floats, by repeated counting ---- */

/* Floats, in steps of eight. */
struct values {
    enum {
        FLOATS,
        ALL_KEYS,   /* of hits among vectors: true scores and upper bounds alike */
        TRUE_SCORES /* the same, without the candidates */
    } kind;
    global const void *at;
    uint count;     /* a multiple of 8 for FLOATS */
    bool is_folded; /* each item has only the one step `own` */
    float8 own;
};

/* Values that do not exist or do not count are minus infinity. */
INLINE float8 load_values(struct values values, uint step) {
    if (values.kind == FLOATS)
        return values.is_folded ? values.own : ((global const float8 *)values.at)[step];
    ulong8 hits = vload8(step, (global const ulong *)values.at); /* each list ends in padding */
    uint8 keys = convert_uint8(hits >> ROW_BITS);
    float8 floats =
        as_float8(select(keys - SIGN_BIT, (SIGN_BIT - keys) | SIGN_BIT, keys < SIGN_BIT));
    int8 is_absent = (uint8)(0, 1, 2, 3, 4, 5, 6, 7) + 8 * step >= values.count;
    if (values.kind == TRUE_SCORES)
        is_absent |= as_int8(convert_uint8(hits >> 32)) < 0;
    return select(floats, (float8)-INFINITY, is_absent);
}

/* Replaces many floats with the maxima of 8 x GROUP piles of them, which then need no memory. As
 * with spans, at least k of the floats reach the k-th greatest of those. */
INLINE struct values fold_values(struct values values) {
    float8 own = -INFINITY;
    UNROLL_BY(8)
    for (uint step = get_local_id(0); 8 * step < values.count; step += GROUP)
        own = max(own, load_values(values, step));
    return (struct values){.kind = FLOATS, .count = 8 * GROUP, .is_folded = true, .own = own};
}

INLINE uint count_true(int8 sums) {
    int4 four = sums.lo + sums.hi;
    return -(four.x + four.y + four.z + four.w);
}

/* The least finite value (x) and the greatest (y). `finite` gets the number of finite values. */
INLINE float2 find_range(struct values values, uint *finite, local struct workspace *work) {
    float8 negated_least = -INFINITY, greatest = -INFINITY;
    int8 counts = 0;
    UNROLL_BY(4)
    for (uint step = get_local_id(0); 8 * step < values.count; step += GROUP) {
        float8 own = load_values(values, step);
        int8 is_finite = own > -INFINITY;
        counts += is_finite;
        greatest = max(greatest, own);
        negated_least = max(negated_least, select(own, -own, is_finite));
    }
    float2 range = (float2)(greatest_of(negated_least), greatest_of(greatest));
    *finite = count_true(counts);
#if GROUP > 1
    reset_tallies(work);
    if (*finite > 0 || get_local_id(0) == 0) {
        atomic_max(work->tallies, key_of_float(range.x));
        atomic_max(work->tallies + 1, key_of_float(range.y));
        atomic_add(work->tallies + 2, *finite);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    range = (float2)(float_of_key(work->tallies[0]), float_of_key(work->tallies[1]));
    *finite = work->tallies[2];
#endif
    return (float2)(-range.x, range.y);
}

/* How many values reach each of three pivots. */
INLINE uint3 count_values(struct values values, float3 pivots, local struct workspace *work) {
    int8 x = 0, y = 0, z = 0;
    UNROLL_BY(2)
    for (uint step = get_local_id(0); 8 * step < values.count; step += GROUP) {
        float8 own = load_values(values, step);
        x += own >= pivots.x;
        y += own >= pivots.y;
        z += own >= pivots.z;
    }
    return group_sums((uint3)(count_true(x), count_true(y), count_true(z)), work);
}

/* Scores that differ by less than this are equal. */
#ifdef HAMMING
#define RESOLUTION 1
#else
#define RESOLUTION 0
#endif
#define MOST_NARROWINGS 8

/* A value that `keep` or a few more of the values reach, or -FLT_MAX if they are too few. Each pass
 * over the values narrows the range in which it lies to a quarter. */
INLINE float find_pivot(struct values values, uint keep, local struct workspace *work) {
    uint reaching, enough = keep + keep / 16;
    float2 range = find_range(values, &reaching, work);
    range.x = keep == 1 ? range.y : range.x;
    uint turns = reaching > enough && range.x < range.y ? MOST_NARROWINGS : 0;
    while (turns > 0) {
        const float3 quarters = (float3)(0.25f, 0.5f, 0.75f);
        float3 trials = range.x * quarters.zyx + range.y * quarters;
        uint3 counts = count_values(values, trials, work);
        int3 suffices = counts >= keep;
        reaching = suffices.z ? counts.z : suffices.y ? counts.y : suffices.x ? counts.x : reaching;
        range.x = suffices.z ? trials.z : suffices.y ? trials.y : suffices.x ? trials.x : range.x;
        range.y = suffices.z ? range.y : suffices.y ? trials.z : suffices.x ? trials.y : trials.x;
        bool is_close = reaching <= enough + 1 || range.y - range.x <= RESOLUTION;
        turns = is_close ? 0 : turns - 1;
    }
    return reaching >= keep ? range.x : -FLT_MAX;
}

/* ---- Listing rows from the score matrix ---- */

/* Which rows of the matrix are wanted: those whose scores are at least `least` and below `end`. */
struct wanted {
    struct score_row row;
    float least, end;
    uint first_ordinal; /* of raw vectors, whose scores are true ones */
};

/* A bit for each lane of a comparison that is true. */
INLINE uint true_lanes(int8 comparison) {
    int8 bits = comparison & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    int4 four = bits.lo | bits.hi;
    int2 two = four.lo | four.hi;
    return two.x | two.y;
}

/* A bit for each wanted row of `steps` steps, which is a constant of at most SPAN_STEPS. */
INLINE uint wanted_rows(struct wanted wanted, uint first_step, uint steps) {
    uint bits = 0;
    UNROLL
    for (uint i = 0; i < SPAN_STEPS; i++) {
        if (i < steps) {
            float8 scores = ((global const float8 *)wanted.row.scores)[first_step + i];
            bits |= true_lanes((scores >= wanted.least) & (scores < wanted.end)) << 8 * i;
        }
    }
    return bits;
}

INLINE void list_steps(struct search search, uint query, struct list list, struct wanted wanted,
                       uint first_step, uint steps, local uint *appended) {
    for (uint bits = wanted_rows(wanted, first_step, steps); bits; bits &= bits - 1) {
        uint position = 8 * first_step + lowest_bit(bits);
        float score = wanted.row.scores[position];
        uint ordinal =
            search.ordinals ? search.ordinals[position] : wanted.first_ordinal + position;
        ulong key =
            search.ordinals ? key_of_score(search, query, position, score) : key_of_float(score);
        ulong hit = make_hit(key, search.base_row + ordinal);
        if (is_eligible(search, query, ordinal) &&
            reaches(rank_of(list.decoder, hit), list.threshold)) {
            uint place = list.count + add_to_tally(appended, 1);
            if (place < list.capacity)
                list.hits[place] = hit;
        }
    }
}

/* A group queues the spans that have a wanted row, and then divides their steps among its items. */
#define QUEUED_SPANS (GROUP > 1 ? 2 * STEPS : 0)

/* Appends the wanted rows that reach the threshold. */
INLINE void list_rows(struct search search, uint query, struct list *list, struct wanted wanted,
                      local struct workspace *work) {
    local uint *appended = work->tallies, *queued = work->tallies + 1;
    wanted.least = max(wanted.least, least_float_score(list->threshold));
    uint tiles = wanted.least < wanted.end && !list->overflowed ? tile_count(search) : 0;
    reset_tallies(work);
    for (uint tile = get_local_id(0); tile < tiles; tile += GROUP) {
        float8 maxima = ((global const float8 *)wanted.row.maxima)[tile];
        for (uint bits = true_lanes(maxima >= wanted.least); bits; bits &= bits - 1) {
            uint span = tile * TILE_SPANS + lowest_bit(bits), place = add_to_tally(queued, 1);
            if (place < QUEUED_SPANS)
                work->buffer.words[place] = span;
            else
                list_steps(search, query, *list, wanted, span * SPAN_STEPS, SPAN_STEPS, appended);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint steps = min(*queued, (uint)QUEUED_SPANS) * SPAN_STEPS;
    for (uint at = get_local_id(0); at < steps; at += GROUP)
        list_steps(search, query, *list, wanted,
                   work->buffer.words[at / SPAN_STEPS] * SPAN_STEPS + at % SPAN_STEPS, 1, appended);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    list->found = list->count + *appended;
    list->longest = max(list->longest, list->found);
    list->overflowed |= list->found > list->capacity;
    list->count = min(list->found, list->capacity);
}

/* A score that the best k or so rows reach.
 *
 * The k-th greatest maximum of a span is reached by at least k rows, and by not many more if there
 * are several times k spans. Otherwise it looks at the scores themselves. */
INLINE float find_top_pivot(struct search search, uint query, struct score_row row, uint k,
                            local struct workspace *work) {
    uint keep = k + (search.states[query].end_excluded > 0),
         spans = tile_count(search) * TILE_SPANS;
    bool has_many_spans = search.rows.lines / SPAN_ROWS >= 3 * keep || keep == 1;
    struct values values = {.kind = FLOATS,
                            .at = has_many_spans ? row.maxima : row.scores,
                            .count = has_many_spans ? spans : spans * SPAN_ROWS};
    if (3 * keep <= 8 * GROUP)
        values = fold_values(values);
    float pivot = find_pivot(values, keep, work);
#ifdef TVERSKY
    pivot *= BELOW_ROUNDING;
#endif
    return pivot;
}

/* Appends those rows, and returns their pivot. */
INLINE float list_top_rows(struct search search, uint query, struct list *list,
                           struct score_row row, uint k, uint first_ordinal,
                           local struct workspace *work) {
    float pivot = find_top_pivot(search, query, row, k, work);
    list_rows(search, query, list, (struct wanted){row, pivot, INFINITY, first_ordinal}, work);
    return pivot;
}

KERNEL void list_top_candidates(SEARCH, uint first_query, MATRIX, uint k, uint first_ordinal,
                                uint drops_overflow) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, drops_overflow);
    float pivot =
        list_top_rows(search, query, &list, SCORE_ROW(search, query), k, first_ordinal, &work);
    close_list(search, query, list);
    if (get_local_id(0) == 0)
        search.states[query].top_key = key_of_float(pivot);
}

/* Drops the hits that are not wanted, and writes the results if they are due. A short list is
 * sorted sooner than it is cut down to about k hits, and a single item picks the best k as it
 * sorts. */
INLINE void finish_list(struct search search, uint query, struct list list, uint sample_size,
                        struct results results, local struct workspace *work) {
    bool is_short = GROUP == 1 || list.count <= max(results.k + results.k / 2, (uint)GROUP);
    bool sorts_as_it_is = results.hits && !list.overflowed && is_short;
    raise_threshold(&list, sorts_as_it_is ? 0 : results.k, sample_size, work);
    drop_worse_hits(&list, work);
    write_list(search, query, list, results, work);
}
#endif

#if defined(HAMMING) || defined(TVERSKY)
/* Takes each query's best rows from the score matrix. */
KERNEL void select_rows(SEARCH, uint first_query, MATRIX, uint sample_size, RESULTS) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, false);
    list_top_rows(search, query, &list, SCORE_ROW(search, query), k, 0, &work);
    finish_list(search, query, list, sample_size, RESULTS_ARGUMENTS, &work);
}
#endif

#ifdef VECTOR_BOUND
#include "search/vectors/score.cl"

/* ---- Reranking: true scores for candidates ----
 *
 * Only true scores can raise a threshold, and reranking every candidate would cost too much. So the
 * k or so with the highest upper bounds, the top candidates, are reranked first. The threshold that
 * their scores give then rules out most of the others. */

/* A candidate's place among the scorer's rows. It is past their end for a hit that is no candidate,
 * does not reach `least_key`, or is of other rows. */
INLINE uint place_to_rerank(struct search search, uint first_ordinal, ulong hit, uint least_key) {
    bool is_wanted = (hit & CANDIDATE) && (uint)key_of(hit) >= least_key;
    return is_wanted ? row_of(hit) - search.base_row - first_ordinal : UINT_MAX;
}

#define CACHE_LINE 64
#define PREFETCHED_BYTES 1024 /* of a row; a CPU finds the rest by itself */

/* Reranks the candidates among `count` hits. It queues them first, so that every team has work. */
INLINE void rerank_hits(struct search search, struct scorer scorer, uint query, global ulong *hits,
                        uint count, uint least_key, local struct workspace *work) {
    local uint *queue = work->buffer.words;
    for (uint first = 0; first < count; first += 2 * STEPS) {
        reset_tallies(work);
        for (uint at = first + get_local_id(0); at < min(first + 2 * STEPS, count); at += GROUP)
            if (place_to_rerank(search, scorer.first_ordinal, hits[at], least_key) <
                scorer.row_count)
                queue[add_to_tally(work->tallies, 1)] = at;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint queued = work->tallies[0];
        for (uint done = 0; done < queued; done += ROWS_AT_ONCE) {
            uint own = done + get_local_id(0) / TEAM * OWN_ROWS;
            uint rows[OWN_ROWS], places[OWN_ROWS], keys[OWN_ROWS];
            UNROLL
            for (uint i = 0; i < OWN_ROWS; i++) {
                rows[i] = row_of(hits[queue[min(own + i, queued - 1)]]);
                places[i] = rows[i] - search.base_row - scorer.first_ordinal;
            }
#if GROUP == 1
            for (uint next = own + OWN_ROWS; next < min(own + 2 * OWN_ROWS, queued); next++) {
                ulong place = row_of(hits[queue[next]]) - search.base_row - scorer.first_ordinal;
                for (uint at = 0; at < min(scorer.rows.pitch, (ulong)PREFETCHED_BYTES);
                     at += CACHE_LINE)
                    prefetch_line(scorer.rows.at + place * scorer.rows.pitch + at);
            }
#endif
            score_rows(keys, scorer, query, places, own < queued, work->exchange);
            UNROLL
            for (uint i = 0; i < OWN_ROWS; i++)
                if (own + i < queued && get_local_id(0) % TEAM == 0)
                    hits[queue[own + i]] = make_hit(keys[i], rows[i]);
        }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}

/* Raises the threshold to a true score that `keep` of the hits reach. */
INLINE void raise_to_true_scores(struct list *list, uint keep, local struct workspace *work) {
    struct values scores = {.kind = TRUE_SCORES, .at = list->hits, .count = list->count};
    float pivot = find_pivot(scores, keep, work);
    /* A device that flushes subnormals takes a small negative score for 0. */
    pivot = fabs(pivot) < FLT_MIN ? -FLT_MIN : pivot;
    if (pivot > -FLT_MAX && key_of_float(pivot) > list->threshold.numerator)
        list->threshold =
            (struct rank){.numerator = key_of_float(pivot), .denominator = 1, .row = INT_MAX};
}

/* Several groups can divide each list into slices, of at least `shortest` hits. The last slices
 * come first, since only the longest lists have any. */
KERNEL void rerank(SEARCH, uint first_group, SCORER, uint slices, uint shortest, uint only_top) {
    local struct workspace work;
    const struct search search = SEARCH_ARGUMENTS;
    uint group = first_group + get_group_id(0);
    uint query = group % search.queries.lines, slice = slices - 1 - group / search.queries.lines;
    struct list list = open_list(search, query, true);
    uint length = max(DIVIDE_UP(list.count, slices), shortest),
         first = min(slice * length, list.count);
    rerank_hits(search, SCORER_ARGUMENTS, query, list.hits + first, min(length, list.count - first),
                only_top ? search.states[query].top_key : 0, &work);
}

/* Lets the host rerank instead. A group writes the places of its query's hits to `words`, from that
 * query's start; or, once `words` holds their keys, takes those. */
KERNEL void exchange(SEARCH, uint first_ordinal, uint row_count, uint only_top, INPUT(starts),
                     OUTPUT(words), uint takes_keys) {
    const struct search search = SEARCH_ARGUMENTS;
    uint query = get_group_id(0), least_key = only_top ? search.states[query].top_key : 0;
    struct list list = open_list(search, query, true);
    global uint *words = AT(uint, words) + AT(const uint, starts)[query];
    for (uint at = get_local_id(0); at < list.count; at += GROUP) {
        uint place = place_to_rerank(search, first_ordinal, list.hits[at], least_key);
        if (!takes_keys)
            words[at] = place;
        else if (place < row_count)
            list.hits[at] = make_hit(words[at], row_of(list.hits[at]));
    }
}

/* Between two rounds come this kernel, `rerank` of the top candidates, and the next kernel. The
 * looser a query's bounds are, the longer its list is, and the more candidates it takes to find the
 * best `keep`. */
KERNEL void pick_top_candidates(SEARCH, uint first_query, uint keep, uint has_loose_bounds) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, true);
    struct values keys = {.kind = ALL_KEYS, .at = list.hits, .count = list.count};
    float pivot = find_pivot(keys, keep + (has_loose_bounds ? list.count / 16 : 0), &work);
    if (get_local_id(0) == 0)
        search.states[query].top_key = list.count < keep ? UINT_MAX : key_of_float(pivot);
}

KERNEL void prune_candidates(SEARCH, uint first_query, uint keep) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, true);
    raise_to_true_scores(&list, keep, &work);
    drop_worse_hits(&list, &work);
    close_list(search, query, list);
}

/* From a score matrix come list_top_candidates, `rerank`, list_other_candidates and `rerank` again.
 */
INLINE void list_other_rows(struct search search, uint query, struct list *list,
                            struct score_row row, uint k, float top_pivot,
                            local struct workspace *work) {
    raise_to_true_scores(list, k, work);
    list_rows(search, query, list, (struct wanted){row, -FLT_MAX, top_pivot}, work);
}

KERNEL void list_other_candidates(SEARCH, uint first_query, MATRIX, uint k) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, true);
    float top_pivot = float_of_key(search.states[query].top_key);
    list_other_rows(search, query, &list, SCORE_ROW(search, query), k, top_pivot, &work);
    close_list(search, query, list);
}

#if GROUP == 1
/* On a CPU, reranking many long rows list by list is bound by memory. So this kernel,
 * `rerank_matrix`, prune_candidates and `rerank_matrix` again take the candidates row by row,
 * straight from the matrix. */
KERNEL void find_top_keys(SEARCH, uint first_query, MATRIX, uint k) {
    OPEN_KERNEL;
    search.states[query].top_key =
        key_of_float(find_top_pivot(search, query, SCORE_ROW(search, query), k, &work));
}

/* Scores the first `count` of the rows with these ordinals, and lists those that are hits. */
INLINE void rerank_and_list(struct search search, struct scorer scorer, uint query,
                            const uint *ordinals, uint count) {
    uint places[OWN_ROWS], keys[OWN_ROWS];
    UNROLL
    for (uint i = 0; i < OWN_ROWS; i++)
        places[i] = ordinals[min(i, count - 1)] - scorer.first_ordinal;
    score_rows(keys, scorer, query, places, true, 0);
    for (uint i = 0; i < count; i++) {
        ulong hit = make_hit(keys[i], search.base_row + ordinals[i]);
        if (reaches(rank_of(decoder_for(search, query), hit), threshold_of(search, query)))
            store_hit(search, query, claim_place(search, query), hit);
    }
}

/* An item owns a few spans, whose vectors stay in its cache while all the queries pass. */
KERNEL void rerank_matrix(SEARCH, uint first_span, MATRIX, SCORER, uint span_count, uint only_top) {
    const struct search search = SEARCH_ARGUMENTS;
    uint first = first_span + get_group_id(0) * span_count;
    uint end = min(first + span_count, tile_count(search) * TILE_SPANS);
    for (uint query = 0; query < search.queries.lines; query++) {
        float top = float_of_key(search.states[query].top_key);
        float least =
            max(least_float_score(threshold_of(search, query)), only_top ? top : -FLT_MAX);
        struct wanted wanted = {SCORE_ROW(search, query), least, only_top ? INFINITY : top};
        uint ordinals[OWN_ROWS], count = 0;
        for (uint span = first; span < end; span++) {
            uint bits = wanted.row.maxima[span] >= least
                            ? wanted_rows(wanted, span * SPAN_STEPS, SPAN_STEPS)
                            : 0;
            for (; bits; bits &= bits - 1) {
                ordinals[count] = search.ordinals[span * SPAN_ROWS + lowest_bit(bits)];
                count += is_eligible(search, query, ordinals[count]);
                if (count == OWN_ROWS) {
                    rerank_and_list(search, SCORER_ARGUMENTS, query, ordinals, count);
                    count = 0;
                }
            }
        }
        if (count > 0)
            rerank_and_list(search, SCORER_ARGUMENTS, query, ordinals, count);
    }
}
#endif

/* All of that in one launch, where one group is enough to rerank a query's candidates. A matrix of
 * raw vectors holds true scores, and needs only the first step. */
KERNEL void select_rows(SEARCH, uint first_query, MATRIX, uint sample_size, RESULTS, SCORER,
                        uint top_count) {
    OPEN_KERNEL;
    struct list list = open_list(search, query, search.ordinals != 0);
    struct score_row row = SCORE_ROW(search, query);
    uint reranked = list.count;
#if GROUP == 1
    /* The next query's scores, if they are too few for a CPU to see them coming. */
    for (uint at = 0;
         tile_count(search) <= 2 && at < tile_count(search) * TILE_ROWS * sizeof(float);
         at += CACHE_LINE)
        prefetch_line((global const uchar *)SCORE_ROW(search, query + 1).scores + at);
#endif
    float pivot = list_top_rows(search, query, &list, row, top_count, first_ordinal, &work);
    for (uint turn = search.ordinals ? 0 : 2; turn < 2; turn++) {
        list.count = list.overflowed ? 0 : list.count;
        rerank_hits(search, SCORER_ARGUMENTS, query, list.hits + reranked,
                    sub_sat(list.count, reranked), 0, &work);
        reranked = list.count;
        for (uint more = turn; more < 1; more++)
            list_other_rows(search, query, &list, row, k, pivot, &work);
    }
    finish_list(search, query, list, sample_size, RESULTS_ARGUMENTS, &work);
}
#endif

/* ---- Before a scan of bits: the tiles that can meet a cutoff ---- */

#if defined(HAMMING) || defined(TVERSKY)
/* Whether a row of this weight could meet the cutoff, even if one of the two held the other. */
INLINE bool could_match(struct search search, struct probe probe, uint query, uint weight) {
    int most_common = min(search.queries.sums[query], weight);
    return most_common >= tile_bound(search, probe, (uint4)(weight, 0, weight, 0));
}

/* The first tile that is not too light or, with `finds_end`, the first that is too heavy. */
INLINE uint band_edge(struct search search, struct probe probe, uint query, bool finds_end) {
    uint own_weight = search.queries.sums[query];
    uint low = 0, high = tile_count(search);
    while (low < high) {
        uint middle = (low + high) / 2;
        uint4 tile = search.tiles[middle];
        uint weight = finds_end ? LOWEST_WEIGHT(tile) : HIGHEST_WEIGHT(tile);
        bool matches = could_match(search, probe, query, weight);
        bool is_before =
            finds_end ? matches || weight <= own_weight : !matches && weight < own_weight;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low;
}

/* The BitBound of Swamidass and Baldi: only rows whose weight is near the query's can meet a
 * cutoff, and in a sorted segment their tiles form a band. An item owns one query. */
KERNEL void find_bands(SEARCH, uint2 cutoff) {
    const struct search search = SEARCH_ARGUMENTS;
    struct rank threshold = {.numerator = cutoff.x, .denominator = cutoff.y, .row = INT_MAX};
    uint query = get_global_id(0);
    if (query >= search.queries.lines)
        return;
    struct probe probe = probe_for(search, query, threshold);
    search.states[query].first_tile = band_edge(search, probe, query, false);
    search.states[query].end_tile = band_edge(search, probe, query, true);
}
#endif
