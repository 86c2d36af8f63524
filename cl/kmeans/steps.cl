/* The steps of a turn of k-means other than the scan. host/ops/kmeans/lloyd.c launches them.
 *
 * Each row has a label and a distance from that centre. Under cosine the distance is 2 - 2 score,
 * which is exact, and so orders and ties as the score does. Distances are compared by their bits,
 * since a device may take subnormals for zero. */
#include "kmeans/exact.cl"
#include "kmeans/spans.cl"
#include "lib/fragment.cl"
#include "search/vectors/quantise.cl"

/* Labels that are no cluster. The last two never change, and their rows are in no sum. */
#define UNLABELLED 0xFFFFFFFDu
#define NO_DIRECTION 0xFFFFFFFEu /* all zeros, under cosine */
#define REMOVED 0xFFFFFFFFu

/* What the scan is: a CPU's, one on tensor cores, or neither. */
#define FOR_CPU 1
#define FOR_FRAGMENTS 2

/* ---- Codes ---- */

#if defined(SHORT_SUMS) && CPU_QUERY_LEVELS > ROW_BIAS
#error "the bias must make every byte of a row's code unsigned"
#endif

INLINE struct residual residual_of(struct vector vector, global const float *origin) {
    return (struct residual){.vector = vector,
                             .centre = plain_floats(origin, vector.dimensions),
                             .weight = 1,
                             .step_stride = 1};
}

/* The longest of the parts of a vector that share a lane (see SHORT_SUMS). */
INLINE float longest_lane(struct residual residual) {
    uint steps = step_count_of(residual.vector.dimensions);
    float2 longest = 0;
    for (uint run = 0; run < steps; run += 2 * RUN_CHUNKS) {
        float8 squares = 0;
        for (uint step = run; step < min(run + 2 * RUN_CHUNKS, steps); step++) {
            float8 values = residual_step(residual, step);
            squares += values * values;
        }
        float4 by_byte = squares.lo + squares.hi;
        longest = max(longest, by_byte.even + by_byte.odd);
    }
    return sqrt(max(longest.x, longest.y)) + NORM_FLOOR;
}

/* The squared norm (x), and the least scale for the code (y). */
INLINE float2 measure_for_code(struct residual residual, uint target, float levels, float lane) {
    float2 measures = measure(residual);
    measures.y = fmax(measures.y / levels, SCALE_FLOOR);
#ifdef SHORT_SUMS
    if (target == FOR_CPU)
        measures.y = fmax(measures.y, longest_lane(residual) / lane);
#endif
    return measures;
}

/* An item owns a row. The last line group is filled up with copies of the last row. */
KERNEL void encode_rows(VECTORS(raw), uint dimensions, INPUT(origin), uint target, PACKED(to),
                        OUTPUT(terms)) {
    struct packed to = PACKED_OF(to);
    uint line = get_global_id(0);
    if (line >= group_count(to) * GROUP_LINES)
        return;
    struct residual residual = residual_of(
        vector_at(VECTORS_OF(raw, dimensions), min(line, to.lines - 1)), AT(const float, origin));
    float levels = target == FOR_CPU ? CPU_QUERY_LEVELS : ROW_LEVELS;
    float2 measures = measure_for_code(residual, target, levels, LONGEST_ROW_LANE);
    int sum;
    float4 terms;
    QUERY_SCALE(terms) = measures.y;
    QUERY_NORM(terms) = sqrt(measures.x) + NORM_FLOOR;
    QUERY_ERROR(terms) = sqrt(quantise(residual, measures.y, levels, to, line, &sum)) + NORM_FLOOR;
    QUERY_BASE(terms) = measures.x;
    AT(float4, terms)[line] = terms;
    to.sums[line] = sum;
#ifdef SHORT_SUMS
    for (uint step = 0; target == FOR_CPU && step < 2 * to.chunks; step++) {
        global uchar8 *bytes = (global uchar8 *)chunk_at(to, 0, line, step / 2) + step % 2;
        *bytes += (uchar8)ROW_BIAS;
    }
#endif
}

/* The centres as they are scored: padded to whole steps, and under cosine of unit length. A centre
 * then has two scales. The first makes its mean a unit vector, and the second is the one that a
 * search would find for that. Both are 0 in y if it has no direction. */
struct centres {
    global float8 *values;
    global const float4 *scales; /* null under l2 */
    uint steps;
};

#define CENTRES OUTPUT(values), INPUT(scales), uint dimensions
#define CENTRES_ARGUMENTS                                                                          \
    ((struct centres){AT(float8, values), OPTIONAL(const float4, scales),                          \
                      step_count_of(dimensions)})

INLINE global float8 *centre_at(struct centres centres, uint centre) {
    return centres.values + (ulong)centre * centres.steps;
}

INLINE bool lacks_direction(struct centres centres, uint centre) {
    return centres.scales && centres.scales[centre].y == 0;
}

INLINE struct residual centre_residual(struct centres centres, uint centre, uint dimensions,
                                       global const float *origin) {
    return residual_of(plain_floats(centre_at(centres, centre), dimensions), origin);
}

/* An item owns a centre, and writes its values. Under cosine, a centre of zeros lies at 1 from
 * every row but scores as if it lay at the root of 2, so its squared norm gets 1 more. */
KERNEL void measure_centres(INPUT(means), CENTRES, uint count, INPUT(origin), uint target,
                            OUTPUT(squares), OUTPUT(least_scales)) {
    struct centres centres = CENTRES_ARGUMENTS;
    uint centre = get_global_id(0);
    if (centre >= count)
        return;
    struct vector mean =
        plain_floats(AT(const float, means) + (ulong)centre * dimensions, dimensions);
    for (uint step = 0; step < centres.steps; step++) {
        float8 values = load_unscaled(mean, step);
        if (centres.scales)
            values = exactly_scaled(exactly_scaled(values, centres.scales[centre].xy),
                                    centres.scales[centre].zw);
        centre_at(centres, centre)[step] = values;
    }
    float2 measures =
        measure_for_code(centre_residual(centres, centre, dimensions, AT(const float, origin)),
                         target, ROW_LEVELS, LONGEST_CENTRE_LANE);
    AT(float, squares)[centre] = measures.x + lacks_direction(centres, centre);
    AT(float, least_scales)[centre] = measures.y;
}

/* An item finds its centre's position by counting those that come before it. That is quadratic,
 * yet far less work than the scan. `order` gets the centre at each position. */
KERNEL void sort_centres(INPUT(squares), uint count, OUTPUT(order)) {
    global const int *keys = AT(const int, squares);
    uint centre = get_global_id(0), other = 0;
    if (centre >= count)
        return;
    int key = keys[centre];
    int8 before = 0;
    UNROLL_BY(8)
    for (; other + 8 <= count; other += 8) {
        int8 is_lower = (uint8)(0, 1, 2, 3, 4, 5, 6, 7) + other < centre; /* -1 where true */
        before -= ((global const int8 *)keys)[other / 8] < key - is_lower;
    }
    int4 four = before.lo + before.hi;
    uint position = four.x + four.y + four.z + four.w;
    for (; other < count; other++)
        position += keys[other] < key + (other < centre);
    AT(uint, order)[position] = centre;
}

/* An item owns a span, and writes all of its terms but the error. */
KERNEL void describe_spans(INPUT(squares), INPUT(least_scales), INPUT(order), uint count,
                           uint span_count, OUTPUT(spans)) {
    global const uint *order = AT(const uint, order);
    uint span = get_global_id(0);
    if (span >= span_count)
        return;
    uint first = min(span * SPAN, count - 1), last = min(span * SPAN + SPAN - 1, count - 1);
    float4 terms = 0;
    for (uint position = first; position <= last; position++)
        TILE_SCALE(terms) = fmax(TILE_SCALE(terms), AT(const float, least_scales)[order[position]]);
    SHORTEST(terms) = sqrt(AT(const float, squares)[order[first]]);
    LONGEST(terms) = sqrt(AT(const float, squares)[order[last]]) + NORM_FLOOR;
    AT(float4, spans)[span] = terms;
}

/* An item owns a position. Padding repeats the last centre, but is too far away to be marked. */
KERNEL void encode_centres(CENTRES, uint count, INPUT(origin), uint target, INPUT(squares),
                           INPUT(order), PACKED(to), OUTPUT(spans)) {
    struct packed to = PACKED_OF(to);
    uint position = get_global_id(0), line = position;
    if (position >= to.lines)
        return;
    if (target == FOR_FRAGMENTS) /* see kmeans/fragments.cl */
        line = position / TILE_CENTRES * TILE_CENTRES + position / SPAN % TILE_SPANS * 2 +
               column_offset(nth_in_row(position % SPAN, 0));
    uint centre = AT(const uint, order)[min(position, count - 1)];
    struct residual residual =
        centre_residual(CENTRES_ARGUMENTS, centre, dimensions, AT(const float, origin));
    global uint *span = AT(uint, spans) + position / SPAN * 4;
    int sum;
    float error = sqrt(quantise(residual, as_float(span[0]), ROW_LEVELS, to, line, &sum));
    atomic_max(span + 1, as_uint(error + NORM_FLOOR)); /* TILE_ERROR orders as its bits do */
    to.sums[position] = as_uint(position < count ? AT(const float, squares)[centre] : INFINITY);
}

/* ---- Labels ----
 *
 * An item owns a row. On a CPU it also scores that row. On a GPU the items put their pairs of a row
 * and a centre in the group's queue, and teams of eight then take the pairs in turn. So neighbours
 * read neighbouring elements, and no item waits while another has many pairs. */

#define ROWS VECTORS(raw), CENTRES, uint count, OUTPUT(labels), OUTPUT(distances)
#define HAS_TEAMS (GROUP >= STEP_ELEMENTS)

INLINE uint distance_of_sums(float8 sums, struct centres centres, uint centre) {
    float squares = add_lanes_exactly(sums);
    if (!centres.scales)
        return as_uint(squares);
    float score = lacks_direction(centres, centre) ? 0 : max(1 - 0.5f * squares, -1.0f);
    return as_uint(2 - 2 * score);
}

#if HAS_TEAMS
struct queue {
    float8 sums[GROUP];
    uint rows[GROUP], centres[GROUP];
    uint earlier[GROUP]; /* the place of the same row's pair before, or NO_PLACE */
    uint length;         /* which may count beyond the room */
};
#define NO_PLACE GROUP

INLINE void empty_queue(local struct queue *queue) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        queue->length = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Returns the pair's place, or NO_PLACE if the queue is full. */
INLINE uint join_queue(local struct queue *queue, uint row, uint centre, uint earlier) {
    uint place = atomic_inc(&queue->length);
    if (place >= GROUP)
        return NO_PLACE;
    queue->rows[place] = row;
    queue->centres[place] = centre;
    queue->earlier[place] = earlier;
    return place;
}

/* Fills in the sums. Returns whether any pair was turned away. */
INLINE bool score_queue(local struct queue *queue, struct vectors rows, struct centres centres) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint length = queue->length;
    for (uint at = get_local_id(0); at < min(length, (uint)GROUP) * STEP_ELEMENTS; at += GROUP) {
        uint place = at / STEP_ELEMENTS;
        ((local float *)queue->sums)[at] = sum_lane_of_squares(
            vector_at(rows, queue->rows[place]),
            (global const float *)centre_at(centres, queue->centres[place]), at % STEP_ELEMENTS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return length > GROUP;
}
#else
INLINE uint distance_to(struct vector row, struct centres centres, uint centre) {
    global const float8 *values = centre_at(centres, centre);
    float8 sums = centres.scales ? sum_squares(row, true, values) : sum_squares(row, false, values);
    return distance_of_sums(sums, centres, centre);
}
#endif

/* Brings a row's distance from its centre up to date, and starts the scan's threshold there.
 * `changed_in` has the last turn in which each cluster's rows changed. */
KERNEL void start_labels(ROWS, INPUT(terms), INPUT(changed_in), uint turn, OUTPUT(thresholds),
                         OUTPUT(previous)) {
    struct vectors rows = VECTORS_OF(raw, dimensions);
    uint row = get_global_id(0), label = row < count ? AT(uint, labels)[row] : REMOVED;
    if (label == UNLABELLED && vector_at(rows, row).scale.y == 0)
        AT(uint, labels)[row] = label = NO_DIRECTION;
    uint distance = label == UNLABELLED ? as_uint(INFINITY) : 0;
    bool has_moved = label < UNLABELLED && AT(const uint, changed_in)[label] + 1 >= turn;
    if (label < UNLABELLED && !has_moved)
        distance = AT(uint, distances)[row];
#if HAS_TEAMS
    local struct queue queue;
    empty_queue(&queue);
    uint place = has_moved ? join_queue(&queue, row, label, NO_PLACE) : NO_PLACE;
    score_queue(&queue, rows, CENTRES_ARGUMENTS);
    if (has_moved)
        distance = distance_of_sums(queue.sums[place], CENTRES_ARGUMENTS, label);
#else
    if (has_moved)
        distance = distance_to(vector_at(rows, row), CENTRES_ARGUMENTS, label);
#endif
    if (row < count) {
        float base = QUERY_BASE(AT(const float4, terms)[row]);
        AT(float, thresholds)[row] = label > UNLABELLED ? INFINITY : base - as_float(distance);
        AT(uint, distances)[row] = distance;
        AT(uint, previous)[row] = label;
    }
}

/* Walks through the centres that the scan has marked for a row, other than its own. */
struct marks {
    global const uint4 *masks; /* of the row, in the first tile */
    global const uint *order;
    uint pitch, tiles_left, own;
    ulong low, high; /* the present tile's bits that are left */
};

/* Returns UNLABELLED after the last. */
INLINE uint next_marked(struct marks *marks) {
    for (;;) {
        while ((marks->low | marks->high) == 0) {
            if (marks->tiles_left == 0)
                return UNLABELLED;
            uint4 masks = marks->masks[--marks->tiles_left * marks->pitch];
            marks->low = upsample(masks.y, masks.x);
            marks->high = upsample(masks.w, masks.z);
        }
        uint bit = marks->high ? 127 - clz(marks->high) : 63 - clz(marks->low);
        marks->high ^= bit >= 64 ? 1ul << bit % 64 : 0;
        marks->low ^= bit < 64 ? 1ul << bit % 64 : 0;
        uint centre = marks->order[marks->tiles_left * TILE_CENTRES + bit];
        if (centre != marks->own)
            return centre;
    }
}

/* Scores the marked centres, and keeps the nearest, ties to the lower. */
KERNEL void finish_labels(ROWS, INPUT(masks), uint tiles, INPUT(order)) {
    struct vectors rows = VECTORS_OF(raw, dimensions);
    uint row = get_global_id(0), label = row < count ? AT(uint, labels)[row] : REMOVED;
    bool takes_part = label <= UNLABELLED;
    ulong best = upsample(takes_part ? AT(uint, distances)[row] : 0, label);
    struct marks marks = {.masks = AT(const uint4, masks) + min(row, count - 1),
                          .order = AT(const uint, order),
                          .pitch = count,
                          .tiles_left = takes_part ? tiles : 0,
                          .own = label};
    uint centre = next_marked(&marks);
#if HAS_TEAMS
    local struct queue queue;
    bool has_more;
    do {
        empty_queue(&queue);
        uint last = NO_PLACE;
        for (; centre != UNLABELLED; centre = next_marked(&marks)) {
            uint place = join_queue(&queue, row, centre, last);
            if (place == NO_PLACE)
                break;
            last = place;
        }
        has_more = score_queue(&queue, rows, CENTRES_ARGUMENTS);
        for (; last != NO_PLACE; last = queue.earlier[last]) {
            uint scored = queue.centres[last];
            uint distance = distance_of_sums(queue.sums[last], CENTRES_ARGUMENTS, scored);
            best = min(best, upsample(distance, scored));
        }
    } while (has_more);
#else
    for (; centre != UNLABELLED; centre = next_marked(&marks))
        best = min(best,
                   upsample(distance_to(vector_at(rows, row), CENTRES_ARGUMENTS, centre), centre));
#endif
    if (takes_part) {
        AT(uint, labels)[row] = (uint)best;
        AT(uint, distances)[row] = best >> 32;
    }
}

/* ---- Sums and means ----
 *
 * A cluster's sums lie as [limb][dimension], padded to whole steps. Only rows whose label changed
 * are added again. */

#define SUM_TEAM (GROUP < 32 ? GROUP : 32)
#define SUM_ROWS 8
#define CPU_COLUMNS 16 /* which fill a cache line */

INLINE uint sum_pitch(uint dimensions) {
    return step_count_of(dimensions) * STEP_ELEMENTS;
}

/* Adds the columns from `first` to `end` of a row to a cluster's sums, or takes them out. */
INLINE void change_sums(global uint *sums, uint cluster, struct vector row, uint first, uint end,
                        bool subtracts) {
    uint pitch = sum_pitch(row.dimensions);
    sums += (ulong)cluster * LIMBS * pitch;
#if GROUP == 1
    for (uint i = first; i < end; i += STEP_ELEMENTS)
        add_to_sums(sums + i, pitch,
                    exactly_scaled(load_unscaled(row, i / STEP_ELEMENTS), row.scale), subtracts);
#else
    for (uint i = first; i < end; i += SUM_TEAM) {
        float value = exact_product(exact_product(load_element(row, i), row.scale.x), row.scale.y);
        add_to_sum(sums + i, pitch, value, subtracts);
    }
#endif
}

/* Moves each row from the cluster in `previous`, if that is given, to the one in `labels`. On a GPU
 * a team owns SUM_ROWS rows, and adds atomically. On a CPU an item owns some columns of all the
 * rows. */
KERNEL void update_sums(VECTORS(raw), uint dimensions, uint count, INPUT(labels), INPUT(previous),
                        uint turn, OUTPUT(sums), OUTPUT(sizes), OUTPUT(changed_in)) {
#if GROUP == 1
    uint width = DIVIDE_UP(dimensions, CPU_COLUMNS * (uint)get_num_groups(0)) * CPU_COLUMNS;
    uint first = get_group_id(0) * width, end = min(first + width, dimensions);
    uint row = 0, end_row = count;
#else
    uint first = get_global_id(0) % SUM_TEAM, end = dimensions;
    uint row = get_global_id(0) / SUM_TEAM * SUM_ROWS, end_row = min(row + SUM_ROWS, count);
#endif
    for (; row < end_row; row++) {
        uint to = AT(const uint, labels)[row];
        uint from = IS_GIVEN(previous) ? AT(const uint, previous)[row] : UNLABELLED;
        if (to == from)
            continue;
        struct vector vector = vector_at(VECTORS_OF(raw, dimensions), row);
        UNROLL_BY(1)
        for (uint leaves = 0; leaves < 2; leaves++) {
            uint cluster = leaves ? from : to;
            if (cluster >= UNLABELLED)
                continue;
            change_sums(AT(uint, sums), cluster, vector, first, end, leaves);
            if (first == 0) {
                atomic_add(AT(uint, sizes) + cluster, leaves ? ~0u : 1);
                atomic_max(AT(uint, changed_in) + cluster, turn);
            }
        }
    }
}

/* A group owns a cluster. One that is empty or did not change keeps its mean. */
KERNEL void find_means(INPUT(sums), INPUT(sizes), INPUT(changed_in), uint turn, uint dimensions,
                       OUTPUT(means)) {
    ulong cluster = get_group_id(0);
    uint size = AT(const uint, sizes)[cluster];
    if (size == 0 || AT(const uint, changed_in)[cluster] != turn)
        return;
    uint pitch = sum_pitch(dimensions);
    global const uint *sums = AT(const uint, sums) + cluster * LIMBS * pitch;
    for (uint i = get_local_id(0); i < dimensions; i += GROUP)
        AT(float, means)[cluster * dimensions + i] = mean_of_sum(sums + i, pitch, size);
}
