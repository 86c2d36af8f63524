#include "problem.h"

#include <stdlib.h>

struct code_format code_format_of(bitmill_int_type type) {
    unsigned bits = (unsigned)type & 15;
    if (type >= BITMILL_U1 && type <= BITMILL_U8)
        return (struct code_format){bits, .most = (1 << bits) - 1};
    if (type >= BITMILL_S2 && type <= BITMILL_S8) {
        int half = 1 << (bits - 1);
        return (struct code_format){bits, .bias = -half, .least = -half, .most = half - 1};
    }
    if (type == BITMILL_PM1)
        return (struct code_format){1, .shift = 1, .bias = -1, .least = -1, .most = 1};
    return (struct code_format){0};
}

const char *bitmill_int_type_name(bitmill_int_type type) {
    static const char *const names[][2] = {{"u1", "pm1"}, {"u2", "s2"}, {"u3", "s3"}, {"u4", "s4"},
                                           {"u5", "s5"},  {"u6", "s6"}, {"u7", "s7"}, {"u8", "s8"}};
    struct code_format format = code_format_of(type);
    return format.bits ? names[format.bits - 1][format.least < 0] : NULL;
}

size_t bitmill_igemm_max_k(bitmill_int_type a, bitmill_int_type b) {
    struct code_format x = code_format_of(a), y = code_format_of(b);
    const int extremes[] = {x.least * y.least, x.least * y.most, x.most * y.least, x.most * y.most};
    size_t most = x.bits && y.bits ? INT32_MAX : 0;
    for (size_t i = 0; i < COUNT_OF(extremes); i++)
        if (extremes[i] != 0)
            most =
                smaller(most, ((size_t)INT32_MAX + (extremes[i] < 0)) / (size_t)abs(extremes[i]));
    return most;
}
