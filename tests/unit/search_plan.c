/* The arithmetic of a search's rounds, guesses and slices. */
#include "index/segment.h"
#include "search/plan.h"
#include "testing.h"

#include <math.h>

enum {
    MOST_TILES = 2000
};

TEST(the_turns_take_every_tile_once) {
    for (size_t tiles = 1; tiles <= MOST_TILES; tiles++) {
        bool taken[MOST_TILES] = {false};
        for (size_t turn = 0, step = tile_step(tiles); turn < tiles; turn++) {
            assert_false(taken[turn * step % tiles]);
            taken[turn * step % tiles] = true;
        }
    }
}

TEST(the_first_turns_reach_both_halves_and_fall_in_with_no_short_period) {
    for (size_t tiles = 64; tiles <= MOST_TILES; tiles++) {
        size_t step = tile_step(tiles), in_later_half = 0;
        for (size_t turn = 0; turn < 16; turn++)
            in_later_half += turn * step % tiles >= tiles / 2;
        assert_in_range(in_later_half, 4, 12);
        for (size_t period = 2; period <= 8; period++) {
            size_t in_phase = 0;
            for (size_t turn = 0; turn < 16; turn++)
                in_phase += turn * step % tiles % period == 0;
            assert_in_range(in_phase, 1, 12);
        }
    }
}

TEST(rounds_end_on_the_last_tile_in_as_few_as_their_growth_allows) {
    for (size_t growth = 4; growth <= 64; growth *= 2) {
        for (size_t tiles = 3; tiles < 1U << 22; tiles += tiles / 3) {
            size_t seen = 2, reach = 2;
            while (seen < tiles) {
                assert_true(reach < tiles);
                size_t end = next_round_end(seen, tiles, growth);
                assert_in_range(end, seen + 1, smaller(seen * growth, tiles));
                seen = end;
                reach *= growth;
            }
        }
    }
}

TEST(rounds_grow_more_slowly_where_they_bring_more_hits) {
    assert_true(round_growth(10, 1) > round_growth(10, 1024));
    assert_true(round_growth(10, 1024) > round_growth(1000, 1024));
    assert_true(round_growth(SIZE_MAX, SIZE_MAX) >= 2);
}

/* The chance that at least `least` of k hits lie in that share of the rows. */
static double binomial_tail(size_t k, double share, size_t least) {
    double tail = 0, all = (double)k;
    for (size_t count = least; count <= k; count++) {
        double in = (double)count, ways = lgamma(all + 1) - lgamma(in + 1) - lgamma(all - in + 1);
        tail += exp(ways + in * log(share) + (all - in) * log(1 - share));
    }
    return tail;
}

TEST(a_guess_saves_work_and_is_almost_never_too_low_for_a_fair_sample) {
    const size_t tiles = 4096;
    for (size_t k = 1; k <= 10000; k *= 10) {
        for (size_t seen = 1; seen < tiles; seen *= 2) {
            size_t keep = guess_hits_to_keep(k, seen, tiles);
            assert_in_range(keep, 1, k);
            assert_true(keep == k || binomial_tail(k, (double)seen / (double)tiles, keep) < 1e-8);
        }
        assert_int_equal(guess_hits_to_keep(k, tiles, tiles), k);
    }
    assert_true(guess_hits_to_keep(1000, tiles / 64, tiles) < 100);
}

TEST(a_list_holds_a_round_that_has_no_limit) {
    for (size_t k = 1; k < 1U << 20; k += k / 2 + 1) {
        for (size_t queries = 1; queries < 1U << 20; queries *= 16) {
            size_t capacity = top_k_capacity(k, queries, false);
            assert_in_range(first_round_turns(k) * TILE_ROWS, k + 1, capacity);
            assert_in_range(k + probing_turns(capacity) * TILE_ROWS, k + 1, capacity);
        }
    }
    assert_int_equal(top_k_capacity(SIZE_MAX, 1, false), SIZE_MAX);
}

TEST(slices_fill_the_device_and_none_is_empty) {
    for (size_t blocks = 1; blocks < 1000; blocks += blocks / 2 + 1) {
        for (size_t turns = 1; turns < 100000; turns *= 7) {
            struct scan_grid grid = {.query_blocks = blocks,
                                     .turns = turns,
                                     .tile_bytes = 32 * KIB,
                                     .resident_groups = 132};
            size_t slices = slice_count(grid);
            assert_in_range(slices, 1, turns);
            assert_true(slices == turns || (slices + 1) * blocks > grid.resident_groups);
            grid.is_uneven = true;
            assert_in_range(slice_count(grid), slices, turns);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_turns_take_every_tile_once),
        cmocka_unit_test(the_first_turns_reach_both_halves_and_fall_in_with_no_short_period),
        cmocka_unit_test(rounds_end_on_the_last_tile_in_as_few_as_their_growth_allows),
        cmocka_unit_test(rounds_grow_more_slowly_where_they_bring_more_hits),
        cmocka_unit_test(a_guess_saves_work_and_is_almost_never_too_low_for_a_fair_sample),
        cmocka_unit_test(a_list_holds_a_round_that_has_no_limit),
        cmocka_unit_test(slices_fill_the_device_and_none_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
