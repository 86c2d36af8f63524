/* The bits and the range of each integer type. */
#ifndef INT_TYPES_H
#define INT_TYPES_H

#include <bitmill/igemm.h>

enum {
    INT_TYPE_COUNT = 16
};

/* From the narrowest to the widest, unsigned first. */
static inline bitmill_int_type int_type_at(size_t position) {
    return position == 1 ? BITMILL_PM1
                         : (bitmill_int_type)((position % 2 ? 0x10 : 0) + position / 2 + 1);
}

static inline unsigned int_type_bits(bitmill_int_type type) {
    return type & 0xF;
}

static inline int int_type_lowest(bitmill_int_type type) {
    return type <= BITMILL_U8 ? 0 : -(1 << (int_type_bits(type) - 1));
}

static inline int int_type_highest(bitmill_int_type type) {
    return type == BITMILL_PM1 ? 1 : int_type_lowest(type) + (1 << int_type_bits(type)) - 1;
}

#endif
