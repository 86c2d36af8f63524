/* Makes the codes of vectors, and the terms that go with them (search/vectors/terms.cl). An item
 * owns one vector or one tile, and a launch may start part of the way through them, at `first`.
 *
 * Only the bound rests on these sums, and it allows for any order of adding them. */
#include "search/tile.cl"
#include "search/vectors/quantise.cl"
#include "search/vectors/terms.cl"

/* Rows are sorted by the exponent of their squared norm and eight bits of its fraction. */
#define KEY_SHIFT 15

/* Writes this item's steps to a line of `to`, unless that is null. */
INLINE void write_residual(struct residual residual, global float8 *to, uint line) {
    uint steps = to ? step_count_of(residual.vector.dimensions) : 0;
    for (uint step = residual.first_step; step < steps; step += residual.step_stride)
        to[(ulong)line * steps + step] = residual_step(residual, step);
}

#define ROW_RESIDUAL(row)                                                                          \
    ((struct residual){.vector = vector_at(VECTORS_OF(raw, dimensions), row),                      \
                       .centre = plain_floats(AT(const float, centre), dimensions),                \
                       .weight = 1,                                                                \
                       .step_stride = 1})

KERNEL void measure_rows(VECTORS(raw), uint dimensions, INPUT(centre), uint first, uint count,
                         OUTPUT(measures), OUTPUT(keys)) {
    uint row = first + get_global_id(0);
    if (row >= count)
        return;
    float2 measures = measure(ROW_RESIDUAL(row));
    AT(float2, measures)[row] = measures;
    AT(uint, keys)[row] = (as_uint(measures.x) & ~SIGN_BIT) >> KEY_SHIFT;
}

KERNEL void scale_tiles(INPUT(measures), INPUT(ordinals), uint base, uint lines, OUTPUT(tiles)) {
    uint start = get_global_id(0) * TILE_ROWS, end = min(start + TILE_ROWS, lines);
    if (start >= end)
        return;
    float2 greatest = 0;
    float least_square = INFINITY;
    for (uint position = start; position < end; position++) {
        float2 measures = AT(const float2, measures)[AT(const uint, ordinals)[position] - base];
        greatest = fmax(greatest, measures);
        least_square = fmin(least_square, measures.x);
    }
    float4 tile = 0;
    TILE_SCALE(tile) = fmax(greatest.y / ROW_LEVELS, SCALE_FLOOR);
    SHORTEST(tile) = sqrt(least_square);
    LONGEST(tile) = sqrt(greatest.x) + NORM_FLOOR;
    AT(float4, tiles)[get_global_id(0)] = tile;
}

/* A row's sum gets its squared distance from the centre. Under cosine, a row of zeros lies at 1
 * from every unit vector but scores as if it lay at the root of 2, so it gets 1 more. */
KERNEL void encode_rows(VECTORS(raw), uint dimensions, INPUT(centre), uint first, INPUT(ordinals),
                        uint base, INPUT(measures), PACKED(to), OUTPUT(tiles)) {
    struct packed to = PACKED_OF(to);
    uint line = first + get_global_id(0);
    if (line >= group_count(to) * GROUP_LINES)
        return;
    /* The last group is filled up with copies of the last row. */
    uint row = AT(const uint, ordinals)[min(line, to.lines - 1)] - base;
    struct residual residual = ROW_RESIDUAL(row);
    global uint *tile = AT(uint, tiles) + line / TILE_ROWS * 4;
    int sum;
    float squares = quantise(residual, as_float(tile[0]), ROW_LEVELS, to, line, &sum);
    float error = sqrt(squares) + NORM_FLOOR;
    atomic_max(tile + 1, as_uint(error)); /* TILE_ERROR: positive floats order as their bits do */
    to.sums[line] = as_uint(AT(const float2, measures)[row].x + (residual.vector.scale.y == 0));
}

/* Writes query `members[line]`, or query `line`, in the form that search/vectors/score.cl takes.
 * The group's items take its steps in turn. Lines past the last query repeat it. Returns its scale.
 */
#define QUERIES                                                                                    \
    VECTORS(raw), uint dimensions, INPUT(members), uint count, OUTPUT(units), OUTPUT(unit_scales)
#define NORMALISE_QUERY(line)                                                                      \
    normalise_query(VECTORS_OF(raw, dimensions), OPTIONAL(const uint, members), count, line,       \
                    AT(float8, units), AT(float, unit_scales))

INLINE float normalise_query(struct vectors queries, global const uint *members, uint count,
                             uint line, global float8 *units, global float *unit_scales) {
    uint steps = step_count_of(queries.dimensions), existing = min(line, count - 1);
    struct vector query = vector_at(queries, members ? members[existing] : existing);
    for (uint step = get_local_id(0); step < steps; step += GROUP)
        units[(ulong)line * steps + step] = load_faithfully(query, step);
    if (get_local_id(0) == 0)
        unit_scales[line] = query.scale.y;
    return query.scale.y;
}

KERNEL void normalise_queries(QUERIES) {
    NORMALISE_QUERY(get_group_id(0));
}

INLINE float dot_with_centre(struct residual residual) {
    float8 sums = 0;
    for (uint step = residual.first_step; step < step_count_of(residual.vector.dimensions);
         step += residual.step_stride)
        sums += load_unscaled(residual.vector, step) * load_unscaled(residual.centre, step);
    return add_lanes(sums);
}

/* Combines the items' parts: the sums of x, y and z, and the greatest w. */
INLINE float4 combine(float4 own, local float4 *exchange) {
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 all = 0;
    UNROLL_BY(4) /* any further, and AMD's compiler spills */
    for (uint item = 0; item < GROUP; item++)
        all = (float4)(all.xyz + exchange[item].xyz, max(all.w, exchange[item].w));
    return all;
}

/* Writes a query's code, on which a whole group works. Returns its terms, with its squared norm in
 * place of the base. */
INLINE float4 encode_query(struct residual residual, bool is_for_cpu, struct packed to, uint line,
                           local float4 *exchange) {
    float2 own_measures = measure(residual);
    float2 measures = combine((float4)(own_measures.x, 0, 0, own_measures.y), exchange).xw;
    float levels = is_for_cpu ? CPU_QUERY_LEVELS : ROW_LEVELS;
    barrier(CLK_GLOBAL_MEM_FENCE); /* a run has the steps of several items */
    float heaviest = combine((float4)(is_for_cpu ? heaviest_run(residual) : 0), exchange).w;
    float scale = fmax(fmax(measures.y / levels, heaviest / RUN_LEVELS), SCALE_FLOOR);
    int own_sum;
    float own_errors = quantise(residual, scale, levels, to, line, &own_sum);
    float4 totals = combine((float4)(own_errors, (float)own_sum, 0, 0), exchange);
    if (get_local_id(0) == 0)
        to.sums[line] = (int)totals.y; /* exact, since it is below 2^24 */
    float4 terms;
    QUERY_SCALE(terms) = scale;
    QUERY_NORM(terms) = sqrt(measures.x) + NORM_FLOOR;
    QUERY_ERROR(terms) = sqrt(totals.x) + NORM_FLOOR;
    QUERY_BASE(terms) = measures.x;
    return terms;
}

/* Without a direction, a cosine is 0 and follows no formula: this error bounds nothing. */
#define UNBOUNDED_ERROR 0x1p20f

/* Normalises the queries too. A whole group owns a query, so that a single one is soon done.
 * `residuals` is only for a scan of heads. */
KERNEL void encode_queries(QUERIES, INPUT(centre), uint4 parameters, uint is_for_cpu, PACKED(to),
                           OUTPUT(terms), OUTPUT(residuals)) {
    local float4 exchange[GROUP];
    uint line = get_group_id(0), steps = step_count_of(dimensions);
    float lambda = LAMBDA(parameters), unit_scale = NORMALISE_QUERY(line);
    struct residual residual = {
        .vector =
            plain_floats(AT(const float8, units) + (ulong)line * steps, steps * STEP_ELEMENTS),
        .centre = plain_floats(AT(const float, centre), dimensions),
        .weight = lambda > 0,
        .first_step = get_local_id(0),
        .step_stride = GROUP};
    write_residual(residual, OPTIONAL(float8, residuals), line);
    float4 terms = encode_query(residual, is_for_cpu, PACKED_OF(to), line, exchange);
    float own_product = lambda > 0 ? 0 : dot_with_centre(residual);
    float centre_product = combine((float4)(own_product, 0, 0, 0), exchange).x;
    QUERY_BASE(terms) = lambda > 0 ? (lambda < 1) - lambda * QUERY_BASE(terms) : centre_product;
    if (unit_scale == 0)
        QUERY_ERROR(terms) = UNBOUNDED_ERROR;
    if (get_local_id(0) == 0)
        AT(float4, terms)[line] = terms;
}

/* ---- Heads: see docs/bound.md ----
 *
 * An fp32 product gives a vector's leading components, to within `rounding` times its norm. Four
 * more floats then get half of the tail's norm each, which keeps them as small as the others. */

/* A group writes the r of the row at one position. The last row fills up the last line group. */
KERNEL void write_residuals(VECTORS(raw), uint dimensions, INPUT(centre), uint first, uint lines,
                            INPUT(ordinals), OUTPUT(residuals)) {
    uint position = min(first + (uint)get_group_id(0), lines - 1);
    struct residual residual = ROW_RESIDUAL(AT(const uint, ordinals)[position]);
    residual.first_step = get_local_id(0);
    residual.step_stride = GROUP;
    write_residual(residual, AT(float8, residuals), get_group_id(0));
}

INLINE uint head_length(struct packed heads) {
    return heads.chunks * 16;
}

INLINE struct residual head_at(global const float *head, struct packed heads) {
    struct vector vector = plain_floats(head, head_length(heads));
    return (struct residual){.vector = vector, .centre = vector, .step_stride = 1};
}

/* The arguments are squared norms: of the vector, and of its leading components. */
INLINE void write_tail(global float *head, struct packed heads, float whole, float leading,
                       float rounding) {
    float square = fmax(whole - leading, 0.0f) + 3 * rounding * whole;
    vstore4((float4)(0.5f * sqrt(square) + NORM_FLOOR), head_length(heads) / 4 - 1, head);
}

/* A group owns a tile, and each of its items a few of the rows. The heads share the sums of the
 * full codes, which hold the rows' squared norms. */
KERNEL void encode_row_heads(OUTPUT(components), float rounding, uint first, INPUT(full_tiles),
                             PACKED(to), OUTPUT(tiles)) {
    local float4 exchange[GROUP];
    struct packed to = PACKED_OF(to);
    uint start = first + get_group_id(0) * TILE_ROWS;
    uint end = min(start + TILE_ROWS, group_count(to) * GROUP_LINES);
#define HEAD_OF(line) (AT(float, components) + (ulong)((line)-first) * head_length(to))
    float2 greatest = 0;
    for (uint line = start + get_local_id(0); line < end; line += GROUP) {
        struct residual head = head_at(HEAD_OF(line), to);
        write_tail(HEAD_OF(line), to, as_float(to.sums[line]), measure(head).x, rounding);
        greatest = fmax(greatest, measure(head));
    }
    float4 tile = AT(const float4, full_tiles)[start / TILE_ROWS];
    LONGEST(tile) = sqrt(combine(greatest.x, exchange).w) + NORM_FLOOR;
    TILE_SCALE(tile) = fmax(combine(greatest.y, exchange).w / ROW_LEVELS, SCALE_FLOOR);
    float errors = 0;
    for (uint line = start + get_local_id(0); line < end; line += GROUP) {
        int sum;
        errors = fmax(errors, quantise(head_at(HEAD_OF(line), to), TILE_SCALE(tile), ROW_LEVELS, to,
                                       line, &sum));
    }
    TILE_ERROR(tile) =
        sqrt(combine(errors, exchange).w) + rounding * LONGEST(tile) + 2 * NORM_FLOOR;
    if (get_local_id(0) == 0)
        AT(float4, tiles)[start / TILE_ROWS] = tile;
}

/* A group owns a query. The lines that fill up the last line group are left as they are, since no
 * scan uses their products. */
KERNEL void encode_query_heads(OUTPUT(components), float rounding, INPUT(full_terms),
                               INPUT(unit_scales), uint is_for_cpu, PACKED(to), OUTPUT(terms)) {
    local float4 exchange[GROUP];
    struct packed to = PACKED_OF(to);
    uint line = get_group_id(0);
    global float *own = AT(float, components) + (ulong)line * head_length(to);
    struct residual head = head_at(own, to);
    head.first_step = get_local_id(0);
    head.step_stride = GROUP;
    float4 full = AT(const float4, full_terms)[line];
    float leading = combine(measure(head).x, exchange).x;
    if (get_local_id(0) == (head_length(to) / STEP_ELEMENTS - 1) % GROUP)
        write_tail(own, to, QUERY_NORM(full) * QUERY_NORM(full), leading, rounding);
    float4 terms = encode_query(head, is_for_cpu, to, line, exchange);
    QUERY_ERROR(terms) += rounding * QUERY_NORM(terms) + NORM_FLOOR;
    QUERY_NORM(terms) *= 1 + rounding;
    QUERY_BASE(terms) = QUERY_BASE(full);
    if (AT(const float, unit_scales)[line] == 0)
        QUERY_ERROR(terms) = UNBOUNDED_ERROR;
    if (get_local_id(0) == 0)
        AT(float4, terms)[line] = terms;
}

/* ---- Signs ---- */

/* One-bit codes come from the host with an offset (x) and a factor (y) for each row. This puts
 * those in the order of the positions, and describes the tiles. */
KERNEL void arrange_terms(INPUT(given), INPUT(ordinals), uint base, PACKED(rows), OUTPUT(factors),
                          OUTPUT(tiles)) {
    struct packed rows = PACKED_OF(rows);
    uint start = get_global_id(0) * TILE_ROWS, end = min(start + TILE_ROWS, rows.lines);
    if (start >= end)
        return;
    float4 tile = 0;
    HIGHEST_OFFSET(tile) = -INFINITY;
    LOWEST_FACTOR(tile) = INFINITY;
    for (uint position = start; position < end; position++) {
        float2 terms = AT(const float2, given)[AT(const uint, ordinals)[position] - base];
        rows.sums[position] = as_uint(terms.x);
        AT(float, factors)[position] = terms.y;
        HIGHEST_OFFSET(tile) = fmax(HIGHEST_OFFSET(tile), terms.x);
        HIGHEST_FACTOR(tile) = fmax(HIGHEST_FACTOR(tile), terms.y);
        LOWEST_FACTOR(tile) = fmin(LOWEST_FACTOR(tile), terms.y);
    }
    AT(float4, tiles)[get_global_id(0)] = tile;
}
