/* Test cases for SGEMM. */
#include "suite.h"

#include <math.h>
#include <string.h>

static struct test_case product(size_t m, size_t n, size_t k) {
    return (struct test_case){.sgemm.args = {.m = m, .n = n, .k = k, .alpha = 1}};
}

/* One of the eight combinations of layout and transpositions. */
static struct test_case arranged(struct test_case test, size_t way) {
    test.sgemm.args.transpose_a = way & 1;
    test.sgemm.args.transpose_b = way & 2;
    test.sgemm.args.layout = way & 4 ? BITMILL_COLUMN_MAJOR : BITMILL_ROW_MAJOR;
    return test;
}

/* Aligned operands need a separate build (flavor) for each transposition, which is slow. A variant
 * on a device that it is not meant for gets aligned operands only untransposed, and only if its
 * tile is small. */
static void offer_product(const struct case_request *request, struct test_case test) {
    const bitmill_sgemm_args *args = &test.sgemm.args;
    bool is_plain = !args->transpose_a && !args->transpose_b && request->geometry.tile_m < 128;
    if (!request->native && !is_plain) {
        test.skew = larger(test.skew, 1);
        /* Host matrices are copied to aligned memory, so their rows must be ragged. */
        if (test.on_host && args->m % 4 == 0) {
            test.sgemm.args.m++;
            test.sgemm.args.k++;
        }
    }
    if (strstr(request->variant->name, "split"))
        test.sgemm.args.math = BITMILL_MATH_SPLIT;
    offer(request, test);
}

static void list_contract(const struct case_request *request, size_t m, size_t n, size_t k) {
    for (size_t way = 0; way < 8; way++) {
        /* Ragged, but with rows padded to whole vectors. */
        struct test_case test =
            arranged(product(4 * (m / 4) + 1, 4 * (n / 4) + 1, 4 * (k / 4) + 1), way);
        test.sgemm.padding = 3;
        offer_product(request, test);

        test = arranged(product(m + 3, n + 2, k + 5), way);
        test.sgemm.args.alpha = -1.5F;
        test.sgemm.args.beta = 0.5F;
        test.sgemm.padding = way % 3;
        test.skew = 1 + way % 3;
        offer_product(request, test);

        test = arranged(product(12, 20, 8), way);
        test.sgemm.args.beta = way % 2 ? 2 : 0;
        test.sgemm.batch.count = 3;
        test.sgemm.shares_b = way % 3 == 0;
        test.sgemm.padding = way & 4;
        offer_product(request, test);
        test.on_host = true;
        offer_product(request, test);

        test = arranged(product(way % 2 ? 1 : 37, way % 2 ? 37 : 1, 1 + 40 * (way / 2 % 2)), way);
        test.on_host = way >= 4;
        offer_product(request, test);
    }
    for (unsigned beta = 0; beta <= 2; beta += 2) {
        struct test_case scaled = product(m + 1, n + 1, 5);
        scaled.sgemm.args.alpha = 0;
        scaled.sgemm.args.beta = (float)beta;
        offer_product(request, scaled);
    }
    struct test_case special = product(m + 9, n + 9, k + 40);
    special.sgemm.data = SPECIAL_VALUES;
    offer_product(request, special);
}

/* For the kernels that need m or n to be 1. */
static void list_vectors(const struct case_request *request) {
    const struct geometry *geometry = &request->geometry;
    size_t lines[MOST_EDGE_SIZES], terms[] = {37, 1, 0, 1024, 8, 2051};
    size_t count = edge_sizes(
        request, request->quick ? 8 : (size_t)geometry->group * geometry->steps * geometry->vector,
        lines);
    for (size_t way = 0; way < 8; way++) {
        for (size_t i = 0; i < count; i++) {
            size_t k = terms[request->quick ? i : (i + way) % COUNT_OF(terms)];
            struct test_case test = arranged(
                product(way < 4 ? 1 : lines[i], way < 4 ? lines[i] : 1, k), way % 4 + i % 2 * 4);
            test.sgemm.args.beta = (float)(i % 2);
            test.sgemm.padding = i % 3 == 1 ? 3 : 0;
            test.skew = i == 3;
            offer(request, test);
        }
        struct test_case sliced = arranged(
            product(way < 4 ? 1 : 12, way < 4 ? 12 : 1, request->quick ? 200 : 40009), way % 4);
        sliced.sgemm.data = SMALL_INTEGERS;
        sliced.sgemm.batch.count = 2;
        offer(request, sliced);
    }
}

/* Covers what host/ops/sgemm/gpu.c does only for large problems: it copies unaligned factors, and
 * handles separately a tile that is left over once the device is full. */
static void list_large(const struct case_request *request, size_t tile) {
    struct test_case tests[] = {arranged(product(513, 515, 64 * request->gpu_units + 513), 2),
                                product(2 * tile * request->gpu_units + 5, 4, 772)};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        tests[i].sgemm.data = SMALL_INTEGERS;
        tests[i].sgemm.args.beta = 2;
        offer_product(request, tests[i]);
    }
}

/* A CPU's kernel may fill its vectors differently for each number of rows, and of terms left over.
 * The last cases have too few tiles for two cores. */
static void list_short_sides(const struct case_request *request) {
    static const size_t sides[] = {2, 3, 4, 5, 8, 9};
    for (size_t i = 0; i < 4 * COUNT_OF(sides) + 4; i++) {
        struct test_case test = i / 4 < COUNT_OF(sides)
                                    ? product(sides[i / 4], 101 + i, i % 3 ? 16 + i / 2 : 4200 + i)
                                    : product(5, 7, 9001);
        test = arranged(test, i % 4 * 2 + i / 4 % 2);
        test.sgemm.data = SMALL_INTEGERS;
        test.sgemm.args.beta = (float)(i % 5 % 2);
        test.sgemm.padding = i % 3;
        offer_product(request, test);
    }
}

static void list_cases(const struct case_request *request) {
    const struct geometry *geometry = &request->geometry;
    if (geometry->vector) {
        list_vectors(request);
        return;
    }
    size_t m = geometry->tile_m ? geometry->tile_m : geometry->item_m;
    size_t n = geometry->tile_n ? geometry->tile_n : geometry->item_n;
    size_t k = larger(geometry->tile_k, 8);
    if (request->quick) {
        offer_product(request, product(12, 20, 2 * smaller(k, 16) + 4));
        offer_product(request, arranged(product(5, 7, 9), 3));
        return;
    }
    size_t ms[MOST_EDGE_SIZES], ns[MOST_EDGE_SIZES], ks[MOST_EDGE_SIZES];
    size_t count =
        smaller(edge_sizes(request, larger(m, 4), ms), edge_sizes(request, larger(n, 4), ns));
    edge_sizes(request, k, ks);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            offer_product(
                request, arranged(product(ms[i], ns[j], ks[(i + j) % count]), (i * count + j) % 4));
    list_contract(request, m, n, smaller(k, 32));
    if (request->variant->audience == FOR_CPUS)
        list_short_sides(request);

    /* More tiles than compute units, so that a persistent work-group processes several. */
    if (request->variant->persistent)
        offer_product(request, product(13 * m + 1, 12 * n, 40));

    /* The reference takes seconds on these cases, so only one variant runs them for all that share
     * its plan. */
    if (request->gpu_units && request->variant->gets_slow_cases)
        list_large(request, m);

    /* Long sums, where the error bound is too loose to catch a dropped term. */
    for (size_t way = 0; way < 4; way++) {
        struct test_case test = arranged(product(20, 36, way == 3 ? 40009 : 2052), way);
        test.sgemm.data = SMALL_INTEGERS;
        test.sgemm.args.beta = (float)(way % 2);
        test.sgemm.batch.count = way == 2 ? 2 : 0;
        offer_product(request, test);
    }
}

static void describe(const struct test_case *test, FILE *label) {
    static const char *const data_names[] = {"", ",integers", ",special"};
    const bitmill_sgemm_args *args = &test->sgemm.args;
    fprintf(label, "%zux%zux%zu%s%s%s%s", args->m, args->n, args->k,
            args->transpose_a ? ",transa" : "", args->transpose_b ? ",transb" : "",
            args->layout == BITMILL_COLUMN_MAJOR ? ",column-major" : "",
            data_names[test->sgemm.data]);
    if (args->alpha != 1 || args->beta != 0)
        fprintf(label, ",alpha=%g,beta=%g", args->alpha, args->beta);
    fputs(args->math == BITMILL_MATH_SPLIT ? ",split" : "", label);
    if (test->sgemm.padding)
        fprintf(label, ",padding=%zu", test->sgemm.padding);
    if (test->sgemm.batch.count)
        fprintf(label, ",batch=%zu%s", test->sgemm.batch.count,
                test->sgemm.shares_b ? ",one-b" : "");
}

static float draw(struct trial *trial, size_t elements) {
    static const float specials[] = {INFINITY,        -INFINITY, NAN,
                                     0x1.fffffep127F, 0x1p-120F, 0x1p-140F};
    enum sgemm_data data = trial->test.sgemm.data;
    if (data == SMALL_INTEGERS)
        return (float)random_below(&trial->random, 9) - 4;
    if (data == SPECIAL_VALUES && random_below(&trial->random, elements) < 6)
        return specials[random_below(&trial->random, COUNT_OF(specials))];
    /* Small enough that a few of the largest floats, times these, sum without overflow. */
    return random_float(&trial->random) * (data == SPECIAL_VALUES ? 0.125F : 1);
}

/* How a matrix, or a batch of them, lies in memory. */
struct storage {
    size_t runs, length, ld, stride, copies, floats;
};

static struct storage store(const struct sgemm_case *test, size_t rows, size_t columns,
                            bool transposed, bool shared) {
    bool by_rows = (test->args.layout == BITMILL_ROW_MAJOR) != transposed;
    struct storage s = {.runs = by_rows ? rows : columns, .length = by_rows ? columns : rows};
    s.ld = larger(s.length + test->padding, 1);
    s.stride = shared ? 0 : size_product(s.runs, s.ld);
    s.copies = shared ? 1 : larger(test->batch.count, 1);
    if (s.runs > 0 && s.length > 0)
        s.floats = size_product(size_product(s.copies, s.runs), s.ld) - test->padding;
    return s;
}

/* Padding is not written, so it keeps the value POISON. */
static void fill(struct trial *trial, float *matrix, struct storage s) {
    for (size_t run = 0; matrix && run < s.copies * s.runs; run++)
        for (size_t i = 0; i < s.length; i++)
            matrix[run * s.ld + i] = draw(trial, s.floats);
}

static void prepare(struct trial *trial) {
    struct sgemm_case *test = &trial->test.sgemm;
    bitmill_sgemm_args *args = &test->args;
    struct storage a = store(test, args->m, args->k, args->transpose_a, false);
    struct storage b = store(test, args->k, args->n, args->transpose_b, test->shares_b);
    struct storage c = store(test, args->m, args->n, false, false);
    args->struct_size = sizeof *args;
    args->lda = a.ld;
    args->ldb = b.ld;
    args->ldc = c.ld;
    test->batch = (bitmill_batch){test->batch.count, a.stride, b.stride, c.stride};
    args->batch = test->batch.count ? &test->batch : NULL;

    /* Elements that must not be read keep the value POISON, which is NaN. */
    float *a_values = trial_input(trial, "a", &args->a, a.floats, sizeof(float));
    float *b_values = trial_input(trial, "b", &args->b, b.floats, sizeof(float));
    fill(trial, args->alpha != 0 ? a_values : NULL, a);
    fill(trial, args->alpha != 0 ? b_values : NULL, b);
    if (args->beta != 0 || test->padding) {
        float *c_values = trial_update(trial, "c", &args->c, c.floats, sizeof(float));
        fill(trial, args->beta != 0 ? c_values : NULL, c);
    } else {
        trial_output(trial, "c", &args->c, c.floats, sizeof(float));
    }
    trial->work = 2.0 * (double)args->m * (double)args->n * (double)args->k * (double)c.copies;
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    return bitmill_sgemm(context, &trial->test.sgemm.args, call, &trial->error);
}

static void check(const struct trial *trial, struct comparison *comparison) {
    const struct sgemm_case *test = &trial->test.sgemm;
    compare_sgemm(&test->args, trial_before(trial, &test->args.c), test->data == SMALL_INTEGERS,
                  comparison);
}

const struct suite sgemm_suite = {&sgemm_operation, "FLOP/s", list_cases, describe,
                                  prepare,          run,      check};
