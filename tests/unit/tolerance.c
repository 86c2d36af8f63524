/* The fp32 comparison must pass right sums in any kernel's order, and fail wrong ones at any K. */
#include "basics.h"
#include "reference.h"
#include "testing.h"

#include <math.h>

enum {
    LONGEST = 1 << 22
};

enum data {
    CENTRED,
    POSITIVE,
    CONSTANT,
    ALTERNATING,
    WAVES,
    ONE_GIANT,
    DATA_KINDS
};

static float x[LONGEST], y[LONGEST];

static void fill(enum data data, size_t k, uint64_t seed) {
    struct random random = {seed};
    for (size_t i = 0; i < k; i++) {
        float u = random_float(&random), v = random_float(&random);
        const float pairs[DATA_KINDS][2] = {
            [CENTRED] = {u, v},
            [POSITIVE] = {fabsf(u), fabsf(v)},
            [CONSTANT] = {0.1F, 0.7F},
            [ALTERNATING] = {i % 2 ? -0.1F : 0.10001F, 0.7F},
            [WAVES] = {data == WAVES ? sinf((float)(i % 64) * (float)M_PI / 32) : 0, 0.3F},
            [ONE_GIANT] = {i == k / 3 ? 3e7F : 1, 1},
        };
        x[i] = pairs[data][0];
        y[i] = pairs[data][1];
    }
}

/* As a kernel would: slices of K, each dealt out to lanes. */
static float fp32_sum(size_t k, size_t slices, size_t lanes) {
    size_t slice_terms = divide_up(k, slices);
    float total = 0;
    for (size_t first = 0; first < k; first += slice_terms) {
        for (size_t lane = 0; lane < lanes; lane++) {
            float sum = 0;
            for (size_t i = first + lane; i < smaller(first + slice_terms, k); i += lanes)
                sum += x[i] * y[i];
            total += sum;
        }
    }
    return total;
}

static bool passes(size_t k, float result, bitmill_math math) {
    bitmill_sgemm_args args = {.math = math,
                               .m = 1,
                               .n = 1,
                               .k = k,
                               .alpha = 1,
                               .a.host = x,
                               .lda = k,
                               .b.host = y,
                               .ldb = 1,
                               .c.host = &result,
                               .ldc = 1};
    struct comparison comparison = {0};
    compare_sgemm(&args, NULL, false, &comparison);
    return !comparison.failed;
}

TEST(right_sums_pass_in_any_order) {
    const size_t lengths[] = {1, 7, 300, 5001, 1 << 18};
    const size_t orders[][2] = {{1, 1}, {3, 1}, {100, 1}, {1, 2}, {1, 32}, {7, 16}, {2, 1024}};
    for (enum data data = 0; data < DATA_KINDS; data++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            size_t k = lengths[i];
            fill(data, k, i);
            for (size_t j = 0; j < COUNT_OF(orders); j++)
                if (!passes(k, fp32_sum(k, orders[j][0], orders[j][1]), BITMILL_MATH_FMA))
                    fail_msg("data %d, K = %zu, order %zu", data, k, j);
        }
    }
}

/* One sum may by chance be so near zero that 1% of it is mere rounding. A product has many. */
static bool is_caught(enum data data, size_t k, float scale) {
    for (uint64_t element = 0; element < 4; element++) {
        fill(data, k, k + element);
        if (!passes(k, scale * fp32_sum(k, 16, 8), BITMILL_MATH_SPLIT))
            return true;
    }
    return false;
}

TEST(on_random_data_zeros_and_one_percent_are_caught) {
    for (enum data data = CENTRED; data <= POSITIVE; data++) {
        for (size_t k = 1; k <= LONGEST; k *= 4) {
            assert_true(is_caught(data, k, 1.01F));
            assert_true(is_caught(data, k, 0));
        }
        assert_false(is_caught(data, LONGEST, 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_sums_pass_in_any_order),
        cmocka_unit_test(on_random_data_zeros_and_one_percent_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
