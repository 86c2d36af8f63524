/* The cases that `bench` times for integer products and for packing. */
#include "bench_cases.h"

#include "console.h"

static size_t times_given(const struct options *options, enum option_id id) {
    size_t count = 0;
    for (size_t position = 0; next_value(options, id, &position);)
        count++;
    return count;
}

/* Returns value number `turn` of a type option. A type that was given once applies to every
 * turn. */
static bitmill_int_type type_at(const struct options *options, enum option_id id, size_t turn) {
    size_t position = 0;
    const char *name = next_value(options, id, &position);
    for (const char *next = NULL; turn > 0 && (next = next_value(options, id, &position)); turn--)
        name = next;
    return int_type_named(id, name);
}

/* Sets the pair of types for this turn, or returns false after the last pair. If only one factor's
 * type is given, both factors have it. */
static bool pair_at(const struct options *options, size_t turn, bitmill_int_type types[2]) {
    size_t a_count = times_given(options, OPTION_A_TYPE);
    size_t b_count = times_given(options, OPTION_B_TYPE);
    if (a_count > 1 && b_count > 1 && a_count != b_count)
        quit(EXIT_USAGE, "--a-type is given %zu times and --b-type %zu; repeat them in pairs",
             a_count, b_count);
    if (a_count + b_count == 0) {
        types[0] = types[1] = turn ? BITMILL_S8 : BITMILL_U1;
        return turn < 2;
    }
    types[0] = type_at(options, a_count ? OPTION_A_TYPE : OPTION_B_TYPE, turn);
    types[1] = type_at(options, b_count ? OPTION_B_TYPE : OPTION_A_TYPE, turn);
    return turn < larger(a_count, b_count);
}

struct test_case igemm_case(const struct options *options, const size_t *shape,
                            struct scale scale) {
    size_t side = (scale.on_gpu ? 2 : 1) * scale.matrix_side;
    size_t k = shape ? shape[2] : scale.on_gpu ? side : 4 * side;
    size_t batch = integer_option(options, OPTION_BATCH, 1, GIB, 0), more = larger(batch, 1) - 1;
    return (struct test_case){.igemm = {.a.args = {.rows = shape ? shape[0] : side,
                                                   .k = k,
                                                   .transpose = is_set(options, OPTION_TRANSA)},
                                        .a.unpacked = batch || is_set(options, OPTION_UNPACKED_A),
                                        .a.more_copies = more,
                                        .b.unpacked = batch,
                                        .b.more_copies = more,
                                        .b.args = {.rows = shape ? shape[1] : side,
                                                   .k = k,
                                                   .transpose = !is_set(options, OPTION_TRANSB)}}};
}

bool vary_igemm(const struct options *options, size_t turn, struct test_case *test) {
    bitmill_int_type types[2];
    if (!pair_at(options, turn, types))
        return false;
    size_t k = test->igemm.a.args.k, most = bitmill_igemm_max_k(types[0], types[1]);
    bool named = is_set(options, OPTION_A_TYPE) || is_set(options, OPTION_B_TYPE);
    if (k > most && (named || turn == 0))
        quit(EXIT_USAGE, "--shape has K = %zu; %s times %s could overflow int32 beyond %zu", k,
             bitmill_int_type_name(types[0]), bitmill_int_type_name(types[1]), most);
    test->igemm.a.args.type = types[0];
    test->igemm.b.args.type = types[1];
    return k <= most;
}

bool is_thin_product(const struct test_case *test) {
    return smaller(test->igemm.a.args.rows, test->igemm.b.args.rows) <= THIN_ROWS;
}

/* Given a product's shape, packs the larger factor, or as many of its rows as fit in a buffer. */
struct test_case pack_case(const struct options *options, const size_t *shape, struct scale scale) {
    if (shape && !shape[2])
        return (struct test_case){.igemm.b.args = {.rows = shape[0], .k = shape[1]}};
    struct igemm_case product = igemm_case(options, shape, scale).igemm;
    size_t k = product.a.args.k, rows = larger(product.a.args.rows, product.b.args.rows);
    return (struct test_case){
        .igemm.b.args = {.rows = smaller(rows, divide_up(scale.stream_bytes, larger(k, 1))),
                         .k = k}};
}

/* Yields both types of each pair, transposed and not. */
bool vary_pack(const struct options *options, size_t turn, struct test_case *test) {
    bitmill_int_type types[2];
    bool more = pair_at(options, turn / 4, types);
    test->igemm.b.args.type = types[turn / 2 % 2];
    test->igemm.b.args.transpose = turn % 2;
    return more;
}
