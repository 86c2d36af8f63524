/* Test cases for integer products. */
#include "factors.h"
#include "suite.h"

#include <string.h>

struct pair {
    bitmill_int_type a, b;
};

/* Pairs that are multiplied as bit planes alternate with pairs that are multiplied as bytes. */
static const struct pair pairs[] = {
    {BITMILL_U1, BITMILL_U1},  {BITMILL_S8, BITMILL_S8}, {BITMILL_PM1, BITMILL_PM1},
    {BITMILL_U8, BITMILL_S4},  {BITMILL_S2, BITMILL_U2}, {BITMILL_S5, BITMILL_U8},
    {BITMILL_PM1, BITMILL_S3}, {BITMILL_U4, BITMILL_S6}, {BITMILL_U4, BITMILL_U1},
    {BITMILL_S8, BITMILL_PM1}, {BITMILL_U8, BITMILL_U8},
};

static struct pair pair_at(size_t turn) {
    return pairs[turn % COUNT_OF(pairs)];
}

static struct test_case product(struct pair types, size_t m, size_t n, size_t k) {
    return (struct test_case){
        .igemm = {.a.args = {.type = types.a, .rows = m, .k = k},
                  .b.args = {.type = types.b, .rows = n, .k = k, .transpose = true}}};
}

/* One of the sixteen combinations of transposed and unpacked factors. */
static struct test_case arranged(struct test_case test, size_t way) {
    test.igemm.a.args.transpose = way & 1;
    test.igemm.b.args.transpose = !(way & 2);
    test.igemm.a.unpacked = way & 4;
    test.igemm.b.unpacked = way & 8;
    return test;
}

/* For a thin variant, the shorter side is reduced to a size that the variant supports. */
static void offer_product(const struct case_request *request, struct test_case test) {
    size_t *m = &test.igemm.a.args.rows, *n = &test.igemm.b.args.rows;
    if (request->variant->thin && smaller(*m, *n) > THIN_ROWS) {
        size_t *side = *m < *n ? m : n;
        *side = 1 + (*side - 1) % THIN_ROWS;
    }
    if (request->variant->unpacked) {
        test.igemm.a.unpacked = test.igemm.b.unpacked = true;
        if (test.igemm.a.args.storage || *m == 0 || *n == 0 || test.igemm.a.args.k == 0)
            return;
    }
    offer(request, test);
}

static void list_type_pairs(const struct case_request *request) {
    for (size_t a = 0; a < INT_TYPE_COUNT; a++) {
        for (size_t b = 0; b < INT_TYPE_COUNT; b++) {
            struct pair types = {int_type_at(a), int_type_at(b)};
            /* A type is packed as planes only if k nearly fills their padding, or it is narrow. */
            const size_t ks[] = {1250 + a + b, 225 + a + b, 37 + 19 * a + b, 255 - a - b};
            size_t k = ks[(a + b) % COUNT_OF(ks)];
            offer_product(request, product(types, 17 + (a + 3 * b) % 9, 17 + (2 * a + b) % 9, k));
        }
    }
}

static void list_edges(const struct case_request *request, size_t tile_m, size_t tile_n) {
    static const size_t ks[] = {0,   1,   7,   31,   32,   33,   127,  128,  129, 255,
                                256, 257, 512, 1023, 1024, 1025, 2048, 3333, 9217};
    size_t ms[MOST_EDGE_SIZES], ns[MOST_EDGE_SIZES];
    size_t count = smaller(edge_sizes(request, tile_m, ms), edge_sizes(request, tile_n, ns));
    for (size_t i = 0; i < count * count; i++)
        for (size_t flavor = 0; flavor < 2; flavor++)
            offer_product(request, product(pair_at(2 * (i % 5) + flavor), ms[i / count],
                                           ns[i % count], i % 3 ? 40 + i : 490));
    for (size_t i = 0; i < COUNT_OF(ks); i++)
        for (size_t j = 0; j < 4; j++)
            offer_product(request, product(pair_at(j < 2 ? j : i + j), 19 + i, 35 - j, ks[i]));
    for (size_t i = 0; i < 4; i++)
        offer_product(request, product(pair_at(i), tile_m + 8, tile_n + 8, 1300));
}

static void list_arrangements(const struct case_request *request) {
    for (size_t way = 0; way < 16; way++) {
        struct test_case test = arranged(product(pair_at(way), 21, 44, 290), way);
        test.on_host = way % 3 == 0;
        offer_product(request, test);

        test = arranged(product(pair_at(way + 1), 40, 23, 75), way);
        test.igemm.a.padding = 1 + way % 5;
        test.igemm.b.padding = 1 + way % 7;
        test.igemm.c_padding = 1 + way % 3;
        test.skew = way % 4;
        test.on_host = way % 3 == 1;
        offer_product(request, test);

        struct pair bits = {way & 1 ? BITMILL_PM1 : BITMILL_U1, way & 2 ? BITMILL_PM1 : BITMILL_U1};
        test = arranged(product(bits, 18, 27, 5 + 77 * way), way);
        store_as_bits(&test.igemm.a, way % 3 ? BITMILL_BITS_HIGH_FIRST : BITMILL_BITS_LOW_FIRST);
        store_as_bits(&test.igemm.b, way % 5 ? BITMILL_BITS_LOW_FIRST : BITMILL_BITS_HIGH_FIRST);
        test.igemm.b.padding = way % 3;
        test.on_host = way % 3 == 2;
        offer_product(request, test);
    }
}

/* The wide pairs run to the largest k that int32 allows them. */
static void list_extremes(const struct case_request *request) {
    static const struct pair extremes[] = {{BITMILL_S8, BITMILL_S8},   {BITMILL_U8, BITMILL_U8},
                                           {BITMILL_U8, BITMILL_S8},   {BITMILL_S7, BITMILL_U7},
                                           {BITMILL_PM1, BITMILL_PM1}, {BITMILL_U1, BITMILL_U1},
                                           {BITMILL_S2, BITMILL_S3}};
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        size_t k = smaller(bitmill_igemm_max_k(extremes[i].a, extremes[i].b), 300000);
        for (size_t ends = 0; ends < 3; ends++) {
            struct test_case test = arranged(product(extremes[i], 2, 3, k), 2);
            test.igemm.a.values = ends == 0 ? ALL_LOWEST : ALL_HIGHEST;
            test.igemm.b.values = ends == 2 ? ALL_HIGHEST : ALL_LOWEST;
            offer_product(request, test);
        }
    }
}

static void list_thin_shapes(const struct case_request *request) {
    static const size_t thin[] = {1, 2, 3, 8, 9, THIN_ROWS};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t few = thin[i % COUNT_OF(thin)], many = 100 + 9 * i, k = 4100 + 700 * i;
        offer_product(request, arranged(product(pair_at(i), few, many, k), 2));
        offer_product(request, arranged(product(pair_at(i), many, few, k), 2));
    }
    offer_product(request, product(pair_at(0), 1, 70001, 40));
    offer_product(request, product(pair_at(1), 70001, 2, 40));
}

/* A small C with a long K, which split-K variants cut into slices. The last slice is short. */
static void list_long_terms(const struct case_request *request) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t few = 1 + 2 * i, many = 27 + i, k = 30001 + 257 * i;
        bool is_tall = i % 3 == 0;
        struct test_case test =
            arranged(product(pair_at(i), is_tall ? many : few, is_tall ? few : many, k), 2);
        test.igemm.c_padding = i % 4;
        offer_product(request, test);
    }
}

/* Batches in which both factors vary, or one factor is shared by all products. */
static void list_batches(const struct case_request *request) {
    for (size_t i = 0; i < (request->variant->unpacked ? 12 : 3); i++) {
        struct test_case test =
            arranged(product(pair_at(i), 3 + 2 * i, 35 - 3 * i, 5 + 7 * i), 12 + i % 4);
        size_t more = request->variant->unpacked && i % 2 ? 700 : 2;
        test.igemm.a.more_copies = i % 3 == 1 ? 0 : more;
        test.igemm.b.more_copies = i % 3 == 2 ? 0 : more;
        test.igemm.c_padding = i % 5 / 3;
        test.on_host = i % 4 < 2;
        offer_product(request, test);
    }
}

/* With persistent work-groups, each group must process a second and a third tile. */
static void list_many_tiles(const struct case_request *request, size_t tile_m, size_t tile_n) {
    size_t tiles = 2 * (size_t)request->gpu_units + 1, down = request->variant->thin ? 1 : 13;
    size_t m = request->variant->thin ? 5 : down * tile_m - 3;
    size_t n = divide_up(tiles, down) * larger(tile_n, request->variant->thin ? 64 : 0) + 4;
    for (size_t i = 0; i < 4; i++)
        offer(request, arranged(product(pair_at(i), m, n + i / 2, i == 0 ? 1100 : 290), 2));
}

static void list_cases(const struct case_request *request) {
    const struct geometry *geometry = &request->geometry;
    size_t tile_m = geometry->tile_m ? geometry->tile_m : larger(geometry->item_m, 16);
    size_t tile_n = geometry->tile_n ? geometry->tile_n : larger(geometry->item_n, 16);
    if (request->variant->unpacked)
        tile_n = smaller(tile_n, 256); /* which is shared among the rows */
    if (request->quick) {
        offer_product(request, product(pair_at(6), 5, 19, 100));
        offer_product(request, arranged(product(pair_at(3), 3, 18, 170), 7));
        return;
    }
    list_edges(request, tile_m, tile_n);
    list_type_pairs(request);
    list_arrangements(request);
    list_extremes(request);
    list_thin_shapes(request);
    list_long_terms(request);
    list_batches(request);
    if (request->gpu_units && !request->variant->unpacked)
        list_many_tiles(request, tile_m, tile_n);
}

static bitmill_batch batch_of(const struct igemm_case *test) {
    return (bitmill_batch){.count = larger(test->a.more_copies, test->b.more_copies) + 1,
                           .stride_a = batch_stride_of(&test->a),
                           .stride_b = batch_stride_of(&test->b),
                           .stride_c = test->a.args.rows * (test->b.args.rows + test->c_padding)};
}

static void describe(const struct test_case *test, FILE *label) {
    const struct factor_case *a = &test->igemm.a, *b = &test->igemm.b;
    fprintf(label, "%zux%zux%zu,", a->args.rows, b->args.rows, a->args.k);
    describe_factor(a, label);
    fputc('*', label);
    describe_factor(b, label);
    fprintf(label, "%s%s%s%s", a->args.transpose ? ",transa" : "",
            b->args.transpose ? "" : ",transb", a->unpacked ? ",unpacked-a" : "",
            b->unpacked ? ",unpacked-b" : "");
    if (test->igemm.c_padding)
        fprintf(label, ",padding=%zu", test->igemm.c_padding);
    if (a->more_copies || b->more_copies)
        fprintf(label, ",batch=%zu*%zu", a->more_copies + 1, b->more_copies + 1);
}

static void prepare_factor(struct trial *trial, const char *name, struct factor_case *factor) {
    if (factor->unpacked)
        add_factor(trial, name, factor);
    else
        add_packed_factor(trial, factor);
}

static void prepare(struct trial *trial) {
    struct igemm_case *test = &trial->test.igemm;
    size_t m = size_product(batch_of(test).count, test->a.args.rows), n = test->b.args.rows;
    trial_output(trial, "c", &test->c,
                 m && n ? size_product(m, n + test->c_padding) - test->c_padding : 0,
                 sizeof(int32_t));
    prepare_factor(trial, "a", &test->a);
    prepare_factor(trial, "b", &test->b);
    trial->work = 2.0 * (double)m * (double)n * (double)test->a.args.k;
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    const struct igemm_case *test = &trial->test.igemm;
    /* A packed factor's other argument fields must be zero, so blank factors stand in for them. */
    struct factor_case blank_a = {.args = {.rows = test->a.args.rows, .k = test->a.args.k}};
    struct factor_case blank_b = {.args = {.rows = test->b.args.rows, .transpose = true}};
    bitmill_igemm_args args = unpacked_product(test->a.packed ? &blank_a : &test->a,
                                               test->b.packed ? &blank_b : &test->b);
    args.packed_a = test->a.packed;
    args.packed_b = test->b.packed;
    args.c = test->c;
    args.ldc = args.n + test->c_padding;
    bitmill_batch batch = batch_of(test);
    args.batch = &batch;
    return bitmill_igemm(context, &args, call, &trial->error);
}

static void check(const struct trial *trial, struct comparison *comparison) {
    const struct igemm_case *test = &trial->test.igemm;
    bitmill_igemm_args args = unpacked_product(&test->a, &test->b);
    args.c = test->c;
    args.ldc = args.n + test->c_padding;
    bitmill_batch batch = batch_of(test);
    comparison->budget /= (double)batch.count;
    for (size_t i = 0; i < batch.count && !comparison->failed; i++) {
        bitmill_igemm_args own = args;
        own.a.host = (const char *)args.a.host + i * batch.stride_a;
        own.b.host = (const char *)args.b.host + i * batch.stride_b;
        own.c.host = (int32_t *)args.c.host + i * batch.stride_c;
        compare_igemm(&own, comparison);
    }
}

static void release(struct trial *trial) {
    release_factor(&trial->test.igemm.a);
    release_factor(&trial->test.igemm.b);
}

const struct suite igemm_suite = {&igemm_operation, "OP/s", list_cases, describe,
                                  prepare,          run,    check,      release};
