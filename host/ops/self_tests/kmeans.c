/* The self-test of k-means: two iterations, with more centres than one tile holds. The results are
 * the same to the last bit on every device. */
#include "known_answers.h"
#include "self_tests.h"

enum {
    ROWS = 300,
    CENTRES = 131,
    SHORT_LENGTH = 40,
    LONG_LENGTH = 392 /* too long for a scan to keep its rows in local memory */
};

struct arrays {
    uint8_t noise[ROWS * LONG_LENGTH];
    float rows[ROWS * LONG_LENGTH], centres[CENTRES * LONG_LENGTH], scores[ROWS];
    int64_t labels[ROWS];
};

/* Case 1 has long rows, and tests flavor 0 of a variant that has two flavors. */
static unsigned pick(const struct operation *table, const struct program *program,
                     const void *problem) {
    (void)problem;
    if (table != &kmeans_operation)
        return NO_CASE;
    return program->variant->flavor && program->flavor == 0;
}

static void run(struct trial_run *trial) {
    struct arrays *arrays = trial->memory;
    size_t length = trial->number ? LONG_LENGTH : SHORT_LENGTH;
    for (size_t i = 0; i < ROWS * length; i++)
        arrays->rows[i] = (float)(arrays->noise[i] - 100);
    bitmill_index_args rows = {sizeof rows,
                               ROWS,
                               .input.host = arrays->rows,
                               .row_bytes = length * sizeof(float),
                               .metric = BITMILL_L2,
                               .element = BITMILL_ELEMENT_FLOAT32,
                               .dimensions = length};
    bitmill_index *index = NULL;
    if (!TRIAL_CALL(trial, bitmill_index_create, &rows, &index, NULL))
        return;
    bitmill_kmeans_summary summary;
    bitmill_kmeans_args args = {sizeof args,
                                index,
                                CENTRES,
                                .first_centres = arrays->rows,
                                .centres = arrays->centres,
                                .labels = arrays->labels,
                                .scores = arrays->scores,
                                .summary = &summary};
    /* Iterations use the labels as array indices, so a run without iterations first checks that the
     * labels are in range. */
    if (TRIAL_CALL(trial, bitmill_kmeans, &args, NULL))
        for (size_t row = 0; row < ROWS; row++)
            expect(trial, arrays->labels[row] >= 0 && arrays->labels[row] < CENTRES);
    args.iterations = 2;
    if (!trial->is_wrong && TRIAL_CALL(trial, bitmill_kmeans, &args, NULL) && trial->review)
        trial->review(&(struct reviewed_kmeans){&rows, &args});
    expect_answer(trial, arrays->labels, sizeof arrays->labels);
    expect_answer(trial, arrays->scores, sizeof arrays->scores);
    expect_answer(trial, arrays->centres, CENTRES * length * sizeof(float));
    bitmill_index_destroy(index);
}

extern const struct operation kmeans_steps_helper;

const struct self_test kmeans_self_test = {"kmeans",
                                           {&kmeans_operation, &kmeans_steps_helper},
                                           pick,
                                           run,
                                           sizeof(struct arrays),
                                           kmeans_answers,
                                           2};
