/* A stable counting sort of rows by a small key, such as their weight.
 *
 * The rows are cut into runs, and a group owns one. The table has a line for each run and a column
 * for each key. It first holds counts, and then where the run's rows with that key start among all
 * rows with that key. Deleted rows take the last key, and so end up behind the live ones. */
#include "lib/base.cl"

#define RUNS                                                                                       \
    INPUT(keys), INPUT(live), uint first_ordinal, uint count, uint run_length, OUTPUT(table),      \
        uint bins

INLINE uint key_at(global const uint *keys, global const uint *live, uint first_ordinal, uint row,
                   uint bins) {
    uint ordinal = first_ordinal + row;
    return !live || live[ordinal / 32] >> ordinal % 32 & 1 ? min(keys[row], bins - 2) : bins - 1;
}

#define KEY(row) key_at(AT(const uint, keys), OPTIONAL(const uint, live), first_ordinal, row, bins)

KERNEL void count_keys(RUNS) {
    global uint *counts = AT(uint, table) + get_group_id(0) * bins;
    uint start = get_group_id(0) * run_length, end = min(start + run_length, count);
    for (uint bin = get_local_id(0); bin < bins; bin += GROUP)
        counts[bin] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (uint row = start + get_local_id(0); row < end; row += GROUP) {
#if GROUP == 1
        counts[KEY(row)]++;
#else
        atomic_inc(counts + KEY(row));
#endif
    }
}

/* Sums down each column. A group owns `span` of them. */
KERNEL void sum_runs(OUTPUT(table), uint runs, uint bins, uint span, OUTPUT(totals)) {
    uint start = get_group_id(0) * span, end = min(start + span, bins);
    for (uint bin = start + get_local_id(0); bin < end; bin += GROUP) {
        global uint *column = AT(uint, table) + bin;
        uint sum = 0;
        /* Reading ahead of the writes keeps several loads in flight. */
        for (uint run = 0; run < runs; run += 8) {
            uint counts[8];
            UNROLL
            for (uint i = 0; i < 8; i++)
                counts[i] = run + i < runs ? column[(run + i) * bins] : 0;
            UNROLL
            for (uint i = 0; i < 8; i++) {
                if (run + i < runs)
                    column[(run + i) * bins] = sum;
                sum += counts[i];
            }
        }
        AT(uint, totals)[bin] = sum;
    }
}

/* One group turns the totals into the position at which each key starts. */
KERNEL void sum_keys(OUTPUT(totals), uint bins) {
    local uint sums[GROUP];
    global uint *totals = AT(uint, totals);
    uint item = get_local_id(0), span = DIVIDE_UP(bins, GROUP);
    uint start = min(item * span, bins), end = min(start + span, bins);
    uint sum = 0;
    for (uint bin = start; bin < end; bin++)
        sum += totals[bin];
    sums[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint other = 0; other < item; other++)
        sum += sums[other];
    for (uint bin = start; bin < end; bin++) {
        uint total = totals[bin];
        totals[bin] = sum;
        sum += total;
    }
}

/* Takes GROUP rows at a time. Each item counts the earlier ones with its key, and the last with a
 * key moves the table on. `ordinals` gets the first `kept` positions, and `positions` is its
 * inverse. */
KERNEL void place_rows(RUNS, INPUT(starts), uint kept, OUTPUT(ordinals), OUTPUT(positions)) {
    local uint keys_now[GROUP];
    global uint *placed = AT(uint, table) + get_group_id(0) * bins;
    uint item = get_local_id(0);
    uint start = get_group_id(0) * run_length, end = min(start + run_length, count);
    for (uint first = start; first < end; first += GROUP) {
        uint row = first + item;
        uint key = row < end ? KEY(row) : UINT_MAX;
        uint before = row < end ? placed[key] : 0;
        keys_now[item] = key;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        uint earlier = 0, later = 0;
        for (uint other = 0; other < GROUP; other++) {
            earlier += keys_now[other] == key && other < item;
            later += keys_now[other] == key && other > item;
        }
        if (row < end) {
            uint position = AT(const uint, starts)[key] + before + earlier;
            if (later == 0)
                placed[key] = before + earlier + 1;
            if (position < kept)
                AT(uint, ordinals)[position] = first_ordinal + row;
            if (IS_GIVEN(positions))
                AT(uint, positions)[row] = position;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}
