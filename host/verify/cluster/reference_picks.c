/* The reference for MaxMin picking. */
#include "basics.h"
#include "pairs.h"
#include "references.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct model {
    struct live_rows live;
    const bitmill_pick_args *args;
    struct comparison *comparison;
    struct pair_score *nearest, *scores; /* for each row */
    bool *is_picked;
    size_t next_first; /* the next entry of args->first */
};

static uint64_t row_of_pick(const bitmill_pick_args *args, size_t turn) {
    return args->picks ? args->picks[turn].row : args->float_picks[turn].row;
}

static struct pair_score score_of_pick(const bitmill_pick_args *args, size_t turn) {
    return args->picks ? (struct pair_score){.fraction = args->picks[turn].score}
                       : (struct pair_score){.value = args->float_picks[turn].score};
}

static uint64_t bits_of(struct pair_score score) {
    uint32_t value = 0;
    memcpy(&value, &score.value, sizeof value);
    return (uint64_t)score.fraction.numerator << 32 | score.fraction.denominator | value;
}

/* Equal fractions may have different numerators and denominators. */
static void expect_score(const struct model *model, size_t turn, struct pair_score expected) {
    struct pair_score given = score_of_pick(model->args, turn);
    bool is_equal = given.fraction.denominator && !is_better(&model->live, expected, given) &&
                    !is_better(&model->live, given, expected);
    if (!is_equal)
        expect_bits(model->comparison, turn, bits_of(expected), bits_of(given));
}

static struct pair_score no_score(const bitmill_pick_args *args) {
    if (args->picks)
        return (struct pair_score){.fraction = {0, 1}};
    return (struct pair_score){.value = args->metric == BITMILL_L2 ? INFINITY : -INFINITY};
}

static size_t next_pick(struct model *model, size_t turn) {
    while (model->next_first < model->args->first_count) {
        size_t position = position_of_row(&model->live, model->args->first[model->next_first++]);
        if (!model->is_picked[position])
            return position;
    }
    size_t farthest = SIZE_MAX;
    for (size_t position = 0; position < model->live.count; position++) {
        if (model->is_picked[position])
            continue;
        if (farthest == SIZE_MAX || (turn > 0 && is_better(&model->live, model->nearest[farthest],
                                                           model->nearest[position])))
            farthest = position;
    }
    return farthest;
}

static void replay_picks(struct model *model, size_t turns) {
    const struct live_rows *live = &model->live;
    for (size_t turn = 0; turn < turns && !model->comparison->failed; turn++) {
        size_t pick = next_pick(model, turn);
        expect_integer(model->comparison, turn, (int64_t)live->rows[pick].number,
                       (int64_t)row_of_pick(model->args, turn));
        expect_score(model, turn, turn > 0 ? model->nearest[pick] : no_score(model->args));
        model->is_picked[pick] = true;
        score_against_rows(live, pick, live->count, model->scores);
        for (size_t position = 0; position < live->count; position++)
            if (turn == 0 || is_better(live, model->scores[position], model->nearest[position]))
                model->nearest[position] = model->scores[position];
    }
}

static struct pair_score best_against(const struct model *model, size_t position,
                                      const size_t *picks, size_t count) {
    struct pair_score best = score_pair(&model->live, position, picks[0]);
    for (size_t turn = 1; turn < count; turn++) {
        struct pair_score score = score_pair(&model->live, position, picks[turn]);
        best = is_better(&model->live, score, best) ? score : best;
    }
    return best;
}

/* Checks that a sample of the later picks have their exact scores, and that a sample of the
 * unpicked rows are no farther away than the last pick. */
static void test_sample(struct model *model, size_t replayed, size_t *picks) {
    const bitmill_pick_args *args = model->args;
    struct comparison *comparison = model->comparison;
    for (size_t turn = 0; turn < args->count; turn++) {
        picks[turn] = position_of_row(&model->live, row_of_pick(args, turn));
        bool is_new =
            picks[turn] != SIZE_MAX && (turn < replayed || !model->is_picked[picks[turn]]);
        if (!is_new) {
            expect_integer(comparison, turn, -2, (int64_t)row_of_pick(args, turn));
            return;
        }
        model->is_picked[picks[turn]] = true;
    }
    size_t last = args->count - 1,
           wanted = replayed * model->live.count / larger(args->count, 1) / 8 + 1;
    FOR_SAMPLE(later, comparison, args->count - replayed, wanted) {
        size_t turn = replayed + later;
        expect_score(model, turn, best_against(model, picks[turn], picks, turn));
    }
    FOR_SAMPLE(position, comparison, last >= args->first_count ? model->live.count : 0, wanted) {
        if (!model->is_picked[position] && is_better(&model->live, score_of_pick(args, last),
                                                     best_against(model, position, picks, last)))
            expect_integer(comparison, last, (int64_t)model->live.rows[position].number,
                           (int64_t)row_of_pick(args, last));
    }
}

static bool is_covered(const struct model *model, struct pair_score score) {
    bool has_cutoff = model->args->cutoff.denominator || model->args->float_cutoff;
    return has_cutoff && meets_cutoff(&model->live, score);
}

/* Checks where picking stopped. The last pick must be beyond the cutoff, unless the caller supplied
 * it. If picking stopped early, all other rows must be within the cutoff. `picks` is scratch space
 * for the picks' positions. */
static void test_end(const struct model *model, size_t most_picks, size_t replayed, size_t *picks) {
    const bitmill_pick_args *args = model->args;
    struct comparison *comparison = model->comparison;
    size_t count = args->count;
    bool is_given = count <= 1;
    for (size_t i = 0; !is_given && i < args->first_count; i++)
        is_given = args->first[i] == row_of_pick(args, count - 1);
    if (!is_given && is_covered(model, score_of_pick(args, count - 1)))
        expect_integer(comparison, count - 1, -1, (int64_t)row_of_pick(args, count - 1));
    if (count == most_picks || comparison->failed)
        return;
    for (size_t turn = 0; turn < count; turn++)
        picks[turn] = position_of_row(&model->live, row_of_pick(args, turn));
    FOR_SAMPLE(position, comparison, model->live.count,
               replayed * model->live.count / larger(count, 1) + 1) {
        if (!model->is_picked[position] &&
            (count == 0 || !is_covered(model, best_against(model, position, picks, count))))
            expect_integer(comparison, count, (int64_t)model->live.rows[position].number, -1);
    }
}

void compare_picks(const struct searched_rows *searched, const bitmill_pick_args *args,
                   struct comparison *comparison) {
    size_t most_picks = args->count;
    bitmill_pick_args made = *args; /* with the count of the picks that were made */
    made.count = args->pick_count ? smaller(*args->pick_count, most_picks) : most_picks;
    args = &made;
    bitmill_search_args criteria = {.metric = args->metric,
                                    .alpha_thousandths = args->alpha_thousandths,
                                    .beta_thousandths = args->beta_thousandths,
                                    .cutoff = args->cutoff,
                                    .exclusive = args->exclusive,
                                    .float_cutoff = args->float_cutoff};
    size_t rows = searched->rows.rows;
    struct model model = {.live = gather_live_rows(searched, &criteria, comparison),
                          .args = args,
                          .comparison = comparison,
                          .nearest = reference_memory(comparison, rows, sizeof(struct pair_score)),
                          .scores = reference_memory(comparison, rows, sizeof(struct pair_score)),
                          .is_picked = reference_memory(comparison, rows, sizeof(bool))};
    size_t *picks = reference_memory(comparison, args->count, sizeof *picks);
    if (model.live.rows && model.nearest && model.scores && model.is_picked && picks) {
        size_t replayed = smaller(args->count, queries_within_budget(searched, comparison));
        replay_picks(&model, replayed);
        if (replayed < args->count && !comparison->failed) {
            comparison->sampled = true;
            test_sample(&model, replayed, picks);
        }
        test_end(&model, most_picks, replayed, picks);
    }
    free(model.live.rows);
    free(model.nearest);
    free(model.scores);
    free(model.is_picked);
    free(picks);
}
