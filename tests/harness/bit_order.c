/* A packed factor's planes have the bit order that cl/lib/packed.cl states, which search shares. No
 * product could tell, since any order that both factors share gives the same one. */
#include "igemm/problem.h"
#include "testing.h"

#include <stdlib.h>

enum {
    TERMS = 128, /* of the first chunk */
    K = 256,     /* a much shorter line would be packed as bytes */
    PLANES = 6
};

TEST(term_i_is_bit_i_of_every_plane) {
    uint8_t *values = noise(K, 1);
    for (size_t i = 0; i < K; i++)
        values[i] %= 1 << PLANES;
    bitmill_context *context = NULL;
    assert_int_equal(bitmill_context_create(NULL, &context, NULL), BITMILL_OK);
    bitmill_pack_args args = {sizeof args, BITMILL_U6, .rows = 1, .k = K, .input.host = values};
    bitmill_packed *packed = NULL;
    assert_int_equal(bitmill_pack(context, &args, &packed, NULL, NULL), BITMILL_OK);

    struct view data = packed->coded.matrix.data;
    size_t plane_bytes = packed_data_bytes(packed->coded.matrix) / PLANES;
    for (size_t plane = 0; plane < PLANES; plane++) {
        uint32_t words[TERMS / 32];
        assert_int_equal(clEnqueueReadBuffer(context->queue, data.buffer, CL_TRUE,
                                             data.offset + plane * plane_bytes, sizeof words, words,
                                             0, NULL, NULL),
                         CL_SUCCESS);
        for (size_t i = 0; i < TERMS; i++)
            assert_int_equal(words[i / 32] >> i % 32 & 1, values[i] >> plane & 1);
    }
    bitmill_packed_destroy(packed);
    bitmill_context_destroy(context);
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(term_i_is_bit_i_of_every_plane)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
