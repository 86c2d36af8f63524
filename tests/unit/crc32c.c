#include "index/file/crc32c.h"
#include "testing.h"

#include <stdlib.h>

static uint32_t bit_by_bit(const uint8_t *bytes, size_t count) {
    uint32_t state = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * count; bit++)
        state = state >> 1 ^ ((state ^ bytes[bit / 8] >> bit % 8) & 1) * 0x82F63B78U;
    return ~state;
}

TEST(the_catalogued_check_value) {
    assert_int_equal(crc32c(0, "123456789", 9), 0xE3069283);
    assert_int_equal(crc32c(0, "", 0), 0);
}

TEST(every_form_agrees_at_every_length_and_alignment) {
    uint8_t *bytes = noise(5000, 1);
    for (size_t count = 0; count < 4200; count += count == 40 ? 4040 : 1) {
        const uint8_t *start = bytes + count % 13;
        assert_int_equal(crc32c(0, start, count), bit_by_bit(start, count));
        assert_int_equal(crc32c_portable(0, start, count), bit_by_bit(start, count));
    }
    free(bytes);
}

TEST(pieces_join) {
    const size_t count = 300007;
    uint8_t *bytes = noise(count, 2);
    uint32_t whole = bit_by_bit(bytes, count);
    for (size_t cut = 0; cut <= count; cut = 3 * cut + 1) {
        uint32_t front = crc32c(0, bytes, cut);
        assert_int_equal(crc32c(front, bytes + cut, count - cut), whole);
        assert_int_equal(crc32c_shift(front, count - cut) ^ crc32c(0, bytes + cut, count - cut),
                         whole);
    }
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_catalogued_check_value),
        cmocka_unit_test(every_form_agrees_at_every_length_and_alignment),
        cmocka_unit_test(pieces_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
